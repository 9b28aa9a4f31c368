"""Learn the scan's templates: logistic regression, with rounds of hard negatives."""

from functools import partial

import numpy as np
from numpy.random import Generator

from pcaface._arrays import Array, Floats
from pcaface.detection.frames import Frames, fit_poses, mirrored, to_picture, turned_points
from pcaface.detection.pyramid import BOX, CELL, CHANNELS, MIRRORED_CHANNELS, Pyramid
from pcaface.detection.scan import NO_WINDOW, SCANNED, WINDOW, Templates
from training.examples import are_false, repeated, stacked
from training.linear import logistic_regression
from training.parallel import in_processes
from training.pictures import Sheet, Stock

# For each template: its yaw, the least and greatest that it learns from, and its roll, in degrees;
# and the share of faceless windows that it passes. All but the first are also used in a mirror.
POSES = np.array(
    [
        (0, 0, 20, 0, 0.003),
        (0, 0, 25, 25, 0.0007),
        (25, 15, 38, 0, 0.001),
        (48, 33, 90, -5, 0.0012),
        (42, 25, 90, 20, 0.0005),
    ]
)
YAWS, LEAST_YAWS, GREATEST_YAWS, ROLLS = np.radians(POSES[:, :4].T)
PASS_RATES = POSES[:, 4]
ROLL_JITTER = np.radians(13)  # half way to the next template
BORDER = 2  # cells round a window, so that its own are made just as in a scan
ROUNDS, PICTURES, HARDEST = 3, 500, 60  # of mining; pictures in each; windows kept from a picture
PENALTY = 30
WEIGHT_SUM = 2**19  # of a template's magnitudes: no score can then overflow 32 bits


def learn_templates(sheets: list[Sheet], stock: Stock, random: Generator) -> Templates:
    faces = stacked(
        in_processes(
            lambda job: _faces(sheets[job[0]], job[1]), enumerate(random.spawn(len(sheets)))
        )
    )
    templates, others = None, []
    for _ in range(ROUNDS):
        others += repeated(partial(_others, stock, templates), PICTURES, random)
        negatives = np.concatenate(others)
        weights = np.array([logistic_regression(own, negatives, PENALTY)[0] for own in faces])
        templates = passing(_in_integers(weights), PASS_RATES, stock, random)
    return templates


def _windows(pyramid: Pyramid, frames: Frames, is_mirrored: Array) -> Array:
    side = CELL * (WINDOW + 2 * BORDER - 1)
    cells = pyramid.describe(frames, side, side / BOX, np.zeros(len(frames), int), is_mirrored)
    cells = cells.reshape(-1, WINDOW + 2 * BORDER, CHANNELS, WINDOW + 2 * BORDER)
    return cells[:, BORDER:-BORDER, :SCANNED, BORDER:-BORDER].reshape(-1, SCANNED * WINDOW**2)


def _faces(sheet: Sheet, random: Generator) -> tuple[Array, ...]:
    """For each template, the windows that would come nearest to a sheet's faces in a scan."""
    pyramid, (frames, yaws), each = sheet.pyramid(), fit_poses(sheet.points), []
    for yaw, least, greatest, roll in zip(YAWS, LEAST_YAWS, GREATEST_YAWS, ROLLS, strict=True):
        own = (least <= np.abs(yaws)) & (np.abs(yaws) <= greatest)
        (centres, axes), is_mirrored = frames[own].T, (yaws[own] < 0) & (yaw > 0)
        right, down, scale, jitter = random.uniform(-1, 1, (4, len(centres)))
        centres = centres + axes * (right + 1j * down) * CELL / 2 / BOX
        turns = ROLL_JITTER * jitter - np.where(is_mirrored, -roll, roll)
        axes = axes * 2 ** (scale / 8) * np.exp(1j * turns)
        each.append(_windows(pyramid, np.column_stack([centres, axes]), is_mirrored))
    return tuple(each)


def _others(stock: Stock, templates: Templates | None, random: Generator) -> Array:
    """The false alarms with the best scores, or random windows while there are no templates."""
    sheet = stock.clutter(random)
    pyramid = sheet.pyramid()
    if templates is None:
        y, x = random.uniform(0, sheet.pixels.shape, (HARDEST, 2)).T
        frames = np.column_stack([x + 1j * y, BOX / random.choice(pyramid.scales, HARDEST)])
        places = to_picture(frames, turned_points(0 * x))
    else:
        places, scores, _ = templates.scan(pyramid)
        places = places[np.argsort(-scores)]
    frames, yaws = fit_poses(places[are_false(places, sheet.points)][:HARDEST])
    rolls, frames[:, 1] = np.angle(frames[:, 1]), np.abs(frames[:, 1])  # the window is upright
    # A mirrored template turns to the left or, if it is a frontal one, rolls to the left.
    is_turned = np.abs(yaws) > YAWS[YAWS > 0].min() / 2
    return _windows(pyramid, frames, np.where(is_turned, yaws, rolls.round(3)) < 0)


def _in_integers(weights: Floats) -> Templates:
    """With their mirror images, all on one scale, and without biases."""
    weights = weights.reshape(-1, WINDOW, SCANNED, WINDOW)
    weights = np.concatenate([weights, weights[1:, :, MIRRORED_CHANNELS[:SCANNED], ::-1]])
    levels = np.rint(weights * WEIGHT_SUM / np.abs(weights).sum(axis=(1, 2, 3)).max())
    pairs = levels.reshape(-1, WINDOW, SCANNED // 2, 2, WINDOW).swapaxes(3, 4).astype(np.int16, "C")
    points = turned_points(YAWS) * np.exp(1j * ROLLS[:, None])
    points = np.vstack([points, mirrored(points[1:])])
    return Templates(pairs, np.zeros(len(pairs), np.int32), points.view(float))


def passing(templates: Templates, rates: Floats, stock: Stock, random: Generator) -> Templates:
    """The templates with biases that let through these shares of the windows."""

    def scores(random: Generator) -> tuple[Array, ...]:
        pyramid = stock.clutter(random).pyramid()
        alone = (Templates._make(part[[i]] for part in templates) for i in range(len(rates)))
        maps = (template.best_maps(pyramid)[0][0] for template in alone)
        return tuple(own[own > NO_WINDOW] for own in maps)

    each = zip(stacked(repeated(scores, PICTURES // 2, random)), rates, strict=True)
    limits = np.array([np.quantile(own, 1 - rate) for own, rate in each], np.int32)
    return templates._replace(biases=templates.biases - np.append(limits, limits[1:]))
