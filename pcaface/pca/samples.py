"""Samples as the rows of a matrix, read block by block so that it may be larger than memory."""

import math
import sys
from typing import Any

import numpy as np

from pcaface import _backend
from pcaface._arrays import (
    Array,
    Floats,
    Progress,
    as_numbers,
    batches,
    ends_in_channels,
    for_kernels,
)
from pcaface.linalg import summarise

BLOCK_ENTRIES = 2**24  # large, since adding a block passes over a whole Gram or scatter matrix
SCRATCH_ENTRIES = 2**21  # for work without that cost: 16 MB if it needs a float64 temporary
SAFE_EXPONENT = 100  # within 2^-100 to 2^100, sums of fourth powers stay in range
SINGLE_EXPONENT = 30  # within 2^-30 to 2^30, sums of squares stay in the range of float32
SINGLE_RESOLVED = 1e-4  # float32 gives three digits of a variance that is this part of the largest
LEAST_RECOVERED, MOST_RECOVERED = 2**14, 2**26  # bytes, in a copy of the pixels behind fractions

# What 8-bit pixels become in floating point. Some programs divide by 255, and some multiply.
WHOLE = np.arange(256.0)
FRACTIONS = WHOLE / 255, WHOLE * (1 / 255)
SINGLE_FRACTIONS = tuple(
    levels.astype(np.float64)
    for levels in (WHOLE.astype(np.float32) / 255, WHOLE.astype(np.float32) * np.float32(1 / 255))
)


def is_dask(values: object) -> bool:
    return "dask.array" in sys.modules and isinstance(values, sys.modules["dask.array"].Array)


def as_rows(
    samples: Any, image_shape: tuple[int, ...] | None = None
) -> tuple[Array, tuple[int, ...]]:
    """One row for each sample, and the shape of a sample. A Dask array stays one.

    An array of `image_shape` is one sample.
    """
    values = samples if is_dask(samples) else as_numbers(samples, "X")
    if values.shape == image_shape and values.ndim == 2 and len(values) > 1:
        values = values[None]
    if values.shape == (0,):
        raise ValueError("X has no samples")
    if values.ndim not in (2, 3):
        raise ValueError(
            f"X has shape {values.shape}, which is neither "
            "(n, d) rows nor an (n, height, width) stack of grey images. Reshape your data: "
            "X[None] is one sample, and X.reshape(len(X), -1) flattens colour images"
        )
    if ends_in_channels(values.shape) and values.shape[1:] != image_shape:
        raise ValueError(
            f"X has shape {values.shape}, like one picture with colour channels. Turn it grey, as "
            "load_image does. If it really is a stack, pass X.reshape(len(X), -1)"
        )
    if math.isnan(values.size):
        raise ValueError("X has chunks of unknown size: call X.compute_chunk_sizes() first")
    width = math.prod(values.shape[1:])
    if width == 0:
        raise ValueError(
            f"X has 0 feature(s) (shape={values.shape}) while a minimum of 1 is required."
        )
    return values.reshape(len(values), width), values.shape[1:]


def require_same_shape(shape: tuple[int, ...], fitted: tuple[int, ...]) -> None:
    """Rows stand for images of any shape with that many pixels, but images must match."""
    if len(shape) == len(fitted) == 2 and shape != fitted:
        raise ValueError(f"X has images of (height, width) {shape}, but PCA was fitted on {fitted}")
    if math.prod(shape) != math.prod(fitted):
        raise ValueError(
            f"X has {math.prod(shape)} features, but PCA is expecting {math.prod(fitted)} "
            "features as input"
        )


def reading_share(progress: Progress) -> Progress:
    """Report a pass over the samples as the first 90 of 100, never going back if it restarts."""
    reported = 0

    def report(done: int, total: int) -> None:
        nonlocal reported
        reported = max(reported, 90 * done // total)
        progress(reported, 100)

    return report


def as_pixels(block: Array, levels: Floats = WHOLE) -> Array | None:
    """The uint8 pixels for which `block` is levels[pixels], if there are such."""
    if block.dtype == np.uint8:
        return block
    pixels = np.empty(block.shape, np.uint8)
    for span in batches(len(block), block.shape[1], SCRATCH_ENTRIES):
        if not _backend.kernels.to_pixels(for_kernels(block[span]), levels, pixels[span]):
            return None
    return pixels


def pixels_behind(rows: Array, *, single: bool) -> Array | None:
    """The 8-bit pixels p, if `rows` is p / 255 to the last bit of float64.

    With `single`, the last bit of float32 will do. Small inputs are not worth the search.
    """
    if rows.dtype.kind != "f" or not LEAST_RECOVERED <= rows.size <= MOST_RECOVERED:
        return None
    for levels in FRACTIONS + SINGLE_FRACTIONS * single:
        if (pixels := as_pixels(rows, levels)) is not None:
            # Zeros and ones are pixels as they stand, and must give the bits of uint8 ones.
            return pixels if any((row % 255).any() for row in pixels) else None
    return None


def suits_single(size: float) -> bool:
    """Whether float32 has the range for products of numbers of this size."""
    return abs(math.frexp(size)[1]) <= SINGLE_EXPONENT


def mean_and_max_abs(block: Array) -> tuple[Floats, Floats, float]:
    """The first row, the mean less that row, and a bound on any entry's distance from either.

    Summing differences from the first row loses nothing to a large common offset.
    """
    first = block[0].astype(np.float64)
    sums, max_abs = summarise(block, first, "X")
    return first, sums / len(block), 2 * max_abs


def exponent_for(max_abs: float) -> int:
    """Divide data of this size by 2^exponent before squaring it. Ordinary data is left alone."""
    exponent = math.frexp(max_abs)[1]
    return exponent if abs(exponent) > SAFE_EXPONENT else 0


def in_range(block: Array, origin: Floats, exponent: int) -> tuple[Array, Floats]:
    """A block and a row whose difference is (block - origin) / 2^exponent."""
    if exponent:
        return np.ldexp(block - origin, -exponent), np.zeros((1, len(origin)))
    return for_kernels(block), origin[None]
