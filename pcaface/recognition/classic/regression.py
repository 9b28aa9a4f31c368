"""Small tools of least squares, for working among the images instead of among their pixels."""

import numpy as np

from pcaface._arrays import Array, Floats, Indices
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


def onto_span(coefficients: Floats, deviations: Floats, kept: Indices, rows: Indices) -> Floats:
    """For `rows` of K-L coefficients, the nearest point of the flat through other, `kept` rows.

    The scatter S of all the rows is diagonal, and that of the kept ones is S less the scatter of
    the others. With W for those others, whitened by S + ridge and given a constant column, what
    the flat misses of them is ridge W (I - W' W)^-1, or equally ridge (I - W W')^-1 W.
    """
    count, others = len(coefficients), np.setdiff1d(np.arange(len(coefficients)), kept)
    scatters = (count - 1) * (deviations / deviations[0]) ** 2
    ridge = JITTER * scatters.sum()
    factors = 1 / np.sqrt(scatters + ridge)
    constant = np.full(len(others), count**-0.5)
    centred = coefficients[others] - coefficients.mean(axis=0)  # which rounding has left near 0
    white = np.column_stack([centred * (factors / deviations[0]), constant])
    own = others.searchsorted(rows)
    if len(white) <= white.shape[1]:
        root = _inverse_root(-product(white, white.T, symmetric=True), 1)
        missed = product(product(root[own], root.T), white)
    else:
        root = _inverse_root(-product(white.T, white, symmetric=True), 1)
        missed = product(product(white[own], root), root.T)
    return np.asarray(coefficients[rows] - missed[:, :-1] * (ridge * factors * deviations[0]))


class Span:
    """The centred rows in coordinates of their own span: n numbers each, at the same distances."""

    def __init__(self, rows: Array) -> None:
        self._rows = rows
        self._root: Floats | None = None
        if len(rows) < rows.shape[1]:
            gram, self.mean, exponent = gram_matrix(rows)
            self._root = _inverse_root(gram, JITTER * float(gram.trace()))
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
