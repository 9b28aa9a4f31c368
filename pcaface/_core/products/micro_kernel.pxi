# The innermost loop of a matrix product: a tile of the output, summed in registers.

cdef enum:
    TILE_ROWS = 6
    PANEL = TILE_VECTORS * LANES
    ROW_VECTORS = 3 - LANES // 8  # sums in flight, for one row of a
    ROW_TILE_COLS = ROW_VECTORS * LANES

cdef enum:  # terms other than a b
    DIFFERENCES = 32  # (a - b)^2
    SINGLE = 64       # a b in float32: each double of a and b holds two consecutive terms

cdef struct Walk:  # over memory that later tiles will need, one step with each term
    const char* start
    index step

cdef struct Tile:
    const double* a
    const double* b
    const double* start  # or NULL
    double* out
    index a_step, b_step, start_step, out_step
    index rows, cols, depth
    double sign
    Walk ahead[2]


cdef inline void multiply_tile(const Tile* tile, int height, int vectors, int term) noexcept nogil:
    cdef vec totals[TILE_ROWS][TILE_VECTORS]
    cdef fvec pairs[TILE_ROWS][TILE_VECTORS]
    cdef vec b[TILE_VECTORS]
    cdef const double* a[TILE_ROWS]
    cdef double edge[TILE_ROWS][PANEL]
    cdef double* out = tile.out
    cdef const double* start = tile.start
    cdef vec a_entry, difference, before, sign = splat(tile.sign)
    cdef index start_step = tile.start_step, out_step = tile.out_step, k, j
    cdef int i, v
    for i in range(height):
        a[i] = tile.a + min(i, tile.rows - 1) * tile.a_step  # spare rows repeat the last
        for v in range(vectors):
            totals[i][v], pairs[i][v] = splat(0), splat_float(0)
    for k in range(tile.rows):  # the output arrives while the sums are made
        for j from 0 <= j < vectors * LANES by PAD:
            prefetch(out + k * out_step + j)
        prefetch(out + k * out_step + tile.cols - 1)

    for k in range(tile.depth):
        if term != DIFFERENCES and height > 1:  # those loops have no room for more loads
            prefetch(tile.ahead[0].start + k * tile.ahead[0].step)
            prefetch(tile.ahead[1].start + k * tile.ahead[1].step)
        for v in range(vectors):
            b[v] = load(tile.b + k * tile.b_step + v * LANES)
        for i in range(height):
            a_entry = splat(a[i][k])
            for v in range(vectors):
                if term == SINGLE:
                    pairs[i][v] = multiply_add_pairs(a_entry, b[v], pairs[i][v])
                elif term == DIFFERENCES:
                    difference = minus_entry(b[v], a[i] + k)
                    totals[i][v] = multiply_add(difference, difference, totals[i][v])
                else:
                    totals[i][v] = multiply_add(a_entry, b[v], totals[i][v])
    if term == SINGLE:
        for i in range(height):
            for v in range(vectors):
                totals[i][v] = pair_sums(pairs[i][v])

    if tile.rows == height and tile.cols == vectors * LANES:
        for i in range(height):
            for v in range(vectors):
                before = load(start + i * start_step + v * LANES) if start else splat(0)
                store(out + i * out_step + v * LANES, before + sign * totals[i][v])
        return
    for i in range(height):
        for v in range(vectors):
            store(&edge[i][v * LANES], sign * totals[i][v])
    for k in range(tile.rows):
        for j in range(tile.cols):
            out[k * out_step + j] = (start[k * start_step + j] if start else 0) + edge[k][j]


cdef inline void tile_of_height(const Tile* tile, int height, int term) noexcept nogil:
    # Constant sizes let the compiler unroll each variant into registers.
    if tile.cols <= LANES:
        multiply_tile(tile, height, 1, term)
    elif tile.cols <= 2 * LANES or TILE_VECTORS == 2:
        multiply_tile(tile, height, 2, term)
    elif tile.cols <= 3 * LANES:
        multiply_tile(tile, height, TILE_VECTORS - 1, term)
    else:
        multiply_tile(tile, height, TILE_VECTORS, term)


cdef inline void tile_of_term(const Tile* tile, int term) noexcept nogil:
    if tile.rows == 1:
        tile_of_height(tile, 1, term)
    elif tile.rows == 2:
        tile_of_height(tile, 2, term)
    elif tile.rows <= 4:
        tile_of_height(tile, 4, term)
    else:
        tile_of_height(tile, TILE_ROWS, term)


cdef void run_tile(const Tile* tile, int term) noexcept nogil:
    if term == DIFFERENCES:
        tile_of_term(tile, DIFFERENCES)
    elif term == SINGLE:
        tile_of_term(tile, SINGLE)
    else:
        tile_of_term(tile, 0)


cdef inline void add_row_tile(const Tile* tile, bint of_differences) noexcept nogil:
    """Add the sums of `multiply_tile`, to the bit, for one row of a and a b stored by columns.

    Each entry of b is used once, so it is transposed in registers instead of being packed.
    """
    cdef vec totals[ROW_VECTORS]
    cdef vec square[LANES]
    cdef const double* columns[ROW_TILE_COLS]
    cdef double entries[ROW_TILE_COLS]
    cdef index whole = tile.depth - tile.depth % LANES, k
    cdef int part, v
    for v in range(ROW_TILE_COLS):
        columns[v] = tile.b + min(v, tile.cols - 1) * tile.b_step
    for part in range(ROW_VECTORS):
        totals[part] = splat(0)
    for k from 0 <= k < whole by LANES:
        for part in range(ROW_VECTORS):
            for v in range(LANES):
                square[v] = load(columns[part * LANES + v] + k)
            transpose(square)
            for v in range(LANES):
                totals[part] = accumulate(
                    totals[part], splat(tile.a[k + v]), square[v], of_differences
                )
    for k in range(whole, tile.depth):
        for v in range(ROW_TILE_COLS):
            entries[v] = columns[v][k]
        for part in range(ROW_VECTORS):
            totals[part] = accumulate(
                totals[part], splat(tile.a[k]), load(entries + part * LANES), of_differences
            )
    for part in range(ROW_VECTORS):
        store(entries + part * LANES, totals[part])
    for k in range(tile.cols):
        tile.out[k] += entries[k]
