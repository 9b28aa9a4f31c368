# The matrices that the factorisations work in. Rows start on a cache line and are padded with
# zeros to a multiple of PAD, as is their number, so that loops run over whole vectors.

cdef double SMALLEST_PIVOT = 1e-140  # in a matrix of size 1: its square is still a normal number


cdef inline Matrix take_matrix(Arena* arena, index n) noexcept nogil:
    return doubles(take(arena, round_up(n, PAD) * padded_step(n)), n, n, padded_step(n))


cdef inline Matrix corner(const Matrix* m, index rows, index cols) noexcept nogil:
    return block_of(m, 0, rows, 0, cols)


cdef inline void add_to_diagonal(const Matrix* m, double shift) noexcept nogil:
    cdef index i
    for i in range(m.rows):
        row_of(m, i)[i] += shift


cdef int multiply_by_transpose(
    Matrix rows, Matrix out, int options, Worker* worker
) except -1 nogil:
    """Fill the upper triangle of the work matrix `out`, and its padding, with rows rows'."""
    cdef index n = rows.rows, width = round_up(n, PAD)
    clear(row_of(&rows, n), (width - n) * step_of(&rows))
    cdef Matrix columns = transposed(corner(&rows, width, rows.cols))
    return multiply(rows, columns, corner(&out, n, width), UPPER_ONLY | options, worker)


cdef struct Loading:
    Matrix source, target
    double scale


cdef int load_band(void* context, index band, Worker* worker) except -1 nogil:
    cdef Loading* job = <Loading*>context
    cdef Matrix columns = transposed(job.source)
    cdef index n = job.source.rows, top = band * MIRROR_BAND, rows = min(MIRROR_BAND, n - top), i, j
    cdef double scale = job.scale
    cdef double* row
    cdef const double* given
    read_block(&columns, top, rows, 0, n, row_of(&job.target, top), step_of(&job.target))
    for i in range(top, top + rows):
        row, given = row_of(&job.target, i), row_of(&job.source, i)
        for j in range(n):
            row[j] = (scale * row[j] + scale * given[j]) / 2
        clear(row + n, round_up(n, PAD) - n)
    return 0


cdef int load_symmetric(Matrix source, double scale, Matrix target, Worker* worker) except -1 nogil:
    """Fill a work matrix with scale * (source + source') / 2."""
    cdef Loading job = Loading(source, target, scale)
    cdef index n = source.rows
    return parallel_for(load_band, &job, ceil_div(n, MIRROR_BAND), 8.0 * n * n, worker)
