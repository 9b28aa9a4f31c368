# Centring samples, given only their Gram matrix. With m their mean,
#
#     (x_i - m) . (x_j - m) = x_i . x_j - u_i - u_j,    where u_i = x_i . m - m . m / 2.

cdef struct Centring:
    Matrix gram
    double* ones
    double* offsets  # u


cdef int average_row(void* context, index i, Worker* worker) except -1 nogil:
    cdef Centring* job = <Centring*>context
    job.offsets[i] = dot(row_of(&job.gram, i), job.ones, job.gram.cols) / job.gram.cols
    return 0


cdef int centre_row(void* context, index i, Worker* worker) except -1 nogil:
    cdef Centring* job = <Centring*>context
    cdef double* row = row_of(&job.gram, i)
    cdef double own = job.offsets[i]
    cdef index j
    for j in range(job.gram.cols):
        row[j] -= own + job.offsets[j]
    return 0


def centre_gram(matrix, *, bint whole):
    cdef Caller caller = Caller()
    cdef Centring job
    job.gram = view(matrix)
    cdef index n = job.gram.rows, i
    cdef double half_square
    require_doubles(&job.gram, n, n)
    job.ones = caller.allocate(2 * n)
    job.offsets = job.ones + n
    with nogil:
        for i in range(n):
            job.ones[i] = 1
        parallel_for(average_row, &job, n, 1.0 * n * n, &caller.worker)
        half_square = dot(job.offsets, job.ones, n) / (2 * n)
        for i in range(n):
            job.offsets[i] -= half_square
            if whole:
                job.offsets[i] = rint(job.offsets[i])
        parallel_for(centre_row, &job, n, 1.0 * n * n, &caller.worker)
