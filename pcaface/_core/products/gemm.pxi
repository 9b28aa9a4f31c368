# The matrix product.
#
# A block of b is packed into panels that stay in the L2 cache; strips of a pass over them, one
# register tile at a time (Goto and van de Geijn, 2008). Every entry is summed in the same order
# however the work is cut, so neither the threads nor the other rows of a batch change a bit.
#
# In float32, a term is a pair of terms: so term k starts at column k << single of a.

cdef enum:
    DEPTH = 256                 # terms summed in registers before they are added to the output
    BLOCK_COLS = 64 * TILE_VECTORS  # 256 or 512 kB of b: more registers come with larger caches
    BLOCK_ROWS = 768
    BAND_ROWS = 24              # rows of a converted at once: whole tiles and whole vectors
    BAND_STEP = DEPTH + PAD     # and no less than BLOCK_COLS
    PACKED_ROWS = 8             # rows of b packed at once, while the next ones arrive
    SLAB_DEPTH = 32 * DEPTH     # terms per job, which bounds the wait for Ctrl-C
    FEW_BLOCKS = 16             # with more, threads that finish early find other blocks to do

cdef enum:  # options, beside DIFFERENCES and SINGLE
    ADD = 1            # out = start + a b
    SUBTRACT = 2       # out = start - a b
    UPPER_ONLY = 4     # entries of out below the diagonal may be skipped
    B_IS_UPPER = 8     # b is zero below its diagonal
    B_IS_LOWER = 16    # b is zero above its diagonal

cdef struct Product:
    Matrix a, b, start, out
    int options, team_size
    index block_rows, block_cols, row_blocks, blocks
    index first_term, last_term, stage_depth
    atomic_llong stages_done[FEW_BLOCKS]

product_depth = DEPTH


cdef inline Matrix band_of(
    const Matrix* m, int pairing, index top, index rows, index left, index cols, double* scratch
) noexcept nogil:
    """A few rows as doubles: where they lie if possible, and otherwise in `scratch`."""
    if holds_double_rows(m) and not pairing:
        return block_of(m, top, rows, left, cols)
    read_paired_block(m, pairing, top, rows, left, cols, scratch, BAND_STEP)
    return doubles(scratch, rows, cols, BAND_STEP)


cdef void pack_panels(
    const Matrix* b, bint single, index first, index depth, index left, index right, double* panels
) noexcept nogil:
    """Copy a block of b, in the order in which it lies in memory."""
    cdef index chunk = PACKED_ROWS if b.col_step == b.item_size else depth, top, i, j
    for top from 0 <= top < depth by chunk:
        for i in range((top + chunk) << single, min(top + 2 * chunk, depth) << single):
            prefetch_run(b, (first << single) + i, left, right - left)
        for j from left <= j < right by PANEL:
            read_paired_block(
                b, PAIRED_ROWS * single, first + top, min(chunk, depth - top), j,
                min(PANEL, right - j), panels + (j - left) * depth + top * PANEL, PANEL,
            )


cdef inline Walks coming_layer(
    const Product* job, index left, index right, index first
) noexcept nogil:
    """The block of b that this thread is likely to pack next: further down, or in its next task."""
    cdef bint single = job.options & SINGLE != 0
    cdef index cols = right - left
    first += DEPTH
    if first >= job.last_term:
        first, left = job.first_term, left - job.team_size * job.block_cols
    return down_columns(&job.b, first << single, left, cols, 1 << single)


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
    cdef index i, j, band_top, band_rows, skipped, column
    cdef Walks next_a, next_b = coming_layer(job, left, right, first)
    cdef Tile tile
    cdef bint single = job.options & SINGLE != 0
    # Packing pays when b is read often and would not stay in the L1 cache as it lies.
    cdef bint b_in_place = (
        holds_double_rows(&job.b) and (right - left) % LANES == 0 and not single
        and (bottom - top <= TILE_ROWS or depth * step_of(&job.b) <= 4096)
    )
    if not b_in_place:
        pack_panels(&job.b, single, first, depth, left, right, panels)
    tile.b_step = step_of(&job.b) if b_in_place else PANEL
    tile.out_step = step_of(&job.out)
    tile.sign = -1 if job.options & SUBTRACT else 1
    tile.start = NULL

    for band_top from top <= band_top < bottom by BAND_ROWS:
        band_rows = min(BAND_ROWS, bottom - band_top)
        a = band_of(&job.a, PAIRED_COLS * single, band_top, band_rows, first, depth, a_band)
        tile.a_step = step_of(&a)
        next_a = along_rows(&job.a, band_top + BAND_ROWS, BAND_ROWS, first << single, 1 << single)
        if before:
            start = band_of(before, UNPAIRED, band_top, band_rows, left, right - left, start_band)
            tile.start_step = step_of(&start)
        for i from band_top <= i < band_top + band_rows by TILE_ROWS:
            tile.rows = min(TILE_ROWS, bottom - i)
            for j from left <= j < right by PANEL:
                column = max(j, i - i % PAD) if job.options & UPPER_ONLY else j
                tile.cols = min(j + PANEL, right) - column
                skipped = max(0, min(j - first, depth)) if job.options & B_IS_LOWER else 0
                tile.depth = depth - skipped
                if job.options & B_IS_UPPER:
                    tile.depth = max(0, min(j + PANEL - first, depth))
                if tile.cols <= 0 or (tile.depth == 0 and first):
                    continue
                tile.a = row_of(&a, i - band_top) + skipped
                if before:
                    tile.start = row_of(&start, i - band_top) + column - left
                tile.b = row_of(&job.b, first) + j if b_in_place else panels + (j - left) * depth
                tile.b += skipped * tile.b_step + column - j
                tile.out = row_of(&job.out, i) + column
                tile.ahead[0] = take_walk(&next_a, &next_b)
                tile.ahead[1] = take_walk(&next_b, &next_a)
                run_tile(&tile, job.options & (DIFFERENCES | SINGLE))


