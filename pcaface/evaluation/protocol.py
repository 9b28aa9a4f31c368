"""`evaluate`: fit and test on each split, and pool the results."""

import warnings
from collections import Counter
from collections.abc import Iterable
from copy import copy
from typing import Any, NamedTuple

import numpy as np

from pcaface._arrays import Array, Floats, Indices, Progress, as_count, ignoring_underflow
from pcaface.evaluation import metrics
from pcaface.evaluation.results import Evaluation, OpenSet, SweepPoint
from pcaface.evaluation.splits import Split, duplicates_across, make_splits
from pcaface.recognition import AnyRecognizer, Eigenfaces, Fisherfaces, Recognizer, Trial, Trials
from pcaface.recognition.labels import Labels
from pcaface.recognition.matches import KNOWN, NOT_FACE

DEFAULT_SWEEP_WAVELET = "haar"


@ignoring_underflow
def evaluate(
    model: AnyRecognizer,
    images: Any,
    labels: Labels,
    split: str | Iterable[Any] = "kfold",
    *,
    train_size: float = 0.5,
    repeats: int = 10,
    folds: int = 5,
    seed: int = 0,
    stranger_people: int = 0,
    non_faces: Any = None,
    n_components: Iterable[int] | None = None,
    levels: Iterable[int] | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """Train copies of a recogniser on some of the images, and test them on the rest.

    Parameters
    ----------
    model : Eigenfaces, Fisherfaces or FaceRecognizer
        Only its parameters are used, and it is not changed.
    images, labels
        As for the model's ``fit``.
    split : {"kfold", "fixed", "random", "leave_one_out"} or (train, test) pairs
        "fixed" trains on each person's first images, and "random" on a random choice of them.
        Pairs hold indices or masks. A test image of someone absent from training is a stranger.
    train_size : int or float
        For "fixed" and "random": how many of each person's images to train on, or what fraction.
    repeats, folds : int
        The number of splits for "random", and for "kfold".
    seed : int
        For the random choices of folds, images and strangers.
    stranger_people : int
        Keep this many random people out of each training set, to measure the open-set rates.
    non_faces : images, optional
        Pictures that should be called "not_face".
    n_components, levels : lists of int, optional
        Also measure the accuracy at each of these settings, for Eigenfaces or Fisherfaces. One fit
        serves all the counts. Levels are of the model's wavelet, or of Haar's if it has none.
    progress : callable, optional
        Called as ``progress(done, total)`` after each fit.

    Returns
    -------
    Evaluation

    Raises
    ------
    TypeError
        If the model is not a recogniser.
    ValueError
        If no image can be tested, or a `FaceRecognizer` is to be swept.

    Examples
    --------
    >>> from pcaface import FaceRecognizer
    >>> from pcaface.synthetic import make_faces
    >>> faces = make_faces(people=10)
    >>> evaluate(FaceRecognizer(), faces.images, faces.labels).n_probes
    120
    """
    if not isinstance(model, Recognizer):
        raise TypeError(f"model must be a recogniser such as FaceRecognizer(), not {model!r}")
    trials = Trials(model, images, labels)
    stack, people = trials.pictures, trials.people
    splits = make_splits(split, people, train_size, repeats, folds, stranger_people, seed)
    closed = [Split(train, test[np.isin(people[test], people[train])]) for train, test in splits]
    probes = np.concatenate([test for _, test in closed])
    if not len(probes):
        raise ValueError("there is nothing to test on: no test image shows a person in training")
    junk = stack[:0] if non_faces is None else trials.read(non_faces)
    is_open = len(junk) > 0 or len(probes) < sum(len(test) for _, test in splits)
    variants, counts = _sweep_settings(model, n_components, levels)

    total, done = len(splits) * (1 + is_open + len(variants)), 0

    def reported(some: list[Split]) -> Iterable[Split]:
        nonlocal done
        for each in some:
            yield each
            done += 1
            if progress:
                progress(done, total)

    outcomes = [Outcome.of(trial) for [trial] in trials.run(reported(closed))]
    ranks = np.concatenate([outcome.ranks for outcome in outcomes])
    genuine = np.concatenate([outcome.genuine for outcome in outcomes])
    impostors = [outcome.impostors for outcome in outcomes]
    roc = metrics.roc_curve(genuine, impostors) if any(map(len, impostors)) else None
    return Evaluation(
        accuracy=float(np.mean(ranks == 0)),
        interval=metrics.confidence_interval(ranks == 0, people[probes], len(np.unique(probes))),
        n_errors=int(np.count_nonzero(ranks)),
        n_probes=len(probes),
        n_splits=len(splits),
        cmc=metrics.cumulative_match(ranks, max(len(set(people[train])) for train, _ in splits)),
        roc=roc,
        equal_error_rate=metrics.equal_error_rate(roc) if roc else None,
        open_set=_open_set(model, stack, people, junk, reported(splits)) if is_open else None,
        sweep=[
            point
            for variant in variants
            for point in _sweep(variant, trials.run(reported(closed), variant, counts))
        ],
        sweep_components=max(counts) if counts else getattr(model, "n_components", None),
        duplicates=duplicates_across(stack, splits),
    )


class Outcome(NamedTuple):
    ranks: Indices  # of each probe's own person, from 0
    genuine: Floats  # each probe's distance from its own person
    impostors: Floats  # and from everyone else, sorted

    @classmethod
    def of(cls, trial: Trial) -> Outcome:
        distances, is_own = trial.distances, trial.candidates == trial.truth[:, None]
        genuine = distances[is_own]
        # Of equally near people the first enrolled is named.
        is_earlier = np.arange(len(trial.candidates)) < is_own.argmax(axis=1)[:, None]
        ahead = (distances < genuine[:, None]) | ((distances == genuine[:, None]) & is_earlier)
        ahead |= trial.is_blank[:, None] & ~is_own
        return cls(ahead.sum(axis=1), genuine, np.sort(distances[~is_own]))


def _open_set(
    model: AnyRecognizer, stack: Array, people: Indices, junk: Array, splits: Iterable[Split]
) -> OpenSet:
    tally: Counter[str] = Counter()
    for train, test in splits:
        with warnings.catch_warnings():  # they would speak of each split's own numbering
            warnings.simplefilter("ignore", UserWarning)
            fitted = copy(model).fit(stack[train], people[train])
        matches = fitted.identify(stack[test], top=1)
        enrolled, named = np.isin(people[test], people[train]), matches.status == KNOWN
        right = matches.candidates[:, 0] == people[test]
        events = {
            "enrolled": enrolled,
            "rightly": named & right,
            "wrongly": named & enrolled & ~right,
            "strangers": ~enrolled,
            "strangers named": named & ~enrolled,
            "non-faces": np.ones(len(junk)),
            "rejected": fitted.identify(junk, top=1).status == NOT_FACE,
        }
        tally.update({name: int(np.count_nonzero(happened)) for name, happened in events.items()})

    def rate(event: str, among: str) -> float | None:
        return tally[event] / tally[among] if tally[among] else None

    return OpenSet(
        rate("rightly", "enrolled"),
        rate("wrongly", "enrolled"),
        rate("strangers named", "strangers"),
        rate("rejected", "non-faces"),
        tally["strangers"],
        tally["non-faces"],
    )


def _sweep_settings(
    model: AnyRecognizer, n_components: Iterable[int] | None, levels: Iterable[int] | None
) -> tuple[list[Eigenfaces | Fisherfaces], list[int]]:
    """A model for each level, and the counts of components to try in each."""
    if n_components is None and levels is None:
        return [], []
    if not isinstance(model, Eigenfaces | Fisherfaces):
        raise ValueError(
            "sweeps are for Eigenfaces and Fisherfaces: this model has nothing to tune"
        )
    counts = [] if n_components is None else [as_count(k, "n_components") for k in n_components]
    base = copy(model).set_params(n_components=None) if counts else model
    if levels is None:
        return [base], counts
    wavelet = model.wavelet or DEFAULT_SWEEP_WAVELET
    return [copy(base).set_params(wavelet=wavelet, level=level) for level in levels], counts


def _sweep(model: Eigenfaces | Fisherfaces, splits: Iterable[list[Trial]]) -> list[SweepPoint]:
    right, widths = [], []
    for trials in splits:
        right.append([Outcome.of(trial).ranks == 0 for trial in trials])
        widths.append([trial.n_components or 0 for trial in trials])
    level = model.level if model.wavelet else 0
    accuracies = np.concatenate(right, axis=1).mean(axis=1).tolist()
    # A count beyond the rank is reported as the rank, and only once.
    return list(
        dict.fromkeys(
            SweepPoint(level, count, accuracy)
            for count, accuracy in zip(np.max(widths, axis=0).tolist(), accuracies, strict=True)
        )
    )
