"""Every kernel in textbook NumPy: the compiled core's specification, and the page to read first.

``PCAFACE_KERNELS=reference`` runs the whole library on these functions, slowly. The compiled
kernels keep the same contracts, but not the same order of operations.

Kernels check nothing and write into arrays that the caller supplies. A *matrix* here is 2-D, of
uint8, uint16, float32 or float64, with any strides. An *origin* is None, or a row or a column of
float64 to subtract from it. Outputs are float64 with contiguous rows.
"""

from __future__ import annotations

from contextvars import ContextVar
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
SparseRows = tuple[Array, Array, Array]

EPS = float(np.finfo(np.float64).eps)
MAX_SWEEPS = 60

instruction_set = "NumPy"
product_depth = 256  # `product` may sum in runs of this many terms, which bounds its rounding


# Jacobi's method


def rotation(pp: float, qq: float, pq: float) -> Array:
    """The rotation J, by at most 45 degrees, for which J [[pp, pq], [pq, qq]] J' is diagonal."""
    # The off-diagonal entry vanishes when t = tan(angle) solves pq t^2 + (qq - pp) t - pq = 0.
    half_gap = (qq - pp) / 2
    t = pq / (half_gap + np.copysign(np.hypot(half_gap, pq), half_gap))
    cosine = 1 / np.hypot(1, t)
    return np.array([[cosine, -t * cosine], [t * cosine, cosine]])


def jacobi(a: Array, values: Array, vectors: Array) -> bool:
    """Diagonalise one symmetric matrix, and return whether that converged.

    Each rotation zeroes one off-diagonal pair and moves its square onto the diagonal. Later ones
    disturb that zero, but the off-diagonal sum of squares only falls, in the end quadratically.
    """
    exponent = np.frexp(np.abs(a).max())[1]  # work near 1: scaling by two rounds nothing
    a = np.ldexp(a, -exponent)
    a = (a + a.T) / 2
    basis = np.eye(len(a))
    for _ in range(MAX_SWEEPS):
        converged = True
        for p, q in combinations(range(len(a)), 2):
            pp, qq, pq = a[p, p], a[q, q], a[p, q]
            # Relative to this pair alone, so that small eigenvalues are as accurate as large.
            if abs(pq) > EPS * np.sqrt(abs(pp)) * np.sqrt(abs(qq)):
                converged = False
                turn, pair = rotation(pp, qq, pq), [p, q]
                a[pair] = turn @ a[pair]
                a[:, pair] = a[pair].T
                moved = pq * turn[1, 0] / turn[0, 0]
                a[p, p], a[q, q], a[p, q], a[q, p] = pp - moved, qq + moved, 0, 0
                basis[pair] = turn @ basis[pair]
        if converged:
            break
    order = np.argsort(a.diagonal(), kind="stable")
    with np.errstate(over="ignore"):
        values[:], vectors[:] = np.ldexp(a.diagonal()[order], exponent), basis[order]
    orient(vectors)
    return converged


def eigh(matrices: Array, values: Array, vectors: Array) -> bool:
    """For each matrix of a stack, ascending eigenvalues, and oriented eigenvectors in rows."""
    return all(jacobi(matrices[i], values[i], vectors[i]) for i in np.ndindex(matrices.shape[:-2]))


def eigh_semidefinite(matrix: Array, max_rank: int, values: Array, vectors: Array) -> int:
    """`eigh` for one positive semidefinite matrix, whose null space may be left out.

    Returns how many eigenpairs it wrote, at most `max_rank`, or -1 if it did not converge.
    """
    if not jacobi(matrix, values, vectors):
        return -1
    rank = min(max_rank, int(np.count_nonzero(values > 0)))
    first = len(values) - rank
    values[:rank], vectors[:rank] = values[first:], vectors[first:]
    return rank


def orient(rows: Array) -> None:
    """Flip each row whose first entry of largest magnitude is negative."""
    for row in rows:
        if row[np.argmax(np.abs(row))] < 0:
            row *= -1


def asymmetry(matrices: Array) -> float:
    """The largest |a_ij - a_ji| / max|a| in a stack, or NaN if an entry is not finite."""
    if not np.isfinite(matrices).all():
        return np.nan
    size = np.abs(matrices).max(axis=(-2, -1), keepdims=True)
    unit = matrices / np.where(size > 0, size, 1)
    return float(np.abs(unit - unit.swapaxes(-2, -1)).max())


# Products


def shifted(matrix: Array, origin: Array | None) -> Array:
    return matrix.astype(np.float64) - (0 if origin is None else origin)


