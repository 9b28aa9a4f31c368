"""PCA on real faces, and on data made to break it."""

import tracemalloc

import numpy as np
import pytest
from strategies import EPS, orthonormality_error, random_orthogonal

from pcaface import PCA
from pcaface.linalg import leading
from pcaface.linalg.leading import leading_eigenpairs

ORL_EIGENVALUES = [2823910.064, 2069739.461, 1097046.141, 894652.7902, 819437.9777]
SHAPES = [(30, 500), (500, 30)]


def with_singular_values(shape, values):
    """Centred samples with exactly these."""
    rng = np.random.default_rng(0)
    left = rng.normal(size=(shape[0], len(values)))
    left = np.linalg.qr(left - left.mean(axis=0))[0]
    return left * values @ random_orthogonal(rng, shape[1], len(values)).T


@pytest.mark.parametrize("k", [5, None])
@pytest.mark.parametrize("scale", [1, 1 / 255])
def test_orl_eigenvalues(compiled_backend, orl, k, scale):
    pca = PCA(k).fit(orl.images * scale)
    np.testing.assert_allclose(pca.explained_variance_[:5] / scale**2, ORL_EIGENVALUES, rtol=5e-10)
    assert pca.n_components_ == (k or 399)
    assert orthonormality_error(pca.components_) < 1e-12


def test_every_component_of_unevenly_lit_faces_is_orthonormal(yaleb):
    assert orthonormality_error(PCA().fit(yaleb["images"]).components_) < 1e-12


@pytest.mark.parametrize("shape", SHAPES)
def test_duplicates(backend, shape):
    x = np.random.default_rng(0).integers(0, 256, shape, np.uint8)[np.arange(shape[0]) % 10]
    pca = PCA(20).fit(x)
    assert (pca.n_components_, np.count_nonzero(pca.explained_variance_)) == (20, 9)
    assert orthonormality_error(pca.components_) < 1e-12


@pytest.mark.parametrize("shape", [(2, 256), (3, 300), (5, 10_000), (10_000, 5)])
@pytest.mark.parametrize("center", [True, False])
def test_flat_images_whose_rounding_errors_all_agree_have_rank_one(backend, shape, center):
    for brightness in np.random.default_rng(0).random((40, min(shape))):
        x = np.outer(brightness, np.ones(max(shape)))
        x = x if shape[0] < shape[1] else x.T * np.resize([1, -1], (shape[0], 1))
        assert PCA(center=center).fit(x).n_components_ == 1


@pytest.mark.parametrize("shape", SHAPES)
def test_a_mean_of_1e8_loses_nothing(backend, shape):
    far = np.random.default_rng(0).normal(size=shape) + 1e8
    pca, near = PCA().fit(far), PCA().fit(far - 1e8)  # that subtraction is exact
    np.testing.assert_allclose(pca.explained_variance_, near.explained_variance_, rtol=1e-13)
    assert orthonormality_error(pca.components_) < 1e-12


@pytest.mark.parametrize("shape", SHAPES)
def test_singular_values_spanning_1e6(backend, shape):
    values = np.geomspace(1, 1e-6, 29)
    pca = PCA().fit(with_singular_values(shape, values))
    np.testing.assert_allclose(pca.singular_values_**2, values**2, rtol=0, atol=30 * EPS)
    assert orthonormality_error(pca.components_) < 1e-12


def test_overlaps_that_the_last_components_do_not_share(backend):
    rng, x = np.random.default_rng(0), np.zeros((60, 400))
    x[:30, :200] = rng.normal(size=(30, 30)) * np.logspace(0, -3, 30) @ rng.normal(size=(30, 200))
    x[30:, 200:] = 1e-5 * rng.normal(size=(30, 200))
    assert orthonormality_error(PCA(center=False).fit(x).components_) < 1e-12


def test_well_conditioned_samples_whose_rounding_errors_all_agree(compiled_backend):
    x = np.eye(1000, 1100) * np.random.default_rng(0).integers(1, 4, 1100)
    assert orthonormality_error(PCA().fit(x).components_) < 1e-12


@pytest.mark.parametrize("span", [1e6, 1e12])
@pytest.mark.slow
def test_hundreds_of_components_down_to_the_noise(compiled_backend, span):
    pca = PCA().fit(with_singular_values((450, 900), np.geomspace(1, 1 / span, 449)))
    assert pca.singular_values_[-1] < 1.01e-6
    assert orthonormality_error(pca.components_) < 1e-12


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("scale", [1e-150, 1e150])
@pytest.mark.parametrize("center", [True, False])
def test_extreme_scales(backend, shape, scale, center):
    x = np.random.default_rng(0).uniform(0, 255, shape)
    pca, plain = PCA(5, center=center).fit(x * scale), PCA(5, center=center).fit(x)
    np.testing.assert_allclose(pca.singular_values_ / scale, plain.singular_values_, rtol=1e-13)
    np.testing.assert_allclose(pca.components_, plain.components_, atol=1e-11)
    np.testing.assert_allclose(pca.transform(x * scale) / scale, plain.transform(x), atol=1e-8)


