"""The rows of `python -m bench.speed faces`: recognisers, photos and the command line."""

from collections.abc import Callable
from functools import partial

import numpy as np

from bench import datasets
from bench.face_cases import MakeSplit, evaluation, recogniser
from bench.photo_cases import command, in_python

FEW_WRONG = 0.03  # the share of wrong names that a benchmark of FaceRecognizer tolerates


def divided(protocol: Callable[[], datasets.Protocol], probes: int | None = None) -> MakeSplit:
    """The training images and labels of a protocol's first split, then those of its probes."""

    def split() -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        images, people, [(train, test), *_] = protocol()
        return images[train], people[train], images[test[:probes]], people[test[:probes]]

    return split


def one_among_3000() -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Random LFW crops, and a further one of whoever has most of them."""
    lfw = datasets.load("lfw")
    train, rest = np.split(np.random.default_rng(0).permutation(len(lfw["people"])), [3000])
    probe = rest[lfw["people"][rest] == np.bincount(lfw["people"][train]).argmax()][:1]
    return lfw["images"][train], lfw["people"][train], lfw["images"][probe], lfw["people"][probe]


ORL_FIXED, ONE_PROBE = divided(datasets.orl_fixed), divided(datasets.orl_fixed, 1)
ORL_SMALL = divided(lambda: datasets.at_size(datasets.orl_fixed(), 32, 32))
ORL_LARGE = divided(lambda: datasets.at_size(datasets.orl_fixed(), 448, 368))
YALE_1900 = divided(partial(datasets.random_images, "yaleb", 50, 1), 200)
# People, photos of each to train on and again to test, and their width and height
SMALL_PHOTOS, WEB_PHOTOS, PHONE_PHOTOS = (
    (20, 10, (250, 250)),
    (10, 5, (1280, 960)),
    (3, 4, (4000, 3000)),
)

face_recognizer = partial(recogniser, "FaceRecognizer", limit=FEW_WRONG)

# These two are in the headline table.
PHOTOS_TO_NAMES = in_python("identify", *SMALL_PHOTOS)
FIT_ON_CROPS = face_recognizer("fit", "1,900 Yale B crops", YALE_1900)

FACES = [
    *(in_python("identify", *photos) for photos in (WEB_PHOTOS, PHONE_PHOTOS)),
    *(in_python("fit", *photos) for photos in (SMALL_PHOTOS, WEB_PHOTOS, PHONE_PHOTOS)),
    *(in_python(method, 3, 4, (1280, 960), any_size=True) for method in ("identify", "fit")),
    command("train", *SMALL_PHOTOS),
    command("identify", *SMALL_PHOTOS),
    command("identify", *SMALL_PHOTOS, only_one=True),
    face_recognizer("identify", "200 ORL crops among 200", ORL_FIXED),
    face_recognizer("identify", "one ORL crop among 200", ONE_PROBE),
    face_recognizer("identify", "one LFW crop among 3,000", one_among_3000),
    face_recognizer("fit", "200 ORL crops", ORL_FIXED),
    face_recognizer("fit", "200 ORL crops at 32x32", ORL_SMALL),
    face_recognizer("fit", "200 ORL crops at 448x368", ORL_LARGE),
    face_recognizer("enroll", "one ORL crop into 200", ONE_PROBE),
    recogniser("Eigenfaces", "fit", "200 ORL crops", ORL_FIXED),
    recogniser("Eigenfaces", "predict", "200 ORL crops among 200", ORL_FIXED),
    recogniser("Eigenfaces", "predict", "one ORL crop among 200", ONE_PROBE),
    evaluation("ORL fixed", datasets.orl_fixed),
]
