"""From pictures of any size and form to records of the faces in them.

A record is all that `FaceRecognizer` takes from a picture, and it depends on that picture alone.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import Any, Literal

import numpy as np

from pcaface._arrays import Array, Floats, Indices, pieces
from pcaface._pillow import is_pillow_image
from pcaface._tasks import in_runs
from pcaface.detection.candidates import Candidates
from pcaface.detection.faces import CROP_SIDE, Face, grey_photo
from pcaface.detection.frames import boxes, crop_frames, fit_frames, to_frame
from pcaface.detection.main_faces import possible_subjects, stacks
from pcaface.detection.search import cut_out, search
from pcaface.images.decoding import decode_reduced
from pcaface.images.pictures import is_decodable, is_record
from pcaface.recognition import face_space
from pcaface.recognition.face_space import CROPS_AT_ONCE, ENCODING, ZERO_LEVEL, descriptions
from pcaface.recognition.features.borders import frame_widths
from pcaface.recognition.features.detail import fine_detail
from pcaface.recognition.pictures import as_bytes, thumbnails

FACE = np.dtype(
    [
        *ENCODING,
        ("crop", np.uint8, (CROP_SIDE, CROP_SIDE)),  # aligned, and brightened to peak at 255
        ("points", np.float32, (5, 2)),  # in the crop's frame
        ("detail", np.uint8, CROP_SIDE**2),  # of the whole picture, if that is a tight crop
        ("detail_size", np.int32),  # the entries of `detail` that are used
        ("confidence", np.float32),  # the face finder's score
        ("box", np.int32, 4),
        ("size", np.int32, 2),  # of the picture
    ]
)

type Wanted = Literal["main", "subjects"]

DOUBTFUL = -3  # a confidence from here to zero is no face, but is the best guess for `predict`
NOTHING = -100  # the confidence of a record that stands for a picture with nothing in it
TIGHT = 0.95  # with a box this large, the picture shows nothing but the face
ENOUGH_SIDE = 1400  # pixels: the smallest face that is looked for then has 40
FACES_AT_ONCE = 32
DETAIL_LEVELS = 24  # for each standard deviation


def is_face(records: Array) -> Array:
    """The one test of what is a face. It is that of `find_faces`."""
    return np.asarray(records["confidence"] > 0)


def encode_main(pictures: Sequence[Any], *, with_detail: bool = True) -> Array:
    """One record for each picture."""
    return main_faces(
        list(in_runs(pictures, lambda run: encode_run(run, "main", with_detail=with_detail)))
    )


def encode_all(picture: Any, min_size: float | None = None) -> Array:
    """A record of each face that `find_faces` would give."""
    if isinstance(picture, Face):
        return _record_of(picture)
    stack = grey_photo(picture)[None]
    faces = search(stack, min_size)
    records = records_of(stack, faces)
    _measure(records, stack, faces.pictures, with_detail=True)
    encode_crops(records)
    return records


def encode_subjects(pictures: Sequence[Any]) -> list[Array]:
    """The records of the faces in each picture that its label might refer to."""
    return list(in_runs(pictures, lambda run: encode_run(run, "subjects")))


def encode_run(pictures: Iterable[Any], wanted: Wanted, *, with_detail: bool = True) -> list[Array]:
    """For each picture, a record of each wanted face, or else one record that is no face.

    wanted : "main" or "subjects"
        The subjects are the main face, and then the others that a label might refer to.
    """
    each: list[Array] = []
    for are_found, alike in groupby(pictures, lambda p: is_record(p) or isinstance(p, Face)):
        if are_found:
            each += (own if is_record(own) else _record_of(own) for own in alike)
        else:
            each += _encode_pictures(alike, wanted, with_detail=with_detail)
    return each


def _encode_pictures(pictures: Iterable[Any], wanted: Wanted, *, with_detail: bool) -> list[Array]:
    """A huge JPEG is decoded at a fraction of its size, and its boxes are scaled back."""
    each: list[Array] = []
    full_sizes = []

    def read(picture: Any) -> Array:
        if is_decodable(picture) and not is_pillow_image(picture):
            pixels, size = decode_reduced(picture, ENOUGH_SIDE, "a picture in images")
        else:
            size = (pixels := grey_photo(picture)).shape
        full_sizes.append(size)
        return pixels

    for stack in stacks(map(read, pictures)):
        rows, records = detect(stack, wanted, with_detail=with_detail)
        encode_crops(records)
        for start, end in pairwise([0, *np.bincount(rows).cumsum().tolist()]):
            own, size = records[start:end], full_sizes[len(each)]
            if size != stack.shape[1:]:
                own["box"], own["size"] = own["box"] * np.tile(size / own["size"][0], 2)[::-1], size
            each.append(own)
    return each


def main_faces(each: list[Array]) -> Array:
    return joined(own[:1] for own in each)


def joined(parts: Iterable[Array]) -> Array:
    """As bytes, since NumPy would compare the fields of every pair and copy them one by one."""
    return np.frombuffer(bytearray().join(part.tobytes() for part in parts), FACE)


def face_shares(records: Array) -> Floats:
    """The side of each face's box over that of its picture."""
    areas = records["box"][:, 2:].prod(axis=1, dtype=float)
    return np.asarray(np.sqrt(areas / records["size"].prod(axis=1, dtype=float)))


