"""Give the finder's scores their zero, their unit and their prior, from unseen scenes.

A threshold between the few highest false alarms would be a matter of luck. So an exponential tail
is fitted to many.
"""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from pcaface import load_image
from pcaface._arrays import Array, Floats
from pcaface.detection.candidates import Candidates
from pcaface.detection.detector import FULL_SEARCH, Detector
from pcaface.detection.frames import fit_frames
from pcaface.detection.pyramid import Pyramid
from pcaface.detection.search import USUAL_MIN_SIZE
from pcaface.detection.verify import Prior, Verifier, log_shares
from pcaface.filters.smoothing import rescaled
from training import data
from training.parallel import in_processes
from training.pictures import DRAFT_SIDE, scrap

# The false alarms aimed at in each picture. Real thumbnails show animals and toys, which are more
# like faces than scraps of scenes are.
IN_A_SCENE, IN_A_THUMBNAIL = 2 / 500, 1 / 1000
THUMBNAILS, THUMBNAIL_SIDE = 24, 48  # from each scene, and pixels
TAIL = 0.04  # of the pictures: those whose high scores show how fast they thin out
FAINTEST = -6  # a score below all of those
SIZE_WEIGHTS = np.linspace(0, 2, 41)  # the windows of a size number at most 1 / size^2

type Alarms = list[tuple[Floats, Floats]]  # for each picture, their scores and `log_shares`


def calibrated(detector: Detector) -> Detector:
    """First the unit, from the first look. The prior then meets both aims with one zero."""
    looked = _alarms(lambda p: detector.verified(p, detector.templates.scan(p)), _turned)
    zero, unit = _tail(looked, 0, IN_A_SCENE)
    first, second = (_on_scale(v, zero, unit) for v in (detector.verifier, detector.fine_verifier))
    rough = detector._replace(verifier=first, fine_verifier=second)

    def find(pyramid: Pyramid) -> Candidates:
        return rough.detect(pyramid, FAINTEST, FULL_SEARCH)

    scenes, small = _alarms(find, _turned), _alarms(find, _thumbnails)
    zeros = {weight: _tail(scenes, weight, IN_A_SCENE)[0] for weight in SIZE_WEIGHTS.tolist()}
    weight = min(zeros, key=lambda w: abs(zeros[w] - _tail(small, w, IN_A_THUMBNAIL)[0]))
    # The second look is half of a score.
    return rough._replace(
        fine_verifier=_on_scale(second, 2 * zeros[weight], 1), prior=Prior(weight)
    )


def _turned(scene: Array) -> Iterator[Array]:
    return (np.rot90(scene, turns) for turns in range(4))


def _thumbnails(scene: Array) -> Iterator[Array]:
    random = np.random.default_rng(scene.sum())
    return (rescaled(scrap(scene, random), THUMBNAIL_SIDE / DRAFT_SIDE) for _ in range(THUMBNAILS))


def _alarms(
    find: Callable[[Pyramid], Candidates], pictures_of: Callable[[Array], Iterator[Array]]
) -> Alarms:
    def in_scene(path: Path) -> Iterator[tuple[Floats, Floats]]:
        for picture in pictures_of(load_image(path)):
            found = find(pyramid := Pyramid(picture, USUAL_MIN_SIZE))
            yield found.scores, log_shares(pyramid, np.abs(fit_frames(found.places)[:, 1]))

    each = in_processes(lambda path: list(in_scene(path)), data.scenes("validation"))
    return [alarms for own in each for alarms in own]


def _tail(alarms: Alarms, size_weight: float, rate: float) -> tuple[float, float]:
    """The score that gives this rate, and the rise that makes false alarms e times as rare."""
    best = sorted((scores + size_weight * logs).max(initial=-np.inf) for scores, logs in alarms)
    least, *highest = best[-round(TAIL * len(best)) - 1 :]
    if least == -np.inf:
        raise ValueError("too few pictures have a false alarm to fit the tail: lower FAINTEST")
    unit = np.mean(highest) - least
    return least + unit * np.log(TAIL / rate), unit


def _on_scale(verifier: Verifier, zero: float, unit: float) -> Verifier:
    """One whose score is (score - zero) / unit."""
    crops, weights, biases = verifier
    factors = np.append(1 / unit, np.full(len(biases) - 1, unit**-0.5))
    biases = factors * biases
    biases[0] -= zero / unit
    return Verifier(crops, (factors[:, None] * weights).astype(np.float32), biases)
