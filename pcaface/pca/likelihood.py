"""A basis as a Gaussian density: probabilistic PCA (Tipping and Bishop, 1999).

The variance is each component's own along it, and the noise variance in every other direction.
"""

import math

import numpy as np

from pcaface._arrays import Array, Floats
from pcaface._memory import require_memory
from pcaface.linalg import product
from pcaface.pca.basis import Basis, noise_level
from pcaface.pca.projection import project, squared_errors

TIED = 1e-6  # variances this near may differ by rounding alone, if the samples were float32


def covariance(basis: Basis) -> Floats:
    return _with_eigenvalues(basis, basis.deviations**2, basis.noise_variance)


def precision(basis: Basis) -> Floats:
    """The inverse of the covariance, which has the same eigenvectors."""
    complete = len(basis.components) == len(basis.mean)
    if not basis.deviations.all() or not (complete or basis.noise_variance):
        raise np.linalg.LinAlgError(
            "the covariance is singular, since the samples do not vary in every direction: "
            f"keep fewer than {np.count_nonzero(basis.deviations)} components"
        )
    return _with_eigenvalues(
        basis, basis.deviations**-2, 0 if complete else 1 / basis.noise_variance
    )


def _with_eigenvalues(basis: Basis, along: Floats, elsewhere: float) -> Floats:
    width = len(basis.mean)
    require_memory(width**2, f"a {width:,} x {width:,} matrix")
    matrix = product(basis.components.T * (along - elsewhere), basis.components, symmetric=True)
    matrix.flat[:: width + 1] += elsewhere
    return matrix


def log_likelihoods(rows: Array, basis: Basis) -> Floats:
    """A variance of zero would allow no density, so it counts as that of rounding."""
    width, found = len(basis.mean), basis.deviations[basis.deviations > 0]
    rounding = min(found[0] * math.sqrt(noise_level(basis.n_samples, width)), found[-1])
    deviations = np.maximum(basis.deviations, rounding)
    whitened = project(rows, basis.mean, basis.components, deviations)
    total: Floats = np.square(whitened).sum(axis=1) + 2 * np.log(deviations).sum()
    if others := width - len(deviations):
        noise = math.sqrt(basis.noise_variance) or rounding
        total += squared_errors(rows, basis.mean, basis.components) / noise / noise
        total += 2 * others * math.log(noise)
    return -(total + width * math.log(2 * math.pi)) / 2


def most_likely_count(basis: Basis) -> int:
    """How many components have the most evidence, by Laplace's approximation (Minka, 2000).

    `basis` has every component up to the rank.
    """
    n, d, variances = basis.n_samples, len(basis.mean), basis.variance_ratios
    if len(variances) < d or d == 1:  # no noise at all: nothing is more likely
        return len(variances)

    def log_gaps(larger: Array | float, smaller: Array | float) -> float:
        # At a tie the evidence is flat in an angle, and Laplace's Gaussian would be endlessly wide.
        # A relative gap of 1 / sqrt(n) makes it about as wide as the angle's whole range.
        gaps = np.asarray(larger - smaller)
        return float(np.log(np.where(gaps > TIED * larger, gaps, larger / math.sqrt(n))).sum())

    evidence, prior, curvature = [], 0.0, 0.0
    for k in range(1, d):
        kept, newest, noise = variances[:k], variances[k - 1], variances[k:].mean()
        half = (d - k + 1) / 2
        prior += math.lgamma(half) - half * math.log(math.pi) - math.log(2)  # uniform on k-frames
        fit = -n / 2 * (np.log(kept).sum() + (d - k) * math.log(noise))
        # The log determinant of the Hessian has a term for each angle between a kept component and
        # a later one. Those without the noise are the same for every larger k.
        curvature += log_gaps(newest, variances[k:]) + log_gaps(1 / newest, 1 / kept[:-1])
        hessian = curvature + (d - k) * log_gaps(1 / noise, 1 / kept)
        parameters = d * k - k * (k + 1) / 2 + k
        evidence.append(prior + fit - hessian / 2 + parameters / 2 * math.log(2 * math.pi / n))
    return int(np.argmax(evidence)) + 1
