# A cyclic sweep of one-sided Jacobi, LANES rotations at a time.
#
# One rotation reads two rows to find its angle, and again to turn them. So rows go in blocks of
# LANES, and each visit to two blocks does three things:
#
#     1. One pass over their rows gives their small Gram matrix.
#     2. Two-sided Jacobi on that matrix chooses every rotation between the blocks.
#     3. One more pass applies all the rotations in registers.
#
# Number the rows of a visit from 0. In round m, row k is rotated with row k ^ m. Rounds below LANES
# pair the rows within a block, and the next LANES rounds pair one block with the other.
#
# A rotation is x' = c (x - t y), y' = c (y + t x). Leaving out c takes one multiply-add for each
# entry, and stretches both rows. Each row remembers its stretch, and is shrunk back at the end of
# the sweep (fast rotations: Gentleman, 1973).

cdef enum:
    SWEEP_BAND = 16 // LANES  # blocks that stay in one core's cache while later ones pass by

cdef double GRAM_SCALE = 2.0 ** 300  # inner products times this have squares that do not underflow
cdef double MAX_STRETCH = 2.0 ** 64  # and with no more stretch than this, do not overflow

cdef struct Block:
    vec gram[LANES]      # [d] holds row k . row k ^ d, for each of its rows k
    vec stretch          # each row's squared length over its true one
    vec turned, removed  # in its visits to later blocks
    double* rows
    atomic_llong bands_done

cdef struct Visit:
    vec gram[2 * LANES][2]     # [d][b] holds row k . row k ^ d, for the rows k of block b
    vec stretch[2]
    vec weights[2 * LANES][2]  # round m subtracts weights[m] times row k ^ m from row k
    vec turned, removed        # how many pairs, and the squares of their inner products


cdef void inner_products(
    const Jacobi* job, const double* x, const double* y, vec* out
) noexcept nogil:
    """out[d] holds x_k . y_(k ^ d) for the rows k of two blocks, times GRAM_SCALE."""
    cdef vec totals[CROSS_ROWS][CROSS_TILE]
    cdef vec entries[CROSS_TILE]
    cdef vec entry
    cdef vec by_offset[LANES][LANES]
    cdef index step = step_of(&job.rows), j
    cdef int top, left, p, q
    for top from 0 <= top < LANES by CROSS_ROWS:
        for left from 0 <= left < LANES by CROSS_TILE:
            for p in range(CROSS_ROWS):
                for q in range(CROSS_TILE):
                    totals[p][q] = splat(0)
            for j from 0 <= j < job.rows.cols by LANES:
                for q in range(CROSS_TILE):
                    entries[q] = vec_in_register(load(y + (left + q) * step + j))
                for p in range(CROSS_ROWS):
                    entry = vec_in_register(load(x + (top + p) * step + j))
                    for q in range(CROSS_TILE):
                        totals[p][q] += entry * entries[q]
            for p in range(CROSS_ROWS):
                for q in range(CROSS_TILE):
                    by_offset[(top + p) ^ (left + q)][top + p] = totals[p][q]
    for p in range(LANES):
        out[p] = lane_sums(by_offset[p]) * splat(GRAM_SCALE)


cdef inline vec partners(const vec* values, int b, int m) noexcept nogil:
    """For each row k of block b, the value that belongs to row k ^ m."""
    return swap_lanes(values[b ^ (m >= LANES)], m & (LANES - 1))


cdef inline void turn_gram(Visit* visit, int count, int m, int d) noexcept nogil:
    """Apply round m to both sides of the Gram matrix, in which it mixes offset d with d ^ m."""
    cdef const vec* weights = visit.weights[m]
    cdef vec* first = visit.gram[d]
    cdef vec* second = visit.gram[d ^ m]
    cdef vec f[2]
    cdef vec s[2]
    cdef int b
    for b in range(count):
        f[b] = first[b] - weights[b] * partners(second, b, m)
        s[b] = second[b] - weights[b] * partners(first, b, m)
    for b in range(count):
        first[b] = f[b] - partners(weights, b, d) * s[b]
        second[b] = s[b] - partners(weights, b, d ^ m) * f[b]


