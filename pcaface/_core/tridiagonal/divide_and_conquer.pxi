# Eigenpairs by divide and conquer (Cuppen, 1981).
#
# The matrix is made tridiagonal and torn into leaves, whose eigenvectors are merged in pairs. They
# are orthogonal by construction, even if a leaf or a root does not converge. That is all that a
# preconditioner needs; a final answer must also pass a test of its residual.

cdef enum:
    LEAF = PAD  # so that every block starts on a cache line
    # The columns in which a row of `vectors` can be non-zero, during a merge.
    LEFT = 1
    RIGHT = 2
    BOTH = LEFT | RIGHT

cdef struct DivideAndConquer:
    Tridiagonal t
    double* values        # those of the torn matrix, until the last merge
    Matrix vectors        # one in each row, block diagonal until the last merge
    Matrix gathered       # the rows that a merge combines
    Matrix mixing         # and the weights that combine them
    Reduction reduction
    Arena merge_memory    # `leaf_size` bytes for each leaf; a merge has those of its leaves
    size_t leaf_size
    index merges          # at the current level
    index wanted          # the last merge makes only the vectors of this many largest values

cdef struct Merge:
    Matrix vectors
    double* values
    double* z             # the halves are joined by z z'
    index* order
    index* sides
    index* live           # rows that take part, by ascending value


cdef size_t lay_out_merge(Merge* m, Secular* eq, Arena arena, index n) noexcept nogil:
    m.z, m.order = take(&arena, n), take_indices(&arena, n)
    m.sides, m.live = take_indices(&arena, n), take_indices(&arena, n)
    lay_out_secular(eq, &arena, n)
    return arena.next


cdef void lay_out_divide_and_conquer(DivideAndConquer* job, Arena* arena, index n) noexcept nogil:
    cdef Merge m
    cdef Secular eq
    job.vectors, job.mixing = take_matrix(arena, n), take_matrix(arena, n)
    job.t, job.values = Tridiagonal(take(arena, n), take(arena, n)), take(arena, n)
    lay_out_reduction(&job.reduction, arena, n)
    job.merge_memory, job.leaf_size = arena[0], lay_out_merge(&m, &eq, Arena(0), LEAF)
    arena.next += ceil_div(n, LEAF) * job.leaf_size


cdef int solve_leaf(void* context, index leaf, Worker* worker) except -1 nogil:
    cdef DivideAndConquer* job = <DivideAndConquer*>context
    cdef index n = job.vectors.rows, top = leaf * LEAF, rows = min(LEAF, n - top), i
    cdef double links[LEAF]
    for i in range(top, top + rows):
        clear(row_of(&job.vectors, i), round_up(n, PAD))
        row_of(&job.vectors, i)[i] = 1
    copy(links, job.t.off_diagonal + top, rows - 1)
    diagonalise_by_qr(job.values + top, links, block_of(&job.vectors, top, rows, top, LEAF))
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
    DivideAndConquer* job, index first, index middle, index last, Worker* worker
) except -1 nogil:
    cdef index n = last - first, split = middle - first, width = round_up(n, PAD), i, k, side
    cdef Merge m
    cdef Secular eq
    lay_out_merge(&m, &eq, Arena(job.merge_memory.next + first // LEAF * job.leaf_size), n)
    m.vectors, m.values = block_of(&job.vectors, first, n, first, width), job.values + first
    eq.vectors = block_of(&job.mixing, first, n, first, width)
    cdef Matrix gathered = block_of(&job.gathered, first, n, first, width)
    cdef double link = job.t.off_diagonal[middle - 1]
    cdef double scale = unit_scale(max(largest_magnitude(m.values, n), 2 * fabs(link)))
    cdef double weight = sqrt(fabs(link) * scale)
    cdef index ends[3]
    cdef index top, count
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
        count = min(eq.count, job.wanted) if n == job.vectors.rows else eq.count
        top = eq.count - count
        multiply(
            transposed(block_of(&eq.vectors, 0, ends[1], top, count)),
            corner(&gathered, ends[1], split),
            block_of(&m.vectors, top, count, 0, split), 0, worker,
        )
        multiply(
            transposed(block_of(&eq.vectors, ends[0], eq.count - ends[0], top, count)),
            block_of(&gathered, ends[0], eq.count - ends[0], split, width - split),
            block_of(&m.vectors, top, count, split, width - split), 0, worker,
        )
    scale_row(m.values, 1 / scale, n)
    return 0


cdef int merge_task(void* context, index merge, Worker* worker) except -1 nogil:
    cdef DivideAndConquer* job = <DivideAndConquer*>context
    cdef index n = job.vectors.rows, leaves = ceil_div(n, LEAF), halves = 2 * job.merges
    cdef index first = leaves * (2 * merge) // halves * LEAF
    cdef index middle = leaves * (2 * merge + 1) // halves * LEAF
    cdef index last = min(leaves * (2 * merge + 2) // halves * LEAF, n)
    return merge_halves(job, first, middle, last, worker) if first < middle < last else 0


cdef int solve_tridiagonal_form(
    DivideAndConquer* job, Matrix a, Matrix spare, index wanted, Worker* worker
) except -1 nogil:
    """Reduce the work matrix `a` to t and its reflectors, and find the eigenpairs of t."""
    cdef index n = a.rows, leaves = ceil_div(n, LEAF), i
    cdef double size, work
    job.vectors, job.gathered, job.merges = corner(&job.vectors, n, n), corner(&spare, n, n), 1
    job.wanted = wanted
    tridiagonalise(a, job.t, job.reduction, worker)
    copy(job.values, job.t.diagonal, n)
    # Tear: [[p, b], [b, q]] = diag(p - |b|, q - |b|) + |b| (1, sign b)' (1, sign b).
    for i from LEAF <= i < n by LEAF:
        job.values[i - 1] -= fabs(job.t.off_diagonal[i - 1])
        job.values[i] -= fabs(job.t.off_diagonal[i - 1])
    parallel_for(solve_leaf, job, leaves, 2e3 * n, worker)
    while 2 * job.merges < leaves:
        job.merges *= 2
    while job.merges:
        size = <double>n / job.merges
        work = n * (size * size / 2 + 100 * size + 2e3)  # products, roots and bookkeeping
        parallel_for_jobs(merge_task, job, job.merges, work, worker)
        job.merges //= 2
    return 0


cdef int divide_and_conquer(
    DivideAndConquer* job, Matrix a, Matrix spare, Worker* worker
) except -1 nogil:
    """Fill the rows of `job.vectors` with eigenvectors. Destroys both work matrices."""
    solve_tridiagonal_form(job, a, spare, a.rows, worker)
    return reflect_back(a, job.vectors, job.gathered, job.reduction.weights, worker)
