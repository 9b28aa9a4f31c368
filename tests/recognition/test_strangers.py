"""The open set: thresholds keep their promise, or the model says what it lacks."""

import numpy as np
import pytest
from recognisers import classic_methods, every_method, whole_pictures

from bench import datasets, open_set
from pcaface import Eigenfaces, FaceRecognizer, Fisherfaces, NotCalibratedError, evaluate
from pcaface.recognition.threshold import lower_quantile
from pcaface.synthetic import make_faces

FACES = make_faces(people=20, size=(40, 32))
IMAGES, LABELS = FACES.images, np.array(FACES.labels)


@pytest.fixture
def orl_for(orl, encoded):
    """ORL's images, with the faces already found if the method would look for them."""
    return lambda method: encoded("ORL fixed").images if method is FaceRecognizer else orl.images


def orl_splits(n_people, seeds):
    for seed in range(seeds):
        generator = np.random.default_rng(seed)
        people = generator.permutation(40)[:n_people]
        train = np.concatenate([10 * person + generator.permutation(10)[:5] for person in people])
        yield train, np.setdiff1d(np.arange(400), train)


@pytest.mark.parametrize("rate", [0.001, 0.01, 0.1, 0.5])
def test_the_quantile_holds_its_rate_even_beyond_the_sample(rate):
    # For the cube root of a uniform variable, the true rate at a threshold is its cube.
    samples = np.random.default_rng(0).random((300, 200)) ** (1 / 3)
    achieved = np.mean([lower_quantile(sample, rate) ** 3 for sample in samples])
    assert achieved == pytest.approx(rate, rel=0.5)


def test_one_mislabelled_duplicate_does_not_shut_everyone_out():
    distances = np.random.default_rng(0).normal(10, 1, 200)
    spoilt = np.append(distances, [0, 0])
    assert lower_quantile(spoilt, 0.01) > 0.9 * lower_quantile(distances, 0.01)


@every_method
def test_the_source_of_the_threshold_is_recorded(method):
    model = method().fit(IMAGES[:36], LABELS[:36])
    assert model.identify(IMAGES[0]).calibration == "same_person"
    model.enroll(IMAGES[36:120], LABELS[36:120])
    assert model.identify(IMAGES[0]).calibration == "held_out_people"
    matches = model.calibrate(IMAGES[120:]).identify(IMAGES[120:])
    assert matches.calibration == "strangers"
    np.testing.assert_array_equal(model.calibration_.stranger_distances, matches.distance)
    assert np.mean(matches.status == "known") <= 0.03
    assert model.set_params(threshold=0.25).identify(IMAGES[0]).calibration == "manual"
    assert model.threshold_ == 0.25


@every_method
def test_a_higher_rate_gives_a_higher_threshold(method):
    model = method().fit(IMAGES, LABELS)
    thresholds = [model.set_params(false_accept_rate=r).threshold_ for r in (1e-4, 0.01, 0.1, 0.6)]
    assert (np.diff(thresholds) > 0).all()


@pytest.mark.parametrize("rows", [[0, 12, 24], [0, 0, 12, 12, 24, 24]], ids=["once", "twice"])
@classic_methods
def test_with_one_photo_each_of_a_few_people_identify_says_what_to_supply(method, rows):
    model = method().fit(IMAGES[rows], LABELS[rows])
    assert model.threshold_ is None
    with pytest.raises(NotCalibratedError, match=r"calibrate\(strangers\)"):
        model.identify(IMAGES[100])
    with pytest.raises(ValueError, match="at least 10"):
        model.calibrate(IMAGES[100:103])
    assert model.calibrate(IMAGES[120:]).identify(IMAGES[12])[0].label == LABELS[12]


def test_one_photo_and_some_strangers_are_enough():
    model = whole_pictures().fit(IMAGES[0], "me").calibrate(IMAGES[120:])
    matches = model.identify(np.stack([IMAGES[0], IMAGES[60], 0 * IMAGES[0]]))
    assert matches.status.tolist() == ["known", "unknown", "not_face"]


