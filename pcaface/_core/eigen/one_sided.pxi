# One-sided Jacobi: rotate pairs of rows of B until all are orthogonal.
#
# Rotations leave B'B unchanged, so in the end the rows' squared lengths are its eigenvalues and
# their directions its eigenvectors. A sweep takes every inner product from one matrix product,
# and rotates the pairs whose cosine exceeds the tolerance. That test is relative to each pair,
# which keeps small eigenvalues accurate (Demmel and Veselic, 1992).

cdef enum:
    # One product with a matrix of angles costs as much as rotating one pair in this many.
    PAIRS_PER_ROTATION = 12
    TANGLED = 8       # far turns that make a row part of a cluster
    MAX_RESTARTS = 3  # each resolves a range of about 1 / sqrt(eps); Jacobi does any more alone

cdef struct Sweep:
    Matrix rows, spare, overlaps  # work matrices; `overlaps` is B B', upper triangle
    double* squares               # its diagonal, padded with zeros
    double* lengths
    index* cluster                # row numbers
    Matrix extra, other_extra     # for a restart, with `memory`
    double* memory
    double tolerance              # a larger cosine is oblique
    double small                  # angles and cosines below this have negligible squares


cdef inline mask cosine_exceeds(const Sweep* sweep, index p, index q, double limit) noexcept nogil:
    """Which of the rows from q on make a cosine above `limit` with row p."""
    cdef vec overlap = magnitude(load(row_of(&sweep.overlaps, p) + q))
    return less(splat(limit * sweep.lengths[p]) * load(sweep.lengths + q), overlap)


cdef inline mask is_oblique(const Sweep* sweep, index p, index q) noexcept nogil:
    return cosine_exceeds(sweep, p, q, sweep.tolerance)


cdef inline mask turns_far(const Sweep* sweep, index p, index q) noexcept nogil:
    cdef vec overlap = magnitude(load(row_of(&sweep.overlaps, p) + q))
    cdef vec gap = magnitude(splat(sweep.squares[p]) - load(sweep.squares + q))
    return is_oblique(sweep, p, q) & less(splat(sweep.small) * gap, overlap)


cdef inline mask is_large(const Sweep* sweep, index p, index q) noexcept nogil:
    """Which of those pairs need a rotation that has second-order effects."""
    return turns_far(sweep, p, q) | cosine_exceeds(sweep, p, q, sweep.small)


cdef inline vec count_of(mask m) noexcept nogil:
    return choose(m, splat(1), splat(0))


cdef (double, double) measure_overlaps(Sweep* sweep) noexcept nogil:
    """Move the diagonal out of `overlaps`, and count the oblique pairs and the large ones."""
    cdef index n = sweep.rows.rows, width = round_up(n, PAD), p, q
    cdef vec oblique = splat(0), large = splat(0)
    cdef double* row
    for p in range(n):
        row = row_of(&sweep.overlaps, p)
        sweep.squares[p], sweep.lengths[p] = row[p], sqrt(row[p])
        for q in range(p - p % PAD, p + 1):
            row[q] = 0
    for p in range(n, width):
        sweep.squares[p] = sweep.lengths[p] = 0
    for p in range(n):
        for q from p - p % PAD <= q < width by LANES:
            oblique += count_of(is_oblique(sweep, p, q))
            large += count_of(is_large(sweep, p, q))
    return lane_sum(oblique), lane_sum(large)


cdef void rotate_rows(Sweep* sweep, index p, index q, bint large) noexcept nogil:
    cdef vec* x = <vec*>row_of(&sweep.rows, p)
    cdef vec* y = <vec*>row_of(&sweep.rows, q)
    cdef index j, count = sweep.rows.cols // LANES
    cdef vec xx = splat(0), yy = splat(0), xy = splat(0)
    cdef vec pp = splat(sweep.squares[p]), qq = splat(sweep.squares[q])
    cdef vec pq = splat(row_of(&sweep.overlaps, p)[q])
    if large:  # the sweep's earlier rotations have changed these rows
        for j in range(count):
            xx, yy, xy = xx + x[j] * x[j], yy + y[j] * y[j], xy + x[j] * y[j]
        pp, qq, pq = splat(lane_sum(xx)), splat(lane_sum(yy)), splat(lane_sum(xy))
    cdef vec scale = splat(1) / (pp + qq)
    pq *= scale
    cdef Rotation r = make_rotation(pp * scale, qq * scale, pq, less(splat(DBL_MIN), pq * pq))
    for j in range(count):
        rotate(&x[j], &y[j], &r)