cdef inline void choose_round(Visit* visit, int count, int turn, double tolerance) noexcept nogil:
    """Choose the rotations of one round, from the side of block 0."""
    cdef int m = (count - 1) * LANES + turn, d
    if m == 0 or turn >= LANES:
        return
    cdef vec pp = visit.gram[0][0], qq = partners(visit.gram[0], 0, m), pq = visit.gram[m][0]
    cdef vec own = visit.stretch[0], other = partners(visit.stretch, 0, m), zero = splat(0)
    cdef mask wanted = less(splat(tolerance * tolerance) * magnitude(pp * qq), pq * pq)
    # The true matrix, times own * other, is [[pp other, pq root], [pq root, qq own]], where
    # root^2 = own * other.
    cdef vec ratio = choose(
        wanted, pq / tangent_divisor(pp * other, qq * own, (pq * pq) * (own * other)), zero
    )
    if count == 1:  # both rows of a pair have a lane here: the later one follows the earlier
        ratio = choose(earlier_lanes(m), ratio, -swap_lanes(ratio, m))
        wanted &= earlier_lanes(m)
    cdef vec weight = ratio * own, other_weight = ratio * other
    cdef vec growth = splat(1) + weight * other_weight  # 1 / c^2
    visit.weights[m][0], visit.stretch[0] = weight, own * growth
    visit.gram[0][0] = (pp - weight * pq) * growth
    visit.gram[m][0] = choose(less(zero, magnitude(ratio)), zero, pq)
    if count == 2:
        visit.weights[m][1] = swap_lanes(-other_weight, turn)
        visit.stretch[1] = swap_lanes(other * growth, turn)
        visit.gram[0][1] = swap_lanes((qq + other_weight * pq) * growth, turn)
        visit.gram[m][1] = swap_lanes(visit.gram[m][0], turn)
    for d in range(1, LANES):
        if d < d ^ m:
            turn_gram(visit, count, m, d)
    visit.turned += count_of(wanted)
    visit.removed += choose(wanted, (pq * pq) / (own * other), zero)


cdef inline void apply_round(vec* x, const Visit* visit, int count, int turn) noexcept nogil:
    """Rotate one vector of each row."""
    cdef int m = (count - 1) * LANES + turn, k
    cdef const double* weights = <double*>visit.weights + m * 2 * LANES
    for k in range(LANES if turn < LANES else 0):
        if k < k ^ m:
            x[k], x[k ^ m] = (
                x[k] - splat(weights[k]) * x[k ^ m], x[k ^ m] - splat(weights[k ^ m]) * x[k]
            )


# The rounds are written out, up to the largest LANES, because compilers will not unroll so long a
# loop. Only constant rounds let the rows stay in registers.

cdef inline void choose_rounds(Visit* visit, int count, double tolerance) noexcept nogil:
    choose_round(visit, count, 0, tolerance)
    choose_round(visit, count, 1, tolerance)
    choose_round(visit, count, 2, tolerance)
    choose_round(visit, count, 3, tolerance)
    choose_round(visit, count, 4, tolerance)
    choose_round(visit, count, 5, tolerance)
    choose_round(visit, count, 6, tolerance)
    choose_round(visit, count, 7, tolerance)


cdef inline void apply_rounds(
    const Jacobi* job, const Visit* visit, int count, double* first, double* second
) noexcept nogil:
    cdef vec x[2 * LANES]
    cdef index width = job.rows.cols, step = step_of(&job.rows), j
    cdef int k
    for j from 0 <= j < width by LANES:
        for k in range(count * LANES):
            x[k] = load((first if k < LANES else second) + k % LANES * step + j)
        apply_round(x, visit, count, 0)
        apply_round(x, visit, count, 1)
        apply_round(x, visit, count, 2)
        apply_round(x, visit, count, 3)
        apply_round(x, visit, count, 4)
        apply_round(x, visit, count, 5)
        apply_round(x, visit, count, 6)
        apply_round(x, visit, count, 7)
        for k in range(count * LANES):
            store((first if k < LANES else second) + k % LANES * step + j, x[k])


cdef void shrink_back(const Jacobi* job, Block* block) noexcept nogil:
    cdef vec scales = splat(1) / square_root(block.stretch)
    cdef int k
    for k in range(LANES):
        scale_row(block.rows + k * step_of(&job.rows), lane(scales, k), job.rows.cols)
        block.gram[k] *= scales * swap_lanes(scales, k)
    block.stretch = splat(1)


