# Bilinear sampling of pictures on turned and scaled grids.

from libc.math cimport ceil

cdef enum:
    WARP_PIXEL_COST = 64  # in multiply-adds of a matrix product
    WARP_RUN = 128  # samples whose places are worked out together, in vectors

cdef struct WarpJob:
    const Matrix* pictures
    const double* frames
    double* out
    index height, width
    double widest_step
    bint extend

cdef struct Line:  # the points (x + j dx, y + j dy), where pixel (0, 0) lies at the origin
    double x, y, dx, dy


cdef inline double clamp(double x, double last) noexcept nogil:
    """The nearest number from 0 to `last`; 0 for NaN."""
    x = x if x > 0 else 0
    return x if x < last else last


cdef inline void fetch_pairs(
    const Matrix* picture, int kind, const int* rows, const int* columns, int count,
    double* upper, double* lower,
) noexcept nogil:
    """The 2 x 2 pixels from each corner. A lone row or column stands for both."""
    cdef Matrix m = picture[0]
    cdef int below = m.rows > 1, beside = m.cols > 1, j
    m.origin = NULL
    if kind == FLOAT64 and beside and m.col_step == m.item_size:
        for j in range(count):
            memcpy(upper + 2 * j, row_of(&m, rows[j]) + columns[j], 2 * sizeof(double))
            memcpy(lower + 2 * j, row_of(&m, rows[j] + below) + columns[j], 2 * sizeof(double))
        return
    for j in range(count):
        upper[2 * j] = read_entry(&m, kind, rows[j], columns[j])
        upper[2 * j + 1] = read_entry(&m, kind, rows[j], columns[j] + beside)
        lower[2 * j] = read_entry(&m, kind, rows[j] + below, columns[j])
        lower[2 * j + 1] = read_entry(&m, kind, rows[j] + below, columns[j] + beside)


cdef void sample_line(
    const Matrix* picture, Line line, int count, double beyond, double* out
) noexcept nogil:
    """out[j] = the picture at point j of the line, plus `beyond` if that is outside it.

    The compiler vectorises both loops, since the fetching is kept apart from them.
    """
    cdef double right[WARP_RUN]  # the weights of the second column and the second row
    cdef double down[WARP_RUN]
    cdef double upper[2 * WARP_RUN]
    cdef double lower[2 * WARP_RUN]
    cdef int rows[WARP_RUN]
    cdef int columns[WARP_RUN]
    cdef int last_column = max(picture.cols - 2, 0), last_row = max(picture.rows - 2, 0), j
    cdef double last_x = picture.cols - 1, last_y = picture.rows - 1
    cdef double x, y, near_x, near_y, top, bottom
    for j in range(round_up(count, 2 * PAD)):  # whole vectors, of ints too
        x, y = line.x + j * line.dx, line.y + j * line.dy
        near_x, near_y = clamp(x, last_x), clamp(y, last_y)
        columns[j], rows[j] = min(<int>near_x, last_column), min(<int>near_y, last_row)
        right[j], down[j] = near_x - columns[j], near_y - rows[j]
        down[j] += beyond if max(fabs(x - near_x), fabs(y - near_y)) > 0.5 else 0
    if picture.kind == UINT8:  # a constant kind gives the commonest a loop of its own
        fetch_pairs(picture, UINT8, rows, columns, count, upper, lower)
    else:
        fetch_pairs(picture, picture.kind, rows, columns, count, upper, lower)
    for j in range(count):
        top = upper[2 * j] + right[j] * (upper[2 * j + 1] - upper[2 * j])
        bottom = lower[2 * j] + right[j] * (lower[2 * j + 1] - lower[2 * j])
        out[j] = top + down[j] * (bottom - top)


cdef int warp_one(void* context, index n, Worker* worker) except -1 nogil:
    cdef WarpJob* job = <WarpJob*>context
    cdef const Matrix* picture = job.pictures + n
    cdef const double* frame = job.frames + 4 * n
    cdef double* crop = job.out + n * job.height * job.width
    cdef double step = sqrt(frame[2] * frame[2] + frame[3] * frame[3]) / job.width
    cdef double longest = max(picture.rows, picture.cols)
    cdef index samples = <index>max(ceil(clamp(step / job.widest_step, longest)), 1)  # each way
    cdef double dx = frame[2] / (job.width * samples), dy = frame[3] / (job.width * samples)
    cdef double beyond = 0 if job.extend else NAN, across, down
    cdef double values[WARP_RUN]
    cdef double* out
    cdef index i, j, k, phase, count
    cdef Line line = Line(0, 0, samples * dx, samples * dy)
    for i in range(job.height * samples):
        for j from 0 <= j < job.width by WARP_RUN:
            out, count = crop + i // samples * job.width + j, min(WARP_RUN, job.width - j)
            for phase in range(samples):
                across = j * samples + phase - (job.width * samples - 1) / 2.0
                down = i - (job.height * samples - 1) / 2.0
                line.x = frame[0] - 0.5 + across * dx - down * dy
                line.y = frame[1] - 0.5 + across * dy + down * dx
                if phase == 0 and i % samples == 0:
                    sample_line(picture, line, count, beyond, out)
                else:
                    sample_line(picture, line, count, beyond, values)
                    for k in range(count):
                        out[k] += values[k]
    if samples > 1:
        scale_row(crop, 1.0 / (samples * samples), job.height * job.width)
    return 0


def warp(
    list pictures, const double[:, ::1] frames, double widest_step, double[:, :, ::1] out, *,
    bint extend,
):
    cdef Caller caller = Caller()
    cdef index count = len(pictures), n
    cdef double work = WARP_PIXEL_COST * <double>count * out.shape[1] * out.shape[2]
    if not count == frames.shape[0] == out.shape[0]:
        raise ValueError("each crop takes one picture and one frame")
    if not work:
        return
    cdef Matrix* views = <Matrix*>caller.allocate(ceil_div(count * sizeof(Matrix), sizeof(double)))
    for n in range(count):
        views[n] = view(pictures[n])
    cdef WarpJob job = WarpJob(
        views, &frames[0, 0], &out[0, 0, 0], out.shape[1], out.shape[2], widest_step, extend
    )
    with nogil:
        parallel_for(warp_one, &job, count, work, &caller.worker)
