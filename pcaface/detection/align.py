"""The second stage: supervised descent (Xiong and De la Torre, 2013).

Each step is a linear regression from the histograms of the current crop to the five points of the
face, which give the next crop. One more output drops candidates that are clearly no face, so that
few of them reach the later steps (a joint cascade; Chen et al., 2014).
"""

from collections.abc import Sequence
from typing import NamedTuple

from pcaface._arrays import Array, Floats
from pcaface.detection.candidates import Candidates
from pcaface.detection.frames import Frames, Points, fit_frames, to_picture
from pcaface.detection.pyramid import Pyramid
from pcaface.linalg import dot_products


class Step(NamedTuple):
    side: int  # pixels of the crop...
    extent: float  # ...and its width in face boxes
    weights: Array  # (11, features) float32: x and y of each point in the frame, then the score
    biases: Floats

    def predict(self, features: Array, frames: Frames) -> tuple[Points, Floats]:
        """The points of each face, and a score that is below zero for hardly any true one."""
        outputs = dot_products(features, self.weights) + self.biases
        return to_picture(frames, outputs[:, :-1].view(complex)), outputs[:, -1]

    def move(self, pyramid: Pyramid, candidates: Candidates) -> Candidates:
        """From frames to the points of those candidates that survive this step."""
        frames, _, pictures = candidates
        features = pyramid.describe(frames, self.side, self.extent, pictures)
        points, scores = self.predict(features, frames)
        return candidates._replace(places=points).only(scores >= 0)


def descend(steps: Sequence[Step], pyramid: Pyramid, candidates: Candidates) -> Candidates:
    """The candidates that survive every step, in the frames that it leads them to."""
    for step in steps:
        points, scores, pictures = step.move(pyramid, candidates)
        candidates = Candidates(fit_frames(points), scores, pictures)
    return candidates
