"""Squared Euclidean distances and nearest neighbours, free of cancellation."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pcaface import _backend
from pcaface._arrays import Array, Floats, as_count, as_numbers, for_kernels
from pcaface.linalg.products import may_overflow, require_no_overflow, summarise

SCREEN_VECTORS = 64  # a smaller gallery is measured directly
SCREEN_QUERIES = 8  # preparing a screen costs about as much as this many direct searches
SCREEN_WIDTH = 2**20  # past this, rounding could overflow the screen, which would rule nothing out

Neighbours = tuple[Floats, NDArray[np.int64]]


def sqeuclidean(a: ArrayLike, b: ArrayLike) -> Floats:
    """The squared distance from each row of `a` to each row of `b`.

    Each is summed from the differences themselves, or for 8-bit pixels exactly in integers. So it
    is never negative, exactly 0 between equal rows, and the same whatever other rows there are.

    Parameters
    ----------
    a, b : arrays of shape (m, d) and (n, d)

    Returns
    -------
    float64 array of shape (m, n)

    Raises
    ------
    ValueError
        If the widths differ, an entry is not finite, or a distance would overflow.

    Examples
    --------
    >>> sqeuclidean([[0, 0], [1e8, 1e8 + 1]], [[3, 4], [1e8, 1e8]]).diagonal()
    array([25.,  1.])
    """
    a, b = _as_vectors(a, "a"), _as_vectors(b, "b")
    _require_same_width(a, b, "a", "b")
    distances = np.empty((len(a), len(b)))
    _backend.kernels.squared_distances(a, b, distances)
    if distances.size <= a.size + b.size or may_overflow(a=a, b=b):  # look at the smaller
        require_no_overflow(distances, "the squared distances", a=a, b=b)
    return distances


def nearest(queries: ArrayLike, vectors: ArrayLike, k: int = 1) -> Neighbours:
    """The `k` rows of `vectors` nearest to each query, exactly.

    To search the same vectors many times, make a `Gallery`.

    Parameters
    ----------
    queries : array of shape (m, d)
    vectors : array of shape (n, d)
    k : int
        From 1 to n.

    Returns
    -------
    squared_distances, indices : arrays of shape (m, k)
        Nearest first. Of equally near vectors, the first comes first.

    Raises
    ------
    ValueError
        If the widths differ, `k` is out of range, an entry is not finite, or a distance would
        overflow.

    Examples
    --------
    >>> nearest([[0.9, 0]], [[0, 0], [1, 0], [5, 5]], k=2)[1]
    array([[1, 0]])
    """
    queries = _as_vectors(queries, "queries")
    gallery = Gallery.__new__(Gallery)
    gallery._prepare(_as_vectors(vectors, "vectors"), screened=len(queries) >= SCREEN_QUERIES)
    return gallery.nearest(queries, k)


class Gallery:
    """Vectors prepared once for many exact nearest-neighbour searches.

    Parameters
    ----------
    vectors : array of shape (n, d)
        Copied. Searches are fastest when the columns come by decreasing variance, as K-L
        coefficients do.

    Raises
    ------
    ValueError
        If `vectors` is empty or not finite.

    Examples
    --------
    >>> gallery = Gallery([[0, 0], [3, 4], [6, 8]])
    >>> gallery.nearest([[3, 3]], k=2)
    (array([[ 1., 18.]]), array([[1, 0]]))
    """

    def __init__(self, vectors: ArrayLike) -> None:
        self._prepare(_as_vectors(vectors, "vectors").copy(), screened=True)

    def __len__(self) -> int:
        return len(self._vectors)

    def __reduce__(self) -> tuple[Any, ...]:
        # The screen belongs to one instruction set, so it is made anew.
        return Gallery, (self._vectors,)

    def nearest(self, queries: ArrayLike, k: int = 1) -> Neighbours:
        """The `k` nearest vectors to each query. Of equally near ones, the first comes first.

        Parameters
        ----------
        queries : array of shape (m, d)
        k : int
            From 1 to the number of vectors.

        Returns
        -------
        squared_distances, indices : arrays of shape (m, k)
            Nearest first. A query's answer does not depend on the others.

        Raises
        ------
        ValueError
            If the widths differ, `k` is out of range, an entry is not finite, or a distance would
            overflow.
        """
        queries = _as_vectors(queries, "queries")
        _require_same_width(queries, self._vectors, "queries", "the gallery")
        k = as_count(k, "k", 1, len(self))
        distances, indices = np.empty((len(queries), k)), np.empty((len(queries), k), np.int64)
        self._kernels.search(queries, self._vectors, self._screen, distances, indices)
        require_no_overflow(distances, "the squared distances", queries=queries)
        return distances, indices

    def _prepare(self, vectors: Array, *, screened: bool) -> None:
        count, width = vectors.shape
        if not vectors.size:
            raise ValueError(f"the gallery is empty: vectors has shape {vectors.shape}")
        sums, max_abs = summarise(vectors, None, "vectors")
        self._vectors, self._kernels, self._screen = vectors, _backend.kernels, None
        if screened and count >= SCREEN_VECTORS and width <= SCREEN_WIDTH:
            self._screen = self._kernels.Screen(vectors, sums[None] / count, 2 * max_abs)


def _as_vectors(values: ArrayLike, name: str) -> Array:
    vectors = as_numbers(values, name)
    if vectors.ndim != 2:
        raise ValueError(
            f"{name} must hold one vector in each row, but has shape {vectors.shape}: "
            f"use {name}[None] for one vector, or {name}.reshape(len({name}), -1) for images"
        )
    return for_kernels(vectors)


def _require_same_width(a: Array, b: Array, a_name: str, b_name: str) -> None:
    if a.shape[1] != b.shape[1]:
        raise ValueError(
            f"the widths differ: {a.shape[1]} columns in {a_name} and {b.shape[1]} in {b_name}"
        )
