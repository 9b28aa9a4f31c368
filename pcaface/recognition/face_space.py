"""The face space: what `training/` has learnt, once, from tens of thousands of strangers.

A gallery of a few people cannot teach how faces vary, so a linear map does it for every gallery.
It takes the description of an aligned face to an *encoding*:

identity
    A unit vector of discriminants (Fisherfaces). The cosine of two tells how alike the faces are.
conditions
    Direction cosines along the axes on which pose, light and camera move a description most.
length
    That of the identity before it was made 1. A face unlike all those in training lies far out.
cohort
    How high the likeness of this face to a stranger gets: a mean and a standard deviation. They
    are those of its best matches in the *cohort*, a crowd of synthetic faces of every kind.
"""

import json
import zlib
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pcaface._arrays import Array, Floats, batches, ignoring_underflow
from pcaface.detection.frames import Points
from pcaface.linalg import dot_products
from pcaface.recognition.features.aligned_face import describe
from pcaface.recognition.features.vectors import lengths, unit_rows

SPACE_FILE = Path(__file__).with_name("face_space.npz")
COEFFICIENTS_FILE = SPACE_FILE.with_name("coefficients.json")
N_IDENTITY, N_CONDITIONS = 640, 32
ENCODING: list[Any] = [
    ("identity", np.float32, N_IDENTITY),
    ("conditions", np.float32, N_CONDITIONS),
    ("length", np.float32),
    ("cohort", np.float32, 2),
]

ZERO_LEVEL = 128  # the byte that stands for zero
BEST_MATCHES = 50  # of the cohort: about the share of strangers that the threshold is about
ROUNDING = 1e-3  # of a cosine, by the float16 of an encoding
ALMOST_ONE = 1 - 1e-12
CROPS_AT_ONCE = 8  # their maps stay in the cache


class Coefficients(NamedTuple):
    """The numbers in the formulas of `score.py` and `threshold.py`, as `training/` fitted them."""

    usual_length: float
    conditions_weight: float
    detail_chance: float
    detail_weight: float
    likeness_at_zero: float
    likeness_per_score: float
    base: float
    tail_slope: float
    genuine_gain: float
    usual_genuine: float
    clear_genuine: float


class FaceSpace(NamedTuple):
    """Row k of the map is axis_steps[k] * (axes[k] - ZERO_LEVEL) * weights, about the `mean`."""

    mean: Floats
    weights: Floats
    axes: Array  # uint8: the identity's, and then the conditions'
    axis_steps: Floats
    cohort: Array  # uint8: face i is cohort_steps * (cohort[i] - ZERO_LEVEL)
    cohort_steps: Floats
    coefficients: Coefficients

    def project(self, described: Array) -> Array:
        """A record of `ENCODING` for each description. It depends on that one alone."""
        centred = (described - self.mean) * self.weights
        coordinates = level_products(centred, self.axes) * self.axis_steps
        identity, conditions = coordinates[:, :N_IDENTITY], coordinates[:, N_IDENTITY:]
        return self.encodings(identity, conditions / lengths(centred)[:, None], lengths(identity))

    @ignoring_underflow
    def encodings(self, identity: Array, conditions: Array, length: Array) -> Array:
        """Complete these with what the cohort tells of them."""
        made = np.empty(len(identity), ENCODING)
        made["identity"] = unit_rows(identity).astype(np.float16)  # as a file holds it
        made["conditions"], made["length"] = conditions, length
        cosines = level_products(made["identity"] * self.cohort_steps, self.cohort)
        cosines.partition(-BEST_MATCHES)
        best = likeness(np.sort(cosines[:, -BEST_MATCHES:]))
        # The cohort is blind where it has nobody. But an offset that takes a kind of face from the
        # usual length L to r gives any two of that kind a cosine of 1 - (L / r)^2.
        usual = self.coefficients.usual_length
        offset = likeness(1 - (usual / made["length"].clip(usual)) ** 2)
        made["cohort"][:, 0] = np.maximum(best.mean(axis=1), offset)
        made["cohort"][:, 1] = best.std(axis=1).clip(ROUNDING)
        return made

    @property
    def checksum(self) -> int:
        """Tells a saved model whether its encodings are still those of this space."""
        numbers = np.concatenate([self.axis_steps, self.cohort_steps, self.coefficients])
        return zlib.crc32(numbers.astype("<f8").tobytes())


@cache
def bundled() -> FaceSpace:
    coefficients = Coefficients(**json.loads(COEFFICIENTS_FILE.read_bytes()))
    with np.load(SPACE_FILE) as arrays:
        return FaceSpace(**arrays, coefficients=coefficients)


def descriptions(crops: Array, points: Points) -> Floats:
    parts = batches(len(crops), 1, CROPS_AT_ONCE)
    return np.concatenate([describe(crops[part], points[part]) for part in parts])


def likeness(cosines: Array) -> Floats:
    """Fisher's transformation, under which cosines vary as much near 1 as near 0.

    It is steep near 1, so every cosine that is 1 but for rounding is given the same value.
    """
    stretched = np.multiply(cosines, 1 + ROUNDING, dtype=np.float64)
    return np.arctanh(stretched.clip(-ALMOST_ONE, ALMOST_ONE))


def level_products(rows: Array, levels: Array) -> Floats:
    """rows @ (levels - ZERO_LEVEL).T, from the bytes as they are."""
    products = dot_products(rows, levels)
    products -= ZERO_LEVEL * rows.sum(axis=1, keepdims=True, dtype=float)
    return products
