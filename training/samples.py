"""The aligned face of each portrait, and of copies that other cameras took of it."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from pcaface._arrays import Array, Indices
from pcaface.detection.frames import Points, fit_poses
from pcaface.detection.main_faces import upright_subjects
from pcaface.detection.views import view_numbers
from pcaface.recognition.encoding import detect, is_face, records_of
from pcaface.recognition.face_space import descriptions
from pcaface.recognition.features.aligned_face import PART_WIDTHS
from training.cameras import KINDS, any_camera
from training.parallel import in_processes
from training.portraits import CHILDREN, Portrait

ORIGINAL = 0  # the kind of a photo as it is; those of its copies follow `KINDS`, from 1
# FairFace's adults and the drawings are many, so each gets only one copy, by these chances.
KIND_SHARES = 0.42, 0.2, 0.18, 0.2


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


COLUMN_TYPES = (np.float16, sum(PART_WIDTHS)), np.intp, float, np.intp, object, object
ROW = np.dtype(list(zip(Samples._fields, COLUMN_TYPES, strict=True)))


def take_samples(portraits: Sequence[Portrait]) -> Samples:
    each = in_processes(_pictures_of, enumerate(portraits), 100)
    rows = np.fromiter(chain.from_iterable(each), ROW)  # which never holds them twice
    *numbers, person, group = (rows[name] for name in Samples._fields)
    return Samples(*numbers, person.astype(str), group.astype(str))


def views_of(points: Array) -> Indices:
    return view_numbers(fit_poses(points @ (1, 1j))[1])


def main_points(photo: Array) -> Points | None:
    faces, _ = upright_subjects(photo[None], 0, rivals=False)
    return faces.places[0] if len(faces.scores) else None


def main_face(picture: Array) -> Array:
    """One record, not yet encoded."""
    return detect(picture[None], "main")[1]


def _pictures_of(numbered: tuple[int, Portrait]) -> list[tuple[Any, ...]]:
    number, portrait = numbered
    photo, random = portrait.load(), np.random.default_rng([0, number])
    main, _ = upright_subjects(photo[None], 0, rivals=False)
    if not len(main.scores):
        return []
    is_plentiful = (
        portrait.group.startswith(("FairFace", "drawn")) and portrait.group not in CHILDREN
    )
    kinds = [random.choice(len(KINDS), p=KIND_SHARES)] if is_plentiful else range(len(KINDS))
    faces = {ORIGINAL: records_of(photo[None], main)[0]}
    for kind in kinds:
        copy = any_camera(KINDS[kind], random).photograph(photo, main.places[0], random)
        faces[1 + kind] = main_face(copy)[0]
    found = {kind: face for kind, face in faces.items() if is_face(face)}
    records = np.array(list(found.values()))
    described = descriptions(records["crop"], records["points"] @ (1, 1j))
    rows = zip(described, views_of(records["points"]), records["confidence"], found, strict=True)
    return [(*row, portrait.person, portrait.group) for row in rows]
