"""The largest eigenpairs of a positive semidefinite matrix, to rounding.

A few of a large matrix come from block Lanczos: it solves the matrix projected on a growing Krylov
space, until every residual is at rounding level. Whenever that cannot prove its answer, the whole
matrix is solved.
"""

import numpy as np

from pcaface import _backend
from pcaface._arrays import Floats
from pcaface.linalg.eigen import EIGH_MATRICES, semidefinite_eigenpairs
from pcaface.linalg.lanczos import KrylovSpace, new_directions
from pcaface.linalg.products import product

BLOCK = 16  # vectors multiplied at once: enough that reading the matrix is not the bottleneck
GROWTH = 1.5  # of the space between two tests for convergence
LAST_GROWTH = 1.15  # the same, once most of the eigenpairs have converged

Wanted = int | float  # a count, or a fraction of the trace


def leading_eigenpairs(
    matrix: Floats, wanted: Wanted, max_rank: int | None = None
) -> tuple[Floats, Floats]:
    """Descending eigenvalues, and eigenvectors in rows.

    There are fewer than `wanted` if the rank is lower, or than `max_rank` if that is known to
    bound it. Eigenvalues at the level of rounding noise may be among them.
    """
    found = _lanczos(matrix, wanted) if _suits_lanczos(len(matrix), wanted) else None
    values, vectors = found or _from_whole(matrix, wanted, max_rank or len(matrix))
    if isinstance(wanted, int):
        return values, vectors
    count = count_wanted(values, wanted, float(matrix.trace()))
    return values[:count], vectors[:count]


def doubles_needed(n: int, wanted: Wanted) -> int:
    """The memory that `leading_eigenpairs` expects to use, the matrix included."""
    if not _suits_lanczos(n, wanted):
        return EIGH_MATRICES * n * n
    size = _expected_size(wanted)
    return n * n + 2 * size * n + EIGH_MATRICES * size * size


def count_wanted(values: Floats, wanted: Wanted, trace: float) -> int:
    if isinstance(wanted, int):
        return wanted
    return int(np.searchsorted(np.cumsum(values), wanted * trace)) + 1


def completed(rows: Floats, count: int) -> Floats:
    """Orthonormal `rows`, followed by arbitrary but repeatable others up to `count`."""
    generic, (found, width) = np.random.default_rng(0), rows.shape
    rows = np.concatenate([rows, generic.random((count - found, width)) - 0.5])
    for first in range(found, count, BLOCK):
        for _ in range(2):  # the second time leaves even tiny entries accurate
            new_directions(rows[first : first + BLOCK], rows[:first], generic)
    _backend.kernels.orient(rows[found:])
    return rows


def _from_whole(matrix: Floats, wanted: Wanted, max_rank: int) -> tuple[Floats, Floats]:
    count = wanted if isinstance(wanted, int) else max_rank
    return semidefinite_eigenpairs(matrix, count, max_rank)


def _expected_size(wanted: Wanted) -> int:
    """The Krylov dimension at which spectra that decay like those of faces converge."""
    return int(2.2 * (wanted if isinstance(wanted, int) else BLOCK)) + 9 * BLOCK


def _largest_size(n: int) -> int:
    """Past this, the whole matrix is cheaper."""
    return n // 2


def _suits_lanczos(n: int, wanted: Wanted) -> bool:
    return _expected_size(wanted) <= _largest_size(n)


def _lanczos(matrix: Floats, wanted: Wanted) -> tuple[Floats, Floats] | None:
    def times(rows: Floats) -> Floats:
        return np.ascontiguousarray(product(matrix, rows.T).T)

    most, trace = _largest_size(len(matrix)), float(matrix.trace())
    space, next_test = KrylovSpace(times, len(matrix), BLOCK, most), _expected_size(wanted)
    while space.size < most:
        while space.size < next_test:
            space.grow()
        pairs = space.ritz_pairs(wanted if isinstance(wanted, int) else space.size)
        count = count_wanted(pairs.values, wanted, trace)
        converged = pairs.errors[:count] <= 1
        if len(converged) and count < space.size and converged.all():
            return space.eigenpairs(pairs, count)
        nearly = 2 * np.count_nonzero(converged) > min(count, space.size)
        next_test = min(int(space.size * (LAST_GROWTH if nearly else GROWTH)), most)
        if not converged.any() and next_test * GROWTH > most:
            break  # a flat spectrum
    return None
