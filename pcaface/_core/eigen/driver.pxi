# The eigenpairs of one large matrix a: one-sided Jacobi orthogonalises the rows of B = W F.
#
#     a is positive definite   F = U, where a = U'U     eigenvalue = |row|^2
#     otherwise                F = a + shift I          eigenvalue = |row| - shift
#
# W, the preconditioner, is eigenvectors by divide and conquer. It multiplies F from the same side
# as the rotations do, so rounding perturbs each column of U in proportion to that column. That is
# why graded matrices keep their small eigenvalues (Veselic and Hari, 1989), however little W knows
# about them.

cdef struct Eigenproblem:
    Matrix given
    double* values    # ascending
    double* vectors   # one in each row
    bint semidefinite
    index rank        # the most eigenpairs that there can be; afterwards, how many there are
    # The state of the solution.
    Jacobi jacobi     # its rows begin as F, of the scaled matrix
    bint factorised   # whether F is U
    double scale, shift
    double* pivots    # what the factorisation has left of the diagonal
    index* columns    # where each column of F belongs
    index* order      # of the rows of B, by length


cdef size_t lay_out_eigenproblem(Eigenproblem* p, Arena arena) noexcept nogil:
    cdef index n = p.given.rows
    lay_out_jacobi(&p.jacobi, &arena, n)
    p.pivots, p.columns, p.order = take(&arena, n), take_indices(&arena, n), take_indices(&arena, n)
    return arena.next


cdef inline size_t workspace_size(Eigenproblem p) noexcept nogil:
    return lay_out_eigenproblem(&p, Arena(0))


cdef int choose_factor(Eigenproblem* p, Worker* worker) except -1 nogil:
    """Set F to the Cholesky factor if there is one, and otherwise to the matrix itself."""
    cdef index n = p.given.rows, rank, i
    cdef double smallest = INFINITY, largest = 0, entry, floor = SMALLEST_PIVOT
    cdef Matrix a = p.jacobi.rows
    for i in range(n):
        entry = row_of(&p.given, i)[i] * p.scale
        smallest, largest = min(smallest, entry), max(largest, entry)
    if p.semidefinite:
        floor = DBL_EPSILON * largest  # below this is rounding noise, in place of the null space
    p.factorised = False
    if p.semidefinite or smallest > 0:
        load_symmetric(p.given, p.scale, a, worker)
        rank = factorise(a, floor, p.rank, p.columns, p.pivots, worker)
        if p.semidefinite or rank == n:
            p.factorised, p.rank = True, rank
    if not p.factorised:
        load_symmetric(p.given, p.scale, a, worker)
        for i in range(n):
            p.columns[i] = i
    p.jacobi.rows = corner(&a, p.rank, round_up(n, PAD))
    return 0


cdef int precondition(Eigenproblem* p, Worker* worker) except -1 nogil:
    """Replace F by W F, whose rows are orthogonal as far as W diagonalises F F'."""
    cdef Jacobi* job = &p.jacobi
    cdef index rank = p.rank, i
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
        for i in range(rank):
            row_of(&job.rows, i)[i] += p.shift
    return multiply_rows(job, job.preconditioner.vectors, B_IS_UPPER if p.factorised else 0, worker)


cdef int write_band(void* context, index band, Worker* worker) except -1 nogil:
    cdef Eigenproblem* p = <Eigenproblem*>context
    cdef index n = p.given.rows, i, j
    cdef const double* row
    cdef double* out
    cdef double square, length
    for i in range(band * BAND_ROWS, min((band + 1) * BAND_ROWS, p.rank)):
        row, out = row_of(&p.jacobi.rows, p.order[i]), p.vectors + i * n
        square = p.jacobi.squares[p.order[i]]
        length = sqrt(square)
        p.values[i] = (square if p.factorised else length - p.shift) / p.scale
        for j in range(n):
            out[p.columns[j]] = row[j]
        scale_row(out, orientation(out, n) / length, n)
    return 0


cdef bint solve_large(Eigenproblem* p, Arena arena, Worker* worker) except -1 nogil:
    """Fill values and vectors, and return whether Jacobi converged."""
    cdef index n = p.given.rows, i
    cdef const double* row
    lay_out_eigenproblem(p, arena)
    p.scale = unit_scale(largest_magnitude(row_of(&p.given, 0), n * n))
    choose_factor(p, worker)
    if p.rank == 0:
        return True
    precondition(p, worker)
    if not orthogonalise_rows(&p.jacobi, worker):
        return False
    for i in range(p.rank):
        row = row_of(&p.jacobi.rows, i)
        p.jacobi.squares[i] = dot(row, row, p.jacobi.rows.cols)
    ascending_order(p.jacobi.squares, p.rank, p.order)
    parallel_for(write_band, p, ceil_div(p.rank, BAND_ROWS), 24.0 * p.rank * n, worker)
    return True
