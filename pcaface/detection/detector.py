"""The three stages in a row, and the learnt numbers that they run on."""

from collections import defaultdict
from functools import cache
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pcaface._arrays import batches
from pcaface.detection.align import Step, descend
from pcaface.detection.candidates import Candidates, apart_from, merge_duplicates
from pcaface.detection.pyramid import Pyramid
from pcaface.detection.scan import Templates
from pcaface.detection.verify import Verifier, describe_views

DETECTOR_FILE = Path(__file__).with_name("detector.npz")
CANDIDATES_AT_ONCE = 48  # their crops and histograms stay in the cache
FINE_REPEATS, ROUGH_START_REPEATS = 2, 4
FIRST_TRIED = 3


class Detector(NamedTuple):
    templates: Templates
    steps: list[Step]
    verifier: Verifier
    fine_step: Step  # at a higher resolution, for accepted faces only

    def detect(
        self, pyramid: Pyramid, least_score: float = 0, first_level: int = 0, clear: float = inf
    ) -> Candidates:
        """The points of each face. In each picture, the surer faces come first.

        Levels before `first_level` only serve to align. If one of a picture's first few candidates
        scores over `clear`, the others in the same place are left untried. With fewer duplicates to
        average, the fine step then has a rougher start, so it is repeated more often.
        """
        starts = self.templates.scan(pyramid, first_level)
        starts = starts.sorted_by(starts.scores)
        is_early = starts.ranks() < (FIRST_TRIED if clear < inf else inf)
        found = self.verified(pyramid, starts.only(is_early))
        late = apart_from(starts.only(~is_early), found.only(found.scores > clear))
        if len(late.scores):
            found = Candidates.joined([found, self.verified(pyramid, late)])
        faces = merge_duplicates(found.only(found.scores > least_score))
        repeats = FINE_REPEATS if clear == inf else ROUGH_START_REPEATS
        faces = descend([self.fine_step] * (repeats - 1), pyramid, faces)
        return self.fine_step.move(pyramid, faces)

    def verified(self, pyramid: Pyramid, starts: Candidates) -> Candidates:
        """Those candidates that survive alignment, with the verifier's scores."""
        parts = []
        for part in batches(len(starts.scores), 1, CANDIDATES_AT_ONCE):
            frames, _, pictures = descend(self.steps, pyramid, starts.only(part))
            scores = self.verifier.scores(describe_views(pyramid, frames, pictures))
            parts.append(Candidates(frames, scores, pictures))
        return Candidates.joined(parts)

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
