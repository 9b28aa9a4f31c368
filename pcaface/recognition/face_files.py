"""A gallery of faces under the names of the model file, and back."""

from typing import Any

import numpy as np

from pcaface._archive import Archive, State
from pcaface._arrays import Array
from pcaface.detection.faces import CROP_SIDE
from pcaface.recognition import face_space
from pcaface.recognition.encoding import FACE, encode_crops
from pcaface.recognition.gallery import TEMPLATE, FaceGallery
from pcaface.recognition.labels import number_people
from pcaface.recognition.rows import Rows

# Each entry's name, and its type in the file
FOUND: dict[str, Any] = {
    "crop": np.uint8, "points": np.float32, "detail_size": np.int32, "confidence": np.float32,
    "box": np.int32, "size": np.int32,
}  # fmt: skip
ENCODED: dict[str, Any] = {
    "identity": np.float16, "conditions": np.float32, "length": np.float32, "cohort": np.float32,
}  # fmt: skip


def saved(gallery: FaceGallery, strangers: Array) -> State:
    genuine = gallery.templates["genuine"]
    is_measured = ~np.isnan(genuine[:, 0])
    return {
        "face_space": face_space.bundled().checksum,
        "pictures": {"enrolled": saved_faces(gallery.faces), "strangers": saved_faces(strangers)},
        "roster": {"labels": gallery.image_labels},
        "templates": {
            **_columns(gallery.templates, ENCODED),
            "has_genuine": is_measured,
            "genuine": genuine[is_measured],
        },
    }


def saved_faces(faces: Array) -> State:
    return {**_columns(faces, FOUND | ENCODED), "detail": faces["detail"][faces["detail_size"] > 0]}


def restored(archive: Archive) -> tuple[FaceGallery, Array]:
    """The gallery and the strangers. Faces are encoded anew only for another face space."""
    is_current = archive.scalar("face_space", int) == face_space.bundled().checksum
    faces = _restored_faces(archive.section("pictures/enrolled"), is_current=is_current)
    strangers = _restored_faces(archive.section("pictures/strangers"), is_current=is_current)
    labels = archive.labels("roster/labels", len(faces))
    if not is_current:
        return FaceGallery.of(faces, labels), strangers
    names, people = number_people(labels)
    section, templates = archive.section("templates"), np.full(len(names), np.nan, TEMPLATE)
    _read_encodings(section, templates)
    has = section.array("has_genuine", np.bool, (len(names),))
    templates["genuine"][has] = section.array("genuine", np.float32, (int(has.sum()), 2))
    return FaceGallery(names, people, Rows(faces), templates), strangers


def _restored_faces(archive: Archive, *, is_current: bool) -> Array:
    faces = np.zeros(len(archive.array("crop", np.uint8, (None, CROP_SIDE, CROP_SIDE))), FACE)
    _read_columns(archive, faces, FOUND)
    archive.check((faces["size"] > 0).all(), "a size is not positive")
    archive.check((faces["detail_size"] >= 0).all(), "a size is negative")
    archive.check((np.abs(faces["points"]) < 10).all(), "a point is far outside its face")
    has = faces["detail_size"] > 0
    faces["detail"][has] = archive.array(
        "detail", np.uint8, (int(has.sum()), *FACE["detail"].shape)
    )
    if is_current:
        _read_encodings(archive, faces)
    else:
        encode_crops(faces)
    return faces


def _read_encodings(archive: Archive, records: Array) -> None:
    _read_columns(archive, records, ENCODED)
    archive.check((records["cohort"][:, 1] > 0).all(), "a deviation is not positive")


def _read_columns(archive: Archive, records: Array, types: dict[str, Any]) -> None:
    for name, dtype in types.items():
        records[name] = archive.array(name, dtype, records[name].shape)


def _columns(records: Array, types: dict[str, Any]) -> State:
    return {name: records[name].astype(dtype, copy=False) for name, dtype in types.items()}
