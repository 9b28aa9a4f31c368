"""The aligned face of each portrait, and of copies that other cameras took of it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pcaface._arrays import Array, Indices, pieces
from pcaface.detection.frames import Points, fit_poses
from pcaface.detection.main_faces import upright_subjects
from pcaface.detection.views import view_numbers
from pcaface.recognition.encoding import detect, is_face, records_of
from pcaface.recognition.face_space import descriptions
from training.cameras import KINDS, any_camera
from training.parallel import in_processes
from training.portraits import CHILDREN, Portrait

ORIGINAL = 0  # the kind of a photo as it is; those of its copies follow `KINDS`, from 1
KIND_SHARES = 0.5, 0.25, 0.25  # FairFace's adults and the drawings are many, and get one copy each
DESCRIBED_AT_ONCE = 1000


class Samples(NamedTuple):
    """A row for each picture in which a face was found. A photo comes just before its copies."""

    descriptions: Array  # float16
    view: Indices
    confidence: Array
    kind: Indices
    person: Array
    group: Array

    @property
    def originals(self) -> Indices:
        """For each row, that of the photo which it was made from."""
        is_original = self.kind == ORIGINAL
        return np.flatnonzero(is_original)[is_original.cumsum() - 1]

    def only(self, rows: Array) -> Samples:
        return Samples._make(column[rows] for column in self)


def take_samples(portraits: Sequence[Portrait]) -> Samples:
    found = [row for rows in in_processes(_pictures_of, enumerate(portraits), 100) for row in rows]
    crops, points, *columns = map(np.array, zip(*found, strict=True))
    return Samples(describe(crops, points), views_of(points), *columns)


def describe(crops: Array, points: Array) -> Array:
    parts = zip(*(pieces(column, DESCRIBED_AT_ONCE) for column in (crops, points)), strict=True)
    return np.concatenate(list(in_processes(_descriptions, parts)))


def views_of(points: Array) -> Indices:
    return view_numbers(fit_poses(points @ (1, 1j))[1])


def main_points(photo: Array) -> Points | None:
    faces, _ = upright_subjects(photo[None], 0, rivals=False)
    return faces.places[0] if len(faces.scores) else None


def main_face(picture: Array) -> Array:
    """One record, not yet encoded."""
    return detect(picture[None], "main")[1]


def _descriptions(part: tuple[Array, Array]) -> Array:
    return descriptions(part[0], part[1] @ (1, 1j)).astype(np.float16)


def _pictures_of(numbered: tuple[int, Portrait]) -> list[tuple[Any, ...]]:
    number, portrait = numbered
    photo, random = portrait.load(), np.random.default_rng([0, number])
    found, _ = upright_subjects(photo[None], 0, rivals=False)
    if not len(found.scores):
        return []
    is_plentiful = (
        portrait.group.startswith(("FairFace", "drawn")) and portrait.group not in CHILDREN
    )
    kinds = [random.choice(len(KINDS), p=KIND_SHARES)] if is_plentiful else range(len(KINDS))
    faces = {ORIGINAL: records_of(photo[None], found)[0]}
    for kind in kinds:
        copy = any_camera(KINDS[kind], random).photograph(photo, found.places[0], random)
        faces[1 + kind] = main_face(copy)[0]
    return [
        (face["crop"], face["points"], face["confidence"], kind, portrait.person, portrait.group)
        for kind, face in faces.items()
        if is_face(face)
    ]
