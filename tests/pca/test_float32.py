"""`PCA(dtype="float32")`, and floats that are 8-bit pixels over 255."""

import numpy as np
import pytest
from strategies import EPS, orthonormality_error

import pcaface
from pcaface import PCA


def decaying(count, width, power=0.7):
    rng, rank = np.random.default_rng(0), min(count, width)
    patterns = rng.normal(size=(rank, width)) / np.arange(1, rank + 1)[:, None] ** power
    return rng.normal(size=(count, rank)) @ patterns


def pixels(count, width):
    return (128 + 20 * decaying(count, width)).clip(0, 255).astype(np.uint8)


def assert_as_stated(x, k, whiten=False):
    exact, single = (PCA(k, whiten=whiten, dtype=t).fit(x) for t in ("float64", "float32"))
    variances = exact.explained_variance_
    np.testing.assert_allclose(single.explained_variance_, variances, rtol=1e-3)
    assert np.abs(single.explained_variance_ - variances).max() <= 1e-6 * variances[0]
    assert orthonormality_error(single.components_) <= 1e-4
    centred = x - single.mean_
    units = np.sqrt(single.explained_variance_) if whiten else 1
    for rows in slice(1), slice(None):
        found = single.transform(x[rows])
        errors = np.abs(found * units - centred[rows] @ single.components_.T)
        assert found.dtype == np.float32
        assert (errors <= 1e-6 * np.linalg.norm(centred[rows], axis=1, keepdims=True)).all()
    lost, least = (p.reconstruction_error(x).sum() for p in (single, exact))
    assert lost - least <= 1e-6 * np.square(centred).sum()


@pytest.mark.parametrize("k", [5, None])
@pytest.mark.parametrize(
    "x",
    [
        decaying(30, 601),
        decaying(30, 601, power=4),
        decaying(30, 601) + 1e8,
        np.repeat(decaying(10, 601), 3, axis=0),
        decaying(601, 20),
        pixels(30, 601),
        pixels(30, 601).astype(np.float32) / 255,
    ],
    ids=["wide", "steep", "offset", "repeats", "tall", "pixels", "fractions"],
)
def test_accuracy(backend, x, k):
    assert_as_stated(x, k)


@pytest.mark.parametrize("power", [0.7, 4])
@pytest.mark.parametrize("k", [20, None])
def test_a_covariance_too_large_to_keep(compiled_backend, k, power):
    assert_as_stated(decaying(400, 260, power) + 1e3, k)


@pytest.mark.parametrize("scale", [1e-60, 1e-25, 1e-8, 1e8, 1e25, 1e60])
def test_any_scale(compiled_backend, scale):
    assert_as_stated(decaying(30, 200) * scale, 5, whiten=True)


@pytest.mark.parametrize("gamma", [1, 0.9])
def test_real_faces(compiled_backend, orl, gamma):
    assert_as_stated((orl.images.reshape(400, -1).astype(np.float32) / 255) ** gamma, 100)


def test_bad_input_names_the_cause():
    x = decaying(30, 50)
    pca = PCA(3, dtype=np.float32).fit(x)
    for bad, cause in (x * np.nan, "NaN"), (x * 1e60, "overflow float32"):
        with pytest.raises(ValueError, match=cause):
            pca.transform(bad)
    for dtype in "float16", "fast", int, None:
        with pytest.raises(ValueError, match="dtype must be float64 or float32"):
            PCA(dtype=dtype).fit(x)


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_it_is_saved_and_does_not_depend_on_threads(tmp_path, threads, method):
    x = decaying(100, 3000)
    pca = getattr(PCA(20, dtype=np.float32), method)(x)
    pca.save(tmp_path / "pca.npz")
    expected = pca.transform(x)
    for count in 1, 3:
        threads(count)
        for again in pcaface.load(tmp_path / "pca.npz"), getattr(PCA(20, dtype="f4"), method)(x):
            assert again.transform(x).tobytes() == expected.tobytes()


@pytest.mark.parametrize("shape", [(30, 601), (300, 260)])
@pytest.mark.parametrize(
    "convert",
    [lambda p: p / 255, lambda p: p * (1 / 255), lambda p: p.astype(np.float32) / 255],
    ids=["divided", "multiplied", "float32"],
)
def test_by_default_fractions_are_fitted_as_given(compiled_backend, shape, convert):
    x = convert(pixels(*shape)).astype(np.float64)
    pca, mean = PCA(5).fit(convert(pixels(*shape))), x.mean(axis=0)
    variances = np.linalg.svd(x - mean, compute_uv=False) ** 2 / (len(x) - 1)
    np.testing.assert_allclose(pca.explained_variance_, variances[:5], rtol=100 * EPS)
    np.testing.assert_allclose(pca.noise_variance_, variances[5:].mean(), rtol=100 * EPS)
    np.testing.assert_allclose(pca.mean_, mean, rtol=100 * EPS)
