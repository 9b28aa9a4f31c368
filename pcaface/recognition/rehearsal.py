"""Hide part of the training set, fit the rest, and see how the hidden part fares.

A subspace flatters the images that it was fitted on, so their distances would set a threshold
that names most strangers.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from pcaface._arrays import Array, Floats
from pcaface.recognition.labels import Indices, rank_within_person
from pcaface.recognition.roster import Roster
from pcaface.recognition.space import Space
from pcaface.recognition.thresholds import ENOUGH_PEOPLE

IMAGE_FOLDS = 5

Learnt = TypeVar("Learnt", bound=Space)


def same_person_distances(
    learn: Callable[[Array, Indices], Learnt | None], features: Array, people: Indices
) -> Floats:
    """The distances of hidden images from their own people. `learn` gives None if it cannot."""
    has_others = np.bincount(people)[people] > 1
    folds = rank_within_person(people) % IMAGE_FOLDS
    # With enough people these distances set no threshold, and one fold shows their spread.
    n_folds = 1 if people.max() + 1 >= ENOUGH_PEOPLE else IMAGE_FOLDS
    distances = [np.empty(0)]
    for fold in range(n_folds):
        hidden = has_others & (folds == fold)
        if hidden.any() and (space := learn(features[~hidden], people[~hidden])):
            vectors = space.embed(features)
            roster = Roster.of(space, vectors[~hidden], people[~hidden].tolist())
            columns = np.argsort(roster.labels)[people[hidden]]
            distances.append(roster.person_distances(vectors[hidden])[range(len(columns)), columns])
    return np.concatenate(distances)
