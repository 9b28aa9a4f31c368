"""The worst errors on the tests' own matrices, beside LAPACK's: python -m bench.numerics."""

import sys
from pathlib import Path

import numpy as np

import pcaface
from bench import datasets
from bench.core_cases import EIGEN_PEERS, eigen_error, gram_of
from bench.harness import machine, print_header, print_row
from bench.suites import JACOBI_ORDERS, orl, yaleb

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
sys.path.insert(0, str(Path(__file__).parents[1] / "tests/linalg"))
import test_eigh_lapack_suite as hard
from strategies import lapack_ratios, orthonormality_error

SOLVERS = pcaface.eigh, pcaface.jacobi, np.linalg.eigh


def main() -> None:
    print(machine(), end="\n\n")
    print_header("Worst figure", "`eigh`", "`jacobi`", "numpy.linalg.eigh")
    sets = {
        "LAPACK's families": [a for n in hard.SMALL + hard.LARGE for _, a in hard.families(n)],
        "STCollection": [a for _, a in hard.collection(datasets.folder())],
    }
    for name, matrices in sets.items():
        worst = [
            np.max([lapack_ratios(a, *eigh(a)[:2]) for a in matrices], axis=0) for eigh in SOLVERS
        ]
        for i, figure in enumerate(["residual", "orthogonality"]):
            print_row(f"{name}: {figure}", *(f"{ratios[i]:.1f}" for ratios in worst))
    graded = [hard.graded(n, order) for n in hard.GRADED_SIZES for order in hard.GRADINGS]
    errors = (max(np.abs(eigh(a)[0] / exact - 1).max() for a, exact in graded) for eigh in SOLVERS)
    print_row("Graded matrices: relative error", *(f"{error:.0e}" for error in errors))
    for name, images in ("ORL", orl()), ("Yale B", yaleb()):
        overlap = orthonormality_error(pcaface.PCA().fit(images).components_)
        print_row(f"Every component of {name}: orthonormality", f"{overlap:.0e}", "", "")
    print()
    print_header("ORL faces", "Sweeps", "Rotations", "`jacobi`", *EIGEN_PEERS)
    for n in JACOBI_ORDERS:
        a = gram_of(orl()[:n])
        results = [pcaface.jacobi(a), *(peer(a)() for peer in EIGEN_PEERS.values())]
        rotations, errors = results[0].rotations, (f"{eigen_error(r, a):.0e}" for r in results)
        print_row(n, len(rotations), f"{rotations.sum():,}", *errors)


if __name__ == "__main__":
    main()
