"""Two descriptions of a picture: edges and lines pooled on a grid, then texture."""

import math

import numpy as np

from pcaface._arrays import Array, Floats, Shape
from pcaface.recognition.features import maps
from pcaface.recognition.features.vectors import unit_rows

WORKING_SIDE = 64
CELLS = 12
EDGE_SATURATION = 2  # so that the rim of one hard shadow cannot outweigh a face
LINE_WEIGHT = 0.7  # beside 1 for edges: lines are the finer detail, and pose disturbs them more


def two_bands(images: Array) -> Array:
    """The coarse band and the fine band of each image, side by side, each of unit length."""

    def describe(logs: Floats) -> Array:
        bands = [coarse_band(logs), fine_band(logs)]
        return np.concatenate(bands, axis=1, dtype=np.float32)

    return maps.measure(images, WORKING_SIDE, describe)


def coarse_band(logs: Floats) -> Floats:
    edges = maps.folded(maps.edge_maps(logs, CELLS, EDGE_SATURATION), maps.MIRRORED_EDGES)
    lines = maps.folded(maps.line_maps(logs, CELLS, EDGE_SATURATION), maps.MIRRORED_LINES)
    return unit_rows(np.hstack([unit_rows(edges), LINE_WEIGHT * unit_rows(lines)]))


def fine_band(logs: Floats) -> Floats:
    return unit_rows(maps.texture(logs))


def band_columns(shape: Shape) -> tuple[slice, slice]:
    """Where `two_bands` puts each band, for images of this shape."""
    working = maps.working_shape(shape, WORKING_SIDE)
    rows, cells = maps.working_shape(working, CELLS)
    coarse = 2 * maps.DIRECTIONS * rows * ((cells + 1) // 2)  # edges and lines, folded
    return slice(0, coarse), slice(coarse, coarse + math.prod(working))
