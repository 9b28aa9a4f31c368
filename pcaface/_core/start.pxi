# A starting basis for Jacobi: an orthogonal matrix that nearly diagonalises a symmetric one.
#
# Jacobi needs about nine sweeps from the identity and one or two from here. Only orthogonality
# matters to the result; any other error costs a rotation. The matrix is made tridiagonal and torn
# into leaves, whose eigenvectors are merged in pairs (Cuppen's divide and conquer, 1981).

cdef enum:
    LEAF = PAD
    MAX_LEAF_STEPS = 30 * LEAF  # two for each row are usual
    MERGE_ARRAYS = 11
    # The columns in which a row of `vectors` can be non-zero, during a merge.
    LEFT = 1
    RIGHT = 2
    BOTH = LEFT | RIGHT

cdef struct Start:
    Tridiagonal t         # its diagonal turns into the estimates of the eigenvalues
    Matrix vectors        # one in each row, block diagonal until the last merge
    Matrix gathered, mixing
    double* memory
    index merges          # at the current level

cdef struct Merge:
    Matrix vectors
    double* values
    double* z             # the halves are joined by z z'
    index* order
    index* sides
    index* live           # rows that take part, by ascending value


cdef inline void turn_rows(const Matrix* m, index p, index q, double c, double s) noexcept nogil:
    cdef Rotation r
    cdef index j
    r.cosine, r.sine = splat(c), splat(s)
    for j in range(m.cols // LANES):
        rotate(<vec*>row_of(m, p) + j, <vec*>row_of(m, q) + j, &r)


cdef inline bint is_negligible(const double* d, const double* e, index k) noexcept nogil:
    return fabs(e[k]) <= DBL_EPSILON / 2 * (fabs(d[k]) + fabs(d[k + 1])) + SMALLEST_PIVOT


cdef void chase_bulge(double* d, double* e, Matrix vectors, index last) noexcept nogil:
    """One implicit QR step on rows 0 to `last`, with Wilkinson's shift (Golub and Van Loan, 8.3)."""
    cdef double half_gap = (d[last - 1] - d[last]) / 2, link = e[last - 1] * e[last - 1]
    cdef double shift = d[last] - link / (
        half_gap + copysign(sqrt(half_gap * half_gap + link), half_gap)
    )
    cdef double x = d[0] - shift, bulge = e[0], square, length, c, s, coupling
    cdef index k
    for k in range(last):
        square = x * x + bulge * bulge
        if square < DBL_MIN / DBL_EPSILON:
            return
        length = sqrt(square)
        c, s = x * (1 / square) * length, bulge * (1 / square) * length  # divide beside the root
        if k:
            e[k - 1] = length
        coupling = s * (d[k + 1] - d[k]) + 2 * c * e[k]
        d[k], d[k + 1] = d[k] + s * coupling, d[k + 1] - s * coupling
        x = e[k] = c * coupling - e[k]
        if k + 1 < last:
            bulge, e[k + 1] = s * e[k + 1], c * e[k + 1]
        turn_rows(&vectors, k, k + 1, c, -s)


cdef int solve_leaf(void* context, index leaf, Worker* worker) except -1 nogil:
    cdef Start* job = <Start*>context
    cdef index n = job.vectors.rows, top = leaf * LEAF, last = min(LEAF, n - top) - 1, first, i
    cdef double* d = job.t.diagonal + top
    cdef double* e = job.t.off_diagonal + top
    for i in range(top, top + last + 1):
        clear(row_of(&job.vectors, i), round_up(n, PAD))
        row_of(&job.vectors, i)[i] = 1
    for i in range(MAX_LEAF_STEPS):
        while last > 0 and is_negligible(d, e, last - 1):
            last -= 1
        if last == 0:
            break
        first = last - 1
        while first > 0 and not is_negligible(d, e, first - 1):
            first -= 1
        chase_bulge(
            d + first, e + first, block_of(&job.vectors, top + first, LEAF, top, LEAF), last - first
        )
    return 0


cdef void fold_into(Merge* m, index p, index q) noexcept nogil:
    """Rotate two rows of nearly equal value so that q has all of their z."""
    cdef double length = sqrt(m.z[p] * m.z[p] + m.z[q] * m.z[q]), sine = m.z[p] / length
    cdef double moved = sine * sine * (m.values[q] - m.values[p])
    turn_rows(&m.vectors, p, q, m.z[q] / length, sine)
    m.values[p], m.values[q] = m.values[p] + moved, max(m.values[q] - moved, m.values[p])
    m.z[p], m.z[q] = 0, length
    m.sides[q] |= m.sides[p]


cdef index deflate(Merge* m) noexcept nogil:
    """List the rows that the join moves by more than eps, and set z to zero for the others."""
    cdef index n = m.vectors.rows, count = 0, i, p, q
    cdef double z_length = sqrt(dot(m.z, m.z, n))
    ascending_order(m.values, n, m.order)
    for i in range(n):
        q = m.order[i]
        if not fabs(m.z[q]) * z_length > DBL_EPSILON:
            m.z[q] = 0
            continue
        if count:
            p = m.live[count - 1]
            if fabs((m.values[q] - m.values[p]) * m.z[p] * m.z[q]) <= DBL_EPSILON * (
                m.z[p] * m.z[p] + m.z[q] * m.z[q]
            ):
                fold_into(m, p, q)
                count -= 1
        m.live[count] = q
        count += 1
    return count


cdef int merge_halves(
    Start* job, index first, index middle, index last, Worker* worker
) except -1 nogil:
    cdef index n = last - first, split = middle - first, width = round_up(n, PAD), i, k, side
    cdef index step = width + PAD  # no more than the 2 * width that these rows own
    cdef double* memory = job.memory + 2 * MERGE_ARRAYS * first
    cdef Merge m = Merge(
        block_of(&job.vectors, first, n, first, width), job.t.diagonal + first, memory,
        <index*>(memory + step), <index*>(memory + 2 * step), <index*>(memory + 3 * step),
    )
    cdef Secular eq = Secular(
        0, memory + 4 * step, memory + 5 * step, memory + 6 * step, memory + 7 * step,
        memory + 8 * step, memory + 9 * step, <index*>(memory + 10 * step),
        block_of(&job.mixing, first, n, first, width),
    )
    cdef Matrix gathered = block_of(&job.gathered, first, n, first, width)
    cdef double link = job.t.off_diagonal[middle - 1]
    cdef double scale = unit_scale(max(largest_magnitude(m.values, n), 2 * fabs(link)))
    cdef double weight = sqrt(fabs(link) * scale)
    cdef index ends[3]
    for i in range(n):
        m.values[i] *= scale
        if i < split:
            m.sides[i], m.z[i] = LEFT, weight * row_of(&m.vectors, i)[split - 1]
        else:
            m.sides[i], m.z[i] = RIGHT, copysign(weight, link) * row_of(&m.vectors, i)[split]
    eq.count = deflate(&m)

    # Gather the live rows as LEFT, BOTH, RIGHT, so that each half of the product skips zeros.
    k = 0
    for side in range(3):
        for i in range(eq.count):
            if m.sides[m.live[i]] == (LEFT if side == 0 else BOTH if side == 1 else RIGHT):
                eq.poles[i], eq.z[i], eq.slots[i] = m.values[m.live[i]], m.z[m.live[i]], k
                copy(row_of(&gathered, k), row_of(&m.vectors, m.live[i]), width)
                k += 1
        ends[side] = k
    # The new vectors go in the first rows: deflated ones there move to the places of live ones.
    for i in range(eq.count):
        if m.z[i] == 0:
            while m.z[k] == 0:
                k += 1
            m.values[k] = m.values[i]
            copy(row_of(&m.vectors, k), row_of(&m.vectors, i), width)
            k += 1

    if eq.count:
        solve_secular(&eq, worker)
        for i in range(eq.count):
            m.values[i] = eq.origins[i] + eq.offsets[i]
        multiply(
            transposed(block_of(&eq.vectors, 0, ends[1], 0, eq.count)),
            block_of(&gathered, 0, ends[1], 0, split),
            block_of(&m.vectors, 0, eq.count, 0, split), 0, worker,
        )
        multiply(
            transposed(block_of(&eq.vectors, ends[0], eq.count - ends[0], 0, eq.count)),
            block_of(&gathered, ends[0], eq.count - ends[0], split, width - split),
            block_of(&m.vectors, 0, eq.count, split, width - split), 0, worker,
        )
    scale_row(m.values, 1 / scale, n)
    return 0


cdef int merge_task(void* context, index merge, Worker* worker) except -1 nogil:
    cdef Start* job = <Start*>context
    cdef index n = job.vectors.rows, leaves = ceil_div(n, LEAF), halves = 2 * job.merges
    cdef index first = leaves * (2 * merge) // halves * LEAF
    cdef index middle = leaves * (2 * merge + 1) // halves * LEAF
    cdef index last = min(leaves * (2 * merge + 2) // halves * LEAF, n)
    return merge_halves(job, first, middle, last, worker) if first < middle < last else 0


cdef inline index start_size(index n) noexcept nogil:
    return round_up(n, PAD) + max(reflection_size(n), 2 * MERGE_ARRAYS * round_up(n, PAD))


cdef int starting_basis(
    Matrix a, double* estimates, Matrix vectors, Matrix spare, Matrix other_spare, double* memory,
    Worker* worker,
) except -1 nogil:
    """Fill the rows of `vectors`, with an estimate of each one's eigenvalue. Destroys `a`."""
    cdef index n = a.rows, leaves = ceil_div(n, LEAF), i
    cdef Start job = Start(
        Tridiagonal(estimates, memory), vectors, spare, other_spare, memory + round_up(n, PAD), 1
    )
    cdef double size
    tridiagonalise(a, job.t, job.memory, worker)
    # Tear: [[p, b], [b, q]] = diag(p - |b|, q - |b|) + |b| (1, sign b)' (1, sign b).
    for i from LEAF <= i < n by LEAF:
        estimates[i - 1] -= fabs(job.t.off_diagonal[i - 1])
        estimates[i] -= fabs(job.t.off_diagonal[i - 1])
    parallel_for(solve_leaf, &job, leaves, 2e3 * n, worker)
    while 2 * job.merges < leaves:
        job.merges *= 2
    while job.merges:
        size = <double>n / job.merges
        parallel_for_jobs(merge_task, &job, job.merges, n * (size * size / 2 + 100 * size + 2e3), worker)
        job.merges //= 2
    return reflect_back(a, vectors, spare, job.memory, worker)
