"""`find_faces`, and the `Face` objects that it gives."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from pcaface._arrays import Array, Floats, Shape, batches, for_kernels, is_integer
from pcaface._memory import require_memory
from pcaface.detection.candidates import Candidates
from pcaface.detection.detector import load_detector
from pcaface.detection.frames import MEAN_POINTS, Frames, boxes, fit_frames, resample
from pcaface.detection.pyramid import BOX, NARROWEST_LEVEL, Pyramid
from pcaface.images.decoding import as_size
from pcaface.images.pictures import as_grey

Box = tuple[int, int, int, int]

CROP_SIDE = 64
SMALLEST_MIN_SIZE = 12  # pixels; below this an eye is one pixel
USUAL_MIN_SIZE = 24
FACES_ACROSS = 40  # by default, this many of the smallest faces span a large picture
PYRAMID_DOUBLES = 6  # for each pixel of the finest level, with all the others and its histograms
SHARPEST_CROP = 1.5  # pixels of the source for each of a crop; more would alias
PIXELS_AT_ONCE = 2**17  # of the finest levels of the pictures that are searched together
NO_FACES = Candidates(np.empty((0, len(MEAN_POINTS)), complex), np.empty(0), np.empty(0, np.intp))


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

        Raises
        ------
        ValueError
            If `size` is not positive.
        """
        shape = as_size((size, size) if is_integer(size) else size) or (CROP_SIDE, CROP_SIDE)
        crop: Array = cut_out(self._surroundings[None], [0], self._frame[None], shape)[0]
        is_bytes = rounded and self._surroundings.dtype == np.uint8
        return np.rint(crop).astype(np.uint8) if is_bytes else crop


def cut_out(stack: Array, pictures: Iterable[int], frames: Frames, shape: Shape) -> Floats:
    """`Face.crop` for each frame, from the picture with that number."""
    stack, widened = for_kernels(stack), frames * (1, math.sqrt(shape[1] / shape[0]))
    sources = [stack[picture] for picture in pictures]
    return resample(sources, widened, shape, extend=True, widest_step=SHARPEST_CROP)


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

    Raises
    ------
    ValueError
        If the image cannot be read, or `min_size` is under 12.
    MemoryError
        If `min_size` is too small for so large a picture.

    Examples
    --------
    >>> find_faces(np.zeros((480, 640)))
    []
    """
    picture = as_grey(image, "image")
    return as_faces(picture, search(picture[None], min_size))


def usual_min_size(shape: tuple[int, ...]) -> float:
    return max(USUAL_MIN_SIZE, math.sqrt(shape[-2] * shape[-1]) / FACES_ACROSS)


def search(
    pictures: Array,
    min_size: float | None = None,
    least_score: float = 0,
    *,
    first_level: int = 0,
    clear: float = math.inf,
) -> Candidates:
    """The points of the faces in a grey stack. A negative `least_score` admits doubtful ones.

    `Detector.detect` explains the two shortcuts.
    """
    size: object = usual_min_size(pictures.shape) if min_size is None else min_size
    if not isinstance(size, Real) or not SMALLEST_MIN_SIZE <= float(size) < math.inf:
        raise ValueError(f"min_size must be at least {SMALLEST_MIN_SIZE} pixels, not {size!r}")
    scale, shape = BOX / float(size), pictures.shape[1:]
    if min(shape) < SMALLEST_MIN_SIZE or min(shape) * scale < NARROWEST_LEVEL:
        return NO_FACES
    pixels = math.prod(shape) * scale**2
    job = f"looking for faces of {size} pixels in so large a picture"
    require_memory(PYRAMID_DOUBLES * pixels, job, "raise min_size")
    parts = []
    for part in batches(len(pictures), math.ceil(pixels), PIXELS_AT_ONCE):
        pyramid = Pyramid(pictures[part], float(size))
        found = load_detector().detect(pyramid, least_score, first_level, clear)
        parts.append(found._replace(pictures=found.pictures + part.start))
    return Candidates.joined(parts)


def as_faces(picture: Array, found: Candidates) -> list[Face]:
    """What `search` found in one picture."""
    frames, faces = fit_frames(found.places), []
    own, around = (boxes(frames * (1, extent), picture.shape).tolist() for extent in (1, 2))
    for i, (x, y, width, height) in enumerate(around):
        points, score = found.places[i, :, None].view(float).copy(), float(found.scores[i])
        surroundings = picture[y : y + height, x : x + width].copy()
        faces.append(Face(tuple(own[i]), points, score, surroundings, frames[i] - (x + y * 1j, 0)))
    return faces
