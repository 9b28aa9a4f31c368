"""What `evaluate` returns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from pcaface._arrays import Floats


class Roc(NamedTuple):
    """Verification rates when a claim is accepted up to each of the rising `thresholds`.

    Each probe makes one true claim, to be its own person, and a false one for each other person.
    """

    false_accept_rates: Floats
    true_accept_rates: Floats
    thresholds: Floats


class OpenSet(NamedTuple):
    """How `identify` did. A rate is None if there were no probes of its kind."""

    named_rightly: float | None  # of the faces of enrolled people
    named_wrongly: float | None
    strangers_named: float | None
    non_faces_rejected: float | None
    n_strangers: int
    n_non_faces: int


class SweepPoint(NamedTuple):
    """The rank-1 accuracy at one setting. Level 0 is the pixels themselves."""

    level: int
    n_components: int
    accuracy: float


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The results of all splits, pooled. Printing it gives a summary.

    Attributes
    ----------
    accuracy : float
        The share of probes of enrolled people whose nearest person is the right one: rank 1.
    interval : (float, float)
        Its 95% confidence interval.
    n_errors, n_probes, n_splits : int
    cmc : ndarray
        ``cmc[r - 1]`` is the share of probes whose person is among the nearest r.
    roc : Roc or None
    equal_error_rate : float or None
        Both are None if there is only one person.
    open_set : OpenSet or None
        None unless there were strangers or non-faces.
    sweep : list of SweepPoint
    duplicates : list of (int, int)
        Indices of a training image and a test image of one split that have the same pixels.
    """

    accuracy: float
    interval: tuple[float, float]
    n_errors: int
    n_probes: int
    n_splits: int
    cmc: Floats
    roc: Roc | None
    equal_error_rate: float | None
    open_set: OpenSet | None
    sweep: list[SweepPoint]
    duplicates: list[tuple[int, int]]

    def __str__(self) -> str:
        low, high = self.interval
        lines = [
            f"rank-1 accuracy: {self.accuracy:.1%} (95% interval {low:.1%} to {high:.1%})",
            f"errors: {self.n_errors} of {self.n_probes} probes in {self.n_splits} split(s)",
        ]
        rates = {"equal_error_rate": self.equal_error_rate}
        if self.open_set:
            rates |= {k: v for k, v in self.open_set._asdict().items() if isinstance(v, float)}
        lines += [f"{k.replace('_', ' ')}: {v:.1%}" for k, v in rates.items() if v is not None]
        lines += [
            f"level {p.level}, {p.n_components} components: {p.accuracy:.1%}" for p in self.sweep
        ]
        if self.duplicates:
            lines.append(f"duplicates: {len(self.duplicates)} test image(s) were also in training")
        return "\n".join(lines)
