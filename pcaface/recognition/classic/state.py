"""What a classic recogniser holds: a subspace, and the pictures that it can be learnt anew from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, Self

import numpy as np

from pcaface._archive import Archive, State
from pcaface._arrays import Array, Floats, Indices, batches
from pcaface.detection.main_faces import CLEAR
from pcaface.recognition.calibration import ENOUGH_PEOPLE, Calibration, FaceRule
from pcaface.recognition.classic.faceness import NOT_BLANK, SketchFaceness
from pcaface.recognition.classic.gallery import VectorGallery
from pcaface.recognition.classic.genuine import newest_genuine_distances
from pcaface.recognition.classic.impostors import MAX_IMPOSTORS, SUPPLIED, Impostors, sample_rows
from pcaface.recognition.classic.lookalikes import are_no_strangers, find_lookalikes
from pcaface.recognition.classic.method import Method, Samples, Subspace
from pcaface.recognition.classic.pixels import PixelRange, restore_stack, saved_stack
from pcaface.recognition.classic.screening import show_faces
from pcaface.recognition.classic.thresholds import Evidence, recognition_threshold
from pcaface.recognition.fitted import FittedState
from pcaface.recognition.labels import Label, number_people
from pcaface.recognition.rows import Rows

PROBES_AT_ONCE = 256  # bounds the memory for their features


@dataclass(frozen=True)
class ClassicState[M: Method[Any], S: Subspace](FittedState[M, VectorGallery]):
    subspace: S
    impostors: Impostors
    genuine: Floats
    faceness: SketchFaceness
    pixel_range: PixelRange | None  # None if the method does not depend on the scale
    enrolled: Rows  # pictures
    strangers: Array  # pictures that were given to `calibrate`
    n_unlearnt: int = 0  # images enrolled since the subspace was learnt

    @classmethod
    def fit(cls, method: M, stack: Array, labels: list[Label]) -> Self:
        features = method.features(stack)
        subspace = method.fit(features, number_people(labels)[1])
        return cls._enrolled_in(method, subspace, stack, features, labels)

    @classmethod
    def rebuilt(
        cls, method: M, stack: Array, labels: list[Label], n_learnt: int, strangers: Array
    ) -> Self:
        """Fit the first pictures, enrol the rest and calibrate. Nothing else has any part in it."""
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
            state = replace(state, enrolled=Rows(stack))
        return state.calibrated_on(strangers) if len(strangers) else state

    @classmethod
    def _enrolled_in(
        cls, method: M, subspace: S, stack: Array, features: Array, labels: list[Label]
    ) -> Self:
        """The state after a fit: these pictures enrolled in their own subspace, and calibrated."""
        pixel_range = PixelRange.of(stack) if method.depends_on_scale and len(stack) else None
        faceness = SketchFaceness.fit(stack, number_people(labels)[1])
        gallery, impostors, genuine = cross_validated(method, subspace, features, labels)
        kept = Rows(stack.copy()), stack[:0].copy()  # the caller may go on to change its own
        return cls(method, gallery, subspace, impostors, genuine, faceness, pixel_range, *kept)

    @classmethod
    def restored(cls, method: M, archive: Archive) -> Self:
        enrolled = restore_stack(archive.section("pictures/enrolled"), method.shape)
        strangers = restore_stack(archive.section("pictures/strangers"), method.shape)
        labels = archive.labels("roster/labels", len(enrolled))
        n_learnt = len(labels) - archive.scalar("n_unlearnt", int)
        archive.check(0 <= n_learnt <= len(labels), "n_unlearnt is out of range")
        if method.relearns:
            return cls.rebuilt(method, enrolled, labels, n_learnt, strangers)
        subspace = method.restore_subspace(archive.section("space"))
        return cls._restored_in(
            method, subspace, archive, enrolled, strangers, has_learnt=n_learnt > 0
        )

    @classmethod
    def _restored_in(
        cls, method: M, subspace: S, archive: Archive, enrolled: Array, strangers: Array, *,
        has_learnt: bool,
    ) -> Self:  # fmt: skip
        gallery = VectorGallery.restore(archive.section("roster"), subspace)
        genuine = archive.array("same_person", np.float64, (None,))
        archive.check((genuine >= 0).all(), "a distance is negative")
        has_range = method.depends_on_scale and has_learnt
        return cls(
            method,
            gallery,
            subspace,
            Impostors.restore(archive.section("strangers"), gallery),
            genuine,
            SketchFaceness.restore(archive.section("face_test"), method.shape),
            PixelRange.restore(archive.section("pixel_range")) if has_range else None,
            Rows(enrolled),
            strangers,
            archive.scalar("n_unlearnt", int),
        )

    def saved(self) -> State:
        stacks = {"enrolled": self.enrolled.array, "strangers": self.strangers}
        kept = {"pictures": {name: saved_stack(stack) for name, stack in stacks.items()}}
        if self.method.relearns:  # the rest is many times larger, and quickly learnt again
            roster = {"labels": self.gallery.image_labels}
            return {**kept, "n_unlearnt": self.n_unlearnt, "roster": roster}
        return {**kept, **self._learnt(), "space": self.subspace.state()}

    def _learnt(self) -> State:
        return {
            "n_unlearnt": self.n_unlearnt,
            "pixel_range": self.pixel_range and self.pixel_range.state(),
            "face_test": self.faceness.state(),
            "roster": self.gallery.state(),
            "strangers": self.impostors.state(),
            "same_person": self.genuine,
        }

    def checked(self, stack: Array) -> Array:
        if self.pixel_range:
            self.pixel_range.require_same_scale(stack)
        self.faceness.require_upright(stack)
        return stack

    def embed(self, stack: Array) -> Array:
        parts = batches(len(stack), 1, PROBES_AT_ONCE)
        return np.concatenate([self.subspace.embed(self.method.features(stack[p])) for p in parts])

    def candidates(self, stack: Array, count: int) -> tuple[Floats, Indices]:
        return self.gallery.candidates(self.embed(stack), count)

    def face_distances(self, stack: Array) -> Floats:
        """A stranger may be unlike all the training crops. A clear face passes all the same."""
        distances, limit = self.faceness.distances(stack), self.faceness.threshold
        if len(unlike := np.flatnonzero((distances > limit) & (distances < NOT_BLANK))):
            distances[unlike[show_faces(stack[unlike], CLEAR)]] = limit
        return distances

    def calibrate(self, rate: float, *, with_strangers: bool) -> Calibration:
        evidence = self._evidence
        evidence = evidence if with_strangers else evidence._replace(supplied=np.empty(0))
        threshold, source = recognition_threshold(evidence, rate)
        supplied = self.impostors.distances[self.impostors.owners == SUPPLIED]
        samples = supplied if source == "strangers" else evidence.held_out, self.genuine
        rule: FaceRule = "faceness_or_match" if self.method.match_proves_face else "faceness"
        faceness = self.faceness
        return Calibration(source, threshold, faceness.threshold, *samples, faceness.unseen, rule)

    @cached_property
    def _evidence(self) -> Evidence:
        """The samples of distances that the recognition threshold is set from."""
        owners = self.impostors.owners
        pairs, distances = find_lookalikes(self.impostors, self.gallery, self.genuine)
        measured = np.isfinite(distances)
        is_held_out = measured & (owners != SUPPLIED)
        n_people = len(np.unique(owners[is_held_out]))
        by_chance = np.empty(0)
        if self.gallery.labels and n_people < ENOUGH_PEOPLE:
            points = self.subspace.random_points(self.gallery.vectors)
            by_chance = Impostors.supplied(points, self.gallery).distances
        supplied, held_out = distances[measured & ~is_held_out], distances[is_held_out]
        supplied = supplied[~are_no_strangers(supplied, self.impostors, self.genuine)]
        return Evidence(supplied, held_out, n_people, self.genuine, by_chance, pairs)

    def lookalikes(self, labels: Sequence[Label]) -> list[tuple[Label, Label]]:
        names = self.gallery.labels
        return [(names[a], names[b]) for a, b in self._evidence.lookalikes]

    @property
    def scales(self) -> tuple[float, float]:
        return self.subspace.greatest_distance(self.pixel_range), NOT_BLANK

    @property
    def pictures(self) -> Array | None:
        return self.enrolled.array

    @property
    def boxes(self) -> Indices:
        return self.method.boxes(self.gallery.vectors)

    @property
    def n_strangers(self) -> int:
        return int(np.count_nonzero(self.impostors.owners == SUPPLIED))

    def enrolling(self, stack: Array, labels: list[Label]) -> Self:
        enrolled = self.enrolled.appended(stack)
        if self._refit_is_due(len(stack)) or self.n_unlearnt == len(self.gallery.people):
            everyone = self.gallery.image_labels + labels
            return self.rebuilt(
                self.method, enrolled.array, everyone, len(everyone), self.strangers
            )
        return replace(self._adding(stack, labels), enrolled=enrolled)

    def _refit_is_due(self, n_new: int) -> bool:
        return self.method.refit_is_due(len(self.gallery.people) + n_new, self.n_unlearnt + n_new)

    def _adding(self, stack: Array, labels: list[Label]) -> Self:
        """Enrol in the subspace as it is."""
        before, genuine = self.gallery, self.genuine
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
            faceness=self.faceness.having_seen(stack),
            gallery=after,
            impostors=impostors,
            genuine=genuine,
            n_unlearnt=self.n_unlearnt + len(stack),
        )

    def keeping(self, is_kept: Array, threshold: float) -> Self:
        labels = list(compress(self.gallery.image_labels, is_kept))
        n_learnt = int(is_kept[: len(is_kept) - self.n_unlearnt].sum())
        strangers = self.strangers[~self._strangers_to_erase(is_kept, threshold)]
        return self.rebuilt(self.method, self.enrolled.array[is_kept], labels, n_learnt, strangers)

    def _strangers_to_erase(self, is_kept: Array, threshold: float) -> Array:
        """Someone may have been given to `calibrate` before they were enrolled."""
        vectors = self.impostors.vectors[self.impostors.owners == SUPPLIED]
        gone = self.gallery.only(self.gallery.left_without_images(is_kept))
        distances = Impostors.supplied(vectors, gone).distances
        return (distances <= threshold) | are_no_strangers(distances, self.impostors, self.genuine)

    def calibrated_on(self, stack: Array) -> Self:
        supplied = Impostors.supplied(self.embed(stack), self.gallery)
        impostors = self.impostors.without(SUPPLIED).joined(supplied)
        # They may come from another camera, so they set the face test only if nothing else can.
        has_faces = len(self.faceness.unseen) > 1
        faceness = self.faceness if has_faces else self.faceness.having_seen(stack)
        return replace(self, strangers=stack.copy(), impostors=impostors, faceness=faceness)


def cross_validated[S: Subspace](
    method: Method[S], subspace: S, features: Array, labels: list[Label]
) -> tuple[VectorGallery, Impostors, Floats]:
    """Enrol the features that the subspace was fitted on, and find the samples for a threshold."""
    _, people = number_people(labels)
    gallery = VectorGallery.of(subspace, subspace.embed(features), labels)
    if not labels:
        return gallery, Impostors.of(gallery.vectors, people, gallery), np.empty(0)
    distinct = method.distinct(features, people)
    samples = Samples(distinct, distinct[sample_rows(people[distinct], owners=people[:0])])
    scores = method.cross_validate(subspace, features, gallery.vectors, people, samples)
    return gallery, Impostors.of(scores.impostors, people[scores.rows], gallery), scores.genuine
