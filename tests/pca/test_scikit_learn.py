"""What programs written for scikit-learn's PCA expect: names, frames, likelihoods and errors."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose
from scipy import io, sparse, stats
from sklearn import decomposition, exceptions
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.utils import estimator_checks

import pcaface
from pcaface import PCA, Eigenfaces, plot
from pcaface.synthetic import make_faces

RNG = np.random.default_rng(0)
X = RNG.normal(size=(40, 6)) @ RNG.normal(size=(6, 6)) + 3
TABLE = pd.DataFrame(X, index=range(100, 140), columns=list("abcdef"))


def test_every_parameter_is_accepted_and_the_input_is_left_alone(tmp_path):
    options = decomposition.PCA(2, copy=False, random_state=np.random.RandomState(0)).get_params()
    x = X.copy()
    pca = PCA(**options).fit(x)
    assert np.array_equal(x, X)
    assert np.array_equal(pca.components_, PCA(2).fit(X).components_)
    pca.save(tmp_path / "pca.npz")
    assert pcaface.load(tmp_path / "pca.npz").n_components == 2


@pytest.mark.parametrize(
    "check",
    [
        "dataframe_column_names_consistency",
        "transformer_get_feature_names_out",
        "transformer_get_feature_names_out_pandas",
        "set_output_transform",
    ],
)
def test_the_checks_that_check_estimator_leaves_out(check):
    getattr(estimator_checks, f"check_{check}")("PCA", PCA())


def test_names_are_saved_and_arrays_count_by_position(tmp_path):
    PCA(2).fit(TABLE).save(tmp_path / "pca.npz")
    pca = pcaface.load(tmp_path / "pca.npz")
    assert pca.feature_names_in_.tolist() == list("abcdef")
    assert np.array_equal(pca.transform(X), pca.transform(TABLE))
    with pytest.raises(ValueError, match="same order"):
        pca.reconstruction_error(TABLE.iloc[:, ::-1])
    assert not hasattr(pca.fit(X), "feature_names_in_")


@pytest.mark.parametrize("names", [range(6), range(2020, 2026), ["a", 1, 2.5, "d", ("e", 1), 5]])
def test_columns_in_another_order_are_refused_whatever_their_names(names):
    table = pd.DataFrame(X, columns=list(names))
    with pytest.raises(ValueError, match="same order"):
        PCA(2).fit(table).transform(table.iloc[:, ::-1])


def test_pandas_output_by_choice_or_by_the_global_setting():
    pipeline = make_pipeline(StandardScaler(), PCA(2)).set_output(transform="pandas")
    frame = clone(pipeline).fit_transform(TABLE)
    assert frame.columns.tolist() == ["pca0", "pca1"]
    assert frame.index.equals(TABLE.index)
    pca = PCA(2).fit(TABLE)
    with sklearn.config_context(transform_output="pandas"):
        frame = pca.transform(TABLE)
        assert type(clone(pca).set_output(transform="default").fit_transform(X)) is np.ndarray
        assert plot.reconstruction(PCA(2).fit(X.reshape(40, 2, 3)), X[0].reshape(2, 3)).axes
    assert np.array_equal(frame.to_numpy(), pca.transform(X))
    with pytest.raises(ValueError, match="same order"):
        pca.inverse_transform(frame[["pca1", "pca0"]])
    with pytest.raises(ValueError, match="one of default, pandas, polars"):
        pca.set_output(transform="excel")


@pytest.mark.parametrize("x", [X, X[:5], X.T], ids=["tall", "nearly square", "wide"])
@pytest.mark.parametrize("k", [1, 3, 0.8])
def test_the_likelihood_is_that_of_scikit_learn(backend, x, k):
    ours, theirs = PCA(k).fit(x), decomposition.PCA(k, svd_solver="full").fit(x)
    assert ours.noise_variance_ == pytest.approx(theirs.noise_variance_, rel=1e-11)
    assert_allclose(ours.get_covariance(), theirs.get_covariance(), atol=1e-11)
    assert_allclose(ours.get_precision(), theirs.get_precision(), atol=1e-10)
    assert_allclose(ours.score_samples(x + 1), theirs.score_samples(x + 1), rtol=1e-10)
    assert ours.score(x) == pytest.approx(theirs.score(x), rel=1e-10)


@pytest.mark.parametrize("whiten", [False, True])
def test_every_component_gives_the_gaussian_of_the_samples(whiten):
    pca, gaussian = PCA(whiten=whiten).fit(X), stats.multivariate_normal(X.mean(0), np.cov(X.T))
    assert pca.noise_variance_ == 0
    assert_allclose(pca.get_covariance(), gaussian.cov, atol=1e-12)
    assert_allclose(pca.get_precision() @ gaussian.cov, np.eye(6), atol=1e-11)
    assert_allclose(pca.score_samples(X), gaussian.logpdf(X), rtol=1e-11)


@pytest.mark.parametrize("k", [None, 4])
def test_a_singular_covariance_has_scores_but_no_precision(k):
    pca = PCA(k).fit(X[:4])
    assert pca.score(X[:4]) > 0 > -1e9 > pca.score(X[4:]) > -np.inf
    with pytest.raises(np.linalg.LinAlgError, match=r"singular.*fewer than 3"):
        pca.get_precision()


def test_a_file_of_the_first_release_gets_its_noise_variance():
    pca = pcaface.load(Path(__file__).parents[1] / "models/v1/pca.npz")
    total = pca.explained_variance_[0] / pca.explained_variance_ratio_[0]
    left_out = min(pca.n_samples_, pca.n_features_in_) - pca.n_components_
    assert pca.noise_variance_ == pytest.approx((total - pca.explained_variance_.sum()) / left_out)


@pytest.mark.parametrize("seed", range(20))
def test_the_most_likely_count_is_that_of_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rng.integers(20, 200), 15)) * (1 + 3 * rng.random(15) ** 3)
    ours, theirs = PCA("mle").fit(x), decomposition.PCA("mle").fit(x)
    assert ours.n_components_ == theirs.n_components_
    assert ours.noise_variance_ == pytest.approx(theirs.noise_variance_, rel=1e-11)


def test_the_most_likely_count_at_the_edges(tmp_path):
    assert PCA("mle").fit(X[:, [0, 1, 2, 0, 1]] * 1e-12).n_components_ == 3
    assert PCA("mle").fit(np.r_[np.eye(5), -np.eye(5)]).n_components_ in range(1, 5)
    PCA("mle").partial_fit(X).save(tmp_path / "pca.npz")
    assert pcaface.load(tmp_path / "pca.npz").n_components_ == PCA("mle").fit(X).n_components_ < 6
    with pytest.raises(ValueError, match="n_samples >= n_features"):
        PCA("mle").fit(X.T)


@pytest.mark.parametrize("model", [PCA(), Eigenfaces()], ids=repr)
def test_the_unfitted_error_belongs_to_both_libraries(model):
    with pytest.raises(exceptions.NotFittedError) as caught:
        model.transform(X)
    for error in caught.value, pickle.loads(pickle.dumps(caught.value)):
        assert isinstance(error, pcaface.NotFittedError)
        assert isinstance(error, exceptions.NotFittedError)
        assert "call fit first" in str(error)


@pytest.mark.parametrize("model", [PCA(3), Eigenfaces(10)], ids=repr)
def test_metadata_routing_changes_no_score(model):
    faces = make_faces(4, size=(20, 16))
    task = make_pipeline(FunctionTransformer(), model), faces.images, faces.labels
    expected = cross_val_score(*task, cv=2, error_score="raise")
    with sklearn.config_context(enable_metadata_routing=True):
        assert np.array_equal(cross_val_score(*task, cv=2, error_score="raise"), expected)


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.coo_matrix])
def test_sparse_input_is_refused_with_the_remedy(kind):
    for call in PCA().fit, PCA().partial_fit, PCA().fit(X).transform, PCA().fit(X).score:
        with pytest.raises(TypeError, match=r"sparse.*toarray"):
            call(kind(X))


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.uint16])
@pytest.mark.parametrize(
    "call",
    [
        lambda a: PCA(2).fit_transform(a),
        lambda a: PCA(2).partial_fit(a[:5]).inverse_transform(a[:, :2]),
        lambda a: pcaface.eigh(a.T).eigenvalues,
        lambda a: pcaface.jacobi(a.T).eigenvalues,
        lambda a: pcaface.sqeuclidean(a, a),
        lambda a: pcaface.nearest(a, a)[1],
        lambda a: pcaface.wavelet.dwt2(a, "haar")[0],
    ],
)
def test_arrays_from_a_mat_file(tmp_path, call, dtype):
    a = np.abs(100 * X @ X.T).astype(dtype, order="F")
    io.savemat(tmp_path / "a.mat", {"a": a})
    assert np.array_equal(call(io.loadmat(tmp_path / "a.mat")["a"]), call(a))
