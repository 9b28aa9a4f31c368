"""From samples of distances to the recognition threshold. Nothing here knows about images."""

import math
from typing import Literal, NamedTuple

import numpy as np

from pcaface._arrays import Floats

Source = Literal["manual", "strangers", "held_out_people", "same_person", "face_space", "none"]
FaceRule = Literal["faceness", "faceness_or_match", "distance"]

ENOUGH_PEOPLE = 8  # fewer people say too little about how alike two strangers can be
MANY_PEOPLE = 16
FEWEST_STRANGERS = 10  # images that `calibrate` needs
ENOUGH_STRANGERS = 30  # fewer supplied images are no better evidence than the gallery
FEW_HELD_OUT = 25  # up to here, their tail is a worse guide than a prior
TAIL_SHARE = 1 / 3  # this lowest share of the distances gives the shape of their tail...
TAIL_SAMPLES = (8, 50)  # ...within these limits on its size
OUTLIER_GAP = 5  # median gaps; a lower distance is a mislabelled duplicate, not part of the tail
GENUINE_SHARE = 0.9  # of held-out images that the fallback may accept...
LONE_PERSON_SHARE = 0.5  # ...and when there is no second person to bound it by


class NotCalibratedError(ValueError):
    """There is nothing to set the recognition threshold from, so nobody can be named safely."""


class Calibration(NamedTuple):
    """The thresholds in use, and the distances that they come from.

    Attributes
    ----------
    source : {"manual", "strangers", "held_out_people", "same_person", "face_space", "none"}
        The best evidence behind `threshold`. Other evidence may have tightened it.
    threshold : float or None
        A face at most this far from an enrolled image is known. None if `source` is "none".
    face_threshold : float
        A picture with a larger `face_distance` is not a face.
    stranger_distances : ndarray
        From each stranger, held out or supplied, to the nearest enrolled person.
    same_person_distances : ndarray
        From held-out images to the other images of their own person.
    face_distances : ndarray
        The `face_distance` of faces that the face test had not seen.
    face_rule : {"faceness", "faceness_or_match", "distance"}
        What makes a picture a face: passing the face test, that or being known, or, under the
        classic rule of `Eigenfaces`, its distance from the nearest enrolled face.
    """

    source: Source
    threshold: float | None
    face_threshold: float
    stranger_distances: Floats
    same_person_distances: Floats
    face_distances: Floats
    face_rule: FaceRule


class Evidence(NamedTuple):
    """Samples of the distance to the nearest enrolled person. Any of them may be empty."""

    supplied: Floats  # of strangers given by the user
    held_out: Floats  # of enrolled people, as impostors to the others...
    n_people: int  # ...and how many different people those are
    genuine: Floats
    by_chance: Floats  # of random points
    lookalikes: list[tuple[int, int]]  # people who were not counted as impostors to each other


def recognition_threshold(
    evidence: Evidence, rate: float, prior: float | None
) -> tuple[float | None, Source]:
    """The threshold that names this share of strangers, and the best evidence behind it.

    Each kind of evidence may be too hopeful: supplied strangers may come from another camera, and
    a few people may happen to look very different. So the tightest limit holds.
    """
    supplied, held_out, n_people, genuine, by_chance, _ = evidence
    has_strangers, is_few = len(supplied) >= ENOUGH_STRANGERS, n_people < ENOUGH_PEOPLE
    limits = [lower_quantile(sample, rate) for sample in (supplied, by_chance) if len(sample)]
    source: Source = "none"
    if prior is not None:
        limits.append(prior)
        source = "face_space"
    if n_people and (prior is None or doubt(len(held_out), n_people) < 1):
        # With no prior to steady it, a modest gallery's estimate is erratic, so it aims lower.
        caution = 1 if prior is not None or is_few else min(n_people / MANY_PEOPLE, 1) ** 2
        limits.append(lower_quantile(held_out, caution * rate))
    if not is_few:
        source = "held_out_people"
    elif len(genuine):
        source = "same_person"
        if prior is None:
            share = GENUINE_SHARE if n_people or has_strangers else LONE_PERSON_SHARE
            limits.append(float(np.quantile(genuine, share)))
    if len(supplied) and (has_strangers or source == "none" or limits[0] == min(limits)):
        source = "strangers"
    # Zero means that strangers coincide with enrolled faces, and no threshold can part them.
    return (min(limits), source) if source != "none" and min(limits) > 0 else (None, "none")


def doubt(n_held_out: int, n_people: int) -> float:
    """From 1 towards 0: how little the gallery can tell of the strangers that it will meet."""
    if n_people < ENOUGH_PEOPLE:
        return 1
    return min((FEW_HELD_OUT / n_held_out) ** 2, 1)


def lower_quantile(distances: Floats, rate: float) -> float:
    """The distance below which a new sample falls with probability `rate`.

    A new sample falls below the k-th lowest of n with probability k / (n + 1). But the few lowest
    are erratic, and say nothing of rates under 1 / n. So the tail is taken to follow a power law
    (Hill, 1975), which makes the k - 1 log-distances below the k-th exponential. If those gaps sum
    to G, a further gap exceeds t with probability (1 + t / G)^(1 - k), whatever the exponent.
    """
    ordered = np.sort(distances)
    rank = rate * (len(ordered) + 1)
    k = min(len(ordered), int(np.clip(TAIL_SHARE * len(ordered), *TAIL_SAMPLES)))
    if rank >= k or k == 1 or ordered[k - 1] == 0:
        return float(ordered[min(max(int(rank), 1), len(ordered)) - 1])
    gaps = np.log(ordered[k - 1] / np.maximum(ordered[: k - 1], ordered[k - 1] * 1e-9))
    total = np.minimum(gaps, OUTLIER_GAP * np.median(gaps)).sum()
    return float(ordered[k - 1] * math.exp(-total * ((k / rank) ** (1 / (k - 1)) - 1)))
