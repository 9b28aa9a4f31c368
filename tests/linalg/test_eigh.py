"""What `eigh` returns, and what it refuses."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import EPS, generators, is_oriented, lapack_ratios, symmetric_matrices

from pcaface import PCA, ConvergenceError, eigh, eigvalsh
from pcaface.linalg import eigen


@given(symmetric_matrices())
def test_decomposition_matches_numpy(backend, solve, a):
    before = a.copy()
    values, vectors = solve(a)
    expected = np.linalg.eigvalsh(a)
    assert np.abs(values - expected).max() <= 20 * len(a) * EPS * np.abs(expected).max()
    assert max(lapack_ratios(a, values, vectors)) < 20
    assert (np.diff(values) >= 0).all()
    assert is_oriented(vectors.T)
    assert np.array_equal(a, before)


@given(st.sampled_from([1, 2, 3, 7, 8, 16, 24, 25]), st.sampled_from([1, 3, 4, 8, 9]), generators)
def test_each_matrix_of_a_stack_is_solved_at_its_own_scale(backend, n, count, rng):
    if backend == "reference":
        n = min(n, 8)
    stack = rng.normal(size=(2, count, n, n)) * 10.0 ** rng.integers(-250, 250, (2, count, 1, 1))
    stack += stack.swapaxes(-1, -2)
    stack[0, 0] = 0
    result = eigh(stack)
    assert result.eigenvalues.shape == (2, count, n)
    for i in np.ndindex(2, count):
        assert max(lapack_ratios(stack[i], result.eigenvalues[i], result.eigenvectors[i])) < 20


def test_a_matrix_does_not_depend_on_its_neighbours_in_the_stack(compiled_backend):
    stack = np.random.default_rng(0).normal(size=(40, 9, 9))
    stack += stack.swapaxes(1, 2)
    assert np.array_equal(eigh(stack).eigenvectors[3:], eigh(stack[3:]).eigenvectors)


@pytest.mark.parametrize("shape", [(0, 0), (0, 3, 3), (4, 0, 0)])
def test_empty_input_gives_empty_output(backend, shape):
    values, vectors = eigh(np.zeros(shape))
    assert (values.shape, vectors.shape) == (shape[:-1], shape)


@pytest.mark.parametrize("dtype", [bool, np.int8, ">f8", np.float16, np.float32, object])
def test_any_real_type_is_solved_in_float64(backend, dtype):
    values = eigh(np.array([[1, 1], [1, 0]]).astype(dtype)).eigenvalues
    assert np.abs(values - (1 + np.array([-1, 1]) * 5**0.5) / 2).max() <= 4 * EPS


@pytest.mark.parametrize("n", [3, 40])
@pytest.mark.parametrize(("value", "cause"), [(np.nan, "NaN"), (np.inf, "inf"), (-np.inf, "inf")])
def test_a_non_finite_entry_anywhere_is_refused(backend, n, value, cause):
    for place in (0, 0), (n - 1, n - 1), (0, n - 1), (n - 1, 1):
        stack = np.ones((2, n, n))
        stack[1][place] = value
        with pytest.raises(np.linalg.LinAlgError, match=cause):
            eigh(stack)


@pytest.mark.parametrize("scale", [1e-300, 1, 1e308])
def test_asymmetry_is_refused_at_any_scale(backend, scale):
    with pytest.raises(np.linalg.LinAlgError, match="not symmetric"):
        eigh([np.eye(2), np.array([[1, 1], [-1, 1]]) * scale])


def test_asymmetry_from_rounding_is_averaged(backend):
    assert eigh(np.array([[0, 1], [1 + 2**-20, 0]], np.float32)).eigenvalues[1] == 1 + 2**-21


def test_eigenvalues_past_the_largest_float_are_refused(backend):
    with pytest.raises(ValueError, match="overflow"):
        eigh(np.full((3, 3), 1e308))


@pytest.mark.parametrize(
    ("a", "cause"),
    [(np.ones(3), "square"), (np.ones((2, 3)), "square"), (np.eye(2) * 1j, "real")],
)
def test_other_bad_input_names_the_cause(a, cause):
    with pytest.raises(ValueError, match=cause):
        eigh(a)


@pytest.mark.parametrize("n", [4, 30])
def test_failure_to_converge_raises(backend, monkeypatch, n):
    x = np.random.default_rng(0).normal(size=(2 * n, n))
    graded = x * np.geomspace(1e-30, 1, n)  # so that the preconditioner leaves work to do
    monkeypatch.setattr(eigen, "MAX_SWEEPS", 1)
    for call in partial(eigh, graded.T @ graded), partial(PCA(svd_solver="jacobi").fit, x):
        with pytest.raises(ConvergenceError, match="did not converge"):
            call()


@given(symmetric_matrices())
def test_eigvalsh_gives_the_values_of_eigh(backend, a):
    expected = eigh(a).eigenvalues
    for found in eigvalsh(a), eigvalsh([a] * 9)[8]:
        assert np.abs(found - expected).max() <= 8 * len(a) * EPS * np.abs(expected).max()


@pytest.mark.parametrize("n", [40, 333])
def test_eigvalsh_on_large_and_graded_matrices(compiled_backend, n):
    x = np.random.default_rng(0).normal(size=(2 * n, n))
    a = x[:n] + x[:n].T
    np.testing.assert_allclose(eigvalsh(a), np.linalg.eigvalsh(a), rtol=0, atol=n * n * EPS)
    x *= np.geomspace(1e-20, 1, n)
    np.testing.assert_allclose(eigvalsh(x.T @ x), eigh(x.T @ x).eigenvalues, rtol=1e-13)


@pytest.mark.parametrize("triangle", ["L", "U", "u"])
def test_uplo_reads_one_triangle(triangle):
    a = np.random.default_rng(0).normal(size=(3, 9, 9))
    expected = np.linalg.eigvalsh(a, triangle)
    a[(slice(None), 0, 5) if triangle == "L" else (slice(None), 5, 0)] = np.nan
    np.testing.assert_allclose(eigvalsh(a, triangle), expected, atol=1e-14)
    np.testing.assert_allclose(eigh(a, UPLO=triangle).eigenvalues, expected, atol=1e-14)
    with pytest.raises(ValueError, match="UPLO"):
        eigh(a, "both")


def test_a_product_made_in_float32_counts_as_symmetric():
    x = np.random.default_rng(0).normal(size=(500, 30)).astype(np.float32)
    a = ((x.T * np.abs(x[:, 0])) @ x).astype(float)
    assert (a != a.T).any()
    np.testing.assert_allclose(eigh(a).eigenvalues, np.linalg.eigvalsh(a), rtol=1e-5)
