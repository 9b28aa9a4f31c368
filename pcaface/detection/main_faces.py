"""The subject of a photo: its most prominent face. Large faces are quick to find, so go first.

A face is never more prominent than it is wide. So once one is found, smaller faces than its
prominence cannot be the subject, and the finer levels of the pyramid need not be searched.
"""

import math
from collections.abc import Iterable, Iterator
from itertools import groupby, islice

import numpy as np

from pcaface._arrays import Array, Floats, Indices, Shape
from pcaface.detection.candidates import Candidates
from pcaface.detection.detector import FULL_SEARCH, Shortcuts
from pcaface.detection.frames import boxes, crop_frames, fit_frames
from pcaface.detection.pyramid import BOX, LEVELS_PER_OCTAVE
from pcaface.detection.search import NO_FACES, SMALLEST_MIN_SIZE, cut_out, search, usual_min_size
from pcaface.filters.smoothing import rescaled

CENTRAL = 0.35  # of the picture's side: a face this far from its centre counts for 1 / e as much
HALF_SURE = 2  # a face with this score counts for half as much as a certain one
FIRST_SIZE = 0.45  # of the picture's side: the finest level of the first search suits such a face
NEXT_SIZE = 0.6  # of the one before
FILLS = 0.6  # of the side; beside a face this large, any that the first search misses is minor
SMALLEST_RIVAL = 0.2  # of a sure face's side; anyone smaller is far behind, and only passing by
ALIGNING_LEVELS = 1  # not scanned, so that the smallest face found is aligned on a finer one
SETTLED = 1  # a lower score may be that of a smaller face, in a box that is too large
CLEAR = 4  # a score that no further candidate is likely to correct
SHRUNK_SIDE = 256  # pixels; enough for the first three searches
STACK_PIXELS = 2**24


def prominences(faces: Candidates, shape: tuple[int, ...]) -> tuple[Floats, Floats]:
    """How likely each face is to be the subject (large, central and sure), and its side."""
    x, y, width, height = boxes(fit_frames(faces.places), shape).T
    off_centre = np.hypot((x + width / 2) / shape[-1] - 0.5, (y + height / 2) / shape[-2] - 0.5)
    sides, scores = np.sqrt(width * height), faces.scores
    weights = np.exp(-((off_centre / CENTRAL) ** 2)) * scores / (np.abs(scores) + HALF_SURE)
    return np.where(scores > 0, sides * weights, scores), sides


def possible_subjects(
    pictures: Array, least_score: float, *, rivals: bool
) -> tuple[Candidates, Floats]:
    """`upright_subjects`, or those of a photo that lies on its side, in the same coordinates."""
    found, merits = upright_subjects(pictures, least_score, rivals=rivals)
    height, width = pictures.shape[1:]
    # A point z of the turned picture lies at origin + axis * z in the given one.
    for turns, origin, axis in (1, width, 1j), (-1, 1j * height, -1j):
        is_settled = _are_among(np.arange(len(pictures)), found.pictures[found.scores > SETTLED])
        if not len(unsettled := np.flatnonzero(~is_settled)):
            break
        turned = np.ascontiguousarray(np.rot90(pictures[unsettled], turns, (1, 2)))
        faces, prominence = upright_subjects(turned, 0, rivals=rivals)
        # Each further search is another chance of a false alarm, so it must find a clear face.
        is_sure = _are_among(faces.pictures, faces.pictures[faces.scores > CLEAR])
        faces = Candidates(origin + axis * faces.places, faces.scores, unsettled[faces.pictures])
        kept = ~_are_among(found.pictures, faces.pictures[is_sure])
        found = Candidates.joined([found.only(kept), faces.only(is_sure)])
        order = np.argsort(found.pictures, kind="stable")
        found, merits = (
            found.only(order),
            np.concatenate([merits[kept], prominence[is_sure]])[order],
        )
    return found, merits


