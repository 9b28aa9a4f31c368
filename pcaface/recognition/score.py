"""The score of two faces: how much more alike they are than each is to the strangers nearest it.

A fixed limit on the cosine would be unfair. Where the face space knows a kind of face less well,
all faces of that kind look alike to it. So the likeness x is standardised by each face's mean m and
deviation s in the cohort (adaptive score normalisation):

    score = ((x - m_a) / s_a + (x - m_b) / s_b) / 2 - shared conditions + shared detail

shared conditions
    Strangers look more alike under one lamp, camera or frame. This is a multiple of the inner
    product of the two faces' conditions.
shared detail
    Only between tight crops: a multiple of how far their fine detail agrees beyond chance.
"""

import numpy as np

from pcaface._arrays import Array, Floats
from pcaface.linalg import dot_products
from pcaface.recognition import face_space
from pcaface.recognition.encoding import DETAIL_LEVELS
from pcaface.recognition.face_space import ZERO_LEVEL, level_products, likeness

EVEN_BET = 0.9  # the distance at which two photos are as likely of one person as of two
CLEAR_MATCH = 0.45  # the distance of a clear picture from others of the same sitting


def pair_scores(a: Array, b: Array) -> Floats:
    """The score of each face in `a` against each in `b`."""
    return encoding_scores(a, b) + detail_scores(a, b)


def encoding_scores(a: Array, b: Array) -> Floats:
    """Without the shared detail, so either side may be the templates of people."""
    alike = likeness(dot_products(a["identity"], b["identity"]))
    (mean_a, deviation_a), (mean_b, deviation_b) = a["cohort"].T[..., None], b["cohort"].T
    scores: Floats = ((alike - mean_a) / deviation_a + (alike - mean_b) / deviation_b) / 2
    weight = face_space.bundled().coefficients.conditions_weight
    scores -= weight * dot_products(a["conditions"], b["conditions"])
    return scores


def detail_scores(a: Array, b: Array) -> Floats:
    coefficients = face_space.bundled().coefficients
    beyond_chance = detail_agreements(a, b) - coefficients.detail_chance
    return np.asarray(coefficients.detail_weight * beyond_chance.clip(0))


def detail_agreements(a: Array, b: Array) -> Floats:
    """The cosine of n pixels of detail, times sqrt(n): for unrelated noise it would vary by 1."""
    agreements = np.zeros((len(a), len(b)))
    if len(rows := np.flatnonzero(a["detail_size"])) and b["detail_size"].any():
        sizes = a["detail_size"][rows, None]
        products = level_products(a["detail"][rows] - np.float32(ZERO_LEVEL), b["detail"])
        agreements[rows] = products / (DETAIL_LEVELS**2 * sizes**0.5) * (sizes == b["detail_size"])
    return agreements


def as_distances(scores: Array | float) -> Floats:
    """On the scale of 1 less a cosine, which passes through `EVEN_BET` and `CLEAR_MATCH`."""
    coefficients = face_space.bundled().coefficients
    alike = coefficients.likeness_at_zero + coefficients.likeness_per_score * np.asarray(scores)
    return np.asarray(1 - np.tanh(alike))


def crowding(scores: Floats) -> float:
    """By how much these scores of strangers exceed the usual one, whose distance is 1."""
    coefficients = face_space.bundled().coefficients
    usual = -coefficients.likeness_at_zero / coefficients.likeness_per_score
    return max(float(np.median(scores)) - usual, 0)
