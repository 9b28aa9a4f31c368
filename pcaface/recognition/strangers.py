"""Faces that must not be named, kept so that the threshold can follow a changing gallery.

The more people are enrolled, the nearer a stranger's best match is. So a threshold cannot be set
once: a sample of strangers is stored as vectors, each with its distance to the nearest person.
An enrolled person serves as a stranger to everyone else.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pcaface._archive import Archive, State
from pcaface._arrays import Array, Floats
from pcaface.recognition.labels import Indices, rank_within_person
from pcaface.recognition.roster import Roster

SUPPLIED = -1  # the owner of a stranger who was given to `calibrate`
MAX_STRANGERS = 1000  # ten of them fall below the threshold for a rate of 1%
MAX_PER_PERSON = 10  # further images of one person add little
FOLDS = 5
ROUNDING = 1e-9  # a distance computed on another backend agrees to this


def sample_rows(people: Indices, owners: Indices) -> Indices:
    """Which of these images to keep as strangers, beside those with the given `owners`."""
    owners = owners[owners != SUPPLIED]
    counts = np.bincount(people)[people]
    room = np.maximum(MAX_PER_PERSON - np.bincount(owners, minlength=people.max() + 1)[people], 0)
    spread_evenly = rank_within_person(people) * room % counts < room
    rows = np.flatnonzero(spread_evenly)
    # Taking them fold by fold leaves few folds to be fitted for a large gallery.
    by_fold = rows[np.argsort(people[rows] % FOLDS, kind="stable")]
    return by_fold[: max(MAX_STRANGERS - len(owners), 0)]


class Strangers(NamedTuple):
    """`distances[i]` is from `vectors[i]` to the nearest person other than `owners[i]`."""

    vectors: Array
    owners: Indices
    distances: Floats  # infinite while there is no other person

    @classmethod
    def of(cls, vectors: Array, owners: Indices, roster: Roster) -> Strangers:
        return cls(vectors, owners, roster.nearest_other(vectors, owners))

    @classmethod
    def supplied(cls, vectors: Array, roster: Roster) -> Strangers:
        return cls.of(vectors, np.full(len(vectors), SUPPLIED), roster)

    @classmethod
    def restore(cls, archive: Archive, roster: Roster) -> Strangers:
        vectors = archive.array("vectors", roster.space.dtype, (None, roster.space.width))
        owners = archive.array("owners", np.int64, (len(vectors),)).astype(np.intp)
        in_range = (owners >= SUPPLIED) & (owners < len(roster.labels))
        archive.check(in_range.all(), "an owner is not enrolled")
        has_other = len(roster.labels) > (owners != SUPPLIED)
        distances = np.full(len(vectors), np.inf)
        distances[has_other] = archive.array("distances", np.float64, (int(has_other.sum()),))
        archive.check((distances >= 0).all(), "a distance is negative")
        return cls(vectors, owners, distances)

    def state(self) -> State:
        return {
            "vectors": self.vectors,
            "owners": self.owners.astype(np.int64),
            "distances": self.distances[np.isfinite(self.distances)],
        }

    def joined(self, others: Strangers) -> Strangers:
        if not len(others.owners):
            return self
        return Strangers(*(np.concatenate(pair) for pair in zip(self, others, strict=True)))

    def without(self, owner: int) -> Strangers:
        return Strangers(*(column[self.owners != owner] for column in self))

    def after_enrolling(self, persons: Indices, before: Roster, after: Roster) -> Strangers:
        """Follow new images of these people, measuring against the rest only where needed."""
        distances = np.minimum(self.distances, self._nearest_among(persons, after))
        if before.centres is not None:  # a person's centre may also have moved away
            stale = self._are_nearest_to(persons[persons < len(before.labels)], before)
            distances[stale] = after.nearest_other(self.vectors[stale], self.owners[stale])
        return self._replace(distances=distances)

    def after_removing(self, person: int, before: Roster, after: Roster) -> Strangers:
        vectors, owners, distances = kept = self.without(person)
        stale = kept._are_nearest_to(np.array([person]), before)
        owners -= owners > person
        distances[stale] = after.nearest_other(vectors[stale], owners[stale])
        return kept

    def _nearest_among(self, persons: Indices, roster: Roster) -> Floats:
        places = np.where(np.isin(self.owners, persons), np.searchsorted(persons, self.owners), -1)
        return roster.only(persons).nearest_other(self.vectors, places)

    def _are_nearest_to(self, persons: Indices, roster: Roster) -> Array:
        return np.asarray(self._nearest_among(persons, roster) <= self.distances * (1 + ROUNDING))
