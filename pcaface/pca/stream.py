"""Samples that arrive in batches, for `partial_fit` and Dask.

Rows are held back until there are more of them than pixels. Until then they are smaller than their
scatter matrix, and the Gram trick is the faster fit. After that they are added to the scatter
matrix in blocks, since each addition passes over all of it. The "full" solver keeps a triangular
factor in place of the scatter matrix. Either is the stream's `sums`.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pcaface._archive import Archive
from pcaface._arrays import Array, ignoring_underflow
from pcaface.linalg import summarise
from pcaface.pca.basis import Basis, Settings, require_room
from pcaface.pca.factor import Factor
from pcaface.pca.route import find_basis
from pcaface.pca.samples import as_pixels
from pcaface.pca.scatter import Scatter

MIN_HELD_ROWS = 256  # so that narrow rows, too, are added in blocks


def kind_of_sums(settings: Settings) -> type[Scatter | Factor]:
    return Factor if settings.solver == "full" else Scatter


@dataclass(frozen=True)
class Stream:
    """Never changed once made, so a failed step loses nothing and Dask may repeat one."""

    width: int
    kind: type[Scatter | Factor]
    sums: Any = None  # of that kind
    held: tuple[Array, ...] = ()
    held_count: int = 0

    @classmethod
    @ignoring_underflow
    def of(cls, rows: Array, kind: type[Scatter | Factor]) -> Stream:
        count, width = rows.shape
        require_room(min(count, width), min(count, width) * width)
        if count > max(width, MIN_HELD_ROWS):
            return cls(width, kind, kind.of(rows))
        if (pixels := as_pixels(rows)) is not None:
            return cls(width, kind, None, (pixels.copy(),), count)
        summarise(rows, None, "X")  # refuse NaN now, not when it has spoilt the sums
        return cls(width, kind, None, (rows.astype(np.float64, order="C"),), count)

    @property
    def count(self) -> int:
        return self.held_count + (self.sums.count if self.sums else 0)

    @ignoring_underflow
    def __add__(self, other: Stream) -> Stream:
        order = min(self.count + other.count, self.width)
        require_room(order, 2 * order * order)
        sums = self.sums or other.sums
        if self.sums and other.sums:
            sums = self.sums.copy()
            sums.absorb(other.sums)
        held = self.held + other.held, self.held_count + other.held_count
        both = Stream(self.width, other.kind, sums, *held)
        if both.held_count > max(self.width, MIN_HELD_ROWS):
            return both.summed()
        return both

    def summed(self) -> Stream:
        """The same samples, with no rows held back."""
        if not self.held:
            return self
        return Stream(self.width, self.kind, self.kind.of(self._held_rows(), earlier=self.sums))

    def __sizeof__(self) -> int:
        """Dask plans its transfers by this."""
        return sum(rows.nbytes for rows in self.held) + (8 * self.width**2 if self.sums else 0)

    @ignoring_underflow
    def solve(self, settings: Settings) -> Basis:
        return find_basis(self._held_rows(), settings, earlier=self.sums, sort=True)

    def state(self) -> dict[str, Any]:
        rows = self._held_rows() if self.held_count else None
        exact = rows is not None and rows.dtype == np.uint8
        return {
            "pixels": rows if exact else None,
            "rows": None if rows is None or exact else rows,
            "factor" if self.kind is Factor else "scatter": self.sums and self.sums.state(),
        }

    @classmethod
    def restore(cls, archive: Archive, width: int) -> Stream:
        stream = cls(width, Scatter)
        for name, dtype in ("pixels", np.uint8), ("rows", np.float64):
            if name in archive:
                rows: Array = archive.array(name, dtype, (None, width))
                stream = cls(width, Scatter, None, (rows,), len(rows))
        for name, kind in ("scatter", Scatter), ("factor", Factor):
            if name in archive:
                stream = replace(stream, kind=kind, sums=kind.restore(archive.section(name), width))
        archive.check(stream.count > 0, "there are no samples")
        return stream

    def _held_rows(self) -> Array:
        return np.concatenate(self.held) if self.held else np.empty((0, self.width), np.uint8)
