# The plane rotation, which every method in this folder shares. Read `vec` as one number: each lane
# holds a rotation of its own.

cdef struct Rotation:
    vec cosine, sine, tangent
    mask wanted


cdef inline vec tangent_divisor(vec pp, vec qq, vec pq_squared) noexcept nogil:
    """pq over this is the smaller root t of pq t^2 + (qq - pp) t - pq = 0. Nothing cancels."""
    cdef vec gap = (qq - pp) * splat(0.5), root = square_root(gap * gap + pq_squared)
    return gap + choose(less(gap, splat(0)), -root, root)


cdef inline Rotation make_rotation(vec pp, vec qq, vec pq, mask wanted) noexcept nogil:
    """The rotation by at most 45 degrees that makes [[pp, pq], [pq, qq]] diagonal.

    Lanes that are not `wanted` get the identity.
    """
    cdef Rotation r
    cdef vec one = splat(1)
    r.tangent = choose(wanted, pq / tangent_divisor(pp, qq, pq * pq), splat(0))
    r.cosine = one / square_root(one + r.tangent * r.tangent)
    r.sine, r.wanted = r.tangent * r.cosine, wanted
    return r


cdef inline void rotate(vec* x, vec* y, const Rotation* r) noexcept nogil:
    x[0], y[0] = r.cosine * x[0] - r.sine * y[0], r.sine * x[0] + r.cosine * y[0]


cdef inline void turn_rows(const Matrix* m, index p, index q, double c, double s) noexcept nogil:
    cdef Rotation r
    cdef index j
    r.cosine, r.sine = splat(c), splat(s)
    for j in range(m.cols // LANES):
        rotate(<vec*>row_of(m, p) + j, <vec*>row_of(m, q) + j, &r)
