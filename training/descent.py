"""Learn the steps of supervised descent, each from the errors that the steps before it leave."""

from collections.abc import Callable, Iterable

import numpy as np

from pcaface._arrays import Floats
from pcaface.detection.align import Step, descend
from pcaface.detection.frames import Frames, Points, fit_frames, to_frame
from pcaface.detection.pyramid import Pyramid
from pcaface.detection.scan import Templates
from training.linear import logistic_regression, ridge_regression
from training.pictures import Sheet

STARTS = 2  # candidates learnt from, for each face
NEAR = 0.33  # a candidate belongs to a face if `misfit` is below this
RIDGE = 0.5
NEGATIVES = 40_000
# Each step's pixels and face boxes across, the share of true candidates that it may drop, and how
# many faceless pictures it learns that from. A face has several candidates, so few faces are lost.
PLAN = [(40, 1.4, 0.012, 200), (40, 1.4, 0.008, 500), (40, 1.25, 0.008, 800)]
FINE_SIDE, FINE_EXTENT, FINE_RIDGE = 64, 1.0, 2.5
FINE_ERRORS = (0.018, 0.035)  # of a frame's centre and axis after those steps, in face boxes
SHARP_ENOUGH = 26  # a sheet's `min_size`


def misfit(frames: Frames, truths: Frames) -> Floats:
    """About how far a point of the face is from its place, in face boxes. They broadcast."""
    shift, turn = np.moveaxis(np.abs((frames - truths) / truths[..., 1:]), -1, 0)
    return np.asarray(np.hypot(shift, turn / 2))


def starts(sheet: Sheet, templates: Templates) -> tuple[Frames, Points]:
    """The best candidates that a scan finds for each face, and the true points of each."""
    frames, scores, _ = templates.scan(sheet.pyramid())
    is_near = misfit(frames, fit_frames(sheet.points)[:, None]) < NEAR
    best = np.argsort(np.where(is_near, -scores, np.inf), axis=1)[:, :STARTS]
    faces, ranks = np.nonzero(np.take_along_axis(is_near, best, axis=1))
    return frames[best[faces, ranks]], sheet.points[faces]


def learn_steps(
    sheets: list[Sheet],
    templates: Templates,
    faceless: Callable[[int], Iterable[Pyramid]],
    random: np.random.Generator,
) -> list[Step]:
    frames, truths = zip(*(starts(sheet, templates) for sheet in sheets), strict=True)
    ends = np.cumsum([len(f) for f in frames])[:-1]
    current, points = np.concatenate(frames), np.concatenate(truths)
    steps: list[Step] = []
    for side, extent, dropped, n_pictures in PLAN:
        parts = zip(sheets, np.split(current, ends), strict=True)
        features = np.concatenate([s.pyramid().describe(own, side, extent) for s, own in parts])
        weights, biases = ridge_regression(features, to_frame(current, points).view(float), RIDGE)
        others = []
        for pyramid in faceless(n_pictures):
            found = descend(steps, pyramid, templates.scan(pyramid)).places
            found = random.permutation(found)[: 2 * NEGATIVES // n_pictures]
            others.append(pyramid.describe(found, side, extent))
        gate, _ = logistic_regression(features[::2], np.concatenate(others), 0.05)
        limit = np.quantile(features[1::2] @ gate.astype(np.float32), dropped)
        steps.append(Step(side, extent, np.vstack([weights, gate]), np.append(biases, -limit)))
        current = fit_frames(steps[-1].predict(features, current)[0])
    return steps


def learn_fine_step(sheets: list[Sheet], random: np.random.Generator) -> Step:
    """From frames that are slightly off, at random. It drops nobody."""
    features, targets = [], []
    for sheet in (sheet for sheet in sheets if sheet.min_size > SHARP_ENOUGH):
        frames = fit_frames(sheet.points)
        frames += frames[:, 1:] * random.normal(size=(len(frames), 4)).view(complex) * FINE_ERRORS
        features.append(sheet.pyramid().describe(frames, FINE_SIDE, FINE_EXTENT))
        targets.append(to_frame(frames, sheet.points).view(float))
    weights, biases = ridge_regression(
        np.concatenate(features), np.concatenate(targets), FINE_RIDGE
    )
    return Step(FINE_SIDE, FINE_EXTENT, np.vstack([weights, 0 * weights[0]]), np.append(biases, 0))
