# The matrices that the factorisations work in. Rows start on a cache line and are padded with
# zeros to a multiple of PAD, as is their number, so that loops run over whole vectors.

cdef double SMALLEST_PIVOT = 1e-140  # in a matrix of size 1: its square is still a normal number


cdef inline Matrix work_matrix(double* memory, index n) noexcept nogil:
    return doubles(memory, n, n, padded_step(n))


cdef inline index work_matrix_size(index n) noexcept nogil:
    return round_up(n, PAD) * padded_step(n)


cdef int multiply_by_transpose(
    Matrix rows, Matrix out, int options, Worker* worker
) except -1 nogil:
    """Fill the upper triangle of the work matrix `out`, and its padding, with rows rows'."""
    cdef index n = rows.rows, width = round_up(n, PAD)
    clear(row_of(&rows, n), (width - n) * step_of(&rows))
    return multiply(
        rows, transposed(block_of(&rows, 0, width, 0, rows.cols)), block_of(&out, 0, n, 0, width),
        UPPER_ONLY | options, worker,
    )


cdef int load_symmetric(Matrix source, double scale, Matrix a) except -1 nogil:
    """Fill the work matrix `a` with scale * (source + source') / 2."""
    cdef Matrix columns = transposed(source)
    cdef index n = a.rows, i, j
    cdef double* row
    cdef const char* given
    read_block(&columns, 0, n, 0, n, row_of(&a, 0), step_of(&a))
    for i in range(n):
        row, given = row_of(&a, i), address(&source, i, 0)
        for j in range(n):
            row[j] = (scale * row[j] + scale * (<double*>given)[j]) / 2
        for j in range(n, round_up(n, PAD)):
            row[j] = 0
    return 0
