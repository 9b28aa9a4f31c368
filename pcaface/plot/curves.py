"""Curves from `evaluate` and `jacobi`: for one result, or for several to compare."""

from collections.abc import Mapping

import numpy as np

from pcaface._arrays import as_count
from pcaface.evaluation import Evaluation
from pcaface.linalg import JacobiResult
from pcaface.plot import canvas
from pcaface.plot.canvas import Axes, Figure
from pcaface.reference import Diagonalisation

type Results = Evaluation | Mapping[str, Evaluation]

type Rotated = JacobiResult | Diagonalisation

MAKERS = {Evaluation: "pcaface.evaluate", JacobiResult: "pcaface.jacobi"}
LONGEST_NAME = 40
MOST_NUMBERS = 10  # that fit side by side under a narrow chart
SHORTEST_ROC_START = 0.01  # so that a perfect result is still a line


def cmc(results: Results, ranks: int = 20, *, figure: Figure | None = None) -> Figure:
    """Draw the cumulative match curve: how often the right person is among the nearest few.

    Parameters
    ----------
    results : Evaluation, or a dict of them by name
        From `pcaface.evaluate`. A dict gives a curve for each.
    ranks : int
        The last rank to show.
    figure : Figure or SubFigure, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.figure.Figure
    """
    named = _named(results, Evaluation)
    axes = canvas.chart(figure, "Cumulative match (CMC)", "rank", "right person found by this rank")
    captions = []
    for name, result in named:
        shares = result.cmc[: as_count(ranks, "ranks")]
        axes.plot(np.arange(1, len(shares) + 1), shares, ".-")
        captions.append(f"{name}{result.accuracy:.1%} at rank 1")
    canvas.in_integers(axes.xaxis)
    return _finish(axes, captions)


def roc(results: Results, *, figure: Figure | None = None) -> Figure:
    """Draw the share of true claims accepted against that of false ones, as the threshold varies.

    Parameters
    ----------
    results : Evaluation, or a dict of them by name
        From `pcaface.evaluate`. A dict gives a curve for each.
    figure : Figure or SubFigure, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    Raises
    ------
    ValueError
        If a result is for one person, so that there are no false claims.
    """
    named = _named(results, Evaluation)
    axes = canvas.chart(figure, "Verification (ROC)", "false accept rate", "true accept rate")
    captions = []
    for name, result in named:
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
    """Draw accuracy against the number of components, with a line for each wavelet level.

    If only the level was varied, accuracy is drawn against the level.

    Parameters
    ----------
    results : Evaluation, or a dict of them by name
        From `pcaface.evaluate` with `n_components` or `levels`.
    figure : Figure or SubFigure, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    Raises
    ------
    ValueError
        If a result has no sweep.
    """
    named = _named(results, Evaluation)
    if not all(result.sweep for _, result in named):
        raise ValueError("there is no sweep to draw: give evaluate n_components or levels")
    by_level = all(1 < len(r.sweep) == len({point.level for point in r.sweep}) for _, r in named)
    x_label = "wavelet level (0: the pixels)" if by_level else "components"
    axes = canvas.chart(figure, "Recognition of unseen images", x_label, "rank-1 accuracy")
    captions = []
    for name, result in named:
        levels, counts, accuracies = map(np.array, zip(*sorted(result.sweep), strict=True))
        if by_level:
            axes.plot(levels, accuracies, ".-")
            captions.append(name + _setting(result.sweep_components))
        else:
            for level in np.unique(levels):
                axes.semilogx(counts[levels == level], accuracies[levels == level], ".-")
                captions.append(name + (f"LL band, level {level}" if level else "pixels"))
    _tick_at_points(axes)
    return _finish(axes, captions)


def convergence(
    results: Rotated | Mapping[str, Rotated], *, figure: Figure | None = None
) -> Figure:
    """Draw the off-diagonal norm after each sweep of Jacobi's method, on a logarithmic scale.

    Quadratic convergence shows as a fall that doubles with each sweep, down to rounding.

    Parameters
    ----------
    results : JacobiResult, or a dict of them by name
        From `pcaface.jacobi`, `pcaface.reference.jacobi` or `Eigenfaces.convergence_`. A dict gives
        a curve for each.
    figure : Figure or SubFigure, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.figure.Figure
    """
    named: list[tuple[str, Rotated]] = _named(results, JacobiResult, Diagonalisation)
    axes = canvas.chart(figure, "Jacobi's method", "sweep", "off-diagonal norm")
    captions = []
    for name, result in named:
        axes.plot(result.off_norms, ".-")
        unfinished = "" if result.converged else ", not converged"
        captions.append(f"{name}{result.rotations.sum():,} rotations{unfinished}")
    if any(line.get_ydata().any() for line in axes.get_lines()):  # a diagonal matrix has only zeros
        axes.set_yscale("log")
    canvas.in_integers(axes.xaxis)
    return _caption(axes, captions, "lower left")


def _setting(n_components: float | None) -> str:
    if isinstance(n_components, float):
        return f"{n_components:.0%} of the variance"
    return f"{n_components or 'all'} components"


def _named[Result](
    results: Result | Mapping[str, Result], *kinds: type
) -> list[tuple[str, Result]]:
    """Each result with the start of its caption."""
    if isinstance(results, Mapping):
        named = [(f"{canvas.name(key, LONGEST_NAME)}: ", value) for key, value in results.items()]
    else:
        named = [("", results)]
    if not named:
        raise ValueError("there are no results to draw")
    for _, result in named:
        if not isinstance(result, kinds):
            raise TypeError(
                f"expected the result of {MAKERS[kinds[0]]}, not {type(result).__name__}"
            )
    return named


def _tick_at_points(axes: Axes) -> None:
    """A tick at each x that was measured, with its number wherever there is room for it."""
    values = np.unique(np.concatenate([line.get_xdata() for line in axes.get_lines()]))
    places = axes.xaxis.get_transform().transform(values)
    room = (places[-1] - places[0]) / MOST_NUMBERS
    numbered = [len(values) - 1]
    for i in reversed(range(len(values) - 1)):
        if places[numbered[-1]] - places[i] >= room:
            numbered.append(i)
    axes.set_xticks(values[numbered[::-1]])
    axes.set_xticks(values, [""] * len(values), minor=True)
    axes.xaxis.set_major_formatter("{x:.0f}")


def _finish(axes: Axes, captions: list[str]) -> Figure:
    low, high = axes.get_ylim()
    axes.set_ylim(max(low, 0), min(high, 1 + 0.03 * (1 - low)))  # no tick above 100%
    canvas.in_percent(axes.yaxis)
    return _caption(axes, captions, "lower right")


def _caption(axes: Axes, captions: list[str], corner: str) -> Figure:
    axes.grid(alpha=0.3)
    canvas.legend(axes, axes.get_lines(), captions, loc=corner)
    return axes.figure
