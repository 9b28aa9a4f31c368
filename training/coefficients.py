"""Fit the coefficients of the score and the threshold, on people whom the space has not seen."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pcaface._arrays import Array, Floats
from pcaface.detection.views import PROFILE
from pcaface.recognition import face_space
from pcaface.recognition.encoding import encode_crops, joined
from pcaface.recognition.face_space import Coefficients, FaceSpace
from pcaface.recognition.gallery import FaceGallery
from pcaface.recognition.labels import rank_within_person
from pcaface.recognition.score import CLEAR_MATCH, EVEN_BET, detail_agreements, encoding_scores
from pcaface.recognition.threshold import allowances
from training.face_space import using
from training.samples import views_of
from training.studios import ORDINARY, Studio, as_sitting

# With these, the score is the plain normalised cosine, and no picture is a near-copy.
NEUTRAL = Coefficients._make([0.0] * len(Coefficients._fields))._replace(
    usual_length=1e9, clear_genuine=1e9, likeness_per_score=1
)
RATE = 0.01
STUDIOS_HELD = 0.85  # the share of ordinary studios in which that rate must hold
USUAL_PEOPLE = 0.75  # the share of people in ordinary studios who need no allowance
UNUSUAL_FACES = 0.15  # the share of ordinary faces whose length may make the model cautious
CONDITION_WEIGHTS = np.arange(0, 16.0)
PICTURES_ENROLLED = 2, 3, 5
SITTINGS_EACH = 8


class Trial(NamedTuple):
    """Everyone in a studio is enrolled, and meets everyone else."""

    genuine: Floats  # of each person
    impostors: Floats  # a column for each person; NaN against their own pictures

    def quantile(self, rate: float, allowed: Floats | float = 0) -> float:
        return float(np.nanquantile(self.impostors - allowed, 1 - rate))


def fit_coefficients(space: FaceSpace, studios: list[Studio]) -> Coefficients:
    """Each step uses what the earlier ones found. It leaves the studios' faces encoded."""
    fitted = NEUTRAL
    steps: list[Callable[[list[Studio]], dict[str, float]]]
    steps = [_length, _conditions, _detail, _threshold, _distance_scale]
    for step in steps:
        with using(space._replace(coefficients=fitted)):
            for studio in studios if step in steps[:2] else ():
                encode_crops(studio.faces)
            found = step(studios)
        fitted = fitted._replace(**{name: float(f"{value:.4g}") for name, value in found.items()})
    return fitted


def _length(studios: list[Studio]) -> dict[str, float]:
    """From the length of each face but profiles, less the offset that the cohort has seen."""
    faces = joined(studio.faces for studio in studios if studio.kind in ORDINARY)
    faces = faces[views_of(faces["points"]) < PROFILE]
    own = faces["length"] * np.sqrt(1 - np.tanh(faces["cohort"][:, 0]))
    return {"usual_length": np.quantile(own, 1 - UNUSUAL_FACES)}


def _conditions(studios: list[Studio]) -> dict[str, float]:
    """In each studio, some weight joins most pairs of one person at `RATE`. This is their mean."""

    def best_weight(faces: Array, people: Array) -> float:
        scores, shared = encoding_scores(faces, faces), faces["conditions"] @ faces["conditions"].T
        pairs = np.triu_indices(len(faces), 1)
        is_same = (people[:, None] == people)[pairs]
        weighed = scores[pairs] - CONDITION_WEIGHTS[:, None] * shared[pairs]
        limits = np.quantile(weighed[:, ~is_same], 1 - RATE, axis=1, keepdims=True)
        return CONDITION_WEIGHTS[(weighed[:, is_same] > limits).sum(axis=1).argmax()]

    best = [best_weight(studio.faces, studio.people) for studio in studios if studio.has_albums]
    return {"conditions_weight": np.mean(best)}


def _detail(studios: list[Studio]) -> dict[str, float]:
    """It counts beyond what `RATE` of strangers reach, and a deviation as much as an encoding's."""
    agreements, scores = [], []
    for _, _, faces, people in studios:
        are_strangers = people[:, None] != people
        own = detail_agreements(faces, faces)[are_strangers]
        agreements.append(own[own != 0])
        scores.append(encoding_scores(faces, faces)[are_strangers][own != 0])
    chance = np.quantile(agreement := np.concatenate(agreements), 1 - RATE)
    return {
        "detail_chance": chance,
        "detail_weight": np.concatenate(scores).std() / agreement.std(),
    }


def _distance_scale(studios: list[Studio]) -> dict[str, float]:
    """`EVEN_BET` is to part the pairs of LFW's photos best, and `CLEAR_MATCH` to suit sittings."""
    news = [studio for studio in studios if studio.kind == "as taken" and "LFW" in studio.group]
    faces = joined(studio.faces for studio in news)
    people = np.concatenate([studio.people * len(news) + i for i, studio in enumerate(news)])
    pairs = np.triu_indices(len(faces), 1)
    scores, is_same = encoding_scores(faces, faces)[pairs], (people[:, None] == people)[pairs]
    order = np.argsort(scores)
    merits = np.where(is_same[order], -1 / is_same.sum(), 1 / (~is_same).sum()).cumsum()
    even, clear = scores[order[merits.argmax()]], face_space.bundled().coefficients.clear_genuine
    step = (math.atanh(1 - CLEAR_MATCH) - math.atanh(1 - EVEN_BET)) / (clear - even)
    at_zero = math.atanh(1 - EVEN_BET) - step * even
    return {"likeness_at_zero": at_zero, "likeness_per_score": step}


def _threshold(studios: list[Studio]) -> dict[str, float]:
    random = np.random.default_rng(0)
    albums = [s for s in studios if s.kind in ORDINARY and s.has_albums]
    ordinary = [_trial(studio, count) for studio in albums for count in PICTURES_ENROLLED]
    sittings = [
        _trial(as_sitting(studio, random), random.choice(PICTURES_ENROLLED))
        for studio in albums * SITTINGS_EACH
    ]
    slope = np.median([t.quantile(RATE / 10) - t.quantile(RATE) for t in ordinary]) / math.log(10)
    usual = np.nanquantile(np.concatenate([t.genuine[:, 0] for t in ordinary]), USUAL_PEOPLE)
    clear = np.nanmedian(np.concatenate([t.genuine[:, 0] for t in sittings]))

    def needed(trials: list[Trial], gain: float) -> float:
        """The threshold for a usual person at which `RATE` holds in enough of these."""
        rule = NEUTRAL._replace(usual_genuine=usual, clear_genuine=clear, genuine_gain=gain)
        limits = [trial.quantile(RATE, allowances(trial.genuine, rule)) for trial in trials]
        return np.quantile(limits, STUDIOS_HELD)

    gain = (needed(sittings, 0) - needed(ordinary, 0)) / (clear - usual)
    return {
        "base": needed(ordinary, gain) + slope * math.log(RATE),
        "tail_slope": slope,
        "genuine_gain": gain,
        "usual_genuine": usual,
        "clear_genuine": clear,
    }


def _trial(studio: Studio, count: int) -> Trial:
    _, _, faces, people = studio
    enrolled = rank_within_person(people) < count
    gallery = FaceGallery.of(faces[enrolled], people[enrolled].tolist())
    scores = gallery.scores(faces)
    scores[people[:, None] == gallery.labels] = np.nan
    return Trial(gallery.genuine, scores)
