"""Other pictures that a photo's subject might have had: by a poor camera, a lamp or a disguise.

Two news photos of one person seldom differ in these ways, so the face space would take a shadow,
grain or dark lenses for a mark of identity. And strangers who share such a fault look alike, which
the cohort and the threshold must know.
"""

import io
import math
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageFilter

from pcaface._arrays import Array, Floats
from pcaface.detection.frames import Points, fit_frames, resample, to_frame
from training.disguises import Disguise, dark_glasses, mask, spectacles
from training.lighting import N_MAPS, harsh_light
from training.patterns import Effect, any_pattern

SIDE = 144  # pixels of the draft...
EXTENT = 1.6  # ...and face boxes across it
USUAL_BOX = 80  # pixels


class Camera(NamedTuple):
    """How a picture is taken. The defaults leave it much as it was."""

    box: float = USUAL_BOX  # pixels across the face
    reach: float = EXTENT / 2  # face boxes from the centre to the edges
    blur: float = 0  # pixels
    sharpening: float = 0
    gamma: float = 1
    white: float = 255
    grain: float = 0  # grey levels
    quality: int = 100  # of the JPEG
    lamps: tuple[int, ...] = ()  # one of these lights each picture harshly
    frame: int | None = None  # the seed of its shape and shade
    disguise: Disguise | None = None
    effect: Effect | None = None

    @classmethod
    def poor(cls, random: np.random.Generator) -> Camera:
        """A lens, sensor and file with a few random faults each."""

        def sometimes(share: float, low: float, high: float, otherwise: float) -> float:
            is_faulty = random.random() < share
            return math.exp(random.uniform(*np.log([low, high]))) if is_faulty else otherwise

        white = sometimes(0.25, 50, 255, 255)
        return cls(
            box=sometimes(0.45, 24, 70, USUAL_BOX),
            reach=sometimes(0.5, 0.36, 0.65, EXTENT / 2),
            blur=sometimes(0.3, 0.4, 1.4, 0),
            sharpening=sometimes(0.15, 0.7, 2.5, 0),
            gamma=math.exp(random.normal(0, 0.25)),
            white=white,
            grain=sometimes(0.6, 0.01, 0.11, 0.004) * white,
            quality=int(sometimes(0.35, 15, 85, 100)),
        )

    def under_lamps(self, random: np.random.Generator, count: int = N_MAPS) -> Camera:
        return self._replace(lamps=tuple(random.permutation(N_MAPS)[:count].tolist()))

    def framed(self, random: np.random.Generator) -> Camera:
        return self._replace(frame=int(random.integers(2**31)), reach=random.uniform(0.38, 0.6))

    def photograph(self, photo: Array, points: Points, random: np.random.Generator) -> Array:
        """A new picture of the face that has these five points."""
        view = fit_frames(points[None]) * (1, EXTENT * np.exp(1j * random.normal(0, 0.05)))
        pixels = resample(photo, view, (SIDE, SIDE), extend=True, widest_step=1.5)[0]
        pixels *= 255 / max(pixels.max(), 1)
        points = (to_frame(view, points[None]) + (0.5 + 0.5j)) * SIDE
        if self.disguise:
            self.disguise(image := Image.fromarray(pixels.astype(np.uint8)), points[0], random)
            pixels = np.array(image, float)
        if self.lamps:
            pixels *= harsh_light(fit_frames(points), SIDE, random, random.choice(self.lamps))
        reach = (self.reach + random.normal(0, 0.02, 4)) * SIDE / EXTENT
        top, left, bottom, right = np.rint(SIDE / 2 + reach * (-1, -1, 1, 1)).clip(0).astype(int)
        return self._recorded(pixels[top:bottom, left:right], random)

    def _recorded(self, pixels: Floats, random: np.random.Generator) -> Array:
        light = (pixels / max(pixels.max(), 1)) ** self.gamma
        size = [round(length * self.box * EXTENT / SIDE) for length in pixels.shape[::-1]]
        image = Image.fromarray(np.rint(self.white * light).astype(np.uint8)).resize(size)
        if self.blur:
            image = image.filter(ImageFilter.GaussianBlur(self.blur))
        if self.effect:
            image = self.effect(image)
        picture = np.rint(random.normal(image, self.grain)).clip(0, 255).astype(np.uint8)
        image = Image.fromarray(picture)
        if self.sharpening:
            image = image.filter(ImageFilter.UnsharpMask(1.5, int(100 * self.sharpening), 0))
        if self.quality < 100:
            image.save(file := io.BytesIO(), "JPEG", quality=self.quality)
            image = Image.open(file)
        picture = np.array(image)
        if self.frame is not None:
            _draw_frame(picture, np.random.default_rng(self.frame))
        return picture


def any_camera(kind: str, random: np.random.Generator) -> Camera:
    """A random camera of one of the `KINDS`."""
    camera = Camera.poor(random)
    if kind == "poor":
        return camera
    mild = camera._replace(box=max(camera.box, 48), grain=camera.grain / 4, quality=100)
    if kind == "harsh":
        return mild.under_lamps(random)
    if kind == "patterned":
        return mild._replace(effect=any_pattern(random))
    disguise = random.choice([None, dark_glasses, spectacles, mask], p=[0.29, 0.31, 0.3, 0.1])
    return mild._replace(disguise=disguise) if disguise else mild.framed(random)


KINDS = "poor", "harsh", "covered", "patterned"


def _draw_frame(picture: Array, random: np.random.Generator) -> None:
    """A plain border, whose corners may be rounded as far as an oval."""
    height, width = picture.shape
    border, shade = random.uniform(0, 0.07) * width, random.choice([0, 255, random.uniform(0, 255)])
    roundness = random.uniform(-0.5, 1.3)
    y, x = (np.abs(np.arange(n) + 0.5 - n / 2) / (n / 2 - border) for n in (height, width))
    radius = min(max(roundness, 1e-3), 1)
    picture[np.hypot((y - 1 + radius).clip(0)[:, None], (x - 1 + radius).clip(0)) > radius] = shade
