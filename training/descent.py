"""Learn the steps of supervised descent, each from the errors that the steps before it leave."""

from functools import partial

import numpy as np
from numpy.random import Generator

from pcaface._arrays import Array, Floats
from pcaface.detection.align import Step, descend
from pcaface.detection.candidates import Candidates
from pcaface.detection.frames import Points, fit_poses, to_frame, to_picture, turned_points
from pcaface.detection.scan import Templates
from pcaface.detection.views import N_VIEWS, Views
from training.examples import are_false, best_for_each, repeated, stacked
from training.linear import logistic_regression, ridge_regression
from training.parallel import in_processes
from training.pictures import Sheet, Stock

STARTS = 2  # candidates learnt from, for each face
NEAR = 0.33  # a candidate belongs to a face if its misfit is below this
RIDGE, GATE_PENALTY = 0.5, 20
NEGATIVES = 80_000
# Each step's pixels and face boxes across, the share of false alarms that it lets through, and how
# many faceless pictures it learns that from. A face has several candidates, so few faces are lost.
PLAN = [(32, 1.3, 0.2, 600), (32, 1.25, 0.35, 1500), (40, 1.25, 0.4, 2500)]
FINE_SIDE, FINE_EXTENT, FINE_RIDGE = 64, 1.0, 2.5
FINE_SHEETS, FINE_BOX_SIDES = 400, (40, 80)
FINE_ERRORS = (0.018, 0.035)  # of a frame's centre and axis after those steps, in face boxes...
FINE_YAW_ERROR = np.radians(6)  # ...and of its yaw
# People's marks are more exact than YuNet's. They are drawn more often, and weigh more, by these.
BY_HAND_DRAWN, BY_HAND_TRUSTED = 4, 10


def learn_steps(
    sheets: list[Sheet], stock: Stock, templates: Templates, random: Generator
) -> list[Step]:
    starts = list(in_processes(lambda i: _starts(sheets[i], templates), range(len(sheets))))
    steps: list[Step] = []
    for side, extent, passed, n_pictures in PLAN:
        describe = partial(_faces, sheets, starts, steps, (side, extent))
        faces, targets, views = stacked(in_processes(describe, range(len(sheets))))
        most = 2 * NEGATIVES // n_pictures
        mine = partial(_false_alarms, stock, templates, steps, (side, extent), most)
        others, other_views = stacked(repeated(mine, n_pictures, random))
        weights, biases = _regressions(faces, targets, views, RIDGE, np.ones(len(faces)))
        scores = []
        for view in range(N_VIEWS):
            false = others[other_views == view]
            gate = logistic_regression(faces[views == view], false, GATE_PENALTY)
            weights[view, -1], biases[view, -1] = gate
            scores.append(false @ weights[view, -1] + biases[view, -1])
        biases[:, -1] -= np.quantile(np.concatenate(scores), 1 - passed)
        steps.append(Step(side, extent, weights, biases))
    return steps


def learn_fine_step(stock: Stock, random: Generator) -> Step:
    """From poses that are slightly off, at random. It drops nobody."""
    chances = stock.chances * [BY_HAND_DRAWN if photo.is_by_hand else 1 for photo in stock.photos]
    make = partial(_nearly_aligned, stock._replace(chances=chances / chances.sum()))
    faces, targets, views, trust = stacked(repeated(make, FINE_SHEETS, random))
    return Step(FINE_SIDE, FINE_EXTENT, *_regressions(faces, targets, views, FINE_RIDGE, trust))


def _regressions(
    faces: Array, targets: Floats, views: Array, ridge: float, trust: Floats
) -> tuple[Array, Floats]:
    """A step's weights and biases, with a score of zero."""
    biases = np.zeros((N_VIEWS, targets.shape[1] + 1))
    weights = np.zeros((*biases.shape, faces.shape[1]), np.float32)
    for view in range(N_VIEWS):
        own = views == view
        fitted = ridge_regression(faces[own], targets[own], ridge, trust[own])
        weights[view, :-1], biases[view, :-1] = fitted
    return weights, biases


def _starts(sheet: Sheet, templates: Templates) -> Candidates:
    """The best candidates for each face. No step reads a score, so that is the face's number."""
    found = templates.scan(sheet.pyramid())
    owners, rows = best_for_each(found.places, found.scores, sheet.points, NEAR, STARTS)
    return found.only(rows)._replace(scores=owners)


def _faces(
    sheets: list[Sheet],
    starts: list[Candidates],
    steps: list[Step],
    crop: tuple[int, float],
    i: int,
) -> tuple[Array, ...]:
    found = descend(steps, pyramid := sheets[i].pyramid(), starts[i])
    views = Views.of(found)
    features = views.describe(pyramid, *crop).astype(np.float16)
    return features, _targets(views, sheets[i].points[found.scores]), views.numbers


def _false_alarms(
    stock: Stock,
    templates: Templates,
    steps: list[Step],
    crop: tuple[int, float],
    most: int,
    random: Generator,
) -> tuple[Array, ...]:
    sheet = stock.clutter(random)
    found = descend(steps, pyramid := sheet.pyramid(), templates.scan(pyramid))
    rows = random.permutation(np.flatnonzero(are_false(found.places, sheet.points)))[:most]
    views = Views.of(found.only(rows))
    return views.describe(pyramid, *crop).astype(np.float16), views.numbers


def _nearly_aligned(stock: Stock, random: Generator) -> tuple[Array, ...]:
    sheet = stock.faces(random, FINE_BOX_SIDES)
    frames, yaws = fit_poses(sheet.points)
    frames += frames[:, 1:] * random.normal(size=(len(frames), 4)).view(complex) * FINE_ERRORS
    places = to_picture(frames, turned_points(random.normal(yaws, FINE_YAW_ERROR)))
    views = Views.of(Candidates(places, np.zeros(len(yaws)), np.zeros(len(yaws), int)))
    features = views.describe(sheet.pyramid(), FINE_SIDE, FINE_EXTENT).astype(np.float16)
    trust = np.where(sheet.is_by_hand, BY_HAND_TRUSTED, 1)
    return features, _targets(views, sheet.points), views.numbers, trust


def _targets(views: Views, points: Points) -> Floats:
    return np.ascontiguousarray(views.reflect(to_frame(views.frames, points))).view(float)
