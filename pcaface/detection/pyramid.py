"""A picture at every scale, so that each face is about `BOX` pixels wide at some level."""

from __future__ import annotations

import math

import numpy as np

from pcaface import _backend
from pcaface._arrays import Array, Floats
from pcaface.detection.frames import Frames, resample
from pcaface.filters.smoothing import rescaled

BOX = 32  # pixels
CELL = 4  # pixels between histograms; this and CHANNELS are fixed by `gradient_histograms`
CHANNELS = 18
LEVELS_PER_OCTAVE = 4
NARROWEST_LEVEL = BOX // 2  # so a face may be twice as wide as its picture
CONTRAST_FLOOR = 0.03  # about the votes that a cell gets from the noise of a good camera


class Pyramid:
    """Levels of tone: the square root of brightness, which evens out shadows, with white at 1."""

    def __init__(self, picture: Array, min_size: float) -> None:
        finest = BOX / min_size
        octaves = math.log2(min(picture.shape) * finest / NARROWEST_LEVEL)
        count = max(math.floor(octaves * LEVELS_PER_OCTAVE), 0) + 1
        self.scales = finest * 2 ** (-np.arange(count) / LEVELS_PER_OCTAVE)

        base_scale = min(finest, 1)
        base = _tones(rescaled(picture, finest) if finest < 1 else picture.astype(float, order="C"))
        self.levels: list[Floats] = [
            base if scale == base_scale else rescaled(base, scale / base_scale)
            for scale in self.scales[:LEVELS_PER_OCTAVE].tolist()
        ]
        while len(self.levels) < count:
            self.levels.append(rescaled(self.levels[-LEVELS_PER_OCTAVE], 0.5))

    def describe(self, frames: Frames, side: int, extent: float) -> Array:
        """A row of histograms for each frame, from `side` pixels across `extent` times its box."""
        wanted = side / (extent * np.abs(frames[:, 1]))
        numbers = np.rint(LEVELS_PER_OCTAVE * np.log2(self.scales[0] / wanted))
        numbers = numbers.clip(0, len(self.levels) - 1).astype(int)
        order = np.argsort(numbers, kind="stable")
        scaled = (frames * (1, extent) * self.scales[numbers, None])[order]
        crops, start = np.empty((len(frames), side, side)), 0
        for level, count in zip(self.levels, np.bincount(numbers).tolist(), strict=False):
            if count:
                here = slice(start, start := start + count)
                resample(level, scaled[here], (side, side), extend=False, out=crops[here])
        cells = histograms(crops)[np.argsort(order)]
        return cells.reshape(len(cells), math.prod(cells.shape[1:]))


def histograms(tones: Floats) -> Array:
    """Histograms of oriented gradients, as (n, rows, CHANNELS, columns) float32."""
    rows, columns = (math.ceil(length / CELL) + 1 for length in tones.shape[1:])
    cells = np.empty((len(tones), rows, CHANNELS, columns), np.float32)
    _backend.kernels.gradient_histograms(tones, CONTRAST_FLOOR, cells)
    return cells


def _tones(pixels: Floats) -> Floats:
    """In place. NaN, which stands for no picture, is kept."""
    black, white = min(np.fmin.reduce(pixels, axis=None), 0), np.fmax.reduce(pixels, axis=None)
    if black:
        pixels -= black
    if white > black:
        pixels *= 1 / (white - black)
    return np.sqrt(pixels, out=pixels)
