"""Shrink the directions in which faces vary, and leave all other directions as they are.

With S a scatter matrix of the training set, the map is (I + S / ridge)^(-1/2). The K-L transform
diagonalises it, so only a subspace is stored. Nothing outside the subspace is dropped: that is
where a stranger, or someone enrolled later, differs from the people in training.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pcaface._archive import Archive, State
from pcaface._arrays import Array, Floats, Indices
from pcaface.linalg import dot_products, inverse_factor, product
from pcaface.pca.basis import Settings
from pcaface.pca.route import find_basis
from pcaface.recognition.features.vectors import unit_rows
from pcaface.recognition.labels import person_means, rows_by_person

MAX_AXES = 300  # later components of faces are so weak that they would hardly be shrunk
EXACT_UP_TO = 640  # rows or columns, whichever are fewer; beyond, the axes are approximate
ROUNDS = 2  # of subspace iteration
JITTER = 1e-6  # keeps rows that repeat from being dependent, even in float32


class Shrinkage(NamedTuple):
    """What to shrink: S is the scatter within people plus `between` times that of their means.

    The means are not centred. What all faces share is then their strongest direction, and is
    shrunk like any other, with no mean face that a few people would estimate badly.
    """

    between: float
    ridge: float  # a direction with less scatter than this is hardly shrunk

    def rows(self, features: Array, people: Indices) -> Floats:
        """R with R' R = S."""
        means = (1 - self.between**0.5) * person_means(features, people)
        rows = means[np.unique(people, return_inverse=True)[1]]
        return np.asarray(np.subtract(features, rows, out=rows))


@dataclass(frozen=True)
class Whitening:
    """Orthonormal axes, and the factor by which each is shrunk."""

    axes: Floats
    factors: Floats

    @classmethod
    def fit(cls, features: Array, people: Indices, shrinkage: Shrinkage) -> Whitening:
        rows = shrinkage.rows(features, people) if len(features) else features
        if not rows.any():
            return cls.identity(features.shape[1])
        if len(rows) == 1:  # PCA asks for two samples, and a zero adds nothing to the scatter
            rows = np.concatenate([rows, np.zeros_like(rows)])
        axes, sizes = _leading_axes(rows)
        return cls(axes, 1 / np.sqrt(1 + sizes**2 / shrinkage.ridge))

    @classmethod
    def identity(cls, width: int) -> Whitening:
        return cls(np.zeros((1, width)), np.ones(1))

    @classmethod
    def restore(cls, archive: Archive, width: int) -> Whitening:
        axes = archive.array("axes", np.float64, (None, width))
        factors = archive.array("factors", np.float64, (len(axes),))
        archive.check(len(axes) > 0 and np.abs(axes).max() <= 1.5, "the axes are not unit vectors")
        archive.check(((factors > 0) & (factors <= 1)).all(), "a factor is out of range")
        return cls(axes, factors)

    def state(self) -> State:
        return {"axes": self.axes, "factors": self.factors}

    def apply(self, features: Array) -> Floats:
        """In the precision of the features."""
        if features.dtype == np.float32:
            there, back = self._single_maps
            changes = dot_products(dot_products(features, there), back)
            return np.asarray(np.add(changes, features, out=changes))
        change = product(features, self.axes.T) * (self.factors - 1)
        return product(change, self.axes, start=features, sign=1)

    @cached_property
    def _single_maps(self) -> tuple[Array, Array]:
        back = self.axes.T * (self.factors - 1)
        return self.axes.astype(np.float32), back.astype(np.float32, "C")

    def as_unseen(
        self, features: Array, people: Indices, rows: Indices, shrinkage: Shrinkage
    ) -> Floats:
        """Vectors for these rows, whose products with whitened unit rows are held-out cosines."""
        needed = np.flatnonzero(np.isin(people, people[rows]))
        starred, lengths = self.leave_out(features[needed], people[needed], shrinkage)
        units = starred / np.where(lengths > 0, lengths, 1)[:, None]
        return np.asarray(units[np.searchsorted(needed, rows)])

    def leave_out(
        self, features: Array, people: Indices, shrinkage: Shrinkage
    ) -> tuple[Floats, Floats]:
        """Whiten each training feature as if its person had not been learnt from.

        No new fit is needed. With z a whitened feature and D the person's whitened rows of R over
        sqrt(ridge), Woodbury's identity turns each inner product z . y into z* . y, where

            z* = z + D' (I - D D')^-1 D z.

        Returns z* and the length sqrt(z* . z) that z would have had.
        """
        coordinates = product(features, self.axes.T)
        inside = coordinates * self.factors
        learnt = shrinkage.rows(inside, people) / np.sqrt(shrinkage.ridge)
        regained = np.empty_like(inside)
        for group in rows_by_person(people):
            own = learnt[group]
            root = inverse_factor(np.eye(len(own)) - product(own, own.T, symmetric=True))
            directions = product(root.T, own)
            regained[group] = product(product(inside[group], directions.T), directions)

        outside = np.einsum("ij,ij->i", features, features, dtype=float) - (coordinates**2).sum(1)
        squared_lengths = np.maximum(outside, 0) + ((inside + regained) * inside).sum(axis=1)
        change = inside + regained - coordinates
        return product(change, self.axes, start=features, sign=1), np.sqrt(squared_lengths)


def _leading_axes(rows: Floats) -> tuple[Floats, Floats]:
    """The strongest directions of the rows, and the rows' length along each."""
    if min(rows.shape) <= EXACT_UP_TO:
        basis = find_basis(rows, Settings(min(MAX_AXES, *rows.shape), center=False))
        return basis.components, basis.singular_values
    # A weak direction that this misses would hardly be shrunk, and the time is linear in the rows.
    used = np.flatnonzero(rows.any(axis=1))
    span = rows[used[np.linspace(0, len(used) - 1, MAX_AXES).astype(np.intp)]]
    for _ in range(ROUNDS):
        span = product(product(_orthonormal(span), rows.T, single=True), rows, single=True)
    span = find_basis(span, Settings(None, center=False)).components
    within = find_basis(product(rows, span.T, single=True), Settings(None, center=False))
    return product(within.components, span), within.singular_values


def _orthonormal(rows: Floats) -> Floats:
    """Nearly so, from a Cholesky factor."""
    units = unit_rows(rows)
    gram = product(units, units.T, symmetric=True) + JITTER * np.eye(len(rows))
    return product(inverse_factor(gram).T, units, single=True)
