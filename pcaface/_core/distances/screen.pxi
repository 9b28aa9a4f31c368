# A lower bound on distances in 16-bit integers, which rules out most of a gallery cheaply.
#
# A vector is centred, scaled, pulled back into a ball if it lies outside, and rounded to its code.
# Pulling back moves no two points apart, and rounding moves each by at most sqrt(d) / 2. So
#
#     scale |q - g|  >=  |code(q) - code(g)| - sqrt(d),
#
# and the codes' distance comes from |q|^2 / 2 + |g|^2 / 2 - q.g, in whole numbers that cannot
# overflow. The same holds on any leading coordinates, so a tile is dropped at the first STAGE after
# which none of its pairs can beat the k-th best so far. K-L coordinates, sorted by variance, go
# early. They go earlier still if a tile's queries are alike, and its vectors too (order.pxi).

cdef enum:
    STAGE = 16                   # coordinates, two to a word
    STAGE_WORDS = STAGE // 2 + 1  # the last is half the squared norm so far, rounded down
    SCREEN_PANEL = TILE_VECTORS * FLOAT_LANES
    RUN = 2048                   # coordinates converted at once
    RADIUS = 32000               # of the ball. Rounding adds at most 512, for d up to 2^20
    FARTHEST = 2120000000        # above 2 (RADIUS + 512)^2, and below 2^31
    NOWHERE = -(1 << 20)         # below any bound, which rounding lowers by at most 1
    MEAN_LENGTHS = 6             # in a radius: more spares far queries, and fewer rounds finer
    SAMPLED = 1024               # vectors, for their mean length

cdef double TINY = 2.0 ** -900  # a smaller squared distance may have lost terms to underflow

cdef struct Encoding:
    Matrix vectors   # centred
    index* order     # the number of the vector in each place
    int32_t* panels  # `width` vectors each, word by word
    index stages
    int width
    double unit      # brings the gallery near 1, so that its squares stay in range
    double scale     # and from there to the codes


cdef inline void read_run(
    const Encoding* code, index number, index first, double* run
) noexcept nogil:
    """Up to RUN coordinates of a vector times the unit, and zeros to the end of a stage."""
    cdef index count = min(RUN, code.vectors.cols - first)
    read_block(&code.vectors, number, 1, first, count, run, 0)
    clear(run + count, round_up(count, STAGE) - count)
    scale_row(run, code.unit, count)


cdef double length_of(const Encoding* code, index number, double* run) noexcept nogil:
    cdef double square = 0
    cdef index first
    for first from 0 <= first < code.vectors.cols by RUN:
        read_run(code, number, first, run)
        square += dot(run, run, min(RUN, code.vectors.cols - first))
    return sqrt(square)


