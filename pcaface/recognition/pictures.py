"""The small copies that a recogniser keeps of pictures."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from pcaface._arrays import Array, Shape
from pcaface.detection.faces import CROP_SIDE
from pcaface.filters.smoothing import resized

THUMBNAIL_SAMPLES = 8 * CROP_SIDE  # along a side; more would hardly change the averages


def commonest(sizes: Iterable[Sequence[int]]) -> Shape:
    [((height, width), _)] = Counter(map(tuple, sizes)).most_common(1)
    return height, width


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
