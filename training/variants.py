"""Other pictures that a photo's subject might have had: by harsh light, or from a poorer camera.

Two news photos of one person seldom differ in these ways, so the face space would take a shadow, a
blur or a frame for a mark of identity. Each variant is found and aligned anew, like any photo.
"""

import numpy as np

from pcaface._arrays import Array, Floats
from pcaface.detection.frames import Points, fit_frames, resample, to_frame
from pcaface.filters.smoothing import rescaled
from training.lighting import harsh_light
from training.pictures import through_camera

SIDE = 128  # pixels...
EXTENT = 1.6  # ...and face boxes across
SHRUNK, TIGHT, FRAMED = 0.35, 0.65, 0.25  # how often; a frame is drawn only round a tight crop


def variant(photo: Array, points: Points, is_harsh: bool, random: np.random.Generator) -> Array:
    view = fit_frames(points[None]) * (1, EXTENT * np.exp(1j * random.normal(0, 0.07)))
    picture = resample(photo.astype(float), view, (SIDE, SIDE), extend=True)[0]
    if is_harsh:
        frame = fit_frames((to_frame(view, points[None]) + (0.5 + 0.5j)) * SIDE)
        picture *= harsh_light(frame, SIDE, random)
    if random.random() < TIGHT:
        reach = (random.uniform(0.33, 0.6) + random.normal(0, 0.035, 4)) * SIDE / EXTENT
        top, left, bottom, right = np.rint(SIDE / 2 + reach * (-1, -1, 1, 1)).clip(0).astype(int)
        picture = picture[top:bottom, left:right]
        if random.random() < FRAMED:
            _draw_frame(picture, random)
    if random.random() < SHRUNK:
        picture = rescaled(picture, random.uniform(0.35, 0.8))
    return through_camera(picture, random)


def _draw_frame(picture: Floats, random: np.random.Generator) -> None:
    """A plain border, whose corners may be rounded as far as an oval."""
    height, width = picture.shape
    border, radius = random.uniform(0, 0.07) * width, max(random.uniform(-0.5, 0.5), 0) * width
    y, x = (np.abs(np.arange(n) + 0.5 - n / 2) - (n / 2 - border - radius) for n in (height, width))
    is_outside = np.hypot(y.clip(0)[:, None], x.clip(0)) > radius
    picture[is_outside] = random.choice([0, picture.max(), random.uniform(0, picture.max())])
