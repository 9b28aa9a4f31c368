# An order for centred vectors that puts similar ones side by side.
#
# Vectors count as similar if they lie in the same orthant: their first coordinates have the same
# signs. A panel of such vectors is far from most queries, all at once.

cdef enum:
    SIGNS = 8
    ORTHANTS = 1 << SIGNS
    ORTHANT_BAND = 1024  # vectors in a task

cdef struct Orthants:
    Matrix vectors
    uint8_t* found  # for each vector, its signs as bits


cdef int find_orthants(void* context, index band, Worker* worker) except -1 nogil:
    cdef Orthants* job = <Orthants*>context
    cdef index signs = min(SIGNS, job.vectors.cols), i, j
    cdef int bits
    for i in range(band * ORTHANT_BAND, min((band + 1) * ORTHANT_BAND, job.vectors.rows)):
        prefetch_run(&job.vectors, i + PAD, 0, signs)
        bits = 0
        for j in range(signs):
            bits = 2 * bits + (read_entry(&job.vectors, job.vectors.kind, i, j) > 0)
        job.found[i] = bits
    return 0


cdef index common_divisor(index a, index b) noexcept nogil:
    return common_divisor(b, a % b) if b else a


cdef index scattering_step(index count) noexcept nogil:
    """A step that visits each of `count` places on a circle once, and spreads evenly as it goes."""
    cdef index step = 1 + <index>(0.618 * count)  # the golden section
    while count and common_divisor(step, count) > 1:
        step += 1
    return step


cdef int arrange(
    Matrix vectors, index width, index* order, uint8_t* scratch, Worker* worker
) except -1 nogil:
    """Sort the vectors by orthant, and deal them out in panels of `width`.

    Each panel lands far from the one before, so that a search soon meets a near vector.
    """
    cdef Orthants job = Orthants(vectors, scratch)
    cdef index n = vectors.rows, panels = n // width, step = scattering_step(panels), i, place
    cdef index starts[ORTHANTS + 1]
    parallel_for(find_orthants, &job, ceil_div(n, ORTHANT_BAND), 256.0 * n, worker)
    memset(starts, 0, sizeof(starts))
    for i in range(n):
        starts[job.found[i] + 1] += 1
    for i in range(ORTHANTS):
        starts[i + 1] += starts[i]
    for i in range(n):
        place = starts[job.found[i]]
        starts[job.found[i]] += 1
        if place < panels * width:
            place = place // width * step % panels * width + place % width
        order[place] = i
    return 0
