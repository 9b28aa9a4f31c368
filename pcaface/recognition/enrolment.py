"""Who is enrolled, and how far a probe is from each of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pcaface._archive import Archive, State
from pcaface._arrays import Array, Floats, Indices, batches
from pcaface.distance import Gallery
from pcaface.recognition.labels import Label, label_array, number_people
from pcaface.recognition.method import EuclideanSubspace, Subspace
from pcaface.recognition.rows import Rows

DISTANCES_AT_ONCE = 2**21  # 16 MB
GALLERY_FROM = 1024  # images; fewer are as quickly measured one by one
IMAGES_FOR_EACH = 4  # of the nearest people, that a search first asks for
PEOPLE_FOR_EACH = 4  # with fewer enrolled, it would have to ask for much of the gallery


@dataclass(frozen=True)
class Enrolment:
    """Image i has the vector `vectors[i]` and shows the person called `labels[people[i]]`."""

    subspace: Subspace
    labels: tuple[Label, ...]
    people: Indices
    rows: Rows
    centres: Array | None  # one for each person, if the subspace uses them

    @classmethod
    def of(cls, subspace: Subspace, vectors: Array, labels: Sequence[Label]) -> Enrolment:
        nothing = np.empty((0, subspace.width), subspace.dtype)
        centres = nothing if subspace.centre_weight else None
        return cls(subspace, (), np.empty(0, np.intp), Rows(nothing), centres).adding(
            vectors, labels
        )

    @classmethod
    def restore(cls, archive: Archive, subspace: Subspace) -> Enrolment:
        vectors = archive.array("vectors", subspace.dtype, (None, subspace.width))
        return cls.of(subspace, vectors, archive.labels("labels", len(vectors)))

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_gallery"}

    def state(self) -> State:
        return {"vectors": self.vectors, "labels": self.image_labels}

    @property
    def image_labels(self) -> list[Label]:
        return [self.labels[person] for person in self.people.tolist()]

    @property
    def vectors(self) -> Array:
        return self.rows.array

    @cached_property
    def label_array(self) -> Array:
        return label_array(self.labels)

    def adding(self, vectors: Array, labels: Sequence[Label]) -> Enrolment:
        names, added = number_people(labels, self.labels)
        people, rows = np.concatenate([self.people, added]), self.rows.appended(vectors)
        centres = self.centres
        if centres is not None and len(added):
            affected = np.flatnonzero(np.isin(people, added))
            fresh = self.subspace.centres(rows.array[affected], people[affected])
            centres = np.concatenate([centres, fresh[: len(names) - len(centres)]])
            centres[np.unique(added)] = fresh
        return Enrolment(self.subspace, names, people, rows, centres)

    def only(self, persons: Indices) -> Enrolment:
        """A copy with just these people, who come in rising order and are numbered afresh."""
        kept = np.isin(self.people, persons)
        return Enrolment(
            self.subspace,
            tuple(self.labels[person] for person in persons),
            np.searchsorted(persons, self.people[kept]),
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
        if not self.labels:
            raise ValueError("nobody is enrolled any more: call enroll or fit")
        count = min(count, len(self.labels))
        best, images = np.empty((len(probes), count)), np.empty((len(probes), count), np.intp)
        if len(self.labels) < PEOPLE_FOR_EACH * count or self._gallery is None:
            for part, distances in self.distances(probes):
                best[part], images[part] = _nearest_people(distances, self.people, count)
            return best, images

        assert isinstance(self.subspace, EuclideanSubspace)
        points, asked = self.subspace.as_points(probes), np.arange(len(probes))
        k = 1 + IMAGES_FOR_EACH * (count - 1)
        while len(asked):  # until the k nearest images show enough different people
            for part in batches(len(asked), k, DISTANCES_AT_ONCE):
                rows = asked[part]
                squares, near = self._gallery.nearest(points[rows], min(k, len(self.people)))
                best[rows], places = _nearest_people(squares, self.people[near], count)
                images[rows] = np.take_along_axis(near, places, axis=1)
            asked, k = asked[np.isinf(best[asked, -1])], k * IMAGES_FOR_EACH
        return self.subspace.from_squares(best), images

    @cached_property
    def _gallery(self) -> Gallery | None:
        """Prepared by the first search, where that soon pays."""
        if isinstance(self.subspace, EuclideanSubspace) and len(self.people) >= GALLERY_FROM:
            return Gallery(self.subspace.as_points(self.vectors))
        return None

    def person_distances(self, probes: Array) -> Floats:
        """The distance from each probe to the nearest image of each person."""
        order, starts = self._by_person
        parts = [np.minimum.reduceat(d[:, order], starts, 1) for _, d in self.distances(probes)]
        return np.concatenate(parts)

    @cached_property
    def _by_person(self) -> tuple[Indices, Indices]:
        """The images sorted by person, and where each person's start."""
        order = np.argsort(self.people, kind="stable")
        return order, np.searchsorted(self.people[order], np.arange(len(self.labels)))

    def nearest_other(self, probes: Array, owners: Indices) -> Floats:
        """The distance from each probe to the nearest person but its owner; infinite if none."""
        nearest = np.full(len(probes), np.inf)
        if len(probes) and self.labels:
            for part, distances in self.distances(probes):
                distances[self.people == owners[part, None]] = np.inf
                nearest[part] = distances.min(axis=1)
        return nearest


def _nearest_people(distances: Floats, people: Indices, count: int) -> tuple[Floats, Indices]:
    """In each row, the least distance and its column for `count` people. It spoils `distances`."""
    rows, people = np.arange(len(distances)), np.broadcast_to(people, distances.shape)
    best, columns = np.empty((count, len(rows))), np.empty((count, len(rows)), np.intp)
    for rank in range(count):
        if rank:
            distances[people == people[rows, columns[rank - 1], None]] = np.inf
        columns[rank] = distances.argmin(axis=1)
        best[rank] = distances[rows, columns[rank]]
    return best.T, columns.T
