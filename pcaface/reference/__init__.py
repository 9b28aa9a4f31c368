"""The textbook, in plain NumPy: Jacobi's method, and the K-L transform by the Gram trick.

This is the page to read first. The rest of pcaface computes the same things faster, and
`pcaface.reference.kernels` specifies each compiled kernel that it uses to do so.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

__all__ = ["Diagonalisation", "Expansion", "jacobi", "pca", "rotation"]

Floats = NDArray[np.float64]
EPS = float(np.finfo(np.float64).eps)


class Diagonalisation(NamedTuple):
    """a = eigenvectors @ diag(eigenvalues) @ eigenvectors.T, and how Jacobi's method got there."""

    eigenvalues: Floats  # ascending
    eigenvectors: Floats  # in columns
    off_norms: Floats  # the Frobenius norm off the diagonal: at the start, and after each sweep
    rotations: NDArray[np.int64]  # in each sweep
    converged: bool


class Expansion(NamedTuple):
    """The K-L expansion of samples: x = mean + sum of coefficient * component."""

    mean: Floats
    components: Floats  # orthonormal rows
    variances: Floats  # of the coefficients, descending, with divisor n - 1

    def project(self, X: ArrayLike) -> Floats:
        """The coefficients of each row of `X`."""
        return np.asarray((np.asarray(X) - self.mean) @ self.components.T)

    def reconstruct(self, coefficients: ArrayLike) -> Floats:
        """The nearest that the components come to the samples with these coefficients."""
        return np.asarray(self.mean + np.asarray(coefficients) @ self.components)


def rotation(pp: float, qq: float, pq: float) -> Floats:
    """The rotation J, by at most 45 degrees, for which J [[pp, pq], [pq, qq]] J' is diagonal."""
    # The off-diagonal entry vanishes when t = tan(angle) solves pq t^2 + (qq - pp) t - pq = 0.
    half_gap = (qq - pp) / 2
    t = pq / (half_gap + np.copysign(np.hypot(half_gap, pq), half_gap))
    cosine = 1 / np.hypot(1, t)
    return np.array([[cosine, -t * cosine], [t * cosine, cosine]])


def jacobi(a: ArrayLike, *, max_sweeps: int = 60) -> Diagonalisation:
    """Diagonalise a symmetric matrix by cyclic two-sided rotations (Jacobi, 1846).

    Each rotation zeroes one off-diagonal pair and moves its square onto the diagonal. Later ones
    disturb that zero, but the off-diagonal sum of squares only falls, in the end quadratically.

    >>> jacobi([[2, 1], [1, 2]]).eigenvalues
    array([1., 3.])
    """
    a = np.asarray_chkfinite(a, float)
    if a.ndim != 2 or a.shape != a.T.shape or (abs(a - a.T) > 1e-5 * abs(a).max(initial=0)).any():
        raise ValueError("jacobi takes one square, symmetric matrix")
    a, vectors = a / 2 + a.T / 2, np.eye(len(a))
    off_diagonal = ~np.eye(len(a), dtype=bool)

    def is_negligible(p: int, q: int) -> bool:
        """Relative to this pair alone, so that small eigenvalues are as accurate as large."""
        return bool(abs(a[p, q]) <= EPS * np.sqrt(abs(a[p, p])) * np.sqrt(abs(a[q, q])))

    pairs = list(combinations(range(len(a)), 2))
    off_norms, rotations = [np.hypot.reduce(a[off_diagonal])], list[int]()
    while not (done := all(is_negligible(*pair) for pair in pairs)) and len(rotations) < max_sweeps:
        rotations.append(0)
        for p, q in pairs:
            if not is_negligible(p, q):
                pp, qq, pq, both = a[p, p], a[q, q], a[p, q], [p, q]
                turn = rotation(pp, qq, pq)
                # a becomes J a J'. By symmetry, the new columns p and q are the new rows.
                a[both] = turn @ a[both]
                a[:, both] = a[both].T
                moved = pq * turn[1, 0] / turn[0, 0]
                a[p, p], a[q, q], a[p, q], a[q, p] = pp - moved, qq + moved, 0, 0
                vectors[both] = turn @ vectors[both]
                rotations[-1] += 1
        off_norms.append(np.hypot.reduce(a[off_diagonal]))
    order = np.argsort(a.diagonal(), kind="stable")
    record = np.array(off_norms), np.array(rotations, np.int64)
    return Diagonalisation(a.diagonal()[order], vectors[order].T, *record, done)


def pca(X: ArrayLike, k: int) -> Expansion:
    """The first `k` principal components of the n rows of `X`, each of d numbers.

    They are eigenvectors of X' X, once X is centred. That matrix is d x d, which is huge for
    pictures. But if X X' v = s v, then X' X (X' v) = s (X' v). So the n x n Gram matrix X X' has
    the same eigenvalues, and X' v is a component (Sirovich and Kirby, 1987).

    >>> pca([[0, 0], [3, 4], [6, 8]], 1).variances.round(6)
    array([25.])
    """
    X = np.asarray_chkfinite(X, float)
    if X.ndim != 2 or len(X) < 2 or not 0 <= k <= min(X.shape):
        raise ValueError(f"pca takes n >= 2 rows of d numbers and k <= n, d, not {X.shape} and {k}")
    mean = X.mean(axis=0)
    centred = X - mean
    gram = jacobi(centred @ centred.T)
    values, vectors = gram.eigenvalues[::-1][:k], gram.eigenvectors[:, ::-1][:, :k]
    # QR scales each X' v to length 1. Past the rank, where that is 0, it completes the basis.
    components = np.linalg.qr(centred.T @ vectors).Q.T
    return Expansion(mean, components, values.clip(0) / (len(X) - 1))
