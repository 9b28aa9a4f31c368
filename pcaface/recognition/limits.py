"""The user's settings for the two thresholds, checked and combined with a model's evidence."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

from pcaface.recognition.calibration import Calibration
from pcaface.recognition.fitted import FittedState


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
        found = state.calibration(self.rate)
        if self.threshold is None and self.face_threshold is None:
            return found
        is_classic = self.has_classic_rule and None not in (self.threshold, self.face_threshold)
        found = found._replace(face_rule="distance" if is_classic else "faceness")
        if self.threshold is not None:
            found = found._replace(source="manual", threshold=float(self.threshold))
        if self.face_threshold is not None:
            found = found._replace(face_threshold=float(self.face_threshold))
        self._require_scales(*state.scales, is_classic=is_classic)
        return found

    def loosest(self, state: FittedState[Any, Any]) -> float:
        """The greatest distance at which the model names a face, or would without its strangers.

        The pictures of an enrolled person among them tighten the threshold against themselves.
        """
        own = (state.calibrate(self.rate, with_strangers=use).threshold for use in (True, False))
        return max(limit or 0 for limit in (self.threshold, *own))

    def _require_scales(self, greatest: float, greatest_face: float, *, is_classic: bool) -> None:
        """A limit copied from another method would let everything pass. Infinity says so openly."""
        scale = greatest if is_classic else greatest_face
        is_half_of_the_rule = self.has_classic_rule and not is_classic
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
