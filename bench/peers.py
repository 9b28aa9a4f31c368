"""The other ways to get each result, written as a careful user would. Each imports its library."""

from functools import partial
from typing import Any

import numpy as np


def as_floats(values: np.ndarray) -> np.ndarray:
    """Users who have float32 keep it."""
    return values if values.dtype == np.float32 else values.astype(np.float64, copy=False)


def centred(images: np.ndarray) -> np.ndarray:
    rows = images.reshape(len(images), -1)
    x = as_floats(rows)
    return np.subtract(x, x.mean(axis=0), out=None if x is rows else x)


def by_smaller_matrix(images: np.ndarray, k: int | None, top_eigenpairs: Any) -> Any:
    """The Gram trick or the covariance, whichever is smaller."""
    x = centred(images)
    wide = len(x) <= x.shape[1]
    values, vectors = top_eigenpairs(x @ x.T if wide else x.T @ x, k or min(len(x) - 1, x.shape[1]))
    return values, (vectors / np.sqrt(np.abs(values))).T @ x if wide else vectors.T


def numpy_gram(images: np.ndarray, k: int | None) -> Any:
    def top(matrix: np.ndarray, k: int) -> Any:
        values, vectors = np.linalg.eigh(matrix)
        return values[: -k - 1 : -1], vectors[:, : -k - 1 : -1]

    return partial(by_smaller_matrix, images, k, top)


def scipy_subset(images: np.ndarray, k: int | None) -> Any:
    from scipy.linalg import eigh

    def top(matrix: np.ndarray, k: int) -> Any:
        subset = len(matrix) - k, len(matrix) - 1
        return eigh(matrix, subset_by_index=subset, overwrite_a=True, check_finite=False)

    return partial(by_smaller_matrix, images, k, top)


def scipy_arpack(images: np.ndarray, k: int | None) -> Any:
    from scipy.sparse.linalg import eigsh

    return partial(by_smaller_matrix, images, k, eigsh)


def numpy_svd(images: np.ndarray, k: int | None) -> Any:
    return lambda: np.linalg.svd(centred(images), full_matrices=False)


def sklearn_pca(solver: str) -> Any:
    """Its default, "auto", is a randomised approximation unless the table is small or narrow."""

    def peer(images: np.ndarray, k: int | None) -> Any:
        from sklearn.decomposition import PCA

        rows = images.reshape(len(images), -1)
        return lambda: PCA(k, svd_solver=solver).fit(as_floats(rows))

    return peer


def sklearn_transform(pca: Any, rows: np.ndarray) -> Any:
    """The time does not depend on the basis, so a rough one of the same size and type will do."""
    from sklearn.decomposition import PCA

    samples = np.random.default_rng(0).random((pca.n_components_ + 1, rows.shape[1]))
    theirs = PCA(pca.n_components_).fit(samples.astype(as_floats(rows).dtype))
    return partial(theirs.transform, rows)


def faiss_pca(images: np.ndarray, k: int | None) -> Any:
    """In float32, which is all that faiss offers."""
    import faiss

    rows = images.reshape(len(images), -1)
    if min(rows.shape) > 1000:
        raise SystemExit("at this size it takes several times as long as NumPy Gram")
    size = rows.shape[1], k or min(len(rows) - 1, rows.shape[1])
    return lambda: faiss.PCAMatrix(*size).train(rows.astype(np.float32))


def scipy_eigh(a: np.ndarray) -> Any:
    from scipy.linalg import eigh

    return partial(eigh, a, driver="evd")


def lapack_jacobi(a: np.ndarray) -> Any:
    """dgejsv, LAPACK's preconditioned one-sided Jacobi, on a pivoted Cholesky factor as we do."""
    from scipy.linalg import lapack

    def call() -> Any:
        factor, order, rank, _ = lapack.dpstrf(a)
        # Only the left singular vectors of U' are asked for: they are the eigenvectors.
        sizes, columns, _, work, *_ = lapack.dgejsv(
            np.triu(factor)[:rank].T, joba=0, jobu=0, jobv=3
        )
        vectors = np.empty_like(columns)
        vectors[order - 1] = columns
        return (sizes * work[0] / work[1]) ** 2, vectors

    return call


def opencv_jacobi(a: np.ndarray) -> Any:
    import cv2

    def call() -> Any:
        _, values, rows = cv2.eigen(a)
        return values[:, 0], rows.T

    return call


def numpy_expansion(a: np.ndarray, b: np.ndarray) -> Any:
    """|a|^2 + |b|^2 - 2 a.b, which is fast and cancels."""
    a, b = as_floats(a), as_floats(b)

    def call() -> np.ndarray:
        distances = (-2.0 * a) @ b.T
        distances += np.einsum("ij,ij->i", a, a)[:, None]
        distances += np.einsum("ij,ij->i", b, b)
        return distances

    return call


def scipy_cdist(a: np.ndarray, b: np.ndarray) -> Any:
    from scipy.spatial.distance import cdist

    return partial(cdist, a, b, "sqeuclidean")


def numpy_search(queries: np.ndarray, vectors: np.ndarray, k: int) -> Any:
    """The expansion again, in blocks, with the gallery's norms prepared."""
    vectors = vectors.astype(np.float64)
    half_norms = np.einsum("ij,ij->i", vectors, vectors) / 2

    def search(block: np.ndarray) -> np.ndarray:
        scores = block @ vectors.T
        scores -= half_norms
        return scores.argmax(axis=1) if k == 1 else np.argpartition(scores, -k)[:, -k:]

    return lambda: [search(queries[i : i + 256]) for i in range(0, len(queries), 256)]


def faiss_search(queries: np.ndarray, vectors: np.ndarray, k: int) -> Any:
    import faiss

    index = faiss.IndexFlatL2(vectors.shape[1])
    index.add(vectors.astype(np.float32))
    return partial(index.search, queries.astype(np.float32), k)


def sklearn_search(queries: np.ndarray, vectors: np.ndarray, k: int) -> Any:
    from sklearn.neighbors import NearestNeighbors

    return partial(NearestNeighbors(n_neighbors=k).fit(vectors).kneighbors, queries)
