"""The two linear models that the detector is made of."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from pcaface._arrays import Array, Floats


def ridge_regression(features: Array, targets: Floats, ridge: float) -> tuple[Floats, Floats]:
    """Weights and biases, with a row for each target. `ridge` is in mean eigenvalues."""
    mean, target_mean = features.mean(axis=0), targets.mean(axis=0)
    centred = features - mean
    scatter = (centred.T @ centred).astype(float)
    scatter[np.diag_indices_from(scatter)] += ridge * scatter.trace() / len(scatter)
    moments = centred.T @ (targets - target_mean).astype(centred.dtype)
    weights = np.linalg.solve(scatter, moments).T
    return weights, target_mean - weights @ mean


def logistic_regression(
    faces: Array, others: Array, c: float, iterations: int = 60
) -> tuple[Floats, float]:
    """Weights and a bias that score faces above others. `c` is the inverse of the penalty."""
    features = np.concatenate([faces, others], dtype=np.float32)
    features -= (mean := features.mean(axis=0))
    is_face = np.arange(len(features)) < len(faces)
    with warnings.catch_warnings():  # the ranking settles long before the weights do
        warnings.simplefilter("ignore", ConvergenceWarning)
        model = LogisticRegression(C=c, max_iter=iterations).fit(features, is_face)
    weights = model.coef_[0].astype(float)
    return weights, float(model.intercept_[0] - weights @ mean)
