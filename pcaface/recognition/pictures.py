"""The small copies that a recogniser makes of pictures: aligned crops and thumbnails."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from pcaface._arrays import Array, Shape, is_face_object
from pcaface._tasks import in_runs
from pcaface.detection.faces import CROP_SIDE
from pcaface.detection.main_faces import main_crops
from pcaface.filters.smoothing import resized
from pcaface.images.pictures import as_grey

THUMBNAIL_SAMPLES = 8 * CROP_SIDE  # along a side; more would hardly change the averages


def grey(picture: Any) -> Array:
    return as_grey(picture, "a picture in images")


def commonest(sizes: Iterable[Sequence[int]]) -> Shape:
    [((height, width), _)] = Counter(map(tuple, sizes)).most_common(1)
    return height, width


def aligned_crops(pictures: Sequence[Any], shape: Shape) -> Array:
    """The main face of each picture, for the classic methods, or black where there is none.

    A picture of exactly this shape is a crop already.
    """
    black = np.zeros(shape, np.uint8)

    def read(picture: Any) -> Array:
        return picture.crop(shape) if is_face_object(picture) else grey(picture)

    def cut(run: Sequence[Any]) -> Iterator[Array]:
        for are_crops, alike in groupby(map(read, run), lambda picture: picture.shape == shape):
            if are_crops:
                yield from alike
            else:
                yield from (black if crop is None else crop for crop in main_crops(alike, shape))

    return np.array(list(in_runs(pictures, cut)) or np.zeros((0, *shape), np.uint8))


def thumbnail_shape(size: Sequence[int]) -> Shape:
    return min(size[0], CROP_SIDE), min(size[1], CROP_SIDE)


def thumbnails(stack: Array) -> Array:
    """The whole pictures, shrunk to `thumbnail_shape`."""
    down, across = (max(length // THUMBNAIL_SAMPLES, 1) for length in stack.shape[1:])
    return as_bytes(resized(stack[:, ::down, ::across], thumbnail_shape(stack.shape[1:])))


def as_bytes(images: Array) -> Array:
    """The features ignore the scale of the pixels, so all 8 bits may as well be used."""
    shifted = images - images.min(axis=(1, 2), keepdims=True, initial=0).astype(float)
    peaks = shifted.max(axis=(1, 2), keepdims=True)
    shifted /= np.where(peaks > 0, peaks, 1)
    shifted *= 255
    return np.asarray(np.rint(shifted, out=shifted), np.uint8)
