"""`find_faces`, and the `Face` objects that it gives."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from pcaface._arrays import Array, Floats, Shape, is_integer
from pcaface._memory import require_memory
from pcaface.detection.detector import load_detector
from pcaface.detection.frames import Points, fit_frames, resample
from pcaface.detection.pyramid import BOX, NARROWEST_LEVEL, Pyramid
from pcaface.filters.smoothing import rescaled
from pcaface.images.decoding import as_grey, as_size

Box = tuple[int, int, int, int]

CROP_SIDE = 64
SMALLEST_MIN_SIZE = 12  # pixels; below this an eye is one pixel
USUAL_MIN_SIZE = 24
FACES_ACROSS = 40  # by default, this many of the smallest faces span a large picture
PYRAMID_DOUBLES = 6  # for each pixel of the finest level, with all the others and its histograms
SHARPEST_CROP = 1.5  # pixels of the source for each of a crop; more would alias
CENTRAL = 0.35  # of the picture's side: a face this far from its centre counts for 1 / e as much
HALF_SURE = 2  # a face with this score counts for half as much as a certain one


@dataclass(frozen=True, eq=False)
class Face:
    """One face in a picture.

    Attributes
    ----------
    box : (x, y, width, height)
        In whole pixels of the upright picture: a square from the forehead to the chin, cut off at
        the picture's edges.
    points : (5, 2) array
        x and y of the eyes, the nose and the mouth's corners, those on the picture's left first.
    score : float
        Above zero. The higher it is, the surer the face.
    """

    box: Box
    points: Floats
    score: float
    _surroundings: Array = field(repr=False)  # a copy, so the picture may be changed or freed
    _frame: Array = field(repr=False)  # within the surroundings

    @property
    def eyes(self) -> Floats:
        """The first two `points`."""
        return self.points[:2]

    def crop(self, size: int | Shape = CROP_SIDE, *, rounded: bool = True) -> Array:
        """The face in grey, turned upright and scaled so that its features have fixed places.

        Parameters
        ----------
        size : int or (height, width)
            A square crop shows the box, and any other shows the same area about the same centre.
        rounded : bool
            Whether a crop from uint8 pixels is rounded to uint8.

        Returns
        -------
        2-D array
            On the picture's scale, and of float64 unless it is rounded.
        """
        shape = as_size((size, size) if is_integer(size) else size) or (CROP_SIDE, CROP_SIDE)
        side = math.sqrt(math.prod(shape))
        scale = min(SHARPEST_CROP * side / abs(self._frame[1]), 1)
        source = rescaled(self._surroundings, scale) if scale < 1 else self._surroundings
        frame = self._frame * (scale, scale * shape[1] / side)
        crop: Floats = resample(np.asarray(source, float), frame[None], shape, extend=True)[0]
        is_bytes = rounded and self._surroundings.dtype == np.uint8
        return np.rint(crop).astype(np.uint8) if is_bytes else crop


def find_faces(image: Any, *, min_size: float | None = None) -> list[Face]:
    """Find and align the faces in a photo.

    Heads may be rolled or turned by about 30 degrees. Profiles are missed.

    Parameters
    ----------
    image : array, Pillow image or path
        An array is grey, RGB or RGBA, of any pixel type and scale.
    min_size : float, optional
        The side of the smallest face box to look for, in pixels. The default is 24, or a fortieth
        of sqrt(height * width) if that is more. Halving it takes four times as long.

    Returns
    -------
    list of Face
        The surest first. It is empty if there are none.

    Examples
    --------
    >>> find_faces(np.zeros((480, 640)))
    []
    """
    return search(as_grey(image, "image"), min_size)


def search(picture: Array, min_size: float | None = None, least_score: float = 0) -> list[Face]:
    """`find_faces` for a grey array. A `least_score` below zero lets doubtful faces through."""
    size: object = min_size
    if size is None:
        size = max(USUAL_MIN_SIZE, math.sqrt(picture.size) / FACES_ACROSS)
    if not isinstance(size, Real) or not SMALLEST_MIN_SIZE <= float(size) < math.inf:
        raise ValueError(f"min_size must be at least {SMALLEST_MIN_SIZE} pixels, not {size!r}")
    scale = BOX / float(size)
    if min(picture.shape) < SMALLEST_MIN_SIZE or min(picture.shape) * scale < NARROWEST_LEVEL:
        return []
    job = f"looking for faces of {size} pixels in so large a picture"
    require_memory(PYRAMID_DOUBLES * picture.size * scale**2, job, "raise min_size")
    points, scores = load_detector().detect(Pyramid(picture, float(size)), least_score)
    return [_face(picture, *found) for found in zip(points, scores.tolist(), strict=True)]


def main_face(picture: Array, min_size: float | None = None) -> Face | None:
    """The subject of a grey photo, if it shows any face."""
    faces = search(picture, min_size)
    return max(faces, key=lambda face: prominence(face, picture.shape), default=None)


def prominence(face: Face, shape: tuple[int, ...]) -> float:
    """How likely a face is to be the subject of its photo: large, central and sure."""
    x, y, width, height = face.box
    off_centre = math.hypot((x + width / 2) / shape[1] - 0.5, (y + height / 2) / shape[0] - 0.5)
    if face.score <= 0:
        return face.score
    sureness = face.score / (face.score + HALF_SURE)
    return math.sqrt(width * height) * math.exp(-((off_centre / CENTRAL) ** 2)) * sureness


def _face(picture: Array, points: Points, score: float) -> Face:
    [(centre, axis)] = fit_frames(points[None])

    def square(radius: float) -> Box:
        middle, limits = np.array([centre.real, centre.imag]), np.array(picture.shape[::-1])
        start = np.rint(middle - radius).clip(0, limits - 1).astype(int)
        end = np.rint(middle + radius).clip(start + 1, limits).astype(int)
        return (*start.tolist(), *(end - start).tolist())

    x, y, width, height = square(abs(axis))
    surroundings = picture[y : y + height, x : x + width].copy()
    places = np.column_stack([points.real, points.imag])
    frame = np.array([centre - complex(x, y), axis])
    return Face(square(abs(axis) / 2), places, score, surroundings, frame)
