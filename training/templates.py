"""Learn the scan's templates: logistic regression, with rounds of hard negatives."""

from collections.abc import Callable, Iterable

import numpy as np

from pcaface._arrays import Array, Floats
from pcaface.detection.frames import Frames, fit_frames
from pcaface.detection.pyramid import BOX, CELL, CHANNELS, Pyramid
from pcaface.detection.scan import WINDOW, Templates
from training.linear import logistic_regression
from training.pictures import Sheet

ROLLS = np.radians([0, -25, 25])
ROLL_JITTER = np.radians(13)  # half way to the next template
PASS_RATES = np.array([0.008, 0.003, 0.003])  # of faceless windows; most heads are upright
BORDER = 2  # cells round a window, so that its own are made just as in a scan
ROUNDS, PICTURES, HARDEST = 3, 250, 80  # of mining; pictures in each; windows kept from a picture


def learn_templates(
    sheets: list[Sheet], faceless: Callable[[int], Iterable[Pyramid]], random: np.random.Generator
) -> Templates:
    faces = [
        np.concatenate(rolled) for rolled in zip(*(_faces(s, random) for s in sheets), strict=True)
    ]
    others = np.concatenate([windows(p, _anywhere(p, random)) for p in faceless(PICTURES)])
    templates = _fit(faces, others, faceless)
    for _ in range(ROUNDS - 1):
        hard = [windows(p, _hardest(templates, p)) for p in faceless(PICTURES)]
        others = np.concatenate([others, *hard])
        templates = _fit(faces, others, faceless)
    return templates


def windows(pyramid: Pyramid, frames: Frames) -> Array:
    side = CELL * (WINDOW + 2 * BORDER - 1)
    cells = pyramid.describe(frames, side, side / BOX)
    cells = cells.reshape(-1, WINDOW + 2 * BORDER, CHANNELS, WINDOW + 2 * BORDER)
    return cells[:, BORDER:-BORDER, :, BORDER:-BORDER].reshape(-1, WINDOW * CHANNELS * WINDOW)


def _faces(sheet: Sheet, random: np.random.Generator) -> list[Array]:
    """For each roll, the windows that would come nearest to these faces in a scan."""
    pyramid, (centres, axes) = sheet.pyramid(), fit_frames(sheet.points).T
    right, down, scale, roll = random.uniform(-1, 1, (4, len(centres)))
    centres = centres + axes * (right + 1j * down) * CELL / 2 / BOX
    axes = axes * 2 ** (scale / 8) * np.exp(1j * ROLL_JITTER * roll)
    return [windows(pyramid, np.column_stack([centres, axes * np.exp(-1j * r)])) for r in ROLLS]


def _anywhere(pyramid: Pyramid, random: np.random.Generator) -> Frames:
    height, width = np.array(pyramid.levels[0].shape[1:]) / pyramid.scales[0]
    centres = random.uniform(0, width, HARDEST) + 1j * random.uniform(0, height, HARDEST)
    return np.column_stack([centres, BOX / random.choice(pyramid.scales, HARDEST)])


def _hardest(templates: Templates, pyramid: Pyramid) -> Frames:
    frames, scores, _ = templates.scan(pyramid)
    frames[:, 1] = np.abs(frames[:, 1])  # the window itself is upright
    return frames[np.argsort(-scores)[:HARDEST]]


def _fit(
    faces: list[Array], others: Array, faceless: Callable[[int], Iterable[Pyramid]]
) -> Templates:
    weights = np.array([logistic_regression(own, others, 0.03)[0] for own in faces], np.float32)
    unbiased = Templates(weights.reshape(-1, WINDOW, CHANNELS, WINDOW), 0 * ROLLS, ROLLS)
    return passing(unbiased, PASS_RATES, faceless(100))


def passing(templates: Templates, rates: Floats, faceless: Iterable[Pyramid]) -> Templates:
    """The templates with biases that let through these shares of the windows."""
    maps = (templates.score_maps(pyramid)[0] for pyramid in faceless)
    scores = np.hstack([stack[:, np.isfinite(stack[0])] for stack in maps])
    limits = [np.quantile(own, 1 - rate) for own, rate in zip(scores, rates, strict=True)]
    return templates._replace(biases=(templates.biases - limits).astype(np.float32))
