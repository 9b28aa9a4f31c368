# The QR algorithm on a tridiagonal matrix, with diagonal d and off-diagonal e.
#
# It serves a tiny matrix, or one of any size if no eigenvectors are wanted.

cdef enum:
    MAX_QR_STEPS = 30  # for each row; two are usual. Jacobi takes over from an unfinished matrix


cdef inline bint is_negligible(const double* d, const double* e, index k) noexcept nogil:
    return fabs(e[k]) <= DBL_EPSILON / 2 * (fabs(d[k]) + fabs(d[k + 1])) + SMALLEST_PIVOT


cdef void chase_bulge(double* d, double* e, Matrix vectors) noexcept nogil:
    """One implicit QR step, with Wilkinson's shift."""
    cdef index last = vectors.rows - 1
    cdef double half_gap = (d[last - 1] - d[last]) / 2, link = e[last - 1] * e[last - 1]
    cdef double shift = d[last] - link / (
        half_gap + copysign(sqrt(half_gap * half_gap + link), half_gap)
    )
    cdef double x = d[0] - shift, bulge = e[0], square, length, c, s, coupling
    cdef index k
    for k in range(last):
        square = x * x + bulge * bulge
        if square < DBL_MIN / DBL_EPSILON:
            return
        length = sqrt(square)
        c, s = x * (1 / square) * length, bulge * (1 / square) * length  # divide beside the root
        if k:
            e[k - 1] = length
        coupling = s * (d[k + 1] - d[k]) + 2 * c * e[k]
        d[k], d[k + 1] = d[k] + s * coupling, d[k + 1] - s * coupling
        x = e[k] = c * coupling - e[k]
        if k + 1 < last:
            bulge, e[k + 1] = s * e[k + 1], c * e[k + 1]
        turn_rows(&vectors, k, k + 1, c, -s)


cdef bint diagonalise_by_qr(double* d, double* e, Matrix vectors) noexcept nogil:
    """Turn d into the eigenvalues, and return whether that converged.

    Every rotation is applied to the rows of `vectors` too, which may have no columns.
    """
    cdef index last = vectors.rows - 1, first, _step
    cdef Matrix unreduced
    for _step in range(MAX_QR_STEPS * vectors.rows):
        while last > 0 and is_negligible(d, e, last - 1):
            last -= 1
        if last == 0:
            return True
        first = last - 1
        while first > 0 and not is_negligible(d, e, first - 1):
            first -= 1
        unreduced = block_of(&vectors, first, last - first + 1, 0, vectors.cols)
        chase_bulge(d + first, e + first, unreduced)
    return False
