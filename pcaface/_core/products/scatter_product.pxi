# V X' X for a few rows V, in one pass over X and without the matrix X' X.
#
# It is the sum of (V B') B over the bands B of the rows of X. A band is still in the cache when its
# second product needs it. Each entry serves too few terms to repay packing, as `product` would do,
# so both read X where it lies, and centre it on the way.

cdef enum:
    SCATTER_ROWS = 8    # of V
    SCATTER_BAND = 24   # rows of X
    SCATTER_PARTS = 12  # partial sums, fixed so that threads change nothing
    SCATTER_RUN = 256   # columns of V that stay in the L1 cache while a band passes
    STRIP = 4           # a register tile has this many rows of V...
    STRIP_VECTORS = TILE_VECTORS  # ...for this many vectors of X

cdef struct ScatterProduct:
    Matrix x, v
    const double* origin  # of each row of x
    Matrix sums, bands  # SCATTER_ROWS for each part, and SCATTER_BAND for each thread
    index whole         # the columns that fill whole tiles


cdef inline void add_term(double* total, double a, double b) noexcept nogil:
    """Rounded the same way in every copy of a loop, which `+=` need not be."""
    cdef vec result = multiply_add(splat(a), splat(b), splat(total[0]))
    total[0] = lane(result, 0)


cdef inline void weigh_band(
    const ScatterProduct* job, Matrix x, int kind, index top, index rows, double* weights
) noexcept nogil:
    """weights = B V'."""
    cdef Matrix v = job.v
    cdef vec totals[STRIP_VECTORS][STRIP]
    cdef vec entries[STRIP_VECTORS]
    cdef vec factor
    cdef const double* origin = job.origin
    cdef double entry
    cdef index left, i, j, first, last = top + rows - 1
    cdef int p, q
    clear(weights, SCATTER_BAND * SCATTER_ROWS)
    for left from 0 <= left < job.whole by SCATTER_RUN:
        for i from 0 <= i < rows by STRIP_VECTORS:
            for first from 0 <= first < SCATTER_ROWS by STRIP:
                for p in range(STRIP_VECTORS):
                    for q in range(STRIP):
                        totals[p][q] = splat(0)
                for j from left <= j < min(left + SCATTER_RUN, job.whole) by LANES:
                    for p in range(STRIP_VECTORS):  # spare rows repeat the last
                        entries[p] = read_vector(&x, kind, min(top + i + p, last), j)
                        entries[p] -= load(origin + j)
                    for q in range(STRIP):
                        factor = vec_in_register(load(row_of(&v, first + q) + j))
                        for p in range(STRIP_VECTORS):
                            totals[p][q] = multiply_add(entries[p], factor, totals[p][q])
                for p in range(STRIP_VECTORS):
                    for q in range(STRIP):
                        weights[(i + p) * SCATTER_ROWS + first + q] += lane_sum(totals[p][q])
    for i in range(rows):
        for j in range(job.whole, x.cols):
            entry = read_entry(&x, kind, top + i, j) - origin[j]
            for q in range(SCATTER_ROWS):
                add_term(weights + i * SCATTER_ROWS + q, entry, row_of(&v, q)[j])


