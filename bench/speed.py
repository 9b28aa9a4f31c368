"""Race pcaface against its peers: python -m bench.speed [SUITE] [--only TEXT].

The suites are headline, tables, wide, faces and sizes.
A peer that is not installed is left out, and so is a row whose data is not under PCAFACE_DATA.
The exit status is 1 if any of our results is wrong.
"""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from bench import harness
from bench.harness import OURS, Case, duration, print_header, print_row
from bench.suites import SUITES, SWEEPS

NEAR = 3  # times the time of the fastest peer


def described(name: str, result: dict[str, Any]) -> str:
    error = "" if result["error"] is None else f" (error {result['error']:.1g})"
    return f"{name} {duration(result['seconds'])}{error}"


def race(suite: str, number: int, case: Case) -> tuple[float | None, bool]:
    """Print one row. Return its ratio, and whether our result was right."""

    def measure(name: str, *flags: str) -> dict[str, Any]:
        arguments = suite, "--child", str(number), name, *flags
        return harness.measure_apart("bench.speed", *arguments, **case.environment)

    def seconds(result: dict[str, Any]) -> float:
        return result["seconds"]

    if "missing" in (ours := measure(OURS, "--check")):
        print(f"left out {case.name}: {ours['missing']}", file=sys.stderr)
        return None, True
    results = {
        name: measure(name, *["--check"] * (name in case.checked_peers))
        for name in case.contenders
        if name != OURS
    }
    for name in [name for name, result in results.items() if "missing" in result]:
        print(f"left out {name}: {results.pop(name)['missing']}", file=sys.stderr)
    # A shared machine stalls now and then, which could hide the fastest peer. So all that come
    # near go again, and pcaface after them.
    near = NEAR * min(map(seconds, results.values()), default=0)
    for name, result in results.items():
        if seconds(result) < min(near, harness.TOO_SLOW_TO_REPEAT):
            result["seconds"] = min(seconds(result), seconds(measure(name)))
    ours["seconds"] = min(seconds(ours), seconds(measure(OURS)))
    ranked = sorted(results, key=lambda name: seconds(results[name]))
    ratio = results[ranked[0]]["seconds"] / ours["seconds"] if ranked else None
    right = ours["error"] <= case.limit
    print_row(
        case.name,
        duration(ours["seconds"]),
        ", ".join(described(name, results[name]) for name in ranked),
        f"{ratio:.2f}" if ratio else "",
        f"{ours['error']:.1g}{'' if right else ' WRONG'}",
        " / ".join(f"{r['megabytes']:.0f}" for r in [ours, *map(results.get, ranked[:1])]),
    )
    return ratio, right


def plot_sweeps(ratios: dict[int, float | None], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.5, 4.2), layout="constrained")
    axes = figure.subplots()
    for label, sweep in SWEEPS.items():
        axes.plot(list(sweep), [ratios.get(id(case)) for case in sweep.values()], "o-", label=label)
    axes.axhline(1, color="black", linewidth=0.8)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:.0f}")
    axes.set(xlabel="n", ylabel="fastest peer's time / ours (below 1 is a loss)", ylim=0)
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, dpi=110)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", nargs="?", default="headline", choices=SUITES)
    parser.add_argument(
        "--only", nargs="+", default=[""], help="run the rows whose names contain any of these"
    )
    parser.add_argument("--plot", type=Path, help="draw the sizes suite into this file")
    parser.add_argument("--child", nargs=2, help=argparse.SUPPRESS)
    parser.add_argument("--check", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    cases = SUITES[options.suite]
    if options.child:
        number, name = options.child
        print(json.dumps(harness.measure_here(cases[int(number)], name, check=options.check)))
        return 0

    print(harness.machine(), end="\n\n")
    print_header("Work", OURS, "Peers", "Ratio", "Error", "Peak MB, ours / fastest peer")
    ratios, all_right = {}, True
    for number, case in enumerate(cases):
        if any(text in case.name for text in options.only):
            ratios[id(case)], right = race(options.suite, number, case)
            all_right &= right
    if options.plot:
        plot_sweeps(ratios, options.plot)
    return 0 if all_right else 1


if __name__ == "__main__":
    sys.exit(main())
