# The matrix product, and squared distances, which are the same loop around another term.
#
# A block of b is packed into panels that stay in the L2 cache; strips of a pass over them, one
# register tile at a time (Goto and van de Geijn, 2008). Every entry is summed in the same order
# however the work is cut, so neither the threads nor the other rows of a batch change a bit.

cdef enum:
    TILE_ROWS = 6
    PANEL = TILE_VECTORS * LANES
    DEPTH = 256                 # terms summed in registers before they are added to the output
    BLOCK_COLS = 64 * TILE_VECTORS  # 256 or 512 kB of b: more registers come with larger caches
    BLOCK_ROWS = 768
    BAND_ROWS = 24              # rows of a converted at once: whole tiles and whole vectors
    SLAB_DEPTH = 32 * DEPTH     # terms per job, which bounds the wait for Ctrl-C

cdef enum:  # options
    ADD = 1            # out += a b
    SUBTRACT = 2       # out -= a b
    UPPER_ONLY = 4     # entries of out below the diagonal may be skipped
    B_IS_UPPER = 8     # b is zero below its diagonal
    B_IS_LOWER = 16    # b is zero above its diagonal
    DIFFERENCES = 32   # sum (a - b)^2 in place of a b

cdef struct Product:
    Matrix a, b, out
    int options
    index block_rows, block_cols, row_blocks
    index first_term, last_term

cdef struct Tile:
    const double* a
    const double* b
    double* out
    index a_step, b_step, out_step
    index rows, cols, depth
    double sign
    bint adds


cdef inline void multiply_tile(
    const Tile* tile, int height, int vectors, bint of_differences
) noexcept nogil:
    cdef vec totals[TILE_ROWS][TILE_VECTORS]
    cdef vec b[TILE_VECTORS]
    cdef const double* a[TILE_ROWS]
    cdef double edge[TILE_ROWS][PANEL]
    cdef double* out
    cdef vec a_entry, sign = splat(tile.sign)
    cdef index k, j
    cdef int i, v
    for i in range(height):
        a[i] = tile.a + min(i, tile.rows - 1) * tile.a_step  # spare rows repeat the last
        for v in range(vectors):
            totals[i][v] = splat(0)

    for k in range(tile.depth):
        for v in range(vectors):
            b[v] = load(tile.b + k * tile.b_step + v * LANES)
        for i in range(height):
            a_entry = splat(a[i][k])
            for v in range(vectors):
                totals[i][v] = accumulate(totals[i][v], a_entry, b[v], of_differences)

    if tile.rows == height and tile.cols == vectors * LANES:
        for i in range(height):
            for v in range(vectors):
                out = tile.out + i * tile.out_step + v * LANES
                store(out, sign * totals[i][v] + (load(out) if tile.adds else splat(0)))
        return
    for i in range(height):
        for v in range(vectors):
            store(&edge[i][v * LANES], sign * totals[i][v])
    for k in range(tile.rows):
        out = tile.out + k * tile.out_step
        for j in range(tile.cols):
            out[j] = edge[k][j] + (out[j] if tile.adds else 0)


cdef inline void tile_of_height(const Tile* tile, int height, bint of_differences) noexcept nogil:
    # Constant sizes let the compiler unroll each variant into registers.
    if tile.cols <= LANES:
        multiply_tile(tile, height, 1, of_differences)
    elif tile.cols <= 2 * LANES or TILE_VECTORS == 2:
        multiply_tile(tile, height, 2, of_differences)
    elif tile.cols <= 3 * LANES:
        multiply_tile(tile, height, TILE_VECTORS - 1, of_differences)
    else:
        multiply_tile(tile, height, TILE_VECTORS, of_differences)


cdef inline void tile_of_term(const Tile* tile, bint of_differences) noexcept nogil:
    if tile.rows == 1:
        tile_of_height(tile, 1, of_differences)
    elif tile.rows == 2:
        tile_of_height(tile, 2, of_differences)
    elif tile.rows <= 4:
        tile_of_height(tile, 4, of_differences)
    else:
        tile_of_height(tile, TILE_ROWS, of_differences)


cdef void run_tile(const Tile* tile, int options) noexcept nogil:
    if options & DIFFERENCES:
        tile_of_term(tile, True)
    else:
        tile_of_term(tile, False)


