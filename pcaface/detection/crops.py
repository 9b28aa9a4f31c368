"""The aligned main face of each of many pictures."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from pcaface._arrays import Array, Progress, Shape
from pcaface._tasks import in_runs
from pcaface.detection.faces import Face, grey_photo
from pcaface.detection.main_faces import main_crops


def aligned_crops(
    pictures: Sequence[Any], shape: Shape, progress: Progress | None = None, *, recut: bool = False
) -> Array:
    """A stack that is black where there is no face.

    A picture of exactly this shape is a crop already, unless it is to be `recut`.
    """
    black = np.zeros(shape, np.uint8)

    def read(picture: Any) -> Array:
        return picture.crop(shape) if isinstance(picture, Face) else grey_photo(picture)

    def cut(run: Sequence[Any]) -> Iterator[Array]:
        for are_crops, alike in groupby(map(read, run), lambda picture: picture.shape == shape):
            if are_crops and not recut:
                yield from alike
            else:
                yield from (black if crop is None else crop for crop in main_crops(alike, shape))

    crops = []
    for crop in in_runs(pictures, cut):
        crops.append(crop)
        if progress:
            progress(len(crops), len(pictures))
    return np.array(crops or np.zeros((0, *shape), np.uint8))
