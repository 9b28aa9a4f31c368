"""`find_faces`, and the `Face` objects that it gives."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pcaface._arrays import Array, Floats, Shape, ignoring_underflow, is_integer
from pcaface.detection.candidates import Candidates
from pcaface.detection.frames import boxes, crop_frames, fit_frames
from pcaface.detection.search import cut_out, search
from pcaface.detection.upright import without_stale_tag
from pcaface.images.decoding import as_size
from pcaface.images.pictures import as_grey

Box = tuple[int, int, int, int]

CROP_SIDE = 64


@dataclass(frozen=True, eq=False)
class Face:
    """One face in a picture.

    Attributes
    ----------
    box : (x, y, width, height)
        In whole pixels of the upright picture: a square from the forehead to the chin, cut off at
        the picture's edges.
    points : (5, 2) array
        x and y of the eyes, the nose and the mouth's corners, those on the picture's left first. On
        a turned head, a hidden eye or corner is put near the face's outline. A point may lie
        outside the picture, if that cuts the face.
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

        A turned head stays turned. Its crop is a little closer than its box, and nearer the nose.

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

    def __array__(self, dtype: Any = None, *, copy: bool | None = None) -> Array:
        """Calls that do not look for faces get the `crop`."""
        return np.asarray(self.crop(), dtype)


@ignoring_underflow
def find_faces(image: Any, *, min_size: float | None = None) -> list[Face]:
    """Find and align the faces in a photo.

    Heads may be turned as far as a profile, and rolled by about 30 degrees.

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
    picture = grey_photo(image, "image")
    return as_faces(picture, search(picture[None], min_size))


def grey_photo(picture: Any, name: str = "a picture in images") -> Array:
    """`as_grey`, for a picture in which faces are to be found."""
    return as_grey(without_stale_tag(picture), name)


def as_faces(picture: Array, found: Candidates) -> list[Face]:
    """What `search` found in one picture."""
    frames, faces = crop_frames(found.places), []
    own = boxes(fit_frames(found.places), picture.shape).tolist()
    around = boxes(frames * (1, 2), picture.shape).tolist()
    for i, (x, y, width, height) in enumerate(around):
        points, score = found.places[i, :, None].view(float).copy(), float(found.scores[i])
        surroundings = picture[y : y + height, x : x + width].copy()
        faces.append(Face(tuple(own[i]), points, score, surroundings, frames[i] - (x + y * 1j, 0)))
    return faces
