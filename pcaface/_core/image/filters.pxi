# Separable filters: one primitive, applied twice.
#
# It filters down the columns, where neighbouring pixels of a row share a vector, and writes its
# result transposed. So the second pass filters across the rows and turns the image back.

cdef enum:
    FILTER_VECTORS = 4  # independent sums, enough to hide the latency of a multiply-add
    FILTER_STRIP = FILTER_VECTORS * LANES
    FILTER_BAND = 128   # rows of a tall image that stay in the cache while its strips are filtered
    FILTER_MOVE_COST = 16  # reading or writing a pixel, in multiply-adds of a matrix product

cdef struct SparseRows:
    index count
    const index* starts
    const index* sources
    const double* weights

cdef struct FilterJob:
    Matrix first_image
    index image_step  # in bytes
    SparseRows down, across
    double* out
    double* strips     # for each worker, some columns of an image
    double* halfway    # for each worker, an image filtered one way
    index result_size, strip_size, halfway_size
    double work


cdef inline void apply_taps(
    const SparseRows* taps, index i, const double* strip, vec* sums, index step
) noexcept nogil:
    """Output row i of a strip, one vector of it to each sums[v * step]."""
    cdef vec total[FILTER_VECTORS]
    cdef const double* row
    cdef index tap
    cdef int v
    for v in range(FILTER_VECTORS):
        total[v] = splat(0)
    for tap in range(taps.starts[i], taps.starts[i + 1]):
        row = strip + taps.sources[tap] * FILTER_STRIP
        for v in range(FILTER_VECTORS):
            total[v] = multiply_add(splat(taps.weights[tap]), load(row + v * LANES), total[v])
    for v in range(FILTER_VECTORS):
        sums[v * step] = total[v]


cdef void filter_band(
    const Matrix* image, const SparseRows* taps, index first, index last, double* strip, double* out
) noexcept nogil:
    """Outputs `first` to `last`, a strip of columns at a time."""
    cdef vec squares[FILTER_STRIP]
    cdef index left, top, width, height, i, j, low = 0, high = image.rows
    cdef int v
    if last - first < taps.count:  # only these rows of the image are needed
        low, high = high, low
        for i in range(taps.starts[first], taps.starts[last]):
            low, high = min(low, taps.sources[i]), max(high, taps.sources[i] + 1)
        high = max(low, high)
    for left from 0 <= left < image.cols by FILTER_STRIP:
        width = min(FILTER_STRIP, image.cols - left)
        read_block(image, low, high - low, left, width, strip + low * FILTER_STRIP, FILTER_STRIP)
        for top from first <= top < last by LANES:
            height = min(LANES, taps.count - top)
            for i in range(LANES):  # the last row fills up an incomplete square
                apply_taps(taps, top + min(i, height - 1), strip, squares + i, LANES)
            for v in range(FILTER_VECTORS):
                transpose(squares + v * LANES)
            for j in range(width):
                if height == LANES:
                    store(out + (left + j) * taps.count + top, squares[j])
                else:
                    for i in range(height):
                        out[(left + j) * taps.count + top + i] = lane(squares[j], i)


cdef void filter_and_transpose(
    const Matrix* image, const SparseRows* taps, double* strip, double* out
) noexcept nogil:
    """out = (taps @ image)'. Bands help reading and hinder writing, so they suit shrinking."""
    cdef index bands = max(image.rows // FILTER_BAND, 1) if image.rows > 2 * taps.count else 1
    cdef index first
    cdef index step = round_up(ceil_div(taps.count, bands), PAD)
    for first from 0 <= first < taps.count by step:
        filter_band(image, taps, first, min(first + step, taps.count), strip, out)


cdef void filter_both_ways(
    const FilterJob* job, const Matrix* image, double* out, Worker* worker
) noexcept nogil:
    cdef double* strip = job.strips + worker.number * job.strip_size
    cdef double* between = job.halfway + worker.number * job.halfway_size
    cdef Matrix half_done = doubles(between, image.cols, job.down.count, job.down.count)
    filter_and_transpose(image, &job.down, strip, between)
    filter_and_transpose(&half_done, &job.across, strip, out)


cdef inline Matrix image_number(const FilterJob* job, index n) noexcept nogil:
    cdef Matrix image = job.first_image
    image.data += n * job.image_step
    return image


cdef SparseRows sparse_rows(
    const index[::1] starts, const index[::1] sources, const double[::1] weights
) noexcept:
    return SparseRows(starts.shape[0] - 1, &starts[0], &sources[0], &weights[0])


cdef FilterJob filter_job(Caller caller, images, down, across, out, index maps) except *:
    """For `maps` results from each image."""
    cdef index count = len(images), workers = min(count, caller.worker.team_size)
    cdef FilterJob job
    job.first_image, job.image_step = view(images[0]), images.strides[0]
    job.down = sparse_rows(down[0], down[1], down[2])
    job.across = sparse_rows(across[0], across[1], across[2])
    job.result_size = job.down.count * job.across.count
    job.out = output(out, count * maps * job.result_size)
    job.strip_size = max(job.first_image.rows, job.first_image.cols) * FILTER_STRIP
    job.halfway_size = round_up(job.first_image.cols * job.down.count, PAD)
    job.strips = caller.allocate(workers * job.strip_size)
    job.halfway = caller.allocate(workers * job.halfway_size)
    # Lanes past a narrow strip's end are computed and dropped. Stray bits there could be slow.
    clear(job.strips, workers * job.strip_size)
    job.work = <double>count * maps * job.first_image.rows * job.first_image.cols
    job.work = FILTER_MOVE_COST * (job.work + count * maps * job.result_size)
    return job


cdef int filter_image(void* context, index n, Worker* worker) except -1 nogil:
    cdef FilterJob* job = <FilterJob*>context
    cdef Matrix image = image_number(job, n)
    filter_both_ways(job, &image, job.out + n * job.result_size, worker)
    return 0


def separable_filter(images, down, across, out):
    cdef Caller caller = Caller()
    cdef index count = len(images)
    cdef FilterJob job
    if count:
        job = filter_job(caller, images, down, across, out, 1)
        with nogil:
            parallel_for(filter_image, &job, count, job.work, &caller.worker)
