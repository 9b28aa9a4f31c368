# The eigenpairs of one large matrix a.
#
# Divide and conquer finds each eigenvalue to eps times the largest. One-sided Jacobi can do better
# by up to the ratio of the diagonal's extremes, if a is positive definite (Demmel and Veselic,
# 1992). So `eigh` uses Jacobi if that ratio is large, or if divide and conquer fails its test.
#
# Jacobi factorises a + shift I = U'U, and orthogonalises the rows of B = W U. Each eigenvalue is
# then |row|^2 - shift. The shift rises from zero until there is a factor. Plain Jacobi starts from
# W = I, and `eigh` from a preconditioner: the eigenvectors of U U', by divide and conquer.
#
# W multiplies U from the same side as the rotations do, so rounding perturbs each column of U in
# proportion to that column. That is why graded matrices keep their small eigenvalues (Veselic and
# Hari, 1989), however little W knows about them.

# A diagonal with a wider range is worth Jacobi's time. Short of it, a well-conditioned matrix keeps
# each eigenvalue to about 2e-14 of itself. PCA promises fewer digits, and waits for a wider range.
cdef double GRADED = 32, GRADED_SEMIDEFINITE = 1000

cdef double RESIDUAL = 32 * DBL_EPSILON  # of the largest eigenvalue, in any entry of t z - value z

# Of the largest entry: enough for a semidefinite matrix that rounding has made indefinite. A factor
# with a small shift keeps the spread of the eigenvalues, which saves sweeps.
cdef double SMALL_SHIFT = 2.0 ** -30

cdef struct Eigenproblem:
    Matrix given
    double* values    # ascending
    double* vectors   # one in each row, or NULL if none is wanted
    bint semidefinite
    double noise      # if not 0, each row of a semidefinite matrix errs by this, at its own scale
    index rank        # the most eigenpairs that there can be; Cholesky may lower it
    index wanted      # how many of the largest to write
    index written     # fewer, if the rank is lower
    History* history  # or NULL
    # The state of the solution.
    Jacobi jacobi     # its rows begin as U, of the scaled matrix
    double scale, shift
    atomic_llong failed  # whether a vector from divide and conquer has failed its test
    double* pivots    # what the factorisation has left of the diagonal
    double* units     # the scale of each row, with `noise`
    index* columns    # where each column of U belongs


cdef size_t lay_out_eigenproblem(Eigenproblem* p, Arena arena) noexcept nogil:
    cdef index n = p.given.rows
    lay_out_jacobi(&p.jacobi, &arena, n)
    p.pivots, p.units, p.columns = take(&arena, n), take(&arena, n), take_indices(&arena, n)
    return arena.next


cdef inline size_t workspace_size(Eigenproblem p) noexcept nogil:
    return lay_out_eigenproblem(&p, Arena(0))


cdef index factorise_in_units(Eigenproblem* p, Worker* worker) except -1 nogil:
    """Factorise with the diagonal scaled to 1, so that a small row is not taken for noise."""
    cdef Matrix a = p.jacobi.rows
    cdef index n = a.rows, rank, i, j
    for i in range(n):
        p.units[i] = sqrt(row_of(&a, i)[i]) if row_of(&a, i)[i] > SMALLEST_PIVOT else 1
    for i in range(n):
        for j in range(n):
            row_of(&a, i)[j] /= p.units[i] * p.units[j]
    rank = factorise(a, p.noise, p.rank, p.columns, p.pivots, worker)
    for i in range(rank):
        for j in range(n):
            row_of(&a, i)[j] *= p.units[p.columns[j]]
    return rank


cdef (double, double) diagonal_range(const Eigenproblem* p) noexcept nogil:
    """The least and the greatest diagonal entry of the scaled and shifted matrix."""
    cdef double smallest = INFINITY, largest = 0, entry
    cdef index i
    for i in range(p.given.rows):
        entry = row_of(&p.given, i)[i] * p.scale + p.shift
        if entry or not p.semidefinite:  # a constant feature has no scale
            smallest, largest = min(smallest, entry), max(largest, entry)
    return smallest, largest


