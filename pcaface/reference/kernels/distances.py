"""Squared distances, and the search for the least."""

import numpy as np

from pcaface.reference.kernels.products import Array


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
