# The symmetric eigenproblem: choose a method, scale the matrix, and order the results.
#
# A small matrix is diagonalised by two-sided Jacobi. A larger one is written as F'F or F, and
# one-sided Jacobi orthogonalises the rows of B = W F, where W is the starting basis:
#
#     positive definite   F = U, the Cholesky factor     eigenvalue = |row|^2
#     otherwise           F = a + shift I, definite      eigenvalue = |row| - shift
#
# W multiplies F from the same side as the rotations do, so it perturbs each column of U in
# proportion to that column. Graded matrices keep their small eigenvalues (Veselic and Hari, 1989).

cdef enum:
    SINGLE_LANE_ORDER = 6  # up to here, two-sided Jacobi wins even with one lane in use
    SHARED_STACK_ORDER = 256  # larger matrices are solved in turn, each on every thread
    WORK_MATRICES = 5

cdef struct Stack:
    Matrix first  # of the matrices
    index count
    double* values   # count x n, ascending
    double* vectors  # count x n x n, one in each row
    double* memory   # a workspace for each thread
    bint semidefinite
    index rank  # of a semidefinite matrix: the most it can be, then what it is
    atomic_llong failures


cdef Stack view_stack(array) except *:
    cdef Py_buffer buffer
    cdef Stack stack
    PyObject_GetBuffer(array, &buffer, PyBUF_RECORDS_RO | PyBUF_C_CONTIGUOUS)
    try:
        if buffer.format[0] != FLOAT64 or buffer.ndim < 2:
            raise TypeError("expected float64 matrices")
        n = buffer.shape[buffer.ndim - 1]
        stack.first = doubles(<double*>buffer.buf, n, n, n)
        stack.count = buffer.len // sizeof(double) // max(1, n * n)
    finally:
        PyBuffer_Release(&buffer)
    stack.semidefinite, stack.rank = False, stack.first.rows
    atomic_store(&stack.failures, 0)
    return stack


cdef inline Matrix member(const Stack* stack, index i) noexcept nogil:
    cdef index n = stack.first.rows
    return doubles(row_of(&stack.first, i * n), n, n, n)


cdef int solve_in_lanes(void* context, index group, Worker* worker) except -1 nogil:
    cdef Stack* stack = <Stack*>context
    cdef index n = stack.first.rows, first = group * LANES, at, i, j
    cdef index count = min(LANES, stack.count - first)
    cdef double* a = worker.scratch
    cdef double* vectors = a + n * n * LANES
    cdef const double* given
    cdef double* out
    cdef double scales[LANES]
    cdef double values[MAX_LANE_ORDER]
    cdef index order[MAX_LANE_ORDER]
    if count < LANES:
        clear(a, n * n * LANES)
    for at in range(count):
        given = row_of(&stack.first, (first + at) * n)
        scales[at] = unit_scale(largest_magnitude(given, n * n))
        for i in range(n):
            for j in range(i + 1):
                a[(i * n + j) * LANES + at] = a[(j * n + i) * LANES + at] = (
                    scales[at] * given[i * n + j] + scales[at] * given[j * n + i]
                ) / 2
    if not diagonalise_lanes(<vec*>a, <vec*>vectors, <int>n):
        atomic_fetch_add(&stack.failures, 1)
    for at in range(count):
        for i in range(n):
            values[i] = a[(i * n + i) * LANES + at]
        ascending_order(values, n, order)
        for i in range(n):
            stack.values[(first + at) * n + i] = values[order[i]] / scales[at]
            out = stack.vectors + ((first + at) * n + i) * n
            for j in range(n):
                out[j] = vectors[(order[i] * n + j) * LANES + at]
            scale_row(out, orientation(out, n), n)
    return 0


cdef inline index workspace_size(index n) noexcept nogil:
    return WORK_MATRICES * work_matrix_size(n) + 4 * round_up(n, PAD) + start_size(n)


cdef index factorise_if_definite(
    const Stack* stack, Matrix given, double scale, Matrix factor, index* columns,
    double* diagonal, Worker* worker,
) except -1 nogil:
    """The rows in the Cholesky factor, or 0 with `factor` and `columns` those of the matrix."""
    cdef index n = given.rows, rank, i
    cdef double smallest = INFINITY, largest = 0
    for i in range(n):
        smallest, largest = min(smallest, row_of(&given, i)[i]), max(largest, row_of(&given, i)[i])
    if stack.semidefinite or smallest > 0:
        load_symmetric(given, scale, factor)
        clear(diagonal, round_up(n, PAD))
        # A semidefinite matrix has rounding noise where its null space should be: stop there.
        rank = factorise(
            factor, DBL_EPSILON * largest * scale if stack.semidefinite else SMALLEST_PIVOT,
            stack.rank, columns, diagonal, worker,
        )
        if stack.semidefinite or rank == n:
            return rank
    load_symmetric(given, scale, factor)
    for i in range(n):
        columns[i] = i
    return 0


cdef struct Results:
    Matrix rows
    const double* lengths
    const index* order
    const index* columns  # where each column of `rows` belongs
    double* out
    index n


cdef int write_vectors(void* context, index band, Worker* worker) except -1 nogil:
    cdef Results* job = <Results*>context
    cdef index i, j
    cdef const double* row
    cdef double* out
    for i in range(band * BAND_ROWS, min((band + 1) * BAND_ROWS, job.rows.rows)):
        row, out = row_of(&job.rows, job.order[i]), job.out + i * job.n
        for j in range(job.n):
            out[job.columns[j]] = row[j]
        scale_row(out, orientation(out, job.n) / job.lengths[job.order[i]], job.n)
    return 0


