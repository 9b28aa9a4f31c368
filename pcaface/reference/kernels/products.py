"""Matrix products, and sums over a matrix."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

product_depth = 256  # `product` sums in runs of this many terms, which bounds its rounding


def shifted(matrix: Array, origin: Array | None) -> Array:
    return matrix.astype(np.float64) - (0 if origin is None else origin)


@np.errstate(all="ignore")
def product(
    a: Array,
    a_origin: Array | None,
    b: Array,
    b_origin: Array | None,
    start: Array | None,
    start_origin: Array | None,
    out: Array,
    *,
    subtract: bool,
    symmetric: bool,
    single: bool,
) -> None:
    """out = a b, or start + a b, or start - a b, each matrix less its origin. `start` may be `out`.

    `symmetric` promises that the result is, so that half of it need not be computed. With `single`,
    each run of terms is multiplied and summed in float32.
    """
    a, b, result = shifted(a, a_origin), shifted(b, b_origin), np.zeros(out.shape)
    if single:
        a, b = a.astype(np.float32), b.astype(np.float32)
    for first in range(0, len(b), product_depth):
        result += a[:, first : first + product_depth] @ b[first : first + product_depth]
    if start is not None:
        result = shifted(start, start_origin) + (-result if subtract else result)
    out[:] = result


def scatter_product(rows: Array, origin: Array, vectors: Array, out: Array) -> None:
    """out = V X' X, where X is `rows` less its origin, and V is 8 `vectors` of float64."""
    out[:] = vectors @ shifted(rows, origin).T @ shifted(rows, origin)


@np.errstate(all="ignore")
def to_pixels(values: Array, levels: Array, out: Array) -> bool:
    """Find contiguous uint8 with levels[out] == values, and return whether there are such.

    The 256 levels rise from zero in steps that are equal to rounding.
    """
    out[:] = np.rint(values * (255 / levels[255]))
    return bool((levels[out] == values).all())


def add_pixel_gram(pixels: Array, out: Array) -> None:
    """Add X X' for uint8 X, exactly: float64 holds every whole number up to 2^53."""
    out += pixels.astype(np.int64) @ pixels.astype(np.int64).T


@np.errstate(all="ignore")
def summarise(values: Array, origin: Array | None, sums: Array) -> float:
    """Store the column sums of values - origin, and return its largest magnitude."""
    sums[:] = shifted(values, origin).sum(axis=0)
    return float(np.abs(shifted(values, origin)).max(initial=0))


def centre_gram(matrix: Array, *, whole: bool) -> None:
    """Turn each x_i . x_j into (x_i - m) . (x_j - m), where m is the mean of the samples.

    That subtracts u_i + u_j, with u_i = x_i . m - m . m / 2. `whole` rounds u to whole numbers.
    """
    offsets = matrix.mean(axis=1) - matrix.mean() / 2
    offsets = np.rint(offsets) if whole else offsets
    matrix -= offsets[:, None] + offsets


def all_finite(values: Array) -> bool:
    """For a contiguous float64 array of any shape."""
    return bool(np.isfinite(values).all())


def dot_products(a: Array, b: Array, out: Array) -> None:
    """out = a b', which may be summed in float32. `a` is float32, and `b` float32 or uint8."""
    columns = b.T.astype(np.float64)
    for i, row in enumerate(a):  # one at a time, so that no row depends on the others
        out[i] = row @ columns
