"""The fit for more samples than pixels: count, sum and scatter matrix, which merge exactly.

One accumulator serves arrays, memory maps, `partial_fit` and Dask.
"""

import math
from dataclasses import dataclass

import numpy as np

from pcaface import _backend
from pcaface._archive import Archive, State
from pcaface._arrays import Array, Floats, Progress, batches
from pcaface.linalg import product, summarise
from pcaface.linalg.leading import Wanted
from pcaface.pca import graded
from pcaface.pca.basis import Basis, Settings, find_spectrum
from pcaface.pca.samples import (
    BLOCK_ENTRIES,
    as_pixels,
    exponent_for,
    in_range,
    mean_and_max_abs,
    suits_single,
)


@dataclass
class Scatter:
    """The sums of y and of y y' over the samples x, where y = (x - origin) / 2^exponent.

    While every sample is 8-bit, the origin is zero and the sums are whole numbers, `exact` in
    float64 for 10^11 samples: their order cannot matter. Otherwise the origin follows the mean,
    so that nothing large ever cancels (Chan, Golub and LeVeque, 1983).
    """

    count: int
    origin: Floats
    total: Floats
    matrix: Floats
    max_abs: float = 0.0  # the size of the largest x - origin, which sets the exponent
    exact: bool = True

    @classmethod
    def of(
        cls,
        rows: Array,
        progress: Progress | None = None,
        earlier: Scatter | None = None,
        *,
        single: bool = False,
    ) -> Scatter:
        """A new scatter of `rows` and the samples in `earlier`. `single` allows float32."""
        count, width = rows.shape
        if earlier and not count:
            return earlier.copy()
        scatter = cls(0, np.zeros(width), np.zeros(width), np.zeros((width, width)))
        for span in batches(count, width, BLOCK_ENTRIES, progress):
            scatter._add_block(rows[span], single=single)
        if earlier:
            scatter.absorb(earlier)
        return scatter

    @classmethod
    def restore(cls, archive: Archive, width: int) -> Scatter:
        scatter = cls(
            archive.scalar("count", int),
            archive.array("origin", np.float64, (width,)),
            archive.array("total", np.float64, (width,)),
            np.ascontiguousarray(archive.array("matrix", np.float64, (width, width))),
            archive.scalar("reach", float),
            archive.scalar("exact", bool),
        )
        archive.check(width < scatter.count < 2**53, "the count is out of range")
        archive.check(0 <= scatter.max_abs < np.inf, "the reach is out of range")
        archive.check(not (scatter.exact and scatter.origin.any()), "exact sums have an origin")
        return scatter

    def state(self) -> State:
        """Model files call `max_abs` "reach"."""
        return {"reach" if name == "max_abs" else name: value for name, value in vars(self).items()}

    @property
    def exponent(self) -> int:
        return exponent_for(self.max_abs)

    @property
    def mean(self) -> Floats:
        return self.origin + np.ldexp(self.total / max(self.count, 1), self.exponent)

    def copy(self) -> Scatter:
        total, matrix = self.total.copy(), self.matrix.copy()
        return Scatter(self.count, self.origin, total, matrix, self.max_abs, self.exact)

    def absorb(self, other: Scatter) -> None:
        """Add the samples of `other`, which is not changed."""
        if not (self.exact and other.exact):
            other = other.copy()
            self._follow_mean(other.mean, other.count)
            other._move_origin(self.origin)
            other._widen(self.max_abs)
        self._widen(other.max_abs)
        self.count += other.count
        self.total += other.total
        self.matrix += other.matrix

    def into_basis(self, wanted: Wanted, settings: Settings) -> Basis:
        """Solve, using up the sums."""
        width, center = len(self.origin), settings.center
        mean = self.mean if center else np.zeros(width)
        if center:
            self._leave_whole_numbers()
            excess = self.total[None] / math.sqrt(self.count)  # the origin is only near the mean
            product(excess.T, excess, out=self.matrix, sign=-1)
        elif not self.exact:
            self._move_origin(mean)
        spectrum = find_spectrum(self.matrix, self.exponent, self.count, width, wanted, settings)
        if not graded.is_resolved(spectrum) and graded.is_graded(
            self.matrix.diagonal(), graded.GRADED_SCATTER
        ):
            plain = settings.solver == "jacobi"
            spectrum = graded.from_scatter(self.matrix, self.count, spectrum, plain=plain)
            spectrum = spectrum.leading(wanted)
        return spectrum._replace(vectors=spectrum.vectors.copy()).basis(self.count, mean)

    def _add_block(self, block: Array, *, single: bool) -> None:
        if self.exact and (pixels := as_pixels(block)) is not None:
            sums, max_abs = summarise(pixels, None, "X")
            self._widen(max_abs)
            _backend.kernels.add_pixel_gram(pixels.T, self.matrix)
        else:
            first, offset, max_abs = mean_and_max_abs(block)
            self._follow_mean(first + offset, len(block))
            offset += first - self.origin
            self._widen(max_abs + np.abs(offset).max())
            sums = len(block) * np.ldexp(offset, -self.exponent)
            block, origin = in_range(block, self.origin, self.exponent)
            product(
                block.T, block, a_origin=origin.T, b_origin=origin, out=self.matrix,
                sign=1, symmetric=True, single=single and suits_single(self.max_abs),
            )  # fmt: skip
        self.total += sums
        self.count += len(block)

    def _follow_mean(self, other_mean: Floats, other_count: int) -> None:
        """Move the origin to the mean of these samples and some others."""
        if not self.count:
            self.exact, self.origin = False, other_mean
            return
        share = self.count / (self.count + other_count)
        self._move_origin(other_mean + share * (self.mean - other_mean))

    def _leave_whole_numbers(self) -> None:
        """Move exact sums to the whole numbers nearest the mean, the last step without rounding."""
        if self.exact:
            self.exact = False
            self._move_origin(np.rint(self.mean))

    def _move_origin(self, origin: Floats) -> None:
        """Adding step to each y adds step moved' + total step' to the matrix."""
        self._leave_whole_numbers()
        if self.count:
            self._widen(np.abs(self.origin - origin).max())
            step = np.ldexp(self.origin - origin, -self.exponent)
            moved = self.total + self.count * step
            product(
                np.array([step, self.total]).T, np.array([moved, step]), out=self.matrix, sign=1
            )
            self.total = moved
        self.origin = origin

    def _widen(self, max_abs: float) -> None:
        before = self.exponent
        self.max_abs = max(self.max_abs, float(max_abs))
        if shift := before - self.exponent:
            self.total = np.ldexp(self.total, shift)
            np.ldexp(self.matrix, 2 * shift, out=self.matrix)
