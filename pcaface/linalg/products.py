"""Products and sums that convert and centre their input on the way, so that it is never copied."""

import numpy as np

from pcaface import _backend
from pcaface._arrays import EPS, Array, Floats, for_kernels, require_finite

CANNOT_OVERFLOW = 2.0**480  # sums of squares of smaller numbers stay in range


def product(
    a: Array,
    b: Array,
    *,
    a_origin: Floats | None = None,
    b_origin: Floats | None = None,
    start: Array | None = None,
    start_origin: Floats | None = None,
    out: Floats | None = None,
    sign: int = 0,
    symmetric: bool = False,
    single: bool = False,
) -> Floats:
    """(a - a_origin) @ (b - b_origin) in float64. A row does not depend on the rows beside it.

    Parameters
    ----------
    a, b : 2-D arrays with any strides
    a_origin, b_origin : contiguous float64, shaped as one row or one column of `a` or `b`
    start, start_origin : what `sign` adds to or subtracts from, if not `out`
    out : float64 with contiguous rows, overlapping neither `a` nor `b`
    sign : 1 to add the product, -1 to subtract it, 0 to store it
    symmetric : a promise that the result is, which halves the work
    single : round the centred factors to float32, which halves the work too
    """
    if out is None:
        out = np.empty((a.shape[0], b.shape[1]))
    if sign:
        start = out if start is None else for_kernels(start)
    a, b = for_kernels(a), for_kernels(b)
    if a_origin is not None:
        a_origin = for_kernels(a_origin)
    if b_origin is not None:
        b_origin = for_kernels(b_origin)
    if start_origin is not None:
        start_origin = for_kernels(start_origin)
    _backend.kernels.product(
        a, a_origin, b, b_origin, start, start_origin, out,
        subtract=sign < 0, symmetric=symmetric, single=single,
    )  # fmt: skip
    return out


def dot_products(a: Array, b: Array) -> Floats:
    """a @ b.T, summed in float32: quicker than `product` for a few rows against a large table.

    `b` is not copied if its rows are contiguous float32 or uint8. A row of the result does not
    depend on the rows beside it.
    """
    if b.dtype not in (np.float32, np.uint8) or b.strides[1] != b.itemsize:
        b = np.ascontiguousarray(b, np.float32)
    out = np.empty((len(a), len(b)))
    _backend.kernels.dot_products(for_kernels(np.asarray(a, np.float32, "C")), for_kernels(b), out)
    return out


def summarise(rows: Array, origin: Floats | None, name: str) -> tuple[Floats, float]:
    """The column sums of rows - origin, and its largest magnitude. NaN and infinity raise."""
    sums = np.empty(rows.shape[1])
    max_abs = _backend.kernels.summarise(
        for_kernels(rows), None if origin is None else for_kernels(origin)[None], sums
    )
    require_no_overflow(sums, f"the sum of {name}", **{name: rows})
    return sums, max_abs


def require_no_overflow(result: Array, what: str, **inputs: Array) -> None:
    """Check a result in place of its larger inputs: a NaN or an infinity in them spreads to it."""
    if not _backend.kernels.all_finite(result):
        for name, values in inputs.items():
            require_finite(values, name)
        raise ValueError(f"{what} would overflow float64: scale the input down")


def may_overflow(**matrices: Array) -> bool:
    """Whether sums of their products could. If not, a result larger than they needs no check."""
    sizes = (summarise(m, None, name)[1] for name, m in matrices.items() if m.dtype.kind == "f")
    return max(sizes, default=0) >= CANNOT_OVERFLOW  # integers are finite, and far smaller


def product_rounding(terms: int) -> float:
    """The relative error of a sum of `terms` products: half an eps for each addition in a chain.

    The kernel sums in runs, and then adds up the runs. Flat images come close to this bound.
    """
    run = _backend.kernels.product_depth
    return (run + terms / run) / 2 * EPS


def inverse_factor(matrix: Floats) -> Floats:
    """W with W' matrix W = I, from a Cholesky factor: rows @ W whitens by `matrix`."""
    factor = np.empty(matrix.shape)
    matrix = for_kernels(np.ascontiguousarray(matrix))
    if not _backend.kernels.inverse_factor(matrix, factor):
        raise np.linalg.LinAlgError("the matrix is not positive definite")
    return factor
