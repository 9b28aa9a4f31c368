"""Training pictures for the detector: clean photos made small, dim, tilted, covered and cut.

Faces are tiled on sheets, with NaN between them, so that one pyramid serves hundreds. Pictures
without faces pass through the same camera and scissors, or those would become a sign of a face.
"""

import io
import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from PIL import Image

from pcaface._arrays import Array, Floats
from pcaface.detection.frames import Frames, Points, fit_frames, mirrored, resample, to_frame
from pcaface.detection.pyramid import Pyramid
from pcaface.filters.separable import apply_filters
from pcaface.filters.smoothing import gaussian, rescaled, rescaling
from training.lighting import harsh_light
from training.marked import Photo

TILES = 10  # along each side of a sheet
TILE_EXTENT = 2.0  # face boxes
DRAFT_SIDE = 160  # pixels; a tile is cut at about the photo's own resolution, and then shrunk
BOX_SIDES = (17, 72)  # pixels
GREATEST_ROLL = math.radians(38)
FEATHER = 0.06  # of a tight crop's side, over which it fades into the surroundings that it is given
# How often each hardship is applied
ROLLED, HARSHLY_LIT, DARKER_HEAD, COVERED, TIGHT, CUT = 0.35, 0.5, 0.15, 0.1, 0.2, 0.05
BEHIND, BLURRED, WASHED_OUT, DIM, COMPRESSED = 0.1, 0.25, 0.2, 0.3, 0.3
TIGHT_REACH = 0.3, 0.6  # face boxes from the centre to the edges; the eyes end at about 0.3
OUT_OF_FOCUS = 0.15  # the share of such scenes; blobs are easily taken for small faces
LEFT_TIGHT = 0.2  # the share of tight crops that are given no surroundings
NO_POINTS = np.empty((0, 5), complex)


class Sheet(NamedTuple):
    """A picture, and the points of every face in it."""

    pixels: Array
    min_size: float
    points: Points = NO_POINTS
    is_by_hand: Array = np.empty(0, bool)

    def pyramid(self) -> Pyramid:
        return Pyramid(self.pixels.astype(np.float32), self.min_size)