cdef int multiply_block(void* context, index task, Worker* worker) except -1 nogil:
    """Add one stage of the terms to one block, just behind the task that has the stage before."""
    cdef Product* job = <Product*>context
    cdef index block = task % job.blocks, stage = task // job.blocks
    # Rightmost first: in a triangle those blocks take longest.
    cdef index left = (job.blocks - 1 - block) // job.row_blocks * job.block_cols
    cdef index right = min(left + job.block_cols, job.out.cols)
    cdef index top = block % job.row_blocks * job.block_rows
    cdef index bottom = min(top + job.block_rows, job.out.rows), first
    cdef index start = job.first_term + stage * job.stage_depth
    cdef index end = min(start + job.stage_depth, job.last_term)
    if job.options & UPPER_ONLY:
        bottom = min(bottom, round_up(right, PAD))
    if top >= bottom:
        return 0
    while stage and atomic_load(&job.stages_done[block]) < stage:
        yield_core()
    for first from start <= first < max(end, 1) by DEPTH:
        multiply_layer(
            job, top, bottom, left, right, first, min(DEPTH, end - first), arena_at(worker.scratch)
        )
    if block < FEW_BLOCKS:
        atomic_store(&job.stages_done[block], stage + 1)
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
    if job.options & UPPER_ONLY and down == across:  # no sliver of a block below the diagonal
        job.block_rows = job.block_cols
    job.row_blocks = ceil_div(rows, job.block_rows)
    return job.row_blocks * ceil_div(cols, job.block_cols)


cdef int run_product(Product* job, Worker* worker) except -1 nogil:
    cdef index terms = ceil_div(job.a.cols, 2) if job.options & SINGLE else job.a.cols  # or pairs
    cdef index stages
    # Reading b costs about as much as one strip of a, and writing an entry as PAD terms.
    cdef double work = <double>(job.a.rows + TILE_ROWS) * job.b.cols * min(terms + PAD, SLAB_DEPTH)
    if job.out.rows == 0 or job.out.cols == 0:
        return 0
    cdef bint shared = work >= WORTH_SHARING and not atomic_load(&pool.taken)
    job.team_size = worker.team_size if shared else 1
    cdef bint uneven = job.team_size > 1 and job.options & (UPPER_ONLY | B_IS_UPPER)
    job.blocks = cut_into_blocks(job, job.team_size * (2 if uneven else 1))
    # A few blocks of unequal cost keep every thread busy only if they go in short stages.
    job.stage_depth = 2 * DEPTH if uneven and job.blocks <= FEW_BLOCKS else SLAB_DEPTH
    job.last_term = 0
    while True:
        job.first_term, job.last_term = job.last_term, min(job.last_term + SLAB_DEPTH, terms)
        stages = max(1, ceil_div(job.last_term - job.first_term, job.stage_depth))
        memset(job.stages_done, 0, sizeof(job.stages_done))
        parallel_for(multiply_block, job, stages * job.blocks, work, worker)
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
    cdef index left = task * job.block_cols, first
    cdef Tile tile
    tile.out, tile.cols = row_of(&job.out, 0) + left, min(job.block_cols, job.out.cols - left)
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


cdef int run_row_product(Product* job, Worker* worker) except -1 nogil:
    """For one row of a. Reading b takes all the time, so each thread gets an equal share of it."""
    cdef index cols = job.out.cols
    cdef index tasks = round_up(ceil_div(cols, ROW_TILE_COLS), worker.team_size)
    cdef double work = <double>TILE_ROWS * job.b.rows * cols
    job.block_cols = ceil_div(cols, tasks) if cols and work >= WORTH_SHARING else ROW_TILE_COLS
    return parallel_for(multiply_row_task, job, ceil_div(cols, job.block_cols), work, worker)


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
            run_row_product(&job, &caller.worker)
        else:
            run_product(&job, &caller.worker)
        if options & UPPER_ONLY:
            mirror(out, &caller.worker)
    return 0


def product(
    a, a_origin, b, b_origin, start, start_origin, out, *,
    bint subtract, bint symmetric, bint single,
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
