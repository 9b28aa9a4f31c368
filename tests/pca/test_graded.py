"""Features on very different scales, and counts of components past the rank."""

from functools import cache

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import generators, is_oriented, orthonormality_error, samples

import pcaface
from pcaface import PCA

SHAPES = {"tall": (60, 8), "wide": (9, 30)}
SCALES = {
    "a day in seconds": lambda d: np.r_[1, 2.5e4, np.ones(d - 2)],
    "years in seconds": lambda d: np.r_[1, 1e8, np.ones(d - 2)],
    "nanoseconds": lambda d: np.r_[np.ones(d - 1), 1e16],
    "three scales": lambda d: np.r_[1e6, 1e12, np.ones(d - 4), 1e12, 1e6],
    "every scale": lambda d: np.geomspace(1e-3, 10.0 ** (2 * d), d),
    "far apart": lambda d: np.r_[1e50, np.ones(d - 2), 1e50],
    "one tiny": lambda d: np.r_[np.ones(d - 1), 1e-12],
}


@cache
def table(shape, scales):
    """Correlated features far from zero, and their variances to 200 digits."""
    rng, (n, d) = np.random.default_rng(0), SHAPES[shape]
    x = (rng.normal(size=(n, d)) + rng.normal(size=(n, 1)) + 50) * SCALES[scales](d)
    with mpmath.workdps(200):
        centred = (mpmath.eye(n) - mpmath.ones(n) / n) * mpmath.matrix(x)
        matrix = centred.T * centred if n > d else centred * centred.T
        values = sorted(map(float, mpmath.eigsy(matrix / (n - 1), eigvals_only=True)))
    return x, np.array(values[::-1][: n - 1])


@pytest.mark.parametrize("solver", ["auto", "jacobi"])
@pytest.mark.parametrize("scales", SCALES)
@pytest.mark.parametrize("shape", SHAPES)
def test_every_variance_has_relative_accuracy(backend, shape, scales, solver):
    x, exact = table(shape, scales)
    for k in None, 1, 3:
        pca = PCA(k, whiten=True, svd_solver=solver).fit(x)
        np.testing.assert_allclose(pca.explained_variance_, exact[:k], rtol=1e-9)
        noise = exact[k:].sum() / (min(x.shape) - k) if k else 0
        assert pca.noise_variance_ == pytest.approx(noise, rel=1e-9)
        assert orthonormality_error(pca.components_) < 1e-12
        assert is_oriented(pca.components_)
        white = np.cov(pca.transform(x).T)
        assert np.abs(white - np.eye(pca.n_components_)).max() < 1e-9


@pytest.mark.parametrize("shape", SHAPES)
def test_a_table_stored_by_columns_gives_the_same_bits(shape):
    x, _ = table(shape, "years in seconds")
    by_rows, by_columns = PCA().fit(x), PCA().fit(np.asfortranarray(x))
    np.testing.assert_array_equal(by_columns.components_, by_rows.components_)


@given(generators)
def test_similar_features_keep_their_difference_beside_moderately_larger_ones(rng):
    x = rng.normal(size=(300, 8)) * [1, 0.01, *[20] * 6]
    x[:, 1] += x[:, 0]
    x = rng.permutation(x, axis=1)
    exact = np.linalg.svd(x - x.mean(axis=0), compute_uv=False)
    np.testing.assert_allclose(PCA().fit(x).singular_values_ ** 2, exact**2, rtol=2e-10)


@pytest.mark.parametrize("shape", SHAPES)
def test_batches_and_dask_keep_them_too(shape):
    x, exact = table(shape, "years in seconds")
    x = np.tile(x, (10, 1)) if shape == "tall" else x  # past the rows that a stream holds back
    streamed = PCA()
    for batch in np.array_split(x, 7):
        streamed.partial_fit(batch)
    for pca in (
        streamed,
        PCA().fit(pytest.importorskip("dask.array").from_array(x, 4 + len(x) // 3)),
    ):
        ratios = pca.explained_variance_ratio_
        np.testing.assert_allclose(ratios, exact / exact.sum(), rtol=1e-9)


@pytest.mark.parametrize("shape", [(420, 500), (500, 420)])
def test_few_components_of_a_large_table(shape):
    rng = np.random.default_rng(0)
    x = rng.normal(size=shape) / np.arange(1, shape[1] + 1)
    x -= x.mean(axis=0)
    rest = x[:, 1:] - np.outer(x[:, 0], x[:, 0] @ x[:, 1:] / (x[:, 0] @ x[:, 0]))
    x[:, 0] *= 1e10
    expected = np.linalg.svd(rest, compute_uv=False)[:4]
    np.testing.assert_allclose(PCA(5).fit(x).singular_values_[1:], expected, rtol=1e-10)


@given(
    generators, st.sampled_from([(12, 40), (40, 12), (700, 12)]), st.integers(1, 8), st.booleans()
)
def test_rounding_in_large_features_makes_no_components(backend, rng, shape, rank, center):
    x = rng.normal(size=(shape[0], rank)) @ rng.normal(size=(rank, shape[1]))
    x *= 10.0 ** rng.integers(-8, 9, shape[1])
    x[:, 0], x[:, 1] = 0.1 * center, x[:, 2]
    assert PCA(center=center).fit(x).n_components_ == rank


@given(samples(), st.booleans())
def test_a_count_is_filled_with_components_of_no_variance(backend, x, whiten):
    k, ranked = min(x.shape), PCA(whiten=whiten).fit(x)
    pca, rank = PCA(k, whiten=whiten).fit(x), ranked.n_components_
    coefficients = pca.transform(x)
    assert coefficients.shape == (len(x), k)
    assert orthonormality_error(pca.components_) < 1e-12
    assert is_oriented(pca.components_)
    assert np.array_equal(pca.components_[:rank], ranked.components_)
    assert not pca.explained_variance_[rank:].any()
    assert not pca.explained_variance_ratio_[rank:].any()
    assert np.abs(coefficients[:, rank:]).max(initial=0) <= (
        0 if whiten else 1e-9 * np.abs(x).max()
    )
    np.testing.assert_allclose(pca.inverse_transform(coefficients), x, atol=1e-8 * np.abs(x).max())


def test_filled_components_come_in_batches_and_survive_saving(tmp_path):
    x = np.random.default_rng(0).random((3, 90))[np.arange(80) % 3]
    pca = PCA(70, whiten=True).partial_fit(x)
    assert orthonormality_error(pca.components_) < 1e-12
    pca.save(tmp_path / "pca.npz")
    coefficients = pcaface.load(tmp_path / "pca.npz").transform(x + 1)
    assert np.array_equal(coefficients, pca.transform(x + 1))
    assert np.count_nonzero(coefficients, axis=1).tolist() == [2] * 80
    assert coefficients.shape == (80, 70)
