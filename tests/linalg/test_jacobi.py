"""What `jacobi` records on its way, and that `PCA` can leave all the work to it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import (
    EPS,
    generators,
    is_oriented,
    lapack_ratios,
    orthonormality_error,
    random_orthogonal,
    small_sizes,
    symmetric_matrices,
)

import pcaface
from pcaface import PCA, Eigenfaces, _backend, jacobi
from pcaface.reference.kernels import cholesky
from pcaface.synthetic import make_faces


def with_spectrum(rng, values):
    q = random_orthogonal(rng, len(values))
    return q * values @ q.T


def rounding(a):
    return 20 * len(a) * EPS * np.abs(np.linalg.eigvalsh(a)).max()


def off_norm(a):
    return np.linalg.norm(a - np.diag(a.diagonal()))


@given(symmetric_matrices())
def test_the_off_diagonal_norm_never_rises(backend, a):
    result, n = jacobi(a), len(a)
    assert result.converged
    assert len(result.off_norms) == len(result.rotations) + 1
    assert (np.diff(result.off_norms) <= rounding(a)).all()
    assert result.off_norms[-1] <= n * rounding(a)
    assert ((result.rotations >= 0) & (result.rotations <= n * (n - 1) // 2)).all()


@given(symmetric_matrices(), st.integers(0, 4))
def test_a_stopped_iteration_keeps_the_trace_and_the_norm(backend, a, sweeps):
    """Rotations only move squares onto the diagonal, so the record can be checked from outside."""
    a = a / (np.abs(a).max() or 1)
    whole, part = jacobi(a), jacobi(a, max_sweeps=sweeps)
    assert len(part.rotations) <= sweeps
    assert abs(part.eigenvalues.sum() - a.trace()) <= len(a) * rounding(a)
    squares = np.sum(part.eigenvalues**2) + part.off_norms[-1] ** 2
    assert abs(squares - np.sum(a**2)) <= rounding(a) * np.sum(a**2) ** 0.5 * len(a)
    assert np.abs(part.off_norms - whole.off_norms[: len(part.off_norms)]).max() <= rounding(a)
    assert orthonormality_error(part.eigenvectors) < 1e-13
    assert is_oriented(part.eigenvectors.T)


@given(small_sizes, generators)
def test_the_record_starts_at_the_cholesky_factor(backend, n, rng):
    a = with_spectrum(rng, rng.uniform(1, 9, n))
    factor = cholesky(a, 0, n)
    assert np.abs(factor.T @ factor - a).max() <= rounding(a)
    assert abs(jacobi(a).off_norms[0] - off_norm(factor @ factor.T)) <= rounding(a)


@given(st.sampled_from([5, 8, 17, 33]), generators, st.sampled_from([0, -10]))
def test_the_tail_is_quadratic(backend, n, rng, lowest):
    """Wilkinson's bound (1962), for eigenvalues at least 1 apart: a sweep squares the norm."""
    a = with_spectrum(rng, lowest + np.arange(1.0, n + 1))
    norms = jacobi(a).off_norms
    tail = norms[:-1] < 0.25
    assert (norms[1:][tail] <= norms[:-1][tail] ** 2 + rounding(a)).all()
    assert 2 <= np.count_nonzero(tail) <= 5


@pytest.mark.parametrize("n", [20, 100])
def test_the_sweep_limit_gives_a_partial_result(backend, n):
    n = min(n, 30) if backend == "reference" else n
    a = with_spectrum(np.random.default_rng(0), np.arange(1.0, n + 1))
    whole = jacobi(a)
    assert whole.rotations[0] == n * (n - 1) // 2  # no preconditioner has done the work
    for sweeps in 0, 1, 3:
        part = jacobi(a, max_sweeps=sweeps)
        assert part.converged is False
        assert part.rotations.tolist() == whole.rotations[:sweeps].tolist()
        assert np.abs(part.eigenvalues - whole.eigenvalues).max() > 1e3 * rounding(a)
        assert np.linalg.norm(part.eigenvalues - whole.eigenvalues) <= part.off_norms[-1]
    assert jacobi(a, max_sweeps=len(whole.rotations)).converged


@pytest.mark.parametrize("tol", [1e-2, 1e-5, 1e-10])
def test_a_looser_tolerance_takes_fewer_rotations(backend, tol):
    a = with_spectrum(np.random.default_rng(0), np.arange(1.0, 31))
    rough = jacobi(a, tol=tol)
    assert rough.converged
    assert rough.rotations.sum() < jacobi(a).rotations.sum()
    assert rough.off_norms[-1] <= tol * a.trace()
    assert orthonormality_error(rough.eigenvectors) < 1e-13


@pytest.mark.parametrize("diagonal", [[], [-3], [0, 0], [4, -1, 0, 9]])
def test_a_diagonal_matrix_needs_no_rotation(backend, diagonal):
    result = jacobi(np.diag(diagonal))
    assert result.converged
    assert (result.rotations.sum(), result.off_norms.max()) == (0, 0)
    np.testing.assert_allclose(result.eigenvalues, sorted(diagonal), rtol=0, atol=40 * EPS)


@pytest.mark.parametrize(
    ("a", "options", "cause"),
    [
        (np.ones((2, 3, 3)), {}, "one matrix"),
        ([[1, 2], [3, 4]], {}, "not symmetric"),
        ([[np.nan]], {}, "NaN"),
        (np.full((3, 3), 1e308), {}, "overflow"),
        *((np.eye(2), {"tol": tol}, "tol must") for tol in (0, -1, 1, np.nan, "small", True)),
        *((np.eye(2), {"max_sweeps": most}, "max_sweeps must") for most in (-1, 2.0, True, None)),
    ],
)
def test_bad_input_names_the_cause(a, options, cause):
    with pytest.raises(ValueError, match=cause):
        jacobi(a, **options)


