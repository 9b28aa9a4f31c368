"""What scikit-learn, pandas, Dask and NumPy lead a user to expect of any model."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from recognisers import every_method
from sklearn.base import clone
from sklearn.model_selection import cross_validate
from sklearn.utils.estimator_checks import check_transformer_preserve_dtypes

import pcaface
from pcaface import PCA, Eigenfaces, Fisherfaces, wavelet
from pcaface.synthetic import make_faces

TABLE = np.random.default_rng(0).normal(size=(300, 6)) * [5, 4, 3, 2, 1, 0.5]
IMAGES, LABELS, *_ = make_faces(4)


def as_dask_delivers(value):
    """Its arrays come read-only, at any address."""
    buffers = []
    data = pickle.dumps(value, 5, buffer_callback=buffers.append)
    return pickle.loads(data, buffers=[memoryview(b"x" + part.raw())[1:] for part in buffers])


@pytest.mark.parametrize("solver", ["auto", "full"])
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_a_pca_and_its_input_may_be_unaligned(solver, dtype):
    pca = PCA(3, whiten=True, svd_solver=solver, dtype=dtype).fit(TABLE)
    moved, rows = as_dask_delivers((pca, TABLE))
    assert not rows.flags.aligned
    for name in "transform", "reconstruction_error", "score_samples", "fit_transform":
        np.testing.assert_allclose(getattr(moved, name)(rows), getattr(pca, name)(TABLE))
    moved = as_dask_delivers(pca)
    np.testing.assert_allclose(moved.get_precision(), pca.get_precision())
    assert np.allclose(moved.inverse_transform(rows[:, :3]), pca.inverse_transform(TABLE[:, :3]))
    assert np.allclose(moved.partial_fit(rows).components_, pca.partial_fit(TABLE).components_)


@every_method
def test_a_recogniser_may_be_unaligned(method):
    model = method().fit(IMAGES[1:] / 255, LABELS[1:])
    moved, images = as_dask_delivers((model, IMAGES / 255))
    assert list(moved.identify(images)) == list(model.identify(IMAGES / 255))
    assert moved.enroll(images[0], LABELS[0]).remove(LABELS[-1]).predict(images[0]) == LABELS[0]


def test_plain_functions_take_unaligned_arrays():
    gallery, rows, square = as_dask_delivers((pcaface.Gallery(TABLE), TABLE, TABLE.T @ TABLE))
    assert not gallery.nearest(rows)[0].any()
    assert not pcaface.sqeuclidean(rows, rows).diagonal().any()
    assert np.allclose(pcaface.jacobi(square).eigenvalues, pcaface.eigvalsh(square))
    assert np.allclose(wavelet.idwt2(as_dask_delivers(wavelet.dwt2(rows, "db2")), "db2"), TABLE)


def test_coefficients_without_the_first_column_are_refused():
    pca = PCA(3).set_output(transform="pandas").fit(TABLE)
    coefficients = pca.transform(TABLE)
    assert pca.inverse_transform(coefficients.drop(columns="pca2")).shape == TABLE.shape
    for dropped in "pca0", "pca1":
        with pytest.raises(ValueError, match="leading coefficients"):
            pca.inverse_transform(coefficients.drop(columns=dropped))


@pytest.mark.parametrize("names", [np.linspace(400.1, 700.3, 6), pd.date_range("2020", periods=6)])
def test_columns_named_by_other_things_than_strings_count_by_position(names):
    pca = PCA(2).fit(table := pd.DataFrame(TABLE, columns=names))
    assert not hasattr(pca, "feature_names_in_")
    others = table.set_axis(np.linspace(400.1, 700.3, 6, dtype="f4"), axis=1)
    np.testing.assert_array_equal(pca.transform(others), pca.transform(table))
    with pytest.raises(ValueError, match="same order"):
        pca.transform(table.iloc[:, ::-1])
    as_words = PCA(2).fit(table.rename(columns=str))  # as files of format 2 hold them
    with pytest.raises(ValueError, match="same order"):
        as_words.transform(table.iloc[:, ::-1])


def test_paths_get_advice(tmp_path):
    for paths in [tmp_path / "a.png"] * 3, ["a.png", "b.png"]:
        with pytest.raises(TypeError, match="load_faces"):
            PCA().fit(paths)


def test_prepared_pictures_stand_for_the_pictures():
    prepared = pcaface.FaceRecognizer.prepare(IMAGES)
    model = pcaface.FaceRecognizer().fit(prepared, LABELS)
    assert model.score(prepared, LABELS) == model.score(IMAGES, LABELS) == 1
    with pytest.raises(TypeError, match="picture itself"):
        model.identify_all(prepared[0])


@pytest.mark.parametrize("dtype", ["Float64", "Int64", object])
def test_a_missing_value_is_named(dtype):
    table = pd.DataFrame(TABLE).round().astype(dtype)
    table.iloc[3, 2] = pd.NA
    with pytest.raises(ValueError, match=r"missing|NaN"):
        PCA(2).fit(table)


@pytest.mark.parametrize("solver", ["auto", "jacobi", "full"])
def test_signs_do_not_follow_rounding(backend, solver):
    half = np.random.default_rng(0).random((10, 8, 6))
    mirrored = np.concatenate([half, half[..., ::-1]])
    expected = PCA(12).fit(mirrored[::-1] * 3).components_
    assert np.allclose(PCA(12, svd_solver=solver).fit(mirrored).components_, expected)


@pytest.mark.parametrize("kind", [PCA, Eigenfaces, Fisherfaces])
def test_changing_an_attribute_in_place_never_changes_the_model(kind):
    model = kind(2).fit(IMAGES, LABELS)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match="read-only"):
        model.components_ *= -1
    for name in dir(kind):
        value = getattr(model, name, None) if name[0] != "_" and name[-1] == "_" else None
        if isinstance(value, np.ndarray) and value.flags.writeable and value.size:
            value[...] = value.flat[0] * 0
    assert pickle.dumps(model.transform(IMAGES)) == pickle.dumps(
        pickle.loads(before).transform(IMAGES)
    )
    np.testing.assert_array_equal(model.components_, pickle.loads(before).components_)


@pytest.mark.parametrize("n", [20, 50, 3000])
@pytest.mark.parametrize(
    ("scales", "count"), [([5, 4, 1, 1, 1, 1], 2), ([5, 5, 1, 1, 1, 1], 2), ([9, 1, 1, 1], 1)]
)
def test_mle_keeps_what_stands_out_from_exact_ties(n, scales, count):
    rows = np.random.default_rng(0).normal(size=(n, len(scales)))
    assert PCA("mle").fit(np.linalg.qr(rows - rows.mean(axis=0)).Q * scales).n_components_ == count


@pytest.mark.parametrize("kind", [Eigenfaces, Fisherfaces])
def test_the_linear_recognisers_give_frames(kind):
    model = clone(kind(2).set_output(transform="pandas")).fit(IMAGES, LABELS)
    assert list(model.fit_transform(IMAGES, LABELS)) == [
        f"{kind.__name__.lower()}{i}" for i in (0, 1)
    ]
    assert model.score(IMAGES, LABELS) > 0.5


def test_a_score_may_be_weighted():
    model, wrong = Eigenfaces().fit(IMAGES, LABELS), np.where(np.arange(48) < 3, "nobody", LABELS)
    assert model.score(IMAGES, wrong, sample_weight=[15] * 3 + [1] * 45) == 0.5
    for bad in [1, 2], [-1] + [1] * 47:
        with pytest.raises(ValueError, match="48 numbers"):
            model.score(IMAGES, LABELS, bad)
    with sklearn.config_context(enable_metadata_routing=True):
        model.set_score_request(sample_weight=True)
        weights = {"sample_weight": np.ones(48)}
        assert cross_validate(model, IMAGES, LABELS, cv=2, params=weights)["test_score"].min() > 0.5


@every_method
def test_labels_may_be_booleans(method, tmp_path):
    is_first = np.arange(24) < 12
    method().fit(IMAGES[:24], is_first).save(tmp_path / "a.npz")
    found = pcaface.load(tmp_path / "a.npz").predict(IMAGES[:24])
    np.testing.assert_array_equal(found, is_first, strict=True)


def test_float32_is_declared():
    check_transformer_preserve_dtypes("PCA", PCA(dtype="float32"))


@every_method
def test_numpy_may_be_told_to_raise_on_underflow(method):
    with np.errstate(all="raise"):
        model = method().fit(IMAGES[1:], LABELS[1:]).enroll(IMAGES[0], LABELS[0])
        assert model.identify(IMAGES[0])[0].label == LABELS[0]
        assert pcaface.compare(IMAGES[0], IMAGES[1]).same


@pytest.mark.parametrize("scale", [1e-42, 1e-170, 1e-305])
@pytest.mark.parametrize("options", [{}, {"dtype": "float32"}, {"svd_solver": "full"}], ids=str)
def test_tiny_numbers_may_underflow_anywhere(scale, options):
    tiny, images = TABLE * scale, IMAGES * scale
    with np.errstate(all="raise"):
        for pca in PCA(2, **options).fit(tiny.T), PCA(2, **options).partial_fit(tiny.T):
            assert pca.explained_variance_[0] < 1e-70 > pca.reconstruction_error(tiny.T).max()
            assert pca.inverse_transform(pca.transform(tiny.T)).max() < 1e-39
        assert PCA(**options).fit(tiny).get_covariance().max() < 1e-70
        assert pcaface.nearest(tiny, tiny)[1][:, 0].tolist() == list(range(300))
        assert pcaface.eigvalsh(tiny[:6], "L").max() < 1e-39
        assert wavelet.approximation(tiny, "db2").max() < 1e-39
        assert len(pcaface.find_faces(images[0])) <= 1


def test_small_numpy_integers_do_not_overflow():
    shape, small = (np.uint8(250), np.uint8(200)), np.int8
    bands = wavelet.wavedec2(np.ones((250, 200)), "db4", level=small(2))
    assert wavelet.waverec2(bands, "db4", shape=shape).shape == (250, 200)
    assert wavelet.expand(bands[0], "db4", small(2), shape=shape).shape == (250, 200)
    faces = make_faces(small(20), small(8), size=(np.uint8(20), np.uint8(16)))
    rows = faces.images.reshape(160, 320) if len(faces.images) == 160 else faces.images
    model = Eigenfaces(small(100), skip=small(30), image_shape=(small(20), small(16)))
    assert model.fit(rows, faces.labels).identify(rows, top=small(127)).candidates.shape[1] == 20
    assert pcaface.find_faces(IMAGES[0], min_size=small(24))[0].crop(np.uint8(200)).size == 40_000
    assert pcaface.evaluate(Eigenfaces(5), faces.images, faces.labels, folds=small(4)).n_splits == 4
