"""The separable filter in textbook NumPy: the specification of `_core/filters.pxi`."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

__all__ = ["separable_filter"]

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
