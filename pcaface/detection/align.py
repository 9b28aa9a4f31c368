"""The second stage: supervised descent (Xiong and De la Torre, 2013).

Each step is a linear regression from the histograms of the current crop to the five points of the
face, which give the next crop. One more output drops candidates that are clearly no face, so that
few of them reach the later steps (a joint cascade; Chen et al., 2014).
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pcaface._arrays import Array, Floats
from pcaface.detection.frames import MEAN_POINTS, Frames, Points, fit_frames, to_picture
from pcaface.detection.pyramid import Pyramid
from pcaface.linalg import product


class Step(NamedTuple):
    side: int  # pixels of the crop...
    extent: float  # ...and its width in face boxes
    weights: Floats  # (11, features): x and y of each point in the frame, then the score
    biases: Floats

    def predict(self, features: Array, frames: Frames) -> tuple[Points, Floats]:
        """The points of each face, and a score that is below zero for hardly any true one."""
        outputs = product(features, self.weights.T) + self.biases
        return to_picture(frames, np.ascontiguousarray(outputs[:, :-1]).view(complex)), outputs[
            :, -1
        ]


def descend(steps: Sequence[Step], pyramid: Pyramid, frames: Frames) -> tuple[Frames, Points]:
    """The frames and the points of the candidates that survive every step."""
    points = to_picture(frames, MEAN_POINTS)
    for step in steps:
        points, scores = step.predict(pyramid.describe(frames, step.side, step.extent), frames)
        points = points[scores >= 0]
        frames = fit_frames(points)
    return frames, points
