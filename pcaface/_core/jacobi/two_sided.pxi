# Jacobi's two-sided method on LANES small matrices at once, one in each lane.

cdef enum:
    MAX_LANE_ORDER = 24  # past this, the one-sided method is faster even on a stack


cdef inline void rotate_pair(
    vec* a, vec* vectors, int n, int p, int q, const Rotation* r
) noexcept nogil:
    """a becomes J' a J, and the rows of `vectors` become J' vectors."""
    cdef Rotation turn = r[0]
    cdef vec moved = turn.tangent * a[p * n + q]
    cdef vec pp = a[p * n + p] - moved, qq = a[q * n + q] + moved
    cdef vec pq = choose(turn.wanted, splat(0), a[p * n + q])  # no lane affects another
    cdef int k
    for k in range(n):
        rotate(&a[p * n + k], &a[q * n + k], &turn)
        rotate(&vectors[p * n + k], &vectors[q * n + k], &turn)
    a[p * n + p], a[q * n + q], a[p * n + q], a[q * n + p] = pp, qq, pq, pq
    for k in range(n):
        a[k * n + p], a[k * n + q] = a[p * n + k], a[q * n + k]


cdef bint diagonalise_lanes(vec* a, vec* vectors, int n, int max_sweeps) noexcept nogil:
    """Rotate n x n symmetric `a` to diagonal, with entries near 1. Return whether it converged.

    Row i of `vectors` becomes the eigenvector of a[i, i]. A pair is done when
    |a_pq| <= eps sqrt|a_pp a_qq|, the relative test that keeps small eigenvalues accurate
    (Demmel and Veselic, 1992).
    """
    cdef Rotation rotations[MAX_LANE_ORDER]
    cdef int firsts[MAX_LANE_ORDER]
    cdef int seconds[MAX_LANE_ORDER]
    cdef int rounds = n - 1 | 1, idle_rounds = 0, _sweep, turn, k, p, q, count
    cdef vec pp, qq, pq, negligible
    cdef mask wanted
    for k in range(n * n):
        vectors[k] = splat(0)
    for k in range(n):
        vectors[k * n + k] = splat(1)
    # A round-robin tournament: the pairs of a round are disjoint, so their angles overlap in time.
    for _sweep in range(max_sweeps):
        for turn in range(rounds):
            count = 0
            for k in range(n % 2, (n + 1) // 2):
                p = turn + k - (rounds if turn + k >= rounds else 0)
                q = turn - k + (rounds if turn < k else 0) if k else n - 1
                pp, qq, pq = a[p * n + p], a[q * n + q], a[p * n + q]
                negligible = splat(DBL_EPSILON * DBL_EPSILON) * magnitude(pp * qq)
                wanted = less(negligible + splat(DBL_MIN), pq * pq)
                if any_lane(wanted):
                    rotations[count] = make_rotation(pp, qq, pq, wanted)
                    firsts[count], seconds[count] = p, q
                    count += 1
            for k in range(count):
                rotate_pair(a, vectors, n, firsts[k], seconds[k], &rotations[k])
            idle_rounds = 0 if count else idle_rounds + 1
            if idle_rounds == rounds:
                return True
    return False
