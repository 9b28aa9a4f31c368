"""The matrix families that LAPACK's symmetric eigensolvers are tested on, and harder ones."""

from functools import cache

import mpmath
import numpy as np
import pytest
from strategies import EPS, lapack_ratios, random_orthogonal

from pcaface import eigh

LIMIT = 20  # LAPACK allows itself 60
SMALL, LARGE = [1, 2, 3, 5, 7, 20], [65, 211, 350]
GRADED_SIZES, GRADINGS = [2, 5, 12, 24, 70], ["falling", "rising", "shuffled", "two levels"]
HUGE, TINY = np.sqrt([np.finfo(float).max, np.finfo(float).tiny])


def tridiagonal(diagonal, off_diagonal):
    return np.diag(diagonal) + np.diag(off_diagonal, 1) + np.diag(off_diagonal, -1)


def families(n):
    rng = np.random.default_rng(n)
    q, i = random_orthogonal(rng, n), np.arange(n)
    yield "zero", np.zeros((n, n))
    yield "identity", np.eye(n)
    yield "ones", np.ones((n, n))
    for name, spectrum in {
        "even": np.linspace(1, EPS, n),
        "geometric": np.geomspace(1, EPS, n),
        "clustered at eps": np.where(i == 0, 1, EPS),
        "clustered at 1": np.where(i == n - 1, EPS, 1),
    }.items():
        signed = spectrum * rng.choice([-1, 1], n)
        yield f"{name}, diagonal", np.diag(signed)
        yield f"{name}, rotated", q * signed @ q.T
        yield f"{name}, positive definite", q * spectrum @ q.T
    random = rng.uniform(-1, 1, (n, n))
    random += random.T
    yield "random", random
    yield "banded", np.triu(np.tril(random, n // 4), -(n // 4))
    for scale in HUGE, TINY, HUGE**2 * EPS / n, TINY**2 * n / EPS:
        yield f"random times {scale:.0e}", random * scale
        yield f"definite times {scale:.0e}", q * np.linspace(1, 0.01, n) @ q.T * scale
    yield "low rank and a ridge", random[:, :3] @ random[:, :3].T + 1e-6 * np.eye(n)
    yield "Gaussian kernel", np.exp(-((i[:, None] - i) ** 2) / 100) + 1e-8 * np.eye(n)
    yield "Wilkinson", tridiagonal(np.abs(i - (n - 1) / 2), np.ones(n - 1))
    yield "glued Wilkinson", tridiagonal(np.abs(i % 21 - 10.0), np.where(i[1:] % 21, 1, 1e-14))
    yield "Hilbert", 1 / (i[:, None] + i + 1)


def collection(data_folder):
    paths = sorted((data_folder / "matrices").glob("*.dat"))
    assert paths
    for path in paths:
        _, diagonal, off_diagonal = np.loadtxt(path, skiprows=1).T
        yield path.stem, tridiagonal(diagonal, off_diagonal[:-1])


def failures(solve, matrices):
    ratios = {name: lapack_ratios(a, *solve(a)) for name, a in matrices}
    return {name: pair for name, pair in ratios.items() if not np.max(pair) < LIMIT}


@pytest.mark.parametrize("n", SMALL)
def test_small_families(backend, solve, n):
    assert not failures(solve, families(n))


@pytest.mark.parametrize("n", LARGE)
@pytest.mark.slow
def test_large_families(compiled_backend, solve, n):
    assert not failures(solve, families(n))


@pytest.mark.parametrize("n", [20, *LARGE])
@pytest.mark.slow
def test_families_with_a_small_row_that_sends_them_to_jacobi(compiled_backend, n):
    def bordered(a):
        a = np.pad(a, (0, 1))
        a[-1, -1] = a.diagonal().max() / 100
        return a

    assert not failures(eigh, [(name, bordered(a)) for name, a in families(n)])


@pytest.mark.parametrize("n", [3, 20, 24])
def test_families_as_one_stack(compiled_backend, n):
    stack = np.array([a for _, a in families(n)])
    assert np.max(list(map(lapack_ratios, stack, *eigh(stack), strict=True))) < LIMIT


def test_matrices_that_have_broken_other_solvers(backend, solve, data_folder):
    largest = 70 if backend == "reference" else np.inf
    matrices = [(name, a) for name, a in collection(data_folder) if len(a) <= largest]
    assert not failures(solve, matrices)


@cache
def graded(n, order):
    """D A D with A well conditioned and D spanning 1e20, and its eigenvalues to 80 digits."""
    rng = np.random.default_rng(n)
    q = random_orthogonal(rng, n)
    grades = np.geomspace(1e10, 1e-10, n)
    grades = {
        "falling": grades,
        "rising": grades[::-1],
        "shuffled": rng.permutation(grades),
        "two levels": rng.choice([1e10, 1e-10], n),
    }[order]
    a = q * np.linspace(1, 5, n) @ q.T * np.outer(grades, grades)
    a = (a + a.T) / 2
    with mpmath.workdps(80):
        return a, np.array(sorted(map(float, mpmath.eigsy(mpmath.matrix(a), eigvals_only=True))))


@pytest.mark.parametrize("order", GRADINGS)
@pytest.mark.parametrize("n", GRADED_SIZES)
@pytest.mark.slow
def test_graded_matrices_keep_every_eigenvalue(backend, solve, n, order):
    a, exact = graded(n, order)
    assert np.abs(solve(a)[0] / exact - 1).max() < 1e-13
    if backend != "reference":  # a stack takes another path
        assert np.abs(eigh([a] * 8).eigenvalues / exact - 1).max() < 1e-13


@pytest.mark.parametrize("spread", [31, 33, 1e4])
def test_no_digits_are_lost_where_jacobi_takes_over(compiled_backend, spread):
    rng = np.random.default_rng(0)
    q = random_orthogonal(rng, 30)
    a = q * np.linspace(1, 5, 30) @ q.T
    grades = np.sqrt(rng.choice([1, spread], 30) / a.diagonal())
    a = (a + a.T) / 2 * np.outer(grades, grades)
    with mpmath.workdps(40):
        exact = sorted(map(float, mpmath.eigsy(mpmath.matrix(a), eigvals_only=True)))
    assert np.abs(eigh(a).eigenvalues / exact - 1).max() < 1e-13
