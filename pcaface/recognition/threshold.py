"""The score that a face needs to be named, so that only a given share of strangers reach it.

In simulated galleries, the share of strangers who pass a score t against one person falls as

    exp(-(t - base - genuine_gain * (g - usual_genuine)) / tail_slope).

g is that person's *genuine score*: how well their pictures match each other. Clear pictures agree
well, and show look-alikes clearly too. The shares of everyone in the gallery add up.
"""

import math
from statistics import NormalDist

import numpy as np

from pcaface._arrays import Array, Floats
from pcaface.recognition import face_space
from pcaface.recognition.face_space import Coefficients

CAUTION = 1  # standard error, by which the gallery's own estimate must exceed the prior
HIGHEST_SHARE, FEWEST_HIGHEST = 0.1, 16  # of those scores
TAIL_SHARE = 1 / 3  # this lowest share of the distances gives the shape of their tail...
TAIL_SAMPLES = (8, 50)  # ...within these limits on its size
OUTLIER_GAP = 5  # median gaps; a lower distance is a mislabelled duplicate, not part of the tail


def prior_threshold(genuine: Array, rate: float) -> float:
    """For people with these genuine scores, as their templates hold them."""
    fitted = face_space.bundled().coefficients
    shares = np.exp(allowances(genuine, fitted) / fitted.tail_slope)
    return fitted.base + fitted.tail_slope * math.log(max(float(shares.sum()), 1) / rate)


def allowances(genuine: Array, fitted: Coefficients) -> Floats:
    """How much more each person needs than a usual one. Unmeasured, they are taken to be clear.

    Encodings that agree better than clear ones are of near-copies, which tell nothing more.
    """
    usual, clear = fitted.usual_genuine, fitted.clear_genuine
    encodings, details = np.where(np.isnan(genuine), (clear, 0), genuine).T
    return np.asarray(fitted.genuine_gain * (encodings.clip(usual, clear) - usual + details))


def impostor_threshold(scores: Floats, n_sampled: int, n_enrolled: int, rate: float) -> float:
    """From the scores of some enrolled people against each other.

    This is what notices a camera, or a kind of face, that the cohort knows nothing of. The highest
    scores are fitted by the tail of a normal distribution, which is read at the share wanted.
    """
    count = min(len(scores), max(int(HIGHEST_SHARE * len(scores)), FEWEST_HIGHEST))
    highest = np.sort(scores)[: -count - 1 : -1]
    beyond = -np.array([NormalDist().inv_cdf((i + 0.5) / len(scores)) for i in range(count)])
    deviation = highest.std() / beyond.std()
    wanted = -NormalDist().inv_cdf(rate / n_enrolled) - CAUTION / math.sqrt(n_sampled)
    return float(highest.mean() + deviation * (wanted - beyond.mean()))


def lower_quantile(distances: Floats, rate: float) -> float:
    """The distance below which a new sample falls with probability `rate`.

    A new sample falls below the k-th lowest of n with probability k / (n + 1). But the few lowest
    are erratic, and say nothing of rates under 1 / n. So the tail is taken to follow a power law
    (Hill, 1975), which makes the k - 1 log-distances below the k-th exponential. If those gaps sum
    to G, a further gap exceeds t with probability (1 + t / G)^(1 - k), whatever the exponent.
    """
    ordered = np.sort(distances)
    rank = rate * (len(ordered) + 1)
    k = min(len(ordered), int(np.clip(TAIL_SHARE * len(ordered), *TAIL_SAMPLES)))
    if rank >= k or k == 1 or ordered[k - 1] == 0:
        return float(ordered[min(max(int(rank), 1), len(ordered)) - 1])
    gaps = np.log(ordered[k - 1] / np.maximum(ordered[: k - 1], ordered[k - 1] * 1e-9))
    total = np.minimum(gaps, OUTLIER_GAP * np.median(gaps)).sum()
    return float(ordered[k - 1] * math.exp(-total * ((k / rank) ** (1 / (k - 1)) - 1)))
