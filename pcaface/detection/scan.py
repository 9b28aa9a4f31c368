"""The first stage: slide a few linear templates over every level, and keep their peaks."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pcaface import _backend
from pcaface._arrays import Array, Floats, Indices
from pcaface.detection.frames import Frames
from pcaface.detection.pyramid import BOX, CELL, Pyramid, histograms

WINDOW = 8  # cells a side
OVERHANG = 3  # cells by which a window may pass the edge of the picture


class Templates(NamedTuple):
    """One template for each roll of the head. A window is a candidate if it scores above zero."""

    weights: Array  # (n, WINDOW, CHANNELS, WINDOW) float32
    biases: Array
    rolls: Floats  # radians

    def scan(self, pyramid: Pyramid) -> tuple[Frames, Floats]:
        """The frame and the score of each candidate that beats its eight neighbours."""
        maps, tops = self.score_maps(pyramid)
        best = maps.max(axis=0)
        rows, columns = _peaks(best)
        levels = np.searchsorted(tops, rows, side="right") - 1
        corners = columns - 1 + 1j * (rows - tops[levels])
        centres = CELL * (corners + ((WINDOW - 1) / 2 - OVERHANG) * (1 + 1j))
        axes = BOX * np.exp(1j * self.rolls)[maps[:, rows, columns].argmax(axis=0)]
        return np.column_stack([centres, axes]) / pyramid.scales[levels, None], best[rows, columns]

    def score_maps(self, pyramid: Pyramid) -> tuple[Array, Indices]:
        """Each template's score for every window, and the row at which each level starts.

        The levels stand one below another, each framed by minus infinity.
        """
        sizes = np.ceil([np.divide(level.shape, CELL) for level in pyramid.levels]).astype(int)
        sizes += 2 * OVERHANG - WINDOW + 2
        tops = np.cumsum([1, *sizes[:, 0] + 1])
        maps = np.full((len(self.weights), tops[-1], sizes[0, 1] + 2), -np.inf, np.float32)
        for level, top, (rows, columns) in zip(pyramid.levels, tops, sizes, strict=False):
            own = maps[:, top : top + rows, 1 : 1 + columns]
            _backend.kernels.scan(histograms(level[None])[0], self.weights, OVERHANG, own)
        maps += self.biases[:, None, None]
        return maps, tops


def _peaks(scores: Array) -> tuple[Array, Array]:
    rows, columns = np.divmod(np.flatnonzero(scores > 0), scores.shape[1])
    down, across = np.indices((3, 3)).reshape(2, -1, 1) - 1
    is_peak = scores[rows, columns] == scores[rows + down, columns + across].max(axis=0)
    return rows[is_peak], columns[is_peak]
