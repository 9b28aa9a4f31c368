"""The three stages in a row, and the learnt numbers that they run on."""

from __future__ import annotations

from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pcaface._arrays import Floats, batches
from pcaface.detection.align import Step, descend
from pcaface.detection.frames import Frames, Points, overlaps
from pcaface.detection.pyramid import Pyramid
from pcaface.detection.scan import Templates
from pcaface.detection.verify import Verifier, describe_views

DETECTOR_FILE = Path(__file__).with_name("detector.npz")
CANDIDATES_AT_ONCE = 128  # their crops and histograms stay in the cache
FINE_REPEATS = 2
SAME_FACE = 0.45  # of the smaller box; heads that lean together share less than this
SAME_PLACE = 0.8  # a duplicate this close is a second opinion on where the face is


class Detector(NamedTuple):
    templates: Templates
    steps: list[Step]
    verifier: Verifier
    fine_step: Step  # at a higher resolution, for accepted faces only

    def detect(self, pyramid: Pyramid, least_score: float = 0) -> tuple[Points, Floats]:
        """The points and the score of each face, surest first."""
        frames, scores = self.candidates(pyramid)
        frames, scores = merge_duplicates(
            frames[scores > least_score], scores[scores > least_score]
        )
        return descend([self.fine_step] * FINE_REPEATS, pyramid, frames)[1], scores

    def candidates(self, pyramid: Pyramid) -> tuple[Frames, Floats]:
        """Every aligned candidate that reaches the verifier, and its score."""
        starts, _ = self.templates.scan(pyramid)
        frames, scores = [], []
        for part in batches(len(starts), 1, CANDIDATES_AT_ONCE):
            frames.append(descend(self.steps, pyramid, starts[part])[0])
            scores.append(self.verifier.scores(describe_views(pyramid, frames[-1])))
        return np.concatenate(frames), np.concatenate(scores)

    def save(self, path: Path) -> None:
        """Matrices go in half precision, whose rounding is far below their statistical error."""
        parts: dict[str, Any] = self._asdict()
        parts |= {f"step{i}": step for i, step in enumerate(parts.pop("steps"))}
        arrays: dict[str, Any] = {
            f"{name}/{field}": np.asarray(value, np.float16 if np.ndim(value) > 1 else None)
            for name, part in parts.items()
            for field, value in part._asdict().items()
        }
        np.savez(path, **arrays)


@cache
def load_detector(path: Path = DETECTOR_FILE) -> Detector:
    parts: dict[str, dict[str, Any]] = defaultdict(dict)
    with np.load(path) as arrays:
        for key, array in arrays.items():
            name, field = key.split("/")
            value = np.ascontiguousarray(array, np.float32) if array.ndim > 1 else array
            parts[name][field] = value if array.ndim else array.item()
    steps = [Step(**fields) for name, fields in parts.items() if name.startswith("step")]
    templates, verifier = Templates(**parts["templates"]), Verifier(**parts["verifier"])
    return Detector(templates, steps, verifier, Step(**parts["fine_step"]))


def merge_duplicates(frames: Frames, scores: Floats) -> tuple[Frames, Floats]:
    """Keep the best of each group of overlapping frames, averaged with those that agree with it."""
    order = np.argsort(-scores, kind="stable")
    merged, kept = [], []
    while len(order):
        best, others = frames[order[0]], frames[order]
        shared = overlaps(best, others)
        agrees = (shared > SAME_PLACE) & (np.abs(others[:, 1] / best[1] - 1) < 1 - SAME_PLACE)
        weights = np.maximum(scores[order[agrees]], np.finfo(np.float32).tiny)
        merged.append(np.average(others[agrees], axis=0, weights=weights))
        kept.append(order[0])
        order = order[shared < SAME_FACE]
    return np.array(merged, complex).reshape(-1, 2), scores[kept]
