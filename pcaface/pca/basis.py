"""The result of a fit, and the part of finding it that both routes share."""

from __future__ import annotations

import math
from numbers import Real
from typing import NamedTuple

import numpy as np

from pcaface._archive import Archive
from pcaface._arrays import EPS, Floats, as_count
from pcaface._memory import require_memory
from pcaface.linalg.leading import Wanted, doubles_needed, leading_eigenpairs
from pcaface.linalg.products import product_rounding

SOLVERS = "auto", "jacobi", "full", "covariance_eigh", "arpack", "randomized"
ADVICE = "use a smaller image size, or a wavelet level, each of which quarters the pixels"


class Settings(NamedTuple):
    """The checked parameters that decide which basis is found."""

    wanted: Wanted | None
    center: bool
    plain: bool = False  # Jacobi rotations alone

    @classmethod
    def restore(cls, archive: Archive) -> Settings:
        wanted = as_wanted(archive.entries.get(f"{archive.prefix}wanted"))
        plain = "plain" in archive and archive.scalar("plain", bool)
        return cls(wanted, archive.scalar("center", bool), plain)


class Basis(NamedTuple):
    """A K-L basis, and the variance along it."""

    n_samples: int
    mean: Floats
    components: Floats
    singular_values: Floats
    variance_ratios: Floats

    @property
    def deviations(self) -> Floats:
        """The standard deviation of each coefficient."""
        return self.singular_values / math.sqrt(self.n_samples - 1)

    @classmethod
    def restore(cls, archive: Archive, width: int) -> Basis:
        components = archive.array("components", np.float64, (None, width))
        basis = cls(
            archive.scalar("n_samples", int),
            archive.array("mean", np.float64, (width,)),
            components,
            archive.array("singular_values", np.float64, (len(components),)),
            archive.array("variance_ratios", np.float64, (len(components),)),
        )
        archive.check(2 <= basis.n_samples < 2**53, "n_samples is out of range")
        archive.check(
            1 <= len(components) <= min(basis.n_samples, width), "it has too few or many components"
        )
        archive.check((basis.singular_values > 0).all(), "a singular value is not positive")
        return basis


class Spectrum(NamedTuple):
    """The leading eigenpairs of a Gram or scatter matrix of data divided by 2^exponent."""

    values: Floats
    vectors: Floats
    trace: float
    exponent: int

    def basis(self, count: int, mean: Floats, components: Floats) -> Basis:
        with np.errstate(over="ignore"):
            singular_values = np.ldexp(np.sqrt(self.values), self.exponent)
            basis = Basis(count, mean, components, singular_values, self.values / self.trace)
            if np.isinf(basis.deviations[0] ** 2):
                raise ValueError("the variance of X would overflow float64: scale the input down")
        return basis


def as_wanted(n_components: object) -> Wanted | None:
    """Check `n_components` as far as that can be done without the data."""
    if n_components is None:
        return None
    if isinstance(n_components, int | np.integer):
        return as_count(n_components, "n_components")
    if isinstance(n_components, Real) and 0 < float(n_components) <= 1:
        return None if n_components == 1 else float(n_components)
    raise ValueError(
        "n_components must be a positive integer, a fraction of the variance between 0 and 1, "
        f"or None for all, not {n_components!r}"
    )


def as_solver(name: object) -> str:
    if not isinstance(name, str) or name not in SOLVERS:
        raise ValueError(f"svd_solver must be one of {', '.join(SOLVERS)}, not {name!r}")
    return name


def plan(count: int, width: int, settings: Settings) -> Wanted:
    """Refuse a fit that is impossible at this size, or else return how much of it to find."""
    if count < 2:
        raise ValueError(
            f"X has {'1 sample' if count else 'no samples'}: a variance needs at least 2"
        )
    order, wanted = min(count, width), settings.wanted
    if isinstance(wanted, int) and wanted > order:
        raise ValueError(
            f"n_components={wanted} is too many: the largest possible is {order}, "
            f"the lesser of n_samples={count} and n_features={width}"
        )
    wanted = wanted or order
    require_room(order, doubles_needed(order, wanted, settings.plain) + int(wanted) * width)
    return wanted


def require_room(order: int, doubles: int) -> None:
    require_memory(doubles, f"a fit through a {order:,} x {order:,} matrix", ADVICE)


def noise_level(count: int, width: int) -> float:
    """The part of the largest variance that rounding alone can give a component.

    The eigensolver errs by up to an eps for each row of its matrix, whose entries are sums.
    """
    return min(count, width) * EPS + product_rounding(max(count, width))


def find_spectrum(
    matrix: Floats,
    exponent: int,
    count: int,
    width: int,
    wanted: Wanted,
    center: bool,
    plain: bool = False,
) -> Spectrum:
    """The wanted eigenpairs, as far as the numerical rank."""
    trace = float(matrix.trace())
    if not trace > 0:
        raise ValueError(
            f"X has no variance: its samples are {'constant, all the same' if center else 'zero'}"
        )
    # Centred samples sum to zero, which costs them one dimension.
    max_rank = min(count - 1 if center else count, width)
    try:
        values, vectors = leading_eigenpairs(matrix, wanted, max_rank, plain)
    except MemoryError as error:  # a flat spectrum takes more than `plan` can foresee
        raise MemoryError(f"{error}: {ADVICE}") from None
    rank = min(max_rank, int(np.count_nonzero(values > noise_level(count, width) * values[0])))
    return Spectrum(values[:rank], vectors[:rank], trace, exponent)
