"""Everything that a fitted recogniser knows, as one value that is never changed.

Each operation builds a new value, which the recogniser then adopts in a single assignment. So a
failed or interrupted call leaves the model as it was, and readers on other threads need no lock.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from pcaface._archive import Archive, State
from pcaface._arrays import Array, Floats, require_finite
from pcaface.recognition import thresholds
from pcaface.recognition.face_test import FaceTest
from pcaface.recognition.labels import Label
from pcaface.recognition.pixels import PixelRange, Shape, as_stack, batches
from pcaface.recognition.roster import Roster
from pcaface.recognition.same_person import latest_from_their_own
from pcaface.recognition.space import FrontEnd, Space
from pcaface.recognition.strangers import MAX_STRANGERS, SUPPLIED, Strangers, sample_rows

PROBES_AT_ONCE = 1024


@dataclass(frozen=True)
class Knowledge:
    image_shape: Shape
    pixel_range: PixelRange | None  # None if the method does not depend on the scale
    front_end: FrontEnd
    face_test: FaceTest
    roster: Roster
    strangers: Strangers
    same_person: Floats
    n_unlearnt: int = 0  # images enrolled since the subspace was learnt

    @classmethod
    def restore(
        cls, archive: Archive, shape: Shape, front_end: FrontEnd, space: Space, scaled: bool
    ) -> Knowledge:
        roster = Roster.restore(archive.section("roster"), space)
        same_person = archive.array("same_person", np.float64, (None,))
        archive.check((same_person >= 0).all(), "a distance is negative")
        n_unlearnt = archive.scalar("n_unlearnt", int)
        archive.check(n_unlearnt >= 0, "n_unlearnt is negative")
        return cls(
            shape,
            PixelRange.restore(archive.section("pixel_range")) if scaled else None,
            front_end,
            FaceTest.restore(archive.section("face_test"), shape),
            roster,
            Strangers.restore(archive.section("strangers"), roster),
            same_person,
            n_unlearnt,
        )

    def state(self) -> State:
        return {
            "image_shape": self.image_shape,
            "pixel_range": self.pixel_range._asdict() if self.pixel_range else None,
            "front_end": self.front_end.state(),
            "space": self.roster.space.state(),
            "face_test": self.face_test.state(),
            "roster": self.roster.state(),
            "strangers": self.strangers.state(),
            "same_person": self.same_person,
            "n_unlearnt": self.n_unlearnt,
        }

    def checked(self, images: ArrayLike) -> Array:
        """A stack of finite images with the size, scale and orientation of the training set."""
        stack = as_stack(images, self.image_shape)
        require_finite(stack, "images")
        if self.pixel_range:
            self.pixel_range.require_same_scale(stack)
        self.face_test.require_upright(stack)
        return stack

    def embed(self, stack: Array) -> Array:
        parts = [
            self.roster.space.embed(self.front_end.features(stack[part]))
            for part in batches(len(stack), 1, PROBES_AT_ONCE)
        ]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    @cached_property
    def evidence(self) -> thresholds.Evidence:
        """The samples of distances that the recognition threshold is set from."""
        _, owners, distances = self.strangers
        measured = np.isfinite(distances)
        is_held_out = measured & (owners != SUPPLIED)
        n_people = len(np.unique(owners[is_held_out]))
        by_chance = np.empty(0)
        if self.roster.labels and n_people < thresholds.ENOUGH_PEOPLE:
            points = self.roster.space.random_points(self.roster.vectors)
            by_chance = Strangers.supplied(points, self.roster).distances
        supplied = distances[measured & ~is_held_out]
        return thresholds.Evidence(
            supplied, distances[is_held_out], n_people, self.same_person, by_chance
        )

    def enrolling(self, stack: Array, labels: Sequence[Label]) -> Knowledge:
        """No subspace has seen these images, so they are also honest samples for calibration."""
        vectors = self.embed(stack)
        roster = self.roster.adding(vectors, labels)
        people = roster.people[len(self.roster.people) :]
        strangers = self.strangers.after_enrolling(np.unique(people), self.roster, roster)
        rows = sample_rows(people, strangers.owners)
        same_person = self.same_person
        if len(same_person) < MAX_STRANGERS:
            latest = latest_from_their_own(roster, people)
            same_person = np.concatenate([same_person, latest])
        return replace(
            self,
            face_test=self.face_test.having_seen(stack),
            roster=roster,
            strangers=strangers.joined(Strangers.of(vectors[rows], people[rows], roster)),
            same_person=same_person,
            n_unlearnt=self.n_unlearnt + len(stack),
        )

    def removing(self, label: Label) -> Knowledge:
        if label not in self.roster.labels:
            raise ValueError(f"nobody is enrolled with the label {label!r}")
        person = self.roster.labels.index(label)
        roster = self.roster.only(np.delete(np.arange(len(self.roster.labels)), person))
        strangers = self.strangers.after_removing(person, self.roster, roster)
        return replace(self, roster=roster, strangers=strangers)

    def calibrated_on(self, stack: Array) -> Knowledge:
        if len(stack) < thresholds.FEWEST_STRANGERS:
            raise ValueError(
                f"calibrate needs at least {thresholds.FEWEST_STRANGERS} faces of people who are "
                f"not enrolled, and got {len(stack)}; 100 or more, of many people, are best"
            )
        supplied = Strangers.supplied(self.embed(stack), self.roster)
        strangers = self.strangers.without(SUPPLIED).joined(supplied)
        # They may come from another camera, so they set the face test only if nothing else can.
        has_faces = len(self.face_test.unseen) > 1
        face_test = self.face_test if has_faces else self.face_test.having_seen(stack)
        return replace(self, strangers=strangers, face_test=face_test)
