"""Eigenpairs by Jacobi's method, and the factorisations around it."""

from itertools import combinations

import numpy as np

from pcaface import reference as textbook
from pcaface.reference import EPS, rotation
from pcaface.reference.kernels.products import Array

SMALLEST_PIVOT = 1e-140  # in a matrix of size 1: its square is still a normal number
TIED = 1e-6  # entries of a row this near its largest in magnitude may differ by rounding alone


def near_one(a: Array) -> tuple[Array, int]:
    """(a + a') / 2 over a power of two, which rounds nothing, and the exponent."""
    exponent = int(np.frexp(np.abs(a).max())[1])
    a = np.ldexp(a, -exponent)
    return (a + a.T) / 2, exponent


@np.errstate(over="ignore")
def store_pairs(found: Array, rows: Array, exponent: int, values: Array, vectors: Array) -> None:
    """Eigenvalues ascend, and their eigenvectors are oriented unit rows."""
    order = np.argsort(found, kind="stable")
    values[: len(order)], vectors[: len(order)] = np.ldexp(found[order], exponent), rows[order]
    orient(vectors[: len(order)])


def cholesky(a: Array, floor: float, max_rank: int) -> Array:
    """Rows U with U'U = a, largest pivot first, until no pivot exceeds `floor`."""
    rest, rows = a.copy(), np.empty((0, len(a)))
    while len(rows) < max_rank and rest.diagonal().max() > floor:
        pivot = rest.diagonal().argmax()
        rows = np.vstack([rows, rest[pivot] / np.sqrt(rest[pivot, pivot])])
        rest -= np.outer(rows[-1], rows[-1])
        rest[pivot] = rest[:, pivot] = 0
    return rows


def one_sided_jacobi(
    rows: Array, tolerance: float, max_sweeps: int
) -> tuple[list[float], list[int], bool]:
    """Rotate pairs of rows of B until their cosines are within `tolerance`, or rounding if it is 0.

    That is the two-sided method on B B', which is never stored. B'B does not change, so the squared
    lengths of the rows become its eigenvalues, and their directions its eigenvectors. Returns the
    off-diagonal norms of B B', each sweep's rotations, and whether it converged.
    """
    tolerance = tolerance or min(1 + len(rows) ** 0.5, 8) * EPS
    off_norms: list[float] = []
    rotations: list[int] = []
    while True:
        overlaps, lengths = np.triu(rows @ rows.T, 1), np.linalg.norm(rows, axis=1)
        off_norms.append(float(np.sqrt(2 * np.square(overlaps).sum())))
        passed = (np.abs(overlaps) <= tolerance * np.outer(lengths, lengths)).all()
        converged = bool(passed) or rotations[-1:] == [0]
        if converged or len(rotations) == max_sweeps:
            return off_norms, rotations, converged
        rotations.append(0)
        for p, q in combinations(range(len(rows)), 2):
            pair = rows[p : q + 1 : q - p]  # a view of rows p and q
            (pp, pq), (_, qq) = pair @ pair.T
            if abs(pq) > tolerance * np.sqrt(pp) * np.sqrt(qq):
                pair[:] = rotation(pp, qq, pq) @ pair
                rotations[-1] += 1
        rows[:] = rows[np.argsort(-np.linalg.norm(rows, axis=1))]  # sorting saves sweeps


def store_rows(rows: Array, shift: float, exponent: int, values: Array, vectors: Array) -> None:
    squares = np.square(rows).sum(axis=1)
    store_pairs(squares - shift, rows / np.sqrt(squares)[:, None], exponent, values, vectors)


@np.errstate(over="ignore")
def jacobi(
    a: Array, tolerance: float, values: Array, vectors: Array, off_norms: Array, rotations: Array
) -> tuple[int, bool]:
    """One-sided Jacobi on the Cholesky factor of a + shift I, for at most len(rotations) sweeps.

    Returns how many it made, and whether it converged.
    """
    a, exponent = near_one(a)
    n, shift = len(a), 0.0
    while len(rows := cholesky(a + shift * np.eye(n), SMALLEST_PIVOT, n)) < n:
        shift = max(4 * shift, 1) if shift else 2.0**-30  # the small one suits a singular matrix
    norms, counts, converged = one_sided_jacobi(rows, tolerance, len(rotations))
    off_norms[: len(norms)], rotations[: len(counts)] = np.ldexp(norms, exponent), counts
    store_rows(rows, shift, exponent, values, vectors)
    return len(counts), converged


