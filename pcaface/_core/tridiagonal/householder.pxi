# Householder's reduction of a symmetric matrix to tridiagonal form, and the way back.

cdef enum:
    REFLECT_ROWS = TILE_VECTORS  # rows updated together: four registers each
    REFLECT_PARTS = 4       # partial sums of a product, fixed so that threads change nothing
    SHARED_ORDER = 320      # a smaller remainder fits one core's cache, and is not cut in parts
    REFLECTOR_BLOCK = 32    # reflectors applied as one matrix product

cdef struct Tridiagonal:
    double* diagonal
    double* off_diagonal  # entry i joins i and i + 1

cdef struct Reduction:
    Matrix a
    index first, parts, shares  # the first row still to reduce; partial sums; tasks
    double* v  # the pending update, a -= v w' + w v'
    double* w
    double* u  # the next reflector
    double* row_sums     # a u is these
    double* column_sums  # plus `parts` rows of these
    Matrix weights       # for `reflect_back`: a row for each vector, a column for each reflector


cdef void lay_out_reduction(Reduction* job, Arena* arena, index n) noexcept nogil:
    cdef index step = padded_step(REFLECTOR_BLOCK)
    job.v, job.w, job.u = take(arena, n), take(arena, n), take(arena, n)
    job.row_sums, job.column_sums = take(arena, n), take(arena, REFLECT_PARTS * padded_step(n))
    job.weights = doubles(take(arena, round_up(n, PAD) * step), n, REFLECTOR_BLOCK, step)


cdef inline void update_and_multiply(
    const Reduction* job, index top, double* sums
) noexcept nogil:
    """Update REFLECT_ROWS rows and add their part of a u, in one pass over the upper triangle."""
    cdef vec v[REFLECT_ROWS]
    cdef vec w[REFLECT_ROWS]
    cdef vec u[REFLECT_ROWS]
    cdef vec totals[REFLECT_ROWS]
    cdef vec entries, column_sums, v_here, w_here, u_here
    cdef index step = step_of(&job.a), left = top - top % PAD, width = round_up(job.a.rows, PAD), j
    cdef double* rows = row_of(&job.a, top)
    cdef const double* all_v = job.v
    cdef const double* all_w = job.w
    cdef const double* all_u = job.u
    cdef int i
    for i in range(REFLECT_ROWS):
        v[i], w[i], u[i] = splat(all_v[top + i]), splat(all_w[top + i]), splat(all_u[top + i])
        totals[i] = splat(0)
    for j from left <= j < width by LANES:
        v_here, w_here, column_sums = load(all_v + j), load(all_w + j), load(sums + j)
        # A diagonal block is stored whole, so its entries count once and the others twice.
        u_here = load(all_u + j) if j >= left + PAD else splat(0)
        for i in range(REFLECT_ROWS):
            entries = load(rows + i * step + j) - v[i] * w_here - w[i] * v_here
            store(rows + i * step + j, entries)
            column_sums += entries * u[i]
            totals[i] += entries * u_here
        store(sums + j, column_sums)
    for i in range(REFLECT_ROWS):
        job.row_sums[top + i] = lane_sum(totals[i])


