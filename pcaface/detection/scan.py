"""The first stage: slide a few linear templates over every level, and keep their peaks."""

import math
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from pcaface import _backend
from pcaface._arrays import Array, Floats, Indices
from pcaface.detection.candidates import Candidates
from pcaface.detection.pyramid import BOX, CELL, Pyramid, histograms

WINDOW = 8  # cells a side
OVERHANG = 3  # cells by which a window may pass the edge of the picture
NEAR = np.array([-1, 0, 1])


class Templates(NamedTuple):
    """One template for each roll of the head. A window is a candidate if it scores above zero."""

    weights: Array  # (n, WINDOW, CHANNELS, WINDOW) float32
    biases: Array
    rolls: Floats  # radians

    def scan(self, pyramid: Pyramid, first_level: int = 0) -> Candidates:
        """The windows that score above zero and beat their eight neighbours."""
        first_level = min(first_level, len(pyramid.levels) - 1)
        maps, tops = self.score_maps(pyramid, first_level)
        best = maps.max(axis=0)
        pictures, rows, columns = peaks = _peaks(best)
        levels = tops.searchsorted(rows, side="right") - 1
        corners = columns - 1 + 1j * (rows - tops[levels])
        centres = CELL * (corners + ((WINDOW - 1) / 2 - OVERHANG) * (1 + 1j))
        axes = BOX * np.exp(1j * self.rolls)[maps[:, pictures, rows, columns].argmax(axis=0)]
        frames = np.array([centres, axes]).T / pyramid.scales[first_level + levels, None]
        return Candidates(frames, best[peaks], pictures)

    def score_maps(self, pyramid: Pyramid, first_level: int = 0) -> tuple[Array, Indices]:
        """Each template's score for every window, and the row at which each level starts.

        The maps are (templates, pictures, rows, columns). The levels stand one below another, each
        framed by minus infinity.
        """
        levels, extra = pyramid.levels[first_level:], 2 * OVERHANG - WINDOW + 2
        sizes = [[math.ceil(n / CELL) + extra for n in level.shape[1:]] for level in levels]
        tops = list(accumulate((rows + 1 for rows, _ in sizes), initial=1))
        shape = len(self.weights), len(levels[0]), tops[-1], sizes[0][1] + 2
        maps = np.full(shape, -np.inf, np.float32)
        for level, top, (rows, columns) in zip(levels, tops, sizes, strict=False):
            own = maps[..., top : top + rows, 1 : 1 + columns]
            _backend.kernels.scan(histograms(level), self.weights, OVERHANG, own)
        maps += self.biases[:, None, None, None]
        return maps, np.array(tops)


def _peaks(scores: Array) -> tuple[Indices, ...]:
    above = np.flatnonzero(scores > 0)
    neighbours = (NEAR[:, None] * scores.shape[-1] + NEAR).reshape(-1, 1)
    is_peak = scores.take(above) == scores.take(above + neighbours).max(axis=0)
    return np.unravel_index(above[is_peak], scores.shape)