cdef void encode_vector(
    const Encoding* code, index number, int32_t* out, double* run
) noexcept nogil:
    """Fill its words, which are zero. Those of a vector too long to measure stay so."""
    cdef double length = length_of(code, number, run), factor = min(code.scale, RADIUS / length)
    cdef int16_t rounded[STAGE]
    cdef int32_t square = 0
    cdef index first
    cdef int k
    if not length < INFINITY:
        return
    for first from 0 <= first < code.vectors.cols by STAGE:
        if first % RUN == 0 and code.vectors.cols > RUN:  # a shorter vector is still there
            read_run(code, number, first, run)
        for k in range(STAGE):  # the cast rounds down what the offset has made positive
            rounded[k] = <int16_t>(<int32_t>(run[first % RUN + k] * factor + 32768.5) - 32768)
            square += rounded[k] * rounded[k]
        for k in range(STAGE // 2):
            memcpy(out + k * code.width, rounded + 2 * k, 4)
        out[STAGE // 2 * code.width] = square // 2
        out += STAGE_WORDS * code.width


cdef inline int32_t* panel_of(const Encoding* code, index panel) noexcept nogil:
    return code.panels + panel * code.stages * STAGE_WORDS * code.width


cdef int encode_panel(void* context, index panel, Worker* worker) except -1 nogil:
    cdef Encoding* code = <Encoding*>context
    cdef int32_t* out = panel_of(code, panel)
    cdef index first = panel * code.width, i
    memset(out, 0, (panel_of(code, panel + 1) - out) * sizeof(int32_t))
    for i in range(min(code.width, code.vectors.rows - first)):
        if first + i + 1 < code.vectors.rows:
            prefetch_run(&code.vectors, code.order[first + i + 1], 0, min(RUN, code.vectors.cols))
        encode_vector(code, code.order[first + i], out + i, worker.scratch)
    return 0


cdef int encode(Encoding* code, Caller caller) except -1:
    """Fill code.order and code.panels, in memory that belongs to the caller."""
    cdef index panels = ceil_div(code.vectors.rows, code.width)
    cdef index size = panels * code.stages * STAGE_WORDS * code.width
    code.panels = <int32_t*>caller.allocate(size // 2 + 1)
    code.order = <index*>caller.allocate(code.vectors.rows)
    with nogil:
        arrange(code.vectors, code.width, code.order, <uint8_t*>code.panels, &caller.worker)
        parallel_for(encode_panel, code, panels, 32.0 * size, &caller.worker)
    return 0


cdef double mean_length(const Encoding* code, Worker* worker) except -1 nogil:
    cdef index step = ceil_div(code.vectors.rows, SAMPLED), number
    cdef double total = 0
    for number from 0 <= number < code.vectors.rows by step:
        total += length_of(code, number, worker.scratch)
        if code.vectors.cols > RUN:
            poll_signals(worker)
    return total / ceil_div(code.vectors.rows, step)


cdef class Screen:
    """A gallery encoded once. `max_abs` is at least the largest |vectors - centre|."""

    cdef Encoding code
    cdef object centre, memory  # what `code` points into

    def __init__(self, vectors, centre, double max_abs):
        cdef Caller caller = Caller()
        self.code.vectors, self.code.width = view(vectors, centre), SCREEN_PANEL
        self.code.stages, self.code.unit = ceil_div(vectors.shape[1], STAGE), unit_scale(max_abs)
        cdef double length = mean_length(&self.code, &caller.worker)
        self.code.scale = RADIUS / (MEAN_LENGTHS * max(length, 1e-100))
        encode(&self.code, caller)
        self.centre, self.memory = centre, caller.workspace


cdef inline int32_t allowance(const Encoding* code, double best) noexcept nogil:
    """Half the squared distance between the codes of a pair that is as near as `best`, at most."""
    cdef double reach = sqrt(max(best, TINY)) * code.unit * code.scale + sqrt(code.vectors.cols)
    cdef double half_square = reach * reach / 2 + 1  # the 1 covers all rounding in float64
    return <int32_t>half_square if half_square < FARTHEST else FARTHEST


cdef inline index screen_tile(
    const int32_t* queries, const int32_t* panel, index stages, index first_test,
    const int32_t* allowances, int height, int32_t* bounds,
) noexcept nogil:
    """The stage, from `first_test` on, that puts every pair beyond its query's allowance.

    If none does, store all the lower bounds and return `stages`.
    """
    cdef words totals[TILE_ROWS][TILE_VECTORS]
    cdef words g[TILE_VECTORS]
    cdef words q, signs
    cdef index stage
    cdef int i, _word, v
    for i in range(height):
        for v in range(TILE_VECTORS):
            totals[i][v] = splat_word(0)
    for stage in range(stages):
        for _word in range(STAGE // 2):
            for v in range(TILE_VECTORS):
                g[v] = load_words(panel + v * FLOAT_LANES)
            for i in range(height):
                q = splat_word(queries[i])
                for v in range(TILE_VECTORS):
                    totals[i][v] = dot_halves(totals[i][v], q, g[v])
            queries += TILE_ROWS
            panel += SCREEN_PANEL
        if stage >= first_test:
            signs = splat_word(-1)
            for i in range(height):
                q = splat_word(allowances[i] - queries[i])
                for v in range(TILE_VECTORS):
                    signs &= totals[i][v] - load_words(panel + v * FLOAT_LANES) + q
            if all_negative(signs):
                return stage
        queries += TILE_ROWS
        panel += SCREEN_PANEL
    queries, panel = queries - TILE_ROWS, panel - SCREEN_PANEL  # back to the norms
    for i in range(height):
        for v in range(TILE_VECTORS):
            q = splat_word(queries[i])
            store_words(bounds, q + load_words(panel + v * FLOAT_LANES) - totals[i][v])
            bounds += FLOAT_LANES
    return stages
