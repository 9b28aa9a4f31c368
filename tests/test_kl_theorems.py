"""The theorems of docs/theory.md, on every backend and solver, against numpy.linalg.

The first three are the K-L transform's own. They also run on the textbook, `pcaface.reference`.
"""

import itertools
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import (
    EPS,
    generators,
    is_oriented,
    orthonormality_error,
    random_orthogonal,
    samples,
)

from pcaface import PCA, _backend, build_info, reference
from pcaface.pca.basis import Settings, noise_level
from pcaface.pca.gram import fit_by_gram
from pcaface.pca.scatter import Scatter

SOLVERS = "auto", "jacobi", "full"


@pytest.fixture(params=SOLVERS)
def new_pca(request, backend):
    """`PCA` with each solver on each backend."""
    return partial(PCA, svd_solver=request.param)


@pytest.fixture(params=["textbook", *itertools.product(SOLVERS, _backend.available())], ids=str)
def expand(request):
    """From samples and a count to a `reference.Expansion`, by each way that there is."""
    if request.param == "textbook":
        yield reference.pca
        return
    solver, kernels = request.param
    before = build_info()["kernels"]
    _backend.use(kernels)

    def expansion(x, k):
        pca = PCA(k, svd_solver=solver).fit(x)
        return reference.Expansion(pca.mean_, pca.components_, pca.explained_variance_)

    yield expansion
    _backend.use(before)


@st.composite
def samples_and_count(draw):
    x = draw(samples())[:33]  # the textbook rotates an n x n matrix, in Python
    return x, draw(st.integers(1, min(x.shape)))


def centred(x, center=True):
    x = x.astype(float)
    return x - x.mean(axis=0) if center else x


def true_variances(x, center=True):
    return np.linalg.svd(centred(x, center), compute_uv=False) ** 2 / (len(x) - 1)


def tolerance(x, center=True):
    """A variance is a sum over one side of x, and passes through an eigenproblem of the other."""
    return 4 * sum(x.shape) * EPS * true_variances(x, center).sum()


def entropy(variances):
    shares = variances[variances > 0] / variances.sum()
    return -np.sum(shares * np.log(shares))


@given(samples_and_count())
def test_the_basis_is_orthonormal(expand, case):
    assert orthonormality_error(expand(*case).components) < 1e-12


@given(samples_and_count())
def test_the_covariance_becomes_diagonal(expand, case):
    x, k = case
    basis = expand(x, k)
    covariance = np.cov(basis.project(x), rowvar=False)
    assert np.abs(covariance - np.diag(true_variances(x)[:k])).max() <= tolerance(x)
    assert np.abs(basis.variances - true_variances(x)[:k]).max() <= tolerance(x)


@given(samples_and_count())
def test_the_error_is_the_sum_of_the_discarded_eigenvalues(expand, case):
    x, k = case
    basis = expand(x, k)
    error = np.square(x - basis.reconstruct(basis.project(x))).sum() / (len(x) - 1)
    assert abs(error - true_variances(x)[k:].sum()) <= tolerance(x)


@given(samples(), st.booleans())
def test_components_are_orthonormal(new_pca, x, center):
    components = new_pca(center=center).fit(x).components_
    assert orthonormality_error(components) < 1e-12
    assert is_oriented(components)


@given(samples(), st.booleans())
def test_variances_are_the_eigenvalues(new_pca, x, center):
    pca, expected = new_pca(center=center).fit(x), true_variances(x, center)
    found = np.pad(pca.explained_variance_, (0, len(expected) - pca.n_components_))
    assert np.abs(found - expected).max() <= tolerance(x, center)
    assert np.allclose(pca.explained_variance_ratio_, pca.explained_variance_ / expected.sum())
    assert np.allclose(pca.singular_values_**2, pca.explained_variance_ * (len(x) - 1))


@given(samples())
def test_components_stop_at_the_rank(new_pca, x):
    variances = true_variances(x)
    cut = noise_level(*x.shape) * variances[0]
    assert cut < 1e-13 * variances[0]
    assert (
        sum(variances > 1.1 * cut) <= new_pca().fit(x).n_components_ <= sum(variances > 0.9 * cut)
    )


