"""Learn the face finder, stage by stage."""

from collections.abc import Callable

from numpy.random import Generator

from pcaface import load_image
from pcaface.detection.detector import Detector
from pcaface.detection.verify import Prior
from training import data
from training.alarms import calibrated
from training.descent import learn_fine_step, learn_steps
from training.examples import repeated
from training.marked import chances, read_photos
from training.pictures import Stock
from training.templates import PASS_RATES, learn_templates, passing
from training.verifier import gather_examples, learn_verifiers

SHEETS = 450  # for the templates and the steps; the verifiers get new ones
STRICTER_IN_USE = 2.5  # a loose scan gives training more false alarms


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
    return calibrated(Detector(strict, steps, first, fine_step, second, Prior(0)))


def training_stock() -> Stock:
    photos = read_photos("training")
    scenes = [load_image(path) for path in data.scenes("training")]
    return Stock(photos, chances(photos), [photo for photo in photos if photo.is_whole], scenes)
