"""Who is enrolled, and how far a probe is from each of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pcaface._archive import Archive, State
from pcaface._arrays import Array, Floats, Indices, batches
from pcaface.distance import Gallery
from pcaface.recognition.classic.method import EuclideanSubspace, Subspace
from pcaface.recognition.labels import (
    DISTANCES_AT_ONCE,
    Label,
    Labelled,
    nearest_people,
    number_people,
)
from pcaface.recognition.rows import Rows

GALLERY_FROM = 1024  # images; fewer are as quickly measured one by one
IMAGES_FOR_EACH = 4  # of the nearest people, that a search first asks for
PEOPLE_FOR_EACH = 4  # with fewer enrolled, it would have to ask for much of the gallery


@dataclass(frozen=True)
class VectorGallery(Labelled):
    """Image i has the vector `vectors[i]`."""

    subspace: Subspace
    rows: Rows
    centres: Array | None  # one for each person, if the subspace uses them

    @classmethod
    def of(cls, subspace: Subspace, vectors: Array, labels: Sequence[Label]) -> VectorGallery:
        nothing = np.empty((0, subspace.width), subspace.dtype)
        centres = nothing if subspace.centre_weight else None
        return cls((), np.empty(0, np.intp), subspace, Rows(nothing), centres).adding(
            vectors, labels
        )

    @classmethod
    def restore(cls, archive: Archive, subspace: Subspace) -> VectorGallery:
        vectors = archive.array("vectors", subspace.dtype, (None, subspace.width))
        return cls.of(subspace, vectors, archive.labels("labels", len(vectors)))

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_index"}

    def state(self) -> State:
        return {"vectors": self.vectors, "labels": self.image_labels}

    @property
    def vectors(self) -> Array:
        return self.rows.array

    def adding(self, vectors: Array, labels: Sequence[Label]) -> VectorGallery:
        names, added = number_people(labels, self.labels)
        people, rows = np.concatenate([self.people, added]), self.rows.appended(vectors)
        centres = self.centres
        if centres is not None and len(added):
            affected = np.flatnonzero(np.isin(people, added))
            fresh = self.subspace.centres(rows.array[affected], people[affected])
            centres = np.concatenate([centres, fresh[: len(names) - len(centres)]])
            centres[np.unique(added)] = fresh
        return VectorGallery(names, people, self.subspace, rows, centres)

    def only(self, persons: Indices) -> VectorGallery:
        """A copy with just these people, who come in rising order and are numbered afresh."""
        kept = np.isin(self.people, persons)
        return VectorGallery(
            tuple(self.labels[person] for person in persons),
            np.searchsorted(persons, self.people[kept]),
            self.subspace,
            Rows(self.vectors[kept]),
            None if self.centres is None else self.centres[persons],
        )

    def distances(self, probes: Array) -> Iterator[tuple[slice, Floats]]:
        """The distance from each probe to each enrolled image, a batch of probes at a time."""
        for part in batches(len(probes), len(self.people), DISTANCES_AT_ONCE):
            distances = self.subspace.distances(probes[part], self.vectors)
            if self.centres is not None:
                to_centres = self.subspace.distances(probes[part], self.centres)
                distances *= 1 - self.subspace.centre_weight
                distances += (self.subspace.centre_weight * to_centres)[:, self.people]
            yield part, distances

    def candidates(self, probes: Array, count: int) -> tuple[Floats, Indices]:
        """For the `count` nearest people, the distance and the index of their nearest image."""
        best, images = np.empty((len(probes), count)), np.empty((len(probes), count), np.intp)
        if len(self.labels) < PEOPLE_FOR_EACH * count or self._index is None:
            for part, distances in self.distances(probes):
                best[part], images[part] = nearest_people(distances, self.people, count)
            return best, images

        assert isinstance(self.subspace, EuclideanSubspace)
        points, asked = self.subspace.as_points(probes), np.arange(len(probes))
        k = 1 + IMAGES_FOR_EACH * (count - 1)
        while len(asked):  # until the k nearest images show enough different people
            for part in batches(len(asked), k, DISTANCES_AT_ONCE):
                rows = asked[part]
                squares, near = self._index.nearest(points[rows], min(k, len(self.people)))
                best[rows], places = nearest_people(squares, self.people[near], count)
                images[rows] = np.take_along_axis(near, places, axis=1)
            asked, k = asked[np.isinf(best[asked, -1])], k * IMAGES_FOR_EACH
        return self.subspace.from_squares(best), images

    @cached_property
    def _index(self) -> Gallery | None:
        """Prepared by the first search, where that soon pays."""
        if isinstance(self.subspace, EuclideanSubspace) and len(self.people) >= GALLERY_FROM:
            return Gallery(self.subspace.as_points(self.vectors))
        return None

    def person_distances(self, probes: Array) -> Floats:
        """The distance from each probe to the nearest image of each person."""
        return np.concatenate([self.by_person(np.minimum, d) for _, d in self.distances(probes)])

    def nearest_other(self, probes: Array, owners: Indices) -> Floats:
        """The distance from each probe to the nearest person but its owner; infinite if none."""
        nearest = np.full(len(probes), np.inf)
        if len(probes) and self.labels:
            for part, distances in self.distances(probes):
                distances[self.people == owners[part, None]] = np.inf
                nearest[part] = distances.min(axis=1)
        return nearest
