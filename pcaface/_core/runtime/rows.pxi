# Arithmetic on contiguous rows of doubles, and on their lengths.

cdef double TIED = 1e-6  # magnitudes this near may differ by rounding alone, as in mirror images


cdef enum:
    PAD = 8  # doubles in a cache line, and a multiple of every LANES
    CACHE_LINE = 8 * PAD  # bytes


cdef inline index ceil_div(index a, index b) noexcept nogil:
    return (a + b - 1) // b


cdef inline index round_up(index a, index b) noexcept nogil:
    return ceil_div(a, b) * b


cdef inline index padded_step(index n) noexcept nogil:
    """A row step for n columns: an odd number of cache lines, so columns spread over the cache."""
    return round_up(n, PAD) | PAD


cdef inline void clear(double* x, index n) noexcept nogil:
    memset(x, 0, n * sizeof(double))


cdef inline void copy(double* target, const double* source, index n) noexcept nogil:
    memcpy(target, source, n * sizeof(double))


cdef inline void scale_row(double* x, double factor, index n) noexcept nogil:
    cdef index j
    for j in range(n):
        x[j] *= factor


cdef inline vec accumulate(vec total, vec a, vec b, bint of_differences) noexcept nogil:
    """total + a b, or total + (a - b)^2."""
    if of_differences:
        return multiply_add(a - b, a - b, total)
    return multiply_add(a, b, total)


cdef inline double sum_over(
    const double* x, const double* y, index n, bint of_differences
) noexcept nogil:
    cdef vec totals[4]  # independent chains hide the latency of an addition
    cdef vec tail = splat(0)
    cdef index j = 0
    cdef int v
    for v in range(4):
        totals[v] = splat(0)
    while j + 4 * LANES <= n:
        for v in range(4):
            totals[v] = accumulate(totals[v], load(x + j), load(y + j), of_differences)
            j += LANES
    while j + LANES <= n:
        totals[0] = accumulate(totals[0], load(x + j), load(y + j), of_differences)
        j += LANES
    while j < n:
        tail = accumulate(tail, splat(x[j]), splat(y[j]), of_differences)
        j += 1
    return lane_sum((totals[0] + totals[1]) + (totals[2] + totals[3])) + lane(tail, 0)


cdef inline double dot(const double* x, const double* y, index n) noexcept nogil:
    return sum_over(x, y, n, False)


cdef inline double largest_lane(vec v) noexcept nogil:
    cdef double largest = lane(v, 0)
    cdef int i
    for i in range(1, LANES):
        largest = max(largest, lane(v, i))
    return largest


cdef inline double largest_signed(const double* x, index n, double sign) noexcept nogil:
    """The largest of 0 and sign * x[j]."""
    cdef vec even = splat(0), odd = splat(0)
    cdef double largest
    cdef index j = 0
    while j + 2 * LANES <= n:
        even = maximum(even, splat(sign) * load(x + j))
        odd = maximum(odd, splat(sign) * load(x + j + LANES))
        j += 2 * LANES
    largest = largest_lane(maximum(even, odd))
    for j in range(j, n):
        largest = max(largest, sign * x[j])
    return largest


cdef inline double largest_magnitude(const double* x, index n) noexcept nogil:
    return max(largest_signed(x, n, 1), largest_signed(x, n, -1))


cdef double orientation(const double* x, index n) noexcept nogil:
    """The sign of the entry of largest magnitude. Of those that are TIED, the first counts."""
    cdef double up = largest_signed(x, n, 1), down = largest_signed(x, n, -1)
    cdef double least = (1 - TIED) * max(up, down)
    cdef index j
    if min(up, down) >= least:
        for j in range(n):
            if fabs(x[j]) >= least:
                return -1 if x[j] < 0 else 1
    return -1 if down > up else 1


cdef inline void subtract_tile(
    double* x, const double* weights, index weight_step, const double* rows, index step,
    index count, int vectors,
) noexcept nogil:
    cdef vec totals[4]
    cdef index i
    cdef int v
    for v in range(vectors):
        totals[v] = splat(0)
    for i in range(count):
        for v in range(vectors):
            totals[v] += splat(weights[i * weight_step]) * load(rows + i * step + v * LANES)
    for v in range(vectors):
        store(x + v * LANES, load(x + v * LANES) - totals[v])


cdef void subtract_rows(
    double* x, const double* weights, index weight_step, const double* rows, index step,
    index count, index n,
) noexcept nogil:
    """x -= sum of weights[i] * rows[i] over `count` rows. n is a multiple of LANES."""
    cdef index j = 0
    while j + 4 * LANES <= n:
        subtract_tile(x + j, weights, weight_step, rows + j, step, count, 4)
        j += 4 * LANES
    while j < n:
        subtract_tile(x + j, weights, weight_step, rows + j, step, count, 1)
        j += LANES


cdef void ascending_order(const double* values, index n, index* order) noexcept nogil:
    """A stable argsort by counting: without branches, and dwarfed by the n^3 work around it."""
    cdef index i, j, rank
    cdef double value
    for i in range(n):
        order[i] = i  # stays in range even if a value is NaN
    for i in range(n):
        value, rank = values[i], 0
        for j in range(i):
            rank += values[j] <= value
        for j in range(i + 1, n):
            rank += values[j] < value
        order[rank] = i


cdef inline double unit_scale(double size) noexcept nogil:
    """The power of two that brings `size` into [1, 2). Multiplying by it rounds nothing."""
    cdef int exponent
    frexp(size, &exponent)
    return ldexp(1, -max(-1000, min(exponent - 1, 1000)))  # both it and its inverse are normal
