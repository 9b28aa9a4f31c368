"""Search a stack of grey pictures for faces, and cut them out."""

import math
from collections.abc import Iterable
from numbers import Real

import numpy as np

from pcaface._arrays import Array, Floats, Shape, batches, for_kernels
from pcaface._memory import require_memory
from pcaface.detection.candidates import Candidates
from pcaface.detection.detector import FULL_SEARCH, Shortcuts, load_detector
from pcaface.detection.frames import MEAN_POINTS, Frames, resample
from pcaface.detection.pyramid import BOX, NARROWEST_LEVEL, Pyramid

SMALLEST_MIN_SIZE = 12  # pixels; below this an eye is one pixel
USUAL_MIN_SIZE = 24
FACES_ACROSS = 40  # by default, this many of the smallest faces span a large picture
PYRAMID_DOUBLES = 6  # for each pixel of the finest level, with all the others and its histograms
SHARPEST_CROP = 1.5  # pixels of the source for each of a crop; more would alias
PIXELS_AT_ONCE = 2**17  # of the finest levels of the pictures that are searched together
NO_FACES = Candidates(np.empty((0, len(MEAN_POINTS)), complex), np.empty(0), np.empty(0, np.intp))


def cut_out(stack: Array, pictures: Iterable[int], frames: Frames, shape: Shape) -> Floats:
    """`Face.crop` for each frame, from the picture with that number."""
    stack, widened = for_kernels(stack), frames * (1, math.sqrt(shape[1] / shape[0]))
    sources = [stack[picture] for picture in pictures]
    return resample(sources, widened, shape, extend=True, widest_step=SHARPEST_CROP)


def usual_min_size(shape: tuple[int, ...]) -> float:
    return max(USUAL_MIN_SIZE, math.sqrt(shape[-2] * shape[-1]) / FACES_ACROSS)


def search(
    pictures: Array,
    min_size: float | None = None,
    least_score: float = 0,
    shortcuts: Shortcuts = FULL_SEARCH,
) -> Candidates:
    """The points of the faces in a grey stack. A negative `least_score` admits doubtful ones."""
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
        found = load_detector().detect(pyramid, least_score, shortcuts)
        parts.append(found._replace(pictures=found.pictures + part.start))
    return Candidates.joined(parts)