cdef bint try_cholesky(Eigenproblem* p, Worker* worker) except -1 nogil:
    """Set U to the factor of a + shift I, and return whether there is one."""
    cdef index rank
    cdef double smallest, largest, floor = SMALLEST_PIVOT
    smallest, largest = diagonal_range(p)
    if p.semidefinite:
        floor = DBL_EPSILON * largest  # below this is rounding noise, in place of the null space
    elif not smallest > 0:
        return False
    load_symmetric(p.given, p.scale, p.jacobi.rows, worker)
    add_to_diagonal(&p.jacobi.rows, p.shift)
    if p.noise:
        rank = factorise_in_units(p, worker)
    else:
        rank = factorise(p.jacobi.rows, floor, p.rank, p.columns, p.pivots, worker)
    if p.semidefinite:
        p.rank = rank
    return rank == p.rank


cdef int write_band(void* context, index band, Worker* worker) except -1 nogil:
    """Each eigenvector is a row that `order` lists, at unit length."""
    cdef Eigenproblem* p = <Eigenproblem*>context
    cdef index n = p.given.rows, i, j
    cdef const double* row
    cdef double* out
    cdef double factor
    for i in range(band * BAND_ROWS, min((band + 1) * BAND_ROWS, p.written)):
        row, out = row_of(&p.jacobi.rows, p.jacobi.order[i]), p.vectors + i * n
        factor = 1 / sqrt(dot(row, row, n))
        for j in range(n):
            out[p.columns[j]] = row[j] * factor
        if orientation(out, n) < 0:
            scale_row(out, -1, n)
    return 0


cdef int write_vectors(Eigenproblem* p, Worker* worker) except -1 nogil:
    cdef double work = 24.0 * p.written * p.given.rows
    return parallel_for(write_band, p, ceil_div(p.written, BAND_ROWS), work, worker)


cdef void choose_largest(
    Eigenproblem* p, const double* values, index count, index rank
) noexcept nogil:
    """Write the wanted eigenvalues, and list their rows at the start of `order`."""
    cdef index* order = p.jacobi.order
    cdef index i
    ascending_order(values, count, order)
    p.written = min(p.wanted, rank)
    for i in range(p.written):
        order[i] = order[count - p.written + i]
        p.values[i] = (values[order[i]] - p.shift) / p.scale


cdef int collect_band(void* context, index band, Worker* worker) except -1 nogil:
    """Test the chosen eigenvectors of the tridiagonal matrix, and copy them into the rows."""
    cdef Eigenproblem* p = <Eigenproblem*>context
    cdef DivideAndConquer* solver = &p.jacobi.preconditioner
    cdef index n = p.given.rows, i, chosen
    cdef double tolerance = RESIDUAL * largest_magnitude(solver.values, n)
    cdef const double* z
    for i in range(band * BAND_ROWS, min((band + 1) * BAND_ROWS, p.written)):
        chosen, p.jacobi.order[i] = p.jacobi.order[i], i
        z = row_of(&solver.vectors, chosen)
        copy(row_of(&p.jacobi.rows, i), z, round_up(n, PAD))
        if not is_eigenpair(solver.t, n, solver.values[chosen], z, tolerance):
            atomic_store(&p.failed, 1)
    return 0


cdef bint try_divide_and_conquer(Eigenproblem* p, Worker* worker) except -1 nogil:
    """Leave the wanted eigenvectors in the rows, and return whether they passed their test."""
    cdef Jacobi* job = &p.jacobi
    cdef DivideAndConquer* solver = &job.preconditioner
    cdef Matrix unused = job.rows
    cdef index n = p.given.rows, above_noise = 0, i
    load_symmetric(p.given, p.scale, job.gram, worker)
    solve_tridiagonal_form(solver, job.gram, job.spare, p.wanted, worker)
    cdef double noise = n * DBL_EPSILON * largest_magnitude(solver.values, n)
    for i in range(n):
        above_noise += solver.values[i] > noise
        p.columns[i] = i
    choose_largest(p, solver.values, n, min(p.rank, above_noise) if p.semidefinite else n)
    job.rows = corner(&solver.mixing, p.written, n)  # fresh memory would be slower
    parallel_for(collect_band, p, ceil_div(p.written, BAND_ROWS), 12.0 * p.written * n, worker)
    if atomic_load(&p.failed):
        job.rows = unused
        return False
    reflect_back(job.gram, job.rows, solver.gathered, solver.reduction.weights, worker)
    return True


