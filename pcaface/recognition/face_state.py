"""What `FaceRecognizer` holds when it finds faces. Nothing in it is learnt from the gallery."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from pcaface._archive import Archive, State
from pcaface._arrays import Array, Floats, Indices, Shape, batches
from pcaface.images.pictures import as_pictures
from pcaface.recognition import encoding, face_files
from pcaface.recognition.calibration import (
    ENOUGH_PEOPLE,
    ENOUGH_STRANGERS,
    FEWEST_STRANGERS,
    Calibration,
    Source,
)
from pcaface.recognition.encoding import FACE, NOTHING, is_face
from pcaface.recognition.fitted import FittedState, LabelledStack, Reader
from pcaface.recognition.gallery import FaceGallery, evenly
from pcaface.recognition.labelled_faces import choose_faces
from pcaface.recognition.labels import DISTANCES_AT_ONCE, Label, as_labels, rows_by_person
from pcaface.recognition.score import as_distances, crowding, encoding_scores
from pcaface.recognition.threshold import impostor_threshold, lower_quantile, prior_threshold

CONFIDENCE_UNIT = 4  # spreads the finder's scores over face distances from 0 to 1
FACE_THRESHOLD = 0.5  # the face distance of a confidence of 0
PEOPLE_SAMPLED, PICTURES_SAMPLED = 48, 4  # as impostors to each other, and of each of them
FALSE_ALARMS = 0.01  # the share of sound galleries in which two people may be taken for one


@dataclass(frozen=True)
class FaceReader(Reader):
    """Its stacks are records of `FACE`."""

    usual_size: Shape

    finds_faces = True

    @property
    def picture_shape(self) -> Shape:
        return self.usual_size

    def read(self, images: Any) -> Array:
        return encoding.encode_main(as_pictures(images, self.usual_size))

    def read_labelled(self, images: Any, labels: Any, earlier: Any) -> LabelledStack:
        each = encoding.encode_subjects(as_pictures(images, self.usual_size))
        enrolled = earlier.gallery if earlier else FaceGallery.of(np.empty(0, FACE), [])
        faces, is_unclear = choose_faces(each, as_labels(labels, len(each)), enrolled)
        return LabelledStack(faces, ~is_face(faces), is_unclear)

    def read_strangers(self, images: Any) -> Array:
        faces = self.read(images)
        return np.asarray(faces[is_face(faces)])

    def boxes(self, stack: Array) -> Indices:
        return stack["box"].astype(np.intp)

    def state(self) -> State:
        return {"finds_faces": True}


@dataclass(frozen=True)
class FaceState(FittedState[FaceReader, FaceGallery]):
    strangers: Array  # given to `calibrate`

    @classmethod
    def fit(cls, method: FaceReader, stack: Array, labels: list[Label]) -> Self:
        return cls(method, FaceGallery.of(stack, labels), np.empty(0, FACE))

    @classmethod
    def restored(cls, method: FaceReader, archive: Archive) -> Self:
        return cls(method, *face_files.restored(archive))

    def saved(self) -> State:
        return face_files.saved(self.gallery, self.strangers)

    def enrolling(self, stack: Array, labels: list[Label]) -> Self:
        return replace(self, gallery=self.gallery.adding(stack, labels))

    def keeping(self, is_kept: Array, threshold: float) -> Self:
        scores = self.gallery.scores(self.strangers)[:, self.gallery.left_without_images(is_kept)]
        strangers = self.strangers[(as_distances(scores) > threshold).all(axis=1)]
        return replace(self, gallery=self.gallery.keeping(is_kept), strangers=strangers)

    def calibrated_on(self, stack: Array) -> Self:
        return replace(self, strangers=stack)

    def read_probes(self, images: Any) -> Array:
        pictures = as_pictures(images, self.method.usual_size)
        return encoding.encode_main(pictures, with_detail=self.gallery.uses_detail)

    def candidates(self, stack: Array, count: int) -> tuple[Floats, Indices]:
        return self.gallery.candidates(stack, count)

    def face_distances(self, stack: Array) -> Floats:
        return np.asarray(1 / (1 + np.exp(stack["confidence"].astype(float) / CONFIDENCE_UNIT)))

    def are_blank(self, stack: Array) -> Array:
        return np.asarray(stack["confidence"] == NOTHING)

    def calibrate(self, rate: float, *, with_strangers: bool) -> Calibration:
        """The prior holds unless the gallery, or the supplied strangers, ask for more."""
        genuine, n_people = self.gallery.genuine, len(self.gallery.labels)
        least = prior_threshold(genuine, rate)
        measured = genuine[~np.isnan(genuine[:, 0])].sum(axis=1, dtype=float)
        source: Source = "same_person" if len(measured) else "face_space"
        source = "held_out_people" if n_people >= ENOUGH_PEOPLE else source

        scores, impostors = self._impostor_scores, np.empty(0)
        if len(between := scores[np.isfinite(scores)]):
            least = max(least, impostor_threshold(between, scores.shape[1], n_people, rate))
            impostors = as_distances(scores.max(axis=1)[np.isfinite(scores).any(axis=1)])
        threshold = float(as_distances(least))
        if with_strangers and len(supplied := self._stranger_distances) >= FEWEST_STRANGERS:
            limit = lower_quantile(supplied, rate)
            if limit < threshold or len(supplied) >= ENOUGH_STRANGERS:
                source, impostors, threshold = "strangers", supplied, min(limit, threshold)
        samples = impostors, as_distances(measured), np.empty(0)
        return Calibration(source, threshold, FACE_THRESHOLD, *samples, "faceness")

    def lookalikes(self, labels: Sequence[Label]) -> list[tuple[Label, Label]]:
        gallery, wanted = self.gallery, set(labels)
        is_wanted = np.array([label in wanted for label in gallery.labels], bool)
        rows = np.flatnonzero(is_wanted[gallery.people])[-len(labels) :]
        pairs: set[tuple[int, ...]] = set()
        for part in batches(len(rows), max(len(gallery.labels), FACE.itemsize), DISTANCES_AT_ONCE):
            owners = gallery.people[rows[part]]
            scores = encoding_scores(gallery.faces[rows[part]], gallery.templates)
            scores[np.arange(len(owners)), owners] = -np.inf
            if (scores > self._true_match).any():  # only then is the gallery's own level needed
                near, others = np.nonzero(scores > self._true_match + self._crowding)
                pairs.update(map(tuple, np.sort([owners[near], others], axis=0).T.tolist()))
        return [(gallery.labels[a], gallery.labels[b]) for a, b in sorted(pairs)]

    @property
    def scales(self) -> tuple[float, float]:
        return 2, 1

    @property
    def pictures(self) -> Array:
        return self.gallery.faces["crop"]

    @property
    def boxes(self) -> Indices:
        return self.method.boxes(self.gallery.faces)

    @property
    def n_strangers(self) -> int:
        return len(self.strangers)

    @cached_property
    def _true_match(self) -> float:
        """A score that none of the gallery's pictures should reach against another person."""
        rate = FALSE_ALARMS / max(len(self.gallery.people), 1)
        return prior_threshold(self.gallery.genuine, rate)

    @cached_property
    def _sample(self) -> tuple[Floats, Indices]:
        """The scores of some enrolled pictures against the other sampled people; their owners."""
        people = self.gallery.people
        is_sampled = np.isin(people, evenly(np.arange(len(self.gallery.labels)), PEOPLE_SAMPLED))
        rows = np.flatnonzero(is_sampled)
        taken = [evenly(own, PICTURES_SAMPLED) for own in rows_by_person(people[rows])]
        few = self.gallery.only(np.sort(rows[np.concatenate([rows[:0], *taken])]))
        scores = few.scores(few.faces, with_detail=self.gallery.uses_detail)
        scores[np.arange(len(scores)), few.people] = -np.inf
        return scores, few.people

    @cached_property
    def _crowding(self) -> float:
        """Of two people alone, nothing shows whether they are one or merely share a camera."""
        scores, _ = self._sample
        return crowding(scores[np.isfinite(scores)]) if scores.shape[1] > 2 else 0

    @cached_property
    def _impostor_scores(self) -> Floats:
        """Two labels for one person are no impostors: they would keep everyone from being named."""
        scores, owners = self._sample
        is_one = np.zeros((scores.shape[1],) * 2, bool)
        if len(is_one) > 2:
            rows, others = np.nonzero(scores > self._true_match + self._crowding)
            is_one[owners[rows], others] = is_one[others, owners[rows]] = True
        return np.where(is_one[owners], -np.inf, scores)

    @cached_property
    def _stranger_distances(self) -> Floats:
        """To the nearest person, but not of supplied pictures that clearly show that person."""
        if not (scores := self.gallery.scores(self.strangers)).size:
            return np.empty(0)
        best = scores.max(axis=1)
        return as_distances(best[best <= self._true_match + crowding(scores)])
