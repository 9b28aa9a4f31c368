# The matrix product, and squared distances, which are the same loop around another term.
#
# A block of b is packed into panels that stay in the L2 cache; strips of a pass over them, one
# register tile at a time (Goto and van de Geijn, 2008). Every entry is summed in the same order
# however the work is cut, so neither the threads nor the other rows of a batch change a bit.

cdef enum:
    DEPTH = 256                 # terms summed in registers before they are added to the output
    BLOCK_COLS = 64 * TILE_VECTORS  # 256 or 512 kB of b: more registers come with larger caches
    BLOCK_ROWS = 768
    BAND_ROWS = 24              # rows of a converted at once: whole tiles and whole vectors
    BAND_STEP = DEPTH + PAD     # and no less than BLOCK_COLS
    SLAB_DEPTH = 32 * DEPTH     # terms per job, which bounds the wait for Ctrl-C

cdef enum:  # options, beside DIFFERENCES and SINGLE
    ADD = 1            # out = start + a b
    SUBTRACT = 2       # out = start - a b
    UPPER_ONLY = 4     # entries of out below the diagonal may be skipped
    B_IS_UPPER = 8     # b is zero below its diagonal
    B_IS_LOWER = 16    # b is zero above its diagonal

cdef struct Product:
    Matrix a, b, start, out
    int options
    index block_rows, block_cols, row_blocks
    index first_term, last_term

product_depth = DEPTH


cdef inline Matrix band_of(
    const Matrix* m, index top, index rows, index left, index cols, double* scratch
) noexcept nogil:
    """A few rows as doubles: where they lie if possible, and otherwise in `scratch`."""
    if holds_double_rows(m):
        return block_of(m, top, rows, left, cols)
    read_block(m, top, rows, left, cols, scratch, BAND_STEP)
    return doubles(scratch, rows, cols, BAND_STEP)


cdef Matrix paired_band(Matrix band, double* out) noexcept nogil:
    """Rows of doubles as rows of pairs of floats. `out` may be where they lie."""
    cdef index whole = band.cols - band.cols % LANES, i, j
    cdef double tail[LANES]
    cdef const double* row
    cdef float* floats
    for i in range(band.rows):
        row, floats = row_of(&band, i), <float*>(out + i * BAND_STEP)
        for j from 0 <= j < whole by LANES:
            store_float32(floats + j, load(row + j))
        if whole < band.cols or whole % 2:
            store(tail, splat(0))
            copy(tail, row + whole, band.cols - whole)
            store_float32(floats + whole, load(tail))
    return doubles(out, band.rows, ceil_div(band.cols, 2), BAND_STEP)