def upright_subjects(
    pictures: Array, least_score: float, *, rivals: bool
) -> tuple[Candidates, Floats]:
    """The main face in each picture of a grey stack, and if `rivals`, those that may be instead.

    They come picture by picture, with the most prominent first, and with their prominences.
    """
    side, usual = math.sqrt(math.prod(pictures.shape[1:])), usual_min_size(pictures.shape)
    sizes = [max(FIRST_SIZE * side, SMALLEST_MIN_SIZE)]
    # With rivals, these searches only serve to find a face that spares the last one some levels.
    while sizes[-1] * NEXT_SIZE**2 > usual / (SMALLEST_RIVAL / NEXT_SIZE if rivals else 1):
        sizes.append(sizes[-1] * NEXT_SIZE)

    # Reading a large picture takes longer than searching it, so the first searches share one copy.
    factor = int(side // SHRUNK_SIDE) if len(sizes) > 1 else 1
    shrunk = rescaled(pictures, 1 / factor) if factor > 1 else pictures
    found, merits = NO_FACES, np.empty(0)

    def look(
        numbers: Indices, size: float, shortcuts: Shortcuts
    ) -> tuple[Candidates, Floats, Floats]:
        nonlocal found, merits
        is_coarse = shortcuts != FULL_SEARCH and size >= BOX * factor > BOX
        source, unit = (shrunk, factor) if is_coarse else (pictures, 1)
        source = source[numbers] if len(numbers) < len(source) else source
        shortcuts = shortcuts._replace(least_refined=shortcuts.least_refined / unit)
        faces = search(source, size / unit, least_score, shortcuts)
        faces = Candidates(faces.places * unit, faces.scores, numbers[faces.pictures])
        prominence, sides = prominences(faces, pictures.shape)
        kept = ~_are_among(found.pictures, faces.pictures)  # a finer search has the last word
        found = Candidates.joined([found.only(kept), faces])
        merits = np.concatenate([merits[kept], prominence])
        return faces, prominence, sides

    unsettled, last_sizes = np.arange(len(pictures)), np.full(len(pictures), usual, float)
    for size in sizes:
        clear = CLEAR if size == sizes[0] else math.inf
        least_settling = FILLS * side if rivals else size
        shortcuts = Shortcuts(ALIGNING_LEVELS, clear, least_settling)
        faces, prominence, sides = look(unsettled, size, shortcuts)
        is_sure = faces.scores > SETTLED
        if rivals:
            np.maximum.at(last_sizes, faces.pictures[is_sure], SMALLEST_RIVAL * sides[is_sure])
        settles = (is_sure & (sides >= FILLS * side)) | ((prominence >= size) & (not rivals))
        last_sizes[faces.pictures[settles]] = np.inf
        if not len(unsettled := unsettled[last_sizes[unsettled] == usual]):
            break
    # Sizes are rounded to a level, so that pictures can share a search. Rounding up is safe, as a
    # search finds faces of a level below its size nearly as well.
    steps = np.ceil(LEVELS_PER_OCTAVE * np.log2(last_sizes / usual))
    for step in set(steps.tolist()) - {math.inf}:
        look(np.flatnonzero(steps == step), usual * 2 ** (step / LEVELS_PER_OCTAVE), FULL_SEARCH)
    order = np.lexsort((-merits, found.pictures))
    order = order if rivals else order[found.only(order).ranks() == 0]
    return found.only(order), merits[order]


def main_crops(pictures: Iterable[Array], shape: Shape) -> Iterator[Array | None]:
    """`Face.crop` of the main face in each grey picture, or None if it shows no face."""
    for stack in stacks(pictures):
        faces, _ = possible_subjects(stack, 0, rivals=False)
        crops = cut_out(stack, faces.pictures, crop_frames(faces.places), shape)
        if stack.dtype == np.uint8:
            crops = np.rint(crops).astype(np.uint8)
        by_picture = dict(zip(faces.pictures.tolist(), crops, strict=True))
        yield from map(by_picture.get, range(len(stack)))


def stacks(pictures: Iterable[Array]) -> Iterator[Array]:
    """The pictures in order, with neighbours of one shape and type in stacks of a bounded size."""
    for (shape, _), alike in groupby(pictures, lambda picture: (picture.shape, picture.dtype)):
        while group := list(islice(alike, max(STACK_PIXELS // math.prod(shape), 1))):
            yield np.array(group) if len(group) > 1 else group[0][None]


def _are_among(numbers: Indices, others: Indices) -> Array:
    """`np.isin` for small numbers, without its overhead."""
    return np.bincount(others, minlength=numbers.max(initial=0) + 1)[numbers] > 0
