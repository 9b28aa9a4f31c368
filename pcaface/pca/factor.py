"""The "full" solver: QR, then one-sided Jacobi, on the samples themselves.

A Gram or scatter matrix squares the singular values, and so loses those below 1e-8 of the largest.
If X = Q R, then R has the singular values and components of X, and nothing has been squared.
Rotating the rows of R until they are orthogonal finds them (Drmac and Veselic, 2008).
"""

import math
from dataclasses import dataclass

import numpy as np

from pcaface import _backend
from pcaface._archive import Archive, State
from pcaface._arrays import EPS, Array, Floats, Progress, batches
from pcaface.linalg import ConvergenceError, product, summarise
from pcaface.linalg.eigen import EIGH_MATRICES, MAX_SWEEPS
from pcaface.linalg.leading import Wanted
from pcaface.linalg.products import require_no_overflow
from pcaface.pca.basis import Basis, Settings, Spectrum, require_room, require_variance
from pcaface.pca.samples import SCRATCH_ENTRIES

SHORTEST = 1e-70  # of a column, beside one of length 1: fourth powers must stay normal numbers
COPIES = 5  # of the rows, while they are factorised


@dataclass
class Factor:
    """Rows R with R'R = A'A, where A has the row (1, x - origin) for each sample x.

    Only the first row of R has a first entry. So that row is sqrt(count) (1, mean - origin), and
    the other rows stand for the centred samples. Stacking two factors gives one for both sets.
    """

    count: int
    origin: Floats
    rows: Floats

    @classmethod
    def of(
        cls, rows: Array, progress: Progress | None = None, earlier: Factor | None = None
    ) -> Factor:
        """A new factor of `rows` and the samples in `earlier`."""
        count, width = rows.shape
        factor = earlier or cls(0, rows[0].astype(np.float64), np.empty((0, width + 1)))
        factor, entries = factor.copy(), max(SCRATCH_ENTRIES, 4 * width * width)
        for span in batches(count, width, entries, progress):
            block = rows[span]
            require_room(min(count, width), COPIES * (block.size + factor.rows.size))
            summarise(block, factor.origin, "X")  # refuses NaN and overflow
            added = np.column_stack([np.ones(len(block)), block - factor.origin])
            factor._add(added, len(block))
        return factor

    @classmethod
    def restore(cls, archive: Archive, width: int) -> Factor:
        count, origin = archive.scalar("count", int), archive.array("origin", np.float64, (width,))
        rows = archive.array("rows", np.float64, (width + 1, width + 1))
        archive.check(width < count < 2**53 and rows[0, 0] != 0, "the count is out of range")
        return cls(count, origin, rows)

    def state(self) -> State:
        return {"count": self.count, "origin": self.origin, "rows": self.rows}

    def copy(self) -> Factor:
        return Factor(self.count, self.origin, self.rows)  # whose arrays are never changed

    def absorb(self, other: Factor) -> None:
        """Add the samples of `other`, which is not changed."""
        moved = other.rows.copy()
        moved[0, 1:] += moved[0, 0] * (other.origin - self.origin)
        self._add(moved, other.count)

    def into_basis(self, wanted: Wanted, settings: Settings) -> Basis:
        """Solve. Without centring, the mean is one more row."""
        mean, rows = self.origin + self.rows[0, 1:] / self.rows[0, 0], self.rows[1:, 1:]
        if not settings.center:
            mean, rows = np.zeros(len(mean)), np.vstack([self.rows[0, 0] * mean, rows])
        require_variance(float(rows.any()), settings)
        spectrum = singular_spectrum(rows, self.count, mean)
        return spectrum.leading(wanted).basis(self.count, mean)

    def _add(self, rows: Floats, count: int) -> None:
        self.rows = _triangle(np.vstack([self.rows, rows]))
        self.count += count
        require_no_overflow(self.rows, "the variance of X")


def singular_spectrum(rows: Floats, count: int, mean: Floats) -> Spectrum:
    """The eigenpairs of rows' rows that stand clear of rounding.

    The rows stand for `count` samples, less their `mean`.
    """
    order, width = min(rows.shape), rows.shape[1]
    require_room(order, COPIES * rows.size + EIGH_MATRICES * order * order)
    exponent = math.frexp(np.abs(rows).max())[1]
    rows = np.ldexp(rows, -exponent)
    lengths = np.linalg.norm(rows, axis=0)
    columns = np.argsort(-lengths, kind="stable")  # QR then spares the small features
    if order < width:  # solve in an orthonormal basis of the rows' span
        span, coordinates = np.linalg.qr(rows.T[columns])
        values, weights = _by_rotations(coordinates.T)
        vectors = product(weights, span.T)
    else:
        values, vectors = _by_rotations(rows[:, columns])
    vectors = np.take(vectors, np.argsort(columns), axis=1)
    # Rounding moves each column by a few eps of its own length, like a walk of one step a term.
    errors = (8 + math.sqrt(count + width)) * (EPS * lengths + SHORTEST)
    errors += np.ldexp(EPS * math.sqrt(count) * np.abs(mean), -exponent)  # in storing the samples
    is_real = np.sqrt(values) > np.abs(vectors) @ errors
    is_real[0] = True  # samples that differ at all have one component
    values, vectors = values[is_real], vectors[is_real]
    _backend.kernels.orient(vectors)
    return Spectrum(values, vectors, 0.0, float(values.sum()), exponent, order)


def _by_rotations(rows: Floats) -> tuple[Floats, Floats]:
    """Descending eigenvalues of rows' rows, and eigenvectors in rows."""
    # Rotations would shrink a dependent row for ever. These extra rows keep every row independent,
    # and change each column by less than rounding has.
    floor = np.diag(EPS * np.linalg.norm(rows, axis=0) + SHORTEST)
    factor = _triangle(np.vstack([rows, floor]))
    values, vectors = np.empty(len(factor)), np.empty(factor.shape)
    if not _backend.kernels.eigh_from_factor(factor, MAX_SWEEPS, values, vectors):
        raise ConvergenceError
    return values[::-1], vectors[::-1]


def _triangle(rows: Floats) -> Floats:
    """R of rows = Q R."""
    return np.ascontiguousarray(np.linalg.qr(rows, mode="r"))