class Stock(NamedTuple):
    """What the pictures are made from."""

    photos: list[Photo]
    chances: Floats
    whole_photos: list[Photo]
    scenes: list[Array]

    def faces(self, random: Generator, box_sides: tuple[int, int] = BOX_SIDES) -> Sheet:
        """Random faces, all of one size."""
        photos = [self.photos[i] for i in random.choice(len(self.photos), TILES**2, p=self.chances)]
        drafts, points = zip(*(self._draft(photo, random) for photo in photos), strict=True)
        is_by_hand = np.array([photo.is_by_hand for photo in photos])
        return _tiled(drafts, np.array(points), box_sides, random)._replace(is_by_hand=is_by_hand)

    def clutter(self, random: Generator) -> Sheet:
        """Scenes turned every way, and photos, which add skin, hair, clothes and parts of faces."""
        kind = random.choice(["scene", "photo", "overturned", "scraps"], p=[0.5, 0.37, 0.1, 0.03])
        if kind == "scraps":
            scraps = [scrap(_any(self.scenes, random), random) for _ in range(TILES**2)]
            return _tiled(scraps, NO_POINTS, BOX_SIDES, random)
        pixels, points = _any(self.scenes, random), NO_POINTS
        if kind == "scene":
            pixels = np.rot90(pixels, random.choice([0, 0, 1, 2, 3]))
            if random.random() < 0.15:  # a negative is as good a picture, with other shapes
                pixels = 255 - pixels
        elif kind == "photo":
            pixels, points, _ = _any(self.whole_photos, random)
        else:
            pixels = np.rot90(_any(self.whole_photos, random).pixels, random.integers(1, 4))
        pixels, points = _perhaps_mirrored(pixels, points.reshape(-1, 5), random)
        scale = random.uniform(0.6, 1)
        if kind == "scene" and random.random() < OUT_OF_FOCUS:
            small = Image.fromarray(np.ascontiguousarray(pixels)).reduce(int(random.integers(2, 6)))
            pixels = np.asarray(small.resize(pixels.shape[::-1]))
        pixels = through_camera(rescaled(pixels, scale), random)
        return Sheet(pixels, random.uniform(18, 28), points * scale)

    def _draft(self, photo: Photo, random: Generator) -> tuple[Floats, Points]:
        """The face in the middle of a square, perhaps mirrored, rolled and lit anew; its points."""
        pixels, marks = _perhaps_mirrored(photo.pixels, photo.points[None], random)
        is_rolled = random.random() < ROLLED
        roll = random.uniform(-1, 1) * GREATEST_ROLL if is_rolled else random.normal(0, 0.1)
        zoom = 1, TILE_EXTENT * np.exp(random.normal(0, 0.05) - 1j * roll)
        draft = _view(pixels, view := fit_frames(marks) * zoom)
        points = (to_frame(view, marks) + (0.5 + 0.5j)) * DRAFT_SIDE
        if not photo.is_whole:
            draft = self._surrounded(draft, _view(_fading(pixels.shape), view), zoom, random)
        if photo.is_whole and random.random() < HARSHLY_LIT:  # the others have shadows of their own
            draft *= harsh_light(fit_frames(points), DRAFT_SIDE, random)
        elif random.random() < DARKER_HEAD:  # than its surroundings: dark skin, or a window behind
            line = np.linspace(-1, 1, DRAFT_SIDE) * TILE_EXTENT / 2
            radii = np.hypot(
                line / random.uniform(0.5, 0.7), line[:, None] / random.uniform(0.7, 0.9)
            )
            draft *= 1 - random.uniform(0.4, 0.85) * ((1.15 - radii) / 0.3).clip(0, 1)
        return draft, points[0]

    def _surrounded(
        self, draft: Floats, inside: Floats, zoom: tuple[int, complex], random: Generator
    ) -> Floats:
        """A tight crop within someone else's hair and shoulders, or within a scene."""
        if random.random() < LEFT_TIGHT:
            return np.where(inside > 0, draft, np.nan)
        if random.random() < 0.6:
            pixels, points, _ = _any(self.whole_photos, random)
            around = _view(pixels, fit_frames(points[None]) * zoom)
        else:
            around = scrap(_any(self.scenes, random), random)
        rim = inside * (1 - inside)
        around *= min((rim * draft).sum() / max((rim * around).sum(), 1), 3)
        return np.asarray(around + inside * (draft - around))


def scrap(scene: Array, random: Generator) -> Floats:
    """A random square of it, `DRAFT_SIDE` pixels across, turned any way."""
    side = random.uniform(0.2, 0.9) * min(scene.shape)
    y, x = random.uniform(side / 2, np.array(scene.shape) - side / 2)
    return _view(scene, np.array([[x + 1j * y, side * 1j ** random.integers(4)]]))


def through_camera(pixels: Floats, random: Generator) -> Array:
    """The picture, from 0 to 255, as a poor lens, exposure, sensor and file might leave it."""
    if random.random() < BLURRED:
        sigma = random.choice([0.5, 0.7, 0.9, 1.2]) * max(1, min(pixels.shape) / 80) ** 0.5
        pixels = apply_filters(pixels, *(gaussian(n, n, min(sigma, 1.6)) for n in pixels.shape))
    light = (pixels / max(pixels.max(), 1)) ** math.exp(random.normal(0, 0.25))
    if random.random() < WASHED_OUT:
        light = ((light - 0.5) * random.uniform(0.4, 2) + random.uniform(0.45, 0.8)).clip(0, 1)
    white = 255 * (math.exp(random.uniform(-2, 0)) if random.random() < DIM else 1)
    noise = white**0.5 * math.exp(random.uniform(-4.5, -1))
    picture = np.rint(random.normal(white * light, noise)).clip(0, 255).astype(np.uint8)
    if random.random() < COMPRESSED and white > 100:
        Image.fromarray(picture).save(
            file := io.BytesIO(), "JPEG", quality=int(random.uniform(30, 90))
        )
        picture = np.asarray(Image.open(file))
    return picture


