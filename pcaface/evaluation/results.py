"""What `evaluate` returns."""

from dataclasses import dataclass
from typing import NamedTuple

from pcaface._arrays import Floats


class Roc(NamedTuple):
    """How often claims to be someone are accepted, at each threshold on the distance.

    Each probe makes one true claim, to be its own person, and a false one for each other person.

    Attributes
    ----------
    false_accept_rates, true_accept_rates : ndarray
        The shares of the false claims, and of the true ones, that are accepted.
    thresholds : ndarray
        In rising order. A claim is accepted if its distance is at most the threshold.
    """

    false_accept_rates: Floats
    true_accept_rates: Floats
    thresholds: Floats


class OpenSet(NamedTuple):
    """How ``identify`` did, with its thresholds. A rate is None if it had no probes.

    Attributes
    ----------
    named_rightly, named_wrongly : float or None
        Shares of the faces of enrolled people. The rest were not named.
    strangers_named : float or None
        The share of the strangers' faces that were given a name.
    non_faces_rejected : float or None
        The share of the non-faces that were called "not_face".
    n_strangers, n_non_faces : int
        How many probes there were of each kind, over all splits.
    """

    named_rightly: float | None
    named_wrongly: float | None
    strangers_named: float | None
    non_faces_rejected: float | None
    n_strangers: int
    n_non_faces: int


class SweepPoint(NamedTuple):
    """The accuracy at one setting of a sweep.

    Attributes
    ----------
    level : int
        The wavelet level. Level 0 is the pixels themselves.
    n_components : int
        The number of components, or as many as there were if more were asked for.
    accuracy : float
        The share of probes whose nearest person is the right one.
    """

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
        The counts behind it. An image that is tested in two splits is two probes.
    cmc : ndarray
        ``cmc[r - 1]`` is the share of probes whose person is among the nearest r.
    roc : Roc or None
        The rates of true and false accepts. None if there is only one person.
    equal_error_rate : float or None
        The rate of false accepts where it equals that of false rejects. None without `roc`.
    open_set : OpenSet or None
        None unless there were strangers or non-faces.
    sweep : list of SweepPoint
        Empty unless `evaluate` was given `n_components` or `levels`.
    sweep_components : int, float or None
        The greatest `n_components` that was asked for. A level may have had fewer to give.
    duplicates : list of (int, int)
        Indices of a training image and a test image of one split that have the same pixels.

    References
    ----------
    Phillips et al. (2000), Wilson (1927) and Kish (1965), in the manual's bibliography.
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
    sweep_components: float | None = None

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
