"""Pictures at every scale, so that each face is about `BOX` pixels wide at some level."""

import math

import numpy as np

from pcaface import _backend
from pcaface._arrays import Array, Floats, Indices
from pcaface.detection.frames import Frames, resample
from pcaface.filters.smoothing import rescaled

BOX = 32  # pixels
CELL = 4  # pixels between histograms; this and CHANNELS are fixed by `gradient_histograms`
CHANNELS = 18
MIRRORED_CHANNELS = [6, 5, 4, 3, 2, 1, 0, 11, 10, 9, 8, 7, 12, 17, 16, 15, 14, 13]
LEVELS_PER_OCTAVE = 4
NARROWEST_LEVEL = BOX // 2  # so a face may be twice as wide as its picture
CONTRAST_FLOOR = 0.03  # about the votes that a cell gets from the noise of a good camera


class Pyramid:
    """Levels of tone: the square root of brightness, which evens out shadows, with white at 1.

    It holds one picture or a stack of them, and each level is a stack. Small pictures are quicker
    together, as most of the time for one alone goes to Python.
    """

    def __init__(self, pictures: Array, min_size: float) -> None:
        pictures = pictures.reshape(-1, *pictures.shape[-2:])
        self.shape, finest = pictures.shape[1:], BOX / min_size
        octaves = math.log2(min(self.shape) * finest / NARROWEST_LEVEL)
        count = max(math.floor(octaves * LEVELS_PER_OCTAVE), 0) + 1
        self.scales = finest * 2 ** (-np.arange(count) / LEVELS_PER_OCTAVE)
        # The pixels of the picture for each of a crop, at which the next level becomes the nearer.
        self._steps = 2 ** (0.5 / LEVELS_PER_OCTAVE) / self.scales[:-1]

        base_scale = min(finest, 1)
        base = _tones(rescaled(pictures, finest) if finest < 1 else pictures.astype(float, "C"))
        self.levels: list[Floats] = [
            base if scale == base_scale else rescaled(base, scale / base_scale)
            for scale in self.scales[:LEVELS_PER_OCTAVE].tolist()
        ]
        while len(self.levels) < count:
            self.levels.append(rescaled(self.levels[-LEVELS_PER_OCTAVE], 0.5))

    def describe(
        self, frames: Frames, side: int, extent: float, pictures: Indices, is_mirrored: Array
    ) -> Array:
        """A row of histograms for each frame, from `side` pixels across `extent` times its box.

        `pictures` says which picture each frame is in.
        """
        numbers = self._steps.searchsorted(np.abs(frames[:, 1]) * (extent / side))
        places = zip(numbers.tolist(), pictures.tolist(), strict=True)
        levels = [self.levels[number][picture] for number, picture in places]
        scaled = frames * (1, extent) * self.scales[numbers, None]
        crops = resample(levels, scaled, (side, side), extend=False)
        crops[is_mirrored] = crops[is_mirrored, :, ::-1]
        cells = histograms(crops)
        return cells.reshape(len(cells), math.prod(cells.shape[1:]))


def histograms(tones: Floats) -> Array:
    """Histograms of oriented gradients, as (n, rows, CHANNELS, columns) float32."""
    rows, columns = (math.ceil(length / CELL) + 1 for length in tones.shape[1:])
    cells = np.empty((len(tones), rows, CHANNELS, columns), np.float32)
    _backend.kernels.gradient_histograms(tones, CONTRAST_FLOOR, cells)
    return cells


def _tones(pixels: Floats) -> Floats:
    """In place. NaN, which stands for no picture, is kept."""
    black = np.fmin.reduce(pixels, axis=(1, 2), keepdims=True, initial=0)
    if black.any():
        pixels -= black
    white = np.fmax.reduce(pixels, axis=(1, 2), keepdims=True)
    pixels *= 1 / np.where(white > 0, white, 1)
    return np.sqrt(pixels, out=pixels)
