# One-sided Jacobi: rotate pairs of rows of B until all are orthogonal.
#
# Rotations leave B'B unchanged, so in the end the rows' squared lengths are its eigenvalues and
# their directions its eigenvectors. A sweep takes every inner product from one matrix product,
# and rotates the pairs whose cosine exceeds the tolerance. That test is relative to each pair,
# which keeps small eigenvalues accurate (Demmel and Veselic, 1992).

cdef enum:
    # One product with a matrix of angles costs as much as rotating one pair in this many.
    PAIRS_PER_ROTATION = 12
    CLUSTER_PARTNERS = 8  # a row at a large angle with this many others is in a cluster
    CLUSTER_PASSES = 3    # each resolves a range of about 1 / sqrt(eps); Jacobi does any more alone

cdef struct Jacobi:
    Matrix rows       # B
    Matrix gram       # B B', above the diagonal
    Matrix spare      # receives a product with B, and then changes places with it
    double* squares   # the diagonal of B B', padded with zeros
    double* lengths   # their roots
    double* partners  # of each row, in a cluster
    index* cluster    # row numbers
    double tolerance  # a pair with a larger cosine is unconverged
    double small      # angles and cosines below this have negligible squares
    DivideAndConquer preconditioner


cdef void lay_out_jacobi(Jacobi* job, Arena* arena, index n) noexcept nogil:
    job.rows, job.gram = take_matrix(arena, n), take_matrix(arena, n)
    job.spare, job.squares, job.lengths = take_matrix(arena, n), take(arena, n), take(arena, n)
    job.partners, job.cluster = take(arena, n), take_indices(arena, n)
    lay_out_divide_and_conquer(&job.preconditioner, arena, n)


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
    return has_large_angle(job, p, q) | cosine_exceeds(job, p, q, job.small)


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


cdef void rotate_rows(Jacobi* job, index p, index q, bint large) noexcept nogil:
    cdef vec* x = <vec*>row_of(&job.rows, p)
    cdef vec* y = <vec*>row_of(&job.rows, q)
    cdef index j, count = job.rows.cols // LANES
    cdef vec xx = splat(0), yy = splat(0), xy = splat(0)
    cdef vec pp = splat(job.squares[p]), qq = splat(job.squares[q])
    cdef vec pq = splat(row_of(&job.gram, p)[q])
    if large:  # the sweep's earlier rotations have changed these rows
        for j in range(count):
            xx, yy, xy = xx + x[j] * x[j], yy + y[j] * y[j], xy + x[j] * y[j]
        pp, qq, pq = splat(lane_sum(xx)), splat(lane_sum(yy)), splat(lane_sum(xy))
    cdef vec scale = splat(1) / (pp + qq)
    pq *= scale
    cdef Rotation r = make_rotation(pp * scale, qq * scale, pq, less(splat(DBL_MIN), pq * pq))
    for j in range(count):
        rotate(&x[j], &y[j], &r)


cdef int rotate_one_by_one(Jacobi* job, bint only_large, Worker* worker) except -1 nogil:
    cdef index n = job.rows.rows, p, q
    cdef mask chosen
    cdef vec flags
    cdef int v
    for p in range(n):
        for q from p - p % PAD <= q < n by LANES:
            chosen = is_large(job, p, q) if only_large else is_unconverged(job, p, q)
            if any_lane(chosen):
                flags = count_of(chosen)
                for v in range(LANES):
                    if lane(flags, v):
                        rotate_rows(job, p, q + v, only_large)
        if n > BAND_ROWS * PAD:  # a smaller sweep is over at once
            poll_signals(worker)
    return 0


cdef int rotate_all_at_once(Jacobi* job, Worker* worker) except -1 nogil:
    """Small rotations commute, and together are I + T, where T_pq = g_pq / (g_pp - g_qq)."""
    cdef index n = job.rows.rows, width = round_up(n, PAD), p, q
    cdef Matrix angles = corner(&job.gram, n, n)
    cdef double* row
    cdef vec gap
    for p in range(n):
        row = row_of(&angles, p)
        for q from p - p % PAD <= q < width by LANES:
            gap = splat(job.squares[p]) - load(job.squares + q)
            store(row + q, choose(is_unconverged(job, p, q), load(row + q) / gap, splat(0)))
    mirror(angles, worker)
    for p in range(n):
        scale_row(row_of(&angles, p), -1, p)
    return multiply_rows(job, angles, ADD, worker)


cdef index find_cluster(Jacobi* job) noexcept nogil:
    """List the rows at a large angle with many others, and return how many there are."""
    cdef index n = job.rows.rows, width = round_up(n, PAD), count = 0, p, q
    cdef vec own, partners
    clear(job.partners, width)
    for p in range(n):
        own = splat(0)
        for q from p - p % PAD <= q < width by LANES:
            partners = count_of(has_large_angle(job, p, q))
            store(job.partners + q, load(job.partners + q) + partners)
            own += partners
        if job.partners[p] + lane_sum(own) >= CLUSTER_PARTNERS:
            job.cluster[count] = p
            count += 1
    return count


cdef int precondition_cluster(Jacobi* job, index count, Worker* worker) except -1 nogil:
    """Run divide and conquer again on a cluster alone, at its own scale.

    The first run cannot tell apart eigenvalues closer than eps times the largest of all.
    """
    cdef index width = job.rows.cols, i, j
    cdef const index* rows = job.cluster
    cdef Matrix gram = corner(&job.gram, count, count)  # the cluster's part moves up and left
    cdef Matrix before = corner(&job.spare, count, width)
    cdef Matrix after = corner(&job.preconditioner.mixing, count, width)
    cdef double least = INFINITY
    for i in range(count):
        least = min(least, job.squares[rows[i]])
    for i in range(count):
        row_of(&gram, i)[i] = job.squares[rows[i]] - least  # a shift keeps the eigenvectors
        for j in range(i + 1, round_up(count, PAD)):
            row_of(&gram, i)[j] = row_of(&job.gram, rows[i])[rows[j]] if j < count else 0
    mirror(gram, worker)
    divide_and_conquer(&job.preconditioner, gram, job.spare, worker)
    for i in range(count):
        copy(row_of(&before, i), row_of(&job.rows, rows[i]), width)
    multiply(job.preconditioner.vectors, before, after, 0, worker)
    for i in range(count):
        copy(row_of(&job.rows, rows[i]), row_of(&after, i), width)
    return 0


cdef bint orthogonalise_rows(Jacobi* job, Worker* worker) except -1 nogil:
    """Sweep until `job.rows` is orthogonal, and return whether that happened."""
    cdef index n = job.rows.rows, number, cluster
    cdef double unconverged, large
    # A computed cosine is within about 2 eps. As in LAPACK's dgesvj, more rows are allowed more.
    job.tolerance = min(1 + sqrt(job.rows.rows), 8) * DBL_EPSILON
    # Small rotations change a cosine by at most n small^2 = eps: no sweep has to check them.
    job.small = sqrt(DBL_EPSILON / n)
    for number in range(MAX_SWEEPS):
        multiply_by_transpose(job.rows, job.gram, 0, worker)
        unconverged, large = measure_pairs(job)
        cluster = 0
        if large > CLUSTER_PARTNERS * n and number < CLUSTER_PASSES:
            cluster = find_cluster(job)
        if cluster and large * PAIRS_PER_ROTATION > cluster * cluster / 2:
            precondition_cluster(job, cluster, worker)
        elif large or unconverged * PAIRS_PER_ROTATION < n * n / 2:
            rotate_one_by_one(job, large > 0, worker)
        else:
            rotate_all_at_once(job, worker)
        if not large:
            return True
    return False
