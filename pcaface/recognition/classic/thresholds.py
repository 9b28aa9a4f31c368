"""From samples of distances to the recognition threshold. Nothing here knows about images."""

from typing import NamedTuple

import numpy as np

from pcaface._arrays import Floats
from pcaface.recognition.calibration import ENOUGH_PEOPLE, ENOUGH_STRANGERS, Source
from pcaface.recognition.threshold import lower_quantile

MANY_PEOPLE = 16
GENUINE_SHARE = 0.9  # of held-out images that the fallback may accept...
LONE_PERSON_SHARE = 0.5  # ...and when there is no second person to bound it by


class Evidence(NamedTuple):
    """Samples of the distance to the nearest enrolled person. Any of them may be empty."""

    supplied: Floats  # of strangers given by the user
    held_out: Floats  # of enrolled people, as impostors to the others...
    n_people: int  # ...and how many different people those are
    genuine: Floats
    by_chance: Floats  # of random points
    lookalikes: list[tuple[int, int]]  # people who were not counted as impostors to each other


def recognition_threshold(evidence: Evidence, rate: float) -> tuple[float | None, Source]:
    """The threshold that names this share of strangers, and the best evidence behind it.

    Each kind of evidence may be too hopeful: supplied strangers may come from another camera, and
    a few people may happen to look very different. So the tightest limit holds.
    """
    supplied, held_out, n_people, genuine, by_chance, _ = evidence
    has_strangers, is_few = len(supplied) >= ENOUGH_STRANGERS, n_people < ENOUGH_PEOPLE
    limits = [lower_quantile(sample, rate) for sample in (supplied, by_chance) if len(sample)]
    source: Source = "none"
    if n_people:
        # A modest gallery's estimate is erratic, so it aims lower.
        caution = 1 if is_few else min(n_people / MANY_PEOPLE, 1) ** 2
        limits.append(lower_quantile(held_out, caution * rate))
    if not is_few:
        source = "held_out_people"
    elif len(genuine):
        source = "same_person"
        share = GENUINE_SHARE if n_people or has_strangers else LONE_PERSON_SHARE
        limits.append(float(np.quantile(genuine, share)))
    if len(supplied) and (has_strangers or source == "none" or limits[0] == min(limits)):
        source = "strangers"
    # Zero means that strangers coincide with enrolled faces, and no threshold can part them.
    return (min(limits), source) if source != "none" and min(limits) > 0 else (None, "none")
