"""Learn the face space: whiten the variation within people, and keep where they differ most."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import Any
from unittest.mock import patch

import numpy as np

import pcaface
from pcaface._arrays import Array, Floats, Indices, pieces
from pcaface.detection.views import HALF_TURNED, PROFILE
from pcaface.linalg import inverse_factor
from pcaface.pca.basis import Settings, find_spectrum
from pcaface.recognition import face_space
from pcaface.recognition.face_space import (
    N_CONDITIONS,
    N_IDENTITY,
    ZERO_LEVEL,
    Coefficients,
    FaceSpace,
)
from pcaface.recognition.features.aligned_face import PART_WIDTHS
from pcaface.recognition.features.vectors import lengths, unit_rows
from pcaface.recognition.labels import number_people, person_means
from training.cohort import draw_cohort
from training.samples import ORIGINAL, Samples

PART_WEIGHTS = 1, 1.4, 1  # of each part's deviation
COPY_WEIGHTS = 0.13, 0.07, 0.2, 0.1  # of what each kind of camera changes; real variation has 1
DRAWN_WEIGHT = 0.2  # of the variation within drawn people
RIDGE = 0.5  # of the mean variance within people, for a usual feature
DISTRUST_BY_SIZE, DISTRUST_BY_SHARE = 0.3, 10  # powers, chosen on held-out people
LEAST_DISTRUST = 0.15  # otherwise, whatever covers a trusted feature outweighs the face
FAIRFACE_SHARE = 0.2  # of the scatter between people; its faces are many, but each is one photo
EMPHASIS = 0.4  # a discriminant is weighted by its eigenvalue to this power
CONDITION_SAMPLES = 1200  # of each kind of variation
LEVELS_PER_DEVIATION = 5  # rounding adds 0.3% to a variance
ROWS_AT_ONCE = 4000


def using(space: FaceSpace) -> AbstractContextManager[Any]:
    """Within this, the package takes `space` for its own."""
    return patch.object(face_space, "bundled", lambda: space)


def learn_face_space(samples: Samples, coefficients: Coefficients) -> FaceSpace:
    random, described, originals = np.random.default_rng(0), samples.descriptions, samples.originals
    is_fairface = np.char.startswith(samples.group, "FairFace")
    # Profiles only blur the discriminants. And in one photo, a turn would pass for who it shows.
    is_learnt = samples.view[originals] < np.where(is_fairface, HALF_TURNED, PROFILE)
    is_photo = is_learnt & (samples.kind == ORIGINAL)
    is_named = is_photo & ~is_fairface
    photos = described[is_named].astype(np.float32)
    variances = np.split(photos.var(axis=0), np.cumsum(PART_WIDTHS)[:-1])
    weights = np.repeat(PART_WEIGHTS / np.sqrt([part.sum() for part in variances]), PART_WIDTHS)
    scale = weights.astype(np.float32)

    def changes(copies: Indices) -> Array:
        return (
            (described[copies].astype(np.float32) - described[originals[copies]]) * scale / 2**0.5
        )

    names, is_real = samples.person[is_named], samples.group[is_named] != "drawn"
    (means, deviations), (drawn_means, drawn_deviations) = (
        _within_people(photos[rows] * scale, names[rows]) for rows in (is_real, ~is_real)
    )
    within = _mean_scatter([deviations]) + DRAWN_WEIGHT * _mean_scatter([drawn_deviations])
    within += np.diag(RIDGE * within.trace() / len(within) * _distrust(means, deviations))
    means, deviations = np.vstack([means, drawn_means]), np.vstack([deviations, drawn_deviations])
    variation = [random.permutation(deviations)[: 2 * CONDITION_SAMPLES]]
    for kind, weight in enumerate(COPY_WEIGHTS, 1):
        copies = random.permutation(np.flatnonzero(is_learnt & (samples.kind == kind)))
        within += weight * _mean_scatter(map(changes, pieces(copies, ROWS_AT_ONCE)))
        variation.append(changes(copies[:CONDITION_SAMPLES]))

    crowd = described[is_photo & is_fairface] * scale
    mean = (1 - FAIRFACE_SHARE) * means.mean(axis=0) + FAIRFACE_SHARE * crowd.mean(axis=0)
    between = (1 - FAIRFACE_SHARE) * _mean_scatter([means - mean])
    between += FAIRFACE_SHARE * _mean_scatter(rows - mean for rows in pieces(crowd, ROWS_AT_ONCE))

    identity = _discriminants(between, within)
    identity /= np.median(lengths((photos * scale - mean) @ identity.T))
    conditions = pcaface.PCA(N_CONDITIONS, center=False).fit(np.vstack(variation)).components_
    # What all drawings share is no condition: the cohort has allowed for it already.
    [style] = unit_rows(drawn_means.mean(axis=0)[None] - mean)
    conditions = conditions - np.outer(conditions @ style, style)
    axes, axis_steps = _quantised(np.vstack([identity, conditions]))

    def identities(rows: Indices) -> Array:
        parts = pieces(rows, ROWS_AT_ONCE)
        return unit_rows(np.vstack([(described[p] * scale - mean) @ identity.T for p in parts]))

    cohort, cohort_steps = _quantised(draw_cohort(samples, identities, random).T)
    learnt = mean / weights, weights, axes, axis_steps, cohort.T.copy(), cohort_steps
    return FaceSpace(*learnt, coefficients)


def _within_people(photos: Array, names: Array) -> tuple[Array, Array]:
    """Each person's mean, and rows whose mean scatter is the covariance about those means.

    A person with n photos counts as sqrt(n), so that a few famous people do not decide it.
    """
    _, people = number_people(names.tolist())
    means, counts = person_means(photos, people).astype(np.float32), np.bincount(people)
    shares = counts**-0.5 / ((counts - 1) * counts**-0.5).sum()
    rows = np.flatnonzero(counts[people] > 1)
    factors = np.sqrt(len(rows) * shares[people[rows], None])
    return means, ((photos - means[people])[rows] * factors).astype(np.float32)


def _distrust(means: Array, deviations: Array) -> Floats:
    """Each feature's part of the ridge, which is about 1 for a usual one.

    There are too few pairs of photos to fix every covariance, but enough to judge each feature
    alone. One that varies nearly as much within people as between them is held back most.
    """
    within = np.mean(deviations**2, axis=0, dtype=float)
    logs = DISTRUST_BY_SIZE * np.log(within) + DISTRUST_BY_SHARE * np.log(
        within / means.var(axis=0)
    )
    return LEAST_DISTRUST + np.exp(logs - logs.mean())


def _mean_scatter(parts: Iterable[Array]) -> Floats:
    total, count = np.zeros(()), 0
    for rows in parts:
        total, count = total + rows.T @ rows, count + len(rows)
    return total / count


def _discriminants(between: Floats, within: Floats) -> Floats:
    """The leading solutions w of between w = lambda within w, as rows."""
    whitening = inverse_factor(within)
    whitened = whitening.T @ between @ whitening
    size = len(whitened)
    spectrum = find_spectrum(
        (whitened + whitened.T) / 2, 0, size, size, N_IDENTITY, Settings(N_IDENTITY, center=False)
    )
    return spectrum.values[:, None] ** EMPHASIS * spectrum.vectors @ whitening.T


def _quantised(rows: Array) -> tuple[Array, Floats]:
    """Bytes, and each row's step."""
    steps = np.maximum(rows.std(axis=1) / LEVELS_PER_DEVIATION, np.abs(rows).max(axis=1) / 127)
    return (np.rint(rows / steps[:, None]) + ZERO_LEVEL).astype(np.uint8, "C"), steps.astype(float)
