"""Patterns that a screen, a printer or an app lays over every picture alike.

Unless the face space has learnt to ignore one, any two strangers who share it look like one person.
"""

import math
import string
from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFilter

type Effect = Callable[[Image.Image], Image.Image]


def any_pattern(random: Generator) -> Effect:
    makers = _stripes, _sketch, _dots, _blocks, _watermark
    return makers[random.choice(len(makers), p=[0.44, 0.14, 0.14, 0.14, 0.14])](random)


def _stripes(random: Generator) -> Effect:
    """As on a filmed screen or a poor scan. Crossed, they make a mesh."""
    angle = random.choice([0, math.pi / 2, random.uniform(0, math.pi)], p=[0.5, 0.15, 0.35])
    angles = [angle, angle + math.pi / 2] if random.random() < 0.3 else [angle]
    spacing, depth = 2 ** random.uniform(1, 3.8), random.uniform(0.1, 0.6)
    thinness = random.choice([1, 1, 4, 8])

    def striped(image: Image.Image) -> Image.Image:
        pixels, (y, x) = np.array(image, float), np.mgrid[: image.height, : image.width]
        for turn in angles:
            wave = np.cos(math.pi * (x * math.sin(turn) + y * math.cos(turn)) / spacing) ** 2
            pixels *= 1 - depth * wave**thinness
        return Image.fromarray(pixels.astype(np.uint8))

    return striped


def _sketch(random: Generator) -> Effect:
    """A paler picture with its edges drawn in, as by a photocopier."""
    kept, weights = random.uniform(0.2, 1), random.normal(-0.6, random.uniform(0, 0.8), 9)
    weights[4] += kept - weights.sum()
    kernel = ImageFilter.Kernel((3, 3), weights, 1, (1 - kept) * random.uniform(128, 255))
    return lambda image: image.filter(kernel)


def _dots(random: Generator) -> Effect:
    """Shades made of black and white dots, as in newsprint or a fax."""
    strength = min(random.uniform(0.4, 1.4), 1)
    return lambda image: Image.blend(image, image.convert("1").convert("L"), strength)


def _blocks(random: Generator) -> Effect:
    """A small picture, enlarged without smoothing."""
    side = int(random.integers(2, 5))
    return lambda image: image.reduce(side).resize(image.size, Image.Resampling.NEAREST)


def _watermark(random: Generator) -> Effect:
    """Rows of letters, as on a photographer's proofs."""
    size, shade, strength = random.uniform(9, 30), random.choice([0, 255]), random.uniform(0.2, 0.6)
    row = "".join(random.choice(list(string.ascii_letters + " " * 8), 40))
    corner, gap = -size * random.random(2), size * random.uniform(0.2, 1.5)

    def marked(image: Image.Image) -> Image.Image:
        draw = ImageDraw.Draw(written := image.copy())
        draw.text(tuple(corner), f"{row}\n" * 12, int(shade), spacing=gap, font_size=size)
        return Image.blend(image, written, strength)

    return marked
