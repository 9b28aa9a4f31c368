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
SCANNED = 12  # channels: those of the signed directions, as the others would add little
OVERHANG = 3  # cells by which a window may pass the edge of the picture
NO_WINDOW = -(2**31)
NEAR = np.array([-1, 0, 1])


class Templates(NamedTuple):
    """One template for each pose of the head. A window is a candidate if it scores above zero."""

    weights: Array  # (n, WINDOW, SCANNED / 2, WINDOW, 2) int16
    biases: Array  # int32
    points: Floats  # (n, 10): where each expects them, in face boxes from the window's centre

    def scan(self, pyramid: Pyramid, first_level: int = 0) -> Candidates:
        """The windows that score above zero and beat their eight neighbours."""
        first_level = min(first_level, len(pyramid.levels) - 1)
        (scores, numbers), tops = self.best_maps(pyramid, first_level)
        pictures, rows, columns = peaks = _peaks(scores)
        levels = tops.searchsorted(rows, side="right") - 1
        corners = columns - 1 + 1j * (rows - tops[levels])
        centres = CELL * (corners + ((WINDOW - 1) / 2 - OVERHANG) * (1 + 1j))
        points = centres[:, None] + BOX * self.points.view(complex)[numbers[peaks]]
        scales = pyramid.scales[first_level + levels, None]
        return Candidates(points / scales, scores[peaks].astype(float), pictures)

    def best_maps(self, pyramid: Pyramid, first_level: int = 0) -> tuple[Array, Indices]:
        """Every window's best score and template, and the row at which each level starts.

        The two maps are (pictures, rows, columns). The levels stand one below another, each framed
        by `NO_WINDOW`.
        """
        levels, extra = pyramid.levels[first_level:], 2 * OVERHANG - WINDOW + 2
        sizes = [[math.ceil(n / CELL) + extra for n in level.shape[1:]] for level in levels]
        tops = list(accumulate((rows + 1 for rows, _ in sizes), initial=1))
        maps = np.full((2, len(levels[0]), tops[-1], sizes[0][1] + 2), NO_WINDOW, np.int32)
        for level, top, (rows, columns) in zip(levels, tops, sizes, strict=False):
            own = maps[..., top : top + rows, 1 : 1 + columns]
            _backend.kernels.scan(histograms(level), self.weights, self.biases, OVERHANG, own)
        return maps, np.array(tops)


def _peaks(scores: Array) -> tuple[Indices, ...]:
    above = np.flatnonzero(scores > 0)
    neighbours = (NEAR[:, None] * scores.shape[-1] + NEAR).reshape(-1, 1)
    is_peak = scores.take(above) == scores.take(above + neighbours).max(axis=0)
    return np.unravel_index(above[is_peak], scores.shape)
