"""What is measured in a picture before anything is learnt.

Everything starts from the logarithm of a small copy of the image. Light multiplies the skin's
reflectance, so in the logarithm it is a smooth added term, which differences remove. Widths are
fractions of the image's side, sqrt(height * width), so they suit any resolution.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from pcaface import _backend
from pcaface._arrays import Array, Floats
from pcaface.recognition.pixels import Shape, batches
from pcaface.wavelet.separable import AxisFilter, apply_filters, reflected

BLACK_LEVEL = 0.02  # of the mean brightness; keeps the logarithm from magnifying noise in shadows
FLAT = 1e-9  # a smaller range of the logarithm is rounding error
CACHED_PIXELS = 2**15  # a batch whose intermediate arrays all stay in the cache
GAUSSIAN_REACH = 3.5  # standard deviations; the weights beyond sum to under 0.1%

TEXTURE_WIDTH = 0.018  # anything broader counts as lighting
FINEST_TEXTURE = 0.7  # pixels; a narrower blur would leave nothing to subtract
CONTRAST_WIDTH = 0.04  # the neighbourhood within which contrast is equalised
CONTRAST_FLOOR = 0.2  # of the mean contrast; keeps smooth skin from being magnified into noise

DIRECTIONS = 8
EDGE_BLUR = 0.011  # just enough to steady the direction of a gradient
CELL_OVERLAP = 0.65  # the standard deviation of a cell's Gaussian window, in cells


def measure(images: Array, side: int, describe: Callable[[Floats], Array]) -> Array:
    """One row of `describe` for each image, shrunk to at most this side. Memory stays small."""
    parts = batches(len(images), min(side**2, math.prod(images.shape[1:])), CACHED_PIXELS)
    return np.concatenate([describe(log_image(images[part], side)) for part in parts])


def log_image(images: Array, side: int) -> Floats:
    """log(pixel / mean pixel), which is the same for any scale of the pixel values."""
    shape = images.shape[1:]
    small = working_shape(shape, side)
    pixels = apply_filters(images, *map(_area_average, shape, small))
    pixels -= np.minimum(pixels.min(axis=(1, 2), keepdims=True), 0)
    pixels *= _reciprocal(_image_means(pixels))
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
    """The fine band: detail divided by its local contrast. It survives harsh light, not pose."""
    side = _side(logs)
    detail = logs - blur(logs, max(FINEST_TEXTURE, TEXTURE_WIDTH * side))
    contrast = np.sqrt(blur(detail * detail, CONTRAST_WIDTH * side))
    contrast += CONTRAST_FLOOR * _image_means(contrast)
    detail *= _reciprocal(contrast)
    return detail


def edge_maps(logs: Floats, cells: int, saturation: float) -> Floats:
    """The coarse band: how much edge of each direction lies in each cell of a grid.

    Pooling over a cell forgives the small shifts of pose and expression. The result has shape
    (n, DIRECTIONS, rows, columns); direction k points k / DIRECTIONS of a turn from the right.
    An edge of `saturation` times the mean strength has half the greatest weight; 0 sets no limit.
    """
    downward, rightward = gradients(logs)
    angles = np.linspace(0, 2 * np.pi, DIRECTIONS, endpoint=False)
    directions = np.column_stack([np.cos(angles), np.sin(angles)])
    down, across = _windows(logs, cells)
    maps = np.empty((len(logs), DIRECTIONS, down.n_outputs, across.n_outputs))
    _backend.kernels.pool_edges(
        rightward, downward, directions, saturation, down.rows, across.rows, maps
    )
    return np.sqrt(maps)  # evens out the variance of strong and weak cells


def mirrored(maps: Floats) -> Floats:
    """The `edge_maps` of the mirror image."""
    return maps[:, (DIRECTIONS // 2 - np.arange(DIRECTIONS)) % DIRECTIONS, :, ::-1]


def gradients(logs: Floats) -> tuple[Floats, Floats]:
    """The slopes downwards and to the right, after a slight blur."""
    height, width = logs.shape[1:]
    sigma = EDGE_BLUR * _side(logs)
    return (
        apply_filters(logs, _slope(height, sigma), _gaussian(width, width, sigma)),
        apply_filters(logs, _gaussian(height, height, sigma), _slope(width, sigma)),
    )


def blur(images: Floats, sigma: float) -> Floats:
    return apply_filters(images, *(_gaussian(n, n, sigma) for n in images.shape[-2:]))


def pool(images: Floats, cells: int) -> Floats:
    """Average over a grid of about cells^2 overlapping windows."""
    return apply_filters(images, *_windows(images, cells))


def unit_rows(values: Array) -> Floats:
    """Each item flattened and scaled to length 1. Zeros stay zeros."""
    rows = values.reshape(len(values), math.prod(values.shape[1:]))
    return np.asarray(rows * _reciprocal(lengths(rows))[:, None])


def lengths(rows: Array) -> Floats:
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", rows, rows)))


def _reciprocal(values: Floats) -> Floats:
    """1 / values for values >= 0. It is finite at zero, so that 0 times it is 0."""
    return np.asarray(1 / np.maximum(values, np.finfo(np.float64).tiny))


def _image_means(images: Floats) -> Floats:
    return np.asarray(images.mean(axis=(1, 2), keepdims=True))


def _side(images: Floats) -> float:
    return math.sqrt(math.prod(images.shape[-2:]))


def _windows(images: Floats, cells: int) -> list[AxisFilter]:
    shape = images.shape[-2:]
    grid = zip(shape, working_shape(shape, cells), strict=True)
    return [_gaussian(length, size, CELL_OVERLAP * length / size) for length, size in grid]


@lru_cache
def _area_average(length: int, size: int) -> AxisFilter:
    """Haar's LL band, for any ratio: each output is the mean over its share of the input."""
    step = length / size
    target, offset = np.ogrid[:size, : math.ceil(step) + 1]
    source = target * length // size + offset
    overlap = np.minimum(source + 1, (target + 1) * step) - np.maximum(source, target * step)
    weights = np.maximum(overlap, 0) / step
    return AxisFilter.from_taps(target, np.minimum(source, length - 1), weights, (size, length))


@lru_cache
def _gaussian(length: int, size: int, sigma: float) -> AxisFilter:
    """Gaussian windows centred on `size` equal parts of the input, with reflected edges."""
    reach = math.ceil(GAUSSIAN_REACH * sigma)
    target, offset = np.ogrid[:size, -reach : reach + 2]
    centre = (target + 0.5) * length / size - 0.5
    source = np.floor(centre).astype(np.intp) + offset
    deviations = (source - centre) / sigma
    weights = np.where(np.abs(deviations) <= GAUSSIAN_REACH, np.exp(-0.5 * deviations**2), 0)
    weights /= weights.sum(axis=1, keepdims=True)
    return AxisFilter.from_taps(target, reflected(source, length), weights, (size, length))


@lru_cache
def _slope(length: int, sigma: float) -> AxisFilter:
    """A blur, then half the difference of the two neighbours."""
    target, offset = np.arange(length)[:, None], np.array([-1, 1])
    shape = (length, length)
    difference = AxisFilter.from_taps(target, reflected(target + offset, length), offset / 2, shape)
    return _gaussian(length, length, sigma).then(difference)
