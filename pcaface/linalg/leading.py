"""The largest eigenpairs of a positive semidefinite matrix, to rounding.

A few of a large matrix come from block Lanczos: it solves the matrix projected on a growing Krylov
space, until every residual is at rounding level. Whenever that cannot prove its answer, the whole
matrix is solved.
"""

import numpy as np

from pcaface import _backend
from pcaface._arrays import EPS, Floats
from pcaface.linalg.eigen import EIGH_MATRICES, semidefinite_eigenpairs
from pcaface.linalg.products import product

BLOCK = 16  # vectors multiplied at once: enough that reading the matrix is not the bottleneck
GROWTH = 1.5  # of the space between two tests for convergence
LAST_GROWTH = 1.15  # the same, once most of the eigenpairs have converged
RESIDUAL = 16 * EPS  # of the largest eigenvalue
INDISTINCT = 1e-12  # eigenvalues closer than this part of the largest may act as one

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
            _new_directions(rows[first : first + BLOCK], rows[:first], generic)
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
    n, trace = len(matrix), float(matrix.trace())
    generic = np.random.default_rng(0)  # any start will do; a fixed one makes results repeat
    basis = np.empty((0, n))
    couplings: list[Floats] = []  # the projected matrix is block tridiagonal: its block rows
    residual = generic.random((BLOCK, n)) - 0.5
    size, next_test = 0, _expected_size(wanted)
    while size < _largest_size(n):
        basis, earlier = np.empty((next_test + BLOCK, n)), basis[:size]
        basis[:size] = earlier
        while size < next_test:
            basis[size : size + BLOCK] = _new_directions(residual, basis[:size], generic)
            size += BLOCK
            recent = basis[max(0, size - 2 * BLOCK) : size]
            residual = np.ascontiguousarray(product(matrix, recent[-BLOCK:].T).T)
            couplings.append(product(residual, recent.T))
            product(couplings[-1], recent, out=residual, sign=-1)

        values, weights = _from_whole(_projection(couplings), wanted, size)
        count = count_wanted(values, wanted, trace)
        # Only the last block leaves the space, so each vector's residual comes from that one.
        errors = np.linalg.norm(product(weights[:count, -BLOCK:], residual), axis=1)
        converged = errors <= RESIDUAL * values.max(initial=0)
        if len(values) and count < size and converged.all():
            if _may_hide_copies(values, count):
                return None
            vectors = product(weights[:count], basis[:size])
            _backend.kernels.orient(vectors)
            return values[:count], vectors
        nearly = 2 * np.count_nonzero(converged) > min(count, size)
        next_test = min(int(size * (LAST_GROWTH if nearly else GROWTH)), _largest_size(n))
        if not converged.any() and next_test * GROWTH > _largest_size(n):
            break  # a flat spectrum
    return None


def _new_directions(block: Floats, basis: Floats, generic: np.random.Generator) -> Floats:
    """Orthonormal rows, orthogonal to `basis`, that with it span `block`. Overwrites `block`."""
    lengths = np.empty(len(block))
    _backend.kernels.orthonormalise(block, lengths)
    while True:
        product(product(block, basis.T), basis, out=block, sign=-1)
        _backend.kernels.orthonormalise(block, lengths)
        if lengths.min() > 0.5:  # little cancelled, so the rows are orthogonal to rounding
            return block
        spent = lengths < EPS**0.5  # the space is invariant there: go on in another direction
        block[spent] = generic.random((np.count_nonzero(spent), block.shape[1])) - 0.5
        _backend.kernels.orthonormalise(block, lengths)


def _projection(couplings: list[Floats]) -> Floats:
    projected = np.zeros((len(couplings) * BLOCK,) * 2)
    for i, coupling in enumerate(couplings):
        end = (i + 1) * BLOCK
        own, recent = slice(end - BLOCK, end), slice(end - coupling.shape[1], end)
        projected[own, recent], projected[recent, own] = coupling, coupling.T
    return projected


def _may_hide_copies(values: Floats, count: int) -> bool:
    """A Krylov space finds only BLOCK copies of an eigenvalue, which suffices for the last."""
    slack = INDISTINCT * values[0]
    last = values[count - 1] if count <= len(values) else 0
    above = values[values > last + slack]
    return len(above) >= BLOCK and bool((above[: 1 - BLOCK] - above[BLOCK - 1 :] <= slack).any())
