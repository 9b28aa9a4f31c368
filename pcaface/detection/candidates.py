"""Places that may be faces, in a stack of pictures."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pcaface._arrays import Array, Floats, Indices
from pcaface.detection.frames import Points, fit_frames, overlaps

SAME_FACE = 0.45  # of the smaller box; heads that lean together share less than this
SAME_PLACE = 0.8  # a duplicate this close is a second opinion on where the face is
LEAST_WEIGHT = 1e-38  # of the opinion of a doubtful candidate


class Candidates(NamedTuple):
    """Candidate i is in picture number `pictures[i]`, with five points at `places[i]`."""

    places: Points
    scores: Floats
    pictures: Indices

    @classmethod
    def joined(cls, parts: Sequence[Candidates]) -> Candidates:
        return cls(*map(np.concatenate, zip(*parts, strict=True))) if parts[1:] else parts[0]

    def only(self, rows: Array | slice) -> Candidates:
        return Candidates(self.places[rows], self.scores[rows], self.pictures[rows])

    def sorted_by(self, merits: Floats) -> Candidates:
        """Picture by picture, with the greatest merit first in each."""
        return self.only(np.lexsort((-merits, self.pictures)))

    def ranks(self) -> Indices:
        """For sorted candidates, how many of its own picture come before each."""
        return np.arange(len(self.pictures)) - self.pictures.searchsorted(self.pictures)


def apart_from(candidates: Candidates, faces: Candidates) -> Candidates:
    """Those that do not overlap the first of the sorted `faces` in their picture, if it has any."""
    if not len(faces.scores) or not len(candidates.scores):
        return candidates
    rows = faces.pictures.searchsorted(candidates.pictures)
    first = faces.only(np.minimum(rows, len(faces.scores) - 1))
    is_same = overlaps(fit_frames(first.places), fit_frames(candidates.places)) >= SAME_FACE
    return candidates.only(~(is_same & (first.pictures == candidates.pictures)))


def merge_duplicates(candidates: Candidates) -> Candidates:
    """Keep the best of each overlapping group, averaged with those that agree with it.

    Each round takes the best that is left in every picture.
    """
    left = candidates.sorted_by(candidates.scores)
    merged, frames = [], fit_frames(left.places)
    while len(left.scores):
        firsts = np.flatnonzero(left.ranks() == 0)
        best = frames[left.pictures.searchsorted(left.pictures)]
        shared = overlaps(best, frames)
        agrees = (shared > SAME_PLACE) & (np.abs(frames[:, 1] / best[:, 1] - 1) < 1 - SAME_PLACE)
        weights = (agrees * np.maximum(left.scores, LEAST_WEIGHT))[:, None]
        means = np.add.reduceat(weights * left.places, firsts) / np.add.reduceat(weights, firsts)
        merged.append(left.only(firsts)._replace(places=means))
        left, frames = left.only(shared < SAME_FACE), frames[shared < SAME_FACE]
    return Candidates.joined(merged or [left])
