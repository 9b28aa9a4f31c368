"""Race the solvers against LAPACK and BLAS: python -m bench.lapack [--plot FILE].

It needs only NumPy. With SciPy it adds dgejsv, LAPACK's own Jacobi method.
"""

import argparse
import json
import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import pcaface
from bench import harness, peers
from bench.core_cases import eigen_error, relative_error
from bench.harness import duration, print_header, print_row

SIZES = 8, 32, 128, 512
PIXELS = 4096  # in each sample that PCA is given
COORDINATES = 100  # of each vector between which distances are measured


class Race(NamedTuple):
    name: str
    rival: str
    problem: Callable[[int], tuple[np.ndarray, Any]]  # of size n: the input, and the truth
    ours: harness.Contender
    theirs: harness.Contender
    error: Callable[[Any, Any], float]  # of a result, given the truth


def orthonormal(rows: int, columns: int, seed: int) -> np.ndarray:
    """Columns that also sum to zero, if there is room for that."""
    drawn = np.random.default_rng(seed).normal(size=(rows, columns))
    return np.linalg.qr(drawn - (columns < rows) * drawn.mean(axis=0)).Q


def spectrum(n: int) -> tuple[np.ndarray, np.ndarray]:
    """A symmetric matrix, and its eigenvalues. They fall as 1 / i, much as those of faces do."""
    values, vectors = 1 / np.arange(n, 0, -1), orthonormal(n, n, 0)
    a = vectors * values @ vectors.T
    return (a + a.T) / 2, values


def matrix(n: int) -> tuple[np.ndarray, np.ndarray]:
    return (spectrum(n)[0],) * 2


def samples(n: int) -> tuple[np.ndarray, np.ndarray]:
    """Centred rows, and their singular values."""
    values = np.arange(1, n) ** -0.5
    return orthonormal(n, n - 1, 0) * values @ orthonormal(PIXELS, n - 1, 1).T, values


def vectors(n: int) -> tuple[np.ndarray, np.ndarray]:
    """Vectors, of which the first two are close, and the first one's distances to the others."""
    rows = np.random.default_rng(0).normal(size=(n, COORDINATES))
    rows[1] = rows[0] + 1e-4 * rows[1]
    return rows, np.square(rows[1:].astype(np.longdouble) - rows[0]).sum(axis=1)


def expansion(rows: np.ndarray) -> np.ndarray:
    """|a|^2 + |b|^2 - 2 a.b, by one BLAS product."""
    squares, distances = np.einsum("ij,ij->i", rows, rows), -2 * rows @ rows.T
    distances += squares
    distances += squares[:, None]
    return distances


def calling(function: Callable[..., Any]) -> harness.Contender:
    return lambda given: partial(function, given)


def fitting(solver: str) -> harness.Contender:
    return calling(lambda x: pcaface.PCA(svd_solver=solver).fit(x).singular_values_)


def by_gram(x: np.ndarray) -> np.ndarray:
    return np.sqrt(peers.numpy_gram(x, None)()[0])


def by_svd(x: np.ndarray) -> np.ndarray:
    return peers.numpy_svd(x, None)().S[:-1]


jacobi, numpy_eigh = calling(pcaface.jacobi), calling(np.linalg.eigh)
RACES = [
    Race("`jacobi`", "`dgejsv`", matrix, jacobi, peers.lapack_jacobi, eigen_error),
    Race("`jacobi`", "NumPy's `eigh`", matrix, jacobi, numpy_eigh, eigen_error),
    Race("`eigh`", "NumPy's `eigh`", matrix, calling(pcaface.eigh), numpy_eigh, eigen_error),
    Race(
        "`eigvalsh`", "NumPy's `eigvalsh`", spectrum, calling(pcaface.eigvalsh),
        calling(np.linalg.eigvalsh), relative_error,
    ),
    Race(
        "`sqeuclidean`", "the BLAS expansion", vectors,
        calling(lambda rows: pcaface.sqeuclidean(rows, rows)), calling(expansion),
        lambda found, truth: np.abs(found[0, 1:] / truth - 1).max(),
    ),
    Race("`PCA`", "the Gram trick", samples, fitting("auto"), calling(by_gram), relative_error),
    Race('Full `PCA`', "NumPy's `svd`", samples, fitting("full"), calling(by_svd), relative_error),
][0 if find_spec("scipy") else 1 :]  # fmt: skip


def measure(side: str) -> list[list[tuple[float, float]]]:
    """The time and the error, for each race and size."""
    results: list[list[tuple[float, float]]] = []
    for race in RACES:
        results.append([])
        for n in SIZES:
            given, truth = race.problem(n)
            call = getattr(race, side)(given)
            error = float(race.error(call(), truth))
            time.sleep(harness.SETTLE_SECONDS)
            results[-1].append((harness.median_seconds(call, harness.MIN_REPEATS), error))
    return results


def plot(ratios: np.ndarray, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.5, 4.5), layout="constrained")
    axes = figure.subplots()
    for race, row in zip(RACES, ratios, strict=True):
        axes.loglog(SIZES, row, "o-", label=f"{race.name} against {race.rival}".replace("`", ""))
    axes.axhline(1, color="black", linewidth=0.8)
    axes.minorticks_off()
    axes.set_xticks(SIZES, map(str, SIZES))
    axes.set_yticks(ticks := (0.25, 0.5, 1, 2, 4, 8), map(str, ticks))
    axes.set(xlabel="n", ylabel="their time / ours (below 1 is a loss)")
    figure.legend(loc="outside lower center", ncols=2)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", type=Path, help="draw the ratios into this file, with Matplotlib")
    parser.add_argument("--side", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.side:
        print(json.dumps(measure(options.side)))
        return
    if options.plot and not find_spec("matplotlib"):
        parser.error("--plot needs Matplotlib: run python -m pip install matplotlib")

    print(harness.machine(), end="\n\n", flush=True)
    apart = partial(harness.measure_apart, "bench.lapack", "--side")
    ours, theirs = np.array(apart("ours")), np.array(apart("theirs"))
    ratios = theirs[..., 0] / ours[..., 0]
    print_header("Ours", "Against", "n", "Our time", "Theirs", "Ratio", "Our error", "Theirs")
    for i, j in np.ndindex(ratios.shape):
        times, errors = zip(ours[i, j], theirs[i, j], strict=True)
        cells = *map(duration, times), f"{ratios[i, j]:.2f}", *(f"{error:.0e}" for error in errors)
        print_row(RACES[i].name, RACES[i].rival, SIZES[j], *cells)
    if options.plot:
        plot(ratios, options.plot)


if __name__ == "__main__":
    main()