def test_the_gram_matrix_of_real_faces(compiled_backend, orl):
    x = orl.images.reshape(400, -1) - orl.images.reshape(400, -1).mean(axis=0)
    result = jacobi(x @ x.T)
    assert 7 <= len(result.rotations) <= 11
    assert result.eigenvalues[-1] / 399 == pytest.approx(2823910.064, rel=5e-10)


@pytest.fixture
def plain_solves(monkeypatch):
    """The orders of the matrices that are given to `jacobi`."""
    solve, orders = _backend.kernels.jacobi, []

    def spy(matrix, *rest):
        orders.append(len(matrix))
        return solve(matrix, *rest)

    monkeypatch.setattr(_backend.kernels, "jacobi", spy)
    return orders


LARGE = np.random.default_rng(0).normal(size=(330, 400)) / np.arange(1, 401)


@pytest.mark.parametrize("x", [LARGE, LARGE.T], ids=["Gram", "covariance"])
@pytest.mark.parametrize("way", ["fit", "batches", "saved unsolved", "Dask"])
def test_pca_gives_plain_jacobi_the_whole_matrix(plain_solves, tmp_path, x, way):
    pca = PCA(3, svd_solver="jacobi")
    if way in ("fit", "Dask"):
        pca.fit(x if way == "fit" else pytest.importorskip("dask.array").from_array(x, 100))
    else:
        pca.partial_fit(x[:300]).partial_fit(x[300:])
    if way == "saved unsolved":
        pca.set_params(svd_solver="auto").save(tmp_path / "pca.npz")
        pca = pcaface.load(tmp_path / "pca.npz")
    expected = np.linalg.svd(x - x.mean(axis=0), compute_uv=False)[:3]
    np.testing.assert_allclose(pca.singular_values_, expected, rtol=1e-13)
    assert plain_solves == [330]
    PCA(3).fit(x)
    assert plain_solves == [330]


def test_eigenfaces_use_jacobi_and_keep_its_record(tmp_path):
    faces = make_faces(5, size=(20, 16))
    model = Eigenfaces(10).fit(faces.images, faces.labels)
    rows = faces.images.reshape(60, -1) - faces.images.reshape(60, -1).mean(axis=0)
    expected = jacobi(rows @ rows.T)
    np.testing.assert_allclose(model.convergence_.off_norms[:3], expected.off_norms[:3], rtol=1e-6)
    np.testing.assert_allclose(model.explained_variance_, expected.eigenvalues[:-11:-1] / 59)
    model.save(tmp_path / "a.npz")
    np.testing.assert_equal(pcaface.load(tmp_path / "a.npz").convergence_, model.convergence_)
    assert pcaface.plot.convergence(model.convergence_).axes[0].lines
    many = np.random.default_rng(0).integers(0, 256, (513, 8, 8), np.uint8)
    assert Eigenfaces(3).fit(many, np.arange(513) % 9).convergence_ is None
    assert Eigenfaces(svd_solver="full").fit(faces.images, faces.labels).convergence_ is None


@pytest.mark.parametrize("wavelet", [None, "db2"])
def test_the_distance_from_face_space_is_that_from_the_reconstruction(wavelet):
    faces = make_faces(5, size=(20, 16))
    model = Eigenfaces(10, wavelet=wavelet).fit(faces.images[::2], faces.labels[::2])
    expected = np.square(faces.images - model.reconstruct(faces.images)).sum(axis=(1, 2))
    np.testing.assert_allclose(model.reconstruction_error(faces.images), expected)


@given(symmetric_matrices())
def test_the_textbook_diagonalises_and_its_off_norms_only_fall(a):
    found = pcaface.reference.jacobi(a)
    assert found.converged
    assert max(lapack_ratios(a, found.eigenvalues, found.eigenvectors)) < 20
    size = np.abs(a).max() or 1
    off_norm = np.linalg.norm((a - np.diag(a.diagonal())) / size)
    assert found.off_norms[0] / size == pytest.approx(off_norm)
    assert len(found.off_norms) == len(found.rotations) + 1
    assert (np.diff(found.off_norms) <= len(a) * EPS * size).all()


def test_the_textbook_can_be_plotted_and_refuses_nonsense():
    assert pcaface.plot.convergence(pcaface.reference.jacobi([[2, 1], [1, 3]])).axes[0].lines
    with pytest.raises(ValueError, match="symmetric"):
        pcaface.reference.jacobi([[1, 2], [3, 4]])
    with pytest.raises(ValueError, match="k <= n, d"):
        pcaface.reference.pca(np.eye(3), 4)


def test_eigenfaces_can_choose_plain_jacobi(plain_solves, tmp_path):
    faces = make_faces(5, size=(20, 16))
    Eigenfaces(10, svd_solver="jacobi").fit(faces.images, faces.labels).save(tmp_path / "a.npz")
    assert plain_solves[0] == 60
    assert pcaface.load(tmp_path / "a.npz").svd_solver == "jacobi"


@pytest.mark.parametrize("solver", ["covariance_eigh", "arpack", "randomized"])
def test_the_solvers_of_scikit_learn_mean_auto(solver):
    found, expected = PCA(3, svd_solver=solver).fit(LARGE[:9]), PCA(3).fit(LARGE[:9])
    assert np.array_equal(found.components_, expected.components_)


@pytest.mark.parametrize("solver", ["qr", None, ["jacobi"]])
def test_an_unknown_solver_lists_the_known_ones(solver):
    with pytest.raises(ValueError, match=r"svd_solver must be one of .*jacobi"):
        PCA(svd_solver=solver).fit(LARGE)
