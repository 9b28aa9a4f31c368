"""Curves from `evaluate` and `jacobi`: for one result, or for several to compare."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeAlias, TypeVar

import numpy as np

from pcaface._arrays import as_count
from pcaface.evaluation import Evaluation
from pcaface.linalg import JacobiResult
from pcaface.plot import canvas
from pcaface.plot.canvas import Axes, Figure

Results: TypeAlias = Evaluation | Mapping[str, Evaluation]
Result = TypeVar("Result", Evaluation, JacobiResult)

LONGEST_NAME = 40
SHORTEST_ROC_START = 0.01  # so that a perfect result is still a line


def cmc(results: Results, ranks: int = 20, *, figure: Figure | None = None) -> Figure:
    """The cumulative match curve: how often the right person is among the nearest few.

    Parameters
    ----------
    results : Evaluation, or a dict of them by name
    ranks : int
        The last rank to show.
    figure : Figure or SubFigure, optional
    """
    axes = canvas.chart(figure, "Cumulative match (CMC)", "rank", "right person found by this rank")
    captions = []
    for name, result in _named(results):
        shares = result.cmc[: as_count(ranks, "ranks")]
        axes.plot(np.arange(1, len(shares) + 1), shares, ".-")
        captions.append(f"{name}{result.accuracy:.1%} at rank 1")
    canvas.in_integers(axes.xaxis)
    return _finish(axes, captions)


def roc(results: Results, *, figure: Figure | None = None) -> Figure:
    """True against false accepts of a claimed identity, as the threshold varies.

    Parameters
    ----------
    results : Evaluation, or a dict of them by name
    figure : Figure or SubFigure, optional
    """
    axes = canvas.chart(figure, "Verification (ROC)", "false accept rate", "true accept rate")
    captions = []
    for name, result in _named(results):
        if result.roc is None:
            raise ValueError("a ROC curve needs at least two people")
        false, true, _ = result.roc
        # A logarithmic axis has no zero: the curve starts at the first false accept measured.
        start = np.flatnonzero(false == 0)[-1]
        least = min(false[start + 1], SHORTEST_ROC_START)
        axes.semilogx(np.maximum(false[start:], least), true[start:], drawstyle="steps-post")
        captions.append(f"{name}equal error rate {result.equal_error_rate:.1%}")
    canvas.in_percent(axes.xaxis)
    return _finish(axes, captions)


def sweep(results: Results, *, figure: Figure | None = None) -> Figure:
    """Accuracy against the number of components, with a line for each wavelet level.

    Parameters
    ----------
    results : Evaluation, or a dict of them by name
        From `evaluate` with `n_components` or `levels`.
    figure : Figure or SubFigure, optional
    """
    axes = canvas.chart(figure, "Recognition of unseen images", "components", "rank-1 accuracy")
    captions = []
    for name, result in _named(results):
        if not result.sweep:
            raise ValueError("there is no sweep to draw: give evaluate n_components or levels")
        for level in dict.fromkeys(point.level for point in result.sweep):
            points = sorted(point for point in result.sweep if point.level == level)
            _, counts, accuracies = zip(*points, strict=True)
            axes.semilogx(counts, accuracies, ".-")
            captions.append(name + (f"LL band, level {level}" if level else "pixels"))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.get_major_locator().set_params(subs=(1, 2, 5))
    axes.minorticks_off()
    return _finish(axes, captions)


def convergence(
    results: JacobiResult | Mapping[str, JacobiResult], *, figure: Figure | None = None
) -> Figure:
    """The off-diagonal norm after each sweep of Jacobi's method, on a logarithmic scale.

    Quadratic convergence shows as a fall that doubles with each sweep, down to rounding.

    Parameters
    ----------
    results : JacobiResult, or a dict of them by name
        From `pcaface.jacobi`.
    figure : Figure or SubFigure, optional
    """
    if not isinstance(results, JacobiResult | Mapping):
        raise TypeError(f"expected the result of pcaface.jacobi, not {type(results).__name__}")
    axes = canvas.chart(figure, "Jacobi's method", "sweep", "off-diagonal norm")
    captions = []
    for name, result in _named(results):
        axes.plot(result.off_norms, ".-")
        unfinished = "" if result.converged else ", not converged"
        captions.append(f"{name}{result.rotations.sum():,} rotations{unfinished}")
    if any(line.get_ydata().any() for line in axes.get_lines()):  # a diagonal matrix has only zeros
        axes.set_yscale("log")
    canvas.in_integers(axes.xaxis)
    return _caption(axes, captions, "lower left")


def _named(results: Result | Mapping[str, Result]) -> list[tuple[str, Result]]:
    """Each result with the start of its caption."""
    if not isinstance(results, Mapping):
        return [("", results)]
    return [(f"{canvas.name(name, LONGEST_NAME)}: ", result) for name, result in results.items()]


def _finish(axes: Axes, captions: list[str]) -> Figure:
    low, high = axes.get_ylim()
    axes.set_ylim(max(low, 0), min(high, 1 + 0.03 * (1 - low)))  # no tick above 100%
    canvas.in_percent(axes.yaxis)
    return _caption(axes, captions, "lower right")


def _caption(axes: Axes, captions: list[str], corner: str) -> Figure:
    axes.grid(alpha=0.3)
    # Captions are set afterwards, as Matplotlib drops those that begin with an underscore.
    legend = axes.legend(axes.get_lines(), [" "] * len(captions), loc=corner)
    for text, caption in zip(legend.get_texts(), captions, strict=True):
        text.set(text=caption, **canvas.literal(caption))
    return axes.figure
