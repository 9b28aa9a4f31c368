"""The filter kernels in textbook NumPy: the specification of `_core/filters.pxi`."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

__all__ = ["pool_edges", "separable_filter"]

SparseRows = tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.float64]]


def separable_filter(
    images: NDArray[Any], down: SparseRows, across: SparseRows, out: NDArray[np.float64]
) -> None:
    """out[n] = D images[n] A', where D filters down the columns and A across the rows.

    Each matrix is given as (starts, sources, weights): its row i has the entries
    weights[starts[i]:starts[i + 1]] in the columns sources[starts[i]:starts[i + 1]].
    """

    def filter_and_transpose(stack: NDArray[Any], matrix: SparseRows) -> NDArray[np.float64]:
        starts, sources, weights = matrix
        result = np.empty((len(stack), stack.shape[2], len(starts) - 1))
        for i in range(len(starts) - 1):
            taps = slice(starts[i], starts[i + 1])
            result[:, :, i] = weights[taps] @ stack[:, sources[taps], :]
        return result

    out[...] = filter_and_transpose(filter_and_transpose(images, down), across)


def pool_edges(
    rightward: NDArray[np.float64],
    downward: NDArray[np.float64],
    directions: NDArray[np.float64],
    saturation: float,
    down: SparseRows,
    across: SparseRows,
    out: NDArray[np.float64],
) -> None:
    """out[n, k] = the `separable_filter` of image n's votes for direction k.

    The slopes are contiguous stacks, and each direction is a unit row (right, down). A pixel's vote
    is the length s of its gradient, times cos^5 of the angle to the direction if that is positive.
    Unless `saturation` is 0, s first becomes s / (s + saturation * the image's mean s).
    """
    tiny = np.finfo(np.float64).tiny  # keeps 0 / 0 at 0
    strength = weight = np.hypot(rightward, downward)
    if saturation:
        weight = strength / (strength + saturation * strength.mean((1, 2), keepdims=True) + tiny)
    for k, (x, y) in enumerate(directions):
        cosine = (x * rightward + y * downward) / np.maximum(strength, tiny)
        separable_filter(weight * np.maximum(cosine, 0) ** 5, down, across, out[:, k])
