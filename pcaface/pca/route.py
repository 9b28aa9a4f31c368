"""The one choice in a fit: its route. Most go through the smaller of two matrices."""

import numpy as np

from pcaface._arrays import Array, Progress
from pcaface.pca.basis import Basis, Settings, plan
from pcaface.pca.factor import Factor
from pcaface.pca.gram import fit_by_gram
from pcaface.pca.likelihood import most_likely_count
from pcaface.pca.matrix_free import fit_matrix_free
from pcaface.pca.samples import SINGLE_RESOLVED, pixels_behind
from pcaface.pca.scatter import Scatter


def find_basis(
    rows: Array,
    settings: Settings,
    *,
    earlier: Scatter | Factor | None = None,
    sort: bool = False,
    progress: Progress | None = None,
) -> Basis:
    """The basis of `rows`, with the samples summed in `earlier`, which outnumber their pixels.

    It stops at the numerical rank. With `sort`, `rows` may be reordered, so that their order
    does not change the Gram matrix.
    """
    is_full = isinstance(earlier, Factor) if earlier else settings.solver == "full"
    if not (earlier or is_full):
        pixels = pixels_behind(rows, single=settings.single)
        if pixels is not None:
            return find_basis(pixels, settings, sort=sort, progress=progress).divided(255)
    count, width = len(rows) + (earlier.count if earlier else 0), rows.shape[1]
    how = plan(count, width, settings), settings
    if is_full:
        assert not isinstance(earlier, Scatter)
        basis = Factor.of(rows, progress, earlier).into_basis(*how)
    elif not earlier and not sort and (quick := fit_matrix_free(rows, settings, progress)):
        basis = quick
    elif count > width:
        assert not isinstance(earlier, Factor)
        scatter = Scatter.of(rows, progress, earlier, single=settings.single)
        rounded = settings.single and not scatter.exact
        basis = scatter.into_basis(*how)
        if rounded and not basis.is_resolved(SINGLE_RESOLVED):
            basis = Scatter.of(rows, progress, earlier).into_basis(*how)
    else:
        if sort:
            rows.view(np.dtype((np.void, rows[0].nbytes)))[:, 0].sort()
        basis = fit_by_gram(rows, *how, progress)
    return basis.leading(most_likely_count(basis)) if settings.mle else basis
