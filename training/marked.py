"""The photos that the face finder learns from, each with the five points of its face."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pcaface import load_image
from pcaface._arrays import Array, Floats
from pcaface.detection.frames import Points, fit_poses
from pcaface.detection.views import view_numbers
from pcaface.filters.smoothing import rescaled
from training import data, yunet
from training.parallel import in_processes

WHOLE_SIDE, TIGHT_SIDE = 256, 128  # pixels of LFW's photos, and of the other sets' crops
# How often a photo is drawn, beside one of FairFace
WEIGHTS = {"LFW by hand": 3, "LFW": 1, "FairFace": 1, "FairFace Black": 4, "CFP": 3}
VIEW_SHARES = np.array([0.45, 0.27, 0.28])


class Photo(NamedTuple):
    pixels: Array  # with every other face painted over
    points: Points
    source: str

    @property
    def is_by_hand(self) -> bool:
        return self.source == "LFW by hand"

    @property
    def is_whole(self) -> bool:
        """Whether it shows what is round the head."""
        return self.source.startswith("LFW")


def read_photos(part: data.Part) -> list[Photo]:
    by_hand = data.marked_photos(part)
    sources = {path: "LFW by hand" if path in by_hand else "LFW" for path in data.photos(part)}
    for path, row in data.fairface_rows().items():
        if data.part_of(path.name) == part:
            sources[path] = "FairFace Black" if row["race"] == "Black" else "FairFace"
    for person, folder in data.cfp_folders().items():
        if data.part_of(person) == part:
            sources |= dict.fromkeys(sorted(folder.glob("*/*.jpg")), "CFP")
    photos = in_processes(partial(_marked, by_hand), sources.items(), 100)
    return [photo for photo in photos if np.isfinite(photo.points).all()]


def chances(photos: list[Photo]) -> Floats:
    """Of being drawn. Turned heads are rare, so each view is given its share."""
    _, yaws = fit_poses(np.array([photo.points for photo in photos]))
    views, weights = view_numbers(yaws), [WEIGHTS[p.source] for p in photos]
    return weights * (VIEW_SHARES / np.bincount(views, weights))[views]


def _marked(by_hand: dict[Path, Points], item: tuple[Path, str]) -> Photo:
    path, source = item
    side = WHOLE_SIDE if source.startswith("LFW") else TIGHT_SIDE
    pixels, (points, others) = load_image(path), yunet.mark(path, side)
    if max(pixels.shape) > side:
        pixels = np.rint(rescaled(pixels, side / max(pixels.shape))).astype(np.uint8)
    for x, y, width, height in others * max(pixels.shape):
        left, top, right, bottom = np.rint([x, y, x + width, y + height]).clip(0).astype(int)
        if (patch := pixels[top:bottom, left:right]).size:
            patch[:] = patch.mean()
    return Photo(
        pixels, by_hand[path][0] if path in by_hand else points * max(pixels.shape), source
    )