cdef inline void visit_blocks(
    const Jacobi* job, Block* first, Block* second, int count, Visit* visit
) noexcept nogil:
    """Rotate the pairs within one block, or between two."""
    cdef Block* blocks[2]
    cdef vec across[LANES]
    cdef int b, d
    blocks[0], blocks[1], visit.turned, visit.removed = first, second, splat(0), splat(0)
    for b in range(count):
        visit.stretch[b] = blocks[b].stretch
        for d in range(LANES):
            visit.gram[d][b] = blocks[b].gram[d]
    if count == 2:
        inner_products(job, first.rows, second.rows, across)
        for d in range(LANES):
            visit.gram[LANES + d][0], visit.gram[LANES + d][1] = across[d], swap_lanes(across[d], d)
    choose_rounds(visit, count, job.tolerance)
    if not lane_sum(visit.turned):
        return
    apply_rounds(job, visit, count, first.rows, second.rows)
    first.turned += visit.turned
    first.removed += visit.removed
    for b in range(count):
        blocks[b].stretch = visit.stretch[b]
        for d in range(LANES):
            blocks[b].gram[d] = visit.gram[d][b]
        if any_lane(less(splat(MAX_STRETCH), visit.stretch[b])):
            shrink_back(job, blocks[b])


cdef inline bint needs_visit(const Jacobi* job, index first, index second) noexcept nogil:
    """As the sweep began. A pair that others have disturbed since waits for the next sweep."""
    cdef index p
    if not job.measured:
        return True
    for p in range(first * LANES, min((first + 1) * LANES, job.rows.rows)):
        if any_lane(is_unconverged(job, p, second * LANES)):
            return True
    return False


cdef int sweep_band(void* context, index band, Worker* worker) except -1 nogil:
    """Pair a few blocks with every later one, just behind the task that has the band before.

    So each block meets the others in the same order for any number of threads. The next block
    comes from another core's cache, so it is waited for, and fetched, while this one is visited.
    """
    cdef Jacobi* job = <Jacobi*>context
    cdef index count = ceil_div(job.rows.rows, LANES), first, second, k
    cdef index top = band * SWEEP_BAND, bottom = min(top + SWEEP_BAND, count)
    cdef Block* block
    cdef Visit* visit = <Visit*>worker.scratch
    for second in range(top, count):
        block = job.blocks + second
        while atomic_load(&job.blocks[min(second + 1, count - 1)].bands_done) < band:
            yield_core()
        if band == 0:
            inner_products(job, block.rows, block.rows, block.gram)
        for first in range(top, min(bottom, second)):
            for k from first - top <= k < LANES by SWEEP_BAND:
                prefetch_run(&job.rows, (second + 1) * LANES + k, 0, job.rows.cols)
            if needs_visit(job, first, second):
                visit_blocks(job, job.blocks + first, block, 2, visit)
        if second < bottom and needs_visit(job, second, second):
            visit_blocks(job, block, block, 1, visit)
        atomic_store(&block.bands_done, band + 1)
    for first in range(top, bottom):
        shrink_back(job, job.blocks + first)
    return 0


cdef index rotate_by_blocks(Jacobi* job, Worker* worker) except -1 nogil:
    """Sweep, and return how many pairs turned. Then sort the rows by length, which saves sweeps."""
    cdef index n = job.rows.rows, count = ceil_div(n, LANES), p
    cdef Matrix result = corner(&job.spare, n, job.rows.cols)
    cdef vec turned = splat(0), removed = splat(0)
    clear(row_of(&job.rows, n), (count * LANES - n) * step_of(&job.rows))
    memset(job.blocks, 0, count * sizeof(Block))
    for p in range(count):
        job.blocks[p].rows, job.blocks[p].stretch = row_of(&job.rows, p * LANES), splat(1)
    parallel_for(sweep_band, job, ceil_div(count, SWEEP_BAND), 1.5 * n * n * n, worker)
    for p in range(count):
        turned, removed = turned + job.blocks[p].turned, removed + job.blocks[p].removed
        store(job.squares + p * LANES, -job.blocks[p].gram[0])
    ascending_order(job.squares, n, job.order)
    for p in range(n):
        copy(row_of(&result, p), row_of(&job.rows, job.order[p]), result.cols)
    job.rows, job.spare = result, job.rows
    job.removed = 2 * lane_sum(removed) / GRAM_SCALE / GRAM_SCALE
    return <index>lane_sum(turned)
