"""The third stage: does the aligned crop lie nearer the subspace of faces or that of false alarms?

The score is a quadratic form in the K-L coefficients of the crop's histograms, as the logarithm of
the ratio of two Gaussian densities would be (Moghaddam and Pentland, 1997). It is learnt by
logistic regression and stored diagonalised. Energy along an axis with a positive eigenvalue speaks
for a face, and along one with a negative eigenvalue against.
"""

from typing import NamedTuple

import numpy as np

from pcaface._arrays import Array, Floats, Indices
from pcaface.detection.frames import Frames
from pcaface.detection.pyramid import Pyramid
from pcaface.linalg import dot_products

VIEWS = (48, 1.1), (32, 1.6)  # pixels and face boxes across: the face, and the whole head


def describe_views(pyramid: Pyramid, frames: Frames, pictures: Indices | None = None) -> Array:
    return np.concatenate([pyramid.describe(frames, *view, pictures) for view in VIEWS], axis=1)


class Verifier(NamedTuple):
    """score(x) = sum of eigenvalue * (axis . x + offset)^2, less the threshold."""

    axes: Array  # float32
    offsets: Floats
    eigenvalues: Floats
    threshold: float

    def scores(self, features: Array) -> Floats:
        coefficients = dot_products(features, self.axes) + self.offsets
        return np.asarray((self.eigenvalues * coefficients**2).sum(axis=1) - self.threshold)
