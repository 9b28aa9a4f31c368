"""The three stages in a row, and the learnt numbers that they run on."""

from collections import defaultdict
from functools import cache
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pcaface._arrays import Array, Floats, batches
from pcaface.detection.align import SPARED, Step, descend
from pcaface.detection.candidates import Candidates, apart_from, merge_duplicates
from pcaface.detection.frames import fit_frames
from pcaface.detection.pyramid import Pyramid
from pcaface.detection.scan import Templates
from pcaface.detection.verify import CERTAIN, HOPEFUL, Prior, Verifier

DETECTOR_FILE = Path(__file__).with_name("detector.npz")
CANDIDATES_AT_ONCE = 48  # their crops and histograms stay in the cache
FINE_REPEATS = 3
FIRST_TRIED = 3


class Shortcuts(NamedTuple):
    """For a search that only needs the main face. The defaults take none.

    Levels before `first_level` only serve to align. If one of a picture's first few candidates
    scores over `clear`, the others in the same place are left untried. A face narrower than
    `least_refined` gets no fine step, as a finer search is to follow.
    """

    first_level: int = 0
    clear: float = inf
    least_refined: float = 0


FULL_SEARCH = Shortcuts()


class Detector(NamedTuple):
    templates: Templates
    steps: list[Step]
    verifier: Verifier
    fine_step: Step  # at a higher resolution, for likely faces only
    fine_verifier: Verifier  # the second look
    prior: Prior

    def detect(self, pyramid: Pyramid, least_score: float, shortcuts: Shortcuts) -> Candidates:
        """The points of each face. In each picture, the surer faces come first."""
        first_level, clear, least_refined = shortcuts
        starts = self.templates.scan(pyramid, first_level)
        starts = starts.sorted_by(starts.scores)
        # Dropping only saves time, and may lose a face that fills its picture: so spare the best.
        ranks = starts.ranks()
        starts.scores[ranks == 0] = SPARED
        is_early = ranks < (FIRST_TRIED if clear < inf else inf)
        found = self.verified(pyramid, starts.only(is_early))
        late = apart_from(starts.only(~is_early), found.only(found.scores > clear))
        if len(late.scores):
            found = Candidates.joined([found, self.verified(pyramid, late)])
        faces = merge_duplicates(found.only(found.scores > min(least_score, HOPEFUL)))
        sides = np.abs(fit_frames(faces.places)[:, 1])
        is_refined, steps = sides >= least_refined, [self.fine_step] * FINE_REPEATS
        faces.places[is_refined] = descend(steps, pyramid, faces.only(is_refined)).places
        scores = self.reviewed(pyramid, faces) + self.prior.scores(pyramid, faces, sides)
        faces = faces._replace(scores=scores).only(scores > least_score)
        return faces.sorted_by(faces.scores)

    def reviewed(self, pyramid: Pyramid, faces: Candidates) -> Floats:
        """The scores after a second look at each face that is not certain."""
        scores = faces.scores.copy()
        if (is_open := scores < CERTAIN).any():
            second = self.fine_verifier.scores(pyramid, faces.only(is_open))
            scores[is_open] = (scores[is_open] + second) / 2
        return scores

    def verified(self, pyramid: Pyramid, starts: Candidates) -> Candidates:
        """Those candidates that survive alignment, with the verifier's scores."""
        parts = []
        for part in batches(len(starts.scores), 1, CANDIDATES_AT_ONCE):
            if len((aligned := descend(self.steps, pyramid, starts.only(part))).scores):
                scores = self.verifier.scores(pyramid, aligned)
                parts.append(aligned._replace(scores=scores))
        return Candidates.joined(parts or [starts.only(slice(0))])

    def save(self, path: Path) -> None:
        """Weights go in half precision, whose rounding is far below their statistical error."""
        parts: dict[str, Any] = self._asdict()
        parts |= {f"step{i}": step for i, step in enumerate(parts.pop("steps"))}
        arrays: dict[str, Any] = {
            f"{name}/{field}": _halved(np.asarray(value))
            for name, part in parts.items()
            for field, value in part._asdict().items()
        }
        np.savez(path, **arrays)


def _halved(array: Array) -> Array:
    return array.astype(np.float16) if array.dtype == np.float32 else array


@cache
def load_detector(path: Path = DETECTOR_FILE) -> Detector:
    parts: dict[str, dict[str, Any]] = defaultdict(dict)
    with np.load(path) as arrays:
        for key, array in arrays.items():
            name, field = key.split("/")
            value = np.ascontiguousarray(array, np.float32) if array.dtype == np.float16 else array
            parts[name][field] = value if array.ndim else array.item()
    steps = [Step(**fields) for name, fields in parts.items() if name.startswith("step")]
    first, second = (Verifier(**parts[name]) for name in ("verifier", "fine_verifier"))
    templates, fine_step = Templates(**parts["templates"]), Step(**parts["fine_step"])
    return Detector(templates, steps, first, fine_step, second, Prior(**parts["prior"]))
