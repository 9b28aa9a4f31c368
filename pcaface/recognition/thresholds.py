"""From samples of distances to the two thresholds. Nothing here knows about images."""

from __future__ import annotations

import math
from typing import Literal, NamedTuple

import numpy as np

from pcaface._arrays import Floats

Source = Literal["manual", "strangers", "held_out_people", "same_person", "none"]

ENOUGH_PEOPLE = 8  # fewer people say too little about how alike two strangers can be
FEWEST_STRANGERS = 10  # images that `calibrate` needs
ENOUGH_STRANGERS = 30  # fewer supplied images can only tighten a threshold
TAIL_SHARE = 0.2  # the lowest fifth of the distances gives the shape of their tail...
TAIL_SAMPLES = (8, 50)  # ...within these limits on its size
OUTLIER_GAP = 5  # median gaps; a lower distance is a mislabelled duplicate, not part of the tail
SAME_PERSON_QUANTILE = 0.9
FACE_DEVIATIONS = 2.5


class NotCalibratedError(ValueError):
    """There is nothing to set the recognition threshold from, so nobody can be named safely."""


class Calibration(NamedTuple):
    """The thresholds in use, and the distances that they come from.

    Attributes
    ----------
    source : {"manual", "strangers", "held_out_people", "same_person", "none"}
        What set `threshold`.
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
    """

    source: Source
    threshold: float | None
    face_threshold: float
    stranger_distances: Floats
    same_person_distances: Floats
    face_distances: Floats


def recognition_threshold(
    rate: float, held_out: Floats, n_people: int, supplied: Floats, same_person: Floats
) -> tuple[float | None, Source]:
    """The best-founded threshold. `held_out` are the distances of `n_people` hidden people."""
    options: list[tuple[float, Source]] = []
    if len(supplied):
        options.append((lower_quantile(supplied, rate), "strangers"))
    if len(supplied) < ENOUGH_STRANGERS:
        if n_people >= ENOUGH_PEOPLE:
            options.append((lower_quantile(held_out, rate), "held_out_people"))
        elif len(same_person):
            # No farther than people are from themselves, nor than the few are from each other.
            bound = lower_quantile(held_out, rate) if len(held_out) else math.inf
            usual = float(np.quantile(same_person, SAME_PERSON_QUANTILE))
            options.append((min(usual, bound), "same_person"))
    return min(options) if options else (None, "none")


def lower_quantile(distances: Floats, rate: float) -> float:
    """The distance below which a new sample falls with probability `rate`.

    A new sample falls below the k-th lowest of n with probability k / (n + 1). But the few lowest
    are erratic, and say nothing of rates under 1 / n. So the tail is taken to follow a power law,
    with Hill's estimate of its exponent from all the k lowest, and is followed down from the k-th.
    """
    ordered = np.sort(distances)
    rank = rate * (len(ordered) + 1)
    k = min(len(ordered), int(np.clip(TAIL_SHARE * len(ordered), *TAIL_SAMPLES)))
    if rank >= k or k == 1 or ordered[k - 1] == 0:
        return float(ordered[min(max(int(rank), 1), len(ordered)) - 1])
    gaps = np.log(ordered[k - 1] / np.maximum(ordered[: k - 1], ordered[k - 1] * 1e-9))
    exponent = np.minimum(gaps, OUTLIER_GAP * np.median(gaps)).mean()
    return float(ordered[k - 1] * (rank / k) ** exponent)


def face_threshold(distances: Floats) -> float:
    """Well above the distances of true faces. With none to go by, every picture passes."""
    if len(distances) < 2:
        return math.inf
    return float(distances.mean() + FACE_DEVIATIONS * distances.std())
