"""Genuine distances: how far a new picture of someone is from their enrolled ones.

A subspace flatters the images that it was fitted on, so only images hidden from it can tell. An
exact copy of another image tells nothing, and is left out.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from pcaface._arrays import Array, Floats, Indices
from pcaface.recognition.calibration.thresholds import ENOUGH_PEOPLE
from pcaface.recognition.enrolment import Enrolment
from pcaface.recognition.labels import rank_within_person, rows_by_person
from pcaface.recognition.method import Subspace

IMAGE_FOLDS = 5


def genuine_distances(
    fit_fold: Callable[[Array, Indices], Subspace | None],
    features: Array,
    vectors: Array,
    people: Indices,
) -> Floats:
    """Hide some images of each person, and fit the rest. `fit_fold` gives None if it cannot."""
    distinct = np.concatenate([_distinct(vectors, own) for own in rows_by_person(people)])
    persons = people[distinct]
    has_others = np.bincount(persons)[persons] > 1
    folds = rank_within_person(persons) % IMAGE_FOLDS
    # With enough people these distances set no threshold, and one fold shows their spread.
    n_folds = 1 if people.max() + 1 >= ENOUGH_PEOPLE else IMAGE_FOLDS
    distances = [np.empty(0)]
    for fold in range(n_folds):
        is_hidden = has_others & (folds == fold)
        kept = features[distinct[~is_hidden]]
        if is_hidden.any() and (subspace := fit_fold(kept, persons[~is_hidden])):
            enrolment = Enrolment.of(subspace, subspace.embed(kept), persons[~is_hidden].tolist())
            to_everyone = enrolment.person_distances(subspace.embed(features[distinct[is_hidden]]))
            distances.append(to_everyone[np.arange(len(to_everyone)), persons[is_hidden]])
    return np.concatenate(distances)


def newest_genuine_distances(enrolment: Enrolment, persons: Indices) -> Floats:
    """For each of these people, the distance of the image just enrolled from their others."""
    affected = np.flatnonzero(np.isin(enrolment.people, persons))
    distances = []
    for own in rows_by_person(enrolment.people[affected]):
        *earlier, last = _distinct(enrolment.vectors, affected[own])
        if earlier and last == affected[own[-1]]:
            rest = Enrolment.of(enrolment.subspace, enrolment.vectors[earlier], [0] * len(earlier))
            distances.append(rest.person_distances(enrolment.vectors[[last]]).item())
    return np.array(distances, float)


def _distinct(vectors: Array, rows: Indices) -> Indices:
    """These rows, without those that repeat an earlier one."""
    return np.sort(list({vectors[row].tobytes(): row for row in rows[::-1]}.values()))
