"""Two small tools of least squares, for working among the images instead of among their pixels."""

from __future__ import annotations

import numpy as np

from pcaface._arrays import Array, Floats
from pcaface.linalg import inverse_factor, product
from pcaface.pca.gram import gram_matrix

JITTER = 1e-11  # of a matrix's trace: far above its rounding errors, and far below its content


def combination(rows: Floats, targets: Floats, ridge: float) -> Floats:
    """The weights a that minimise |a @ rows - target|^2 + ridge |a|^2, for each target.

    That is target R' (R R' + ridge)^-1, or equally target (R' R + ridge)^-1 R'.
    """
    if len(rows) <= rows.shape[1]:
        root = _inverse_root(product(rows, rows.T, symmetric=True), ridge)
        return product(product(product(targets, rows.T), root), root.T)
    root = _inverse_root(product(rows.T, rows, symmetric=True), ridge)
    return product(product(product(targets, root), root.T), rows.T)


class Span:
    """The centred rows in coordinates of their own span: n numbers each, at the same distances."""

    def __init__(self, rows: Array) -> None:
        self._rows = rows
        self._root: Floats | None = None
        if len(rows) < rows.shape[1]:
            gram, self.mean, exponent = gram_matrix(rows)
            self._root = _inverse_root(gram, JITTER * gram.trace())
            self.coordinates = np.ldexp(product(gram, self._root), exponent)
            self._root = np.ldexp(self._root, -exponent)
        else:
            self.mean = rows.mean(axis=0, dtype=np.float64)
            self.coordinates = rows - self.mean

    def directions(self, in_coordinates: Floats) -> Floats:
        """The directions among the original columns that these stand for."""
        if self._root is None:
            return in_coordinates
        weights = product(in_coordinates, self._root.T)
        return product(weights, self._rows, b_origin=self.mean[None])


def _inverse_root(matrix: Floats, ridge: float) -> Floats:
    """Add the ridge to the diagonal, in place, and give W with W W' the inverse of the result."""
    matrix[np.diag_indices_from(matrix)] += ridge
    return inverse_factor(matrix)
