# Eigenvectors of diag(d) + z z', from the roots of f(x) = 1 + sum of z_i^2 / (d_i - x).
#
# The poles d ascend strictly and root j lies between d_j and d_j+1. Each lane follows one root,
# held as an offset from its nearer pole so that every d_i - x keeps its relative accuracy.

cdef enum:
    MAX_ROOT_STEPS = 60  # five are usual. Jacobi takes over from an unfinished root

cdef double LAST_ROOT_STEP = 1e-8  # convergence is quadratic: the next step would be below eps

cdef struct Secular:
    index count
    double* poles
    double* z
    double* weights   # z^2, then a zero
    double* gaps      # to the next pole, or past the last root
    double* origins   # root j is origins[j] + offsets[j]
    double* offsets
    index* slots      # the row of `vectors` that belongs to each pole
    Matrix vectors    # one eigenvector in each column

cdef struct SecularSums:
    vec below, above  # over the poles on each side of the root
    vec below_slope, above_slope


cdef void lay_out_secular(Secular* eq, Arena* arena, index n) noexcept nogil:
    n += PAD  # the last vector of roots reads past the last pole
    eq.poles, eq.z, eq.weights = take(arena, n), take(arena, n), take(arena, n)
    eq.gaps, eq.origins, eq.offsets = take(arena, n), take(arena, n), take(arena, n)
    eq.slots = take_indices(arena, n)


cdef inline SecularSums secular_sums(const Secular* eq, vec origin, vec offset) noexcept nogil:
    cdef vec zero = splat(0), inverse, term, positive
    cdef SecularSums sums = SecularSums(zero, zero, zero, zero)
    cdef index i
    for i in range(eq.count):
        inverse = splat(1) / ((splat(eq.poles[i]) - origin) - offset)
        term = splat(eq.weights[i]) * inverse
        positive = maximum(term, zero)
        sums.below += term - positive
        sums.above += positive
        sums.below_slope += (term - positive) * inverse
        sums.above_slope += positive * inverse
    return sums


cdef inline vec model_root(vec left, vec right, vec x, const SecularSums* sums) noexcept nogil:
    """The root of c + s / (left - x) + t / (right - x) fitted to f at x (Li's "middle way", 1994).

    One of the two poles is the origin, so the root solves c x^2 - a x + b = 0.
    """
    cdef vec to_left = left - x, to_right = right - x, two = splat(2)
    cdef vec s = to_left * to_left * sums.below_slope, t = to_right * to_right * sums.above_slope
    cdef vec c = (
        splat(1) + (sums.below - to_left * sums.below_slope)
        + (sums.above - to_right * sums.above_slope)
    )
    cdef vec a = c * (left + right) + s + t, b = s * right + t * left
    cdef vec root = square_root(magnitude(a * a - splat(4) * b * c))
    cdef mask positive = less(splat(0), a)
    return choose(positive, two * b, a - root) / choose(positive, a + root, two * c)


cdef int find_roots(void* context, index group, Worker* worker) except -1 nogil:
    cdef Secular* eq = <Secular*>context
    cdef index j = group * LANES
    cdef vec zero = splat(0), gap = load(eq.gaps + j), half = gap * splat(0.5), value, guess
    cdef SecularSums sums = secular_sums(eq, load(eq.poles + j), half)
    cdef mask nearer_right = less(splat(1) + sums.below + sums.above, zero)
    cdef vec origin = choose(nearer_right, load(eq.poles + j + 1), load(eq.poles + j))
    cdef vec left = choose(nearer_right, -gap, zero), right = left + gap, x = left + half
    cdef vec low = left, high = right
    cdef mask moving = less(zero, gap), inside, far  # lanes past the last root have no gap
    cdef int step
    # The first model takes the two poles' true weights, which finds a root that hugs its pole.
    sums.below_slope = load(eq.weights + j) / (half * half)
    sums.above_slope = load(eq.weights + j + 1) / (half * half)
    for step in range(MAX_ROOT_STEPS):
        guess = model_root(left, right, x, &sums)
        far = less(splat(LAST_ROOT_STEP) * magnitude(x), magnitude(guess - x)) if step else moving
        inside = less(low, guess) & less(guess, high)
        guess = choose(inside, guess, choose(far, (low + high) * splat(0.5), x))
        x = choose(moving, guess, x)
        moving &= far
        if not any_lane(moving):
            break
        sums = secular_sums(eq, origin, x)
        value = splat(1) + sums.below + sums.above
        low, high = choose(less(value, zero), x, low), choose(less(value, zero), high, x)
        moving &= less(splat(DBL_EPSILON) * (splat(1) + sums.above - sums.below), magnitude(value))
    store(eq.origins + j, origin)
    store(eq.offsets + j, x)
    return 0


cdef int refit_z(void* context, index group, Worker* worker) except -1 nogil:
    """Replace z by the vector for which the computed roots are exact (Gu and Eisenstat, 1995).

    That makes the eigenvectors orthogonal to rounding however inexact the roots are.
    """
    cdef Secular* eq = <Secular*>context
    cdef index i = group * LANES, j
    cdef vec poles = load(eq.poles + i), square = splat(1), zero = splat(0), apart, length
    for j in range(eq.count):
        apart = splat(eq.poles[j]) - poles
        square *= (
            ((splat(eq.origins[j]) - poles) + splat(eq.offsets[j]))
            / choose(less(zero, magnitude(apart)), apart, splat(1))
        )
    length = square_root(magnitude(square))
    store(eq.z + i, choose(less(load(eq.z + i), zero), -length, length))
    return 0


cdef int form_vectors(void* context, index line, Worker* worker) except -1 nogil:
    """The eigenvector of root x is z / (d - x), normalised. A task fills whole cache lines."""
    cdef Secular* eq = <Secular*>context
    cdef index i, j
    cdef vec origin, offset, entry, square
    for j from line * PAD <= j < min(line * PAD + PAD, eq.count) by LANES:
        origin, offset, square = load(eq.origins + j), load(eq.offsets + j), splat(0)
        for i in range(eq.count):
            entry = splat(eq.z[i]) / ((splat(eq.poles[i]) - origin) - offset)
            store(row_of(&eq.vectors, eq.slots[i]) + j, entry)
            square += entry * entry
        entry = splat(1) / square_root(square)
        for i in range(eq.count):
            store(row_of(&eq.vectors, i) + j, load(row_of(&eq.vectors, i) + j) * entry)
    return 0


cdef int solve_secular(Secular* eq, Worker* worker) except -1 nogil:
    """Fill origins, offsets and vectors from poles and z."""
    cdef index n = eq.count, groups = ceil_div(n, LANES), i
    cdef double divisions = 12.0 * n * n  # one costs about 12 multiply-adds
    for i in range(n):
        eq.weights[i] = eq.z[i] * eq.z[i]
    for i in range(n, n + PAD):
        eq.poles[i] = eq.z[i] = eq.weights[i] = eq.gaps[i] = 0
    for i in range(n - 1):
        eq.gaps[i] = eq.poles[i + 1] - eq.poles[i]
    eq.gaps[n - 1] = 4 * dot(eq.z, eq.z, n)  # the last root is within |z|^2 of its pole
    parallel_for(find_roots, eq, groups, 6 * divisions, worker)
    parallel_for(refit_z, eq, groups, divisions, worker)
    return parallel_for(form_vectors, eq, ceil_div(n, PAD), divisions, worker)