def eigh(matrices: Array, max_sweeps: int, values: Array, vectors: Array | None) -> bool:
    """The eigenpairs of each matrix of a stack, or just the values, and whether all converged.

    The compiled kernel has faster methods.
    """
    for i in np.ndindex(matrices.shape[:-2]):
        a, exponent = near_one(matrices[i])
        found = textbook.jacobi(a, max_sweeps=max_sweeps)
        if not found.converged:
            return False
        rows = np.empty(a.shape) if vectors is None else vectors[i]
        store_pairs(found.eigenvalues, found.eigenvectors.T, exponent, values[i], rows)
    return True


def eigh_from_factor(factor: Array, max_sweeps: int, values: Array, vectors: Array) -> bool:
    """The eigenpairs of U'U, which is never formed, and whether they converged.

    The factor U is upper triangular and regular, with entries near 1 or below.
    """
    rows = factor.copy()
    converged = one_sided_jacobi(rows, 0, max_sweeps)[2]
    store_rows(rows, 0, 0, values, vectors)
    return converged


def eigh_semidefinite(
    a: Array,
    max_rank: int,
    noise: float,
    max_sweeps: int,
    values: Array,
    vectors: Array,
    *,
    preconditioned: bool,
) -> int:
    """The eigenpairs of a positive semidefinite matrix, without those that are rounding noise.

    The matrix has at most `max_rank`. Writes as many of the largest as `values` holds, and returns
    how many, or -1 if it did not converge. Divide and conquer only saves time, so there is none
    here. If `noise` is not 0, it is the error of an entry at the scale of its own row and column,
    and small rows count as much as large ones.
    """
    a, exponent = near_one(a)
    if noise:
        units = np.sqrt(np.where(a.diagonal() > SMALLEST_PIVOT, a.diagonal(), 1))
        rows = cholesky(a / np.outer(units, units), noise, max_rank) * units
    else:
        rows = cholesky(a, EPS * a.diagonal().max(), max_rank)
    converged = one_sided_jacobi(rows, 0, max_sweeps)[2]
    rows = rows[np.argsort(-np.linalg.norm(rows, axis=1))[: len(values)]]
    store_rows(rows, 0, exponent, values, vectors)
    return len(rows) if converged else -1


def orient(rows: Array) -> None:
    """Flip each row whose largest entry in magnitude is negative. Of a tie, the first counts."""
    for row in rows:
        if row[np.argmax(np.abs(row) >= (1 - TIED) * np.abs(row).max())] < 0:
            row *= -1


def asymmetry(matrices: Array) -> float:
    """The largest |a_ij - a_ji| / max|a| in a stack, or NaN if an entry is not finite."""
    if not np.isfinite(matrices).all():
        return np.nan
    size = np.abs(matrices).max(axis=(-2, -1), keepdims=True)
    unit = matrices / np.where(size > 0, size, 1)
    return float(np.abs(unit - unit.swapaxes(-2, -1)).max())


def orthonormalise(rows: Array, lengths: Array) -> None:
    """Gram-Schmidt in place. `lengths` gets what was left of each row; a zero row stays zero."""
    for i, row in enumerate(rows):
        for earlier in rows[:i]:
            row -= (earlier @ row) * earlier
        lengths[i] = np.sqrt(row @ row)
        row /= lengths[i] or 1


def inverse_factor(a: Array, out: Array) -> bool:
    """Store some W for which W' a W = I, and return whether `a` is positive definite."""
    try:
        out[:] = np.linalg.inv(np.linalg.cholesky(a)).T
    except np.linalg.LinAlgError:
        return False
    return True
