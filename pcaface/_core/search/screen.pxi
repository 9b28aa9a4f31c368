# A float32 lower bound on distances, which rules out most of a gallery cheaply.
#
# The gallery is centred and scaled into [-2, 2]. For a query q and a gallery vector g,
#
#     |q - g|^2 / 2  >=  (1 - slack) (|q|^2 + |g|^2) / 2 - q.g      as computed in float32,
#
# because a sum of t terms errs by at most t 2^-24 (|q|^2 + |g|^2) (Higham, 2002, section 3.1).
# The same holds on any leading coordinates, so a tile is dropped at the first STAGE after which
# none of its pairs can beat the k-th best so far. K-L coordinates, sorted by variance, go early.

cdef enum:
    STAGE = 16
    STAGE_TERMS = STAGE + 1  # the coordinates, then (1 - slack) / 2 times their squared norm
    SCREEN_PANEL = TILE_VECTORS * FLOAT_LANES

cdef double TINY = 2.0 ** -900        # a smaller squared distance may have lost terms to underflow
cdef double UNDERFLOW_MARGIN = 1e-30  # exceeds all that float32 can lose to underflow
cdef double FARTHEST_STAGE = 1e25     # a query with a larger squared norm could overflow

cdef struct Encoding:
    Matrix vectors  # centred
    float* panels   # `width` vectors each, term by term
    index terms
    int width
    double scale, slack


cdef inline void encode_panel(const Encoding* code, index panel, int width) noexcept nogil:
    cdef Matrix columns = transposed(code.vectors)
    cdef float* out = code.panels + panel * code.terms * width
    cdef index first = panel * width, count = min(width, columns.cols - first), top, depth, k, i
    cdef double block[STAGE][SCREEN_PANEL + PAD]
    cdef double norms[SCREEN_PANEL + PAD]
    cdef double value
    for top from 0 <= top < columns.rows by STAGE:
        depth = min(STAGE, columns.rows - top)
        if count < width or depth < STAGE:
            memset(block, 0, sizeof(block))
        read_block(&columns, top, depth, first, count, block[0], SCREEN_PANEL + PAD)
        clear(norms, width)
        for k in range(STAGE):
            for i in range(width):
                value = block[k][i] * code.scale
                out[k * width + i] = <float>value
                norms[i] += value * value
        for i in range(width):
            out[STAGE * width + i] = <float>((1 - code.slack) / 2 * norms[i])
            if not norms[i] < FARTHEST_STAGE:
                # A bound of minus infinity rules nothing out.
                for k in range(STAGE):
                    out[k * width + i] = 0
                out[STAGE * width + i] = -INFINITY
        out += STAGE_TERMS * width


cdef int encode_task(void* context, index panel, Worker* worker) except -1 nogil:
    cdef Encoding* code = <Encoding*>context
    if code.width == SCREEN_PANEL:
        encode_panel(code, panel, SCREEN_PANEL)
    else:
        encode_panel(code, panel, TILE_ROWS)
    return 0


cdef int encode(Encoding* code, Caller caller) except -1:
    """Fill code.panels, in memory that belongs to the caller."""
    cdef index panels = ceil_div(code.vectors.rows, code.width)
    cdef index floats = panels * code.terms * code.width
    code.panels = <float*>caller.allocate(floats // 2 + 1)
    with nogil:
        parallel_for(encode_task, code, panels, 16.0 * floats, &caller.worker)
    return 0


cdef class Screen:
    """A gallery encoded once. `max_abs` is at least the largest |vectors - centre|."""

    cdef Encoding code
    cdef object centre, memory  # what `code` points into

    def __init__(self, vectors, centre, double max_abs):
        cdef Caller caller = Caller()
        self.code.vectors, self.code.width = view(vectors, centre), SCREEN_PANEL
        self.code.terms = ceil_div(self.code.vectors.cols, STAGE) * STAGE_TERMS
        self.code.scale = unit_scale(max_abs)
        self.code.slack = (self.code.terms + 8) * 2.0 ** -23  # 8 covers the conversions
        encode(&self.code, caller)
        self.centre, self.memory = centre, caller.workspace


cdef inline float allowance(const Encoding* code, double best) noexcept nogil:
    """Half the squared distance `best` in the screen's units, rounded safely upwards."""
    best = max(best, TINY)
    return <float>(best * code.scale * code.scale * (1 + code.slack) / 2 + UNDERFLOW_MARGIN)


cdef inline bint screen_tile(
    const float* queries, const float* panel, index terms, const float* allowances, int height,
    float* bounds,
) noexcept nogil:
    """Whether any pair's lower bound is within its query's allowance; if so, store them all."""
    cdef fvec totals[TILE_ROWS][TILE_VECTORS]
    cdef fvec g[TILE_VECTORS]
    cdef float norms[TILE_ROWS]
    cdef fvec q, best, row_best
    cdef index _stage
    cdef int i, k, v
    for i in range(height):
        norms[i] = 0
        for v in range(TILE_VECTORS):
            totals[i][v] = splat_float(0)
    for _stage in range(terms // STAGE_TERMS):
        for k in range(STAGE):
            for v in range(TILE_VECTORS):
                g[v] = load_floats(panel + v * FLOAT_LANES)
            for i in range(height):
                q = splat_float(queries[i])
                for v in range(TILE_VECTORS):
                    totals[i][v] += q * g[v]
            queries += TILE_ROWS
            panel += SCREEN_PANEL
        best = splat_float(-1)
        for i in range(height):
            norms[i] += queries[i]
            for v in range(TILE_VECTORS):
                totals[i][v] -= load_floats(panel + v * FLOAT_LANES)
            row_best = totals[i][0]
            for v in range(1, TILE_VECTORS):
                row_best = float_maximum(row_best, totals[i][v])
            best = float_maximum(best, row_best + splat_float(allowances[i] - norms[i]))
        if not any_not_negative(best):
            return False
        queries += TILE_ROWS
        panel += SCREEN_PANEL
    for i in range(height):
        for v in range(TILE_VECTORS):
            store_floats(bounds, splat_float(norms[i]) - totals[i][v])
            bounds += FLOAT_LANES
    return True
