# Edge maps are pooled as they are made, one direction at a time, so they never leave the cache.

cdef enum:
    EDGE_MAPS = 4  # the two components of a unit gradient, its weight, and one direction's votes

cdef struct EdgeJob:
    FilterJob pooling  # its images are the slopes to the right
    const double* downward
    const double* directions
    index n_directions, padded_pixels
    double saturation
    double* maps  # for each worker, EDGE_MAPS of `padded_pixels`


cdef int pool_edges_of_image(void* context, index n, Worker* worker) except -1 nogil:
    cdef EdgeJob* job = <EdgeJob*>context
    cdef Matrix image = image_number(&job.pooling, n)
    cdef index size = job.padded_pixels, pixels = image.rows * image.cols, i, k
    cdef Arena maps = arena_at(job.maps + worker.number * EDGE_MAPS * size)
    cdef double* right = take(&maps, size)
    cdef double* down = take(&maps, size)
    cdef double* weights = take(&maps, size)
    cdef double* votes = take(&maps, size)
    cdef double* out = job.pooling.out + n * job.n_directions * job.pooling.result_size
    cdef Matrix vote_map = doubles(votes, image.rows, image.cols, image.cols)
    cdef vec x, y, strength, inverse, cosine, total = splat(0), half_way
    clear(right, size)
    clear(down, size)
    copy(right, row_of(&image, 0), pixels)
    copy(down, job.downward + n * pixels, pixels)

    for i from 0 <= i < size by LANES:
        x, y = load(right + i), load(down + i)
        strength = square_root(x * x + y * y)
        inverse = splat(1) / maximum(strength, splat(DBL_MIN))
        store(right + i, x * inverse)
        store(down + i, y * inverse)
        store(weights + i, strength)
        total += strength
    if job.saturation:
        half_way = splat(job.saturation * lane_sum(total) / pixels + DBL_MIN)
        for i from 0 <= i < size by LANES:
            store(weights + i, load(weights + i) / (load(weights + i) + half_way))

    for k in range(job.n_directions):
        x, y = splat(job.directions[2 * k]), splat(job.directions[2 * k + 1])
        for i from 0 <= i < size by LANES:
            cosine = maximum(x * load(right + i) + y * load(down + i), splat(0))
            store(votes + i, (cosine * cosine) * (cosine * cosine) * (cosine * load(weights + i)))
        filter_both_ways(&job.pooling, &vote_map, out + k * job.pooling.result_size, worker)
    return 0


def pool_edges(
    rightward, const double[:, :, ::1] downward, const double[:, ::1] directions,
    double saturation, down, across, out,
):
    cdef Caller caller = Caller()
    cdef index count = downward.shape[0]
    cdef EdgeJob job
    if count:
        job.downward, job.saturation = &downward[0, 0, 0], saturation
        job.directions, job.n_directions = &directions[0, 0], directions.shape[0]
        job.padded_pixels = round_up(downward.shape[1] * downward.shape[2], PAD)
        job.pooling = filter_job(caller, rightward, down, across, out, job.n_directions)
        job.maps = caller.allocate(
            min(count, caller.worker.team_size) * EDGE_MAPS * job.padded_pixels
        )
        with nogil:
            parallel_for(pool_edges_of_image, &job, count, job.pooling.work, &caller.worker)
