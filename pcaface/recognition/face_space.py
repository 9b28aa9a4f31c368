"""The universal face space: Fisherfaces learnt once, by `training/`, from thousands of strangers.

A gallery of a few people cannot teach how faces vary. This linear map does it for every gallery.
It takes the description of an aligned face to two sets of coordinates:

identity
    Discriminant directions, scaled so that one person's pictures vary by 1 along each.
conditions
    The leading principal components, which mostly describe pose, light and framing.
"""

import zlib
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pcaface._arrays import Array, Floats, batches
from pcaface.detection.frames import Points
from pcaface.linalg import dot_products
from pcaface.recognition.features.aligned_face import describe_parts
from pcaface.recognition.features.vectors import lengths

SPACE_FILE = Path(__file__).with_name("face_space.npz")
N_IDENTITY, N_CONDITIONS = 640, 32
N_COORDINATES = N_IDENTITY + N_CONDITIONS
IDENTITY, CONDITIONS = slice(N_IDENTITY), slice(N_IDENTITY, N_COORDINATES)
ZERO_LEVEL = 128  # the byte that stands for a weight of zero
CROPS_AT_ONCE = 8  # their maps stay in the cache


class FaceSpace(NamedTuple):
    """Coordinate k is steps[k] * (levels[k] - ZERO_LEVEL) . (part_weights * description - mean)."""

    part_weights: Floats
    mean: Floats
    levels: Array  # uint8
    steps: Floats

    def coordinates(self, crops: Array, points: Points) -> Floats:
        """Identity in units of a typical face's length, then conditions as direction cosines."""
        descriptions = np.empty((len(crops), len(self.mean)))
        for part in batches(len(crops), 1, CROPS_AT_ONCE):
            descriptions[part] = self.describe(crops[part], points[part])
        return self.project(descriptions)

    def describe(self, crops: Array, points: Points) -> Floats:
        parts = zip(self.part_weights, describe_parts(crops, points), strict=True)
        return np.hstack([weight * part for weight, part in parts])

    def project(self, descriptions: Array) -> Floats:
        centred = descriptions - self.mean
        sums = dot_products(centred, self.levels) - ZERO_LEVEL * centred.sum(axis=1, keepdims=True)
        sums *= self.steps
        sums[:, CONDITIONS] /= lengths(centred)[:, None]
        return np.asarray(sums)

    @property
    def checksum(self) -> int:
        """Tells a saved model whether its coordinates are still those of this space."""
        return zlib.crc32(self.steps.astype("<f8").tobytes())


@cache
def load_face_space() -> FaceSpace:
    with np.load(SPACE_FILE) as arrays:
        return FaceSpace(**arrays)