@given(samples())
def test_coefficients_are_uncorrelated(new_pca, x):
    pca = new_pca().fit(x)
    coefficients = pca.transform(x)
    covariance = coefficients.T @ coefficients / (len(x) - 1)
    assert np.abs(covariance - np.diag(pca.explained_variance_)).max() <= tolerance(x)


@given(samples())
def test_whitened_coefficients_have_unit_covariance(new_pca, x):
    pca = new_pca(0.99, whiten=True).fit(x)
    coefficients = pca.transform(x)
    covariance = coefficients.T @ coefficients / (len(x) - 1)
    error = np.abs(covariance - np.eye(pca.n_components_)).max()
    assert error <= tolerance(x) / pca.explained_variance_[-1]


@given(samples(), st.booleans())
def test_error_is_the_discarded_eigenvalues(new_pca, x, center):
    pca, variances, n = new_pca(center=center).fit(x), true_variances(x, center), len(x)
    coefficients = pca.transform(x)
    for k in range(pca.n_components_ + 1):
        expected = (n - 1) / n * variances[k:].sum()
        errors = np.square(x - pca.inverse_transform(coefficients[:, :k])).sum(axis=1)
        assert abs(errors.mean() - expected) <= tolerance(x, center)
        assert np.abs(pca.reconstruction_error(x, k) - errors).max() <= tolerance(x, center)


@given(samples(), generators, st.sampled_from([1e-4, 1e-2, 1, 100]))
def test_no_other_basis_does_better(new_pca, x, rng, distance):
    pca = new_pca().fit(x)
    k = rng.integers(1, pca.n_components_ + 1)
    rival = np.linalg.qr(pca.components_[:k].T + distance * rng.normal(size=(x.shape[1], k)))[0]
    rival_error = np.square(centred(x) - centred(x) @ rival @ rival.T).sum(axis=1).mean()
    assert pca.reconstruction_error(x, k).mean() <= rival_error + tolerance(x)


@given(samples(), generators, st.sampled_from([1e-3, 1, 100]))
def test_variance_entropy_is_least(new_pca, x, rng, distance):
    coefficients = new_pca().fit_transform(x)
    k = coefficients.shape[1]
    turn = np.linalg.qr(np.eye(k) + distance * random_orthogonal(rng, k))[0]
    rivals = entropy((coefficients @ turn).var(axis=0)), entropy(centred(x).var(axis=0))
    assert entropy(coefficients.var(axis=0)) <= min(rivals) + 4 * sum(x.shape) * EPS


@given(samples(), st.booleans())
@pytest.mark.parametrize("solver", ["auto", "jacobi"])
def test_gram_and_covariance_routes_agree(backend, solver, x, center):
    x = x[:33, :33]  # the reference has to solve both orders
    settings = min(x.shape), Settings(None, center, solver)
    routes = fit_by_gram(x, *settings), Scatter.of(x).into_basis(*settings)
    gram, scatter = ((b.components.T * b.deviations**2) @ b.components for b in routes)
    assert np.abs(gram - scatter).max() <= tolerance(x, center)
    assert len(routes[0].components) == len(routes[1].components)


@given(samples(), st.booleans())
def test_all_components_give_the_images_back(new_pca, x, whiten):
    pca = new_pca(whiten=whiten).fit(x)
    # The Gram trick finds a component to eps times the ratio of the singular values.
    spread = pca.singular_values_[0] / pca.singular_values_[-1]
    error = np.abs(pca.inverse_transform(pca.transform(x)) - x).max()
    assert error <= 4 * sum(x.shape) * EPS * spread * np.abs(x).max()


@given(samples(), st.floats(0.01, 0.999))
def test_a_fraction_takes_the_fewest_components_that_reach_it(new_pca, x, fraction):
    shares = np.cumsum(true_variances(x)) / true_variances(x).sum()
    k = new_pca(fraction).fit(x).n_components_
    assert shares[k - 1] >= fraction - 1e-12
    assert k == 1 or shares[k - 2] < fraction + 1e-12
