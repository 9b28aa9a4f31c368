"""Rows of features and their lengths."""

import math

import numpy as np

from pcaface._arrays import Array, Floats


def flat(values: Array) -> Array:
    """One row for each item, even if there are none."""
    return values.reshape(len(values), math.prod(values.shape[1:]))


def unit_rows(values: Array) -> Floats:
    """Each item flattened and scaled to length 1. Zeros stay zeros."""
    rows = flat(values)
    return np.asarray(rows * reciprocal(lengths(rows))[:, None])


def lengths(rows: Array) -> Floats:
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", rows, rows)))


def reciprocal(values: Floats) -> Floats:
    """1 / values for values >= 0. It is finite at zero, so that 0 times it is 0."""
    return np.asarray(1 / np.maximum(values, np.finfo(values.dtype).tiny))
