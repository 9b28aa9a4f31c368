"""Where a face is: its centre, size and tilt, as two complex numbers.

A point of a picture is x + iy, with y downwards and the picture's corner at 0. A frame is the
similarity transform u -> centre + axis * u, from a unit box round an upright face to the picture.
So |axis| is the side of the face's box, and its angle is the roll of the head. The *yaw* is how far
the head is turned to the side, as its five points show it. A hidden eye is marked on the outline of
the face, so a full profile has a yaw of only about 50 degrees.
"""

import math

import numpy as np
from numpy.typing import NDArray

from pcaface import _backend
from pcaface._arrays import Array, Floats, Indices, Shape

type Points = NDArray[np.complex128]  # (n, 5): eyes, nose and mouth corners, left ones first
type Frames = NDArray[np.complex128]  # (n, 2): centre and axis

MEAN_POINTS = np.array([-0.2 - 0.17j, 0.2 - 0.17j, 0.05j, -0.16 + 0.24j, 0.16 + 0.24j])
MIRRORED_POINTS = np.array([1, 0, 2, 4, 3])
DEPTHS = 0.24 * (np.array([0, 0, 1, 0, 0]) - 1 / 5)  # only the nose stands out of the face's plane
# Between these yaws the points move forward in the box, so that it covers a profile's cheek.
SHIFT_YAWS, SHIFTS = np.radians([-45, -20, 20, 45]), np.array([-0.16, 0, 0, 0.16])


def _least_squares(shape: Array) -> Array:
    """Weights that tell how much of this shape some points hold, wherever they are."""
    return np.asarray((shape - shape.mean()).conj() / (len(shape) * shape.var()))


_FIT = np.array(
    [np.full(5, 1 / 5), *map(_least_squares, (MEAN_POINTS, MEAN_POINTS.real, DEPTHS))], complex
)
_MIDDLES = MEAN_POINTS.mean() + SHIFTS
_WIDTH_SHARE = MEAN_POINTS.real.var() / MEAN_POINTS.var()


def turned_points(yaws: Floats) -> Points:
    """`MEAN_POINTS` on a head that is turned by each yaw, in radians to the picture's right."""
    across = np.outer(np.cos(yaws), MEAN_POINTS.real) + np.outer(np.sin(yaws), DEPTHS)
    return np.asarray(across + np.interp(yaws, SHIFT_YAWS, SHIFTS)[:, None] + 1j * MEAN_POINTS.imag)


def fit_poses(points: Points) -> tuple[Frames, Floats]:
    """The frames and the yaws that carry `turned_points` to these points.

    The face's width shrinks as cos(yaw), while the nose moves aside as sin(yaw).
    """
    fits = np.matvec(_FIT, points)
    middles, axes, widths, noses = fits.T
    yaws = np.arctan2((noses / axes).real, np.abs((widths / axes).real))
    axes /= _WIDTH_SHARE * np.cos(yaws) + (1 - _WIDTH_SHARE)
    middles -= axes * np.interp(yaws, SHIFT_YAWS, _MIDDLES)
    return fits[:, :2], yaws


def fit_frames(points: Points) -> Frames:
    return fit_poses(points)[0]


def crop_frames(points: Points) -> Frames:
    """The frames that carry `MEAN_POINTS` nearest to these points, by least squares.

    A crop keeps the features nearest their usual places, which suits recognition at any yaw.
    """
    frames = np.matvec(_FIT[:2], points)
    frames[:, 0] -= frames[:, 1] * MEAN_POINTS.mean()
    return frames


def mirrored(points: Points) -> Points:
    """The points of a face's mirror image, about x = 0."""
    return -points.take(MIRRORED_POINTS, axis=-1).conj()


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
