# The inner product of a few templates with every window of a map of cells.

cdef enum:
    SCAN_TEMPLATES = 3  # a register tile is this many templates...
    SCAN_ROWS = 2 * TILE_VECTORS  # ...by this many rows of windows, by one vector
    SCAN_BAND = 4 * SCAN_ROWS

cdef struct ScanJob:
    const float* cells
    const float* templates
    float* out
    float* workspace
    index rows, channels, cols, n_templates, side, margin, out_rows, out_cols, bands
    index picture_step, map_step, out_step  # the strides of `out`, in floats
    index step, workspace_size  # of a band of cells with zeros round it


cdef inline void scan_tile(
    const ScanJob* job, const float* cells, index first, fvec* sums
) noexcept nogil:
    """sums[r][t] = template (first + t) times the windows that start r rows below `cells`."""
    cdef const float* templates[SCAN_TEMPLATES]
    cdef fvec weights[SCAN_TEMPLATES]
    cdef fvec total[SCAN_ROWS * SCAN_TEMPLATES]
    cdef fvec value
    cdef index side = job.side, lines = side * job.channels, row_step = job.channels * job.step
    cdef index line, j
    cdef int r, t
    for t in range(SCAN_TEMPLATES):  # the last template fills up an incomplete tile
        templates[t] = job.templates + min(first + t, job.n_templates - 1) * lines * side
    for r in range(SCAN_ROWS * SCAN_TEMPLATES):
        total[r] = splat_float(0)
    for line in range(lines):
        for j in range(side):
            for t in range(SCAN_TEMPLATES):
                weights[t] = splat_float(templates[t][line * side + j])
            for r in range(SCAN_ROWS):
                value = in_register(load_floats(cells + r * row_step + line * job.step + j))
                for t in range(SCAN_TEMPLATES):
                    total[r * SCAN_TEMPLATES + t] += weights[t] * value
    for r in range(SCAN_ROWS * SCAN_TEMPLATES):
        sums[r] = total[r]


cdef int scan_band(void* context, index task, Worker* worker) except -1 nogil:
    cdef ScanJob* job = <ScanJob*>context
    cdef const float* cells = job.cells + task // job.bands * job.rows * job.channels * job.cols
    cdef float* out = job.out + task // job.bands * job.picture_step
    cdef float* padded = job.workspace + worker.number * job.workspace_size
    cdef index top = task % job.bands * SCAN_BAND, count = min(SCAN_BAND, job.out_rows - top)
    cdef index needed = round_up(count, SCAN_ROWS) + job.side - 1, first = top - job.margin
    cdef index line, row, c, template, r, t
    cdef fvec sums[SCAN_ROWS * SCAN_TEMPLATES]
    memset(padded, 0, needed * job.channels * job.step * sizeof(float))
    for line in range(max(first, 0) * job.channels, min(first + needed, job.rows) * job.channels):
        memcpy(
            padded + (line - first * job.channels) * job.step + job.margin,
            cells + line * job.cols, job.cols * sizeof(float),
        )
    for c from 0 <= c < job.out_cols by FLOAT_LANES:
        for row from 0 <= row < count by SCAN_ROWS:
            for template from 0 <= template < job.n_templates by SCAN_TEMPLATES:
                scan_tile(job, padded + row * job.channels * job.step + c, template, sums)
                for r in range(min(SCAN_ROWS, count - row)):
                    for t in range(min(SCAN_TEMPLATES, job.n_templates - template)):
                        line = (template + t) * job.map_step + (top + row + r) * job.out_step
                        store_first_floats(
                            out + line + c, sums[r * SCAN_TEMPLATES + t],
                            min(FLOAT_LANES, job.out_cols - c),
                        )
    return 0


def scan(
    const float[:, :, :, ::1] cells, const float[:, :, :, ::1] templates, index margin,
    float[:, :, :, :] out,
):
    cdef Caller caller = Caller()
    cdef ScanJob job
    job.cells, job.templates = &cells[0, 0, 0, 0], &templates[0, 0, 0, 0]
    job.rows, job.channels, job.cols = cells.shape[1], cells.shape[2], cells.shape[3]
    job.n_templates, job.side, job.margin = templates.shape[0], templates.shape[1], margin
    job.out, job.out_rows, job.out_cols = &out[0, 0, 0, 0], out.shape[2], out.shape[3]
    job.map_step = out.strides[0] // sizeof(float)
    job.picture_step = out.strides[1] // sizeof(float)
    job.out_step = out.strides[2] // sizeof(float)
    job.step = round_up(round_up(job.out_cols, FLOAT_LANES) + job.side - 1, FLOAT_LANES)
    job.workspace_size = round_up((SCAN_BAND + job.side - 1) * job.channels * job.step, PAD)
    job.bands = ceil_div(job.out_rows, SCAN_BAND)
    cdef index tasks = cells.shape[0] * job.bands
    job.workspace = <float*>caller.allocate(
        min(tasks, caller.worker.team_size) * job.workspace_size // 2
    )
    cdef double windows = <double>cells.shape[0] * job.out_rows * job.out_cols
    cdef double work = windows * job.n_templates * job.side * job.side * job.channels / 2
    with nogil:
        parallel_for(scan_band, &job, tasks, work, &caller.worker)
