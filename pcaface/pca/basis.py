"""The result of a fit, and the part of finding it that both routes share."""

import math
import sys
from contextlib import suppress
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np

from pcaface._archive import Archive, State
from pcaface._arrays import EPS, Floats, as_count
from pcaface._memory import require_memory
from pcaface.linalg import eigen
from pcaface.linalg.eigen import EIGH_MATRICES, JacobiResult
from pcaface.linalg.leading import (
    Wanted,
    completed,
    count_wanted,
    doubles_needed,
    leading_eigenpairs,
)
from pcaface.linalg.products import product_rounding

Solver = Literal["auto", "jacobi", "full"]
SOLVERS = "auto", "jacobi", "full", "covariance_eigh", "arpack", "randomized"
ADVICE = "use a smaller image size, or a wavelet level, each of which quarters the pixels"


class Settings(NamedTuple):
    """The checked parameters that decide which basis is found."""

    wanted: Wanted | None
    center: bool
    solver: Solver = "auto"
    mle: bool = False  # keep the most likely number of components
    single: bool = False  # the large products may be in float32

    @classmethod
    def restore(cls, archive: Archive) -> Settings:
        wanted = as_wanted(archive.entries.get(f"{archive.prefix}wanted"))
        names = "plain", "full", "mle", "single"
        plain, full, mle, single = (
            name in archive and archive.scalar(name, bool) for name in names
        )
        solver: Solver = "jacobi" if plain else "full" if full else "auto"
        return cls(wanted, archive.scalar("center", bool), solver, mle, single)

    def state(self) -> State:
        return {
            "wanted": self.wanted,
            "center": self.center,
            "mle": self.mle,
            "single": self.single,
            "plain": self.solver == "jacobi",
            "full": self.solver == "full",
        }


class Basis(NamedTuple):
    """A K-L basis, and the variance along it."""

    n_samples: int
    mean: Floats
    components: Floats
    singular_values: Floats
    variance_ratios: Floats
    noise_variance: float  # the mean of the variances left out, of the first min(n, d)
    convergence: JacobiResult | None = None  # if `jacobi` found it

    @property
    def deviations(self) -> Floats:
        """The standard deviation of each coefficient."""
        return self.singular_values / math.sqrt(self.n_samples - 1)

    def leading(self, k: int) -> Basis:
        """The first `k` components of a basis that has them all."""
        left_out = min(self.n_samples, len(self.mean)) - k
        return self._replace(
            components=self.components[:k].copy(),
            singular_values=self.singular_values[:k],
            variance_ratios=self.variance_ratios[:k],
            noise_variance=float(np.sum(self.deviations[k:] ** 2 / max(left_out, 1))),
        )

    def is_resolved(self, part: float) -> bool:
        """Whether the last variance, and any that is left after it, are this part of the first."""
        ratios = self.variance_ratios
        complete = len(ratios) == min(self.n_samples, len(self.mean))
        return bool(min(ratios[-1], 1 if complete else 1 - ratios.sum()) >= part * ratios[0])

    def divided(self, divisor: float) -> Basis:
        """The basis of the samples over `divisor`."""
        return self._replace(
            mean=self.mean / divisor,
            singular_values=self.singular_values / divisor,
            noise_variance=self.noise_variance / divisor**2,
        )

    def completed(self, wanted: Wanted | None) -> Basis:
        """With a `wanted` count of components, even past the rank. Those have no variance."""
        if not isinstance(wanted, int) or wanted == len(self.components):
            return self
        after = 0, wanted - len(self.components)
        return self._replace(
            components=completed(self.components, wanted),
            singular_values=np.pad(self.singular_values, after),
            variance_ratios=np.pad(self.variance_ratios, after),
            noise_variance=0.0,
        )

    def state(self) -> State:
        return {
            "n_samples": self.n_samples,
            "mean": self.mean,
            "components": self.components,
            "singular_values": self.singular_values,
            "variance_ratios": self.variance_ratios,
            "noise_variance": self.noise_variance,
        }

    @classmethod
    def restore(cls, archive: Archive, width: int) -> Basis:
        count = archive.scalar("n_samples", int)
        components = archive.array("components", np.float64, (None, width))
        sizes = archive.array("singular_values", np.float64, (len(components),))
        ratios = archive.array("variance_ratios", np.float64, (len(components),))
        left_out = min(count, width) - len(components)
        archive.check(2 <= count < 2**53, "n_samples is out of range")
        archive.check(len(components) > 0 and left_out >= 0, "it has too few or many components")
        archive.check(min(sizes[0], ratios[0]) > 0 <= sizes.min(), "a variance is out of range")
        if "noise_variance" in archive:
            noise = archive.scalar("noise_variance", float)
        else:  # the first release did not save it
            rest = 1 - float(ratios.sum())
            rest = rest if left_out and rest > noise_level(count, width) else 0.0
            deviation = float(sizes[0]) / math.sqrt(count - 1)
            noise = rest / float(ratios[0]) / max(left_out, 1) * deviation * deviation
        archive.check(0 <= noise < np.inf, "the noise variance is out of range")
        mean = archive.array("mean", np.float64, (width,))
        return cls(count, mean, components, sizes, ratios, noise)


