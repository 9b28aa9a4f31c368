"""Stacks, early stops, `Gallery` and closed forms, each against the plain way."""

import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from strategies import generators

import pcaface
from bench import datasets
from pcaface._tasks import in_runs
from pcaface.filters.smoothing import resized
from pcaface.recognition.classic import gallery, whitening
from pcaface.recognition.classic.regression import onto_span
from pcaface.recognition.encoding import encode_all, encode_main, encode_run
from pcaface.recognition.labels import person_means
from pcaface.synthetic import make_faces

FACES = make_faces(people=24)


@pytest.mark.parametrize("wanted", ["main", "subjects"])
def test_an_encoding_does_not_depend_on_the_other_pictures(wanted):
    crops = FACES.images[::40]
    photos = np.pad(crops, [(0, 0), (30, 30), (70, 10)], "edge")
    photos[1], photos[2, :, :64] = 7, photos[3, :, 70:134]  # no face, and two
    photos[4] = np.pad(photos[4, 5:-5, 5:-5], 5)  # a frame
    pictures = [*crops, *photos, photos[0] / 255, *crops[:2]]
    together = encode_run(pictures, wanted)
    assert [own.tobytes() for own in together] == [
        encode_run([picture], wanted)[0].tobytes() for picture in pictures
    ]
    assert len(together[len(crops) + 2]) == (2 if wanted == "subjects" else 1)


@pytest.mark.parametrize("zoom", [1, 3, 7])
def test_the_main_face_of_a_large_photo_is_found_at_any_size(zoom):
    face = np.kron(FACES.images[0], np.ones((zoom, zoom), np.uint8))
    photo = np.full((900, 1100), 120, np.uint8)
    photo[300 : 300 + len(face), 100 : 100 + face.shape[1]] = face
    [face] = pcaface.find_faces(photo)
    assert_allclose(encode_main([photo])["box"][0], face.box, atol=3 * zoom)


@pytest.mark.parametrize("wanted", ["main", "subjects"])
@pytest.mark.parametrize(
    ("name", "side"),
    [
        ("Justin_Timberlake_0003", 103),
        ("Matthew_Perry_0004", 115),
        ("Robert_Blake_0005", 113),
        ("John_Malkovich_0002", 126),
    ],
)
def test_a_face_is_not_taken_for_a_larger_one(data_folder, wanted, name, side):
    """A search for large faces alone can frame the whole head, with a low score."""
    [path] = (data_folder / "photos/lfw" / name.rpartition("_")[0]).glob(f"{name}.*")
    assert encode_run([path], wanted)[0]["box"][0, 2] == pytest.approx(side, rel=0.05)


def test_both_faces_of_a_close_up_are_possible_subjects(orl):
    photos = np.concatenate([orl.images[:200:10, 12:], orl.images[200::10, 12:]], axis=2)
    counts = [np.sum(faces["confidence"] > 0) for faces in encode_run(photos, "subjects")]
    assert counts == [2] * 20


def test_a_photo_is_converted_once_for_all_its_faces():
    photo = np.pad(np.hstack(FACES.images[:120:12]), [(0, 400), (0, 0)], "edge").astype(np.int32)
    encode_all(photo[:80, :64])  # loads the bundled numbers
    peaks = []
    for picture in photo, photo.astype(float):
        tracemalloc.start()
        assert len(encode_all(picture)) >= 8
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[0] < peaks[1] + 2 * 8 * photo.size


@pytest.mark.parametrize("offset", [1e8, 2**31, 1e10])
def test_a_large_offset_changes_no_threshold(offset):
    images, labels = FACES.images[:120, ::2, ::2].astype(float), FACES.labels[:120]
    plain, moved = (pcaface.Eigenfaces().fit(images + shift, labels) for shift in (0, offset))
    assert moved.threshold_ == pytest.approx(plain.threshold_, rel=1e-4)


@pytest.mark.parametrize("count", [0, 1, 2, 5, 1000])
def test_runs_give_every_result_in_order(count):
    def work(run):
        return [np.full(100_000, item).sum() for item in run]

    assert list(in_runs(range(count), work)) == [100_000 * item for item in range(count)]


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "whitened_cosine"])
@pytest.mark.parametrize("top", [1, 5])
def test_a_gallery_search_finds_what_measuring_everything_does(monkeypatch, metric, top):
    images, labels = FACES.images[::2], FACES.labels[::2]
    burst = np.repeat(FACES.images[1:2], 70, axis=0)  # it fills the first search for its person
    model = pcaface.Eigenfaces(20, metric=metric).fit(images, labels).enroll(burst, labels[0])
    expected = model.identify(FACES.images[1::2], top)
    monkeypatch.setattr(gallery, "GALLERY_FROM", 1)
    vars(model._fitted.gallery).pop("_index")
    found = model.identify(FACES.images[1::2], top)
    assert isinstance(model._fitted.gallery._index, pcaface.Gallery)
    assert "_index" not in vars(pickle.loads(pickle.dumps(model))._fitted.gallery)
    assert_array_equal(found.candidate_indices, expected.candidate_indices)
    assert_allclose(found.candidate_distances, expected.candidate_distances, rtol=1e-12)


@given(generators, st.integers(6, 30), st.integers(2, 40), st.sampled_from([1e-100, 1, 1e100]))
def test_hiding_rows_without_a_refit_is_least_squares(rng, count, width, scale):
    rows = rng.normal(size=(count, width))
    rows[1] = rows[0]
    pca = pcaface.PCA().fit(rows * scale)
    points, (kept, hidden) = pca.transform(rows * scale), np.split(rng.permutation(count), [3])
    origin = points[kept[0]]
    basis = (points[kept] - origin).T
    expected = origin + (basis @ np.linalg.lstsq(basis, (points[hidden] - origin).T, 1e-9)[0]).T
    found = onto_span(points, np.sqrt(pca.explained_variance_), kept, hidden)
    assert_allclose(found / scale, expected / scale, atol=1e-3)


def test_a_large_gallery_is_whitened_nearly_as_by_exact_axes(data_folder, monkeypatch):
    images, people, _ = datasets.yale_light()
    features = resized(images[::3], (32, 32)).reshape(-1, 1024)
    features, people = features / np.linalg.norm(features, axis=1, keepdims=True), people[::3]
    shrinkage = whitening.Shrinkage(between=0.3, ridge=0.5)
    found = whitening.Whitening.fit(features, people, shrinkage)
    monkeypatch.setattr(whitening, "EXACT_UP_TO", len(features))
    exact = whitening.Whitening.fit(features, people, shrinkage)
    assert 0 < np.abs(found.apply(features) - exact.apply(features)).max() < 1e-3
    assert_allclose(found.axes @ found.axes.T, np.eye(len(found.axes)), atol=1e-12)


@given(generators, st.integers(0, 400))
def test_person_means(rng, count):
    rows, people = rng.random((count, 3)), 2 * rng.geometric(0.05, count)
    expected = [rows[people == person].mean(axis=0) for person in np.unique(people)]
    assert_allclose(person_means(rows, people), np.reshape(expected, (-1, 3)), rtol=1e-14)