cdef int solve_one(void* context, index which, Worker* worker) except -1 nogil:
    cdef Stack* stack = <Stack*>context
    cdef Matrix given = member(stack, which)
    cdef index n = given.rows, width = round_up(n, PAD), size = work_matrix_size(n), rank, i
    cdef double* memory = stack.memory + worker.number * workspace_size(n)
    cdef Matrix factor = work_matrix(memory, n)
    cdef double* values = memory + WORK_MATRICES * size
    cdef double* lengths = values + width
    cdef index* columns = <index*>(values + 2 * width)
    cdef index* order = <index*>(values + 3 * width)
    cdef double scale = unit_scale(largest_magnitude(row_of(&given, 0), n * n)), shift = 0

    rank = factorise_if_definite(stack, given, scale, factor, columns, values, worker)
    cdef bint factorised = rank > 0
    if stack.semidefinite:
        stack.rank = rank
        if not factorised:
            return 0
    elif not factorised:
        rank = n
    cdef Matrix target = doubles(memory + size, rank, rank, step_of(&factor))
    cdef Matrix basis = doubles(memory + 2 * size, rank, rank, step_of(&factor))
    cdef Matrix spare = doubles(memory + 3 * size, rank, rank, step_of(&factor))
    cdef Matrix other_spare = doubles(memory + 4 * size, rank, rank, step_of(&factor))

    # W F has orthogonal rows when W diagonalises F F'.
    if factorised:
        clear(row_of(&factor, rank), (round_up(rank, PAD) - rank) * step_of(&factor))
        multiply(
            block_of(&factor, 0, rank, 0, width),
            transposed(block_of(&factor, 0, round_up(rank, PAD), 0, width)),
            block_of(&target, 0, rank, 0, round_up(rank, PAD)), UPPER_ONLY | B_IS_LOWER, worker,
        )
    else:
        for i in range(n):
            copy(row_of(&target, i), row_of(&factor, i), width)
    starting_basis(target, values, basis, spare, other_spare, values + 4 * width, worker)
    if not factorised:
        # A power of two that puts the spectrum well clear of zero.
        shift = 2 / unit_scale(largest_signed(values, n, -1) + largest_magnitude(values, n) / 2)
        for i in range(n):
            row_of(&factor, i)[i] += shift

    cdef Sweep sweep = Sweep(
        block_of(&spare, 0, rank, 0, width), block_of(&basis, 0, rank, 0, width), target,
        values, lengths, 0, 0,
    )
    multiply(
        basis, block_of(&factor, 0, rank, 0, width), sweep.rows, B_IS_UPPER if factorised else 0,
        worker,
    )
    if not orthogonalise_rows(&sweep, worker):
        atomic_fetch_add(&stack.failures, 1)

    for i in range(rank):
        values[i] = dot(row_of(&sweep.rows, i), row_of(&sweep.rows, i), width)
        lengths[i] = sqrt(values[i])
    ascending_order(values, rank, order)
    for i in range(rank):
        stack.values[which * n + i] = (
            values[order[i]] if factorised else lengths[order[i]] - shift
        ) / scale
    cdef Results results = Results(
        sweep.rows, lengths, order, columns, stack.vectors + which * n * n, n
    )
    return parallel_for(write_vectors, &results, ceil_div(rank, BAND_ROWS), 24.0 * rank * n, worker)


cdef int solve_stack(Stack* stack, values, vectors) except -1:
    cdef Caller caller = Caller()
    cdef index n = stack.first.rows, count = stack.count
    cdef double work = count * n * n * (4.0 * n + 200)
    stack.values, stack.vectors = output(values, count * n), output(vectors, count * n * n)
    if not stack.semidefinite and n <= (MAX_LANE_ORDER if count >= LANES else SINGLE_LANE_ORDER):
        with nogil:
            parallel_for(solve_in_lanes, stack, ceil_div(count, LANES), work, &caller.worker)
        return 0
    cdef bint shared = n <= SHARED_STACK_ORDER and count >= caller.worker.team_size
    stack.memory = caller.allocate(workspace_size(n) * (caller.worker.team_size if shared else 1))
    with nogil:
        parallel_for(solve_one, stack, count, work if shared else 0, &caller.worker)
    return 0


def eigh(matrices, values, vectors):
    cdef Stack stack = view_stack(matrices)
    solve_stack(&stack, values, vectors)
    return atomic_load(&stack.failures) == 0


def eigh_semidefinite(matrix, index max_rank, values, vectors):
    cdef Stack stack = view_stack(matrix)
    stack.semidefinite, stack.rank = True, min(max_rank, stack.rank)
    solve_stack(&stack, values, vectors)
    return -1 if atomic_load(&stack.failures) else stack.rank


cdef enum:
    SURVEY_BAND = 16


cdef double largest_skew(const double* a, index n) noexcept nogil:
    """The largest |a_ij - a_ji|, or NaN if an entry is not finite."""
    cdef double largest = 0, skew
    cdef index top, i, j
    for top from 0 <= top < n by SURVEY_BAND:
        for j in range(min(top + SURVEY_BAND, n)):
            for i in range(max(top, j), min(top + SURVEY_BAND, n)):
                skew = fabs(a[i * n + j] - a[j * n + i])
                if not skew <= largest:
                    if not (fabs(a[i * n + j]) < INFINITY and fabs(a[j * n + i]) < INFINITY):
                        return NAN
                    largest = skew
    return largest


def asymmetry(matrices):
    cdef Stack stack = view_stack(matrices)
    cdef index n = stack.first.rows, i
    cdef const double* a
    cdef double worst = 0, skew
    with nogil:
        for i in range(stack.count):
            a = row_of(&stack.first, i * n)
            skew = largest_skew(a, n)
            if skew != skew:
                worst = NAN
                break
            if skew:
                worst = max(worst, skew / largest_magnitude(a, n * n))
    return worst
