"""Genuine distances: how far a new picture of someone is from their enrolled ones.

A subspace flatters the images that it was fitted on, so only images hidden from it can tell. A
near-copy of another image, as in a webcam's burst, tells nothing and is left out.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pcaface._arrays import Array, Floats, Indices, batches, pieces
from pcaface.distance import sqeuclidean
from pcaface.recognition.calibration import ENOUGH_PEOPLE
from pcaface.recognition.classic.gallery import VectorGallery
from pcaface.recognition.classic.method import Subspace
from pcaface.recognition.labels import rank_within_person, rows_by_person

IMAGE_FOLDS = 5
NEAR_COPY = 0.25  # of the distance between pictures of two people
MEASURED_AT_ONCE = 256  # images
RECENT = 256  # pictures of a person that the next is compared with


class Fold(NamedTuple):
    """A subspace that was fitted on some rows, their vectors, and those of rows hidden from it."""

    subspace: Subspace
    kept: Array
    hidden: Array


Hide = Callable[[Indices, Indices], Fold | None]  # from the rows to keep, and those to embed too


def by_refitting(
    fit: Callable[[Array, Indices], Subspace | None], features: Array, people: Indices
) -> Hide:
    """The plain way to hide rows. `fit` gives None if it cannot learn from the rest."""

    def hide(kept: Indices, hidden: Indices) -> Fold | None:
        if (subspace := fit(rows := features[kept], people[kept])) is None:
            return None
        return Fold(subspace, subspace.embed(rows), subspace.embed(features[hidden]))

    return hide


def genuine_distances(hide: Hide, people: Indices, distinct: Indices) -> Floats:
    """Hide some images of each person, and measure them against the rest of their own."""
    persons = people[distinct]
    has_others = np.bincount(persons)[persons] > 1
    folds = rank_within_person(persons) % IMAGE_FOLDS
    # With enough people these distances set no threshold, and one fold shows their spread.
    n_folds = 1 if people.max() + 1 >= ENOUGH_PEOPLE else IMAGE_FOLDS
    distances = [np.empty(0)]
    for number in range(n_folds):
        is_hidden = has_others & (folds == number)
        if is_hidden.any() and (fold := hide(distinct[~is_hidden], distinct[is_hidden])):
            distances.append(_to_own_person(fold, persons[~is_hidden], persons[is_hidden]))
    return np.concatenate(distances)


def _to_own_person(fold: Fold, people: Indices, owners: Indices) -> Floats:
    """A few people at a time, so that the work grows with the gallery and not with its square."""
    subspace, vectors, probes = fold
    distances, persons = np.empty(len(probes)), np.unique(owners)
    for part in batches(len(persons), len(vectors) // len(persons), MEASURED_AT_ONCE):
        rows, asked = np.isin(people, persons[part]), np.isin(owners, persons[part])
        few = VectorGallery.of(subspace, vectors[rows], people[rows].tolist())
        is_own = owners[asked, None] == few.labels
        distances[asked] = few.person_distances(probes[asked])[is_own]
    return distances


def newest_genuine_distances(gallery: VectorGallery, persons: Indices) -> Floats:
    """For each of these people, the distance of the image just enrolled from their others."""
    affected = np.flatnonzero(np.isin(gallery.people, persons))
    distances = []
    for own in rows_by_person(gallery.people[affected]):
        *earlier, last = _distinct(gallery.vectors, affected[own])
        if earlier and last == affected[own[-1]]:
            rest = VectorGallery.of(gallery.subspace, gallery.vectors[earlier], [0] * len(earlier))
            distances.append(rest.person_distances(gallery.vectors[[last]]).item())
    return np.array(distances, float)


def distinct_rows(points: Array, people: Indices, radius: float) -> Indices:
    """The rows that are not within `radius` of one of their person's recent rows that counts."""
    kept: list[int] = []
    for own in rows_by_person(people):
        counted = [int(own[0])]
        for new in pieces(own[1:], RECENT):
            rows = np.concatenate([counted[-RECENT:], new])
            is_near = sqeuclidean(points[rows], points[rows]) <= radius**2
            # A row counts at once if the first row near it is itself. The rest are taken in turn.
            is_kept = is_near.argmax(axis=1) == np.arange(len(rows))
            is_kept[: -len(new)] = True
            for i in np.flatnonzero(~is_kept):
                is_kept[i] = not (is_near[i, :i] & is_kept[:i]).any()
            counted += new[is_kept[-len(new) :]].tolist()
        kept += counted
    return np.sort(np.array(kept, np.intp))


def _distinct(vectors: Array, rows: Indices) -> Indices:
    """These rows, without those that repeat an earlier one."""
    return np.sort(list({vectors[row].tobytes(): row for row in rows[::-1]}.values()))
