# Bilinear sampling of a picture on turned and scaled grids.

cdef enum:
    WARP_PIXEL_COST = 64  # in multiply-adds of a matrix product
    WARP_RUN = 64  # samples whose places are worked out together, in vectors

cdef struct WarpJob:
    const double* image
    const double* grids
    double* out
    int height, width, out_height, out_width
    bint extend


cdef inline double clamp(double x, double last) noexcept nogil:
    """The nearest number from 0 to `last`; 0 for NaN."""
    x = x if x > 0 else 0
    return x if x < last else last


cdef void sample_line(
    const WarpJob* job, double x0, double y0, double dx, double dy, int count, double* out
) noexcept nogil:
    """out[j] = the picture at (x0 + j dx, y0 + j dy), where pixel (0, 0) lies at the origin.

    The compiler vectorises the first and the last loop. The middle one only fetches pairs.
    """
    cdef double right[WARP_RUN]  # the weights of the second column and the second row
    cdef double down[WARP_RUN]
    cdef double upper[2 * WARP_RUN]
    cdef double lower[2 * WARP_RUN]
    cdef int corner[WARP_RUN]
    cdef int width = job.width, height = job.height, j, column, row
    cdef double x, y, near_x, near_y, top, bottom, blank = 0 if job.extend else NAN
    cdef double last_x = width - 1, last_y = height - 1
    for j in range(count):
        x, y = x0 + j * dx, y0 + j * dy
        near_x, near_y = clamp(x, last_x), clamp(y, last_y)
        column, row = min(<int>near_x, width - 2), min(<int>near_y, height - 2)
        right[j], corner[j] = near_x - column, row * width + column
        down[j] = near_y - row + (blank if max(fabs(x - near_x), fabs(y - near_y)) > 0.5 else 0)
    for j in range(count):
        memcpy(upper + 2 * j, job.image + corner[j], 2 * sizeof(double))
        memcpy(lower + 2 * j, job.image + corner[j] + width, 2 * sizeof(double))
    for j in range(count):
        top = upper[2 * j] + right[j] * (upper[2 * j + 1] - upper[2 * j])
        bottom = lower[2 * j] + right[j] * (lower[2 * j + 1] - lower[2 * j])
        out[j] = top + down[j] * (bottom - top)


cdef int warp_one(void* context, index n, Worker* worker) except -1 nogil:
    cdef WarpJob* job = <WarpJob*>context
    cdef const double* grid = job.grids + 4 * n
    cdef double dx = grid[2], dy = grid[3]
    cdef index i, j
    for i in range(job.out_height):
        for j from 0 <= j < job.out_width by WARP_RUN:
            sample_line(
                job, grid[0] + j * dx - i * dy, grid[1] + j * dy + i * dx, dx, dy,
                min(WARP_RUN, job.out_width - j),
                job.out + (n * job.out_height + i) * job.out_width + j,
            )
    return 0


def warp(
    const double[:, ::1] image, const double[:, ::1] grids, bint extend, double[:, :, ::1] out
):
    cdef Caller caller = Caller()
    cdef WarpJob job
    cdef double work = WARP_PIXEL_COST * <double>out.shape[0] * out.shape[1] * out.shape[2]
    if work:
        job.image, job.height, job.width = &image[0, 0], image.shape[0], image.shape[1]
        job.out, job.out_height, job.out_width = &out[0, 0, 0], out.shape[1], out.shape[2]
        job.grids, job.extend = &grids[0, 0], extend
        with nogil:
            parallel_for(warp_one, &job, out.shape[0], work, &caller.worker)
