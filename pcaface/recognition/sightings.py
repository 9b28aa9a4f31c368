"""From pictures of any size and form to sightings: fixed-size records of the faces in them.

A sighting is all that `FaceRecognizer` takes from a picture, and all that a saved model keeps.
Records slice and concatenate like a stack of images, so the shared code treats them as one.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from pcaface._archive import Archive, State
from pcaface._arrays import Array, Floats, Shape, as_numbers, ends_in_channels
from pcaface.detection.faces import (
    CROP_SIDE,
    SMALLEST_MIN_SIZE,
    Face,
    main_face,
    prominence,
    search,
)
from pcaface.detection.frames import fit_frames, to_frame
from pcaface.filters.separable import apply_filters
from pcaface.filters.smoothing import area_average
from pcaface.images.decoding import as_grey, is_picture
from pcaface.images.loading import read_each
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

DOUBTFUL = -3  # a face that scores from here to zero counts only if it is also recognised
NO_FACE = -100
QUICK_SIZE = 0.45  # of the picture's side: a first search looks only for faces this large...
FILLS = 0.6  # ...and is the last if one is this large, which leaves no room for another subject
THREADED_FROM = 6e-3  # seconds a picture; a quicker search is mostly Python, which holds the GIL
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


def sight_each(pictures: Sequence[Any]) -> list[Array]:
    """`sight` each picture, and then place all their faces in the face space at once."""
    found = list(read_each(pictures, sight, THREADED_FROM))
    records = np.concatenate([np.zeros(0, SIGHTING), *found])
    _place(records)
    return np.split(records, np.cumsum(list(map(len, found))))[:-1]


def glance(pictures: Sequence[Any]) -> Array:
    """A record of each picture, without looking for a face."""
    return main_faces(
        list(read_each(pictures, lambda p: p if is_sightings(p) else _blank(_grey(p), 1)))
    )


def sight(picture: Any, *, every_face: bool = False) -> Array:
    """A record for each face that may be the subject, likeliest first, or one for no face."""
    if is_sightings(picture):
        return np.asarray(picture)
    grey = _grey(picture)
    margins = (0, 0) if every_face else frame_widths(grey)
    inside = grey[tuple(slice(m, n - m) for m, n in zip(margins, grey.shape, strict=True))]
    side = math.sqrt(inside.size)
    faces = (
        [] if every_face else search(inside, max(QUICK_SIZE * side, SMALLEST_MIN_SIZE), DOUBTFUL)
    )
    if not any(face.score > 0 and _side(face) >= FILLS * side for face in faces):
        faces = search(inside, None, DOUBTFUL) or faces
    faces.sort(key=lambda face: -prominence(face, inside.shape))

    records = _blank(grey, max(len(faces), 1))
    if faces:
        records["crop"] = [_as_bytes(face.crop(rounded=False)) for face in faces]
        points = np.array([face.points for face in faces]) @ (1, 1j)
        records["points"] = to_frame(fit_frames(points), points)[..., None].view(float)
        records["score"] = [face.score for face in faces]
        records["box"] = np.add([face.box for face in faces], (*margins[::-1], 0, 0))
        records["prominence"] = [prominence(face, inside.shape) for face in faces]
    return records


def aligned_crops(pictures: Sequence[Any], shape: Shape) -> Array:
    """The main face of each picture, for the classic methods, or black where there is none.

    A picture of exactly this shape is a crop already.
    """

    def crop(picture: Any) -> Array:
        if (grey := _grey(picture)).shape == shape:
            return grey
        face = main_face(grey)
        return face.crop(shape) if face else np.zeros(shape, np.uint8)

    return np.array(list(read_each(pictures, crop)) or np.zeros((0, *shape), np.uint8))


def main_faces(candidates: list[Array]) -> Array:
    return np.concatenate([np.zeros(0, SIGHTING), *(records[:1] for records in candidates)])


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
        stack[alike] = np.rint(resized(own, thumbnail_shape(size)))
    return stack


def resized(images: Array, shape: Shape) -> Array:
    if images.shape[-2:] == shape:
        return images
    return apply_filters(images, *map(area_average, images.shape[-2:], shape))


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


def _grey(picture: Any) -> Array:
    return as_grey(picture, "a picture in images")


def _blank(grey: Array, count: int) -> Array:
    """Records of the picture that have no face in them yet."""
    records = np.zeros(count, SIGHTING)
    records["score"], records["size"] = NO_FACE, grey.shape
    height, width = thumbnail_shape(grey.shape)
    records["thumbnail"][:, :height, :width] = _as_bytes(resized(grey, (height, width)))
    return records


def _place(records: Array) -> None:
    """Fill in the coordinates of the faces that have none yet."""
    rows = np.flatnonzero((records["score"] > NO_FACE) & ~records["coordinates"].any(axis=1))
    if len(rows):
        crops, points = records["crop"][rows], records["points"][rows] @ np.array([1, 1j])
        records["coordinates"][rows] = load_face_space().coordinates(crops, points)


def _side(face: Face) -> float:
    return math.sqrt(face.box[2] * face.box[3])


def _as_bytes(image: Array) -> Array:
    """The features ignore the scale of the pixels, so all 8 bits may as well be used."""
    shifted = image - min(float(image.min()), 0.0)
    peak = float(shifted.max())
    return np.asarray(np.rint(shifted.astype(float) / (peak or 1) * 255), np.uint8)
