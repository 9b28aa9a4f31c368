"""From pictures of any size and form to sightings: fixed-size records of the faces in them.

A sighting is all that `FaceRecognizer` takes from a picture, and all that a saved model keeps.
Records slice and concatenate like a stack of images, so the shared code treats them as one.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import Any, Literal

import numpy as np

from pcaface._archive import Archive, State
from pcaface._arrays import Array, Floats, Indices, Shape, as_numbers, ends_in_channels, pieces
from pcaface._tasks import in_runs
from pcaface.detection.faces import CROP_SIDE, cut_out, search
from pcaface.detection.frames import boxes, fit_frames, to_frame
from pcaface.detection.main_faces import main_crops, possible_subjects, stacks
from pcaface.filters.smoothing import resized
from pcaface.images.decoding import as_grey, is_picture
from pcaface.recognition.face_space import N_COORDINATES, load_face_space
from pcaface.recognition.features.borders import frame_widths

SIGHTING = np.dtype(
    [
        ("crop", np.uint8, (CROP_SIDE, CROP_SIDE)),  # aligned, and brightened to peak at 255
        ("points", np.float32, (5, 2)),  # in the crop's frame
        ("coordinates", np.float16, N_COORDINATES),  # in the face space; zero without a face
        ("score", np.float32),  # the face finder's
        ("prominence", np.float32),
        ("box", np.int32, 4),
        ("size", np.int32, 2),  # of the picture
        ("thumbnail", np.uint8, (CROP_SIDE, CROP_SIDE)),  # of the picture, from the top left
    ]
)

Wanted = Literal["none", "main", "subjects", "all"]

DOUBTFUL = -3  # a face that scores from here to zero counts only if it is also recognised
NO_FACE = -100
THUMBNAIL_SAMPLES = 8 * CROP_SIDE  # along a side; more would hardly change the averages
PLACED_AT_ONCE = 32
TIGHT = 0.95  # with a box this large, the picture shows nothing but the face


def as_pictures(images: Any, shape: Shape | None) -> Sequence[Any]:
    """The separate pictures in one picture, a stack, any collection, or flattened rows."""
    if is_picture(images):
        return [images]
    if is_sightings(images):
        return [images[i : i + 1] for i in range(len(images))]
    if isinstance(images, Iterable) and getattr(images, "dtype", np.dtype(object)).kind in "OU":
        items = list(images.to_numpy() if hasattr(images, "to_numpy") else images)
        if not items or is_picture(items[0]) or is_sightings(items[0]) or np.ndim(items[0]) > 1:
            return items
        images = items
    array: Any = as_numbers(images, "images")
    if shape and array.shape != shape and array.shape[1:] == (math.prod(shape),):
        return list(array.reshape(len(array), *shape))
    is_one = array.ndim < 3 or (array.ndim == 3 and ends_in_channels(array.shape))
    return [array] if is_one and array.shape != (0,) else list(array)


def is_sightings(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.dtype == SIGHTING


def sight_each(pictures: Sequence[Any], wanted: Wanted) -> list[Array]:
    """`sight`, on as many threads as pay."""
    return list(in_runs(pictures, lambda run: sight(run, wanted)))


def sight_main(pictures: Sequence[Any]) -> Array:
    """One record for each picture."""
    return main_faces(sight_each(pictures, "main"))


def sight(pictures: Iterable[Any], wanted: Wanted) -> list[Array]:
    """For each picture, a record of each wanted face, or one record for no face.

    wanted : "none", "main", "subjects" or "all"
        The subjects are the main face, and then the others that a label might refer to.
    """
    each: list[Array] = []
    for are_sighted, alike in groupby(pictures, is_sightings):
        if are_sighted:
            each += alike
        else:
            for stack in stacks(map(_grey, alike)):
                each += _sight_stack(stack, wanted)
    return each


def aligned_crops(pictures: Sequence[Any], shape: Shape) -> Array:
    """The main face of each picture, for the classic methods, or black where there is none.

    A picture of exactly this shape is a crop already.
    """
    black = np.zeros(shape, np.uint8)

    def cut(run: Sequence[Any]) -> Iterator[Array]:
        for are_crops, alike in groupby(map(_grey, run), lambda grey: grey.shape == shape):
            if are_crops:
                yield from alike
            else:
                yield from (black if crop is None else crop for crop in main_crops(alike, shape))

    return np.array(list(in_runs(pictures, cut)) or np.zeros((0, *shape), np.uint8))


def main_faces(candidates: list[Array]) -> Array:
    return _joined(own[:1] for own in candidates)


def face_shares(records: Array) -> Floats:
    """The side of each face's box over that of its picture."""
    areas = records["box"][:, 2:].prod(axis=1, dtype=float)
    return np.asarray(np.sqrt(areas / records["size"].prod(axis=1, dtype=float)))


def without_backgrounds(records: Array) -> Array:
    """A copy in which only tight crops keep their thumbnails."""
    kept = records.copy()
    kept["thumbnail"][face_shares(records) < TIGHT] = 0
    return kept


def usual_size(records: Array) -> Shape:
    [((height, width), _)] = Counter(map(tuple, records["size"].tolist())).most_common(1)
    return height, width


def thumbnail_shape(size: Sequence[int]) -> Shape:
    return min(size[0], CROP_SIDE), min(size[1], CROP_SIDE)