def test_one_pixel_of_difference_in_white_megapixel_images(backend):
    images = np.full((3, 1024, 1024), 255, np.uint8)
    images[0, 5, 5] = 254
    np.testing.assert_allclose(PCA().fit(images).explained_variance_, [1 / 3], rtol=8 * EPS)


def test_one_pixel_of_difference_in_millions_of_white_rows(backend):
    rows = np.full((5_000_000, 4), 255, np.uint8)
    rows[7, 2] = 254
    np.testing.assert_allclose(PCA().fit(rows).explained_variance_, [1 / len(rows)], rtol=8 * EPS)


N = 600
DECAY = 1 / np.arange(1, N + 1) ** 2
SPECTRA = {
    "decaying": (DECAY, True),
    "repeated in pairs": (np.repeat(DECAY, 2)[:N], True),
    "repeated across the cut": (np.r_[5, 4, np.ones(60), DECAY[62:]], True),
    "repeated more often than a block is wide": (np.r_[np.ones(35), DECAY[35:]], False),
    "repeated, and nothing else": (np.r_[np.ones(35), np.zeros(N - 35)], False),
    "nearly repeated": (np.r_[1 + 1e-14 * np.arange(35)[::-1], DECAY[35:]], False),
    "flat": (np.linspace(1, 0.99, N), False),
    "constant": (np.ones(N), True),
    "of lower rank": (np.r_[DECAY[:7], np.zeros(N - 7)], True),
}


@pytest.mark.parametrize("name", SPECTRA)
@pytest.mark.parametrize("rotated", [True, False])
@pytest.mark.slow
def test_few_components_of_a_large_matrix(compiled_backend, name, rotated):
    spectrum, lanczos_suffices = SPECTRA[name]
    q = random_orthogonal(np.random.default_rng(0), N) if rotated else np.eye(N)
    matrix = q * spectrum @ q.T
    values, vectors = leading_eigenpairs(matrix, 40)
    limit = N * EPS * spectrum[0]
    assert np.abs(np.pad(values, (0, 40 - len(values))) - spectrum[:40]).max() < limit
    assert np.abs(vectors @ matrix - values[:, None] * vectors).max() < limit
    assert orthonormality_error(vectors) < 1e-12
    if lanczos_suffices:  # so the fallback is not all that this tests
        assert leading._lanczos(matrix, 40)


@pytest.mark.parametrize("name", SPECTRA)
@pytest.mark.parametrize("count", [1, 9, 40])
def test_few_components_of_a_small_matrix(compiled_backend, name, count):
    spectrum, q = SPECTRA[name][0][:70], random_orthogonal(np.random.default_rng(0), 70)
    matrix, limit = q * spectrum @ q.T, 70 * EPS * spectrum[0]
    values, vectors = leading_eigenpairs(matrix, count)
    assert np.abs(np.pad(values, (0, count - len(values))) - spectrum[:count]).max() < limit
    assert np.abs(vectors @ matrix - values[:, None] * vectors).max() < limit
    assert orthonormality_error(vectors) < 1e-12


def test_few_components_on_the_reference(monkeypatch):
    from pcaface import _backend
    from pcaface.reference import kernels as reference

    monkeypatch.setattr(_backend, "kernels", reference)
    spectrum = np.r_[3, 3, 1, np.zeros(397)]
    values, _ = leading_eigenpairs(np.diag(spectrum), 3)
    assert np.abs(values - spectrum[:3]).max() < 400 * EPS


@pytest.mark.parametrize("fraction", [0.5, 0.99, 0.999])
@pytest.mark.slow
def test_a_fraction_of_a_large_matrix(compiled_backend, fraction):
    pca = PCA(fraction).fit(with_singular_values((N + 1, 700), DECAY**0.5))
    assert pca.n_components_ == np.searchsorted(np.cumsum(DECAY), fraction * DECAY.sum()) + 1


@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.int32])
@pytest.mark.parametrize("shape", [(100, 400_000), (400_000, 100)])
@pytest.mark.slow
def test_fit_makes_no_float64_copy(dtype, shape):
    x = np.random.default_rng(0).integers(0, 256, shape, np.uint8).astype(dtype)
    if dtype == np.float32:
        x /= 255
    tracemalloc.start()
    PCA(2).fit(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * x.size / 5
