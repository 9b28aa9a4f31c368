"""Places that may be faces, in a stack of pictures."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pcaface._arrays import Array, Floats, Indices
from pcaface.detection.frames import Frames, overlaps

SAME_FACE = 0.45  # of the smaller box; heads that lean together share less than this
SAME_PLACE = 0.8  # a duplicate this close is a second opinion on where the face is
LEAST_WEIGHT = 1e-38  # of the opinion of a doubtful candidate


class Candidates(NamedTuple):
    """Candidate i is in picture number `pictures[i]`, at `places[i]`: a frame, or five points."""

    places: Array
    scores: Floats
    pictures: Indices

    @classmethod
    def joined(cls, parts: Iterable[Candidates]) -> Candidates:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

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
    if not len(faces.scores):
        return candidates
    rows = faces.pictures.searchsorted(candidates.pictures)
    first = faces.only(np.minimum(rows, len(faces.scores) - 1))
    is_same = overlaps(first.places, candidates.places) >= SAME_FACE
    return candidates.only(~(is_same & (first.pictures == candidates.pictures)))


def merge_duplicates(candidates: Candidates) -> Candidates:
    """Keep the best of each group of overlapping frames, averaged with those that agree with it.

    Each round takes the best that is left in every picture.
    """
    left = candidates.sorted_by(candidates.scores)
    merged = [left.only(slice(0))]
    while len(left.scores):
        frames: Frames = left.places
        firsts = np.flatnonzero(left.ranks() == 0)
        best = frames[left.pictures.searchsorted(left.pictures)]
        shared = overlaps(best, frames)
        agrees = (shared > SAME_PLACE) & (np.abs(frames[:, 1] / best[:, 1] - 1) < 1 - SAME_PLACE)
        weights = (agrees * np.maximum(left.scores, LEAST_WEIGHT))[:, None]
        means = np.add.reduceat(weights * frames, firsts) / np.add.reduceat(weights, firsts)
        merged.append(left.only(firsts)._replace(places=means))
        left = left.only(shared < SAME_FACE)
    return Candidates.joined(merged)
