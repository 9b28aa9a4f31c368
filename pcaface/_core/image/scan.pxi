# The best of a few templates for every window of a map of cells.
#
# The cells are rounded to 16 bits, two channels to a word, which doubles the products that one
# instruction makes.

from libc.stdint cimport INT32_MIN, int16_t

cdef enum:
    SCAN_LEVELS = 1024  # the integer that stands for a cell's value of 1
    SCAN_TEMPLATES = 3  # a register tile is this many templates...
    SCAN_ROWS = 3 * TILE_VECTORS // 2  # ...by this many rows of windows, by one vector
    SCAN_BAND = 8 * SCAN_ROWS

cdef struct ScanJob:
    const float* cells
    const int32_t* templates
    const int32_t* biases
    int32_t* out
    int32_t* workspace
    index rows, channels, pairs, cols, n_templates, side, margin, out_rows, out_cols, bands
    index picture_step, map_step, out_step  # the strides of `out`, in words
    index step, workspace_size  # of a band of cells with zeros round it

cdef struct BestTemplates:
    int32_t scores[SCAN_ROWS][FLOAT_LANES]
    int32_t numbers[SCAN_ROWS][FLOAT_LANES]


cdef inline void scan_tile(
    const ScanJob* job, const int32_t* cells, index first, int32_t* sums
) noexcept nogil:
    """sums[r][t] = the scores of template (first + t) for the windows r rows below `cells`."""
    cdef const int32_t* templates[SCAN_TEMPLATES]
    cdef words weights[SCAN_TEMPLATES]
    cdef words total[SCAN_ROWS][SCAN_TEMPLATES]
    cdef words value
    cdef index side = job.side, lines = side * job.pairs, row_step = job.pairs * job.step
    cdef index line, j, number
    cdef int r, t
    for t in range(SCAN_TEMPLATES):  # the last template fills up an incomplete tile
        number = min(first + t, job.n_templates - 1)
        templates[t] = job.templates + number * lines * side
        for r in range(SCAN_ROWS):
            total[r][t] = splat_word(job.biases[number])
    for line in range(lines):
        for j in range(side):
            for t in range(SCAN_TEMPLATES):
                weights[t] = splat_word(templates[t][line * side + j])
            for r in range(SCAN_ROWS):
                value = load_words(cells + r * row_step + line * job.step + j)
                for t in range(SCAN_TEMPLATES):
                    total[r][t] = dot_halves(total[r][t], weights[t], value)
    for r in range(SCAN_ROWS):
        for t in range(SCAN_TEMPLATES):
            store_words(sums + (r * SCAN_TEMPLATES + t) * FLOAT_LANES, total[r][t])


cdef void find_best(const ScanJob* job, const int32_t* cells, BestTemplates* best) noexcept nogil:
    cdef int32_t sums[SCAN_ROWS][SCAN_TEMPLATES][FLOAT_LANES]
    cdef int first, r, t, i
    for r in range(SCAN_ROWS):
        store_words(best.scores[r], splat_word(INT32_MIN))
    for first from 0 <= first < job.n_templates by SCAN_TEMPLATES:
        scan_tile(job, cells, first, &sums[0][0][0])
        for r in range(SCAN_ROWS):
            for t in range(SCAN_TEMPLATES):
                for i in range(FLOAT_LANES):
                    best.numbers[r][i] = (
                        first + t if sums[r][t][i] > best.scores[r][i] else best.numbers[r][i]
                    )
                    best.scores[r][i] = max(sums[r][t][i], best.scores[r][i])


cdef inline int32_t scan_level(float value) noexcept nogil:
    return <int32_t>(value * <float>SCAN_LEVELS)


cdef int scan_band(void* context, index task, Worker* worker) except -1 nogil:
    cdef ScanJob* job = <ScanJob*>context
    cdef index cols = job.cols, pairs = job.pairs
    cdef const float* cells = job.cells + task // job.bands * job.rows * job.channels * cols
    cdef int32_t* out = job.out + task // job.bands * job.picture_step
    cdef int32_t* padded = job.workspace + worker.number * job.workspace_size
    cdef index top = task % job.bands * SCAN_BAND, count = min(SCAN_BAND, job.out_rows - top)
    cdef index needed = round_up(count, SCAN_ROWS) + job.side - 1, first = top - job.margin
    cdef index line, row, c, r, size
    cdef const float* pair
    cdef int32_t* target
    cdef BestTemplates best
    memset(padded, 0, needed * pairs * job.step * sizeof(int32_t))
    for line in range(max(first, 0) * pairs, min(first + needed, job.rows) * pairs):
        pair = cells + (line // pairs * job.channels + 2 * (line % pairs)) * cols
        target = padded + (line - first * pairs) * job.step
        for c in range(cols):
            target[job.margin + c] = scan_level(pair[c]) | scan_level(pair[cols + c]) << 16
    for c from 0 <= c < job.out_cols by FLOAT_LANES:
        size = min(FLOAT_LANES, job.out_cols - c) * sizeof(int32_t)
        for row from 0 <= row < count by SCAN_ROWS:
            find_best(job, padded + row * pairs * job.step + c, &best)
            for r in range(min(SCAN_ROWS, count - row)):
                target = out + (top + row + r) * job.out_step + c
                memcpy(target, best.scores[r], size)
                memcpy(target + job.map_step, best.numbers[r], size)
    return 0


def scan(
    const float[:, :, :, ::1] cells, const int16_t[:, :, :, :, ::1] templates,
    const int32_t[::1] biases, index margin, int32_t[:, :, :, :] out,
):
    cdef Caller caller = Caller()
    cdef ScanJob job
    job.cells, job.biases = &cells[0, 0, 0, 0], &biases[0]
    job.templates = <const int32_t*>&templates[0, 0, 0, 0, 0]
    job.rows, job.channels, job.cols = cells.shape[1], cells.shape[2], cells.shape[3]
    job.pairs = templates.shape[2]
    job.n_templates, job.side, job.margin = templates.shape[0], templates.shape[1], margin
    job.out, job.out_rows, job.out_cols = &out[0, 0, 0, 0], out.shape[2], out.shape[3]
    job.map_step = out.strides[0] // sizeof(int32_t)
    job.picture_step = out.strides[1] // sizeof(int32_t)
    job.out_step = out.strides[2] // sizeof(int32_t)
    job.step = round_up(round_up(job.out_cols, FLOAT_LANES) + job.side - 1, FLOAT_LANES)
    job.workspace_size = round_up((SCAN_BAND + job.side - 1) * job.pairs * job.step, 2 * PAD)
    job.bands = ceil_div(job.out_rows, SCAN_BAND)
    cdef index tasks = cells.shape[0] * job.bands
    job.workspace = <int32_t*>caller.allocate(
        min(tasks, caller.worker.team_size) * job.workspace_size // 2
    )
    cdef double windows = <double>cells.shape[0] * job.out_rows * job.out_cols
    cdef double work = windows * job.n_templates * job.side * job.side * job.pairs / 2
    with nogil:
        parallel_for(scan_band, &job, tasks, work, &caller.worker)
