"""Impostors: faces that must not be named, kept so that the threshold can follow the gallery.

The more people are enrolled, the nearer an impostor's best match is. So a threshold cannot be set
once: a sample of impostors is stored as vectors, each with its distance to the nearest person.
An enrolled person serves as an impostor to everyone else.
"""

from typing import NamedTuple

import numpy as np

from pcaface._archive import Archive, State
from pcaface._arrays import Array, Floats, Indices
from pcaface.recognition.classic.gallery import VectorGallery
from pcaface.recognition.labels import rank_within_person

SUPPLIED = -1  # the owner of a stranger's face that was given to `calibrate`
MAX_IMPOSTORS = 1000  # ten of them fall below the threshold for a rate of 1%
MAX_PER_PERSON = 10  # further images of one person add little
FOLDS = 5
ROUNDING = 1e-9  # a distance computed on another backend agrees to this


def sample_rows(people: Indices, owners: Indices) -> Indices:
    """Which of these images to keep as impostors, beside those with the given `owners`."""
    owners = owners[owners != SUPPLIED]
    counts = np.bincount(people)[people]
    room = np.maximum(MAX_PER_PERSON - np.bincount(owners, minlength=people.max() + 1)[people], 0)
    spread_evenly = rank_within_person(people) * room % counts < room
    rows = np.flatnonzero(spread_evenly)
    # Taking them fold by fold leaves few folds to be fitted for a large gallery.
    by_fold = rows[np.argsort(people[rows] % FOLDS, kind="stable")]
    return by_fold[: max(MAX_IMPOSTORS - len(owners), 0)]


class Impostors(NamedTuple):
    """`distances[i]` is from `vectors[i]` to the nearest person other than `owners[i]`."""

    vectors: Array
    owners: Indices
    distances: Floats  # infinite while there is no other person

    @classmethod
    def of(cls, vectors: Array, owners: Indices, gallery: VectorGallery) -> Impostors:
        return cls(vectors, owners, gallery.nearest_other(vectors, owners))

    @classmethod
    def supplied(cls, vectors: Array, gallery: VectorGallery) -> Impostors:
        return cls.of(vectors, np.full(len(vectors), SUPPLIED), gallery)

    @classmethod
    def restore(cls, archive: Archive, gallery: VectorGallery) -> Impostors:
        vectors = archive.array("vectors", gallery.subspace.dtype, (None, gallery.subspace.width))
        owners = archive.array("owners", np.int64, (len(vectors),)).astype(np.intp)
        in_range = (owners >= SUPPLIED) & (owners < len(gallery.labels))
        archive.check(in_range.all(), "an owner is not enrolled")
        has_other = len(gallery.labels) > (owners != SUPPLIED)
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

    def joined(self, others: Impostors) -> Impostors:
        if not len(others.owners):
            return self
        return Impostors._make(map(np.concatenate, zip(self, others, strict=True)))

    def without(self, owner: int) -> Impostors:
        return Impostors._make(column[self.owners != owner] for column in self)

    def after_enrolling(
        self, persons: Indices, before: VectorGallery, after: VectorGallery
    ) -> Impostors:
        """Follow new images of these people, measuring against the rest only where needed."""
        distances = np.minimum(self.distances, self._nearest_among(persons, after))
        if before.centres is not None:  # a person's centre may also have moved away
            stale = self._are_nearest_to(persons[persons < len(before.labels)], before)
            distances[stale] = after.nearest_other(self.vectors[stale], self.owners[stale])
        return self._replace(distances=distances)

    def _nearest_among(self, persons: Indices, gallery: VectorGallery) -> Floats:
        places = np.where(np.isin(self.owners, persons), np.searchsorted(persons, self.owners), -1)
        return gallery.only(persons).nearest_other(self.vectors, places)

    def _are_nearest_to(self, persons: Indices, gallery: VectorGallery) -> Array:
        return np.asarray(self._nearest_among(persons, gallery) <= self.distances * (1 + ROUNDING))
