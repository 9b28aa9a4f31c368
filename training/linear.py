"""The two linear models that the detector is made of."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from pcaface._arrays import Array, Floats


def ridge_regression(
    features: Array, targets: Floats, ridge: float, trust: Floats
) -> tuple[Floats, Floats]:
    """Weights and biases, with a row for each target. `ridge` is in mean eigenvalues."""
    centred, shares = features.astype(np.float32), (trust / trust.sum()).astype(np.float32)
    mean, target_mean, roots = shares @ centred, shares @ targets, np.sqrt(shares)[:, None]
    centred -= mean
    centred *= roots
    scatter = (centred.T @ centred).astype(float)
    scatter[np.diag_indices_from(scatter)] += ridge * scatter.trace() / len(scatter)
    moments = centred.T @ ((targets - target_mean) * roots).astype(np.float32)
    weights = np.linalg.solve(scatter, moments).T
    return weights, target_mean - weights @ mean


def logistic_regression(
    faces: Array, others: Array, penalty: float, iterations: int = 40
) -> tuple[Floats, float]:
    """Weights and a bias that score faces above others."""
    features = np.concatenate([faces, others], dtype=np.float32)
    features -= (mean := features.mean(axis=0))
    is_face = np.arange(len(features)) < len(faces)
    with warnings.catch_warnings():  # the ranking settles long before the weights do
        warnings.simplefilter("ignore", ConvergenceWarning)
        model = LogisticRegression(alpha=penalty, max_iter=iterations).fit(features, is_face)
    weights = model.coef_[0].astype(float)
    return weights, float(model.intercept_[0] - weights @ mean)
