"""What PCA accepts, what it refuses, and how it fits into scikit-learn."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.decomposition import PCA as ScikitPCA
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from pcaface import PCA, NotFittedError, _memory
from pcaface.synthetic import make_faces

IMAGES = np.random.default_rng(0).integers(0, 256, (12, 6, 5), np.uint8)


def spoilt(value, shape):
    x = np.random.default_rng(0).normal(size=shape)
    x[-1, -1] = value
    return x


def unaligned(x):
    copy = np.zeros(x.nbytes + 1, np.uint8)[1:].view(x.dtype).reshape(x.shape)
    copy[:] = x
    return copy


def read_only(x):
    x = x.copy()
    x.flags.writeable = False
    return x


@pytest.mark.parametrize(
    ("x", "cause"),
    [
        (spoilt(np.nan, (3, 9)), "NaN"),
        (spoilt(np.nan, (9, 3)), "NaN"),
        (spoilt(np.inf, (3, 9)), "infinity"),
        (spoilt(-np.inf, (9, 3)), "infinity"),
        (spoilt(1e200, (3, 9)), "overflow"),
        (spoilt(1e200, (9, 3)), "overflow"),
        ([], "no samples"),
        (np.empty((0, 4)), "no samples"),
        (IMAGES[:1], "1 sample"),
        (np.full((5, 4, 4), 7, np.uint8), "constant"),
        (np.full((5, 40), 0.1), "constant"),
        (np.full((70, 4), 0.1), "constant"),
        ([np.ones((2, 3)), np.ones((2, 3)), np.ones((3, 2))], r"mixes sizes.*item 2.*\(3, 2\)"),
        (np.ones(5), "Reshape"),
        (np.ones((5, 4, 4, 3)), "colour"),
        (np.ma.masked_equal(IMAGES, IMAGES[0, 0, 0]), "masked"),
    ],
)
def test_bad_samples_name_the_cause_and_leave_the_model(backend, x, cause):
    pca = PCA().fit(IMAGES)
    before = pca.transform(IMAGES)
    with pytest.raises(ValueError, match=cause):
        pca.fit(x)
    assert np.array_equal(pca.transform(IMAGES), before)


@pytest.mark.parametrize("method", ["transform", "reconstruction_error"])
@pytest.mark.parametrize(
    ("x", "cause"),
    [
        (np.ones((2, 31)), "31 features.*30"),
        (IMAGES.swapaxes(1, 2), r"\(5, 6\).*\(6, 5\)"),
        (spoilt(np.nan, (2, 30)), "NaN"),
        (spoilt(np.inf, (2, 30)), "infinity"),
    ],
)
def test_bad_probes_name_the_cause(backend, method, x, cause):
    with pytest.raises(ValueError, match=cause):
        getattr(PCA(3).fit(IMAGES), method)(x)


@pytest.mark.parametrize("k", [0, -1, 1.5, 0.0, "all", True, np.nan])
def test_a_bad_number_of_components_is_refused(k):
    with pytest.raises(ValueError, match="n_components must be"):
        PCA(k).fit(IMAGES)


def test_too_many_components_names_the_largest():
    with pytest.raises(ValueError, match="largest possible is 12"):
        PCA(13).fit(IMAGES)
    with pytest.raises(ValueError, match="at most 3"):
        PCA(3).fit(IMAGES).inverse_transform(np.ones((1, 4)))


@pytest.mark.parametrize(("value", "cause"), [(np.nan, "NaN"), (1.7e308, "overflow")])
@pytest.mark.parametrize("whiten", [False, True])
def test_bad_coefficients_name_the_cause(backend, value, cause, whiten):
    pca = PCA(whiten=whiten).fit([[9, 9], [-9, -9], [3, -3], [-3, 3]])
    with pytest.raises(ValueError, match=cause):
        pca.inverse_transform([[value, value]])


def test_an_unfitted_model_says_so():
    with pytest.raises(NotFittedError):
        PCA().transform(IMAGES)
    assert not hasattr(PCA(), "components_")


def test_a_fit_that_cannot_fit_in_memory_is_refused_at_once():
    huge = np.broadcast_to(np.uint8(1), (3_000_000, 1000, 1000))
    with pytest.raises(MemoryError, match=r"1,000,000 x 1,000,000 matrix takes .* GB.*wavelet"):
        PCA(10).fit(huge)
    assert _memory.memory_size() > 2**26


@pytest.mark.parametrize(
    "change",
    [
        np.asfortranarray,
        read_only,
        unaligned,
        lambda x: x.astype(x.dtype.newbyteorder()),
        lambda x: np.repeat(x, 2, axis=1)[:, ::2],
        lambda x: x[::-1].copy()[::-1],
        lambda x: x.tolist(),
    ],
)
@pytest.mark.parametrize("scale", [1, 257, 1 / 255])
@pytest.mark.parametrize("shape", [(12, 30), (30, 12)])
def test_layout_changes_nothing(backend, change, scale, shape):
    x = IMAGES.reshape(shape) * (np.uint16(scale) if scale > 1 else scale)
    expected, found = PCA(4).fit_transform(x), PCA(4).fit_transform(change(x))
    if backend == "reference":  # NumPy's own sums depend on the layout
        np.testing.assert_allclose(found, expected, atol=1e-11 * x.max())
    else:
        assert np.array_equal(found, expected)


@pytest.mark.parametrize("dtype", [np.int64, np.uint16, np.float32, np.float64])
def test_whole_numbers_take_the_exact_path_in_any_type(backend, dtype):
    x = IMAGES.astype(dtype)
    assert np.array_equal(PCA().fit(x).components_, PCA().fit(IMAGES).components_)
    assert np.array_equal(x, IMAGES)


def test_one_image_is_one_sample():
    pca = PCA(3).fit(IMAGES)
    assert np.array_equal(pca.transform(IMAGES[4]), pca.transform(IMAGES)[4:5])


@pytest.mark.parametrize("whiten", [False, True])
def test_results_are_those_of_scikit_learn(whiten):
    x = IMAGES.reshape(12, -1)
    ours, theirs = PCA(6, whiten=whiten).fit(x), ScikitPCA(6, whiten=whiten).fit(x)
    for name in "mean_ components_ explained_variance_ explained_variance_ratio_".split():  # noqa: SIM905
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-9)
    np.testing.assert_allclose(ours.transform(x), theirs.transform(x), atol=1e-9)


@pytest.mark.filterwarnings("ignore:Estimator PCA does not inherit")
@pytest.mark.parametrize("pca", [PCA(), PCA(2, whiten=True), PCA(center=False)], ids=repr)
def test_scikit_learn_estimator_checks(pca):
    results = check_estimator(pca, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_grid_search_over_a_pipeline():
    faces = make_faces()
    pipeline = make_pipeline(clone(PCA(whiten=True)), KNeighborsClassifier(1))
    search = GridSearchCV(pipeline, {"pca__n_components": [1, 30]}, cv=2)
    assert search.fit(faces.images, faces.labels).best_params_ == {"pca__n_components": 30}