def thumbnails(records: Array, size: Shape) -> Array:
    """Each whole picture, as the thumbnail that it would have if it were of this size."""
    shapes = np.minimum(records["size"], CROP_SIDE)
    stack = np.empty((len(records), *thumbnail_shape(size)), np.uint8)
    for height, width in set(map(tuple, shapes.tolist())):
        alike = (shapes == (height, width)).all(axis=1)
        own = records["thumbnail"][alike, :height, :width]
        stack[alike] = (
            own if own.shape[1:] == stack.shape[1:] else np.rint(resized(own, stack.shape[1:]))
        )
    return stack


def saved(records: Array) -> State:
    """Blank crops and thumbnails are left out of the file."""
    state = {name: records[name] for name in SIGHTING.names or ()}
    for name in "crop", "thumbnail":
        state[f"has_{name}"] = has = np.asarray(records[name].any(axis=(1, 2)))
        state[name] = records[name][has]
    return {**state, "face_space": load_face_space().checksum}


def restored(archive: Archive) -> Array:
    records = np.zeros(len(archive.array("score", np.float32, (None,))), SIGHTING)
    is_current = archive.scalar("face_space", int) == load_face_space().checksum
    for name in SIGHTING.names or ():
        rows, field = np.ones(len(records), bool), SIGHTING[name]
        if name in ("crop", "thumbnail"):
            rows = archive.array(f"has_{name}", np.bool_, rows.shape)
        if name != "coordinates" or is_current:
            shape = (int(rows.sum()), *field.shape)
            records[name][rows] = archive.array(name, field.base.type, shape)
    archive.check((records["size"] > 0).all(), "a size is not positive")
    archive.check((np.abs(records["points"]) < 10).all(), "a point is far outside its face")
    _place(records)
    return records


def _joined(parts: Iterable[Array]) -> Array:
    """As bytes, since NumPy would compare the fields of every pair and copy them one by one."""
    return np.frombuffer(bytearray().join(part.tobytes() for part in parts), SIGHTING)


def _grey(picture: Any) -> Array:
    return as_grey(picture, "a picture in images")


def _sight_stack(stack: Array, wanted: Wanted) -> list[Array]:
    """Pictures of one shape are searched together."""
    found = [] if wanted == "none" else list(_faces_within_frames(stack, wanted))
    is_faceless = np.ones(len(stack), bool)
    for pictures, _ in found:
        is_faceless[pictures] = False
    blanks = np.zeros(np.count_nonzero(is_faceless), SIGHTING)
    blanks["score"] = NO_FACE
    found.append((np.flatnonzero(is_faceless), blanks))
    pictures, records = np.concatenate([own for own, _ in found]), _joined(own for _, own in found)
    height, width = thumbnail_shape(stack.shape[1:])
    records["size"] = stack.shape[1:]
    down, across = (max(length // THUMBNAIL_SAMPLES, 1) for length in stack.shape[1:])
    small = resized(stack[:, ::down, ::across], (height, width))
    records["thumbnail"][:, :height, :width] = _as_bytes(small)[pictures]
    _place(records)
    if (pictures[1:] < pictures[:-1]).any():
        records = records[np.argsort(pictures, kind="stable")]
    ends = np.bincount(pictures).cumsum().tolist()
    return [records[start:end] for start, end in pairwise([0, *ends])]


def _faces_within_frames(stack: Array, wanted: Wanted) -> Iterator[tuple[Indices, Array]]:
    """The faces, and the picture that each is in. A frame round a photo is no part of it."""
    margins = np.zeros((len(stack), 2), np.intp) if wanted == "all" else frame_widths(stack)
    for top, left in set(map(tuple, margins.tolist())):
        alike = np.flatnonzero((margins == (top, left)).all(axis=1))
        inside = stack if len(alike) == len(stack) else stack[alike]
        inside = inside[:, top : -top or None, left : -left or None]
        if wanted == "all":
            faces, prominence = search(inside, None, DOUBTFUL), np.zeros(1)
        else:
            faces, prominence = possible_subjects(inside, DOUBTFUL, rivals=wanted == "subjects")
        frames, records = fit_frames(faces.places), np.zeros(len(faces.scores), SIGHTING)
        crops = cut_out(inside, faces.pictures, frames, (CROP_SIDE, CROP_SIDE))
        records["crop"] = _as_bytes(crops)
        records["points"] = to_frame(frames, faces.places)[..., None].view(float)
        records["score"], records["prominence"] = faces.scores, prominence
        records["box"] = boxes(frames, inside.shape) + np.array([left, top, 0, 0])
        yield alike[faces.pictures], records


def _place(records: Array) -> None:
    """Fill in the coordinates of the faces that have none yet."""
    rows = np.flatnonzero((records["score"] > NO_FACE) & ~records["coordinates"].any(axis=1))
    for some in pieces(rows, PLACED_AT_ONCE):
        crops, points = records["crop"][some], records["points"][some] @ (1, 1j)
        records["coordinates"][some] = load_face_space().coordinates(crops, points)


def _as_bytes(images: Array) -> Array:
    """The features ignore the scale of the pixels, so all 8 bits may as well be used."""
    shifted = images - images.min(axis=(1, 2), keepdims=True, initial=0).astype(float)
    peaks = shifted.max(axis=(1, 2), keepdims=True)
    shifted /= np.where(peaks > 0, peaks, 1)
    shifted *= 255
    return np.asarray(np.rint(shifted, out=shifted), np.uint8)
