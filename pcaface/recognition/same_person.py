"""How far is a new picture of someone from their enrolled ones? The fallback threshold asks this.

A subspace flatters the images that it was fitted on, so only images hidden from it can tell. An
exact copy of another image tells nothing, and is left out.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from pcaface._arrays import Array, Floats
from pcaface.recognition.labels import Indices, rank_within_person, rows_by_person
from pcaface.recognition.roster import Roster
from pcaface.recognition.space import Space
from pcaface.recognition.thresholds import ENOUGH_PEOPLE

IMAGE_FOLDS = 5


def same_person_distances(
    learn: Callable[[Array, Indices], Space | None],
    features: Array,
    vectors: Array,
    people: Indices,
) -> Floats:
    """Hide some images of each person, and fit the rest. `learn` gives None if it cannot."""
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
        if is_hidden.any() and (space := learn(kept, persons[~is_hidden])):
            roster = Roster.of(space, space.embed(kept), persons[~is_hidden].tolist())
            to_everyone = roster.person_distances(space.embed(features[distinct[is_hidden]]))
            distances.append(to_everyone[np.arange(len(to_everyone)), persons[is_hidden]])
    return np.concatenate(distances)


def latest_from_their_own(roster: Roster, persons: Indices) -> Floats:
    """For each of these people, the distance of the image just enrolled from their others."""
    affected = np.flatnonzero(np.isin(roster.people, persons))
    distances = []
    for own in rows_by_person(roster.people[affected]):
        *earlier, last = _distinct(roster.vectors, affected[own])
        if earlier and last == affected[own[-1]]:
            rest = Roster.of(roster.space, roster.vectors[earlier], [0] * len(earlier))
            distances.append(rest.person_distances(roster.vectors[[last]]).item())
    return np.array(distances, float)


def _distinct(vectors: Array, rows: Indices) -> Indices:
    """These rows, without those that repeat an earlier one."""
    return np.sort(list({vectors[row].tobytes(): row for row in rows[::-1]}.values()))