@np.errstate(all="ignore")
def product(
    a: Array,
    a_origin: Array | None,
    b: Array,
    b_origin: Array | None,
    start: Array | None,
    start_origin: Array | None,
    out: Array,
    subtract: bool,
    symmetric: bool,
) -> None:
    """out = a b, or start + a b, or start - a b, each matrix less its origin. `start` may be `out`.

    `symmetric` promises that the result is, so that half of it need not be computed.
    """
    result = shifted(a, a_origin) @ shifted(b, b_origin)
    if start is not None:
        result = shifted(start, start_origin) + (-result if subtract else result)
    out[:] = result


@np.errstate(invalid="ignore")
def to_pixels(values: Array, out: Array) -> bool:
    """Convert to contiguous uint8, and return whether that changed nothing."""
    out[:] = values
    return bool((out == values).all())


def add_pixel_gram(pixels: Array, out: Array) -> None:
    """Add X X' for uint8 X, exactly: float64 holds every whole number up to 2^53."""
    out += pixels.astype(np.int64) @ pixels.astype(np.int64).T


@np.errstate(all="ignore")
def summarise(values: Array, origin: Array | None, sums: Array) -> float:
    """Store the column sums of values - origin, and return its largest magnitude."""
    sums[:] = shifted(values, origin).sum(axis=0)
    return float(np.abs(shifted(values, origin)).max(initial=0))


def all_finite(values: Array) -> bool:
    """For a contiguous float64 array of any shape."""
    return bool(np.isfinite(values).all())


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


# Distances


@np.errstate(all="ignore")
def squared_distances(a: Array, b: Array, out: Array) -> None:
    """From the differences themselves: |a|^2 + |b|^2 - 2 a.b cancels when a is near b."""
    for i, row in enumerate(a):
        out[i] = np.square(np.ascontiguousarray(b, np.float64) - row).sum(axis=1)


class Screen:
    """Whatever `search` may prepare from a gallery to go faster. It never changes the answer."""

    def __init__(self, vectors: Array, centre: Array, max_abs: float) -> None:
        pass


@np.errstate(all="ignore")
def search(
    queries: Array, vectors: Array, screen: Screen | None, distances: Array, numbers: Array
) -> None:
    """For each query, its nearest vectors by squared distance; of equals, the lowest number."""
    for i, query in enumerate(queries):
        differences = np.ascontiguousarray(vectors, np.float64) - query
        to_all = np.square(differences).sum(axis=1)
        magnified = np.square(differences * 2.0**600).sum(axis=1)  # orders those that underflow
        order = np.lexsort([np.where(to_all < 2.0**-900, magnified, 0), to_all])
        numbers[i] = order[: numbers.shape[1]]
        distances[i] = to_all[numbers[i]]


# Filters


def separable_filter(images: Array, down: SparseRows, across: SparseRows, out: Array) -> None:
    """out[n] = D images[n] A', where D filters down the columns and A across the rows.

    Each matrix is given as (starts, sources, weights): its row i has the entries
    weights[starts[i]:starts[i + 1]] in the columns sources[starts[i]:starts[i + 1]].
    """

    def filter_and_transpose(stack: Array, matrix: SparseRows) -> Array:
        starts, sources, weights = matrix
        result = np.empty((len(stack), stack.shape[2], len(starts) - 1))
        for i in range(len(starts) - 1):
            taps = slice(starts[i], starts[i + 1])
            result[:, :, i] = weights[taps] @ stack[:, sources[taps], :]
        return result

    out[...] = filter_and_transpose(filter_and_transpose(images, down), across)


def pool_edges(
    rightward: Array,
    downward: Array,
    directions: Array,
    saturation: float,
    down: SparseRows,
    across: SparseRows,
    out: Array,
) -> None:
    """out[n, k] = the `separable_filter` of image n's votes for direction k.

    The slopes are contiguous stacks, and each direction is a unit row (right, down). A pixel's vote
    is the length s of its gradient, times cos^5 of the angle to the direction if that is positive.
    Unless `saturation` is 0, s first becomes s / (s + saturation * the image's mean s).
    """
    tiny = np.finfo(np.float64).tiny  # keeps 0 / 0 at 0
    strength = weight = np.hypot(rightward, downward)
    if saturation:
        weight = strength / (strength + saturation * strength.mean((1, 2), keepdims=True) + tiny)
    for k, (x, y) in enumerate(directions):
        cosine = (x * rightward + y * downward) / np.maximum(strength, tiny)
        separable_filter(weight * np.maximum(cosine, 0) ** 5, down, across, out[:, k])


# Threads, of which the reference has none


def set_threads(count: int, override: ContextVar[int]) -> None:
    """Use up to `count` threads, or as many as `override` holds where it is set."""


def forget_threads() -> None:
    """Start afresh in a forked child."""
