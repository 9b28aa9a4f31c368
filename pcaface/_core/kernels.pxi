"""The compiled kernels. Each public function keeps the contract of its twin in reference.py."""

from cpython.buffer cimport (
    PyBUF_C_CONTIGUOUS,
    PyBUF_RECORDS_RO,
    PyBUF_WRITABLE,
    PyBuffer_Release,
    PyObject_GetBuffer,
)
from libc.float cimport DBL_EPSILON, DBL_MIN
from libc.math cimport INFINITY, NAN, copysign, fabs, frexp, ldexp, sqrt
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memcpy, memset

from pcaface._core.simd cimport *

import numpy as np

ctypedef Py_ssize_t index

instruction_set = INSTRUCTION_SET.decode()

# Each file uses only those above it. Strided loops are written `for j from a <= j < b by step`,
# since Cython compiles `range` to C only when the step is a literal.
include "rows.pxi"
include "pool.pxi"
include "matrix.pxi"
include "summary.pxi"
include "tile.pxi"
include "product.pxi"
include "pixel_gram.pxi"
include "screen.pxi"
include "search.pxi"
include "gram_schmidt.pxi"
include "work_matrix.pxi"
include "cholesky.pxi"
include "jacobi_lanes.pxi"
include "householder.pxi"
include "qr_steps.pxi"
include "secular.pxi"
include "start.pxi"
include "jacobi.pxi"
include "eigen.pxi"
include "stacks.pxi"
include "filters.pxi"
include "edges.pxi"
