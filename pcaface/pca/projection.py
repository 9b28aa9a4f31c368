"""Between samples and their coefficients in a basis."""

from contextlib import suppress

import numpy as np

from pcaface import _backend
from pcaface._arrays import Array, Floats, batches
from pcaface.linalg.products import may_overflow, product, require_no_overflow
from pcaface.pca.samples import BLOCK_ENTRIES, SCRATCH_ENTRIES, suits_single

SINGLE_ROWS = 16  # fewer do not repay rounding the components


def project(
    rows: Array,
    mean: Floats,
    components: Floats,
    deviations: Floats | None,
    *,
    single: bool = False,
) -> Floats:
    """c = U (x - mean), divided by the deviations if those are given. Dividing by 0 gives 0."""
    coefficients = np.empty((len(rows), len(components)))
    for span in batches(len(rows), len(mean), BLOCK_ENTRIES):
        product(
            rows[span], components.T, a_origin=mean[None], out=coefficients[span], single=single
        )
    if deviations is not None:
        coefficients /= deviations if deviations[-1] else np.where(deviations, deviations, np.inf)
    require_no_overflow(coefficients, "the coefficients", X=rows)
    return coefficients


def project_in_single(
    rows: Array, mean: Floats, components: Floats, deviations: Floats | None
) -> Array:
    """`project` with a float32 result, and float32 arithmetic where that is safe and faster."""
    given = rows, mean, components, deviations
    # Whitening would magnify what float32 loses to underflow.
    if len(rows) >= SINGLE_ROWS and (deviations is None or suits_single(deviations[0])):
        with suppress(ValueError):  # float64 will tell a bad sample from a huge one
            return _as_single(project(*given, single=True))
    return _as_single(project(*given))


def _as_single(coefficients: Floats) -> Array:
    if np.abs(coefficients).max(initial=0) > np.finfo(np.float32).max:
        raise ValueError("the coefficients would overflow float32: scale the input down")
    return coefficients.astype(np.float32)


def rebuild(
    coefficients: Array, mean: Floats, components: Floats, deviations: Floats | None = None
) -> Floats:
    """x = mean + U' c, after multiplying c by the deviations if those are given."""
    risky = may_overflow(X=coefficients)  # deviations are below 2^512, and components below 1
    with np.errstate(over="ignore"):
        weights = coefficients if deviations is None else coefficients * deviations
    means = np.broadcast_to(mean, (len(weights), len(mean)))
    rows = product(weights, components, start=means, sign=1)
    if risky:
        require_no_overflow(rows, "the reconstruction", X=coefficients)
    return rows


def squared_errors(rows: Array, mean: Floats, components: Floats) -> Floats:
    """|x - rebuilt x|^2, from the residual: |x - mean|^2 - |c|^2 cancels when the fit is good."""
    errors = np.empty(len(rows))
    for span in batches(len(rows), len(mean), SCRATCH_ENTRIES):
        coefficients = project(rows[span], mean, components, None)
        residuals = product(
            coefficients, components, start=rows[span], start_origin=mean[None], sign=-1
        )
        _backend.kernels.squared_distances(np.zeros((1, len(mean))), residuals, errors[None, span])
    require_no_overflow(errors, "the squared errors", X=rows)
    return errors
