"""Shrink the directions in which some rows vary, and leave all other directions as they are.

With S the scatter matrix of the rows, the map is (I + S / ridge)^(-1/2). The K-L transform of the
rows diagonalises it, so only their subspace is stored. Nothing outside the subspace is dropped:
that is where a stranger, or someone enrolled later, differs from the people in training.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pcaface._archive import Archive
from pcaface._arrays import Array, Floats
from pcaface.linalg import inverse_factor, product
from pcaface.pca import PCA
from pcaface.recognition.labels import Indices, rows_by_person

MAX_AXES = 300  # later components of faces are so weak that they would hardly be shrunk


class Whitening(NamedTuple):
    """Orthonormal axes, and the factor by which each is shrunk."""

    axes: Floats
    factors: Floats

    @classmethod
    def learn(cls, rows: Array, ridge: float) -> Whitening:
        if not rows.any():
            raise ValueError("the images are constant: each is one flat shade, with no face in it")
        if len(rows) == 1:  # PCA asks for two samples, and a zero adds nothing to the scatter
            rows = np.concatenate([rows, np.zeros_like(rows)])
        pca = PCA(min(MAX_AXES, *rows.shape), center=False).fit(rows)
        return cls(pca.components_, 1 / np.sqrt(1 + pca.singular_values_**2 / ridge))

    @classmethod
    def restore(cls, archive: Archive, width: int) -> Whitening:
        axes = archive.array("axes", np.float64, (None, width))
        factors = archive.array("factors", np.float64, (len(axes),))
        archive.check(len(axes) > 0 and np.abs(axes).max() <= 1.5, "the axes are not unit vectors")
        archive.check(((factors > 0) & (factors <= 1)).all(), "a factor is out of range")
        return cls(axes, factors)

    def apply(self, features: Array) -> Floats:
        change = product(features, self.axes.T) * (self.factors - 1)
        return product(change, self.axes, start=features, sign=1)

    def inverse(self) -> Whitening:
        return Whitening(self.axes, 1 / self.factors)

    def leave_out(
        self, features: Array, rows: Array, groups: Indices, ridge: float
    ) -> tuple[Floats, Floats]:
        """Whiten each feature as if the `rows` of its group had not been learnt from.

        No new fit is needed. With z a whitened feature and D the group's whitened rows over
        sqrt(ridge), Woodbury's identity turns each inner product z . y into z* . y, where

            z* = z + D' (I - D D')^-1 D z.

        Returns z* and the length sqrt(z* . z) that z would have had.
        """
        coordinates = product(features, self.axes.T)
        inside = coordinates * self.factors
        learnt = product(rows, self.axes.T) * (self.factors / np.sqrt(ridge))
        regained = np.empty_like(inside)
        for group in rows_by_person(groups):
            own = learnt[group]
            root = inverse_factor(np.eye(len(own)) - product(own, own.T, symmetric=True))
            directions = product(root.T, own)
            regained[group] = product(product(inside[group], directions.T), directions)

        outside = np.einsum("ij,ij->i", features, features, dtype=float) - (coordinates**2).sum(1)
        squared_lengths = np.maximum(outside, 0) + ((inside + regained) * inside).sum(axis=1)
        change = inside + regained - coordinates
        return product(change, self.axes, start=features, sign=1), np.sqrt(squared_lengths)
