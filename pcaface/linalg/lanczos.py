"""Block Lanczos: a positive semidefinite matrix A, projected on the span of V, V A, V A^2...

That *Krylov space* soon holds the leading eigenvectors. A is needed only through its products.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pcaface import _backend
from pcaface._arrays import EPS, Floats
from pcaface.linalg.eigen import semidefinite_eigenpairs
from pcaface.linalg.products import product

RESIDUAL = 16 * EPS  # of the largest eigenvalue
INDISTINCT = 1e-12  # eigenvalues closer than this part of the largest may act as one


class RitzPairs(NamedTuple):
    """The leading eigenpairs of the projection, which approach those of A."""

    values: Floats  # descending
    weights: Floats  # rows, in the basis of the space
    errors: Floats  # each one's residual, in units of what is accepted


class KrylovSpace:
    """`times` gives rows @ A for `block` rows of length `n`. The space may grow to `most`."""

    def __init__(self, times: Callable[[Floats], Floats], n: int, block: int, most: int) -> None:
        self.times, self.block, self.size = times, block, 0
        self.diagonals: list[float] = []  # the trace of each diagonal block of the projection
        self._generic = np.random.default_rng(0)  # any start will do; a fixed one repeats
        self._basis = np.empty((most + block, n))
        self._couplings: list[Floats] = []  # the projection is block tridiagonal: its block rows
        self._residual = self._generic.random((block, n)) - 0.5

    def grow(self) -> None:
        """Add one block."""
        newest = new_directions(self._residual, self._basis[: self.size], self._generic)
        self._basis[self.size : self.size + self.block] = newest
        self.size += self.block
        recent = self._basis[max(0, self.size - 2 * self.block) : self.size]
        self._residual = self.times(newest)
        self._couplings.append(coupling := product(self._residual, recent.T))
        self.diagonals.append(float(coupling[:, -self.block :].trace()))
        product(coupling, recent, out=self._residual, sign=-1)

    def ritz_pairs(self, count: int) -> RitzPairs:
        """There are fewer than `count` if the rank of the projection is lower."""
        projected = np.zeros((self.size, self.size))
        for number, coupling in enumerate(self._couplings, 1):
            end = number * self.block
            own, recent = slice(end - self.block, end), slice(end - coupling.shape[1], end)
            projected[own, recent], projected[recent, own] = coupling, coupling.T
        values, weights = semidefinite_eigenpairs(projected, count, self.size)
        # Only the last block leaves the space, so each vector's residual comes from that one.
        errors = np.linalg.norm(product(weights[:, -self.block :], self._residual), axis=1)
        return RitzPairs(values, weights, errors / (RESIDUAL * values.max(initial=0) or 1))

    def eigenpairs(self, pairs: RitzPairs, count: int) -> tuple[Floats, Floats] | None:
        """The first `count` converged pairs, as those of A. None if some may have been missed.

        The space finds only `block` copies of an eigenvalue, which suffices for the last.
        """
        values, slack = pairs.values, INDISTINCT * pairs.values[0]
        above = values[values > (values[count - 1] if count <= len(values) else 0) + slack]
        if (above[: 1 - self.block] - above[self.block - 1 :] <= slack).any():
            return None
        vectors = product(pairs.weights[:count], self._basis[: self.size])
        _backend.kernels.orient(vectors)
        return values[:count], vectors


def new_directions(block: Floats, basis: Floats, generic: np.random.Generator) -> Floats:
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
