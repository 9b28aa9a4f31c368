"""The one-axis filters that shrink, blur and differentiate pictures."""

import math
from functools import lru_cache, reduce

import numpy as np

from pcaface._arrays import Array, Floats, ignoring_underflow
from pcaface.filters.separable import AxisFilter, apply_filters, reflected

TRUNCATION = 3.5  # standard deviations; the weights beyond sum to under 0.1%


@lru_cache
def area_average(length: int, size: int) -> AxisFilter:
    """Haar's LL band, for any ratio: each output is the mean over its share of the input."""
    step = length / size
    target, offset = np.ogrid[:size, : math.ceil(step) + 1]
    source = target * length // size + offset
    overlap = np.minimum(source + 1, (target + 1) * step) - np.maximum(source, target * step)
    weights = np.maximum(overlap, 0) / step
    return AxisFilter.from_taps(target, np.minimum(source, length - 1), weights, (size, length))


def resized(images: Array, shape: tuple[int, ...]) -> Array:
    """By `area_average`. Pictures that have this shape already are returned as they are."""
    if images.shape[-2:] == shape:
        return images
    return apply_filters(images, *map(area_average, images.shape[-2:], shape, strict=True))


@lru_cache(maxsize=512)  # a pyramid takes about fifty
def rescaling(length: int, scale: float) -> AxisFilter:
    """Linear interpolation, widened when shrinking so that every sample counts."""
    radius = max(1, 1 / scale)
    centres = (np.arange(max(1, round(length * scale)))[:, None] + 0.5) / scale - 0.5
    sources = np.floor(centres - radius).astype(np.intp) + np.arange(1, math.ceil(2 * radius) + 1)
    weights = np.maximum(radius - np.abs(sources - centres), 0)
    weights /= weights.sum(axis=1, keepdims=True)
    used = weights > 0
    starts = np.concatenate([[0], used.sum(axis=1).cumsum()]).astype(np.intp)
    return AxisFilter(starts, sources[used].clip(0, length - 1), weights[used], length)


def rescaled(images: Array, scale: float) -> Floats:
    """The pictures with both axes multiplied by exactly `scale`, about their top left corner."""
    return apply_filters(images, *(rescaling(length, scale) for length in images.shape[-2:]))


@lru_cache
@ignoring_underflow
def gaussian(length: int, size: int, sigma: float) -> AxisFilter:
    """Gaussian windows centred on `size` equal parts of the input, with reflected edges."""
    radius = math.ceil(TRUNCATION * sigma)
    target, offset = np.ogrid[:size, -radius : radius + 2]
    centre = (target + 0.5) * length / size - 0.5
    source = np.floor(centre).astype(np.intp) + offset
    deviations = (source - centre) / sigma
    weights = np.where(np.abs(deviations) <= TRUNCATION, np.exp(-0.5 * deviations**2), 0)
    weights /= weights.sum(axis=1, keepdims=True)
    return AxisFilter.from_taps(target, reflected(source, length), weights, (size, length))


@lru_cache
def slope(length: int, sigma: float, order: int) -> AxisFilter:
    """A blur, and then `order` times half the difference of the two neighbours."""
    target, offset = np.arange(length)[:, None], np.array([-1, 1])
    shape = (length, length)
    difference = AxisFilter.from_taps(target, reflected(target + offset, length), offset / 2, shape)
    return reduce(AxisFilter.then, [difference] * order, gaussian(length, length, sigma))
