"""Learn the face finder, stage by stage."""

from collections.abc import Callable
from functools import partial

import numpy as np

from pcaface import load_image
from pcaface.detection.align import descend
from pcaface.detection.detector import Detector
from pcaface.detection.frames import Frames
from pcaface.detection.pyramid import Pyramid
from pcaface.detection.search import USUAL_MIN_SIZE
from training import data, verifier
from training.descent import learn_fine_step, learn_steps
from training.pictures import faceless_pictures, make_sheet
from training.templates import PASS_RATES, learn_templates, passing

SCAN_SHEETS, STEP_SHEETS, VERIFIER_SHEETS = 150, 260, 400
VERIFIER_PICTURES = 8000
# A loose scan gives training more false alarms. This one loses under 1 in 1000 validation faces.
STRICTER_IN_USE = 6


def learn_detector(random: np.random.Generator, report: Callable[[str], None]) -> Detector:
    marked = data.marked_photos("training")
    photos, marks = [load_image(path) for path in marked], np.concatenate(list(marked.values()))
    scenes = [load_image(path) for path in data.scenes("training")]
    faceless = partial(faceless_pictures, scenes, photos, random=random)
    sheets = [make_sheet(photos, marks, random) for _ in range(STEP_SHEETS)]
    report("drew the sheets of faces")
    templates = learn_templates(sheets[:SCAN_SHEETS], faceless, random)
    report("learnt the templates")
    steps = learn_steps(sheets, templates, faceless, random)
    report("learnt to align")

    def align(pyramid: Pyramid) -> Frames:
        return descend(steps, pyramid, templates.scan(pyramid)).places

    # The steps align their own sheets too well, so the verifier gets new ones.
    sheets = [make_sheet(photos, marks, random) for _ in range(VERIFIER_SHEETS)]
    examples = verifier.examples(sheets, faceless(VERIFIER_PICTURES), align, random)
    report("found {} faces and {} false alarms".format(*map(len, examples)))
    form = verifier.learn_verifier(*examples, random)
    detector = Detector(templates, steps, form, learn_fine_step(sheets, random))
    report("learnt to verify")
    return with_thresholds(detector)


def with_thresholds(detector: Detector) -> Detector:
    """Set the scan's and the verifier's thresholds on scenes that nothing was learnt from."""
    unseen = [Pyramid(load_image(path), USUAL_MIN_SIZE) for path in data.scenes("validation")]
    templates = passing(detector.templates, PASS_RATES / STRICTER_IN_USE, unseen)
    detector = detector._replace(templates=templates)
    alarms = (detector.verified(pyramid, templates.scan(pyramid)) for pyramid in unseen)
    best = np.array([found.scores.max(initial=-np.inf) for found in alarms])
    threshold = detector.verifier.threshold + verifier.threshold(best)
    return detector._replace(verifier=detector.verifier._replace(threshold=threshold))
