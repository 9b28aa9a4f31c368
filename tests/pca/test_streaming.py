"""`partial_fit` and memory maps give the basis of one fit in memory."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import EPS, generators

import pcaface
from pcaface import PCA
from pcaface.pca import gram, projection, scatter, stream

shapes = st.sampled_from([(9, 40), (12, 12), (13, 12), (60, 7), (900, 11)])


def in_batches(x, rng, pca=None):
    pca = pca or PCA()
    cuts = np.unique(rng.integers(1, len(x), rng.choice([1, 4, len(x)])))
    for batch in np.split(x, cuts):
        pca.partial_fit(batch)
    return pca


def assert_same_covariance(a, b):
    first, second = (
        (p.components_.T * (p.singular_values_ / b.singular_values_[0]) ** 2) @ p.components_
        for p in (a, b)
    )
    assert np.abs(first - second).max() < 100 * EPS
    assert np.abs(a.mean_ - b.mean_).max() <= 8 * EPS * (
        np.abs(b.mean_).max() + b.singular_values_[0]
    )


@given(shapes, generators, st.booleans())
def test_pixels_give_the_same_bits_for_any_batching_and_order(backend, shape, rng, center):
    x = rng.integers(0, 256, shape, np.uint8)
    first, second = (in_batches(rng.permutation(x), rng, PCA(center=center)) for _ in range(2))
    for name in "mean_", "components_", "explained_variance_":
        assert np.array_equal(getattr(first, name), getattr(second, name))
    assert_same_covariance(first, PCA(center=center).fit(x))


@given(shapes, generators, st.sampled_from([0, 1e8]), st.sampled_from([1, 2.0**-480, 2.0**450]))
def test_floats_merge_stably(backend, shape, rng, offset, scale):
    x = rng.normal(size=shape) + np.linspace(0, 3, shape[0])[:, None] + offset
    streamed = in_batches(x * scale, rng)
    assert_same_covariance(streamed, PCA().fit(x * scale))
    expected = PCA(1).fit(x - offset).singular_values_[0] * scale
    assert streamed.singular_values_[0] == pytest.approx(expected, rel=100 * EPS, abs=0)


@pytest.mark.parametrize("order", [(0, 1, 2), (1, 0, 2), (2, 1, 0)])
@pytest.mark.parametrize("center", [True, False])
@pytest.mark.parametrize("scale", [1, 1e-120, 1e120])
def test_batches_of_different_types_and_scales(backend, order, center, scale):
    rng = np.random.default_rng(0)
    pixels = rng.integers(250, 256, (300, 5), np.uint8)
    batches = [pixels, (250 + rng.random((300, 5))) * scale, pixels[::-1].astype(np.float32)]
    pca = PCA(center=center)
    for i in order:
        pca.partial_fit(batches[i])
    assert_same_covariance(pca, PCA(center=center).fit(np.concatenate(batches)))


def test_the_solve_waits_until_a_result_is_asked_for(monkeypatch):
    solves, solve = [], stream.Stream.solve
    monkeypatch.setattr(stream.Stream, "solve", lambda *given: solves.append(1) or solve(*given))
    pca = PCA(2)
    for image in np.random.default_rng(0).random((5, 4, 3)):
        pca.partial_fit(image[None])
    assert (pca.n_samples_, pca.n_features_in_, solves) == (5, 12, [])
    assert (pca.n_components_, len(pca.explained_variance_), solves) == (2, 2, [1])


@pytest.mark.parametrize("seen", [1, 10, 100, 400])
@pytest.mark.parametrize("divisor", [1, 255])
def test_a_stream_resumes_after_saving(tmp_path, seen, divisor):
    x = np.random.default_rng(0).integers(0, 256, (500, 20)) / divisor
    pca = PCA(3).partial_fit(x[:seen]).partial_fit(x[-1:])
    pca.save(tmp_path / "half.npz")
    copies = pcaface.load(tmp_path / "half.npz"), pickle.loads(pickle.dumps(pca))
    expected = pca.partial_fit(x[seen:]).components_
    for copy in copies:
        assert np.array_equal(copy.partial_fit(x[seen:]).components_, expected)


def test_later_parameters_wait_for_the_next_batch(tmp_path):
    x = np.random.default_rng(0).random((9, 6))
    pca = PCA(2).partial_fit(x).set_params(n_components=4)
    pca.save(tmp_path / "unsolved.npz")
    assert pca.n_components_ == pcaface.load(tmp_path / "unsolved.npz").n_components_ == 2
    assert pca.partial_fit(x).n_components_ == 4


def test_a_reused_buffer_or_a_bad_batch_spoils_nothing():
    x = np.random.default_rng(0).random((8, 20))
    pca, buffer = PCA(), np.empty((1, 20))
    for row in x:
        buffer[:] = row
        pca.partial_fit(buffer)
    for bad, cause in (buffer * np.nan, "NaN"), (buffer[:, 1:], "features"), (x[:0], "no samples"):
        with pytest.raises(ValueError, match=cause):
            pca.partial_fit(bad)
    assert_same_covariance(pca, PCA().fit(x))


def test_partial_fit_after_fit_continues_or_says_why_not():
    x = np.random.default_rng(0).random((40, 6))
    assert_same_covariance(PCA(2).fit(x[:30]).partial_fit(x[30:]), PCA(2).fit(x))
    with pytest.raises(ValueError, match="give every batch to partial_fit"):
        PCA(2).fit(x[:5]).partial_fit(x[5:])


@pytest.mark.parametrize("shape", [(20, 30, 30), (900, 5, 4)])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32, ">i4"])
def test_a_memory_map_is_read_in_blocks(backend, tmp_path, monkeypatch, shape, dtype):
    x = np.random.default_rng(0).uniform(0, 255, shape).astype(dtype)
    if dtype == ">i4":
        x[-1, -1, -1] = 1000  # only the last block is not 8-bit
    whole = PCA(5).fit(x)
    coefficients, errors = whole.transform(x), whole.reconstruction_error(x)
    np.save(tmp_path / "faces.npy", x)
    mapped, reports = np.load(tmp_path / "faces.npy", mmap_mode="r"), []
    for module in gram, scatter, projection:
        monkeypatch.setattr(module, "BLOCK_ENTRIES", 2000)

    pca = PCA(5).fit(mapped, progress=lambda done, total: reports.append(done / total))
    assert len(reports) > 5
    assert reports == sorted(reports)
    assert reports[-1] == 1
    np.testing.assert_allclose(pca.explained_variance_, whole.explained_variance_, rtol=1e-13)
    np.testing.assert_allclose(pca.transform(mapped), coefficients, atol=1e-8)
    np.testing.assert_allclose(pca.reconstruction_error(mapped), errors, rtol=1e-11)
