"""Small components beside features on a far larger scale, such as a Unix time beside a height.

An ordinary fit finds each variance to eps times the largest. If that is too coarse for the wanted
components, and the features' scales are the cause, the fit is redone here to relative accuracy.
"""

from collections.abc import Callable

import numpy as np

from pcaface import _backend
from pcaface._arrays import Array, Floats, batches
from pcaface.linalg import product
from pcaface.linalg.eigen import semidefinite_eigenpairs
from pcaface.pca.basis import Spectrum, noise_level, require_room
from pcaface.pca.samples import SCRATCH_ENTRIES

RESOLVED = 1e-6  # a variance above this part of the largest has ten good digits
# A smaller ratio between the features' variances is not what hides a component. A scatter matrix is
# cheap to solve again, and so is tried from a smaller one than deflation is.
GRADED_SCATTER, GRADED_SAMPLES = 32, 1e3
DIGITS_PER_PASS = 12  # by which Gram-Schmidt is sure to shrink an overlap


def is_resolved(spectrum: Spectrum, part: float = RESOLVED) -> bool:
    """Whether the last component, and what is left after it, stand clear of rounding."""
    complete = len(spectrum.values) == spectrum.max_rank
    least = spectrum.values[-1] if complete else min(spectrum.values[-1], spectrum.rest)
    return bool(least >= part * spectrum.values[0])


def is_graded(squares: Floats, ratio: float) -> bool:
    """From each feature's sum of squares. A constant feature has no scale."""
    return bool(squares.max() > ratio * squares.min(initial=np.inf, where=squares > 0))


def column_squares(rows: Array, mean: Floats, exponent: int) -> Floats:
    spans = batches(len(mean), len(rows), SCRATCH_ENTRIES)
    blocks = (np.ldexp(rows[:, span] - mean[span], -exponent) for span in spans)
    return np.concatenate([np.einsum("ij,ij->j", block, block) for block in blocks])


def from_scatter(matrix: Floats, count: int, rough: Spectrum, *, plain: bool) -> Spectrum:
    """Every component. A scatter matrix keeps each entry to the scale of its own two features.

    So Jacobi can find the small eigenvalues, once the rank is decided at each feature's scale.
    """
    noise = 4 * noise_level(count, len(matrix))  # a pivot has the errors of two features
    values, vectors = semidefinite_eigenpairs(
        matrix, rough.max_rank, rough.max_rank, plain=plain, noise=noise
    )
    for _ in range(1 + int(np.log10(values[0] / values[-1]) / 2 / DIGITS_PER_PASS)):
        vectors = _orthonormal(vectors)
    return rough._replace(values=values, vectors=vectors, rest=0.0)


def by_deflation(
    rows: Array, mean: Floats, rough: Spectrum, solve: Callable[[Floats], Spectrum], *, center: bool
) -> Spectrum:
    """Every component. A Gram matrix has lost the small ones, so they come from the samples.

    Take the resolved components out of those, and `solve` what is left, at its own scale.
    """
    count, width = rows.shape
    require_room(count, 3 * rows.size)
    residual = np.ldexp(rows - mean, -rough.exponent, order="C")
    if center:  # what rounding the mean left
        residual -= residual.mean(axis=0)
    # A feature errs by its length times the noise, over the least singular value that is taken out.
    errors = np.linalg.norm(residual, axis=0) * noise_level(count, width) / RESOLVED**0.5
    values, vectors = np.empty(0), np.empty((0, width))
    while len(values) < rough.max_rank and residual.any():
        level = solve(residual)
        resolved = level.values >= RESOLVED * level.values[0]
        values = np.concatenate([values, np.ldexp(level.values[resolved], 2 * level.exponent)])
        vectors = _orthonormal(np.concatenate([vectors, level.vectors[resolved]]))
        for _ in range(2):  # the second pass removes the rounding of the first
            product(product(residual, vectors.T), vectors, out=residual, sign=-1)
        residual[:, np.linalg.norm(residual, axis=0) <= errors] = 0
    real = np.flatnonzero(np.sqrt(values) > (np.abs(vectors) * errors).sum(axis=1))
    order = real[np.argsort(-values[real], kind="stable")][: rough.max_rank]
    return rough._replace(values=values[order], vectors=vectors[order], rest=0.0)


def _orthonormal(vectors: Floats) -> Floats:
    """Gram-Schmidt: an overlap of eps with a huge component would swamp a small coefficient."""
    vectors = vectors.copy()
    _backend.kernels.orthonormalise(vectors, np.empty(len(vectors)))
    _backend.kernels.orient(vectors)
    return vectors
