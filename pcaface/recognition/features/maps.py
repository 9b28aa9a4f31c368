"""Maps of texture, edges and lines.

Everything starts from the logarithm of a small copy of the image. Light multiplies the skin's
reflectance, so in the logarithm it is a smooth added term, which differences remove. Widths are
fractions of the image's side, sqrt(height * width), so they suit any resolution.

Saved models hold vectors made with these constants: changing one needs a new format version.
"""

import math
from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np

from pcaface import _backend
from pcaface._arrays import Array, Floats, Shape, batches
from pcaface.filters.separable import AxisFilter, apply_filters
from pcaface.filters.smoothing import gaussian, resized, slope
from pcaface.recognition.features.vectors import reciprocal, unit_rows

BLACK_LEVEL = 0.02  # of the mean brightness; keeps the logarithm from magnifying noise in shadows
FLAT = 1e-9  # a smaller range of the logarithm is rounding error
CACHED_PIXELS = 2**16  # a batch whose intermediate arrays all stay in the cache

TEXTURE_WIDTH = 0.018  # anything broader counts as lighting
FINEST_TEXTURE = 0.7  # pixels; a narrower blur would leave nothing to subtract
CONTRAST_WIDTH = 0.04  # the neighbourhood within which contrast is equalised
CONTRAST_FLOOR = 0.2  # of the mean contrast; keeps smooth skin from being magnified into noise

DIRECTIONS = 8
MIRRORED_EDGES = (4, 3, 2, 1, 0, 7, 6, 5)  # which map each becomes in a mirror
MIRRORED_LINES = (0, 1, 2, 3, 5, 4, 7, 6)
EDGE_BLUR = 0.011  # just enough to steady the direction of a gradient
CELL_OVERLAP = 0.65  # the standard deviation of a cell's Gaussian window, in cells
EDGE_SATURATION = 2  # so that the rim of one hard shadow cannot outweigh a face
LINE_WEIGHT = 0.7  # beside 1 for edges: lines are the finer detail, and pose disturbs them more


def measure(images: Array, side: int, describe: Callable[[Floats], Array]) -> Array:
    """One row of `describe` for each image, shrunk to at most this side. Memory stays small."""
    parts = batches(len(images), min(side**2, math.prod(images.shape[1:])), CACHED_PIXELS)
    return np.concatenate([describe(log_image(images[part], side)) for part in parts])


def log_image(images: Array, side: int) -> Floats:
    """log(pixel / mean pixel), which is the same for any scale of the pixel values."""
    shape = images.shape[1:]
    small = working_shape(shape, side)
    pixels = resized(images, small).astype(float, "C", copy=small == shape)
    if images.dtype.kind != "u":
        pixels -= pixels.min(axis=(1, 2), keepdims=True, initial=0)
    pixels *= reciprocal(_image_means(pixels))
    pixels += BLACK_LEVEL
    logs: Floats = np.log(pixels, out=pixels)
    logs[np.ptp(logs, axis=(1, 2)) < FLAT] = 0
    return logs


def working_shape(shape: Shape, side: int) -> Shape:
    """The shape with the same proportions and about side^2 pixels, but never a larger one."""
    factor = min(1, side / math.sqrt(math.prod(shape)))
    height, width = (min(max(1, round(length * factor)), side**2) for length in shape)
    return height, width


def texture(logs: Floats) -> Floats:
    """Detail divided by its local contrast. It survives harsh light, not pose."""
    side = _side(logs)
    detail = logs - blur(logs, max(FINEST_TEXTURE, TEXTURE_WIDTH * side))
    contrast = np.sqrt(blur(detail * detail, CONTRAST_WIDTH * side))
    contrast += CONTRAST_FLOOR * _image_means(contrast)
    detail *= reciprocal(contrast)
    return detail


