"""Every kernel in textbook NumPy: the compiled core's specification, and the page to read first.

``PCAFACE_KERNELS=reference`` runs the whole library on these functions, slowly. The compiled
kernels keep the same contracts, but not the same order of operations.

Kernels check nothing and write into arrays that the caller supplies. A *matrix* here is 2-D, of
uint8, uint16, float32 or float64, with any strides. An *origin* is None, or a row or a column of
float64 to subtract from it. Outputs are float64 with contiguous rows.
"""

from contextvars import ContextVar
from itertools import combinations
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Array = NDArray[Any]
SparseRows = tuple[Array, Array, Array]

EPS = float(np.finfo(np.float64).eps)
SMALLEST_PIVOT = 1e-140  # in a matrix of size 1: its square is still a normal number

instruction_set = "NumPy"
product_depth = 256  # `product` sums in runs of this many terms, which bounds its rounding


# Jacobi's method


def rotation(pp: float, qq: float, pq: float) -> Array:
    """The rotation J, by at most 45 degrees, for which J [[pp, pq], [pq, qq]] J' is diagonal."""
    # The off-diagonal entry vanishes when t = tan(angle) solves pq t^2 + (qq - pp) t - pq = 0.
    half_gap = (qq - pp) / 2
    t = pq / (half_gap + np.copysign(np.hypot(half_gap, pq), half_gap))
    cosine = 1 / np.hypot(1, t)
    return np.array([[cosine, -t * cosine], [t * cosine, cosine]])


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


def two_sided_jacobi(a: Array, max_sweeps: int, values: Array, vectors: Array) -> bool:
    """Jacobi's own method: diagonalise one symmetric matrix, and return whether that converged.

    Each rotation zeroes one off-diagonal pair and moves its square onto the diagonal. Later ones
    disturb that zero, but the off-diagonal sum of squares only falls, in the end quadratically.
    """
    a, exponent = near_one(a)
    basis = np.eye(len(a))
    for _ in range(max_sweeps):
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
            store_pairs(a.diagonal(), basis, exponent, values, vectors)
            return True
    return False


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


def eigh(matrices: Array, max_sweeps: int, values: Array, vectors: Array) -> bool:
    """The eigenpairs of each matrix of a stack. The compiled kernel has faster methods."""
    stack = np.ndindex(matrices.shape[:-2])
    return all(two_sided_jacobi(matrices[i], max_sweeps, values[i], vectors[i]) for i in stack)


def eigh_semidefinite(
    a: Array,
    max_rank: int,
    preconditioned: bool,
    noise: float,
    max_sweeps: int,
    values: Array,
    vectors: Array,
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
    single: bool,
) -> None:
    """out = a b, or start + a b, or start - a b, each matrix less its origin. `start` may be `out`.

    `symmetric` promises that the result is, so that half of it need not be computed. With `single`,
    each run of terms is multiplied and summed in float32.
    """
    a, b, result = shifted(a, a_origin), shifted(b, b_origin), np.zeros(out.shape)
    if single:
        a, b = a.astype(np.float32), b.astype(np.float32)
    for first in range(0, len(b), product_depth):
        result += a[:, first : first + product_depth] @ b[first : first + product_depth]
    if start is not None:
        result = shifted(start, start_origin) + (-result if subtract else result)
    out[:] = result


@np.errstate(all="ignore")
def to_pixels(values: Array, levels: Array, out: Array) -> bool:
    """Find contiguous uint8 with levels[out] == values, and return whether there are such.

    The 256 levels rise from zero in steps that are equal to rounding.
    """
    out[:] = np.rint(values * (255 / levels[255]))
    return bool((levels[out] == values).all())


def add_pixel_gram(pixels: Array, out: Array) -> None:
    """Add X X' for uint8 X, exactly: float64 holds every whole number up to 2^53."""
    out += pixels.astype(np.int64) @ pixels.astype(np.int64).T


@np.errstate(all="ignore")
def summarise(values: Array, origin: Array | None, sums: Array) -> float:
    """Store the column sums of values - origin, and return its largest magnitude."""
    sums[:] = shifted(values, origin).sum(axis=0)
    return float(np.abs(shifted(values, origin)).max(initial=0))


def centre_gram(matrix: Array, whole: bool) -> None:
    """Turn each x_i . x_j into (x_i - m) . (x_j - m), where m is the mean of the samples.

    That subtracts u_i + u_j, with u_i = x_i . m - m . m / 2. `whole` rounds u to whole numbers.
    """
    offsets = matrix.mean(axis=1) - matrix.mean() / 2
    offsets = np.rint(offsets) if whole else offsets
    matrix -= offsets[:, None] + offsets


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


