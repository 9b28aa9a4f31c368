"""Glasses and masks, drawn onto a nearly upright face."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFilter

from pcaface.detection.frames import Points

type Disguise = Callable[[Image.Image, Points, Generator], None]


def dark_glasses(image: Image.Image, points: Points, random: Generator) -> None:
    image.paste(int(random.uniform(0, 50)), mask=_glasses(image, points, random, lens=255))


def spectacles(image: Image.Image, points: Points, random: Generator) -> None:
    """Dark or gleaming rims around lenses that are nearly clear."""
    shade = random.uniform(0, 70) if random.random() < 0.75 else random.uniform(170, 255)
    image.paste(int(shade), mask=_glasses(image, points, random, lens=int(random.uniform(0, 35))))


def mask(image: Image.Image, points: Points, random: Generator) -> None:
    nose, mouth, unit = points[2], points[3:], _unit(points)
    centre, half = np.mean(mouth).real, unit * random.uniform(0.85, 1.1)
    top = nose.imag - unit * random.uniform(0, 0.3)
    box = centre - half, top, centre + half, top + 1.5 * unit
    ImageDraw.Draw(image).rounded_rectangle(box, 0.55 * unit, int(random.uniform(10, 250)))


def _unit(points: Points) -> float:
    """The distance between the eyes, but no less than a face of this height has from the front."""
    return max(abs(points[1] - points[0]), 0.8 * abs(points[3:].mean() - points[:2].mean()))


def _glasses(image: Image.Image, points: Points, random: Generator, lens: int) -> Image.Image:
    """How opaque they are at each pixel, from 0 to 255."""
    draw, eyes = ImageDraw.Draw(opacity := Image.new("L", image.size)), points[:2]
    unit, rim = _unit(points), int(random.choice([1, 1, 2, 3]))
    width, above, below = unit * random.uniform((0.33, 0.16, 0.22), (0.52, 0.5, 0.54))
    roundness, radius = random.uniform(0.3, 1.4), min(width, (above + below) / 2)
    draw.line([(eye.real, eye.imag - above / 2) for eye in eyes], 255, rim)  # the bridge
    for x, y in zip(eyes.real, eyes.imag, strict=True):
        box = x - width, y - above, x + width, y + below
        if roundness > 0.9:
            draw.ellipse(box, lens, 255, rim)
        else:
            draw.rounded_rectangle(box, roundness * radius, lens, 255, rim)
    return opacity.filter(ImageFilter.GaussianBlur(0.5))