def edges_and_lines(logs: Floats, cells: int) -> Floats:
    """One unit row for each image, of both kinds of map, `folded`."""
    edges = folded(edge_maps(logs, cells, EDGE_SATURATION), MIRRORED_EDGES)
    lines = folded(line_maps(logs, cells, EDGE_SATURATION), MIRRORED_LINES)
    return unit_rows(np.hstack([unit_rows(edges), LINE_WEIGHT * unit_rows(lines)]))


def edge_maps(logs: Floats, cells: int, saturation: float) -> Floats:
    """How much edge of each direction lies in each cell of a grid.

    Pooling over a cell forgives the small shifts of pose and expression. The result has shape
    (n, DIRECTIONS, rows, columns); direction k points k / DIRECTIONS of a turn from the right.
    An edge of `saturation` times the mean strength has half the greatest weight; 0 sets no limit.
    """
    slopes = derivative(logs, 0, 1), derivative(logs, 1, 0)
    return _pooled_votes(*slopes, DIRECTIONS, cells, saturation)


def line_maps(logs: Floats, cells: int, saturation: float) -> Floats:
    """Like `edge_maps`, for dark and bright lines: lids, lips, nostrils and wrinkles.

    A line is a curvature across it with none along it. So the curvatures along the two axes vote
    for four kinds of line, and those along the two diagonals for four more.
    """
    across, down, mixed = derivative(logs, 0, 2), derivative(logs, 2, 0), derivative(logs, 1, 1)
    mean = across + down
    mean /= 2
    pairs = (across, down), (mean + mixed, np.subtract(mean, mixed, out=mixed))
    return np.concatenate([_pooled_votes(x, y, 4, cells, saturation) for x, y in pairs], axis=1)


def folded(maps: Floats, mirror_order: tuple[int, ...]) -> Floats:
    """The left half of the sum of some maps and those of the mirror image.

    A face is nearly symmetric, so what differs between its halves is mostly pose and light.
    """
    return np.asarray(maps + maps[:, mirror_order, :, ::-1])[..., : (maps.shape[-1] + 1) // 2]


def derivative(logs: Floats, down: int, across: int) -> Floats:
    """Differentiate this many times along each axis, after a slight blur."""
    height, width = logs.shape[1:]
    sigma = EDGE_BLUR * _side(logs)
    return apply_filters(logs, slope(height, sigma, down), slope(width, sigma, across))


def blur(images: Floats, sigma: float) -> Floats:
    return apply_filters(images, *(gaussian(n, n, sigma) for n in images.shape[-2:]))


def pool(images: Floats, cells: int) -> Floats:
    """Average over a grid of about cells^2 overlapping windows."""
    return apply_filters(images, *_windows(images.shape[-2:], cells))


def _pooled_votes(x: Floats, y: Floats, count: int, cells: int, saturation: float) -> Floats:
    """Each pixel's vector (x, y) votes for the nearest of `count` evenly spread directions."""
    down, across = _windows(x.shape[-2:], cells)
    maps = np.empty((len(x), count, down.n_outputs, across.n_outputs))
    _backend.kernels.pool_edges(x, y, _directions(count), saturation, down.rows, across.rows, maps)
    return np.sqrt(maps, out=maps)  # evens out the variance of strong and weak cells


def _image_means(images: Floats) -> Floats:
    return np.asarray(images.sum(axis=(1, 2), keepdims=True) / (images.shape[1] * images.shape[2]))


def _side(images: Floats) -> float:
    return math.sqrt(math.prod(images.shape[-2:]))


@cache
def _directions(count: int) -> Floats:
    angles = np.arange(count) * (2 * np.pi / count)
    return np.column_stack([np.cos(angles), np.sin(angles)])


@lru_cache
def _windows(shape: Shape, cells: int) -> list[AxisFilter]:
    grid = zip(shape, working_shape(shape, cells), strict=True)
    return [gaussian(length, size, CELL_OVERLAP * length / size) for length, size in grid]