class Spectrum(NamedTuple):
    """The leading eigenpairs of a Gram or scatter matrix of data divided by 2^exponent."""

    values: Floats
    vectors: Floats
    rest: float  # the sum of the other eigenvalues
    trace: float
    exponent: int
    max_rank: int
    convergence: JacobiResult | None = None

    def leading(self, wanted: Wanted) -> Spectrum:
        k = count_wanted(self.values, wanted, self.trace)
        rest = self.rest + float(self.values[k:].sum())
        return self._replace(values=self.values[:k], vectors=self.vectors[:k].copy(), rest=rest)

    def basis(self, count: int, mean: Floats) -> Basis:
        """For eigenvectors that are the components."""
        left_out = min(count, len(mean)) - len(self.values)
        deviation = math.sqrt(self.values[0] / (count - 1))
        if 2 * (math.frexp(deviation)[1] + self.exponent) > sys.float_info.max_exp:
            raise ValueError("the variance of X would overflow float64: scale the input down")
        singular_values = np.ldexp(np.sqrt(self.values), self.exponent)
        noise = math.ldexp(self.rest / max(left_out, 1) / (count - 1), 2 * self.exponent)
        ratios = self.values / self.trace
        return Basis(count, mean, self.vectors, singular_values, ratios, noise, self.convergence)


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


def as_solver(name: object) -> Solver:
    """scikit-learn's ways to save time all mean "auto"."""
    if not isinstance(name, str) or name not in SOLVERS:
        raise ValueError(f"svd_solver must be one of {', '.join(SOLVERS)}, not {name!r}")
    return "jacobi" if name == "jacobi" else "full" if name == "full" else "auto"


def is_single(dtype: Any) -> bool:
    with suppress(TypeError, ValueError):
        if dtype is not None and (name := np.dtype(dtype).char) in "fd":
            return bool(name == "f")
    raise ValueError(f"dtype must be float64 or float32, not {dtype!r}")


def plan(count: int, width: int, settings: Settings) -> Wanted:
    """Refuse a fit that is impossible at this size, or else return how much of it to find."""
    if count < 2:
        raise ValueError(
            f"X has {'1 sample' if count else 'no samples'}: a variance needs at least 2"
        )
    if settings.mle and count < width:
        raise ValueError(
            "n_components='mle' is only supported if n_samples >= n_features, and X has shape "
            f"({count}, {width}): give a count, or a fraction of the variance"
        )
    order, wanted = min(count, width), settings.wanted
    if isinstance(wanted, int) and wanted > order:
        raise ValueError(
            f"n_components={wanted} is too many: the largest possible is {order}, "
            f"the lesser of n_samples={count} and n_features={width}"
        )
    wanted = wanted or order
    room = doubles_needed(order, wanted) if settings.solver == "auto" else EIGH_MATRICES * order**2
    require_room(order, room + int(wanted) * width)
    return wanted


def require_room(order: int, doubles: int) -> None:
    require_memory(doubles, f"a fit through a {order:,} x {order:,} matrix", ADVICE)


def noise_level(count: int, width: int) -> float:
    """The part of the largest variance that rounding alone can give a component.

    The eigensolver errs by up to an eps for each row of its matrix, whose entries are sums.
    """
    return min(count, width) * EPS + product_rounding(max(count, width))


def require_variance(total: float, settings: Settings) -> None:
    if not total > 0:
        alike = "constant, all the same" if settings.center else "zero"
        raise ValueError(f"X has no variance: its samples are {alike}")


def find_spectrum(
    matrix: Floats, exponent: int, count: int, width: int, wanted: Wanted, settings: Settings
) -> Spectrum:
    """The wanted eigenpairs, as far as the numerical rank."""
    trace, convergence = float(matrix.trace()), None
    require_variance(trace, settings)
    # Centred samples sum to zero, which costs them one dimension.
    max_rank = min(count - 1 if settings.center else count, width)
    if settings.solver == "jacobi":
        convergence = eigen.jacobi((matrix + matrix.T) / 2, max_sweeps=eigen.MAX_SWEEPS)
        if not convergence.converged:
            raise eigen.ConvergenceError
        values, vectors = convergence.eigenvalues[::-1], convergence.eigenvectors.T[::-1]
        values = values[: count_wanted(values.clip(0), wanted, trace)]
    else:
        try:
            values, vectors = leading_eigenpairs(matrix, wanted, max_rank)
        except MemoryError as error:  # a flat spectrum takes more than `plan` can foresee
            raise MemoryError(f"{error}: {ADVICE}") from None
    found = values.tolist()
    noise = noise_level(count, width) * found[0]
    rank = min(max_rank, sum(value > noise for value in found))
    rest = trace - math.fsum(found[:rank])
    rest = rest if rest > noise and rank < max_rank else 0.0
    return Spectrum(values[:rank], vectors[:rank], rest, trace, exponent, max_rank, convergence)
