"""Training pictures for the detector: clean photos made small, dim, tilted, covered and cut.

Faces are tiled on sheets, with NaN between them, so that one pyramid serves hundreds. Pictures
without faces pass through the same camera, or its faults would become a sign of a face.
"""

import io
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from PIL import Image

from pcaface._arrays import Array, Floats
from pcaface.detection.frames import Points, fit_frames, resample, to_frame
from pcaface.detection.pyramid import Pyramid
from pcaface.filters.separable import apply_filters
from pcaface.filters.smoothing import gaussian, rescaled, rescaling
from training.lighting import harsh_light

TILES = 12  # along each side of a sheet
TILE_EXTENT = 2.0  # face boxes
DRAFT_SIDE = 160  # pixels; a tile is cut at about the photo's own resolution, and then shrunk
BOX_SIDES = (17, 72)  # pixels
GREATEST_ROLL = math.radians(38)
MIRRORED_POINTS = [1, 0, 2, 4, 3]
UPSIDE_DOWN = 0.3  # the share of such photos among the pictures without faces
# How often each hardship is applied
ROLLED, HARSHLY_LIT, DARKER_HEAD, COVERED, TIGHT, CUT = 0.45, 0.22, 0.15, 0.15, 0.2, 0.07
BLURRED, WASHED_OUT, DIM, COMPRESSED = 0.3, 0.25, 0.25, 0.3


class Sheet(NamedTuple):
    pixels: Array  # float16
    points: Points
    min_size: float

    def pyramid(self) -> Pyramid:
        return Pyramid(self.pixels.astype(np.float32), self.min_size)


def make_sheet(photos: list[Array], marks: Points, random: np.random.Generator) -> Sheet:
    """Random faces, all of one size and slightly stretched alike."""
    box = math.exp(random.uniform(*np.log(BOX_SIDES)))
    scales = TILE_EXTENT * box / DRAFT_SIDE * np.exp(random.normal(0, 0.04) * np.array([1, -1]))
    drafts, points = zip(
        *(_draft(photos[i], marks[i], random) for i in random.choice(len(photos), TILES**2)),
        strict=True,
    )
    tiles = apply_filters(np.array(drafts), *(rescaling(DRAFT_SIDE, s) for s in scales))
    for tile, other in zip(tiles, np.roll(tiles, 1, axis=0), strict=True):
        if random.random() < COVERED:
            _cover(tile, other, random)
        tile[:] = through_camera(tile, random)
        _cut(tile, random)

    gap = math.ceil(box / 4)
    tiles = np.pad(tiles, [(0, 0), (0, gap), (0, gap)], constant_values=np.nan)
    _, height, width = tiles.shape
    pixels = tiles.reshape(TILES, TILES, height, width).swapaxes(1, 2).reshape(TILES * height, -1)
    rows, columns = np.divmod(np.arange(TILES**2)[:, None], TILES)
    x, y = (
        np.real(points) * scales[1] + columns * width,
        np.imag(points) * scales[0] + rows * height,
    )
    return Sheet(pixels.astype(np.float16), x + 1j * y, box / random.uniform(1.15, 1.6))


def faceless_pictures(
    scenes: list[Array], photos: list[Array], count: int, random: np.random.Generator
) -> Iterator[Pyramid]:
    """Scenes, turned every way, and photos upside down, which add skin, hair and clothes."""
    for _ in range(count):
        if random.random() < UPSIDE_DOWN:
            chosen = [photos[i][::-1] for i in random.choice(len(photos), 2)]
            pixels = np.hstack(chosen)
        else:
            pixels = np.rot90(scenes[random.integers(len(scenes))], random.choice([0, 0, 1, 2, 3]))
        pixels = rescaled(pixels[:, :: random.choice([1, -1])], random.uniform(0.5, 1))
        if random.random() < 0.15:  # a negative is as good a picture, with other shapes
            pixels = 255 - pixels
        yield Pyramid(through_camera(pixels.clip(0), random), random.uniform(18, 28))


