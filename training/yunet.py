"""Model-made marks, for the photos that people have not marked. YuNet makes them.

YuNet is a published neural face finder (Wu, Peng and Yu, 2023). It only labels training photos.
"""

import math
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageOps

from pcaface._arrays import Array
from pcaface.detection.frames import Points, mirrored
from training import data

MODEL = "yunet_n_640_640.onnx"
MARGIN, STRIDE = 16, 32  # pixels round the picture; its sides must be multiples of the second
POSSIBLE, SURE = 0.4, 0.7  # YuNet's scores
DISAGREEMENT = 0.15  # of the box, by which the marks of a photo and of its mirror image may differ


class Marks(NamedTuple):
    """In units of the picture's longer side."""

    points: Points  # of the central face; NaN unless they are sure
    others: Array  # x, y, width and height of everything else that may be a face


def mark(path: Path, side: int) -> Marks:
    """At `side` pixels, which should give the face about 90. Its mirror image must agree."""
    with Image.open(path) as opened:
        photo = np.asarray(ImageOps.contain(opened.convert("RGB"), (side, side)))[..., ::-1]
    faces, reflected = _faces(photo), _faces(photo[:, ::-1])
    points = np.full(5, complex(math.nan))
    if len(faces) and len(reflected) and min(faces[0, -1], reflected[0, -1]) > SURE:
        first, second = (own[0, 4:14].astype(float).view(complex) for own in (faces, reflected))
        second = photo.shape[1] + mirrored(second)
        if np.abs(first - second).mean() < DISAGREEMENT * faces[0, 2:4].max():
            points = (first + second) / 2
    return Marks(points / side, faces[1:, :4] / side)


def _faces(photo: Array) -> Array:
    """Rows of a box, five points and a score. The most central comes first."""
    height, width = photo.shape[:2]
    after = [MARGIN + -(length + 2 * MARGIN) % STRIDE for length in (height, width)]
    padded = np.pad(photo, [(MARGIN, after[0]), (MARGIN, after[1]), (0, 0)], "edge")
    _finder().setInputSize(padded.shape[1::-1])
    if (faces := _finder().detect(padded)[1]) is None:
        return np.empty((0, 15))
    faces[:, [0, 1, *range(4, 14)]] -= MARGIN
    centres = faces[:, :2] + faces[:, 2:4] / 2
    return faces[np.hypot(*(centres - (width / 2, height / 2)).T).argsort()]


@cache
def _finder() -> Any:
    cv2.setNumThreads(1)
    return cv2.FaceDetectorYN.create(data.training_folder() / MODEL, "", (STRIDE, STRIDE), POSSIBLE)
