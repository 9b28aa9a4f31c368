"""Everything that a fitted recogniser holds, as one value that is never changed.

Each operation builds a new value, which the recogniser then adopts in a single assignment. So a
failed or interrupted call leaves the model as it was, and readers on other threads need no lock.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from pcaface._arrays import Array, Floats, batches
from pcaface._tables import Names
from pcaface.recognition.calibration import thresholds
from pcaface.recognition.calibration.faceness import Faceness
from pcaface.recognition.calibration.genuine import newest_genuine_distances
from pcaface.recognition.calibration.impostors import (
    MAX_IMPOSTORS,
    SUPPLIED,
    Impostors,
    sample_rows,
)
from pcaface.recognition.calibration.lookalikes import are_no_strangers, find_lookalikes
from pcaface.recognition.enrolment import Enrolment
from pcaface.recognition.labels import Label, number_people
from pcaface.recognition.method import Method, Samples, Subspace
from pcaface.recognition.pictures import Pictures
from pcaface.recognition.pixels import PixelRange

PROBES_AT_ONCE = 256  # bounds the memory for their features
USUAL_RATE = 0.01


@dataclass(frozen=True)
class FittedState[M: Method[Any], S: Subspace]:
    method: M
    pictures: Pictures | None  # None for a model from a file of format 1
    pixel_range: PixelRange | None  # None if the method does not depend on the scale
    faceness: Faceness
    subspace: S
    enrolment: Enrolment
    impostors: Impostors
    genuine: Floats
    n_unlearnt: int = 0  # images enrolled since the subspace was learnt
    columns: Names | None = None  # of the table that it was fitted on

    @classmethod
    def fit(cls, method: M, stack: Array, labels: list[Label]) -> FittedState[M, S]:
        features = method.features(stack)
        subspace = method.fit(features, number_people(labels)[1])
        return cls._enrolled_in(method, subspace, stack, features, labels)

    @classmethod
    def rebuilt(
        cls, method: M, pictures: Pictures, labels: list[Label], n_learnt: int
    ) -> FittedState[M, S]:
        """Fit the first pictures, enrol the rest and calibrate. Nothing else has any part in it."""
        stack = pictures.enrolled.array
        # A removal may leave the first pictures too few to learn from. Then all are tried. If even
        # those teach nothing, they are all enrolled in a blank subspace.
        for count in n_learnt, len(stack), 0:
            features, people = method.features(stack[:count]), number_people(labels[:count])[1]
            if subspace := method.refit(features, people) if count else method.blank():
                break
        assert subspace
        state = cls._enrolled_in(method, subspace, stack[:count], features, labels[:count])
        if count < len(stack):
            state = state._adding(stack[count:], labels[count:])
        return state.calibrated_on(pictures.strangers) if len(pictures.strangers) else state

    @classmethod
    def _enrolled_in(
        cls, method: M, subspace: S, stack: Array, features: Array, labels: list[Label]
    ) -> FittedState[M, S]:
        """The state after a fit: these pictures enrolled in their own subspace, and calibrated."""
        pixel_range = PixelRange.of(stack) if method.depends_on_scale and len(stack) else None
        faceness = method.fit_faceness(stack, number_people(labels)[1])
        calibrated = _cross_validated(method, subspace, features, labels)
        return cls(method, Pictures.of(stack), pixel_range, faceness, subspace, *calibrated)

    def checked(self, stack: Array) -> Array:
        """The stack, if it has the scale and the orientation of the training set."""
        if self.pixel_range:
            self.pixel_range.require_same_scale(stack)
        self.faceness.require_upright(stack)
        return stack

    def embed(self, stack: Array) -> Array:
        parts = batches(len(stack), 1, PROBES_AT_ONCE)
        return np.concatenate([self.method.embed(self.subspace, stack[p]) for p in parts])

    def nearest_labels(self, vectors: Array) -> Array:
        _, indices = self.enrolment.candidates(vectors, 1)
        return np.asarray(self.enrolment.label_array[self.enrolment.people[indices[:, 0]]])

    def prior_threshold(self, rate: float) -> float | None:
        owners = self.impostors.owners[self.impostors.owners != SUPPLIED]
        doubt = thresholds.doubt(len(owners), len(np.unique(owners)))
        return self.subspace.prior_threshold(rate, len(self.enrolment.labels), self.genuine, doubt)

    @cached_property
    def evidence(self) -> thresholds.Evidence:
        """The samples of distances that the recognition threshold is set from."""
        owners, prior = self.impostors.owners, self.prior_threshold(USUAL_RATE)
        pairs, distances = find_lookalikes(self.impostors, self.enrolment, self.genuine, prior)
        measured = np.isfinite(distances)
        is_held_out = measured & (owners != SUPPLIED)
        n_people = len(np.unique(owners[is_held_out]))
        by_chance = np.empty(0)
        if self.enrolment.labels and n_people < thresholds.ENOUGH_PEOPLE:
            points = self.subspace.random_points(self.enrolment.vectors)
            by_chance = Impostors.supplied(points, self.enrolment).distances
        supplied, held_out = distances[measured & ~is_held_out], distances[is_held_out]
        supplied = supplied[~are_no_strangers(supplied, self.impostors, self.genuine, prior)]
        return thresholds.Evidence(supplied, held_out, n_people, self.genuine, by_chance, pairs)

    def threshold(self, rate: float) -> tuple[float | None, thresholds.Source]:
        """For this share of strangers named. It is kept, as every probe asks again."""
        if rate not in self._thresholds:
            prior = self.prior_threshold(rate)
            self._thresholds[rate] = thresholds.recognition_threshold(self.evidence, rate, prior)
        return self._thresholds[rate]

    @cached_property
    def _thresholds(self) -> dict[float, tuple[float | None, thresholds.Source]]:
        return {}

    @property
    def lookalikes(self) -> list[tuple[Label, Label]]:
        labels = self.enrolment.labels
        return [(labels[a], labels[b]) for a, b in self.evidence.lookalikes]

    def enrolling(self, stack: Array, labels: list[Label]) -> FittedState[M, S]:
        before = self.enrolment
        count = len(before.people) + len(stack)
        is_due = self.method.refit_is_due(count, self.n_unlearnt + len(stack))
        if self.pictures and (is_due or self.n_unlearnt == len(before.people)):
            pictures = self.pictures._replace(enrolled=self.pictures.enrolled.appended(stack))
            return self.rebuilt(self.method, pictures, before.image_labels + labels, count)
        state = self._adding(stack, labels)
        return state._relearnt_from_vectors() if is_due else state

    def _adding(self, stack: Array, labels: list[Label]) -> FittedState[M, S]:
        """Enrol in the subspace as it is."""
        before, genuine, pictures = self.enrolment, self.genuine, self.pictures
        after = before.adding(vectors := self.embed(stack), labels)
        people = after.people[len(before.people) :]
        impostors = self.impostors.after_enrolling(np.unique(people), before, after)
        # No subspace has seen these images, so they are honest samples. A method that relearns
        # soon has them anyway, and must not depend on the batches in which they came.
        if not self.method.relearns:
            rows = sample_rows(people, impostors.owners)
            impostors = impostors.joined(Impostors.of(vectors[rows], people[rows], after))
            if len(genuine) < MAX_IMPOSTORS:
                genuine = np.concatenate([genuine, newest_genuine_distances(after, people)])
        return replace(
            self,
            pictures=pictures and pictures._replace(enrolled=pictures.enrolled.appended(stack)),
            faceness=self.faceness.having_seen(stack),
            enrolment=after,
            impostors=impostors,
            genuine=genuine,
            n_unlearnt=self.n_unlearnt + len(stack),
        )

    def removing(self, label: Label) -> FittedState[M, S]:
        before = self.enrolment
        if label not in before.labels:
            raise ValueError(f"nobody is enrolled with the label {label!r}")
        person = before.labels.index(label)
        if self.pictures:
            kept = before.people != person
            pictures = Pictures.of(self.pictures.enrolled.array[kept])
            pictures = pictures._replace(
                strangers=self.pictures.strangers[~self._strangers_who_are(person)]
            )
            labels, n_learnt = (
                list(compress(before.image_labels, kept)),
                len(kept) - self.n_unlearnt,
            )
            return self.rebuilt(self.method, pictures, labels, int(kept[:n_learnt].sum()))
        after = before.only(np.delete(np.arange(len(before.labels)), person))
        impostors = self.impostors.after_removing(person, before, after)
        return replace(self, enrolment=after, impostors=impostors)._relearnt_from_vectors()

    def _strangers_who_are(self, person: int) -> Array:
        """Someone may have been given to `calibrate` before they were enrolled."""
        vectors = self.impostors.vectors[self.impostors.owners == SUPPLIED]
        distances = self.enrolment.only(np.array([person])).person_distances(vectors)[:, 0]
        prior = self.prior_threshold(USUAL_RATE)
        return are_no_strangers(distances, self.impostors, self.genuine, prior)

    def _relearnt_from_vectors(self) -> FittedState[M, S]:
        """For a model without its pictures: fit what its vectors tell of them, if they do."""
        old, method = self.enrolment, self.method
        features = self.subspace.features_of(old.vectors) if old.labels else None
        if features is None or not (subspace := method.refit(features, old.people)):
            return self
        enrolment, impostors, genuine = _cross_validated(
            method, subspace, features, old.image_labels
        )
        supplied = self.impostors.vectors[self.impostors.owners == SUPPLIED]
        supplied = subspace.embed(self.subspace.features_of(supplied))
        impostors = impostors.joined(Impostors.supplied(supplied, enrolment))
        kept = method, None, self.pixel_range, self.faceness
        return FittedState(*kept, subspace, enrolment, impostors, genuine)

    def calibrated_on(self, stack: Array) -> FittedState[M, S]:
        supplied = Impostors.supplied(self.embed(stack), self.enrolment)
        impostors = self.impostors.without(SUPPLIED).joined(supplied)
        # They may come from another camera, so they set the face test only if nothing else can.
        has_faces = len(self.faceness.unseen) > 1
        faceness = self.faceness if has_faces else self.faceness.having_seen(stack)
        pictures = self.pictures and self.pictures._replace(strangers=stack.copy())
        return replace(self, pictures=pictures, impostors=impostors, faceness=faceness)


def _cross_validated[S: Subspace](
    method: Method[S], subspace: S, features: Array, labels: list[Label]
) -> tuple[Enrolment, Impostors, Floats]:
    """Enrol the features that the subspace was fitted on, and find the samples for a threshold."""
    _, people = number_people(labels)
    enrolment = Enrolment.of(subspace, subspace.embed(features), labels)
    if not labels:
        return enrolment, Impostors.of(enrolment.vectors, people, enrolment), np.empty(0)
    distinct = method.distinct(features, people)
    samples = Samples(distinct, distinct[sample_rows(people[distinct], owners=people[:0])])
    scores = method.cross_validate(subspace, features, enrolment.vectors, people, samples)
    return enrolment, Impostors.of(scores.impostors, people[scores.rows], enrolment), scores.genuine