cdef void multiply_layer(
    const Product* job, index top, index bottom, index left, index right, index first,
    index depth, double* scratch,
) noexcept nogil:
    """Add terms first to first + depth to the block of out at [top:bottom, left:right]."""
    cdef double* band = scratch + DEPTH * BLOCK_COLS
    cdef const double* a
    cdef index i, j, band_top, band_rows, skipped
    cdef Tile tile
    # Packing pays when b is read often and would not stay in the L1 cache as it lies.
    cdef bint b_in_place = (
        holds_double_rows(&job.b) and (right - left) % LANES == 0
        and (bottom - top <= TILE_ROWS or depth * step_of(&job.b) <= 4096)
    )
    if not b_in_place:
        for j from left <= j < right by PANEL:
            read_block(
                &job.b, first, depth, j, min(PANEL, right - j), scratch + (j - left) * depth, PANEL
            )
    tile.b_step = step_of(&job.b) if b_in_place else PANEL
    tile.out_step = step_of(&job.out)
    tile.sign = -1 if job.options & SUBTRACT else 1
    tile.adds = first > 0 or job.options & (ADD | SUBTRACT)

    for band_top from top <= band_top < bottom by BAND_ROWS:
        band_rows = min(BAND_ROWS, bottom - band_top)
        if holds_double_rows(&job.a):
            a, tile.a_step = row_of(&job.a, band_top) + first, step_of(&job.a)
        else:
            a, tile.a_step = band, DEPTH + PAD
            read_block(&job.a, band_top, band_rows, first, depth, band, tile.a_step)
        for i from band_top <= i < band_top + band_rows by TILE_ROWS:
            tile.rows = min(TILE_ROWS, bottom - i)
            for j from left <= j < right by PANEL:
                if job.options & UPPER_ONLY and j + PANEL <= i - i % PAD:
                    continue
                skipped = max(0, min(j - first, depth)) if job.options & B_IS_LOWER else 0
                tile.depth = depth - skipped
                if job.options & B_IS_UPPER:
                    tile.depth = max(0, min(j + PANEL - first, depth))
                if tile.depth == 0 and tile.adds:
                    continue
                tile.cols = min(PANEL, right - j)
                tile.a = a + (i - band_top) * tile.a_step + skipped
                tile.b = row_of(&job.b, first) + j if b_in_place else scratch + (j - left) * depth
                tile.b += skipped * tile.b_step
                tile.out = row_of(&job.out, i) + j
                run_tile(&tile, job.options)


cdef int multiply_block(void* context, index task, Worker* worker) except -1 nogil:
    cdef Product* job = <Product*>context
    # Rightmost first: in a triangle those blocks take longest.
    cdef index left = (
        ceil_div(job.out.cols, job.block_cols) - 1 - task // job.row_blocks
    ) * job.block_cols
    cdef index right = min(left + job.block_cols, job.out.cols)
    cdef index top = task % job.row_blocks * job.block_rows
    cdef index bottom = min(top + job.block_rows, job.out.rows), first
    if job.options & UPPER_ONLY:
        bottom = min(bottom, round_up(right, PAD))
    if top < bottom:
        for first from job.first_term <= first < max(job.last_term, 1) by DEPTH:
            multiply_layer(
                job, top, bottom, left, right, first, min(DEPTH, job.last_term - first),
                worker.scratch,
            )
    return 0


cdef index cut_into_blocks(Product* job, index wanted) noexcept nogil:
    """Choose equal blocks of out, at least `wanted` of them if it is large enough."""
    cdef index rows = job.out.rows, cols = job.out.cols
    cdef index down = ceil_div(rows, BLOCK_ROWS), across = ceil_div(cols, BLOCK_COLS)
    # Each block converts its own part of a and b: square blocks repeat the least of that.
    while down * across < wanted or (down * across < 4 * wanted and down * across % wanted):
        if cols > across * PANEL and cols * down >= rows * across:
            across += 1
        elif rows > down * BAND_ROWS:
            down += 1
        else:
            break
    job.block_rows = round_up(ceil_div(rows, down), TILE_ROWS)
    job.block_cols = round_up(ceil_div(cols, across), PANEL)
    job.row_blocks = ceil_div(rows, job.block_rows)
    return job.row_blocks * ceil_div(cols, job.block_cols)


cdef int multiply(Matrix a, Matrix b, Matrix out, int options, Worker* worker) except -1 nogil:
    """out = a b, as the options modify it. UPPER_ONLY fills whole PAD x PAD diagonal blocks."""
    cdef Product job
    cdef index blocks, wanted = 1
    # Reading b costs about as much as one strip of a.
    cdef double work = <double>(a.rows + TILE_ROWS) * b.cols * min(a.cols, SLAB_DEPTH)
    if out.rows == 0 or out.cols == 0:
        return 0
    job.a, job.b, job.out, job.options = a, b, out, options
    if work >= WORTH_SHARING and worker.team_size > 1 and not atomic_load(&pool.taken):
        wanted = worker.team_size * (3 if options & (UPPER_ONLY | B_IS_UPPER) else 1)
    blocks = cut_into_blocks(&job, wanted)
    job.last_term = 0
    while True:
        job.first_term, job.last_term = job.last_term, min(job.last_term + SLAB_DEPTH, a.cols)
        parallel_for(multiply_block, &job, blocks, work, worker)
        if job.last_term == a.cols:
            return 0


cdef int run_product(Matrix a, Matrix b, out, int options) except -1:
    cdef Matrix target = view(out)
    cdef Caller caller = Caller()
    require_doubles(&target, a.rows, b.cols)
    if a.cols != b.rows:
        raise ValueError(f"cannot multiply {a.cols} columns by {b.rows} rows")
    with nogil:
        multiply(a, b, target, options, &caller.worker)
        if options & UPPER_ONLY:
            mirror(target, &caller.worker)
    return 0


def product(a, b, out, a_origin=None, b_origin=None, int sign=0, bint symmetric=False):
    cdef int options = ADD if sign > 0 else SUBTRACT if sign < 0 else 0
    if symmetric and out.shape[0] != out.shape[1]:
        raise ValueError("a symmetric product is square")
    options |= UPPER_ONLY if symmetric else 0
    run_product(view(a, a_origin), view(b, b_origin), out, options)


def squared_distances(a, b, out):
    run_product(view(a), transposed(view(b)), out, DIFFERENCES)
