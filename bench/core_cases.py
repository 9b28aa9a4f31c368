"""The kinds of case that time PCA, `eigh` and the distances, each with the check of its result."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import pcaface
from bench import peers
from bench.harness import OURS, Case

Make = Callable[[], np.ndarray]

FIT_PEERS = {
    "NumPy Gram": peers.numpy_gram,
    "SciPy subset": peers.scipy_subset,
    "ARPACK": peers.scipy_arpack,
    "scikit-learn": peers.sklearn_pca("auto"),
    "scikit-learn ARPACK": peers.sklearn_pca("arpack"),
    "faiss": peers.faiss_pca,
}
SVD_PEERS = {"NumPy SVD": peers.numpy_svd, "scikit-learn full": peers.sklearn_pca("full")}
EIGEN_PEERS = {
    "dgejsv": peers.lapack_jacobi,
    "cv2.eigen": peers.opencv_jacobi,
    "numpy.linalg.eigh": lambda a: partial(np.linalg.eigh, a),
}
SEARCH_PEERS = {
    "NumPy": peers.numpy_search,
    "faiss": peers.faiss_search,
    "scikit-learn": peers.sklearn_search,
}
LIMITS = {"float64": 1e-12, "float32": 1e-6}  # on our error


def dtype_option(dtype: str) -> str:
    return "" if dtype == "float64" else f', dtype="{dtype}"'


def relative_error(found: np.ndarray, expected: np.ndarray) -> float:
    return np.abs(found - expected).max() / np.abs(expected).max()


def fit_error(pca: pcaface.PCA, images: np.ndarray, k: int | None) -> float:
    """The worst of the eigenvalues' error, the eigenvectors' residual and their overlap."""
    x, u = peers.centred(images.astype(np.float64)), pca.components_
    expected = np.linalg.eigvalsh(x @ x.T if len(x) <= x.shape[1] else x.T @ x)[::-1]
    values = pca.singular_values_**2
    return max(
        relative_error(values, expected[: k or len(u)]),
        np.linalg.norm(u @ x.T @ x - values[:, None] * u, axis=1).max() / expected[0],
        np.abs(u @ u.T - np.eye(len(u))).max(),
    )


def fit(
    name: str,
    images: Make,
    k: int | None,
    solver: str = "auto",
    dtype: str = "float64",
    **more: Any,
) -> Case:
    contenders = {OURS: lambda x, k: lambda: pcaface.PCA(k, svd_solver=solver, dtype=dtype).fit(x)}
    # Every row meets every peer, so that none that might be the fastest is left out.
    rivals = SVD_PEERS if solver == "full" else FIT_PEERS
    contenders |= {rival: peer for rival, peer in rivals.items() if k or "ARPACK" not in rival}
    option = "" if solver == "auto" else f', svd_solver="{solver}"'
    title = f"`PCA({k or ''}{option}{dtype_option(dtype)}).fit`, {name}"
    return Case(
        title,
        lambda: (images(), k),
        contenders,
        fit_error,
        LIMITS[dtype],
        ("scikit-learn",),
        **more,
    )


def projection(
    method: str, name: str, images: Make, k: int, count: int, dtype: str = "float64", **more: Any
) -> Case:
    """`transform`, `inverse_transform` or `reconstruction_error` of `count` images."""

    def data() -> tuple[Any, ...]:
        x = images()
        pca = pcaface.PCA(k, dtype=dtype).fit(x)
        given = x[np.arange(count) % len(x)].reshape(count, -1)
        return pca, pca.transform(given) if method == "inverse_transform" else given

    def by_numpy(pca: pcaface.PCA, given: np.ndarray) -> Any:
        kind = peers.as_floats(given).dtype
        mean, u = pca.mean_.astype(kind), pca.components_.astype(kind)

        def rebuilt() -> np.ndarray:
            rows = given @ u
            rows += mean
            return rows

        def errors() -> np.ndarray:
            rows = given - mean
            rows -= rows @ u.T @ u
            return np.einsum("ij,ij->i", rows, rows)

        calls = {"inverse_transform": rebuilt, "reconstruction_error": errors}
        return calls.get(method, lambda: (given - mean) @ u.T)

    contenders = {OURS: lambda pca, given: partial(getattr(pca, method), given), "NumPy": by_numpy}
    if method == "transform":
        contenders["scikit-learn"] = peers.sklearn_transform
    return Case(
        f"`{method}`, {count:,} of {name}, k = {k}{dtype_option(dtype)}",
        data,
        contenders,
        lambda result, pca, given: relative_error(result, by_numpy(pca, given.astype(float))()),
        LIMITS[dtype],
        **more,
    )


def eigen_error(result: Any, a: np.ndarray) -> float:
    """The worse of the residual and the loss of orthogonality."""
    values, vectors = result[:2]
    return max(
        relative_error(vectors * values[..., None, :] @ vectors.swapaxes(-1, -2), a),
        relative_error(vectors.swapaxes(-1, -2) @ vectors, np.eye(values.shape[-1])),
    )


def gram_of(images: np.ndarray) -> np.ndarray:
    x = peers.centred(images)
    return x @ x.T


def jacobi(name: str, images: Make, n: int, rivals: tuple[str, ...], **more: Any) -> Case:
    """Plain Jacobi on the Gram matrix of the first `n` images."""
    contenders = {OURS: lambda a: partial(pcaface.jacobi, a)}
    contenders |= {rival: EIGEN_PEERS[rival] for rival in rivals}
    title = f"`jacobi`, {n} {name} faces, against {' and '.join(rivals)}"
    return Case(title, lambda: (gram_of(images()[:n]),), contenders, eigen_error, 1e-12, **more)


def eigh(
    n: int,
    stack: int | None = None,
    *,
    definite: bool = False,
    rank: int = 0,
    graded: bool = False,
    **more: Any,
) -> Case:
    """With a `rank`, the matrix is one of that rank plus the identity.

    A `graded` one has rows whose scales span a factor of 1000, which sends it to Jacobi.
    """

    def data() -> tuple[Any, ...]:
        if rank:
            factor = np.random.default_rng(n).normal(size=(n, rank))
            return (factor @ factor.T + np.eye(n),)
        a = np.random.default_rng(n).normal(size=(stack, n, n) if stack else (n, n))
        if graded:
            a *= np.geomspace(1, 1e-3, n)[:, None]
        return (a @ a.swapaxes(-1, -2) if definite else a + a.swapaxes(-1, -2),)

    contenders = {OURS: lambda a: partial(pcaface.eigh, a)}
    contenders["NumPy"] = lambda a: partial(np.linalg.eigh, a)
    if not stack:
        contenders["SciPy"] = peers.scipy_eigh
    name = f"`eigh`, {f'stack of {stack:,}, ' if stack else ''}n = {n}{', definite' * definite}"
    name += f", rank {rank} plus a ridge" if rank else ", graded" * graded
    return Case(name, data, contenders, eigen_error, 1e-12, **more)


def eigvalsh(n: int) -> Case:
    return Case(
        f"`eigvalsh`, n = {n}",
        eigh(n).data,
        {
            OURS: lambda a: partial(pcaface.eigvalsh, a),
            "NumPy": lambda a: partial(np.linalg.eigvalsh, a),
        },
        lambda values, a: relative_error(values, np.linalg.eigvalsh(a)),
        1e-12,
    )


def vectors(count: int, width: int, seed: int, dtype: type = np.float64) -> np.ndarray:
    return np.random.default_rng(seed).uniform(0, 255, (count, width)).astype(dtype)


def by_definition(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.array([np.square(b - row.astype(np.float64)).sum(axis=1) for row in a])


def distances(m: int, n: int, width: int, dtype: type = np.float64, **more: Any) -> Case:
    return Case(
        f"`sqeuclidean`, {m:,} x {n:,} x {width:,} {np.dtype(dtype)}",
        lambda: (vectors(m, width, 0, dtype), vectors(n, width, 1, dtype)),
        {
            OURS: lambda a, b: partial(pcaface.sqeuclidean, a, b),
            "NumPy expansion": peers.numpy_expansion,
            "SciPy": peers.scipy_cdist,
        },
        lambda result, a, b: relative_error(result[:20], by_definition(a[:20], b)),
        1e-12,
        **more,
    )


def search(
    name: str,
    points: Make,
    count: int,
    k: int = 1,
    **more: Any,
) -> Case:
    """The first `count` points are the queries, and those after the first 1000 the gallery."""

    def data() -> tuple[Any, ...]:
        x = points()
        return x[:count], x[1000:], k

    def error(result: Any, queries: np.ndarray, gallery: np.ndarray, k: int) -> float:
        table = by_definition(queries[:20], gallery)
        found = np.take_along_axis(table, result[1][:20], axis=1)
        return max(relative_error(d, np.sort(table)[:, :k]) for d in (found, result[0][:20]))

    contenders = {
        OURS: lambda queries, gallery, k: partial(pcaface.Gallery(gallery).nearest, queries, k),
    }
    contenders |= SEARCH_PEERS
    title = f"`Gallery.nearest`, {count:,} in {name}" + f", k = {k}" * (k > 1)
    return Case(title, data, contenders, error, 1e-12, **more)
