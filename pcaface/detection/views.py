"""Faces from the front, half turned and in profile, each of which is aligned by weights of its own.

A face that looks left is read in a mirror, so every view is learnt and stored for one side only.
"""

from typing import NamedTuple, Self

import numpy as np

from pcaface._arrays import Array, Floats, Indices
from pcaface.detection.candidates import Candidates
from pcaface.detection.frames import Frames, Points, fit_poses, mirrored, to_picture
from pcaface.detection.pyramid import Pyramid

VIEW_LIMITS = np.radians([15, 35])  # of the yaw
N_VIEWS = len(VIEW_LIMITS) + 1
FRONTAL, HALF_TURNED, PROFILE = range(N_VIEWS)


def view_numbers(yaws: Floats) -> Indices:
    return VIEW_LIMITS.searchsorted(np.abs(yaws))


class Views(NamedTuple):
    """How some candidates are seen."""

    frames: Frames
    pictures: Indices
    is_mirrored: Array
    numbers: Indices

    @classmethod
    def of(cls, candidates: Candidates) -> Self:
        frames, yaws = fit_poses(candidates.places)
        return cls(frames, candidates.pictures, yaws < 0, view_numbers(yaws))

    def describe(self, pyramid: Pyramid, side: int, extent: float) -> Array:
        return pyramid.describe(self.frames, side, extent, self.pictures, self.is_mirrored)

    def to_picture(self, points: Points) -> Points:
        """From points in the frames, as they were read."""
        return to_picture(self.frames, self.reflect(points))

    def reflect(self, points: Points) -> Points:
        return np.where(self.is_mirrored[:, None], mirrored(points), points)
