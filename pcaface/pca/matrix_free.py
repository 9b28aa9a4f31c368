"""A few components of a large table, by block Lanczos on products with the samples themselves.

A Gram or scatter matrix of order m takes m / 2 multiply-adds for each entry of the table. A step of
Lanczos takes 2 BLOCK, and some dozens of steps reach rounding level if the variances fall. If they
do not, this route gives up early, and the matrix is formed after all.
"""

import math
from functools import partial

import numpy as np

from pcaface import _backend
from pcaface._arrays import EPS, KERNEL_TYPES, Array, Floats, Progress
from pcaface._memory import memory_size
from pcaface.linalg.lanczos import RESIDUAL, KrylovSpace
from pcaface.pca import graded
from pcaface.pca.basis import Basis, Settings, Spectrum
from pcaface.pca.samples import as_pixels, exponent_for, mean_and_max_abs

BLOCK = 8  # as `scatter_product` takes
STEP_COST = 3 * BLOCK  # multiply-adds for each entry, with half as much again for reading it
USUAL_STEPS = 12  # and two for every five components, if the variances fall like those of faces
FORECAST_STEPS = 4  # between forecasts of whether it is worth going on
SETTLED = 3  # one Ritz value in this many is near its eigenvalue
# The eigenvalues of pure noise reach 4 times their mean (the Marchenko-Pastur law), and Lanczos
# then makes diagonal entries of half that. These limits leave a quarter to spare.
NOISE_EDGE, NOISE_DIAGONAL = 5, 2.5


def fit_matrix_free(rows: Array, settings: Settings, progress: Progress | None) -> Basis | None:
    """None if a matrix would be quicker, or more accurate."""
    (count, width), k = rows.shape, settings.wanted
    most_steps = min(count, width) // (4 if settings.single else 2) // STEP_COST
    if not isinstance(k, int) or settings.solver != "auto" or USUAL_STEPS + k / 2.5 > most_steps:
        return None
    if rows.dtype not in KERNEL_TYPES or not rows.flags.aligned:  # it would have to be copied
        return None
    if as_pixels(rows[:: count // 8]) is not None:  # their matrix is exact, and cheap
        return None
    if rows.nbytes > memory_size() / 2:  # each step would read it from disk
        return None
    first, offset, max_abs = mean_and_max_abs(rows)
    mean = first + offset if settings.center else np.zeros(width)
    if exponent_for(max_abs + np.abs(first - mean).max()):
        return None
    squares = np.empty((1, count))
    _backend.kernels.squared_distances(mean[None], rows, squares)
    trace, rank = float(squares.sum()), min(count - 1, width)
    # Beside a huge mean, its own rounding would pass for variance. The matrices allow for that.
    if settings.center and count * np.square(first - mean + offset).sum() > EPS * trace / rank:
        return None
    space = KrylovSpace(partial(_times, rows, mean[None]), width, BLOCK, BLOCK * most_steps)
    if not trace or not (found := _converge(space, k, trace, rank, most_steps, progress)):
        return None
    values, vectors = found
    spectrum = Spectrum(values, vectors, trace - math.fsum(values), trace, 0, rank)
    if len(values) < k or not graded.is_resolved(spectrum):
        return None
    return spectrum.basis(count, mean)


def _times(table: Array, origin: Floats, vectors: Floats) -> Floats:
    out = np.empty(vectors.shape)
    _backend.kernels.scatter_product(table, origin, vectors, out)
    return out


def _converge(
    space: KrylovSpace, k: int, trace: float, rank: int, most_steps: int, progress: Progress | None
) -> tuple[Floats, Floats] | None:
    next_test = USUAL_STEPS / 2 + k / 4
    for step in range(1, most_steps + 1):
        space.grow()
        if progress:
            progress(step, most_steps)
        left = (trace - sum(space.diagonals)) / (rank - space.size)  # the mean eigenvalue outside
        left = max(left, EPS * trace)
        is_in_noise = step > 1 and space.diagonals[-1] < BLOCK * NOISE_DIAGONAL * left
        is_early = step % FORECAST_STEPS == 0 and space.size < SETTLED * k
        if step < next_test and not (is_in_noise or is_early):
            continue
        values, _, errors = pairs = space.ritz_pairs(min(k + BLOCK, space.size))
        if is_in_noise and np.count_nonzero(values > NOISE_EDGE * left) < k:
            return None
        if is_early and _forecast(values[: space.size // SETTLED], k, trace) > most_steps:
            return None
        if len(values) >= k and errors[:k].max() <= 1:
            return space.eigenpairs(pairs, k)
        if step >= next_test:  # early rather than late: the estimate is rough
            next_test = step + 0.6 * _steps(errors[:k].max(), values[:k][-1] / values[-1])
            if next_test > most_steps:
                return None
    return None


def _steps(factor: float, gap: float) -> float:
    """To shrink a residual by `factor`, if its eigenvalue is `gap` times that one BLOCK later.

    This is Chebyshev's bound. Lanczos speeds up on the way, and needs a fifth fewer.
    """
    return math.log(max(factor, 1)) / math.acosh(2 * gap - 1) if gap > 1 else math.inf


def _forecast(settled: Floats, k: int, trace: float) -> float:
    """The steps in all, if the eigenvalues go on falling as the latter half of these do."""
    last, middle = settled[-1], settled[(len(settled) - 1) // 2]
    if trace - settled.sum() < 2 * k * last:  # there is too little left for them to go on so
        return 0
    return 0.8 * _steps(1 / RESIDUAL, (1 + BLOCK / k) ** math.log2(middle / last))
