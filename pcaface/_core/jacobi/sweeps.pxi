# The iteration: measure every pair, choose how to rotate those that fail, and repeat.

cdef enum:
    # A sweep of every pair costs as much as rotating one pair in this many, one by one.
    PAIRS_PER_ROTATION = 12
    CLUSTER_PARTNERS = 8  # a row at a large angle with this many others is in a cluster
    CLUSTER_PASSES = 3    # each resolves a range of about 1 / sqrt(eps); Jacobi does any more alone

cdef double NEARLY_ALL = 0.9  # after a sweep that turned this share of the pairs, so will the next

cdef struct History:
    double* off_squares  # of B B', before the first sweep and after each; zero to begin with
    int64_t* rotations   # in each sweep
    index complete       # the entries of `off_squares` before this one are


cdef void lay_out_jacobi(Jacobi* job, Arena* arena, index n) noexcept nogil:
    job.rows, job.gram = take_matrix(arena, n), take_matrix(arena, n)
    job.spare, job.squares, job.lengths = take_matrix(arena, n), take(arena, n), take(arena, n)
    job.partners, job.order = take(arena, n), take_indices(arena, n)
    job.columns, job.weights = take(arena, n), take(arena, n)
    job.blocks = <Block*>take(arena, ceil_div(n, LANES) * sizeof(Block) // sizeof(double))
    lay_out_divide_and_conquer(&job.preconditioner, arena, n)


cdef bint large_angles_are_rounding(Jacobi* job) noexcept nogil:
    """Whether every large angle comes from an overlap that is no more than rounding in B'B.

    That is so for a repeated eigenvalue. With D^2 the diagonal of B'B and u the rows' directions,
    removing g_pq changes D^-1 B'B D^-1 by g_pq |u_p / D| |u_q / D|: small eigenvalues are safe.
    """
    cdef index n = job.rows.rows, width = round_up(n, PAD), p, q, j
    cdef const double* row
    cdef vec total, change
    clear(job.columns, job.rows.cols)
    clear(job.weights, width)
    for p in range(n):
        row = row_of(&job.rows, p)
        for j in range(job.rows.cols):
            job.columns[j] += row[j] * row[j]
    for j in range(job.rows.cols):
        job.columns[j] = 1 / max(job.columns[j], DBL_MIN)
    for p in range(n):
        row, total = row_of(&job.rows, p), splat(0)
        for j from 0 <= j < job.rows.cols by LANES:
            total += load(row + j) * load(row + j) * load(job.columns + j)
        job.weights[p] = sqrt(lane_sum(total)) / job.lengths[p]
    for p in range(n):
        row, total = row_of(&job.gram, p), splat(0)
        for q from p - p % PAD <= q < width by LANES:
            if any_lane(cosine_exceeds(job, p, q, job.small)):
                return False
            change = load(row + q) * splat(job.weights[p]) * load(job.weights + q)
            total += choose(has_large_angle(job, p, q), change * change, splat(0))
        if lane_sum(total) > n * job.tolerance * job.tolerance:  # as much as n pairs that pass
            return False
    return True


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
            job.order[count] = p
            count += 1
    return count


cdef int precondition_cluster(Jacobi* job, index count, Worker* worker) except -1 nogil:
    """Run divide and conquer again on a cluster alone, at its own scale.

    The first run cannot tell apart eigenvalues closer than eps times the largest of all.
    """
    cdef index width = job.rows.cols, i, j
    cdef const index* rows = job.order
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


cdef double off_square(const Jacobi* job) noexcept nogil:
    """The sum of the squares of B B' off its diagonal."""
    cdef index n = job.rows.rows, p
    cdef const double* row
    cdef double total = 0
    for p in range(n):
        row = row_of(&job.gram, p) + p - p % PAD
        total += dot(row, row, round_up(n, PAD) - (p - p % PAD))
    return 2 * total


cdef index sweep(Jacobi* job, double unconverged, double large, Worker* worker) except -1 nogil:
    """Rotate by whichever way is cheapest, and return how many pairs turned."""
    cdef index n = job.rows.rows, cluster = 0
    cdef double few = n * n / (2.0 * PAIRS_PER_ROTATION)
    if not large:
        if unconverged < few:
            rotate_one_by_one(job, False, worker)
        else:
            rotate_all_at_once(job, worker)
        return <index>unconverged
    if job.preconditioned:
        if large > CLUSTER_PARTNERS * n and job.sweeps < CLUSTER_PASSES:
            cluster = find_cluster(job)
        if cluster and large * PAIRS_PER_ROTATION > cluster * cluster / 2:
            precondition_cluster(job, cluster, worker)
            return <index>large
        if large < few:
            rotate_one_by_one(job, True, worker)
            return <index>large
    return rotate_by_blocks(job, worker)


cdef void record(History* history, const Jacobi* job, double off_square) noexcept nogil:
    """Add to the record what a sweep found off the diagonal, or what an unmeasured one removed.

    A rotation takes exactly 2 g_pq^2 from the off-diagonal sum of squares. So the sum before an
    unmeasured sweep is what that and later ones removed, plus the next sum that is measured.
    """
    cdef index k
    for k in range(history.complete, job.sweeps + 1):
        history.off_squares[k] += off_square
    if job.measured:
        history.complete = job.sweeps + 1


cdef bint orthogonalise_rows(Jacobi* job, History* history, Worker* worker) except -1 nogil:
    """Sweep until `job.rows` is orthogonal, and return whether that happened.

    That is when every pair passes its test, or after a sweep of small rotations only. Those change
    any other cosine by at most n small^2 = eps, so the pairs are not tested again.
    """
    cdef index n = job.rows.rows, pairs = n * (n - 1) // 2, turned = pairs
    cdef double unconverged = pairs, large = pairs
    cdef bint finished = False
    if not job.tolerance:
        # A computed cosine is within about 2 eps. As in LAPACK's dgesvj, more rows get more.
        job.tolerance = min(1 + sqrt(n), 8) * DBL_EPSILON
    job.small, job.sweeps = sqrt(DBL_EPSILON / n), 0
    while history or not finished:  # a history ends with one more measurement
        job.measured = (
            job.preconditioned or turned <= NEARLY_ALL * pairs or finished
            or job.sweeps == job.max_sweeps
        )
        if job.measured:
            multiply_by_transpose(job.rows, job.gram, 0, worker)
            unconverged, large = measure_pairs(job)
            if history:
                record(history, job, off_square(job))
            if finished or not unconverged:
                break
            if job.sweeps == job.max_sweeps:
                return False
        if job.preconditioned and large and large_angles_are_rounding(job):
            large = 0
        turned = sweep(job, unconverged, large, worker)
        if history:
            history.rotations[job.sweeps] = turned
            record(history, job, job.removed)
        job.sweeps += 1
        finished = not large or not turned
    return True
