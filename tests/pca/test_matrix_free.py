"""A few components of a large table come without a matrix, and are still exact."""

from functools import cache

import numpy as np
import pytest
from strategies import is_oriented, orthonormality_error, random_orthogonal

from pcaface import PCA
from pcaface.pca.matrix_free import fit_matrix_free

RANK = 1100
SPECTRA = {
    "falling": 1 / np.arange(1, RANK + 1),
    "a few above noise": np.r_[[50] * 6, np.linspace(1, 0.1, RANK - 6)],
    "low rank": np.r_[np.arange(9, 0, -1), [0] * (RANK - 9)],
    "flat": np.linspace(1, 0.5, RANK),
    "more copies than a block": np.r_[[5] * 9, 1 / np.arange(1, RANK - 8) ** 2],
    "steep": np.r_[1, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8, [0] * (RANK - 6)],
}


@cache
def table(name, n=1400, d=1330):
    rng = np.random.default_rng(0)
    left = rng.normal(size=(n, RANK))
    left = np.linalg.qr(left - left.mean(axis=0)).Q
    return left * SPECTRA[name] @ random_orthogonal(rng, d, RANK).T


def is_matrix_free(x, pca):
    return fit_matrix_free(x, pca._settings(), None) is not None


def assert_exact(pca, x):
    x = x - pca.mean_
    u, values = pca.components_, pca.singular_values_**2
    expected = np.linalg.eigvalsh(x.T @ x)[::-1]
    np.testing.assert_allclose(values, expected[: len(u)], rtol=0, atol=1e-13 * expected[0])
    assert np.linalg.norm(u @ x.T @ x - values[:, None] * u, axis=1).max() < 1e-13 * expected[0]
    np.testing.assert_allclose(pca.explained_variance_ratio_, values / expected.sum(), atol=1e-13)
    assert orthonormality_error(u) < 1e-13
    assert is_oriented(u)


@pytest.mark.parametrize(
    ("name", "k", "is_taken"),
    [
        ("falling", 1, True), ("falling", 20, True), ("a few above noise", 6, True),
        ("a few above noise", 12, False), ("low rank", 5, True), ("low rank", 12, False),
        ("flat", 5, False), ("more copies than a block", 10, False), ("steep", 3, False),
    ],
)  # fmt: skip
@pytest.mark.slow
def test_every_spectrum_is_exact_by_one_route_or_the_other(name, k, is_taken):
    assert is_matrix_free(table(name), PCA(k)) == is_taken
    assert_exact(PCA(k).fit(table(name)), table(name))


@pytest.mark.parametrize(
    ("change", "center"),
    [(lambda x: x.T, True), (lambda x: x.astype("f4"), True), (lambda x: x + 1e-3, False)],
)
@pytest.mark.slow
def test_other_tables(compiled_backend, change, center):
    x, pca = change(table("falling")), PCA(5, center=center)
    assert is_matrix_free(x, pca)
    assert_exact(pca.fit(x), x)


@pytest.mark.slow
def test_a_large_mean_costs_no_digits():
    x = np.round(table("falling") * 2**30) / 2**30
    expected = PCA(5).fit(x).singular_values_
    np.testing.assert_allclose(PCA(5).fit(x + 2**10).singular_values_, expected, rtol=1e-13)


def test_neither_threads_nor_the_layout_change_a_bit(threads):
    x = table("falling")
    expected = PCA(5).fit(x).components_
    for count, same in (1, np.asfortranarray(x)), (5, x[::-1].copy()[::-1]):
        threads(count)
        assert np.array_equal(PCA(5).fit(same).components_, expected)


@pytest.mark.parametrize("offset", [1e9, 1e12, 1.7e15])
def test_the_rounding_of_a_huge_mean_is_no_variance(offset):
    x = table("falling") * 100
    x[:, 0] = np.random.default_rng(0).integers(0, 10, len(x))
    expected = PCA(5).fit(x).singular_values_
    x[:, 0] += offset
    np.testing.assert_allclose(PCA(5).fit(x).singular_values_, expected, rtol=1e-13)


def test_a_first_row_of_zeros_is_no_picture():
    assert is_matrix_free(np.vstack([np.zeros(1330), table("falling")]), PCA(5))
