"""Which crops in a gallery show no face: a lens cap, a dark room, a stray picture of a car.

One such image teaches the subspace that anything may be a person. The subjects need not be human,
so an image is only suspected for being unlike the rest. The face finder has the last word.
"""

import math

import numpy as np

from pcaface._arrays import Array
from pcaface.detection.detector import Shortcuts
from pcaface.detection.search import SMALLEST_MIN_SIZE, search
from pcaface.recognition.classic.faceness import sketch
from pcaface.recognition.features.vectors import lengths

SMALLEST_SIDE = 8  # anything narrower is a row of features, and no picture
LEGIBLE_SIDE = 28  # smaller faces may look like noise, and the finder overlooks them
TYPICAL_SAMPLE = 64
SMOOTH, NOISY = (
    0.7,
    0.85,
)  # roughness: pictures of things lie below the first, noise above the second
UNLIKE = 4.5  # median absolute deviations, or three standard ones
FAINTEST_FACE = -6  # the finder's score
ASKED = 5  # typical images, most of which must show faces before the finder's word counts


def non_faces(images: Array, gallery: Array) -> Array:
    """Which of these images do not belong among those of the gallery, which may include them."""
    typical = gallery[:: max(len(gallery) // TYPICAL_SAMPLE, 1)]
    if not len(typical) or not len(images) or min(images.shape[1:]) < SMALLEST_SIDE:
        return np.zeros(len(images), bool)
    sketches, usual = sketch(images), sketch(typical)
    centre = np.median(usual, axis=0)
    is_empty: Array = is_flat(images) & ~is_flat(typical).all()

    if math.prod(images.shape[1:]) < LEGIBLE_SIDE**2:
        return is_empty
    is_empty |= (sketches[:, -1] > NOISY) & (centre[-1] < SMOOTH)
    spread = lengths(usual - centre)
    limit = np.median(spread) + UNLIKE * np.median(np.abs(spread - np.median(spread)))
    suspects = np.flatnonzero((lengths(sketches - centre) > limit) & ~is_empty)
    nearest = typical[np.argsort(spread)[:ASKED]]
    if len(suspects) and show_faces(nearest, 0).mean() > 1 / 2:
        is_empty[suspects] = ~show_faces(images[suspects], FAINTEST_FACE)
    return is_empty


def is_flat(images: Array) -> Array:
    return np.asarray(images.min(axis=(1, 2)) == images.max(axis=(1, 2)))


def show_faces(images: Array, least_score: float) -> Array:
    min_size = max(math.sqrt(images[0].size) / 3, SMALLEST_MIN_SIZE)
    found = search(images, min_size, least_score, Shortcuts(clear=least_score))
    return np.isin(np.arange(len(images)), found.pictures)
