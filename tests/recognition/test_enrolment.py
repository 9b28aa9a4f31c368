"""Enrolling, removing, failing, saving and sharing never leave a recogniser half changed."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from recognisers import CLASSIC, METHODS, whole_pictures

import pcaface
from pcaface import Eigenfaces, FaceRecognizer, Fisherfaces, _backend
from pcaface._archive import read_archive, write_archive
from pcaface.recognition.classic import method
from pcaface.synthetic import make_faces

FACES = make_faces(people=14, size=(30, 30))
IMAGES, LABELS = FACES.images[::2], np.array(FACES.labels[::2])  # six of each person
PROBES, PROBE_LABELS = FACES.images[1::2], np.array(FACES.labels[1::2])


@pytest.fixture(params=METHODS)
def model(request):
    """Fitted on the first ten people."""
    return request.param().fit(IMAGES[:60], LABELS[:60])


def verdicts(model):
    matches = model.identify(PROBES)
    return list(matches), matches.threshold, matches.face_threshold, matches.calibration


def test_an_enrolled_person_is_known_and_a_removed_one_is_not(model):
    assert model.enroll(IMAGES[60:66], "new").identify(IMAGES[60:66]).label.tolist() == ["new"] * 6
    assert model.predict(PROBES[60:66]).tolist().count("new") > 3
    matches = model.remove("new").remove(LABELS[0]).identify(IMAGES, top=20)
    assert set(matches.candidates.ravel()) == set(model.classes_) == set(LABELS[6:60])
    np.testing.assert_array_equal(model.labels_[matches.candidate_indices], matches.candidates)
    with pytest.raises(ValueError, match="nobody is enrolled with the label 'new'"):
        model.remove("new")


def test_everyone_can_be_removed_and_others_enrolled(model):
    for label in model.classes_:
        model.remove(label)
    with pytest.raises(ValueError, match="nobody is enrolled"):
        model.identify(PROBES)
    assert model.enroll(IMAGES[60:], LABELS[60:]).score(IMAGES[60:], LABELS[60:]) == 1


@pytest.mark.parametrize("model", CLASSIC, indirect=True)
def test_updated_stranger_distances_equal_a_fresh_search(model, monkeypatch):
    monkeypatch.setattr(method, "SMALL_GALLERY", 0)  # as in a large gallery, never learn anew
    monkeypatch.setattr(method, "STALE_SHARE", 1)
    model.calibrate(IMAGES[72:])
    for change in [
        lambda: model.enroll(IMAGES[60:63], "new"),
        lambda: model.enroll(PROBES[[61, 0, 70, 30]], ["new", LABELS[0], "newer", LABELS[0]]),
        lambda: model.remove(LABELS[18]),
        lambda: model.remove("new"),
    ]:
        state = change()._fitted
        vectors, owners, distances = state.impostors
        np.testing.assert_array_equal(distances, state.gallery.nearest_other(vectors, owners))


@pytest.mark.parametrize("make", [FaceRecognizer, whole_pictures])
def test_a_small_face_recognizer_grows_into_the_model_that_a_fit_gives(make):
    grown = make().fit(IMAGES[:6], LABELS[:6]).calibrate(IMAGES[72:])
    for start in range(6, 72, 6):
        grown.enroll(IMAGES[start : start + 6], LABELS[start])
    whole = make().fit(IMAGES[:72], LABELS[:72]).calibrate(IMAGES[72:])
    ours, theirs = grown.identify(PROBES), whole.identify(PROBES)
    np.testing.assert_allclose(ours.distance, theirs.distance, atol=1e-4)  # float32, 11 times over
    assert ours.threshold == pytest.approx(theirs.threshold, abs=1e-4)


def test_a_removed_person_leaves_no_label_or_vector(model, tmp_path):
    state = model.enroll(IMAGES[60:66], "Zebedee")._fitted
    if model.finds_faces_:
        kept = [*state.gallery.faces["identity"][60:], state.gallery.templates["identity"][10]]
        vectors = [*kept, *np.array(kept, np.float16), *model.pictures_[60:]]
    else:
        impostors = state.impostors.vectors[state.impostors.owners == 10]
        vectors = [*state.gallery.vectors[60:], *impostors]
    model.remove("Zebedee").save(tmp_path / "model")
    for contents in (tmp_path / "model").read_bytes(), pickle.dumps(model):
        assert b"Zebedee" not in contents
        assert not any(vector.tobytes() in contents for vector in vectors)


def test_copies_do_not_share_what_they_enrol(model):
    model.enroll(PROBES[0], LABELS[0]).enroll(PROBES[1], LABELS[1])
    twin = copy.copy(model)
    expected = verdicts(model.enroll(PROBES[6], LABELS[6]))
    twin.enroll(PROBES[12], LABELS[12])
    assert verdicts(model) == expected


@pytest.mark.parametrize("call", ["fit", "enroll"])
@pytest.mark.slow
def test_an_interruption_at_any_point_changes_nothing(model, call, monkeypatch):
    kernel = "dot_products" if model.finds_faces_ else "product"
    before, product, calls_left = verdicts(model), getattr(_backend.kernels, kernel), 0

    def interrupted(*arguments, **options):
        nonlocal calls_left
        if (calls_left := calls_left - 1) == 0:
            raise KeyboardInterrupt
        product(*arguments, **options)

    monkeypatch.setattr(_backend.kernels, kernel, interrupted)
    for point in (2**power for power in range(20)):
        calls_left = point
        try:
            getattr(model, call)(IMAGES[60:], LABELS[60:])
        except KeyboardInterrupt:
            assert verdicts(model) == before
        else:
            break
    assert point > 2


def test_refused_input_and_later_edits_of_the_input_change_nothing(model):
    images = IMAGES[60:].astype(float)
    before = verdicts(model.enroll(images, LABELS[60:]))
    np.testing.assert_array_equal(images, IMAGES[60:])
    images[-1, 0, 0] = np.nan
    for call in model.fit, model.enroll:
        with pytest.raises(ValueError, match="NaN"):
            call(images, LABELS[60:])
        with pytest.raises(TypeError, match="label"):
            call(IMAGES[:2], ["fine", None])
    assert verdicts(model) == before


@pytest.mark.slow
def test_threads_share_one_model_and_no_enrolment_is_lost(model, threads):
    expected = verdicts(model)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(verdicts, [model] * 8)) == [expected] * 8
        reading = [pool.submit(verdicts, model) for _ in range(4)]
        list(pool.map(model.enroll, IMAGES[60:72], range(12)))
    assert all(len(future.result()[0]) == len(PROBES) for future in reading)
    assert model.predict(IMAGES[60:72]).tolist() == list(range(12))
    threads(1)
    assert verdicts(type(model)(**model.get_params()).fit(IMAGES[:60], LABELS[:60])) == expected


def test_saving_and_pickling_are_exact_and_enrolment_goes_on(model, tmp_path):
    model.enroll(IMAGES[60:66], 7).remove(LABELS[0]).calibrate(IMAGES[72:]).enroll(PROBES[60], 7)
    model.save(tmp_path / "model")
    copies = [pcaface.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))]
    assert [verdicts(other) for other in copies] == [verdicts(model)] * 2
    grown = [verdicts(other.enroll(IMAGES[66:72], "next")) for other in [*copies, model]]
    assert grown[0] == grown[1] == grown[2]


def test_a_saved_model_keeps_its_own_wavelet_and_the_settings_of_its_fit(tmp_path):
    custom = SimpleNamespace(filter_bank=pcaface.wavelet.filter_bank("db2"))
    model = Eigenfaces(9, wavelet=custom, metric="cosine", skip=1).fit(IMAGES, LABELS)
    expected = verdicts(model)
    model.set_params(level=2, metric="euclidean", skip=0).save(tmp_path / "model")
    loaded = pcaface.load(tmp_path / "model")
    assert verdicts(loaded) == verdicts(model) == expected
    assert verdicts(loaded.fit(IMAGES, LABELS)) == verdicts(model.fit(IMAGES, LABELS))


@pytest.mark.slow
def test_a_file_with_any_entry_missing_or_misshapen_is_refused(model, tmp_path):
    model.save(tmp_path / "model")
    saved = read_archive(tmp_path / "model")
    for name, value in saved.entries.items():
        damaged = [None, value[..., :-1] if np.ndim(value) == 2 else "text"]
        for entry in damaged:
            entries = {**saved.entries, name: entry}
            write_archive(tmp_path / "damaged", saved.kind, saved.parameters, entries)
            with pytest.raises(pcaface.ModelFileError):
                pcaface.load(tmp_path / "damaged")


@pytest.mark.slow
def test_scikit_learn_can_clone_chain_search_and_score(model):
    pytest.importorskip("sklearn")
    from sklearn.base import clone
    from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer

    assert repr(clone(model)) == repr(model)
    assert not hasattr(clone(model), "classes_")
    splits = list(StratifiedKFold(3).split(IMAGES, LABELS))
    accuracy = pcaface.evaluate(model, IMAGES, LABELS, splits).accuracy
    pipeline = make_pipeline(FunctionTransformer(lambda images: images / 255), clone(model))
    for estimator in model, pipeline:
        scores = cross_val_score(estimator, IMAGES, LABELS, cv=3, scoring="accuracy")
        assert scores.mean() == pytest.approx(accuracy)
    search = GridSearchCV(model, {"image_shape": [(30, 30)]}, cv=3, error_score="raise")
    assert search.fit(IMAGES.reshape(-1, 900), LABELS).best_score_ == pytest.approx(accuracy)


@pytest.mark.parametrize("linear", [Eigenfaces, Fisherfaces])
def test_the_linear_methods_take_plain_rows_from_a_pipeline(linear):
    pipeline = pytest.importorskip("sklearn.pipeline").make_pipeline(pcaface.PCA(30), linear())
    assert pipeline.fit(IMAGES, LABELS).score(IMAGES, LABELS) == 1