def test_two_thresholds_by_hand_give_the_classic_rule():
    model = Eigenfaces(20).fit(IMAGES[:120:2], LABELS[:120:2])
    distances = model.identify(IMAGES).distance
    near, far = np.sort(distances)[[100, 200]]
    matches = model.set_params(threshold=near, face_threshold=far).identify(IMAGES)
    expected = np.select([distances <= near, distances <= far], ["known", "unknown"], "not_face")
    np.testing.assert_array_equal(matches.status, expected)
    assert [label is not None for label in matches.label] == (expected == "known").tolist()


@every_method
@pytest.mark.slow
def test_flat_images_and_noise_are_not_faces(method):
    flat = np.broadcast_to(np.array([0, 1, 77, 255])[:, None, None], (4, 40, 32))
    noise = np.random.default_rng(0).integers(0, 256, (20, 40, 32))
    with_a_blank = np.concatenate([IMAGES, flat[:1]]), [*LABELS, LABELS[0]]
    for training in (IMAGES, LABELS), with_a_blank:
        matches = method().fit(*training).identify(np.concatenate([flat, noise]))
        assert set(matches.status) == {"not_face"}
        assert np.isfinite(matches.face_distance).all()


@pytest.mark.parametrize("method", [Eigenfaces, Fisherfaces, FaceRecognizer])
def test_open_set_on_orl(orl, orl_for, nonfaces, method):
    from PIL import Image

    junk = [np.asarray(Image.fromarray(image).resize((92, 112))) for image in nonfaces[:300]]
    splits = orl_splits(30, 20)
    rates = evaluate(method(), orl_for(method), orl.labels, splits, non_faces=junk).open_set
    # Just under the figures of docs/accuracy.md.
    assert rates.strangers_named <= 0.013
    assert rates.non_faces_rejected >= 0.995
    assert (
        rates.named_rightly >= {FaceRecognizer: 0.96, Fisherfaces: 0.69, Eigenfaces: 0.61}[method]
    )


@pytest.mark.parametrize("n_people", [2, 3, 5, 10])
@pytest.mark.parametrize("method", [Eigenfaces, Fisherfaces, FaceRecognizer])
def test_small_households_on_orl(orl, orl_for, method, n_people):
    rates = evaluate(method(), orl_for(method), orl.labels, orl_splits(n_people, 8)).open_set
    assert rates.strangers_named <= 0.05
    assert method is not FaceRecognizer or rates.named_rightly >= 0.95


@pytest.mark.parametrize("n_fitted", [5, 25])
@pytest.mark.parametrize("method", [Eigenfaces, Fisherfaces, FaceRecognizer])
def test_the_rate_holds_as_the_gallery_grows(orl, orl_for, method, n_fitted):
    images, labels, named = orl_for(method), np.array(orl.labels), []
    for train, _ in orl_splits(30, 20):
        first, later = np.split(train, [5 * n_fitted])
        model = method().fit(images[first], labels[first]).enroll(images[later], labels[later])
        named.append(model.identify(images[~np.isin(labels, labels[train])]).status == "known")
    assert np.mean(named) <= 0.02


@pytest.mark.parametrize(
    ("name", "each", "n_people", "named_rightly"),
    [
        ("LFW 62 photos", 10, 1, 0.85), ("LFW 62 photos", 10, 3, 0.82),
        ("LFW 62 photos", 10, 30, 0.7), ("ORL fixed", 1, 1, 0.85),
        ("ORL fixed", 5, 8, 0.95), ("Yale B light", 5, 3, 0.85),
    ],
)  # fmt: skip
def test_every_size_of_gallery_keeps_the_rate(encoded, name, each, n_people, named_rightly):
    found = open_set.measure(FaceRecognizer, datasets.open_set(encoded(name), n_people, 20, each))
    assert found.named_rightly.mean() >= named_rightly
    assert found.strangers_named.mean() <= 0.02
    assert np.sum(found.strangers_named > 0.05) <= 1
