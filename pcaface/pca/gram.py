"""The fit for fewer samples than pixels, by the Gram trick (Sirovich and Kirby, 1987).

With the centred samples as the rows of X, if X X' v = s^2 v then X' v / s is a unit eigenvector of
X' X with the same eigenvalue. So an n x n problem stands in for a d x d one.
"""

from functools import lru_cache, reduce
from typing import NamedTuple

import numpy as np

from pcaface import _backend
from pcaface._arrays import EPS, Array, Floats, Progress, batches
from pcaface.linalg import ConvergenceError, product, summarise
from pcaface.linalg.leading import Wanted
from pcaface.pca import graded
from pcaface.pca.basis import Basis, Settings, Spectrum, find_spectrum, require_room
from pcaface.pca.samples import (
    BLOCK_ENTRIES,
    SCRATCH_ENTRIES,
    SINGLE_RESOLVED,
    as_pixels,
    exponent_for,
    in_range,
    mean_and_max_abs,
    suits_single,
)

ORTHOGONAL = 4e-13  # leaves the probes a margin below the promised 1e-12
SINGLE_ORTHOGONAL = 2e-5  # and below the 1e-4 promised in float32
PROBES = 6  # few enough for one strip of a product
CORRECTED_AT_ONCE = 192  # components: enough rows for a fast product
MAX_CORRECTIONS = 10  # each squares the overlaps
NO_ROWS = np.empty(0, np.intp)


class Gram(NamedTuple):
    """The inner products of the rows of (X - mean) / 2^exponent."""

    matrix: Floats
    mean: Floats
    exponent: int


def fit_by_gram(
    rows: Array,
    wanted: Wanted,
    settings: Settings,
    progress: Progress | None = None,
) -> Basis:
    def solve(residual: Floats) -> Spectrum:
        return _components(residual, len(rows), settings._replace(single=False))[0]

    if rows.size <= BLOCK_ENTRIES and (pixels := as_pixels(rows)) is not None:
        rows = pixels  # convert once for both passes
    spectrum, mean = _components(rows, wanted, settings, progress)
    if (
        rows.dtype != np.uint8  # whose features share one scale
        and not graded.is_resolved(spectrum)
        and graded.is_graded(
            graded.column_squares(rows, mean, spectrum.exponent), graded.GRADED_SAMPLES
        )
    ):
        spectrum = graded.by_deflation(rows, mean, spectrum, solve, center=settings.center).leading(
            wanted
        )
    return spectrum.basis(len(rows), mean)


def _components(
    rows: Array,
    wanted: Wanted,
    settings: Settings,
    progress: Progress | None = None,
) -> tuple[Spectrum, Floats]:
    """The eigenpairs of X' X, and the mean."""
    count, width = rows.shape
    single = settings.single
    gram = gram_matrix(rows, progress, center=settings.center, single=single)
    spectrum = find_spectrum(gram.matrix, gram.exponent, count, width, wanted, settings)
    if single and rows.dtype != np.uint8 and not graded.is_resolved(spectrum, SINGLE_RESOLVED):
        return _components(rows, wanted, settings._replace(single=False), progress)
    single = single and graded.is_resolved(spectrum) and suits_single(spectrum.values[0] ** 0.5)
    weights = spectrum.vectors / np.sqrt(spectrum.values)[:, None]
    require_room(count, len(weights) * width + gram.matrix.size)  # a fraction's k is new here
    components = np.empty((len(weights), width))
    for span in batches(width, count, SCRATCH_ENTRIES):
        block, origin = in_range(rows[:, span], gram.mean[span], gram.exponent)
        product(weights, block, b_origin=origin, out=components[:, span], single=single)
    # The Gram trick leaves overlaps of about eps times the ratio of the variances. While that is
    # small, an exact Gram matrix shows them without a pass over the pixels: U U' = W (X X') W'.
    limit = SINGLE_ORTHOGONAL if single else min(4 * count * EPS, ORTHOGONAL)
    exact = rows.dtype == np.uint8 and not single
    if exact and EPS * spectrum.values[0] < limit * spectrum.values[-1]:
        suspects = _overlapping([weights, gram.matrix, weights.T], limit)
    else:
        suspects = _overlapping([components, components.T], limit)
    for start in range(0, len(suspects), CORRECTED_AT_ONCE):
        _orthogonalise(components, suspects[start : start + CORRECTED_AT_ONCE], limit)
    _backend.kernels.orient(components)
    return spectrum._replace(vectors=components), gram.mean


