# The eigenpairs of one large matrix a: one-sided Jacobi orthogonalises the rows of B = W F.
#
#     a + shift I = U'U    F = U              eigenvalue = |row|^2 - shift
#     otherwise            F = a + shift I    eigenvalue = |row| - shift
#
# Plain Jacobi starts from W = I, and raises the shift from zero until there is a Cholesky factor U.
# `eigh` starts from a preconditioner W, eigenvectors by divide and conquer, and factorises only if
# that needs no shift.
#
# W multiplies F from the same side as the rotations do, so rounding perturbs each column of U in
# proportion to that column. That is why graded matrices keep their small eigenvalues (Veselic and
# Hari, 1989), however little W knows about them.

# Of the largest entry: enough for a semidefinite matrix that rounding has made indefinite. A factor
# with a small shift keeps the spread of the eigenvalues, which saves sweeps.
cdef double SMALL_SHIFT = 2.0 ** -30

cdef struct Eigenproblem:
    Matrix given
    double* values    # ascending
    double* vectors   # one in each row
    bint semidefinite
    double noise      # if not 0, each row of a semidefinite matrix errs by this, at its own scale
    index rank        # the most eigenpairs that there can be; afterwards, how many there are
    History* history  # or NULL
    # The state of the solution.
    Jacobi jacobi     # its rows begin as F, of the scaled matrix
    bint factorised   # whether F is U
    double scale, shift
    double* pivots    # what the factorisation has left of the diagonal
    double* units     # the scale of each row, with `noise`
    index* columns    # where each column of F belongs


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


cdef bint try_cholesky(Eigenproblem* p, Worker* worker) except -1 nogil:
    """Set F to the factor of a + shift I, and return whether there is one."""
    cdef index n = p.given.rows, rank, i
    cdef double smallest = INFINITY, largest = 0, entry, floor = SMALLEST_PIVOT
    for i in range(n):
        entry = row_of(&p.given, i)[i] * p.scale + p.shift
        smallest, largest = min(smallest, entry), max(largest, entry)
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


cdef int choose_factor(Eigenproblem* p, Worker* worker) except -1 nogil:
    cdef index n = p.given.rows, i
    cdef double size = largest_magnitude(row_of(&p.given, 0), n * n)
    p.scale = unit_scale(size)
    size = size * p.scale if size else 1
    p.factorised = try_cholesky(p, worker)
    while not p.factorised and not p.jacobi.preconditioned:  # no eigenvalue is below -n size
        p.shift = max(4 * p.shift, size) if p.shift else SMALL_SHIFT * size
        p.factorised = try_cholesky(p, worker)
    if not p.factorised:
        load_symmetric(p.given, p.scale, p.jacobi.rows, worker)
        for i in range(n):
            p.columns[i] = i
    p.jacobi.rows = corner(&p.jacobi.rows, p.rank, round_up(n, PAD))
    return 0


cdef int precondition(Eigenproblem* p, Worker* worker) except -1 nogil:
    """Replace F by W F, whose rows are orthogonal as far as W diagonalises F F'."""
    cdef Jacobi* job = &p.jacobi
    cdef index rank = p.rank
    cdef Matrix target = corner(&job.gram, rank, rank)
    cdef const double* estimates = job.preconditioner.t.diagonal
    if p.factorised:
        multiply_by_transpose(job.rows, target, B_IS_LOWER, worker)
    else:  # F F' has the eigenvectors of F, whatever the shift
        load_symmetric(p.given, p.scale, target, worker)
    divide_and_conquer(&job.preconditioner, target, job.spare, worker)
    if not p.factorised:
        # A power of two that puts the spectrum well clear of zero.
        p.shift = 2 / unit_scale(
            largest_signed(estimates, rank, -1) + largest_magnitude(estimates, rank) / 2
        )
        add_to_diagonal(&job.rows, p.shift)
    return multiply_rows(job, job.preconditioner.vectors, B_IS_UPPER if p.factorised else 0, worker)


cdef int write_band(void* context, index band, Worker* worker) except -1 nogil:
    cdef Eigenproblem* p = <Eigenproblem*>context
    cdef index n = p.given.rows, i, j
    cdef const double* row
    cdef double* out
    cdef double square, length
    for i in range(band * BAND_ROWS, min((band + 1) * BAND_ROWS, p.rank)):
        row, out = row_of(&p.jacobi.rows, p.jacobi.order[i]), p.vectors + i * n
        square = p.jacobi.squares[p.jacobi.order[i]]
        length = sqrt(square)
        p.values[i] = ((square if p.factorised else length) - p.shift) / p.scale
        for j in range(n):
            out[p.columns[j]] = row[j]
        scale_row(out, orientation(out, n) / length, n)
    return 0


cdef bint solve_large(Eigenproblem* p, Arena arena, Worker* worker) except -1 nogil:
    """Fill values and vectors, and return whether Jacobi converged."""
    cdef index n = p.given.rows, i
    cdef const double* row
    lay_out_eigenproblem(p, arena)
    choose_factor(p, worker)
    if p.rank == 0:
        return True
    if p.jacobi.preconditioned:
        precondition(p, worker)
    cdef bint converged = orthogonalise_rows(&p.jacobi, p.history, worker)
    for i in range(p.rank):
        row = row_of(&p.jacobi.rows, i)
        p.jacobi.squares[i] = dot(row, row, p.jacobi.rows.cols)
    ascending_order(p.jacobi.squares, p.rank, p.jacobi.order)
    parallel_for(write_band, p, ceil_div(p.rank, BAND_ROWS), 24.0 * p.rank * n, worker)
    return converged
