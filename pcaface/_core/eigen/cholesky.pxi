# Pivoted Cholesky factorisation (Hammarling, Higham and Lucas, 2007), and what it solves.

cdef enum:
    CHOLESKY_PANEL = 64  # rows finished between updates of the rest


cdef inline void swap(double* x, double* y, index x_step, index y_step, index n) noexcept nogil:
    cdef index j
    for j in range(n):
        x[j * x_step], y[j * y_step] = y[j * y_step], x[j * x_step]


cdef index factorise(
    Matrix a, double floor, index max_rank, index* order, double* diagonal, Worker* worker
) except -1 nogil:
    """Overwrite the upper triangle of `a` with U, where a[order][:, order] = U'U + a remainder.

    Stops at `max_rank` or when no pivot exceeds `floor`, and returns the number of rows of U.
    """
    cdef index n = a.rows, step = step_of(&a), width = round_up(n, PAD), panel = 0, i, j, pivot
    cdef index left
    cdef double* row
    cdef double root
    cdef Matrix finished
    clear(diagonal, width)
    for i in range(n):
        order[i], diagonal[i] = i, row_of(&a, i)[i]
    for i in range(max_rank):
        if i == panel + CHOLESKY_PANEL:
            finished = block_of(&a, panel, CHOLESKY_PANEL, i, width - i)
            multiply(
                transposed(finished), finished, block_of(&a, i, n - i, i, width - i),
                SUBTRACT | UPPER_ONLY, worker,
            )
            panel = i
        root = largest_signed(diagonal + i, n - i, 1)
        if not root > floor:
            return i
        pivot = i
        while diagonal[pivot] != root:
            pivot += 1
        row = row_of(&a, i)
        if pivot != i:
            order[i], order[pivot] = order[pivot], order[i]
            diagonal[pivot] = diagonal[i]
            swap(row_of(&a, 0) + i, row_of(&a, 0) + pivot, step, step, i)
            swap(row + i + 1, row_of(&a, i + 1) + pivot, 1, step, pivot - i - 1)
            swap(row + pivot + 1, row_of(&a, pivot) + pivot + 1, 1, 1, n - pivot - 1)

        left = i - i % PAD
        subtract_rows(
            row + left, row_of(&a, panel) + i, step, row_of(&a, panel) + left, step, i - panel,
            width - left,
        )
        root = sqrt(root)
        scale_row(row + left, 1 / root, width - left)
        clear(row, i)
        row[i] = root
        for j in range(left, width):
            diagonal[j] -= row[j] * row[j]
    return max_rank


cdef enum:
    SOLVE_STRIP = 4 * PAD

cdef struct Inversion:
    Matrix factor, inverse
    index* order
    double* diagonal


cdef size_t lay_out_inversion(Inversion* job, Arena arena, index n) noexcept nogil:
    job.factor, job.inverse = take_matrix(&arena, n), take_matrix(&arena, n)
    job.order, job.diagonal = take_indices(&arena, n), take(&arena, n)
    return arena.next


cdef int invert_strip(void* context, index task, Worker* worker) except -1 nogil:
    """Solve U X = I for one strip of columns, by back substitution."""
    cdef Inversion* job = <Inversion*>context
    cdef index n = job.factor.rows, step = step_of(&job.inverse), i
    cdef index left = (ceil_div(n, SOLVE_STRIP) - 1 - task) * SOLVE_STRIP
    cdef index right = min(left + SOLVE_STRIP, n), width = round_up(right - left, PAD)
    cdef double* x
    for i in range(n - 1, -1, -1):
        x = row_of(&job.inverse, i) + left
        clear(x, width)
        if i < right:
            if i >= left:
                x[i - left] = 1
            subtract_rows(
                x, row_of(&job.factor, i) + i + 1, 1, x + step, step, right - i - 1, width
            )
            scale_row(x, 1 / row_of(&job.factor, i)[i], width)
    return 0


def inverse_factor(a, out):
    cdef Matrix source = view(a), target = view(out)
    cdef Caller caller = Caller()
    cdef index n = source.rows, strips = ceil_div(n, SOLVE_STRIP), i
    require_doubles(&source, n, n)
    require_doubles(&target, n, n)
    cdef Inversion job
    cdef bint definite
    lay_out_inversion(&job, caller.arena(lay_out_inversion(&job, Arena(0), n)), n)
    with nogil:
        load_symmetric(source, 1, job.factor, &caller.worker)
        definite = factorise(job.factor, 0, n, job.order, job.diagonal, &caller.worker) == n
        if definite:
            parallel_for(invert_strip, &job, strips, 0.5 * n * n * n, &caller.worker)
            for i in range(n):
                copy(row_of(&target, job.order[i]), row_of(&job.inverse, i), n)
    return definite
