# The entry points of the eigensolver: which method gets each matrix of a stack, on which thread.

cdef enum:
    SINGLE_LANE_ORDER = 6     # up to here, two-sided Jacobi wins even with one lane in use
    SHARED_STACK_ORDER = 256  # larger matrices are solved in turn, each on every thread

cdef struct Stack:
    const double* matrices  # count x n x n
    index count, n
    int max_sweeps
    double* values
    double* vectors
    Arena memory  # `workspace_size` bytes for each thread
    size_t workspace_size
    atomic_llong failures


cdef Stack view_stack(array, values=None, vectors=None, int max_sweeps=0) except *:
    cdef Stack stack
    cdef Py_buffer buffer
    PyObject_GetBuffer(array, &buffer, PyBUF_RECORDS_RO | PyBUF_C_CONTIGUOUS)
    try:
        if kind_of(&buffer) != FLOAT64 or buffer.ndim < 2 or buffer.len == 0:
            raise TypeError("expected float64 matrices")
        stack.matrices, stack.n = <double*>buffer.buf, buffer.shape[buffer.ndim - 1]
        stack.count = buffer.len // sizeof(double) // (stack.n * stack.n)
    finally:
        PyBuffer_Release(&buffer)
    stack.values = stack.vectors = NULL
    if values is not None:
        stack.values = output(values, stack.count * stack.n)
    if vectors is not None:
        stack.vectors = output(vectors, stack.count * stack.n * stack.n)
    stack.max_sweeps = max_sweeps
    atomic_store(&stack.failures, 0)
    return stack


cdef inline Eigenproblem member(const Stack* stack, index i) noexcept nogil:
    cdef index n = stack.n
    cdef Eigenproblem p
    memset(&p, 0, sizeof(p))
    p.given, p.rank, p.wanted = doubles(stack.matrices + i * n * n, n, n, n), n, n
    if stack.values:
        p.values = stack.values + i * n
    if stack.vectors:
        p.vectors = stack.vectors + i * n * n
    p.jacobi.preconditioned, p.jacobi.max_sweeps = True, stack.max_sweeps
    return p


cdef int solve_in_lanes(void* context, index group, Worker* worker) except -1 nogil:
    cdef Stack* stack = <Stack*>context
    cdef index n = stack.n, first = group * LANES, at, i, j
    cdef index count = min(LANES, stack.count - first)
    cdef Arena scratch = arena_at(worker.scratch)
    cdef double* a = take(&scratch, n * n * LANES)
    cdef double* vectors = take(&scratch, n * n * LANES)
    cdef const double* given
    cdef double* out
    cdef double scales[LANES]
    cdef double values[MAX_LANE_ORDER]
    cdef index order[MAX_LANE_ORDER]
    if count < LANES:
        clear(a, n * n * LANES)
    for at in range(count):
        given = stack.matrices + (first + at) * n * n
        scales[at] = unit_scale(largest_magnitude(given, n * n))
        for i in range(n):
            for j in range(i + 1):
                a[(i * n + j) * LANES + at] = a[(j * n + i) * LANES + at] = (
                    scales[at] * given[i * n + j] + scales[at] * given[j * n + i]
                ) / 2
    if not diagonalise_lanes(<vec*>a, <vec*>vectors, <int>n, stack.max_sweeps):
        atomic_fetch_add(&stack.failures, 1)
    for at in range(count):
        for i in range(n):
            values[i] = a[(i * n + i) * LANES + at]
        ascending_order(values, n, order)
        for i in range(n):
            stack.values[(first + at) * n + i] = values[order[i]] / scales[at]
            if not stack.vectors:
                continue
            out = stack.vectors + ((first + at) * n + i) * n
            for j in range(n):
                out[j] = vectors[(order[i] * n + j) * LANES + at]
            scale_row(out, orientation(out, n), n)
    return 0


cdef int solve_member(void* context, index i, Worker* worker) except -1 nogil:
    cdef Stack* stack = <Stack*>context
    cdef Eigenproblem p = member(stack, i)
    if not solve_large(&p, Arena(stack.memory.next + worker.number * stack.workspace_size), worker):
        atomic_fetch_add(&stack.failures, 1)
    return poll_signals(worker)