def set_encodings(records: Array, rows: Indices | slice, encodings: Array) -> None:
    for name, *_ in ENCODING:
        records[name][rows] = encodings[name]


def encode_crops(records: Array) -> None:
    """Fill in the encodings, from the aligned crops."""
    for rows in pieces(np.flatnonzero(records["confidence"] > NOTHING), FACES_AT_ONCE):
        described = descriptions(records["crop"][rows], records["points"][rows] @ (1, 1j))
        set_encodings(records, rows, face_space.bundled().project(described))


def set_details(records: Array, rows: Indices, small_pictures: Array) -> None:
    levels = np.rint(DETAIL_LEVELS * fine_detail(small_pictures)) + ZERO_LEVEL
    records["detail"][rows] = ZERO_LEVEL
    records["detail"][rows, : levels.shape[1]] = levels.clip(0, 255)
    records["detail_size"][rows] = levels.shape[1]


def detect(stack: Array, wanted: Wanted, *, with_detail: bool = True) -> tuple[Indices, Array]:
    """The picture that each record is from, in order, and the records without their encodings."""
    found = list(_faces_within_frames(stack, wanted))
    is_empty = np.ones(len(stack), bool)
    for pictures, _ in found:
        is_empty[pictures] = False
    if is_empty.any():
        blanks = np.zeros(np.count_nonzero(is_empty), FACE)
        blanks["confidence"], blanks["cohort"] = NOTHING, (0, 1)
        found.append((np.flatnonzero(is_empty), blanks))
    pictures, records = np.concatenate([own for own, _ in found]), joined(own for _, own in found)
    _measure(records, stack, pictures, with_detail=with_detail)
    if (pictures[1:] < pictures[:-1]).any():
        order = np.argsort(pictures, kind="stable")
        return pictures[order], records[order]
    return pictures, records


def _record_of(face: Face) -> Array:
    """A face that `find_faces` gave is not looked for again, so it cannot be missed or mistaken."""
    record, places = np.zeros(1, FACE), face.points[None] @ (1, 1j)
    record["crop"] = as_bytes(face.crop(rounded=False)[None])
    record["points"] = to_frame(crop_frames(places), places)[..., None].view(float)
    record["confidence"], record["box"], record["size"] = face.score, face.box, face.box[:1:-1]
    encode_crops(record)
    return record


def _faces_within_frames(stack: Array, wanted: Wanted) -> Iterator[tuple[Indices, Array]]:
    """The faces, and the picture that each is in. A frame round a photo is no part of it."""
    margins = frame_widths(stack)
    for top, left in sorted({*map(tuple, margins.tolist()), (0, 0)}, reverse=True):
        if not len(alike := np.flatnonzero((margins == (top, left)).all(axis=1))):
            continue
        inside = stack if len(alike) == len(stack) else stack[alike]
        rows, records = _faces_in(inside[:, top : -top or None, left : -left or None], wanted)
        if top:  # where that leaves no face, it was no frame: those pictures are searched whole
            rows, records = rows[is_face(records)], records[is_face(records)]
            margins[np.delete(alike, rows)] = 0
            records["box"] += (left, top, 0, 0)
        yield alike[rows], records


def _faces_in(stack: Array, wanted: Wanted) -> tuple[Indices, Array]:
    faces, _ = possible_subjects(stack, DOUBTFUL, rivals=wanted == "subjects")
    if wanted == "subjects":
        faces = faces.only((faces.scores > 0) | (faces.ranks() == 0))
    return faces.pictures, records_of(stack, faces)


def records_of(stack: Array, faces: Candidates) -> Array:
    """With the crop, points, confidence and box of each face."""
    frames, records = crop_frames(faces.places), np.zeros(len(faces.scores), FACE)
    if len(records):
        records["crop"] = as_bytes(cut_out(stack, faces.pictures, frames, (CROP_SIDE, CROP_SIDE)))
        records["points"] = to_frame(frames, faces.places)[..., None].view(float)
        records["confidence"] = faces.scores
        records["box"] = boxes(fit_frames(faces.places), stack.shape)
    return records


def _measure(records: Array, stack: Array, pictures: Indices, *, with_detail: bool) -> None:
    """Fill in what is taken from the whole pictures."""
    records["size"] = stack.shape[1:]
    tight = np.flatnonzero((face_shares(records) >= TIGHT) & with_detail)
    for rows in pieces(tight, CROPS_AT_ONCE):
        set_details(records, rows, thumbnails(stack[pictures[rows]]))
