"""The second stage: supervised descent (Xiong and De la Torre, 2013).

Each step is a linear regression from the histograms of the current crop to the five points of the
face, which give the next crop and view. One more output drops candidates that are clearly no face,
so that few of them reach the later steps (a joint cascade; Chen et al., 2014).
"""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

from pcaface._arrays import Array, Floats
from pcaface.detection.candidates import Candidates
from pcaface.detection.frames import Points
from pcaface.detection.pyramid import Pyramid
from pcaface.detection.views import Views
from pcaface.linalg import dot_products

SPARED = inf  # no step drops a candidate with this score


class Step(NamedTuple):
    side: int  # pixels of the crop...
    extent: float  # ...and its width in face boxes
    weights: Array  # (views, 11, features) float32: x and y of each point, then the score
    biases: Floats

    def predict(self, features: Array, views: Views) -> tuple[Points, Floats]:
        """The points of each face, and a score that is below zero for hardly any true one."""
        outputs, seen = self.biases[views.numbers], set(views.numbers.tolist())
        for view in seen:
            rows = views.numbers == view if len(seen) > 1 else slice(None)
            outputs[rows] += dot_products(features[rows], self.weights[view])
        return views.to_picture(outputs[:, :-1].view(complex)), outputs[:, -1]

    def move(self, pyramid: Pyramid, candidates: Candidates) -> Candidates:
        """Those candidates that survive this step, with better points. Scores are left alone."""
        views = Views.of(candidates)
        points, scores = self.predict(views.describe(pyramid, self.side, self.extent), views)
        survives = (scores >= 0) | (candidates.scores == SPARED)
        return candidates._replace(places=points).only(survives)


def descend(steps: Sequence[Step], pyramid: Pyramid, candidates: Candidates) -> Candidates:
    """The candidates that survive every step, at the points that it leads them to."""
    for step in steps:
        if len(candidates.scores):
            candidates = step.move(pyramid, candidates)
    return candidates
