"""Learn the verifier from aligned faces and from the false alarms that alignment lets through."""

from collections.abc import Callable, Iterable

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

import pcaface
from pcaface._arrays import Array, Floats
from pcaface.detection.frames import Frames, fit_frames
from pcaface.detection.pyramid import Pyramid
from pcaface.detection.verify import Verifier, describe_views
from training.descent import misfit
from training.linear import logistic_regression
from training.pictures import Sheet

ALIGNED = 0.15  # the `misfit` of a candidate that counts as its face...
MISALIGNED = (0.4, 0.7)  # ...and of one that has settled on part of it, which must be refused
N_COMPONENTS = 200
PCA_SAMPLES = 30_000
LINEAR_SCALE, CONSTANT = 0.003, 0.5  # beside coefficients of about unit length in all
PENALTY = 0.05
N_AXES = 64
ALARMS_PER_PICTURE = 2 / 500
TAIL = 30  # the highest scores of faceless pictures, which show how fast they thin out


def examples(
    sheets: Iterable[Sheet],
    faceless: Iterable[Pyramid],
    align: Callable[[Pyramid], Frames],
    random: np.random.Generator,
) -> tuple[Array, Array]:
    """The features of one aligned candidate for each face, and of every false alarm."""
    faces, others = [], []
    for sheet in sheets:
        frames = align(pyramid := sheet.pyramid())
        errors = misfit(frames, fit_frames(sheet.points)[:, None])
        any_one = np.where(errors < ALIGNED, random.random(errors.shape), np.inf).argmin(axis=1)
        faces.append(describe_views(pyramid, frames[any_one[errors.min(axis=1) < ALIGNED]]))
        is_wrong = (MISALIGNED[0] < errors.min(axis=0)) & (errors.min(axis=0) < MISALIGNED[1])
        others.append(describe_views(pyramid, frames[is_wrong]))
    others += [describe_views(pyramid, align(pyramid)) for pyramid in faceless]
    return np.concatenate(faces), np.concatenate(others)


def learn_verifier(faces: Array, others: Array, random: np.random.Generator) -> Verifier:
    """The form acts on z = (K-L coefficients, the best linear score, 1), so it has every term."""
    sample = [x[random.permutation(len(x))[: PCA_SAMPLES // 2]] for x in (faces, others)]
    pca = pcaface.PCA(N_COMPONENTS).fit(np.concatenate(sample))
    # Half-way whitening, under one penalty, trusts the weak components less than the strong.
    deviations = np.sqrt(pca.explained_variance_)
    axes = pca.components_ / np.sqrt(deviations * deviations.sum())[:, None]
    linear, bias = logistic_regression(faces, others, 0.05)
    offsets = np.append(-axes @ pca.mean_, [LINEAR_SCALE * bias, CONSTANT])
    axes = np.vstack([axes, LINEAR_SCALE * linear, np.zeros_like(linear)]).astype(np.float32)

    z = np.concatenate([faces @ axes.T, others @ axes.T]) + offsets.astype(np.float32)
    form = _logistic_form(z, np.repeat(np.float32([1, -1]), [len(faces), len(others)]))
    # The best few axes are the form's eigenvectors among coordinates in which z is white.
    root = np.linalg.cholesky((z.T @ z).astype(float) / len(z))
    eigenvalues, vectors = pcaface.eigh(root.T @ form @ root)
    kept = np.argsort(-np.abs(eigenvalues))[:N_AXES]
    mixing = np.linalg.solve(root.T, vectors[:, kept]).T
    return Verifier(mixing @ axes, mixing @ offsets, eigenvalues[kept], 0.0)


def threshold(best_scores: Floats) -> float:
    """From each faceless picture's best score. The highest are taken to thin out exponentially."""
    highest = np.sort(best_scores)[-TAIL - 1 :]
    scale = np.mean(highest[1:] - highest[0])
    return float(highest[0] + scale * np.log(TAIL / len(best_scores) / ALARMS_PER_PICTURE))


def _logistic_form(z: Array, signs: Array) -> Floats:
    """The symmetric W that minimises sum log(1 + exp(-sign z' W z)) + PENALTY |W|^2 / 2."""
    shape = (z.shape[1], z.shape[1])

    def loss(weights: Floats) -> tuple[float, Floats]:
        margins = signs * np.einsum("ij,ij->i", z @ weights.reshape(shape).astype(z.dtype), z)
        gradient = (z.T * (-signs * expit(-margins))) @ z
        value = np.logaddexp(0, -margins).sum(dtype=float) + PENALTY / 2 * weights @ weights
        return value, gradient.ravel() + PENALTY * weights

    start = np.zeros(shape).ravel()
    form = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 100}).x
    return (form.reshape(shape) + form.reshape(shape).T) / 2
