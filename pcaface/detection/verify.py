"""The third stage: does the aligned crop lie nearer the subspace of faces or that of false alarms?

The score is a quadratic form in the K-L coefficients of the crop's histograms, as the logarithm of
the ratio of two Gaussian densities would be (Moghaddam and Pentland, 1997). It is learnt by
logistic regression, and has a low rank: energy in one small subspace speaks for a face, and energy
in another against. One form serves all views, which proved better than one for each.
"""

import math
from typing import NamedTuple

import numpy as np

from pcaface._arrays import Array, Floats
from pcaface.detection.candidates import Candidates
from pcaface.detection.pyramid import Pyramid
from pcaface.detection.views import Views
from pcaface.linalg import dot_products

HOPEFUL, CERTAIN = -2.5, 5  # between these scores, a second look may change the verdict


def describe_crops(pyramid: Pyramid, candidates: Candidates, crops: Floats) -> Array:
    views = Views.of(candidates)
    return np.hstack(
        [views.describe(pyramid, int(side), extent) for side, extent in crops.tolist()]
    )


class Verifier(NamedTuple):
    """With c = weights @ x + biases, the score is c[0] + |c[1:k+1]|^2 - |c[k+1:]|^2."""

    crops: Floats  # a row for each: its pixels, and its width in face boxes
    weights: Array  # (1 + 2 k, features) float32
    biases: Floats

    def scores(self, pyramid: Pyramid, candidates: Candidates) -> Floats:
        features = describe_crops(pyramid, candidates, self.crops)
        return quadratic_form(dot_products(features, self.weights) + self.biases)


class Prior(NamedTuple):
    """What each face's place adds to its score.

    A picture has far more small windows than large ones, and so more small false alarms. And what
    lies beyond its edge cannot speak against a face, so one with a point out there must be certain.
    """

    size_weight: float  # lost for each factor e by which a face is narrower than its picture

    def scores(self, pyramid: Pyramid, faces: Candidates, sides: Floats) -> Floats:
        height, width = pyramid.shape
        x, y = faces.places.real - width / 2, faces.places.imag - height / 2
        is_cut = ((np.abs(x) > width / 2) | (np.abs(y) > height / 2)).any(axis=1)
        return np.asarray(self.size_weight * log_shares(pyramid, sides) - CERTAIN * is_cut)


def log_shares(pyramid: Pyramid, sides: Floats) -> Floats:
    return np.asarray(np.log(np.minimum(sides / math.sqrt(math.prod(pyramid.shape)), 1)))


def quadratic_form(coefficients: Array) -> Floats:
    energies = (coefficients[:, 1:] ** 2).reshape(-1, 2, coefficients.shape[1] // 2).sum(axis=2)
    return np.asarray(coefficients[:, 0] + energies[:, 0] - energies[:, 1])