def through_camera(pixels: Floats, random: np.random.Generator) -> Array:
    """The picture, from 0 to 255, as a poor lens, exposure, sensor and file might leave it."""
    if random.random() < BLURRED:
        sigma = random.choice([0.5, 0.7, 0.9]) * max(1, min(pixels.shape) / 80) ** 0.5
        pixels = apply_filters(pixels, *(gaussian(n, n, min(sigma, 1.2)) for n in pixels.shape))
    light = (pixels / max(pixels.max(), 1)) ** math.exp(random.normal(0, 0.25))
    if random.random() < WASHED_OUT:
        light = ((light - 0.5) * random.uniform(0.4, 2) + random.uniform(0.45, 0.8)).clip(0, 1)
    white = 255 * (math.exp(random.uniform(-2, 0)) if random.random() < DIM else 1)
    noise = white**0.5 * math.exp(random.uniform(-3.5, -0.7))
    picture = np.rint(random.normal(white * light, noise)).clip(0, 255).astype(np.uint8)
    if random.random() < COMPRESSED and white > 100:
        Image.fromarray(picture).save(
            file := io.BytesIO(), "JPEG", quality=int(random.uniform(30, 90))
        )
        picture = np.asarray(Image.open(file))
    return picture


def _draft(photo: Array, marks: Points, random: np.random.Generator) -> tuple[Floats, Points]:
    """The face in the middle of a square, perhaps mirrored, rolled and lit anew, and its points."""
    if random.random() < 0.5:
        photo, marks = photo[:, ::-1], photo.shape[1] - marks[MIRRORED_POINTS].conj()
    roll = (
        random.uniform(-1, 1) * GREATEST_ROLL
        if random.random() < ROLLED
        else random.normal(0, 0.08)
    )
    view = fit_frames(marks[None]) * (1, TILE_EXTENT * np.exp(random.normal(0, 0.05) - 1j * roll))
    draft = resample(photo.astype(float), view, (DRAFT_SIDE, DRAFT_SIDE), extend=True)[0]
    points = (to_frame(view, marks[None]) + (0.5 + 0.5j)) * DRAFT_SIDE
    if random.random() < HARSHLY_LIT:
        draft *= harsh_light(fit_frames(points), DRAFT_SIDE, random)
    elif random.random() < DARKER_HEAD:  # than its surroundings: dark skin, or a window behind
        line = np.linspace(-1, 1, DRAFT_SIDE) * TILE_EXTENT / 2
        radii = np.hypot(line / random.uniform(0.5, 0.7), line[:, None] / random.uniform(0.7, 0.9))
        draft *= 1 - random.uniform(0.4, 0.85) * ((1.15 - radii) / 0.3).clip(0, 1)
    return draft, points[0]


def _cover(tile: Floats, other: Floats, random: np.random.Generator) -> None:
    """Hide a patch of the face behind a flat shade, or behind a corner of another picture."""
    size = (random.uniform(0.08, 0.24, 2) * tile.shape).astype(int)
    top, left = (random.uniform(0.25, 0.75, 2) * tile.shape - size / 2).astype(int)
    patch = other[-size[0] :, : size[1]] if random.random() < 0.6 else random.uniform(0, tile.max())
    tile[top : top + size[0], left : left + size[1]] = patch


def _cut(tile: Floats, random: np.random.Generator) -> None:
    """Bring the edges of the picture close to the face, or one of them across it."""
    distances = np.full(4, TILE_EXTENT)  # from the centre, in face boxes: top, left, bottom, right
    if random.random() < TIGHT:
        distances = (random.uniform(0.36, 0.65) + random.normal(0, 0.04, 4)).clip(0.3)
    elif random.random() < CUT:
        distances[random.integers(4)] = random.uniform(0.18, 0.45)
    for turns, distance in enumerate(distances):
        edge = np.rot90(tile, -turns)
        edge[: max(round(len(edge) * (0.5 - distance / TILE_EXTENT)), 0)] = np.nan
