"""Everything that a fitted recogniser holds, as one value that is never changed.

Each operation builds a new value, which the recogniser then adopts in a single assignment. So a
failed or interrupted call leaves the model as it was, and readers on other threads need no lock.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from pcaface._archive import Archive, State
from pcaface._arrays import Array, Floats, batches, require_finite
from pcaface.recognition.calibration import thresholds
from pcaface.recognition.calibration.faceness import Faceness
from pcaface.recognition.calibration.genuine import newest_genuine_distances
from pcaface.recognition.calibration.impostors import (
    MAX_IMPOSTORS,
    SUPPLIED,
    Impostors,
    sample_rows,
)
from pcaface.recognition.enrolment import Enrolment
from pcaface.recognition.labels import Label, number_people
from pcaface.recognition.method import Method, S
from pcaface.recognition.pixels import PixelRange, as_stack

M = TypeVar("M", bound=Method[Any])

PROBES_AT_ONCE = 1024  # bounds the memory for their features


@dataclass(frozen=True)
class FittedState(Generic[M, S]):
    method: M
    pixel_range: PixelRange | None  # None if the method does not depend on the scale
    faceness: Faceness
    subspace: S
    enrolment: Enrolment
    impostors: Impostors
    genuine: Floats
    n_unlearnt: int = 0  # images enrolled since the subspace was learnt

    @classmethod
    def fit(cls, method: M, stack: Array, labels: list[Label]) -> FittedState[M, S]:
        learnt = _learn(method, method.features(stack), labels)
        pixel_range = PixelRange.of(stack) if method.depends_on_scale else None
        return cls(method, pixel_range, Faceness.fit(stack, number_people(labels)[1]), *learnt)

    def checked(self, images: ArrayLike) -> Array:
        """A stack of finite images with the size, scale and orientation of the training set."""
        stack = as_stack(images, self.method.shape)
        require_finite(stack, "images")
        if self.pixel_range:
            self.pixel_range.require_same_scale(stack)
        self.faceness.require_upright(stack)
        return stack

    def embed(self, stack: Array) -> Array:
        parts = batches(len(stack), 1, PROBES_AT_ONCE)
        return np.concatenate([self.subspace.embed(self.method.features(stack[p])) for p in parts])

    @cached_property
    def evidence(self) -> thresholds.Evidence:
        """The samples of distances that the recognition threshold is set from."""
        _, owners, distances = self.impostors
        measured = np.isfinite(distances)
        is_held_out = measured & (owners != SUPPLIED)
        n_people = len(np.unique(owners[is_held_out]))
        by_chance = np.empty(0)
        if self.enrolment.labels and n_people < thresholds.ENOUGH_PEOPLE:
            points = self.subspace.random_points(self.enrolment.vectors)
            by_chance = Impostors.supplied(points, self.enrolment).distances
        supplied, held_out = distances[measured & ~is_held_out], distances[is_held_out]
        return thresholds.Evidence(supplied, held_out, n_people, self.genuine, by_chance)

    def enrolling(self, stack: Array, labels: list[Label]) -> FittedState[M, S]:
        before, n_unlearnt = self.enrolment, self.n_unlearnt + len(stack)
        state = replace(self, faceness=self.faceness.having_seen(stack), n_unlearnt=n_unlearnt)
        has_new_person = not set(labels) <= set(before.labels)
        if self.method.refit_is_due(len(before.people) + len(stack), n_unlearnt, has_new_person):
            return state._refitting(stack, labels)

        # No subspace has seen these images, so they are also honest samples for calibration.
        vectors, genuine = self.embed(stack), self.genuine
        after = before.adding(vectors, labels)
        people = after.people[len(before.people) :]
        impostors = self.impostors.after_enrolling(np.unique(people), before, after)
        rows = sample_rows(people, impostors.owners)
        impostors = impostors.joined(Impostors.of(vectors[rows], people[rows], after))
        if len(genuine) < MAX_IMPOSTORS:
            genuine = np.concatenate([genuine, newest_genuine_distances(after, people)])
        return replace(state, enrolment=after, impostors=impostors, genuine=genuine)

    def _refitting(self, stack: Array, labels: list[Label]) -> FittedState[M, S]:
        """Learn anew from the enrolled images and these, and keep the supplied impostors."""
        features_of, old = self.subspace.features_of, self.enrolment
        features = np.concatenate([features_of(old.vectors), self.method.features(stack)])
        subspace, new, impostors, genuine = _learn(self.method, features, old.image_labels + labels)
        supplied = features_of(self.impostors.vectors[self.impostors.owners == SUPPLIED])
        impostors = impostors.joined(Impostors.supplied(subspace.embed(supplied), new))
        kept = self.method, self.pixel_range, self.faceness
        return FittedState(*kept, subspace, new, impostors, genuine)

    def removing(self, label: Label) -> FittedState[M, S]:
        before = self.enrolment
        if label not in before.labels:
            raise ValueError(f"nobody is enrolled with the label {label!r}")
        person = before.labels.index(label)
        after = before.only(np.delete(np.arange(len(before.labels)), person))
        impostors = self.impostors.after_removing(person, before, after)
        return replace(self, enrolment=after, impostors=impostors)

    def calibrated_on(self, stack: Array) -> FittedState[M, S]:
        if len(stack) < thresholds.FEWEST_STRANGERS:
            raise ValueError(
                f"calibrate needs at least {thresholds.FEWEST_STRANGERS} faces of people who are "
                f"not enrolled, and got {len(stack)}; 100 or more, of many people, are best"
            )
        supplied = Impostors.supplied(self.embed(stack), self.enrolment)
        impostors = self.impostors.without(SUPPLIED).joined(supplied)
        # They may come from another camera, so they set the face test only if nothing else can.
        has_faces = len(self.faceness.unseen) > 1
        faceness = self.faceness if has_faces else self.faceness.having_seen(stack)
        return replace(self, impostors=impostors, faceness=faceness)

    def state(self) -> State:
        """Under the names of the file format."""
        return {
            "image_shape": self.method.shape,
            "pixel_range": self.pixel_range._asdict() if self.pixel_range else None,
            "front_end": self.method.state(),
            "space": self.subspace.state(),
            "face_test": self.faceness.state(),
            "roster": self.enrolment.state(),
            "strangers": self.impostors.state(),
            "same_person": self.genuine,
            "n_unlearnt": self.n_unlearnt,
        }

    @classmethod
    def restore(cls, archive: Archive, method: Any) -> FittedState[M, S]:
        method, subspace = method.restore(archive)
        enrolment = Enrolment.restore(archive.section("roster"), subspace)
        state = cls(
            method,
            PixelRange.restore(archive.section("pixel_range")) if method.depends_on_scale else None,
            Faceness.restore(archive.section("face_test"), method.shape),
            subspace,
            enrolment,
            Impostors.restore(archive.section("strangers"), enrolment),
            archive.array("same_person", np.float64, (None,)),
            archive.scalar("n_unlearnt", int),
        )
        archive.check((state.genuine >= 0).all(), "a distance is negative")
        archive.check(state.n_unlearnt >= 0, "n_unlearnt is negative")
        return state


def _learn(
    method: Method[S], features: Array, labels: list[Label]
) -> tuple[S, Enrolment, Impostors, Floats]:
    """Fit the subspace, enrol the features in it, and cross-validate for the threshold."""
    _, people = number_people(labels)
    subspace = method.fit(features, people)
    enrolment = Enrolment.of(subspace, subspace.embed(features), labels)
    wanted = sample_rows(people, owners=people[:0])
    scores = method.cross_validate(subspace, features, enrolment.vectors, people, wanted)
    impostors = Impostors.of(scores.impostors, people[scores.rows], enrolment)
    return subspace, enrolment, impostors, scores.genuine
