# The eigenpairs of one large matrix a: one-sided Jacobi orthogonalises the rows of B = W F.
#
#     a is positive definite   F = U, where a = U'U     eigenvalue = |row|^2
#     otherwise                F = a + shift I          eigenvalue = |row| - shift
#
# W is the starting basis. It multiplies F from the same side as the rotations do, so rounding
# perturbs each column of U in proportion to that column. That is why graded matrices keep their
# small eigenvalues (Veselic and Hari, 1989), however little W knows about them.

cdef enum:
    WORK_MATRICES = 5  # F, F F', W and two spares
    WORK_ROWS = 4

cdef struct Eigenproblem:
    Matrix given
    double* values    # ascending
    double* vectors   # one in each row
    bint semidefinite
    index rank        # the most eigenpairs that there can be; afterwards, how many there are
    # The state of the solution.
    double* memory
    Matrix factor     # F, of the scaled matrix
    bint factorised   # whether F is U
    double scale, shift
    index* columns    # where each column of F belongs
    index* order      # of the rows of B, by length
    Sweep sweep


cdef inline index workspace_size(index n) noexcept nogil:
    return WORK_MATRICES * work_matrix_size(n) + WORK_ROWS * round_up(n, PAD) + start_size(n)


cdef inline double* work_row(const Eigenproblem* p, int number) noexcept nogil:
    cdef index n = p.given.rows
    return p.memory + WORK_MATRICES * work_matrix_size(n) + number * round_up(n, PAD)


cdef inline Matrix work_block(const Eigenproblem* p, int number, index cols) noexcept nogil:
    cdef index n = p.given.rows
    return doubles(p.memory + number * work_matrix_size(n), p.rank, cols, padded_step(n))


cdef int choose_factor(Eigenproblem* p, Worker* worker) except -1 nogil:
    """Set F to the Cholesky factor if there is one, and otherwise to the matrix itself."""
    cdef index n = p.given.rows, rank, i
    cdef double smallest = INFINITY, largest = 0, entry, floor = SMALLEST_PIVOT
    cdef Matrix a = work_matrix(p.memory, n)
    for i in range(n):
        entry = row_of(&p.given, i)[i] * p.scale
        smallest, largest = min(smallest, entry), max(largest, entry)
    if p.semidefinite:
        floor = DBL_EPSILON * largest  # below this is rounding noise, in place of the null space
    p.factorised = False
    if p.semidefinite or smallest > 0:
        load_symmetric(p.given, p.scale, a, worker)
        rank = factorise(a, floor, p.rank, p.columns, work_row(p, 0), worker)
        if p.semidefinite or rank == n:
            p.factorised, p.rank = True, rank
    if not p.factorised:
        load_symmetric(p.given, p.scale, a, worker)
        for i in range(n):
            p.columns[i] = i
    p.factor = work_block(p, 0, round_up(n, PAD))
    return 0


cdef int start_rows(Eigenproblem* p, Worker* worker) except -1 nogil:
    """Set up B = W F for Jacobi. Its rows are orthogonal as far as W diagonalises F F'."""
    cdef index rank = p.rank, width = p.factor.cols, i
    cdef Matrix target = work_block(p, 1, rank), basis = work_block(p, 2, rank)
    cdef double* estimates = work_row(p, 0)
    if p.factorised:
        multiply_by_transpose(p.factor, target, B_IS_LOWER, worker)
    else:  # F F' has the eigenvectors of F, whatever the shift
        load_symmetric(p.given, p.scale, target, worker)
    starting_basis(
        target, estimates, basis, work_block(p, 3, rank), work_block(p, 4, rank),
        work_row(p, WORK_ROWS), worker,
    )
    if not p.factorised:
        # A power of two that puts the spectrum well clear of zero.
        p.shift = 2 / unit_scale(
            largest_signed(estimates, rank, -1) + largest_magnitude(estimates, rank) / 2
        )
        for i in range(rank):
            row_of(&p.factor, i)[i] += p.shift
    p.sweep = Sweep(
        work_block(p, 3, width), work_block(p, 2, width), target, work_row(p, 0), work_row(p, 1),
        p.order, p.factor, work_block(p, 4, width), work_row(p, WORK_ROWS), 0, 0,
    )
    return multiply(basis, p.factor, p.sweep.rows, B_IS_UPPER if p.factorised else 0, worker)


cdef int write_band(void* context, index band, Worker* worker) except -1 nogil:
    cdef Eigenproblem* p = <Eigenproblem*>context
    cdef index n = p.given.rows, i, j
    cdef const double* row
    cdef double* out
    cdef double square, length
    for i in range(band * BAND_ROWS, min((band + 1) * BAND_ROWS, p.rank)):
        row, out = row_of(&p.sweep.rows, p.order[i]), p.vectors + i * n
        square = p.sweep.squares[p.order[i]]
        length = sqrt(square)
        p.values[i] = (square if p.factorised else length - p.shift) / p.scale
        for j in range(n):
            out[p.columns[j]] = row[j]
        scale_row(out, orientation(out, n) / length, n)
    return 0


cdef bint solve_large(Eigenproblem* p, double* memory, Worker* worker) except -1 nogil:
    """Fill values and vectors, and return whether Jacobi converged."""
    cdef index n = p.given.rows, i
    cdef const double* row
    p.memory, p.scale = memory, unit_scale(largest_magnitude(row_of(&p.given, 0), n * n))
    p.columns, p.order = <index*>work_row(p, 2), <index*>work_row(p, 3)
    choose_factor(p, worker)
    if p.rank == 0:
        return True
    start_rows(p, worker)
    if not orthogonalise_rows(&p.sweep, worker):
        return False
    for i in range(p.rank):
        row = row_of(&p.sweep.rows, i)
        p.sweep.squares[i] = dot(row, row, p.factor.cols)
    ascending_order(p.sweep.squares, p.rank, p.order)
    parallel_for(write_band, p, ceil_div(p.rank, BAND_ROWS), 24.0 * p.rank * n, worker)
    return True
