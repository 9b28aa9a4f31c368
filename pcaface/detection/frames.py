"""Where a face is: its centre, size and tilt, as two complex numbers.

A point of a picture is x + iy, with y downwards and the picture's corner at 0. A frame is the
similarity transform u -> centre + axis * u, from a unit box round an upright face to the picture.
So |axis| is the side of the face's box, and its angle is the roll of the head.
"""

import math

import numpy as np
from numpy.typing import NDArray

from pcaface import _backend
from pcaface._arrays import Array, Floats, Indices, Shape

type Points = NDArray[np.complex128]  # (n, 5): eyes, nose and mouth corners, left ones first
type Frames = NDArray[np.complex128]  # (n, 2): centre and axis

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
    pictures: Array | list[Array],
    frames: Frames,
    shape: Shape,
    *,
    extend: bool,
    widest_step: float = math.inf,
) -> Floats:
    """An upright crop of each frame's box, from one picture or from a list with one for each.

    The box fills the crop's width. Beyond the picture its edge pixels go on if `extend`, and
    otherwise the crop holds NaN. Where the crop's pixels are over `widest_step` apart in the
    picture, each is the mean of several samples, since a single one would alias.
    """
    each = pictures if isinstance(pictures, list) else [pictures] * len(frames)
    crops = np.empty((len(frames), *shape))
    _backend.kernels.warp(
        each, np.ascontiguousarray(frames).view(float), widest_step, crops, extend=extend
    )
    return crops


def boxes(frames: Frames, shape: tuple[int, ...]) -> Indices:
    """(x, y, width, height) of each frame's box, in whole pixels and cut off at the edges."""
    centres, radii = frames[:, :1].view(float), np.abs(frames[:, 1:]) / 2
    limits = np.array([shape[-1], shape[-2]])
    low, high = np.rint(centres - radii), np.rint(centres + radii)
    starts = low.clip(0, limits - 1)
    ends = high.clip(starts + 1, limits)
    return np.concatenate([starts, ends - starts], axis=1).astype(np.intp)


def overlaps(frames: Frames, others: Frames) -> Floats:
    """For each pair, the share of the smaller box that the two have in common."""
    side, sides, apart = np.abs(frames[:, 1]), np.abs(others[:, 1]), others[:, 0] - frames[:, 0]
    smaller = np.minimum(side, sides)
    common = ((side + sides) / 2 - np.abs([apart.real, apart.imag])).clip(0, smaller)
    return np.asarray(common[0] * common[1] / smaller**2)
