# One-sided Jacobi: rotate pairs of rows of B until all are orthogonal.
#
# Rotations leave B'B unchanged, so in the end the rows' squared lengths are its eigenvalues and
# their directions its eigenvectors. To rotate two rows is to rotate both sides of the Gram matrix
# B B', as in Jacobi's own method. A pair is rotated if its cosine exceeds the tolerance. That test
# is relative to the pair, which keeps small eigenvalues accurate (Demmel and Veselic, 1992).

cdef double SHORTEST_SINGLE = 2.0 ** -30

cdef struct Block  # in blocks.pxi

cdef struct Jacobi:
    Matrix rows       # B
    Matrix gram       # B B' above the diagonal, as the sweep began
    bint measured     # whether `gram`, `squares` and `lengths` were filled for this sweep
    double* squares   # the diagonal of B B', padded with zeros
    double* lengths   # their roots
    double tolerance  # a pair with a larger cosine is unconverged
    double small      # angles and cosines below this have negligible squares
    index sweeps, max_sweeps
    double removed    # what the last sweep by blocks took from the off-diagonal sum of squares
    bint preconditioned  # divide and conquer may go first, or do it all; false for plain Jacobi
    DivideAndConquer preconditioner
    Matrix spare      # receives a new B, and then changes places with it
    Block* blocks
    double* columns   # 1 / the diagonal of B'B
    double* weights   # the length of each unit row, with every column of B scaled to length 1
    double* partners  # of each row, in a cluster
    index* order      # row numbers: those of a cluster, or all of them by length


cdef void rotate_rows(Jacobi* job, index p, index q, bint afresh) noexcept nogil:
    """Make rows p and q orthogonal. After large rotations, they must be measured `afresh`."""
    cdef const double* x = row_of(&job.rows, p)
    cdef const double* y = row_of(&job.rows, q)
    cdef index n = job.rows.cols
    cdef double pp = job.squares[p], qq = job.squares[q], pq = row_of(&job.gram, p)[q]
    if afresh:
        pp, qq, pq = dot(x, x, n), dot(y, y, n), dot(x, y, n)
    cdef vec scale = splat(1 / (pp + qq)), overlap = splat(pq) * scale  # so nothing underflows
    cdef Rotation r = make_rotation(
        splat(pp) * scale, splat(qq) * scale, overlap, less(splat(DBL_MIN), overlap * overlap)
    )
    turn_rows(&job.rows, p, q, lane(r.cosine, 0), lane(r.sine, 0))


cdef void part_rows(Jacobi* job, index p, index q) noexcept nogil:
    """Rows of equal length that overlap by rounding alone need no rotation: each gives up half."""
    cdef double* x = row_of(&job.rows, p)
    cdef double* y = row_of(&job.rows, q)
    cdef double share = row_of(&job.gram, p)[q] / (job.squares[p] + job.squares[q])
    cdef index j
    for j in range(job.rows.cols):
        x[j], y[j] = x[j] - share * y[j], y[j] - share * x[j]


cdef int multiply_rows(Jacobi* job, Matrix left, int options, Worker* worker) except -1 nogil:
    """B becomes left B, or with ADD, B + left B."""
    cdef Matrix result = corner(&job.spare, job.rows.rows, job.rows.cols)
    if options & ADD:
        copy(row_of(&result, 0), row_of(&job.rows, 0), result.rows * step_of(&result))
    job.rows, job.spare = result, job.rows
    return multiply(left, job.spare, job.rows, options, worker)


cdef inline mask cosine_exceeds(const Jacobi* job, index p, index q, double limit) noexcept nogil:
    """Which of the rows from q on make a cosine above `limit` with row p."""
    cdef vec overlap = magnitude(load(row_of(&job.gram, p) + q))
    return less(splat(limit * job.lengths[p]) * load(job.lengths + q), overlap)


cdef inline mask is_unconverged(const Jacobi* job, index p, index q) noexcept nogil:
    return cosine_exceeds(job, p, q, job.tolerance)


cdef inline mask has_large_angle(const Jacobi* job, index p, index q) noexcept nogil:
    cdef vec overlap = magnitude(load(row_of(&job.gram, p) + q))
    cdef vec gap = magnitude(splat(job.squares[p]) - load(job.squares + q))
    return is_unconverged(job, p, q) & less(splat(job.small) * gap, overlap)


cdef inline mask is_large(const Jacobi* job, index p, index q) noexcept nogil:
    """Which of those pairs need a rotation that has second-order effects."""
    return has_large_angle(job, p, q) | cosine_exceeds(job, p, q, max(job.small, job.tolerance))


cdef inline vec count_of(mask m) noexcept nogil:
    return choose(m, splat(1), splat(0))


cdef (double, double) measure_pairs(Jacobi* job) noexcept nogil:
    """Move the diagonal out of `gram`, and count the unconverged pairs and the large ones."""
    cdef index n = job.rows.rows, width = round_up(n, PAD), p, q
    cdef vec unconverged = splat(0), large = splat(0)
    cdef double* row
    for p in range(n):
        row = row_of(&job.gram, p)
        job.squares[p], job.lengths[p] = row[p], sqrt(row[p])
        clear(row + p - p % PAD, p % PAD + 1)
    for p in range(n, width):
        job.squares[p] = job.lengths[p] = 0
    for p in range(n):
        for q from p - p % PAD <= q < width by LANES:
            unconverged += count_of(is_unconverged(job, p, q))
            large += count_of(is_large(job, p, q))
    return lane_sum(unconverged), lane_sum(large)


cdef int rotate_one_by_one(Jacobi* job, bint only_large, Worker* worker) except -1 nogil:
    """A sweep for when few pairs need one. blocks.pxi has the sweep for when most do."""
    cdef index n = job.rows.rows, p, q
    cdef mask chosen
    cdef vec flags, to_part
    cdef int v
    for p in range(n):
        for q from p - p % PAD <= q < n by LANES:
            chosen = is_large(job, p, q) if only_large else is_unconverged(job, p, q)
            if any_lane(chosen):
                flags, to_part = count_of(chosen), count_of(has_large_angle(job, p, q))
                for v in range(LANES):
                    if lane(to_part, v) and not only_large:
                        part_rows(job, p, q + v)
                    elif lane(flags, v):
                        rotate_rows(job, p, q + v, only_large)
        if n > BAND_ROWS * PAD:  # a smaller sweep is over at once
            poll_signals(worker)
    return 0


cdef int rotate_all_at_once(Jacobi* job, Worker* worker) except -1 nogil:
    """Small rotations commute, and together are I + T, where T_pq = g_pq / (g_pp - g_qq).

    A large angle here is one for `part_rows`, with T_pq = T_qp = -g_pq / (g_pp + g_qq).
    """
    cdef index n = job.rows.rows, width = round_up(n, PAD), p, q
    cdef Matrix steps = corner(&job.gram, n, n)
    cdef double* row
    cdef vec overlap, own, other, step
    cdef mask large
    mirror(steps, worker)
    for p in range(n):
        row, own = row_of(&steps, p), splat(job.squares[p])
        for q from 0 <= q < width by LANES:
            overlap, other, large = load(row + q), load(job.squares + q), has_large_angle(job, p, q)
            step = overlap / (choose(large, -own, own) - other)
            store(row + q, choose(is_unconverged(job, p, q), step, splat(0)))
    # T B is below sqrt(eps) of each row, so float32 has the digits for it, if it has the range.
    cdef bint in_range = True
    for p in range(n):
        in_range &= job.lengths[p] > SHORTEST_SINGLE
    return multiply_rows(job, steps, ADD | (SINGLE if in_range else 0), worker)
