"""The user's settings for the two thresholds, checked and combined with a model's evidence."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

from pcaface.recognition.calibration.impostors import SUPPLIED
from pcaface.recognition.calibration.thresholds import Calibration, FaceRule
from pcaface.recognition.state import FittedState


def as_rate(rate: object) -> float:
    if not isinstance(rate, Real) or not 0 < float(rate) < 1:
        raise ValueError(f"false_accept_rate must lie between 0 and 1, not {rate!r}")
    return float(rate)


@dataclass(frozen=True)
class Limits:
    rate: float
    threshold: float | None
    face_threshold: float | None
    has_classic_rule: bool  # two thresholds by hand are both on the one distance

    def __post_init__(self) -> None:
        as_rate(self.rate)
        for name in "threshold", "face_threshold":
            limit = getattr(self, name)
            if limit is not None and not (isinstance(limit, Real) and float(limit) >= 0):
                raise ValueError(f"{name} must be a distance of 0 or more, or None, not {limit!r}")
        near, far = self.threshold, self.face_threshold
        if self.has_classic_rule and near is not None and far is not None and near > far:
            raise ValueError(f"threshold={near} must not exceed face_threshold={far}")

    def calibration(self, state: FittedState[Any, Any]) -> Calibration:
        evidence, (threshold, source) = state.evidence, state.threshold(self.rate)
        supplied = state.impostors.distances[state.impostors.owners == SUPPLIED]
        strangers = supplied if source == "strangers" else evidence.held_out
        if self.threshold is not None:
            threshold, source = float(self.threshold), "manual"
        limit = state.faceness.threshold if self.face_threshold is None else self.face_threshold
        samples = strangers.copy(), state.genuine.copy(), state.faceness.unseen.copy()
        by_hand = self.threshold is not None, self.face_threshold is not None
        rule: FaceRule = "distance" if self.has_classic_rule and all(by_hand) else "faceness"
        if state.method.match_proves_face and not any(by_hand):
            rule = "faceness_or_match"
        if state.pictures:  # a file of format 1 keeps the limits that it was saved with
            self._require_own_scales(state, rule)
        return Calibration(source, threshold, float(limit), *samples, rule)

    def _require_own_scales(self, state: FittedState[Any, Any], rule: FaceRule) -> None:
        """A limit copied from another method would let everything pass. Infinity says so openly."""
        greatest = state.subspace.greatest_distance(state.pixel_range)
        scale = greatest if rule == "distance" else state.faceness.greatest
        is_half_of_the_rule = self.has_classic_rule and rule != "distance"
        if is_half_of_the_rule and (self.face_threshold or 0) > scale:
            advice = "give threshold too for the classic rule, or leave it out"
            raise _off_scale("face_threshold", self.face_threshold, scale, advice)
        for name, end in ("threshold", greatest), ("face_threshold", scale):
            if end < (limit := getattr(self, name) or 0) < math.inf:
                raise _off_scale(name, limit, end, f"leave it out, and see what {name}_ is")


def _off_scale(name: str, limit: float | None, end: float, advice: str) -> ValueError:
    return ValueError(
        f"{name}={limit} is not on this model's scale, which ends at {end:.3g}: {advice}"
    )
