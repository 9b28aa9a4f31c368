"""A few components of a large table, by block Lanczos on products with the samples themselves.

A Gram or scatter matrix of order m takes m / 2 multiply-adds for each entry of the table. A step of
Lanczos takes 2 BLOCK, and some dozens of steps reach rounding level if the variances fall. If they
do not, this route gives up early, and the matrix is formed after all.
"""

import math
from functools import partial

import numpy as np

from pcaface import _backend
from pcaface._arrays import Array, Floats, Progress
from pcaface._memory import memory_size
from pcaface.linalg import product
from pcaface.linalg.lanczos import KrylovSpace
from pcaface.pca import graded
from pcaface.pca.basis import Basis, Settings, Spectrum
from pcaface.pca.samples import as_pixels, exponent_for, mean_and_max_abs

FLOATS = np.dtype(np.float32), np.dtype(np.float64)
BLOCK = 8  # as `scatter_product` takes
STEP_COST = 3 * BLOCK  # multiply-adds for each entry, with half as much again for reading it
USUAL_STEPS = 12  # and one for every three components, if the variances fall like those of faces
# The eigenvalues of pure noise reach 4 times their mean (Marchenko and Pastur, 1967), and Lanczos
# then makes diagonal entries of half that. These limits leave a quarter to spare.
NOISE_EDGE, NOISE_DIAGONAL = 5, 2.5


def fit_matrix_free(rows: Array, settings: Settings, progress: Progress | None) -> Basis | None:
    """None if a matrix would be quicker, or more accurate."""
    (count, width), k = rows.shape, settings.wanted
    most_steps = min(count, width) // (4 if settings.single else 2) // STEP_COST
    if not isinstance(k, int) or USUAL_STEPS + k / 3 > most_steps or settings.solver != "auto":
        return None
    # The matrix of 8-bit pixels is exact and cheap, and a table on disk must not be read often.
    if rows.dtype not in FLOATS or not rows.flags.aligned or rows.itemsize not in rows.strides:
        return None
    if as_pixels(rows[:1]) is not None:
        return None
    first, offset, max_abs = mean_and_max_abs(rows)
    mean = first + offset if settings.center else np.zeros(width)
    if rows.nbytes > memory_size() / 2 or exponent_for(max_abs + np.abs(first - mean).max()):
        return None
    squares = np.empty((1, count))
    _backend.kernels.squared_distances(mean[None], rows, squares)
    trace, rank = float(squares.sum()), min(count - 1, width)

    # X' X and X X' have the same eigenvalues. Take the one for which X is read as it lies.
    by_columns = rows.strides[1] != rows.itemsize
    table, origin = (rows.T, mean[:, None]) if by_columns else (rows, mean[None])
    space = KrylovSpace(partial(_times, table, origin), table.shape[1], BLOCK, BLOCK * most_steps)
    if not trace or not (found := _converge(space, k, trace, rank, most_steps, progress)):
        return None
    values, vectors = found
    spectrum = Spectrum(values, vectors, trace - math.fsum(values), trace, 0, rank)
    if len(values) < k or not graded.is_resolved(spectrum):
        return None
    if by_columns:
        vectors = graded.orthonormal(product(vectors, rows, b_origin=mean[None]))
    return spectrum._replace(vectors=vectors).basis(count, mean)


def _times(table: Array, origin: Floats, vectors: Floats) -> Floats:
    out = np.empty(vectors.shape)
    _backend.kernels.scatter_product(table, origin, vectors, out)
    return out


def _converge(
    space: KrylovSpace, k: int, trace: float, rank: int, most_steps: int, progress: Progress | None
) -> tuple[Floats, Floats] | None:
    next_test = USUAL_STEPS // 2 + k / 4
    for step in range(1, most_steps + 1):
        space.grow()
        if progress:
            progress(step, most_steps)
        left = (trace - sum(space.diagonals)) / (rank - space.size)  # the mean eigenvalue outside
        is_in_noise = step > 1 and space.diagonals[-1] < BLOCK * NOISE_DIAGONAL * left
        if step < next_test and not is_in_noise:
            continue
        values, _, errors = pairs = space.ritz_pairs(min(k + BLOCK, space.size))
        if len(values) < k or (is_in_noise and values[k - 1] < NOISE_EDGE * left):
            return None
        if (worst := errors[:k].max()) <= 1:
            return space.eigenpairs(pairs, k)
        # Each step shrinks a residual by about this Chebyshev factor, and later ones by more.
        rate = math.acosh(2 * values[k - 1] / values[-1] - 1)
        steps_left = math.log(worst) / rate if rate else math.inf
        if step >= next_test:
            next_test = step + 0.6 * steps_left
            if next_test > most_steps:
                return None
    return None
