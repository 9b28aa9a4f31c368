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
    STRIP_VECTORS = 3   # ...for this many vectors of X

cdef struct ScatterProduct:
    Matrix x, v, sums  # `sums` has SCATTER_ROWS for each part
    index whole        # the columns that fill whole tiles


cdef inline void weigh_band(
    const ScatterProduct* job, int kind, index top, index rows, double* weights
) noexcept nogil:
    """weights = B V'."""
    cdef Matrix x = job.x, v = job.v
    cdef vec totals[STRIP_VECTORS][STRIP]
    cdef vec entries[STRIP_VECTORS]
    cdef vec factor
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
                    for q in range(STRIP):
                        factor = vec_in_register(load(row_of(&v, first + q) + j))
                        for p in range(STRIP_VECTORS):
                            totals[p][q] += entries[p] * factor
                for p in range(STRIP_VECTORS):
                    for q in range(STRIP):
                        weights[(i + p) * SCATTER_ROWS + first + q] += lane_sum(totals[p][q])
    for i in range(rows):
        for j in range(job.whole, x.cols):
            for q in range(SCATTER_ROWS):
                weights[i * SCATTER_ROWS + q] += read_entry(&x, kind, top + i, j) * row_of(&v, q)[j]


cdef inline void add_band(
    const ScatterProduct* job, int kind, index top, index rows, const double* weights, Matrix sums
) noexcept nogil:
    """sums += weights' B."""
    cdef Matrix x = job.x
    cdef vec totals[STRIP_VECTORS][STRIP]
    cdef vec entries[STRIP_VECTORS]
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
                for q in range(STRIP):
                    for p in range(STRIP_VECTORS):
                        totals[p][q] += entries[p] * splat(weights[i * SCATTER_ROWS + first + q])
            for p in range(STRIP_VECTORS):
                for q in range(STRIP):
                    store(row_of(&sums, first + q) + j + p * LANES, totals[p][q])
    for i in range(rows):
        for j in range(job.whole, x.cols):
            entry = read_entry(&x, kind, top + i, j)
            for q in range(SCATTER_ROWS):
                row_of(&sums, q)[j] += weights[i * SCATTER_ROWS + q] * entry


cdef inline void add_part(const ScatterProduct* job, int kind, index part) noexcept nogil:
    cdef index n = job.x.rows, bottom = n * (part + 1) // SCATTER_PARTS, top, rows
    cdef Matrix sums = block_of(&job.sums, part * SCATTER_ROWS, SCATTER_ROWS, 0, job.x.cols)
    cdef double weights[SCATTER_BAND * SCATTER_ROWS]
    clear(row_of(&sums, 0), SCATTER_ROWS * step_of(&sums))
    for top from n * part // SCATTER_PARTS <= top < bottom by SCATTER_BAND:
        rows = min(SCATTER_BAND, bottom - top)
        weigh_band(job, kind, top, rows, weights)
        add_band(job, kind, top, rows, weights, sums)


cdef int scatter_task(void* context, index part, Worker* worker) except -1 nogil:
    cdef ScatterProduct job = (<ScatterProduct*>context)[0]
    # Each branch tells the compiler the type and the kind of origin, so that no loop tests them.
    if not job.x.origin:
        return 0
    if job.x.kind == FLOAT32 and job.x.origin_is_column:
        add_part(&job, FLOAT32, part)
    elif job.x.kind == FLOAT32:
        add_part(&job, FLOAT32, part)
    elif job.x.origin_is_column:
        add_part(&job, FLOAT64, part)
    else:
        add_part(&job, FLOAT64, part)
    return 0


def scatter_product(rows, origin, vectors, out):
    cdef Caller caller = Caller()
    cdef ScatterProduct job
    cdef Matrix total = view(out)
    job.x, job.v = view(rows, origin), view(vectors)
    cdef index width = job.x.cols, step = padded_step(width), part, i, j
    if job.x.kind not in (FLOAT32, FLOAT64) or job.x.col_step != job.x.item_size or origin is None:
        raise TypeError("expected contiguous rows of floats, and their origin")
    require_doubles(&job.v, SCATTER_ROWS, width)
    require_doubles(&total, SCATTER_ROWS, width)
    job.whole = width - width % (STRIP_VECTORS * LANES)
    job.sums = doubles(caller.allocate(SCATTER_PARTS * SCATTER_ROWS * step), 0, width, step)
    with nogil:
        parallel_for(scatter_task, &job, SCATTER_PARTS, 16.0 * job.x.rows * width, &caller.worker)
        for i in range(SCATTER_ROWS):
            clear(row_of(&total, i), width)
            for part in range(SCATTER_PARTS):
                for j in range(width):
                    row_of(&total, i)[j] += row_of(&job.sums, part * SCATTER_ROWS + i)[j]
