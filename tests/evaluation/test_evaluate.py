"""`evaluate` never tests on what it trained on, and its figures equal those found the slow way."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pcaface import Eigenfaces, FaceRecognizer, Fisherfaces, evaluate
from pcaface.evaluation import metrics
from pcaface.evaluation.splits import NAMES, make_splits
from pcaface.synthetic import make_faces

FACES = make_faces(people=10, size=(40, 32))
IMAGES, LABELS = FACES.images, np.array(FACES.labels)
MODELS = Eigenfaces(6), Fisherfaces(), FaceRecognizer(), FaceRecognizer(find_faces=False)
TRAIN = np.arange(len(IMAGES)) % 12 < 3


@given(st.lists(st.integers(1, 7), max_size=6), st.sampled_from(NAMES), st.sampled_from([1, 0.6]))
def test_splits_are_disjoint_and_keep_everyone_in_training(counts, name, train_size):
    people = np.random.default_rng(0).permutation(
        np.repeat(np.arange(len(counts) + 1), [3, *counts])
    )
    splits = make_splits(name, people, train_size, repeats=3, folds=4)
    for train, test in splits:
        assert sorted([*train, *test]) == list(range(len(people)))
        assert set(people[train]) == set(people)
    if name in ("kfold", "leave_one_out"):
        tested = np.concatenate([test for _, test in splits])
        assert sorted(tested) == np.flatnonzero(np.bincount(people)[people] > 1).tolist()


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_figures_equal_those_of_a_fitted_model(model):
    result = evaluate(model, IMAGES, LABELS, "fixed", train_size=3)
    assert not hasattr(model, "classes_")
    matches = model.fit(IMAGES[TRAIN], LABELS[TRAIN]).identify(IMAGES[~TRAIN], top=10)
    is_own = matches.candidates == LABELS[~TRAIN, None]
    np.testing.assert_allclose(result.cmc, is_own.cumsum(axis=1).mean(axis=0))
    assert result.accuracy == model.score(IMAGES[~TRAIN], LABELS[~TRAIN])
    assert (result.n_errors, result.n_probes) == (np.sum(~is_own[:, 0]), 90)
    assert result.interval[0] < result.accuracy <= result.interval[1]
    accepted = matches.candidate_distances <= result.roc.thresholds[:, None, None]
    np.testing.assert_allclose(result.roc.true_accept_rates, accepted[:, is_own].mean(axis=1))
    np.testing.assert_allclose(result.roc.false_accept_rates, accepted[:, ~is_own].mean(axis=1))


@pytest.mark.parametrize(("gap", "expected"), [(0, 0.5), (2, 0.1587), (50, 0), (-50, 1)])
def test_equal_error_rate_of_two_normal_distributions(gap, expected):
    genuine, impostors = np.sort(np.random.default_rng(0).normal(size=(2, 20_000)))
    found = metrics.equal_error_rate(metrics.roc_curve(genuine, [impostors + gap]))
    assert found == pytest.approx(expected, abs=0.01)  # about three standard errors


def test_the_interval_is_wilsons_and_repeats_do_not_narrow_it():
    right, people = np.arange(100) % 10 > 0, np.arange(100) // 10
    assert metrics.confidence_interval(right, people, 100) == pytest.approx(
        (0.8256, 0.9448), abs=1e-4
    )
    repeated = metrics.confidence_interval(np.tile(right, 20), np.tile(people, 20), 100)
    assert repeated == pytest.approx((0.8256, 0.9448), abs=1e-4)
    assert metrics.confidence_interval(people > 0, people, 100)[0] < 0.7  # one hard person


@pytest.mark.parametrize("method", [Eigenfaces, Fisherfaces])
def test_a_sweep_equals_separate_fits_but_fits_once_for_each_level(method):
    options = {"split": "fixed", "train_size": 3}
    calls = []
    result = evaluate(
        method(metric="whitened_cosine"), IMAGES, LABELS, n_components=[2, 5, 8], levels=[0, 2],
        progress=lambda *done: calls.append(done), **options,
    )  # fmt: skip
    assert calls == [(1, 3), (2, 3), (3, 3)]
    assert [point[:2] for point in result.sweep] == [(n, k) for n in (0, 2) for k in (2, 5, 8)]
    for level, k, accuracy in result.sweep:
        alone = method(k, wavelet="haar", level=level, metric="whitened_cosine")
        assert evaluate(alone, IMAGES, LABELS, **options).accuracy == accuracy


def test_open_set_rates_equal_those_of_identify():
    train = TRAIN & (np.arange(120) < 96)
    junk = np.stack([0 * IMAGES[0], IMAGES[0]])
    model = FaceRecognizer(false_accept_rate=0.3)
    rates = evaluate(model, IMAGES, LABELS, [(train, ~train)], non_faces=junk).open_set
    found = model.fit(IMAGES[train], LABELS[train]).identify(IMAGES)
    assert rates.named_rightly == np.mean((found.label == LABELS)[:96][~train[:96]])
    assert rates.strangers_named == np.mean(found.status[96:] == "known")
    assert rates[3:] == (0.5, 24, 2)
    assert evaluate(model, IMAGES, LABELS, folds=2, stranger_people=3).open_set.n_strangers == 72


def test_duplicates_are_reported_only_across_a_split():
    images = IMAGES.copy()
    images[[1, 30]], images[8] = images[0], images[7]
    result = evaluate(Eigenfaces(), images, LABELS, "fixed", train_size=3)
    assert result.duplicates == [(0, 30)]
    assert "duplicates" in str(result)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"split": "bootstrap"}, "split must be"),
        ({"split": [([0, 1], [500])]}, "pair"),
        ({"split": [([0, 1], [50])]}, "nothing to test"),
        ({"split": "fixed", "train_size": 12}, "nothing to test"),
        ({"split": "random", "train_size": 1.5}, "train_size"),
        ({"folds": 1}, "folds"),
        ({"stranger_people": 10}, "leaves none"),
        ({"n_components": [5]}, "nothing to tune"),
    ],
)
def test_bad_arguments_name_their_cause(options, cause):
    with pytest.raises(ValueError, match=cause):
        evaluate(FaceRecognizer(), IMAGES, LABELS, **options)