cdef void pair_rows(double* panel, index rows, index cols) noexcept nogil:
    """Row k of a panel becomes its rows 2k and 2k + 1, as pairs of floats."""
    cdef index k, j
    cdef vec second
    for k from 0 <= k < rows by 2:
        for j from 0 <= j < cols by LANES:
            second = load(panel + (k + 1) * PANEL + j) if k + 1 < rows else splat(0)
            store(panel + k // 2 * PANEL + j, pair_up(load(panel + k * PANEL + j), second))


cdef void multiply_layer(
    const Product* job, index top, index bottom, index left, index right, index first,
    index depth, Arena scratch,
) noexcept nogil:
    """Add terms first to first + depth to the block of out at [top:bottom, left:right]."""
    cdef double* panels = take(&scratch, DEPTH * BLOCK_COLS)
    cdef double* a_band = take(&scratch, BAND_ROWS * BAND_STEP)
    cdef double* start_band = take(&scratch, BAND_ROWS * BAND_STEP)
    cdef const Matrix* before = (
        &job.out if first else &job.start if job.options & (ADD | SUBTRACT) else NULL
    )
    cdef Matrix a, start
    cdef index i, j, band_top, band_rows, skipped, coming
    cdef Tile tile
    cdef bint single = job.options & SINGLE
    cdef index steps = ceil_div(depth, 2) if single else depth  # of a tile's loop
    # Packing pays when b is read often and would not stay in the L1 cache as it lies.
    cdef bint b_in_place = (
        holds_double_rows(&job.b) and (right - left) % LANES == 0 and not single
        and (bottom - top <= TILE_ROWS or depth * step_of(&job.b) <= 4096)
    )
    if not b_in_place:
        for j from left <= j < right by PANEL:
            read_block(
                &job.b, first, depth, j, min(PANEL, right - j), panels + (j - left) * steps, PANEL
            )
            if single:
                pair_rows(panels + (j - left) * steps, depth, min(PANEL, right - j))
    tile.b_step = step_of(&job.b) if b_in_place else PANEL
    tile.out_step = step_of(&job.out)
    tile.sign = -1 if job.options & SUBTRACT else 1
    tile.start = NULL

    for band_top from top <= band_top < bottom by BAND_ROWS:
        band_rows = min(BAND_ROWS, bottom - band_top)
        a = band_of(&job.a, band_top, band_rows, first, depth, a_band)
        if single:
            a = paired_band(a, a_band)
        tile.a_step, coming = step_of(&a), band_top + BAND_ROWS
        if before:
            start = band_of(before, band_top, band_rows, left, right - left, start_band)
            tile.start_step = step_of(&start)
        for i from band_top <= i < band_top + band_rows by TILE_ROWS:
            tile.rows = min(TILE_ROWS, bottom - i)
            for j from left <= j < right by PANEL:
                if job.options & UPPER_ONLY and j + PANEL <= i - i % PAD:
                    continue
                skipped = max(0, min(j - first, depth)) if job.options & B_IS_LOWER else 0
                tile.depth = steps - skipped
                if job.options & B_IS_UPPER:
                    tile.depth = max(0, min(j + PANEL - first, depth))
                if tile.depth == 0 and first:
                    continue
                tile.cols = min(PANEL, right - j)
                tile.a = row_of(&a, i - band_top) + skipped
                if before:
                    tile.start = row_of(&start, i - band_top) + j - left
                tile.b = row_of(&job.b, first) + j if b_in_place else panels + (j - left) * steps
                tile.b += skipped * tile.b_step
                tile.out = row_of(&job.out, i) + j
                if coming < band_top + 2 * BAND_ROWS:  # a row of the next band with each tile
                    prefetch_run(&job.a, coming, first, depth)
                    coming += 1
                run_tile(&tile, job.options & (DIFFERENCES | SINGLE))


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
                arena_at(worker.scratch),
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


cdef int run_product(Product* job, Worker* worker) except -1 nogil:
    cdef index terms = job.a.cols, blocks, wanted = 1
    # Reading b costs about as much as one strip of a, and writing an entry as PAD terms.
    cdef double work = <double>(job.a.rows + TILE_ROWS) * job.b.cols * min(terms + PAD, SLAB_DEPTH)
    if job.out.rows == 0 or job.out.cols == 0:
        return 0
    if work >= WORTH_SHARING and worker.team_size > 1 and not atomic_load(&pool.taken):
        wanted = worker.team_size * (3 if job.options & (UPPER_ONLY | B_IS_UPPER) else 1)
    blocks = cut_into_blocks(job, wanted)
    job.last_term = 0
    while True:
        job.first_term, job.last_term = job.last_term, min(job.last_term + SLAB_DEPTH, terms)
        parallel_for(multiply_block, job, blocks, work, worker)
        if job.last_term == terms:
            return 0


cdef int multiply(Matrix a, Matrix b, Matrix out, int options, Worker* worker) except -1 nogil:
    """out = a b, or out +- a b. UPPER_ONLY still fills whole PAD x PAD diagonal blocks."""
    cdef Product job
    job.a, job.b, job.start, job.out, job.options = a, b, out, out, options
    return run_product(&job, worker)


cdef int multiply_row_task(void* context, index task, Worker* worker) except -1 nogil:
    cdef Product* job = <Product*>context
    cdef Matrix columns = transposed(job.b)
    cdef index left = task * ROW_TILE_COLS, first
    cdef Tile tile
    tile.out, tile.cols = row_of(&job.out, 0) + left, min(ROW_TILE_COLS, job.out.cols - left)
    tile.b_step = step_of(&columns)
    clear(tile.out, tile.cols)
    for first from 0 <= first < job.a.cols by DEPTH:
        tile.depth, tile.b = min(DEPTH, job.a.cols - first), row_of(&columns, left) + first
        tile.a = run_of(&job.a, 0, first, tile.depth, worker.scratch)
        if job.options & DIFFERENCES:
            add_row_tile(&tile, True)
        else:
            add_row_tile(&tile, False)
    return 0


cdef int call_product(Matrix a, Matrix b, Matrix start, Matrix out, int options) except -1:
    cdef Caller caller = Caller()
    cdef Product job
    cdef Matrix columns = transposed(b)
    require_doubles(&out, a.rows, b.cols)
    if a.cols != b.rows or start.rows != out.rows or start.cols != out.cols:
        raise ValueError("the shapes of the matrices do not agree")
    job.a, job.b, job.start, job.out, job.options = a, b, start, out, options
    with nogil:
        if a.rows == 1 and holds_double_rows(&columns) and not options & ~DIFFERENCES:
            parallel_for(
                multiply_row_task, &job, ceil_div(b.cols, ROW_TILE_COLS),
                <double>TILE_ROWS * b.rows * b.cols, &caller.worker,
            )
        else:
            run_product(&job, &caller.worker)
        if options & UPPER_ONLY:
            mirror(out, &caller.worker)
    return 0


def product(
    a, a_origin, b, b_origin, start, start_origin, out, bint subtract, bint symmetric, bint single
):
    cdef Matrix target = view(out)
    cdef int options = 0 if start is None else SUBTRACT if subtract else ADD
    if single:
        options |= SINGLE
    if symmetric:
        require_doubles(&target, target.rows, target.rows)
        options |= UPPER_ONLY
    call_product(
        view(a, a_origin), view(b, b_origin),
        target if start is None else view(start, start_origin), target, options,
    )


def squared_distances(a, b, out):
    cdef Matrix target = view(out)
    call_product(view(a), transposed(view(b)), target, target, DIFFERENCES)
