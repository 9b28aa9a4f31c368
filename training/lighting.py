"""Drawn shadows. News photos are evenly lit, so harsh light is made with a lamp and a clay head."""

from functools import cache

import numpy as np

from pcaface._arrays import Floats
from pcaface.detection.frames import Frames, resample
from pcaface.filters.separable import apply_filters
from pcaface.filters.smoothing import gaussian

SIDE = 96  # pixels of a shading map...
EXTENT = 2.0  # ...and its width in face boxes
N_MAPS = 400


def relief(random: np.random.Generator) -> Floats:
    """The height of a head over its frame: a dome with a nose, sockets, brows, lips and a chin."""
    line = ((np.arange(SIDE) + 0.5) / SIDE - 0.5) * EXTENT
    x, y = np.meshgrid(line, line)

    def bump(height: float, at_x: float, at_y: float, width: float, length: float) -> Floats:
        spread = ((np.abs(x) - at_x) / width) ** 2 + ((y - at_y) / length) ** 2
        return np.asarray(height * random.uniform(0.6, 1.4) * np.exp(-spread / 2))

    width = random.uniform(0.44, 0.54)
    dome = 0.42 * np.sqrt(np.maximum(1 - (x / width) ** 2 - ((y + 0.08) / 0.72) ** 2, 0))
    nose = bump(0.09, 0, 0.04, 0.055, 0.05) + bump(0.05, 0, -0.07, 0.04, 0.08)
    eyes = bump(-0.06, 0.17, -0.17, 0.09, 0.06) + bump(0.025, 0.2, -0.17, 0.05, 0.03)
    mouth = bump(0.035, 0, 0.24, 0.11, 0.05) + bump(-0.012, 0, 0.245, 0.12, 0.015)
    rest = bump(0.02, 0.18, -0.29, 0.12, 0.04) + bump(0.04, 0, 0.44, 0.12, 0.06)
    return np.asarray(dome + nose + eyes + mouth + rest + bump(0.025, 0.25, 0.03, 0.09, 0.09))


def shading(heights: Floats, azimuth: float, elevation: float) -> Floats:
    """Lambert's law under one distant lamp, with the shadows that the head casts on itself."""
    across = complex(np.sin(azimuth) * np.cos(elevation), -np.sin(elevation))
    towards = np.cos(azimuth) * np.cos(elevation)
    down, right = np.gradient(heights, EXTENT / SIDE)
    lit = (towards - across.real * right - across.imag * down) / np.sqrt(1 + right**2 + down**2)
    lengths = np.linspace(0.03, 0.6, 20)  # along the ray to the lamp
    centres = SIDE * (0.5 + 0.5j + lengths * across / EXTENT)
    ahead = resample(
        heights, np.column_stack([centres, 0 * centres + SIDE]), (SIDE, SIDE), extend=True
    )
    is_hidden = (ahead > heights + max(towards, 0.02) * lengths[:, None, None]).any(axis=0)
    blur = gaussian(SIDE, SIDE, 0.8)
    return apply_filters(np.maximum(lit, 0) * ~is_hidden, blur, blur)


@cache
def shading_maps() -> list[Floats]:
    random = np.random.default_rng(0)
    lamps = np.radians(random.uniform((-105, -45), (105, 70), (N_MAPS, 2)))
    return [shading(relief(random), azimuth, elevation) for azimuth, elevation in lamps]


def harsh_light(
    frame: Frames, side: int, random: np.random.Generator, lamp: int | None = None
) -> Floats:
    """What to multiply a square picture by, whose face has this one frame. The lamp may be any."""
    shading = shading_maps()[random.integers(N_MAPS) if lamp is None else lamp]
    centre, axis = frame[0]
    to_map = SIDE / EXTENT / axis
    view = np.array(
        [[SIDE * (0.5 + 0.5j) + (side * (0.5 + 0.5j) - centre) * to_map, side * to_map]]
    )
    direct = resample(shading, view, (side, side), extend=True)[0]
    ambient = np.exp(random.uniform(np.log(0.015), np.log(0.4)))
    return np.asarray((direct + ambient) ** random.uniform(0.7, 1.2))
