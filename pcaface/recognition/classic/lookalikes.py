"""Labels that seem to be one person: two names for them, or some of their photos misfiled.

As impostors to each other they come as near as true matches do. Left in the sample, they would
tighten the threshold until nobody at all is named. So would a supplied stranger who is enrolled.
"""

import numpy as np

from pcaface._arrays import Array, Floats, pieces
from pcaface.recognition.classic.gallery import VectorGallery
from pcaface.recognition.classic.impostors import SUPPLIED, Impostors
from pcaface.recognition.threshold import lower_quantile

Pair = tuple[int, int]

RARE = 1e-4  # a suspect pair must be this unlikely among the other impostors
MOST_SUSPECTS = 3
IMPOSTORS_AT_ONCE = 6  # few, so that a hopeless search ends early
GENUINE_RATIO = 0.5  # a true match's distance over an impostor's, where none has been measured
FEWEST_PEOPLE = 5  # with fewer, the other impostors are too few to judge a pair by


def true_match_limit(impostors: Impostors, genuine: Floats) -> float:
    """A distance within which a face is more likely its person's than an impostor's."""
    if len(genuine):
        return float(np.median(genuine))
    measured = impostors.distances[np.isfinite(impostors.distances)]
    return GENUINE_RATIO * float(np.median(measured)) if len(measured) else 0


def are_no_strangers(to_someone: Floats, impostors: Impostors, genuine: Floats) -> Array:
    """Which supplied strangers, at these distances from enrolled people, must be those people."""
    limit = true_match_limit(impostors, genuine)
    bulk = impostors.distances[np.isfinite(impostors.distances) & (impostors.distances >= limit)]
    if len(bulk):  # a weak method's strangers often come as near as true matches
        limit = min(limit, lower_quantile(bulk, RARE))
    return np.asarray(to_someone < limit)


def find_lookalikes(
    impostors: Impostors, gallery: VectorGallery, genuine: Floats
) -> tuple[list[Pair], Floats]:
    """The pairs of people, and the impostors' distances with each pair counted as one person."""
    _, owners, distances = impostors
    is_held_out = np.isfinite(distances) & (owners != SUPPLIED)
    if not is_held_out.any() or len(gallery.labels) < FEWEST_PEOPLE:
        return [], distances
    limit = true_match_limit(impostors, genuine)
    suspects = _pairs_within(limit, impostors, gallery)
    if not suspects:
        return [], distances
    # Cutting off a whole tail would make any of it look rare.
    suspects = dict(sorted(suspects.items(), key=lambda item: item[1])[:MOST_SUSPECTS])
    rest = _without(list(suspects), impostors, gallery)[is_held_out]
    if np.isfinite(rest).any():
        limit = lower_quantile(rest[np.isfinite(rest)], RARE)
    pairs = sorted(pair for pair, nearest in suspects.items() if nearest < limit)
    return pairs, _without(pairs, impostors, gallery)


def _pairs_within(limit: float, impostors: Impostors, gallery: VectorGallery) -> dict[Pair, float]:
    """The pairs of people who come this near each other, and how near, unless most do."""
    vectors, owners, distances = impostors
    close = np.flatnonzero((distances < limit) & (owners != SUPPLIED))
    n_people = len(gallery.labels)
    codes, nearest = np.empty(0, np.intp), np.empty(0)  # the pair (a, b) is a * n_people + b
    for rows in pieces(close, IMPOSTORS_AT_ONCE):
        to_everyone = gallery.person_distances(vectors[rows])
        to_everyone[np.arange(len(rows)), owners[rows]] = np.inf
        near, others = np.nonzero(to_everyone < limit)
        a, b = np.minimum(owners[rows][near], others), np.maximum(owners[rows][near], others)
        codes, places = np.unique(np.append(codes, a * n_people + b), return_inverse=True)
        if len(codes) > n_people:  # the method cannot tell people apart
            return {}
        measured = np.append(nearest, to_everyone[near, others])
        nearest = np.full(len(codes), np.inf)
        np.minimum.at(nearest, places, measured)
    return {
        divmod(code, n_people): d for code, d in zip(codes.tolist(), nearest.tolist(), strict=True)
    }


def _without(pairs: list[Pair], impostors: Impostors, gallery: VectorGallery) -> Floats:
    """The impostors' distances to the nearest person who is not paired with them."""
    vectors, owners, distances = impostors
    rows, distances = np.flatnonzero(np.isin(owners, pairs)), distances.copy()
    to_everyone = gallery.person_distances(vectors[rows])
    to_everyone[np.arange(len(rows)), owners[rows]] = np.inf
    for a, b in pairs:
        to_everyone[owners[rows] == a, b] = to_everyone[owners[rows] == b, a] = np.inf
    distances[rows] = to_everyone.min(axis=1)
    return distances