cdef void reduce_part(const Reduction* job, index part) noexcept nogil:
    cdef index left = job.first - job.first % PAD, n = job.a.rows, block, top
    cdef double* sums = job.column_sums + part * step_of(&job.a)
    clear(sums + left, round_up(n, PAD) - left)
    for block in range(left // PAD, ceil_div(n, PAD)):
        if job.parts == 1 or block % REFLECT_PARTS == part:
            top = max(block * PAD, job.first - job.first % REFLECT_ROWS)
            while top < min(block * PAD + PAD, n):
                update_and_multiply(job, top, sums)
                top += REFLECT_ROWS


cdef int reduce_share(void* context, index share, Worker* worker) except -1 nogil:
    """One task for each thread, so that the same rows tend to stay in the same core's cache."""
    cdef Reduction* job = <Reduction*>context
    cdef index part
    for part from share <= part < job.parts by job.shares:
        reduce_part(job, part)
    return 0


cdef inline double make_reflector(double* x, index first, index width) noexcept nogil:
    """Turn x into u, where (I - u u') x is zero after entry `first`, and return that entry.

    x is zero before `first`.
    """
    cdef index left = first - first % PAD
    cdef double head = x[first], tail, length
    x[first] = 0
    tail = dot(x + left, x + left, width - left)
    if tail < DBL_MIN / DBL_EPSILON:  # nothing to remove, or too little to measure
        clear(x + left, width - left)
        return head
    length = copysign(sqrt(head * head + tail), head)
    x[first] = head + length
    scale_row(x + left, 1 / sqrt(length * (head + length)), width - left)
    return -length


cdef int tridiagonalise(Matrix a, Tridiagonal t, Reduction job, Worker* worker) except -1 nogil:
    """Find Q' a Q = t, where Q is the product of all I - u_k u_k'. Row k of `a` becomes u_k.

    Reads the upper triangle and whole diagonal blocks of a work matrix.
    """
    cdef index n = a.rows, width = round_up(n, PAD), step = step_of(&a), k, j, part, left
    cdef double* w = job.w
    cdef double* row
    cdef double half, v_k, w_k
    job.a = a
    for j in range(width):
        job.v[j] = w[j] = job.u[j] = job.row_sums[j] = 0
    clear(row_of(&a, n), (width - n) * step)
    for k in range(n):
        row, left = row_of(&a, k), k - k % PAD
        v_k, w_k = job.v[k], w[k]
        for j in range(left, width):
            row[j] -= v_k * w[j] + w_k * job.v[j]
        t.diagonal[k] = row[k]
        clear(row, k + 1)
        if k == n - 1:
            break
        t.off_diagonal[k] = make_reflector(row, k + 1, width)

        job.v[k] = w[k] = 0  # so the update leaves row k alone, though it shares a group
        job.first, left = k + 1, k + 1 - (k + 1) % PAD
        job.parts = REFLECT_PARTS if n - k > SHARED_ORDER else 1
        copy(job.u + left, row + left, width - left)
        job.shares = min(job.parts, worker.team_size)
        parallel_for(reduce_share, &job, job.shares, 4.0 * (n - k) * (n - k), worker)

        # (I - u u') a (I - u u') = a - u w' - w u', with w = a u - (u' a u / 2) u.
        for j in range(left, width):
            w[j] = job.row_sums[j] + job.column_sums[j]
        for part in range(1, job.parts):
            for j in range(left, width):
                w[j] += job.column_sums[part * step + j]
        half = dot(row + left, w + left, width - left) / 2
        for j in range(left, width):
            w[j] = w[j] - half * row[j] if j > k else 0
        job.v, job.u = job.u, job.v
    return 0


cdef bint is_eigenpair(
    Tridiagonal t, index n, double value, const double* z, double tolerance
) noexcept nogil:
    """Whether every entry of t z - value z is within `tolerance` of zero."""
    cdef const double* links = t.off_diagonal
    cdef double first = (t.diagonal[0] - value) * z[0]
    cdef double last = (t.diagonal[n - 1] - value) * z[n - 1]
    cdef index failures = 0, j
    if n > 1:
        first, last = first + links[0] * z[1], last + links[n - 2] * z[n - 2]
    for j in range(1, n - 1):
        failures += not fabs(
            links[j - 1] * z[j - 1] + (t.diagonal[j] - value) * z[j] + links[j] * z[j + 1]
        ) <= tolerance
    return failures == 0 and fabs(first) <= tolerance and fabs(last) <= tolerance


cdef struct Reflection:
    Matrix reflectors, combined, vectors, weights
    index strip_rows


cdef inline Matrix reflector_block(const Matrix* m, index first) noexcept nogil:
    cdef index count = min(REFLECTOR_BLOCK, round_up(m.rows, PAD) - first)
    return block_of(m, first, count, first, round_up(m.rows, PAD) - first)


cdef int combine_block(void* context, index block, Worker* worker) except -1 nogil:
    """Reflecting z by a block, last first, subtracts the sum of (z . x_i) u_i. Find the x_i.

    x_i = u_i - sum over j > i of (u_i . u_j) x_j  (Bischof and Van Loan, 1987).
    """
    cdef Reflection* job = <Reflection*>context
    cdef index first = block * REFLECTOR_BLOCK, i
    cdef Matrix u = reflector_block(&job.reflectors, first)
    cdef Matrix x = reflector_block(&job.combined, first)
    cdef Matrix overlaps = block_of(&job.weights, first, u.rows, 0, u.rows)
    multiply(u, transposed(u), overlaps, UPPER_ONLY, worker)
    for i in range(u.rows - 1, -1, -1):
        copy(row_of(&x, i), row_of(&u, i), u.cols)
        subtract_rows(
            row_of(&x, i), row_of(&overlaps, i) + i + 1, 1, row_of(&x, i + 1), step_of(&x),
            u.rows - i - 1, u.cols,
        )
    return 0


cdef int reflect_strip(void* context, index strip, Worker* worker) except -1 nogil:
    cdef Reflection* job = <Reflection*>context
    cdef index n = job.reflectors.rows, top = strip * job.strip_rows, block, first
    cdef index rows = min(job.strip_rows, job.vectors.rows - top)
    cdef Matrix u, z, weights
    for block in range(ceil_div(n, REFLECTOR_BLOCK) - 1, -1, -1):
        first = block * REFLECTOR_BLOCK
        u = reflector_block(&job.reflectors, first)
        z = block_of(&job.vectors, top, rows, first, u.cols)
        weights = block_of(&job.weights, top, rows, 0, u.rows)
        multiply(z, transposed(reflector_block(&job.combined, first)), weights, 0, worker)
        multiply(weights, u, z, SUBTRACT, worker)
    return 0


cdef int reflect_back(
    Matrix reflectors, Matrix vectors, Matrix spare, Matrix weights, Worker* worker
) except -1 nogil:
    """Replace each row z of `vectors` by Q z, with Q as `tridiagonalise` left it."""
    cdef index n = reflectors.rows, strips = ceil_div(vectors.rows, 8 * BAND_ROWS)
    cdef double work = <double>n * n * vectors.rows
    if vectors.rows == 0:
        return 0
    if work >= WORTH_SHARING:
        strips = round_up(strips, worker.team_size)
    cdef index strip_rows = round_up(ceil_div(vectors.rows, strips), TILE_ROWS)
    cdef Reflection job = Reflection(reflectors, spare, vectors, weights, strip_rows)
    parallel_for(combine_block, &job, ceil_div(n, REFLECTOR_BLOCK), 32.0 * n * n, worker)
    return parallel_for(reflect_strip, &job, ceil_div(vectors.rows, job.strip_rows), work, worker)
