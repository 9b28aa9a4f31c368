"""Run the installed scikit-learn's own test_pca.py on our PCA: python -m bench.sklearn_suite.

The exit status is 1 if a test fails that is not listed here, or if a listed one no longer does.
docs/migrating.md explains each difference.
"""

import re
import sys
import tempfile
from collections import Counter
from typing import Any

import pytest
import sklearn.decomposition

import pcaface
from bench.harness import print_header, print_row

MODULE = "sklearn.decomposition.tests.test_pca"

# Patterns of test names, with their parameters.
NOT_RUN = {
    "sparse input": "sparse",
    "float32 results and the array API": "dtype_preservation|array_api|float32",
    "private names": "svd_solver_auto|assess_dimension|small_eigenvalues_mle",
}
DIFFERENCES = {
    "`n_components=None` stops at the rank, with any solver": r"n_components_none",
    "No solver has limits of its own, and messages differ": r"pca_validation|mle_error",
    "`n_components=0` is refused": r"pca_score3",
    "A fraction is reached, and need not be exceeded": r"mostly_explained",
    "`whiten` does not change the likelihood": r"pca_score\[",
}


def reason(name: str, patterns: dict[str, str]) -> str | None:
    return next((why for why, pattern in patterns.items() if re.search(pattern, name)), None)


class Tally:
    """A pytest plugin that counts the tests by what became of them."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        for item in items:
            item.module.PCA = pcaface.PCA
        reasons = [reason(item.name, NOT_RUN) for item in items]
        self.counts.update(f"Not run: {why}" for why in reasons if why)
        items[:] = [item for item, why in zip(items, reasons, strict=True) if not why]

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.failed:
            why = reason(report.nodeid, DIFFERENCES)
            self.counts[f"Differs: {why}" if why else f"FAILED: {report.head_line}"] += 1
        elif report.when == "call" or report.skipped:
            self.counts[report.outcome.capitalize()] += 1


def main() -> int:
    tally = Tally()
    with tempfile.NamedTemporaryFile(suffix=".ini") as no_settings:
        options = ["-qq", "--tb=no", "-rN", "-p", "no:cacheprovider", "-c", no_settings.name]
        pytest.main([*options, "--pyargs", MODULE, *sys.argv[1:]], plugins=[tally])
    print(f"\nscikit-learn {sklearn.__version__}\n")
    print_header("Outcome", "Tests")
    for outcome, count in sorted(tally.counts.items()):
        print_row(outcome, count)
    stale = [why for why in DIFFERENCES if not tally.counts[f"Differs: {why}"]]
    for why in stale:
        print_row(f"NO LONGER DIFFERS: {why}", 0)
    return int(bool(stale) or any(outcome.startswith("FAILED") for outcome in tally.counts))


if __name__ == "__main__":
    sys.exit(main())