def _tiled(
    drafts: list[Floats], points: Points, box_sides: tuple[int, int], random: Generator
) -> Sheet:
    """The drafts, shrunk and slightly stretched alike. There are points for each, or for none."""
    box = math.exp(random.uniform(*np.log(box_sides)))
    scales = TILE_EXTENT * box / DRAFT_SIDE * np.exp(random.normal(0, 0.06) * np.array([1, -1]))
    tiles = apply_filters(np.array(drafts), *(rescaling(DRAFT_SIDE, s) for s in scales))
    are_outside = np.isnan(tiles)
    tiles = np.where(are_outside, np.nanmean(tiles, axis=(1, 2), keepdims=True), tiles)
    for tile, other, is_outside in zip(tiles, np.roll(tiles, 1, 0), are_outside, strict=True):
        if random.random() < COVERED:
            _cover(tile, other, random)
        elif random.random() < BEHIND:
            _put_behind(tile, other, random)
        tile[:] = np.where(is_outside, np.nan, through_camera(tile, random))
        _cut(tile, TIGHT if len(points) else 1, random)

    gap = math.ceil(box / 4)
    tiles = np.pad(tiles, [(0, 0), (0, gap), (0, gap)], constant_values=np.nan)
    _, height, width = tiles.shape
    pixels = tiles.reshape(TILES, TILES, height, width).swapaxes(1, 2).reshape(TILES * height, -1)
    rows, columns = np.divmod(np.arange(len(points))[:, None], TILES)
    x, y = points.real * scales[1] + columns * width, points.imag * scales[0] + rows * height
    return Sheet(pixels.astype(np.float16), box / random.uniform(1.15, 1.6), x + 1j * y)


def _any[T](items: list[T], random: Generator) -> T:
    return items[random.integers(len(items))]


def _perhaps_mirrored(pixels: Array, points: Points, random: Generator) -> tuple[Array, Points]:
    if random.random() < 0.5:
        return pixels[:, ::-1], pixels.shape[1] + mirrored(points)
    return pixels, points


def _view(pixels: Array, frame: Frames) -> Floats:
    return resample(pixels, frame, (DRAFT_SIDE, DRAFT_SIDE), extend=True, widest_step=1.5)[0]


def _fading(shape: tuple[int, ...]) -> Floats:
    """1 in the middle of a picture, falling to 0 at its edges."""
    down, across = (np.minimum(np.arange(n), np.arange(n)[::-1]) / (FEATHER * n) for n in shape)
    return np.outer(down.clip(0, 1), across.clip(0, 1))


def _cover(tile: Floats, other: Floats, random: Generator) -> None:
    """Hide a patch of the face behind a flat shade, or behind a corner of another picture."""
    size = (random.uniform(0.08, 0.24, 2) * tile.shape).astype(int)
    top, left = (random.uniform(0.25, 0.75, 2) * tile.shape - size / 2).astype(int)
    patch = other[-size[0] :, : size[1]] if random.random() < 0.6 else random.uniform(0, tile.max())
    tile[top : top + size[0], left : left + size[1]] = patch


def _put_behind(tile: Floats, other: Floats, random: Generator) -> None:
    """Hide one side of the face, or its chin, behind a disc such as another head or a shoulder."""
    y, x = (np.linspace(-0.5, 0.5, length) * TILE_EXTENT for length in tile.shape)
    radius, direction = random.uniform(0.5, 1.2), np.exp(1j * random.uniform(-0.3, np.pi + 0.3))
    centre = (radius + random.uniform(0.15, 0.4)) * direction
    is_hidden = np.abs(x + 1j * y[:, None] - centre) < radius
    tile[is_hidden] = other[::-1][is_hidden]


def _cut(tile: Floats, tight: float, random: Generator) -> None:
    """Bring the picture's edges close to the face, by this chance, or one of them across it."""
    distances = np.full(4, TILE_EXTENT)  # from the centre, in face boxes: top, left, bottom, right
    if random.random() < tight:
        distances = (random.uniform(*TIGHT_REACH) + random.normal(0, 0.04, 4)).clip(0.28)
    elif random.random() < CUT:
        distances[random.integers(4)] = random.uniform(0.18, 0.45)
    for turns, distance in enumerate(distances):
        edge = np.rot90(tile, -turns)
        edge[: max(round(len(edge) * (0.5 - distance / TILE_EXTENT)), 0)] = np.nan
