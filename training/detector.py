"""Learn the face finder, stage by stage."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from pcaface import load_image
from pcaface._arrays import Array
from pcaface.detection.candidates import Candidates
from pcaface.detection.detector import FULL_SEARCH, Detector
from pcaface.detection.pyramid import Pyramid
from pcaface.detection.search import USUAL_MIN_SIZE
from pcaface.detection.verify import Verifier
from training import data
from training.descent import learn_fine_step, learn_steps
from training.examples import repeated
from training.marked import chances, read_photos
from training.parallel import in_processes
from training.pictures import Stock
from training.templates import PASS_RATES, learn_templates, passing
from training.verifier import gather_examples, learn_verifiers

SHEETS = 450  # for the templates and the steps; the verifiers get new ones
STRICTER_IN_USE = 2.5  # a loose scan gives training more false alarms
ALARMS_PER_PICTURE = 1.5 / 500
TAIL = 0.04  # of the faceless pictures: those whose high scores show how fast they thin out
FAINTEST = -6  # a score below all of those


def learn_detector(random: Generator, report: Callable[[str], None]) -> Detector:
    stock = training_stock()
    report(f"marked {len(stock.photos)} photos")
    sheets = list(repeated(stock.faces, SHEETS, random))
    templates = learn_templates(sheets, stock, random)
    report("learnt the templates")
    steps = learn_steps(sheets, stock, templates, random)
    del sheets  # a gigabyte
    fine_step = learn_fine_step(stock, random)
    report("learnt to align")
    strict = passing(templates, PASS_RATES / STRICTER_IN_USE, stock, random)
    examples = gather_examples(stock, templates, steps, fine_step, random)
    del stock  # and another
    first, second = learn_verifiers(examples, random)
    report("learnt to verify")
    return with_threshold(Detector(strict, steps, first, fine_step, second))


def training_stock() -> Stock:
    photos = read_photos("training")
    scenes = [load_image(path) for path in data.scenes("training")]
    return Stock(photos, chances(photos), [photo for photo in photos if photo.is_whole], scenes)


def with_threshold(detector: Detector) -> Detector:
    """Give the scores their zero and their unit: for the first look, and then for both."""
    zero, unit = _tail(lambda p: detector.verified(p, detector.templates.scan(p)))
    first, second = (_on_scale(v, zero, unit) for v in (detector.verifier, detector.fine_verifier))
    rough = detector._replace(verifier=first, fine_verifier=second)
    zero, _ = _tail(lambda pyramid: rough.detect(pyramid, FAINTEST, FULL_SEARCH))
    return rough._replace(fine_verifier=_on_scale(second, 2 * zero, 1))


def _tail(find: Callable[[Pyramid], Candidates]) -> tuple[float, float]:
    """The score that gives `ALARMS_PER_PICTURE`, and the rise that makes them e times as rare.

    A threshold between the few highest scores would be a matter of luck. So an exponential tail is
    fitted to many, from unseen scenes that are each turned four ways.
    """

    def best_scores(scene: Array) -> list[float]:
        pyramids = (Pyramid(np.rot90(scene, turns), USUAL_MIN_SIZE) for turns in range(4))
        return [find(pyramid).scores.max(initial=-np.inf) for pyramid in pyramids]

    scenes = map(load_image, data.scenes("validation"))
    scores = np.sort(list(in_processes(best_scores, scenes)), axis=None)
    least, *highest = scores[-round(TAIL * len(scores)) - 1 :]
    unit = np.mean(highest) - least
    return least + unit * np.log(TAIL / ALARMS_PER_PICTURE), unit


def _on_scale(verifier: Verifier, zero: float, unit: float) -> Verifier:
    """One whose score is (score - zero) / unit."""
    crops, weights, biases = verifier
    factors = np.append(1 / unit, np.full(len(biases) - 1, unit**-0.5))
    biases = factors * biases
    biases[0] -= zero / unit
    return Verifier(crops, (factors[:, None] * weights).astype(np.float32), biases)
