# Gram-Schmidt on a few rows.

cdef void subtract_projection(double* row, const double* unit, index n) noexcept nogil:
    cdef double overlap = dot(unit, row, n)
    cdef index j
    for j in range(n):
        row[j] -= overlap * unit[j]


def orthonormalise(rows, out):
    cdef Matrix m = view(rows)
    cdef Caller caller = Caller()
    cdef index i, earlier
    cdef double* lengths = output(out, m.rows)
    require_doubles(&m, m.rows, m.cols)
    with nogil:
        for i in range(m.rows):
            for earlier in range(i):
                subtract_projection(row_of(&m, i), row_of(&m, earlier), m.cols)
            lengths[i] = sqrt(dot(row_of(&m, i), row_of(&m, i), m.cols))
            scale_row(row_of(&m, i), 1 / lengths[i] if lengths[i] > 0 else 0, m.cols)
            poll_signals(&caller.worker)