def gram_matrix(
    rows: Array, progress: Progress | None = None, *, center: bool = True, single: bool = False
) -> Gram:
    """Exact up to its last rounding for 8-bit pixels. Without `center`, the mean is zero."""
    gram = _pixel_gram(rows, progress, center=center)
    gram = gram or _float_gram(rows, progress, center=center, single=single)
    if center:  # for floats, this removes what rounding the mean left
        _backend.kernels.centre_gram(gram.matrix, whole=False)
    return gram


def _pixel_gram(rows: Array, progress: Progress | None, *, center: bool) -> Gram | None:
    count, width = rows.shape
    if as_pixels(rows[:1]) is None:
        return None
    matrix, mean = np.zeros((count, count)), np.zeros(width)
    for span in batches(width, count, BLOCK_ENTRIES, progress):
        if (pixels := as_pixels(rows[:, span])) is None:
            return None
        _backend.kernels.add_pixel_gram(pixels, matrix)
        if center:
            mean[span] = summarise(pixels, None, "X")[0] / count
    if center:  # whole numbers come off exactly, and leave nothing large to cancel
        _backend.kernels.centre_gram(matrix, whole=True)
    return Gram(matrix, mean, 0)


def _float_gram(rows: Array, progress: Progress | None, *, center: bool, single: bool) -> Gram:
    count, width = rows.shape
    matrix, mean, max_abs = np.zeros((count, count)), np.zeros(width), 0.0
    for span in batches(width, count, BLOCK_ENTRIES):
        first, offset, block_max_abs = mean_and_max_abs(rows[:, span])
        if center:
            mean[span] = first + offset
        max_abs = max(max_abs, block_max_abs, 0 if center else np.abs(first).max())
    exponent, single = exponent_for(max_abs), single and suits_single(max_abs)
    for span in batches(width, count, BLOCK_ENTRIES, progress):
        block, origin = in_range(rows[:, span], mean[span], exponent)
        product(
            block, block.T, a_origin=origin, b_origin=origin.T,
            out=matrix, sign=1, symmetric=True, single=single,
        )  # fmt: skip
    return Gram(matrix, mean, exponent)


def _overlapping(factors: list[Floats], limit: float) -> Array:
    """The rows in which the factors' product is not I, shown by random signs (Freivalds, 1979)."""
    signs = _random_signs(len(factors[0]))
    failed = np.abs(reduce(product, factors, signs) - signs) > limit
    return np.flatnonzero(failed.any(axis=0)) if np.count_nonzero(failed) else NO_ROWS


@lru_cache(maxsize=16)
def _random_signs(count: int) -> Floats:
    return np.sign(np.random.default_rng(0).random((PROBES, count)) - 0.5)


def _orthogonalise(components: Floats, which: Array, limit: float) -> None:
    """Gram-Schmidt to first order, which moves only the later, less accurate component."""
    leading, own = components[: which[-1] + 1], (np.arange(len(which)), which)
    for _ in range(MAX_CORRECTIONS):
        rows = components[which]
        overlaps = product(leading, rows.T).T
        overlaps[own] = (overlaps[own] - 1) / 2
        overlaps[np.arange(len(leading)) > which[:, None]] = 0
        if 2 * np.abs(overlaps).max() <= limit:
            return
        longest = float(np.linalg.norm(overlaps, axis=1).max())
        last = longest**2 < EPS  # so float32 has the digits too
        components[which] = product(overlaps, leading, out=rows, sign=-1, single=last)
        if last:
            return
    raise ConvergenceError("the components could not be made orthogonal")
