"""What each term of `FaceRecognizer`'s score and threshold is worth: one is switched off at a time.

python -m bench.ablation. The threshold is not fitted again, so read known and strangers together.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any
from unittest.mock import patch

import numpy as np
from PIL import Image, ImageFilter, ImageOps

import pcaface
from bench import datasets, groups
from bench.harness import print_header, print_row
from pcaface._arrays import Array
from pcaface.recognition import face_space, face_state
from pcaface.recognition.encoding import encode_crops
from pcaface.recognition.face_space import FaceSpace
from training.cameras import Camera
from training.face_space import using
from training.samples import main_points

CLOSED = "LFW 200 photos", "ORL, one training image", "Yale B light"
OPEN = {"CFP women": 3, "Children of 6 to 12": 3, "ORL with grain": 3, "Yale B": 3}
ABLATED = {"painted": 1, "rippled": 7}  # and the people in a gallery


def _scan_lines(image: Image.Image) -> Image.Image:
    pixels = np.array(image)
    pixels[::3] //= 2
    return Image.fromarray(pixels)


def _painted(image: Image.Image) -> Image.Image:
    return ImageOps.posterize(image.filter(ImageFilter.MedianFilter(5)), 3)


def _inked(image: Image.Image) -> Image.Image:
    return Image.blend(image, image.filter(ImageFilter.CONTOUR), 0.7)


def _rippled(image: Image.Image) -> Image.Image:
    y, x = np.mgrid[: image.height, : image.width]
    return Image.fromarray((image * (0.85 + 0.15 * np.sin(0.5 * x + 0.4 * y))).astype(np.uint8))


# Training sees none of these, but patterns of the same kinds as all except the paint.
EFFECTS = {
    "scan lines": _scan_lines,
    "painted": _painted,
    "inked": _inked,
    "rippled": _rippled,
}


class WithoutCohort(FaceSpace):
    """Every face is taken for a usual one."""

    def encodings(self, identity: Array, conditions: Array, length: Array) -> Array:
        made = super().encodings(identity, conditions, length)
        made["cohort"] = self.coefficients.likeness_at_zero, self.coefficients.likeness_per_score
        return made


def ablations() -> dict[str, AbstractContextManager[Any]]:
    space = face_space.bundled()

    def changed(**coefficients: float) -> AbstractContextManager[Any]:
        return using(space._replace(coefficients=space.coefficients._replace(**coefficients)))

    return {
        "Everything": changed(),
        "No cohort": using(WithoutCohort(*space)),
        "No offset": changed(usual_length=1e9),
        "No shared conditions": changed(conditions_weight=0),
        "No shared detail": changed(detail_weight=0),
        "No genuine score": changed(genuine_gain=0),
        "No evidence from the gallery": patch.object(face_state, "impostor_threshold", _no_limit),
    }


def under_effect(effect: str) -> Iterator[list[Array]]:
    """LFW's men, with an effect that lies at the same place on every face."""
    camera, random = Camera(effect=EFFECTS[effect]), np.random.default_rng(0)
    for album in groups.lfw(women=False):
        photos = ((p, main_points(p)) for p in map(pcaface.load_image, album[:8]))
        yield [camera.photograph(p, points, random) for p, points in photos if points is not None]


def _no_limit(*_: object) -> float:
    return -np.inf


def main() -> None:
    closed = [datasets.encoded(datasets.CLOSED_SET[name]()) for name in CLOSED]
    sets = [(groups.load(name), size) for name, size in OPEN.items()]
    affected = {name: groups.group_of(under_effect(name), 5) for name in EFFECTS}
    sets += [(affected[name], size) for name, size in ABLATED.items()]
    print_header("Known / strangers named", *EFFECTS)
    for size in 1, 7:
        cells = (groups.cell(*groups.named(group, size)) for group in affected.values())
        print_row(f"{size} enrolled", *cells)
    print()
    print_header("", *CLOSED, *OPEN, *ABLATED)
    for title, ablation in ablations().items():
        with ablation:
            for faces in [each.images for each in closed] + [group.faces for group, _ in sets]:
                encode_crops(faces)
            errors = [pcaface.evaluate(pcaface.FaceRecognizer(), *each).n_errors for each in closed]
            print_row(title, *errors, *(groups.cell(*groups.named(*each)) for each in sets))


if __name__ == "__main__":
    main()
