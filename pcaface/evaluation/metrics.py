"""The standard figures of face recognition, from ranks and distances."""

import math

import numpy as np

from pcaface._arrays import Array, Floats, Indices
from pcaface.evaluation.results import Roc

Z_95 = 1.959963984540054  # 95% of a normal distribution lies within this many deviations


def cumulative_match(ranks: Indices, n_people: int) -> Floats:
    """The share of probes whose person is among the nearest 1, 2, ... Ranks count from 0."""
    return np.asarray(np.cumsum(np.bincount(ranks, minlength=n_people)) / len(ranks))


def confidence_interval(right: Array, people: Indices, n_distinct: int) -> tuple[float, float]:
    """Wilson's interval for the share of `right`, with an honest count of the trials.

    Testing an image again in another split is no new trial, and errors come in clusters, since
    some people are hard. So the count is that of independent trials with the variance seen between
    people (Kish's effective sample size), and at most the `n_distinct` images.
    """
    share, trials = float(right.mean()), float(n_distinct)
    n_people = len(np.unique(people))
    if n_people > 1:
        excess = np.bincount(people, right - share)
        variance = float(np.sum(excess**2)) / len(right) ** 2 * n_people / (n_people - 1)
        if variance > 0:
            trials = min(trials, share * (1 - share) / variance)
    pull = Z_95**2 / trials
    radius = math.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = ((share + pull / 2 + sign * radius) / (1 + pull) for sign in (-1, 1))
    return max(0.0, min(low, share)), min(1.0, max(high, share))


def roc_curve(genuine: Floats, impostors: list[Floats]) -> Roc:
    """The corners of the curve, which rises only at a genuine distance. Impostors come sorted."""
    levels = np.unique(genuine)
    ends = [-np.inf, max(levels[-1], *(part[-1] for part in impostors if len(part)))]
    thresholds = np.unique(np.concatenate([np.nextafter(levels, -np.inf), levels, ends]))

    def share_accepted(parts: list[Floats]) -> Floats:
        accepted = sum(np.searchsorted(part, thresholds, side="right") for part in parts)
        return np.asarray(accepted / sum(map(len, parts)))

    return Roc(share_accepted(impostors), share_accepted([np.sort(genuine)]), thresholds)


def equal_error_rate(roc: Roc) -> float:
    """The rate of false accepts where the curve crosses that of false rejects."""
    surplus = roc.false_accept_rates - (1 - roc.true_accept_rates)  # rises from -1 to 1
    return float(np.interp(0, surplus, roc.false_accept_rates))
