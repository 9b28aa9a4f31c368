"""`svd_solver="full"` is as accurate as an SVD, however the samples come."""

import numpy as np
import pytest
from hypothesis import given
from strategies import EPS, orthonormality_error, random_orthogonal, samples

import pcaface
from pcaface import PCA


def with_singular_values(values, n, d):
    rng = np.random.default_rng(0)
    left = rng.normal(size=(n, len(values)))
    return (
        np.linalg.qr(left - left.mean(axis=0)).Q * values @ random_orthogonal(rng, d, len(values)).T
    )


@pytest.mark.parametrize("shape", [(200, 13), (14, 300), (900, 300), (30, 30)])
@pytest.mark.parametrize("scale", [1, 1e-150, 1e150])
def test_a_steep_spectrum_is_resolved(compiled_backend, shape, scale):
    values = 10.0 ** -np.arange(13)
    pca = PCA(svd_solver="full").fit(with_singular_values(values, *shape) * scale)
    np.testing.assert_allclose(pca.singular_values_ / scale, values, rtol=0, atol=8 * EPS)
    assert orthonormality_error(pca.components_) < 1e-14


@given(samples())
def test_it_stops_at_the_rank(backend, x):
    centred = x.astype(float) - x.astype(float).mean(axis=0)
    assert PCA(svd_solver="full").fit(x).n_components_ == np.linalg.matrix_rank(centred, rtol=1e-12)


@pytest.mark.parametrize("shape", [(500, 6), (6, 40)])
def test_a_huge_feature_hides_no_other(shape):
    x = np.random.default_rng(0).normal(size=shape)
    x[:, 3] = 1e12 + 1e9 * x[:, 3]
    found, expected = PCA(svd_solver="full").fit(x), PCA().fit(x)
    np.testing.assert_allclose(found.singular_values_, expected.singular_values_, rtol=1e-9)


@pytest.mark.parametrize("center", [True, False])
@pytest.mark.parametrize("way", ["batches", "resumed", "Dask"])
def test_batches_keep_the_accuracy(tmp_path, way, center):
    x = with_singular_values(10.0 ** -np.arange(11), 1000, 11) + 1e-3
    pca = PCA(svd_solver="full", center=center)
    if way == "Dask":
        pca.fit(pytest.importorskip("dask.array").from_array(x, (300, 5)))
    else:
        (pca.fit if way == "resumed" else pca.partial_fit)(x[:100]).save(tmp_path / "a.npz")
        pca = pcaface.load(tmp_path / "a.npz")
        for batch in np.split(x[100:], [1, 400, 850]):
            pca.partial_fit(batch)
    expected = np.linalg.svd(x - center * x.mean(axis=0), compute_uv=False)
    np.testing.assert_allclose(pca.singular_values_, expected, rtol=0, atol=16 * EPS)


@pytest.mark.parametrize(("first", "then"), [("auto", "full"), ("full", "auto")])
def test_a_change_of_solver_between_batches_loses_no_sample(first, then):
    x = np.random.default_rng(0).normal(size=(900, 5))
    pca = PCA(svd_solver=first).partial_fit(x[:300]).set_params(svd_solver=then)
    pca.partial_fit(x[300:890]).partial_fit(x[890:])
    np.testing.assert_allclose(pca.singular_values_, PCA().fit(x).singular_values_)


@pytest.mark.parametrize("shape", [(3, 9), (9, 3)])
@pytest.mark.parametrize(("value", "cause"), [(7.1, "no variance"), (np.nan, "NaN")])
def test_bad_samples_are_refused(shape, value, cause):
    with pytest.raises(ValueError, match=cause):
        PCA(svd_solver="full").fit(np.full(shape, value))


def test_rounding_beside_a_large_mean_is_no_component():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(600, 3)) @ rng.normal(size=(3, 20)) + 1e4
    assert PCA(svd_solver="full").fit(x).n_components_ == 3
