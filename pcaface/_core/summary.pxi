# One pass over a matrix for its column sums and its largest magnitude.

cdef enum:
    SUMMARY_BLOCK = 4096  # doubles converted at once, to stay in the L1 cache
    SUMMARY_STRIP = 1024

cdef struct Summary:
    Matrix values
    double* sums
    double* reaches  # one for each strip


cdef int summarise_strip(void* context, index strip, Worker* worker) except -1 nogil:
    cdef Summary* job = <Summary*>context
    cdef index left = strip * SUMMARY_STRIP, cols = min(SUMMARY_STRIP, job.values.cols - left)
    cdef index width = round_up(cols, LANES), height = SUMMARY_BLOCK // round_up(cols, PAD)
    cdef index top, rows, i, j
    cdef double* block = worker.scratch
    cdef double* sums = block + SUMMARY_BLOCK
    cdef vec reach = splat(0), total, largest
    clear(sums, width)
    for top from 0 <= top < job.values.rows by height:
        rows = min(height, job.values.rows - top)
        read_block(&job.values, top, rows, left, cols, block, width)
        for j from 0 <= j < width by LANES:
            total = largest = splat(0)
            for i in range(rows):
                total += load(block + i * width + j)
                largest = maximum(largest, magnitude(load(block + i * width + j)))
            store(sums + j, load(sums + j) + total)
            reach = maximum(reach, largest)
    copy(job.sums + left, sums, cols)
    job.reaches[strip] = largest_lane(reach)
    return 0


def summarise(values, origin, sums):
    cdef Caller caller = Caller()
    cdef Matrix m = view(values, origin)
    cdef index strips = ceil_div(m.cols, SUMMARY_STRIP)
    cdef Summary job = Summary(m, output(sums, m.cols), caller.allocate(strips))
    with nogil:
        parallel_for(summarise_strip, &job, strips, 4.0 * m.rows * m.cols, &caller.worker)
    return largest_signed(job.reaches, strips, 1)


def all_finite(values):
    cdef index size = values.size, j
    cdef const double* x = output(values, size)
    cdef index faults = 0
    for j in range(size):
        faults += not fabs(x[j]) < INFINITY
    return faults == 0