cdef inline void add_band(
    const ScatterProduct* job, Matrix x, int kind, index top, index rows, const double* weights,
    Matrix sums,
) noexcept nogil:
    """sums += weights' B."""
    cdef vec totals[STRIP_VECTORS][STRIP]
    cdef vec entries[STRIP_VECTORS]
    cdef vec factor
    cdef const double* origin = job.origin
    cdef double entry
    cdef const char* coming = address(&x, top + rows, 0)
    cdef index i, j, first, pace = STRIP_VECTORS * LANES * x.item_size * STRIP // SCATTER_ROWS
    cdef int p, q
    for j from 0 <= j < job.whole by STRIP_VECTORS * LANES:
        for first from 0 <= first < SCATTER_ROWS by STRIP:
            for p in range(STRIP_VECTORS):
                for q in range(STRIP):
                    totals[p][q] = load(row_of(&sums, first + q) + j + p * LANES)
            for i in range(rows):
                prefetch(coming)  # the next band, if the rows lie one after another
                coming += pace
                for p in range(STRIP_VECTORS):
                    entries[p] = read_vector(&x, kind, top + i, j + p * LANES)
                    entries[p] -= load(origin + j + p * LANES)
                for q in range(STRIP):
                    factor = splat(weights[i * SCATTER_ROWS + first + q])
                    for p in range(STRIP_VECTORS):
                        totals[p][q] = multiply_add(entries[p], factor, totals[p][q])
            for p in range(STRIP_VECTORS):
                for q in range(STRIP):
                    store(row_of(&sums, first + q) + j + p * LANES, totals[p][q])
    for i in range(rows):
        for j in range(job.whole, x.cols):
            entry = read_entry(&x, kind, top + i, j) - origin[j]
            for q in range(SCATTER_ROWS):
                add_term(row_of(&sums, q) + j, entry, weights[i * SCATTER_ROWS + q])


cdef inline void pass_band(
    const ScatterProduct* job, Matrix x, int kind, index top, index rows, Matrix sums
) noexcept nogil:
    cdef double weights[SCATTER_BAND * SCATTER_ROWS]
    x.origin = NULL  # as it is already, but now the compiler knows
    weigh_band(job, x, kind, top, rows, weights)
    add_band(job, x, kind, top, rows, weights, sums)


cdef int add_scatter_part(void* context, index part, Worker* worker) except -1 nogil:
    cdef ScatterProduct* job = <ScatterProduct*>context
    cdef Matrix x = job.x, copied
    cdef Matrix sums = block_of(&job.sums, part * SCATTER_ROWS, SCATTER_ROWS, 0, x.cols)
    cdef index bottom = x.rows * (part + 1) // SCATTER_PARTS, top, rows
    cdef bint in_place = x.col_step == x.item_size
    clear(row_of(&sums, 0), SCATTER_ROWS * step_of(&sums))
    for top from x.rows * part // SCATTER_PARTS <= top < bottom by SCATTER_BAND:
        rows = min(SCATTER_BAND, bottom - top)
        if in_place and x.kind == FLOAT64:  # a constant kind gives each type a loop of its own
            pass_band(job, x, FLOAT64, top, rows, sums)
        elif in_place and x.kind == FLOAT32:
            pass_band(job, x, FLOAT32, top, rows, sums)
        else:  # the same bits, from a copy of the band
            copied = block_of(&job.bands, worker.number * SCATTER_BAND, rows, 0, x.cols)
            read_block(&x, top, rows, 0, x.cols, row_of(&copied, 0), step_of(&copied))
            pass_band(job, copied, FLOAT64, 0, rows, sums)
    return 0


def scatter_product(rows, origin, vectors, out):
    cdef Caller caller = Caller()
    cdef ScatterProduct job
    cdef Matrix total = view(out)
    cdef Matrix shift = view(origin)
    job.x, job.v, job.origin = view(rows), view(vectors), row_of(&shift, 0)
    cdef index width = job.x.cols, step = padded_step(width), part, i, j
    cdef index team = min(caller.worker.team_size, SCATTER_PARTS)
    cdef double work = 2.0 * SCATTER_ROWS * job.x.rows * width
    require_doubles(&shift, 1, width)
    require_doubles(&job.v, SCATTER_ROWS, width)
    require_doubles(&total, SCATTER_ROWS, width)
    job.whole = width - width % (STRIP_VECTORS * LANES)
    job.sums = doubles(caller.allocate(SCATTER_PARTS * SCATTER_ROWS * step), 0, width, step)
    job.bands = doubles(caller.allocate(team * SCATTER_BAND * step), 0, width, step)
    with nogil:
        parallel_for(add_scatter_part, &job, SCATTER_PARTS, work, &caller.worker)
        for i in range(SCATTER_ROWS):
            clear(row_of(&total, i), width)
            for part in range(SCATTER_PARTS):
                for j in range(width):
                    row_of(&total, i)[j] += row_of(&job.sums, part * SCATTER_ROWS + i)[j]