cdef bint try_values_alone(Eigenproblem* p, Worker* worker) except -1 nogil:
    """Write the eigenvalues, by QR steps of O(n) each, and return whether those converged."""
    cdef Jacobi* job = &p.jacobi
    cdef Tridiagonal t = job.preconditioner.t
    cdef index n = p.given.rows
    load_symmetric(p.given, p.scale, job.gram, worker)
    tridiagonalise(job.gram, t, job.preconditioner.reduction, worker)
    if not diagonalise_by_qr(t.diagonal, t.off_diagonal, corner(&job.rows, n, 0)):
        return False
    choose_largest(p, t.diagonal, n, n)
    return True


cdef bint solve_by_jacobi(Eigenproblem* p, Worker* worker) except -1 nogil:
    """Turn the rows of U into eigenvectors, and return whether that converged."""
    cdef Jacobi* job = &p.jacobi
    cdef Matrix gram = corner(&job.gram, p.rank, p.rank)
    cdef index i
    job.rows = corner(&job.rows, p.rank, round_up(p.given.rows, PAD))
    if job.preconditioned and p.rank:
        multiply_by_transpose(job.rows, gram, B_IS_LOWER, worker)
        divide_and_conquer(&job.preconditioner, gram, job.spare, worker)
        multiply_rows(job, job.preconditioner.vectors, B_IS_UPPER, worker)
    cdef bint converged = p.rank == 0 or orthogonalise_rows(job, p.history, worker)
    for i in range(p.rank):
        job.squares[i] = dot(row_of(&job.rows, i), row_of(&job.rows, i), job.rows.cols)
    choose_largest(p, job.squares, p.rank, p.rank)
    return converged


cdef bint solve_large(Eigenproblem* p, Arena arena, Worker* worker) except -1 nogil:
    """Fill values and vectors, and return whether the method converged."""
    cdef index n = p.given.rows
    cdef double size = largest_magnitude(row_of(&p.given, 0), n * n), smallest, largest
    lay_out_eigenproblem(p, arena)
    p.scale = unit_scale(size)
    size = size * p.scale if size else 1
    smallest, largest = diagonal_range(p)
    cdef bint graded = largest > (GRADED_SEMIDEFINITE if p.semidefinite else GRADED) * smallest
    cdef bint plain = not p.jacobi.preconditioned, converged = True
    cdef bint factorised = not plain and (graded or p.noise) and try_cholesky(p, worker)
    if plain or factorised or not (
        try_divide_and_conquer(p, worker) if p.vectors else try_values_alone(p, worker)
    ):
        while not (factorised or try_cholesky(p, worker)):  # no eigenvalue is below -n size
            p.shift = max(4 * p.shift, size) if p.shift else SMALL_SHIFT * size
        converged = solve_by_jacobi(p, worker)
    if p.vectors:
        write_vectors(p, worker)
    return converged


cdef bint solve_factor(Eigenproblem* p, Arena arena, Worker* worker) except -1 nogil:
    """The same, where the given matrix is U itself. So nothing is ever squared but a length."""
    cdef index n = p.given.rows, i
    lay_out_eigenproblem(p, arena)
    p.scale = 1
    for i in range(n):
        clear(row_of(&p.jacobi.rows, i), round_up(n, PAD))
        copy(row_of(&p.jacobi.rows, i), row_of(&p.given, i), n)
        p.columns[i] = i
    cdef bint converged = solve_by_jacobi(p, worker)
    write_vectors(p, worker)
    return converged
