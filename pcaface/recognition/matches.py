"""The three-way verdict on each probe, with the evidence for it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from operator import index
from typing import NamedTuple

import numpy as np

from pcaface._arrays import Array, Floats, Indices
from pcaface.recognition.calibration import ENOUGH_PEOPLE, Calibration, NotCalibratedError, Source
from pcaface.recognition.labels import Label

KNOWN, UNKNOWN, NOT_FACE = "known", "unknown", "not_face"


def decide(distance: Floats, faceness: Floats, limits: Calibration) -> tuple[Array, Floats]:
    """Each probe's status, and the face distance that it was judged by."""
    if limits.threshold is None:
        raise NotCalibratedError(
            "these images set no threshold that keeps strangers out. Supply more people "
            f"({ENOUGH_PEOPLE} are enough) or several different images of each, or "
            "call calibrate(strangers) with faces of other people, or set threshold by hand. "
            "predict gives the nearest person without a threshold"
        )
    face_distance = distance.copy() if limits.face_rule == "distance" else faceness
    is_near = distance <= limits.threshold
    is_face = face_distance <= limits.face_threshold
    if limits.face_rule == "faceness_or_match":
        is_face |= is_near
    return np.where(is_face, np.where(is_near, KNOWN, UNKNOWN), NOT_FACE), face_distance


class Match(NamedTuple):
    """One probe's row of `Matches`, in plain Python values.

    Attributes
    ----------
    status, label, distance, face_distance, candidates, candidate_distances, candidate_indices, box
        As in `Matches`.
    """

    status: str
    label: Label | None
    distance: float
    face_distance: float
    candidates: list[Label]
    candidate_distances: list[float]
    candidate_indices: list[int]
    box: list[int]


@dataclass(frozen=True, eq=False)
class Matches:
    """What `identify` found, as arrays with a row for each probe. Indexing gives one `Match`.

    Attributes
    ----------
    status : (n,) strings
        "known", "unknown" or "not_face".
    label : (n,) objects
        The person's label if known, otherwise None.
    distance : (n,) floats
        To the nearest enrolled person.
    face_distance : (n,) floats
        How unlike a face the probe is.
    candidates : (n, top) labels
        The nearest people, nearest first, whatever the status.
    candidate_distances, candidate_indices : (n, top)
        The distance to each candidate, and the place of their nearest image in `labels_`.
    box : (n, 4) integers
        x, y, width and height of the face, as in `Face`. Zeros where there is none.
    threshold, face_threshold : float
        The limits that `distance` and `face_distance` were held to.
    calibration : str
        The best evidence behind `threshold`, as in `Calibration.source`.
    """

    status: Array
    label: Array
    distance: Floats
    face_distance: Floats
    candidates: Array
    candidate_distances: Floats
    candidate_indices: Indices
    box: Indices
    threshold: float
    face_threshold: float
    calibration: Source

    def __len__(self) -> int:
        return len(self.status)

    def __getitem__(self, probe: int) -> Match:
        return Match(*(getattr(self, name)[[index(probe)]].tolist()[0] for name in Match._fields))

    def __iter__(self) -> Iterator[Match]:
        return (self[probe] for probe in range(len(self)))


def named_once(matches: Matches) -> Matches:
    """Of the faces that got one label, all but the nearest become unknown."""
    status, label, given = matches.status.copy(), matches.label.copy(), set()
    for face in np.argsort(matches.distance, kind="stable"):
        if label[face] in given:
            status[face], label[face] = UNKNOWN, None
        elif status[face] == KNOWN:
            given.add(label[face])
    return replace(matches, status=status, label=label)
