"""Drawn faces, for trying the library without anybody's photographs.

A face is a reflectance map (skin, hair, eyes, mouth) on a relief (head and nose), lit by
Lambert's law. Coordinates run from -1 to 1 across the image, with y downwards. The numbers in this
module are a drawing's proportions and grey levels, chosen by eye.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcaface._arrays import as_count, ignoring_underflow
from pcaface.images.decoding import as_size
from pcaface.loading import Faces

__all__ = ["make_faces"]

type Map = NDArray[np.float64]

_EDGE = 0.022  # the softness of outlines
_POSE_JITTER = 0.012  # the standard deviation of each shot's shift, and of its tilt in radians
_SENSOR_NOISE = 2.0  # grey levels


class _Person(NamedTuple):
    width: float
    chin: float
    skin: float
    hair: float
    hairline: float
    parting: float
    hair_length: float
    eye_spacing: float
    eye_level: float
    eye_size: float
    brow_weight: float
    nose_tip: float
    nose_width: float
    mouth_level: float
    mouth_width: float
    beard: float  # worn if positive
    glasses: float  # worn if positive


_LEAST = _Person(
    width=0.64, chin=0.80, skin=0.50, hair=0.08, hairline=-0.66, parting=-0.25, hair_length=-0.3,
    eye_spacing=0.26, eye_level=-0.16, eye_size=0.12, brow_weight=0.018, nose_tip=0.16,
    nose_width=0.08, mouth_level=0.44, mouth_width=0.20, beard=-2.5, glasses=-2.5,
)  # fmt: skip
_GREATEST = _Person(
    width=0.78, chin=0.94, skin=0.92, hair=0.32, hairline=-0.46, parting=0.25, hair_length=0.9,
    eye_spacing=0.34, eye_level=-0.06, eye_size=0.15, brow_weight=0.042, nose_tip=0.27,
    nose_width=0.13, mouth_level=0.54, mouth_width=0.30, beard=1.0, glasses=1.0,
)  # fmt: skip


@ignoring_underflow
def make_faces(
    people: int = 20,
    expressions: int = 3,
    lightings: int = 4,
    *,
    size: tuple[int, int] = (80, 64),
    seed: int = 0,
) -> Faces:
    """Draw every person with every expression under every lighting.

    Each image has a little noise and a slightly different pose. Drawings are far easier to
    recognise than photographs, so use them to try things and not to measure accuracy.

    Parameters
    ----------
    people : int
        How many. They are labelled "person01", "person02" and so on.
    expressions : int
        How many, from a slight frown to a broad smile.
    lightings : int
        How many, from the left to the right.
    size : (height, width)
        Of each image, in pixels.
    seed : int
        The same arguments give the same images. Another seed gives other people.

    Returns
    -------
    Faces
        Ordered by person, then expression, then lighting. `paths` and `skipped` are empty.

    Examples
    --------
    >>> make_faces(people=2, expressions=3, lightings=4).images.shape
    (24, 80, 64)
    """
    as_size(size)
    for name, count in ("people", people), ("expressions", expressions), ("lightings", lightings):
        as_count(count, name)
    random = np.random.default_rng(seed)
    y, x = np.meshgrid(_centres(size[0]), _centres(size[1]), indexing="ij")
    images = np.empty((people, expressions, lightings, *size), np.uint8)
    for shots in images:
        person = _Person(*random.uniform(_LEAST, _GREATEST))
        for row, smile in zip(shots, _centres(expressions) + 0.3, strict=True):
            for shot, light in zip(row, _centres(lightings), strict=True):
                right, down, tilt = random.normal(0, _POSE_JITTER, 3)
                grey = _portrait(person, smile, light, x + tilt * y - right, y - tilt * x - down)
                shot[:] = np.rint(random.normal(255 * grey, _SENSOR_NOISE)).clip(0, 255)
    names = [f"person{number:02}" for number in range(1, people + 1)]
    return Faces(images.reshape(-1, *size), np.repeat(names, expressions * lightings), [], [])


def _centres(count: int) -> Map:
    """The middles of `count` equal parts of -1 to 1."""
    return (2 * np.arange(count, dtype=np.float64) + 1) / count - 1


def _portrait(person: _Person, smile: float, light: float, x: Map, y: Map) -> Map:
    """Paint from the back to the front: wall, long hair, neck, face, fringe."""
    jaw = person.width * (1 - 0.22 * y.clip(0) ** 2)
    head = _ellipse(x, y, jaw, person.chin)
    hair_outline = _ellipse(x, y + 0.12, person.width + 0.13, 0.92)
    locks = np.maximum(hair_outline, _inside(abs(x) - person.width - 0.13) * _inside(-0.12 - y))
    fringe = _inside(y - person.hairline - 0.75 * (x - person.parting) ** 2 * abs(x))

    canvas = np.full_like(x, 0.48)
    _paint(canvas, locks * _inside(y - person.hair_length), 0.8 * person.hair)
    _paint(canvas, _inside(abs(x) - 0.55 * person.width) * _inside(-y), 0.55 * person.skin)
    _paint(canvas, head, _reflectance(person, smile, x, y) * _shading(person, light, x, y))
    _paint(canvas, hair_outline * fringe, person.hair * (1 + 0.5 * light * x))
    return canvas


def _reflectance(person: _Person, smile: float, x: Map, y: Map) -> Map:
    face = np.full_like(x, person.skin)
    if person.beard > 0:
        _paint(face, 0.6 * _inside((person.nose_tip + 0.12 + x**2 - 4 * x**4 - y) / 3), person.hair)

    # Measured from the nearer eye, so that one stroke draws both.
    eye_x, eye_y = abs(x) - person.eye_spacing, y - person.eye_level
    _paint(face, 0.22 * _bump(eye_x, eye_y, 0.2, 0.11), 0.0)
    opening = 0.052 - 0.012 * smile
    _paint(face, _ellipse(eye_x, eye_y + 0.012, person.eye_size + 0.015, opening), 0.12)
    eye = _ellipse(eye_x, eye_y, person.eye_size, opening)
    _paint(face, eye, 0.95)
    _paint(face, eye * _ellipse(eye_x, eye_y, 0.065, 0.06), 0.05)
    brow_y = eye_y + 0.15 + 0.02 * smile - 1.3 * eye_x**2
    _paint(face, _ellipse(eye_x, brow_y, 0.18, person.brow_weight), 0.7 * person.hair)

    nostril = _bump(abs(x) - 0.7 * person.nose_width, y - person.nose_tip - 0.05, 0.05, 0.025)
    _paint(face, 0.7 * nostril, 0.05)

    lip_y = y - person.mouth_level + 0.07 * smile * ((x / person.mouth_width) ** 2 - 0.5)
    half_width, gap = person.mouth_width * (1 + 0.15 * smile), 0.035 * max(smile, 0)
    _paint(face, _ellipse(x, lip_y, half_width, 0.055 + gap), 0.6 * person.skin)
    _paint(face, _ellipse(x, lip_y, half_width, 0.012 + gap), 0.1)
    if smile > 0.5:  # wide enough to show teeth
        _paint(face, _ellipse(x, lip_y + 0.008, 0.75 * half_width, gap), 0.95)

    if person.glasses > 0:
        lens = _ellipse(eye_x, eye_y - 0.015, 0.22, 0.14)
        arms = _inside(abs(eye_y + 0.03) - 0.008) * (1 - lens)
        _paint(face, 0.85 * np.maximum(4 * lens * (1 - lens), arms), 0.08)
    return face


def _shading(person: _Person, light: float, x: Map, y: Map) -> Map:
    """Ambient light, plus the cosine between the relief's normal and the lamp's direction."""
    nose = _bump(x, y - person.nose_tip + 0.1, person.nose_width, 0.2)
    slope_x = -1.6 * x * abs(x) / person.width**2 - 0.22 * nose * x / person.nose_width**2
    slope_y = -0.9 * y**3 - 3 * nose * (y - person.nose_tip + 0.1)
    lamp_x, lamp_y = 0.9 * light, -0.25
    lengths = np.sqrt((1 + slope_x**2 + slope_y**2) * (1 + lamp_x**2 + lamp_y**2))
    cosine = (1 - slope_x * lamp_x - slope_y * lamp_y) / lengths
    brightness: Map = 0.35 + 0.7 * cosine.clip(0)
    return brightness


def _paint(canvas: Map, opacity: Map, grey: float | Map) -> None:
    canvas += opacity * (grey - canvas)


def _inside(signed_distance: Map) -> Map:
    """1 where the distance is negative and 0 where it is positive, with a soft step between."""
    return (0.5 - signed_distance / (2 * _EDGE)).clip(0, 1)


def _ellipse(x: Map, y: Map, half_width: float | Map, half_height: float) -> Map:
    radius = np.sqrt((x / half_width) ** 2 + (y / half_height) ** 2)
    return _inside((radius - 1) * np.minimum(half_width, half_height))


def _bump(x: Map, y: Map, width: float, height: float) -> Map:
    return np.exp(-((x / width) ** 2) - (y / height) ** 2)
