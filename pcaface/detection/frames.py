"""Where a face is: its centre, size and tilt, as two complex numbers.

A point of a picture is x + iy, with y downwards and the picture's corner at 0. A frame is the
similarity transform u -> centre + axis * u, from a unit box round an upright face to the picture.
So |axis| is the side of the face's box, and its angle is the roll of the head.
"""

from __future__ import annotations

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from pcaface import _backend
from pcaface._arrays import Array, Floats, Shape

Points: TypeAlias = NDArray[np.complex128]  # (n, 5): eyes, nose and mouth corners, left ones first
Frames: TypeAlias = NDArray[np.complex128]  # (n, 2): centre and axis

MEAN_POINTS = np.array([-0.2 - 0.17j, 0.2 - 0.17j, 0.05j, -0.16 + 0.24j, 0.16 + 0.24j])
_AXIS = (MEAN_POINTS - MEAN_POINTS.mean()).conj() / (len(MEAN_POINTS) * MEAN_POINTS.var())
_FIT = np.array([1 / len(MEAN_POINTS) - MEAN_POINTS.mean() * _AXIS, _AXIS])


def fit_frames(points: Points) -> Frames:
    """The frames that carry `MEAN_POINTS` nearest to these points, by least squares."""
    return np.asarray((points[:, None] * _FIT).sum(axis=2))


def to_picture(frames: Frames, points: Points) -> Points:
    return frames[:, :1] + frames[:, 1:] * points


def to_frame(frames: Frames, points: Points) -> Points:
    return (points - frames[:, :1]) / frames[:, 1:]


def resample(
    picture: Floats, frames: Frames, shape: Shape, *, extend: bool, out: Floats | None = None
) -> Floats:
    """An upright crop of each frame's box, which fills the crop's width.

    Beyond the picture its edge pixels go on if `extend`, and otherwise the crop holds NaN.
    """
    if min(picture.shape) < 2:  # the kernel reads pairs of rows and columns
        picture = np.pad(picture, [(0, 1), (0, 1)], "edge")
    height, width = shape
    grids = frames * (1, 1 / width)
    grids[:, 0] -= grids[:, 1] * complex(width - 1, height - 1) / 2 + (0.5 + 0.5j)
    crops = np.empty((len(frames), height, width)) if out is None else out
    _backend.kernels.warp(picture, grids.view(float), extend, crops)
    return crops


def overlaps(frame: Array, others: Frames) -> Floats:
    """The share of the smaller box that each of the others has in common with this one."""
    side, sides, apart = abs(frame[1]), np.abs(others[:, 1]), others[:, 0] - frame[0]
    smaller = np.minimum(side, sides)
    common = ((side + sides) / 2 - np.abs([apart.real, apart.imag])).clip(0, smaller)
    return np.asarray(common[0] * common[1] / smaller**2)
