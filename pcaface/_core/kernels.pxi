"""The compiled kernels. Each public function keeps the contract of its twin in reference/."""

from cpython.buffer cimport (
    PyBUF_C_CONTIGUOUS,
    PyBUF_RECORDS_RO,
    PyBUF_WRITABLE,
    PyBuffer_Release,
    PyObject_GetBuffer,
)
from libc.float cimport DBL_EPSILON, DBL_MIN
from libc.math cimport INFINITY, NAN, copysign, fabs, frexp, ldexp, rint, sqrt
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memcpy, memset

from pcaface._core.runtime.simd cimport *

import numpy as np

ctypedef Py_ssize_t index

instruction_set = INSTRUCTION_SET.decode()

# Each file uses only those above it. Strided loops are written `for j from a <= j < b by step`,
# since Cython compiles `range` to C only when the step is a literal.
include "runtime/rows.pxi"
include "runtime/arena.pxi"
include "runtime/threads.pxi"
include "runtime/matrix.pxi"
include "products/reductions.pxi"
include "products/micro_kernel.pxi"
include "products/lookahead.pxi"
include "products/gemm.pxi"
include "products/scatter_product.pxi"
include "products/dot_products.pxi"
include "products/pixel_gram.pxi"
include "products/centring.pxi"
include "distances/squared.pxi"
include "distances/order.pxi"
include "distances/screen.pxi"
include "distances/neighbours.pxi"
include "eigen/gram_schmidt.pxi"
include "eigen/work_matrix.pxi"
include "eigen/cholesky.pxi"
include "jacobi/rotation.pxi"
include "jacobi/two_sided.pxi"
include "tridiagonal/householder.pxi"
include "tridiagonal/qr.pxi"
include "tridiagonal/secular.pxi"
include "tridiagonal/divide_and_conquer.pxi"
include "jacobi/one_sided.pxi"
include "jacobi/blocks.pxi"
include "jacobi/sweeps.pxi"
include "eigen/driver.pxi"
include "eigen/stacks.pxi"
include "image/filters.pxi"
include "image/edges.pxi"
include "image/warp.pxi"
include "image/histograms.pxi"
include "image/scan.pxi"