cdef int rotate_one_by_one(Sweep* sweep, bint only_large, Worker* worker) except -1 nogil:
    cdef index n = sweep.rows.rows, p, q
    cdef mask chosen
    cdef vec flags
    cdef int v
    for p in range(n):
        for q from p - p % PAD <= q < n by LANES:
            chosen = is_large(sweep, p, q) if only_large else is_oblique(sweep, p, q)
            if any_lane(chosen):
                flags = count_of(chosen)
                for v in range(LANES):
                    if lane(flags, v):
                        rotate_rows(sweep, p, q + v, only_large)
        if n > BAND_ROWS * PAD:  # a smaller sweep is over at once
            poll_signals(worker)
    return 0


cdef int rotate_all_at_once(Sweep* sweep, Worker* worker) except -1 nogil:
    """Small rotations commute, and together are I + T, where T_pq = g_pq / (g_pp - g_qq)."""
    cdef index n = sweep.rows.rows, width = round_up(n, PAD), p, q
    cdef Matrix angles = block_of(&sweep.overlaps, 0, n, 0, n)
    cdef double* row
    cdef vec gap
    for p in range(n):
        row = row_of(&angles, p)
        for q from p - p % PAD <= q < width by LANES:
            gap = splat(sweep.squares[p]) - load(sweep.squares + q)
            store(row + q, choose(is_oblique(sweep, p, q), load(row + q) / gap, splat(0)))
    mirror(angles, worker)
    for p in range(n):
        scale_row(row_of(&angles, p), -1, p)
    copy(row_of(&sweep.spare, 0), row_of(&sweep.rows, 0), n * step_of(&sweep.rows))
    return multiply(angles, sweep.rows, sweep.spare, ADD, worker)


cdef index find_cluster(Sweep* sweep) noexcept nogil:
    """List the rows that must turn far against many others, and return how many there are."""
    cdef index n = sweep.rows.rows, width = round_up(n, PAD), count = 0, p, q
    cdef double* turns = sweep.memory
    cdef vec own, far
    clear(turns, width)
    for p in range(n):
        own = splat(0)
        for q from p - p % PAD <= q < width by LANES:
            far = count_of(turns_far(sweep, p, q))
            store(turns + q, load(turns + q) + far)
            own += far
        if turns[p] + lane_sum(own) >= TANGLED:
            sweep.cluster[count] = p
            count += 1
    return count


cdef int restart(Sweep* sweep, index count, Worker* worker) except -1 nogil:
    """Give a cluster a starting basis of its own, found at its own scale.

    The first one cannot tell apart eigenvalues closer than eps times the largest of all.
    """
    cdef index width = sweep.rows.cols, i, j
    cdef const index* rows = sweep.cluster
    cdef Matrix gram = block_of(&sweep.extra, 0, count, 0, count)
    cdef Matrix basis = block_of(&sweep.overlaps, 0, count, 0, count)
    cdef double least = INFINITY
    for i in range(count):
        least = min(least, sweep.squares[rows[i]])
    for i in range(count):
        row_of(&gram, i)[i] = sweep.squares[rows[i]] - least  # a shift keeps the eigenvectors
        for j in range(i + 1, round_up(count, PAD)):
            row_of(&gram, i)[j] = row_of(&sweep.overlaps, rows[i])[rows[j]] if j < count else 0
    mirror(gram, worker)
    starting_basis(gram, sweep.squares, basis, sweep.spare, sweep.other_extra, sweep.memory, worker)
    for i in range(count):
        copy(row_of(&sweep.spare, i), row_of(&sweep.rows, rows[i]), width)
    multiply(
        basis, block_of(&sweep.spare, 0, count, 0, width),
        block_of(&sweep.extra, 0, count, 0, width), 0, worker,
    )
    for i in range(count):
        copy(row_of(&sweep.rows, rows[i]), row_of(&sweep.extra, i), width)
    return 0


cdef bint orthogonalise_rows(Sweep* sweep, Worker* worker) except -1 nogil:
    """Sweep until `sweep.rows` is orthogonal, and return whether that happened."""
    cdef index n = sweep.rows.rows, number, cluster
    cdef double oblique, large
    # A computed cosine is within about 2 eps. As in LAPACK's dgesvj, more rows are allowed more.
    sweep.tolerance = min(1 + sqrt(sweep.rows.rows), 8) * DBL_EPSILON
    # Small rotations change a cosine by at most n small^2 = eps: no sweep has to check them.
    sweep.small = sqrt(DBL_EPSILON / n)
    for number in range(MAX_SWEEPS):
        multiply_by_transpose(sweep.rows, sweep.overlaps, 0, worker)
        oblique, large = measure_overlaps(sweep)
        cluster = find_cluster(sweep) if large > TANGLED * n and number < MAX_RESTARTS else 0
        if cluster and large * PAIRS_PER_ROTATION > cluster * cluster / 2:
            restart(sweep, cluster, worker)
        elif large or oblique * PAIRS_PER_ROTATION < n * n / 2:
            rotate_one_by_one(sweep, large > 0, worker)
        else:
            rotate_all_at_once(sweep, worker)
            sweep.rows, sweep.spare = sweep.spare, sweep.rows
        if not large:
            return True
    return False
