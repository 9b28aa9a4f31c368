"""Separable linear filters: one sparse matrix down the columns, another across the rows.

Boundary rules, downsampling and cascades of levels are all folded into the matrices, so a single
kernel serves the wavelet transform, its inverse, blurring and shrinking.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pcaface import _backend
from pcaface._arrays import for_kernels


class AxisFilter(NamedTuple):
    """A matrix in compressed rows: output i is a weighted sum of the samples at some sources."""

    starts: NDArray[np.intp]
    sources: NDArray[np.intp]
    weights: NDArray[np.float64]
    n_inputs: int

    @property
    def n_outputs(self) -> int:
        return len(self.starts) - 1

    @property
    def rows(self) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.float64]]:
        """The matrix as the kernels take it."""
        return self.starts, self.sources, self.weights

    @classmethod
    def from_taps(
        cls, targets: ArrayLike, sources: ArrayLike, weights: ArrayLike, shape: tuple[int, int]
    ) -> AxisFilter:
        """Sum the taps ``output[target] += weight * input[source]``, whose arrays broadcast.

        Taps with a target outside `shape`, which is (outputs, inputs), are dropped.
        """
        n_outputs, n_inputs = shape
        rows, columns, values = (a.ravel() for a in np.broadcast_arrays(targets, sources, weights))
        kept = (rows >= 0) & (rows < n_outputs) & (values != 0)
        cells, cell_of_tap = np.unique(rows[kept] * n_inputs + columns[kept], return_inverse=True)
        starts = np.searchsorted(cells, np.arange(n_outputs + 1) * n_inputs)
        sums = np.bincount(cell_of_tap, values[kept]).astype(np.float64)
        return cls(starts, (cells % n_inputs).astype(np.intp), sums, n_inputs)

    def then(self, second: AxisFilter) -> AxisFilter:
        """The one filter that equals this one followed by `second`: the matrix product."""
        # Each tap of the second filter reads one of our outputs, and so all of that output's taps.
        counts = np.diff(self.starts)[second.sources]
        position = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
        ours = np.repeat(self.starts[second.sources], counts) + position
        targets = np.repeat(np.arange(second.n_outputs), np.diff(second.starts))
        return self.from_taps(
            np.repeat(targets, counts),
            self.sources[ours],
            np.repeat(second.weights, counts) * self.weights[ours],
            (second.n_outputs, self.n_inputs),
        )


def reflected(positions: NDArray[Any], length: int) -> NDArray[np.intp]:
    """Fold positions into range(length), as if the signal went on ``... b a | a b c | c b ...``."""
    phase = positions % (2 * length)
    return np.asarray(np.minimum(phase, 2 * length - 1 - phase), np.intp)


def apply_filters(
    images: NDArray[Any], down: AxisFilter, across: AxisFilter
) -> NDArray[np.float64]:
    """Filter the last two axes of a real array."""
    if images.shape[-2:] != (down.n_inputs, across.n_inputs):  # the kernel trusts the sources
        raise ValueError(f"the filters do not fit images of shape {images.shape[-2:]}")
    stack = for_kernels(images.reshape(-1, down.n_inputs, across.n_inputs))
    out = np.empty((len(stack), down.n_outputs, across.n_outputs))
    _backend.kernels.separable_filter(stack, down.rows, across.rows, out)
    return out.reshape(images.shape[:-2] + out.shape[1:])