def eigh(matrices, int max_sweeps, values, vectors):
    cdef Caller caller = Caller()
    cdef Stack stack = view_stack(matrices, values, vectors, max_sweeps)
    cdef index n = stack.n, count = stack.count, team = caller.worker.team_size
    cdef double work = count * n * n * (4.0 * n + 200)
    cdef bint shared = n <= SHARED_STACK_ORDER and count >= team
    if n <= (MAX_LANE_ORDER if count >= LANES else SINGLE_LANE_ORDER):
        with nogil:
            parallel_for(solve_in_lanes, &stack, ceil_div(count, LANES), work, &caller.worker)
    else:
        stack.workspace_size = workspace_size(member(&stack, 0))
        stack.memory = caller.arena(stack.workspace_size * (team if shared else 1))
        with nogil:
            parallel_for(solve_member, &stack, count, work if shared else 0, &caller.worker)
    return atomic_load(&stack.failures) == 0


cdef bint solve_alone(Eigenproblem* p) except -1:
    cdef Caller caller = Caller()
    cdef Arena memory = caller.arena(workspace_size(p[0]))
    with nogil:
        return solve_large(p, memory, &caller.worker)


def eigh_semidefinite(
    matrix, index max_rank, double noise, int max_sweeps, values, vectors, *, bint preconditioned
):
    cdef Stack stack = view_stack(matrix, None, None, max_sweeps)
    cdef Eigenproblem p = member(&stack, 0)
    p.wanted = len(values)
    p.values, p.vectors = output(values, p.wanted), output(vectors, p.wanted * stack.n)
    p.semidefinite, p.rank, p.jacobi.preconditioned = True, min(max_rank, stack.n), preconditioned
    p.noise = noise
    return p.written if solve_alone(&p) else -1


def eigh_from_factor(factor, int max_sweeps, values, vectors):
    cdef Stack stack = view_stack(factor, values, vectors, max_sweeps)
    cdef Eigenproblem p = member(&stack, 0)
    cdef Caller caller = Caller()
    cdef Arena memory = caller.arena(workspace_size(p))
    cdef bint converged
    with nogil:
        converged = solve_factor(&p, memory, &caller.worker)
    return converged


def jacobi(matrix, double tolerance, values, vectors, off_norms, rotations):
    cdef Stack stack = view_stack(matrix, values, vectors, len(rotations))
    cdef Eigenproblem p = member(&stack, 0)
    cdef index most = stack.max_sweeps, k
    cdef double* norms = output(off_norms, most + 1)
    cdef History history = History(norms, <int64_t*>output(rotations, most), 0)
    clear(norms, most + 1)
    p.jacobi.preconditioned, p.jacobi.tolerance, p.history = False, tolerance, &history
    converged = solve_alone(&p)
    for k in range(p.jacobi.sweeps + 1):
        norms[k] = sqrt(norms[k]) / p.scale
    return p.jacobi.sweeps, converged


cdef double largest_skew(const double* a, index n, Worker* worker) except -1 nogil:
    """The largest |a_ij - a_ji|, or NaN if an entry is not finite."""
    cdef vec square[LANES]
    cdef vec largest = splat(0), zeros = splat(0), entries  # 0 x is NaN unless x is finite
    cdef index whole = n - n % LANES, i, j
    cdef int v
    for i from 0 <= i < whole by LANES:
        if i % (PAD * PAD) == PAD:
            poll_signals(worker)
        for j from 0 <= j <= i by LANES:
            for v in range(LANES):
                square[v] = load(a + (j + v) * n + i)
            transpose(square)
            for v in range(LANES):
                entries = load(a + (i + v) * n + j)
                largest = maximum(largest, magnitude(entries - square[v]))
                zeros += splat(0) * entries + splat(0) * square[v]
    for i in range(whole, n):
        for j in range(i + 1):
            largest = maximum(largest, splat(fabs(a[i * n + j] - a[j * n + i])))
            zeros += splat(0 * a[i * n + j] + 0 * a[j * n + i])
    return largest_lane(largest) + lane_sum(zeros)


def asymmetry(matrices):
    cdef Caller caller = Caller()
    cdef Stack stack = view_stack(matrices)
    cdef index n = stack.n, i
    cdef const double* a
    cdef double worst = 0, skew
    with nogil:
        for i in range(stack.count):
            a = stack.matrices + i * n * n
            skew = largest_skew(a, n, &caller.worker)
            if skew != skew:
                worst = NAN
                break
            if skew:
                worst = max(worst, skew / largest_magnitude(a, n * n))
    return worst
