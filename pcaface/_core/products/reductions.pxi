# Single passes over a matrix: its column sums and size, and whether it holds 8-bit pixels.

cdef enum:
    PATCH_COLS = 1024
    PATCH_ROWS = 4096    # a task's share, fixed so that the sums do not depend on the threads
    CACHED_DOUBLES = 4096  # converted at once, to stay in the L1 cache

cdef struct Pass:
    Matrix values
    double* sums     # a row for each band of PATCH_ROWS
    double* maxima   # the largest magnitude in each patch
    uint8_t* pixels
    const double* levels  # the value that each of the 256 pixels stands for
    atomic_llong misfits

cdef struct Patch:
    index top, bottom, left, cols
    index width, height  # of the blocks in which it is read


cdef inline index patch_count(const Matrix* m) noexcept nogil:
    return ceil_div(m.rows, PATCH_ROWS) * ceil_div(m.cols, PATCH_COLS)


cdef inline Patch patch_of(const Matrix* m, index task) noexcept nogil:
    cdef index across = ceil_div(m.cols, PATCH_COLS)
    cdef index top = task // across * PATCH_ROWS, left = task % across * PATCH_COLS
    cdef index cols = min(PATCH_COLS, m.cols - left), width = round_up(cols, LANES)
    return Patch(
        top, min(top + PATCH_ROWS, m.rows), left, cols, width,
        round_up(CACHED_DOUBLES // round_up(cols, PAD), PAD),
    )


cdef int summarise_patch(void* context, index task, Worker* worker) except -1 nogil:
    cdef Pass* job = <Pass*>context
    cdef Patch p = patch_of(&job.values, task)
    cdef index top, rows, i, j
    cdef Arena scratch = arena_at(worker.scratch)
    cdef double* sums = take(&scratch, p.width)
    cdef double* block = take(&scratch, p.height * p.width)
    cdef vec max_abs = splat(0), total, largest
    clear(sums, p.width)
    for top from p.top <= top < p.bottom by p.height:
        rows = min(p.height, p.bottom - top)
        read_block(&job.values, top, rows, p.left, p.cols, block, p.width)
        for j from 0 <= j < p.width by LANES:
            total = largest = splat(0)
            for i in range(rows):
                total += load(block + i * p.width + j)
                largest = maximum(largest, magnitude(load(block + i * p.width + j)))
            store(sums + j, load(sums + j) + total)
            max_abs = maximum(max_abs, largest)
    copy(job.sums + p.top // PATCH_ROWS * job.values.cols + p.left, sums, p.cols)
    job.maxima[task] = largest_lane(max_abs)
    return 0


def summarise(values, origin, out):
    cdef Caller caller = Caller()
    cdef Pass job
    job.values = view(values, origin)
    cdef index cols = job.values.cols, bands = ceil_div(job.values.rows, PATCH_ROWS), band, j
    cdef index patches = patch_count(&job.values)
    cdef double* sums = output(out, cols)
    job.maxima = caller.allocate(patches)
    job.sums = caller.allocate(bands * cols) if bands > 1 else sums
    with nogil:
        clear(sums, cols)
        parallel_for(summarise_patch, &job, patches, 4.0 * job.values.rows * cols, &caller.worker)
        for band in range(bands if bands > 1 else 0):
            for j in range(cols):
                sums[j] += job.sums[band * cols + j]
    return largest_signed(job.maxima, patches, 1)


cdef int convert_patch(void* context, index task, Worker* worker) except -1 nogil:
    cdef Pass* job = <Pass*>context
    cdef Patch p = patch_of(&job.values, task)
    cdef index i, j
    cdef int misfits = 0
    cdef const double* levels = job.levels
    cdef double scale = 255 / levels[255], place
    cdef const double* row
    cdef uint8_t* pixels
    for i in range(p.top, p.bottom):
        if atomic_load(&job.misfits):
            break
        row = run_of(&job.values, i, p.left, p.cols, worker.scratch)
        prefetch_run(&job.values, i + 1, p.left, p.cols)
        pixels = job.pixels + i * job.values.cols + p.left
        for j in range(p.cols):
            place = row[j] * scale + 0.5
            pixels[j] = <uint8_t><int>(place if fabs(place) < 256 else 0)
        for j in range(p.cols):
            misfits |= levels[pixels[j]] != row[j]
        if misfits:
            atomic_store(&job.misfits, 1)
    return 0


def to_pixels(values, levels, out):
    cdef Caller caller = Caller()
    cdef Pass job
    cdef Matrix m = view(values), target = view(out)
    if target.kind != UINT8 or out.shape != values.shape or not out.flags.c_contiguous:
        raise ValueError("expected a contiguous uint8 array of the same shape")
    job.values, job.levels, job.pixels = m, output(levels, 256), <uint8_t*>target.data
    atomic_store(&job.misfits, 0)
    with nogil:
        parallel_for(convert_patch, &job, patch_count(&m), 4.0 * m.rows * m.cols, &caller.worker)
    return atomic_load(&job.misfits) == 0


def all_finite(values):
    cdef index size = values.size, j
    cdef const double* x = output(values, size)
    cdef index faults = 0
    for j in range(size):
        faults += not fabs(x[j]) < INFINITY
    return faults == 0
