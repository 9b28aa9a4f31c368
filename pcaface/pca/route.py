"""The one choice in a fit: the Gram matrix or the scatter matrix, whichever is smaller."""

from __future__ import annotations

import numpy as np

from pcaface._arrays import Array, Progress
from pcaface.pca.basis import Basis, Settings, plan
from pcaface.pca.gram import fit_by_gram
from pcaface.pca.scatter import Scatter


def find_basis(
    rows: Array,
    settings: Settings,
    *,
    earlier: Scatter | None = None,
    sort: bool = False,
    progress: Progress | None = None,
) -> Basis:
    """The basis of `rows`, with the samples summed in `earlier`, which outnumber their pixels.

    With `sort`, `rows` may be reordered, and their order does not change the Gram matrix.
    """
    count, width = len(rows) + (earlier.count if earlier else 0), rows.shape[1]
    wanted = plan(count, width, settings)
    if count > width:
        return Scatter.of(rows, progress, earlier).into_basis(
            wanted, settings.center, settings.plain
        )
    if sort:
        rows.view(np.dtype((np.void, rows[0].nbytes)))[:, 0].sort()
    return fit_by_gram(rows, wanted, settings.center, settings.plain, progress)
