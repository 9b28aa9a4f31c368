"""The public face sets under PCAFACE_DATA, and the protocols that divide them."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

import pcaface
from pcaface._arrays import Array
from pcaface.detection.frames import resample
from pcaface.evaluation.splits import Split, make_splits
from pcaface.recognition.encoding import encode_main
from pcaface.recognition.labels import number_people, rank_within_person, rows_by_person
from training.data import folder, photos_by_person

SEEDS = 20
FRONTAL_LIGHT = 12  # degrees


class Protocol(NamedTuple):
    images: Array
    people: Array
    splits: list[Split]


@cache
def load(name: str) -> dict[str, Array]:
    """The arrays of "orl", "yaleb", "lfw" or "nonfaces", with `people` numbered from 0."""
    if name == "orl":
        faces = pcaface.load_faces(folder() / "orl")
        arrays = {"images": faces.images, "labels": np.array(faces.labels)}
    else:
        arrays = dict(np.load(folder() / f"{name}.npz"))
    if "labels" in arrays:
        arrays["people"] = number_people(arrays["labels"].tolist())[1]
    return arrays


def resized(images: Array, height: int, width: int) -> Array:
    from PIL import Image

    return np.array(
        [np.asarray(Image.fromarray(image).resize((width, height))) for image in images]
    )


def first_images(images: Array, people: Array, count: int) -> Protocol:
    return Protocol(images, people, make_splits("fixed", people, train_size=count))


def random_images(name: str, count: int, repeats: int = SEEDS) -> Protocol:
    images, people = load(name)["images"], load(name)["people"]
    return Protocol(
        images, people, make_splits("random", people, train_size=count, repeats=repeats)
    )


def orl_fixed() -> Protocol:
    return first_images(load("orl")["images"], load("orl")["people"], 5)


def yale_light() -> Protocol:
    yale = load("yaleb")
    frontal = yale["light_angle"] <= FRONTAL_LIGHT
    split = Split(np.flatnonzero(frontal), np.flatnonzero(~frontal))
    return Protocol(yale["images"], yale["people"], [split])


def lfw_people(fewest: int, most: float, used: int, limit: int | None = None) -> Protocol:
    """People with `fewest` to `most` images: half of their first `used` train, and half test."""
    images, people = load("lfw")["images"], load("lfw")["people"]
    counts = np.bincount(people)
    chosen = np.flatnonzero((counts >= fewest) & (counts <= most))[:limit]
    kept = np.isin(people, chosen) & (rank_within_person(people) < used)
    return first_images(images[kept], np.searchsorted(chosen, people[kept]), used // 2)


def lfw_albums(fewest: int, most: float, used: int, limit: int | None) -> list[list[Path]]:
    """The first `used` files of each person who has `fewest` to `most`."""
    everyone = photos_by_person().values()
    return [paths[:used] for paths in everyone if fewest <= len(paths) <= most][:limit]


def lfw_photos(fewest: int, most: float, used: int, limit: int | None = None) -> Protocol:
    """The same as `lfw_people`, with the whole photos."""
    chosen = lfw_albums(fewest, most, used, limit)
    images = np.array([pcaface.load_image(path) for paths in chosen for path in paths])
    return first_images(images, np.repeat(np.arange(len(chosen)), used), used // 2)


def jittered(protocol: Protocol) -> Protocol:
    """Each probe moved by normal errors of 5% of the side, 6% in scale and 5 degrees."""
    images, generator = protocol.images.copy(), np.random.default_rng(0)
    height, width = images.shape[1:]
    for i in protocol.splits[0].test:
        x, y, scale, roll = generator.normal(0, (0.05, 0.05, 0.06, np.radians(5)))
        frame = complex((0.5 + x) * width, (0.5 + y) * height), width * np.exp(complex(scale, roll))
        moved = resample(images[i].astype(float), np.array([frame]), (height, width), extend=True)
        images[i] = np.rint(moved[0])
    return protocol._replace(images=images)


def encoded(protocol: Protocol) -> Protocol:
    """With the faces found once and for all, as `FaceRecognizer` would in each split."""
    return protocol._replace(images=encode_main(protocol.images))


def at_size(protocol: Protocol, height: int, width: int) -> Protocol:
    return protocol._replace(images=resized(protocol.images, height, width))


def loosely_framed() -> Protocol:
    """15 ORL people, enlarged, each picture up to 8 pixels off centre on a 243 x 320 wall."""
    faces, people = resized(load("orl")["images"][-150:], 224, 184), load("orl")["people"][:150]
    generator = np.random.default_rng(0)
    images = np.empty((len(faces), 243, 320), np.uint8)
    for image, face in zip(images, faces, strict=True):
        top, left = np.array([9, 68]) + generator.integers(-8, 9, 2)
        image[:] = np.pad(face, [(top, 19 - top), (left, 136 - left)], constant_values=50)
    return Protocol(images, people, make_splits("random", people, train_size=3, repeats=5))


CLOSED_SET: dict[str, Callable[[], Protocol]] = {
    "ORL fixed": orl_fixed,
    "ORL random": lambda: random_images("orl", 5),
    "Yale B light": yale_light,
    "Yale B light, jittered": lambda: jittered(yale_light()),
    "ORL, one training image": lambda: random_images("orl", 1, repeats=5),
    "LFW 62 crops": lambda: lfw_people(20, np.inf, 20),
    "LFW 62 photos": lambda: lfw_photos(20, np.inf, 20),
    "LFW 200 photos": lambda: lfw_photos(4, 6, 4, limit=200),
}
OTHER_SHAPES: dict[str, Callable[[], Protocol]] = {
    "ORL random, 32 x 32": lambda: at_size(random_images("orl", 5), 32, 32),
    "ORL, 15 people, 243 x 320": loosely_framed,
    "Yale B light, 32 x 32": lambda: at_size(yale_light(), 32, 32),
    "Yale B random": lambda: random_images("yaleb", 5, repeats=1),
    "LFW 15 crops": lambda: lfw_people(16, 19, 16, limit=15),
    "LFW 200 crops": lambda: lfw_people(4, 6, 4, limit=200),
}


def open_set(protocol: Protocol, n_people: int, seeds: int = SEEDS, each: int = 5) -> Protocol:
    """Enrol `each` random images of `n_people` random people. Every other image is a probe."""
    everyone, splits = rows_by_person(protocol.people), []
    for seed in range(seeds):
        generator = np.random.default_rng(seed)
        chosen = generator.permutation(len(everyone))[:n_people]
        train = np.concatenate(
            [generator.permutation(everyone[person])[:each] for person in chosen]
        )
        splits.append(Split(train, np.setdiff1d(np.arange(len(protocol.people)), train)))
    return protocol._replace(splits=splits)


def non_faces(height: int, width: int) -> Array:
    """1000 CIFAR-10 pictures, 26 flat shades and 26 images of noise."""
    flat = np.broadcast_to(np.linspace(0, 255, 26)[:, None, None], (26, height, width))
    noise = np.random.default_rng(0).integers(0, 256, (26, height, width))
    pictures = resized(load("nonfaces")["images"], height, width)
    return np.concatenate([pictures, flat, noise]).astype(np.uint8)