def dot_products(a: Array, b: Array, out: Array) -> None:
    """out = a b', which may be summed in float32. `a` is float32, and `b` float32 or uint8."""
    columns = b.T.astype(np.float64)
    for i, row in enumerate(a):  # one at a time, so that no row depends on the others
        out[i] = row @ columns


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


def warp(
    pictures: list[Array], frames: Array, extend: bool, widest_step: float, out: Array
) -> None:
    """out[n] = what pictures[n] shows in frames[n], interpolated bilinearly.

    A frame is x and y of the crop's centre, then of the vector along its whole width. Each pixel is
    the mean of s x s samples, with s the least that puts them at most `widest_step` apart. Beyond
    the picture stands its nearest pixel if `extend`, and otherwise NaN.
    """
    rows, columns = out.shape[1:]
    for crop, picture, (centre, axis) in zip(out, pictures, frames.view(complex), strict=True):
        height, width = picture.shape
        s = int(np.clip(np.ceil(abs(axis) / columns / widest_step), 1, max(height, width)))
        i, j = np.indices((s * rows, s * columns)) + 0.5
        places = centre + axis / (s * columns) * (j + 1j * i - s * complex(columns, rows) / 2)
        x, y = places.real - 0.5, places.imag - 0.5
        near_x, near_y = x.clip(0, width - 1), y.clip(0, height - 1)
        left = np.minimum(near_x.astype(int), max(width - 2, 0))
        top = np.minimum(near_y.astype(int), max(height - 2, 0))
        right, bottom = left + (width > 1), top + (height > 1)
        upper, lower = (
            (1 - (near_x - left)) * picture[row, left] + (near_x - left) * picture[row, right]
            for row in (top, bottom)
        )
        samples = upper + (near_y - top) * (lower - upper)
        if not extend:
            samples[np.maximum(abs(x - near_x), abs(y - near_y)) > 0.5] = np.nan
        crop[:] = samples.reshape(rows, s, columns, s).mean(axis=(1, 3))


def gradient_histograms(images: Array, floor: float, out: Array) -> None:
    """out[n, i, k, j] = how much gradient of direction k lies round the point (4 j, 4 i).

    A gradient g votes |g| (cos a - cos 30) for each of 12 directions within an angle a of 30
    degrees, and the vote is shared bilinearly among the four nearest cells. One that needs a pixel
    that is NaN or outside casts none. Channels 12 to 17 add up opposite directions. Each is divided
    by the local contrast plus `floor`, and its root is taken. `out` is float32.
    """
    _, rows, _, columns = out.shape
    pixels = np.pad(images.astype(np.float32), [(0, 0), (1, 1), (1, 1)], constant_values=np.nan)
    x, y = pixels[:, 1:-1, 2:] - pixels[:, 1:-1, :-2], pixels[:, 2:, 1:-1] - pixels[:, :-2, 1:-1]
    down, across = (
        np.maximum(1 - abs((np.arange(length) + 0.5) / 4 - np.arange(cells)[:, None]), 0)
        for length, cells in zip(images.shape[1:], (rows, columns), strict=True)
    )
    margin, angles = np.cos(np.pi / 6) * np.hypot(x, y), np.arange(12) * np.pi / 6
    votes = np.stack(
        [down @ np.fmax(np.cos(a) * x + np.sin(a) * y - margin, 0) @ across.T for a in angles], 2
    )
    totals = np.pad(votes.sum(axis=2), [(0, 0), (1, 1), (1, 1)])
    contrast = sliding_window_view(totals, (3, 3), axis=(1, 2)).mean(axis=(3, 4))
    votes = np.concatenate([votes, votes[:, :, :6] + votes[:, :, 6:]], axis=2)
    out[:] = np.sqrt(votes / (contrast[:, :, None] + floor))


def scan(cells: Array, templates: Array, margin: int, out: Array) -> None:
    """out[t, n, i, j] = template t times the window of cells[n] from (i - margin, j - margin).

    Each map of cells and each template is (rows, channels, columns), and all three arrays are
    float32. Beyond a map the cells are zero.
    """
    padded = np.pad(cells, [(0, 0), (margin, margin), (0, 0), (margin, margin)])
    rows, columns = out.shape[2:]
    out[:] = 0
    for i, j in np.ndindex(templates.shape[1], templates.shape[3]):
        shifted_cells = padded[:, i : i + rows, :, j : j + columns]
        out += np.moveaxis(templates[:, i, :, j] @ shifted_cells, 2, 0)


# Threads, of which the reference has none


def set_threads(count: int, override: ContextVar[int]) -> None:
    """Use up to `count` threads, or as many as `override` holds where it is set."""


def dismiss_threads() -> None:
    """End the threads that wait for work, before a fork."""


def forget_threads() -> None:
    """Start afresh in a forked child."""
