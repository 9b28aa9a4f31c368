"""Samples that arrive in batches, for `partial_fit` and Dask.

Rows are held back until there are more of them than pixels. Until then they are smaller than their
scatter matrix, and the Gram trick is the faster fit. After that they are added to the scatter
matrix in blocks, since each addition passes over all of it.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pcaface._archive import Archive
from pcaface._arrays import Array
from pcaface.linalg import summarise
from pcaface.pca.basis import Basis, Settings, require_room
from pcaface.pca.route import find_basis
from pcaface.pca.samples import as_pixels
from pcaface.pca.scatter import Scatter

MIN_HELD_ROWS = 256  # so that narrow rows, too, are added in blocks


@dataclass(frozen=True)
class Stream:
    """Never changed once made, so a failed step loses nothing and Dask may repeat one."""

    width: int
    scatter: Scatter | None = None
    held: tuple[Array, ...] = ()
    held_count: int = 0

    @classmethod
    def of(cls, rows: Array) -> Stream:
        count, width = rows.shape
        require_room(min(count, width), min(count, width) * width)
        if count > max(width, MIN_HELD_ROWS):
            return cls(width, Scatter.of(rows))
        if (pixels := as_pixels(rows)) is not None:
            return cls(width, None, (pixels.copy(),), count)
        summarise(rows, None, "X")  # refuse NaN now, not when it has spoilt the sums
        return cls(width, None, (rows.astype(np.float64, order="C"),), count)

    @property
    def count(self) -> int:
        return self.held_count + (self.scatter.count if self.scatter else 0)

    def __add__(self, other: Stream) -> Stream:
        order = min(self.count + other.count, self.width)
        require_room(order, 2 * order * order)
        scatter = self.scatter or other.scatter
        if self.scatter and other.scatter:
            scatter = self.scatter.copy()
            scatter.absorb(other.scatter)
        both = Stream(
            self.width, scatter, self.held + other.held, self.held_count + other.held_count
        )
        if both.held_count > max(self.width, MIN_HELD_ROWS):
            return both.summed()
        return both

    def summed(self) -> Stream:
        """The same samples, with no rows held back."""
        if not self.held:
            return self
        return Stream(self.width, Scatter.of(self._held_rows(), earlier=self.scatter))

    def __sizeof__(self) -> int:
        """Dask plans its transfers by this."""
        return sum(rows.nbytes for rows in self.held) + (8 * self.width**2 if self.scatter else 0)

    def solve(self, settings: Settings) -> Basis:
        return find_basis(self._held_rows(), settings, earlier=self.scatter, sort=True)

    def state(self) -> dict[str, Any]:
        rows = self._held_rows() if self.held_count else None
        exact = rows is not None and rows.dtype == np.uint8
        return {
            "pixels": rows if exact else None,
            "rows": None if rows is None or exact else rows,
            "scatter": self.scatter.state() if self.scatter else None,
        }

    @classmethod
    def restore(cls, archive: Archive, width: int) -> Stream:
        stream = cls(width)
        for name, dtype in ("pixels", np.uint8), ("rows", np.float64):
            if name in archive:
                rows: Array = archive.array(name, dtype, (None, width))
                stream = cls(width, None, (rows,), len(rows))
        if "scatter" in archive:
            stream = replace(stream, scatter=Scatter.restore(archive.section("scatter"), width))
        archive.check(stream.count > 0, "there are no samples")
        return stream

    def _held_rows(self) -> Array:
        return np.concatenate(self.held) if self.held else np.empty((0, self.width), np.uint8)
