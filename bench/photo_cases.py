"""The cases that go from JPEG files to names, in Python and from the command line."""

import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import pcaface
from bench import datasets
from bench.harness import OURS, Case

PEER = "OpenCV Haar and LBPH"
ANY_SIZE = 1 / 32  # of the shorter side: 30 pixels in 960, as in tutorials
MOST_WRONG = 0.1
SMALLEST_ALBUM = 20  # photos of a person


class Album(NamedTuple):
    """Folders `train` and `test`, each with a numbered subfolder for each person."""

    folder: tempfile.TemporaryDirectory[str]  # removed with the last reference to it

    def __truediv__(self, name: str) -> Path:
        return Path(self.folder.name, name)

    def listing(self, part: str) -> tuple[list[Path], list[int]]:
        paths = sorted((self / part).rglob("*.jpg"))
        return paths, [int(path.parent.name) for path in paths]


def album(n_people: int, each: int, size: tuple[int, int]) -> tuple[Album]:
    """LFW photos in colour JPEG files of this width and height, with their edges continued."""
    from PIL import Image

    chosen = datasets.lfw_albums(SMALLEST_ALBUM, np.inf, 2 * each, n_people)
    made, (width, height) = Album(tempfile.TemporaryDirectory()), size
    for person, paths in enumerate(chosen):
        for number, path in enumerate(paths):
            target = made / f"{'train' if number < each else 'test'}/{person:02}/{number}.jpg"
            target.parent.mkdir(parents=True, exist_ok=True)
            square = np.asarray(Image.open(path).convert("L").resize((height, height)))
            photo = np.pad(square, [(0, 0), ((width - height) // 2,) * 2], "edge")
            Image.fromarray(photo).convert("RGB").save(target, quality=90)
    return (made,)


def describe(n_people: int, each: int, size: tuple[int, int]) -> str:
    return f"{n_people * each} JPEG photos of {size[0]}x{size[1]}"


def in_python(method: str, *shape: Any, any_size: bool = False) -> Case:
    """`fit` or `identify`, from the paths. The error is the share of wrong names."""

    def ours(photos: Album) -> Any:
        fit = partial(pcaface.FaceRecognizer().fit, *photos.listing("train"))
        return fit if method == "fit" else partial(fit().identify, photos.listing("test")[0])

    def opencv(photos: Album) -> Any:
        from bench import haar_lbph

        if any_size:
            haar_lbph.SMALLEST_SHARE = ANY_SIZE
        fit = partial(haar_lbph.train, *photos.listing("train"))
        return (
            fit
            if method == "fit"
            else partial(haar_lbph.identify, fit(), photos.listing("test")[0])
        )

    def error(result: Any, photos: Album) -> float:
        paths, people = photos.listing("test")
        matches = result.identify(paths) if method == "fit" else result
        return float(np.mean(matches.candidates[:, 0] != people))

    title = f"`FaceRecognizer().{method}`, {describe(*shape)}"
    title += ", Haar for faces of any size" * any_size
    return Case(title, partial(album, *shape), {OURS: ours, PEER: opencv}, error, MOST_WRONG)


def command(name: str, *shape: Any, only_one: bool = False) -> Case:
    """`train` or `identify` as a whole process, with its imports and its model file."""

    def python(*arguments: object) -> bytes:
        return subprocess.check_output([sys.executable, "-m", *map(str, arguments)])

    def probes(photos: Album) -> Path:
        return photos.listing("test")[0][0] if only_one else photos / "test"

    def identify(photos: Album) -> bytes:
        return python("pcaface", "identify", photos / "model.npz", probes(photos), "--json")

    def ours(photos: Album) -> Any:
        train = partial(python, "pcaface", "train", photos / "train", "-o", photos / "model.npz")
        if name == "train":
            return train
        train()
        return partial(identify, photos)

    def opencv(photos: Album) -> Any:
        from bench import haar_lbph

        train = partial(python, haar_lbph.__name__, "train", photos / "model.yml", photos / "train")
        if name == "train":
            return train
        train()
        return partial(python, haar_lbph.__name__, "identify", photos / "model.yml", probes(photos))

    def error(_: bytes, photos: Album) -> float:
        rows = json.loads(identify(photos))["matches"]
        return float(np.mean([row["nearest"] != Path(row["path"]).parent.name for row in rows]))

    title = f"`pcaface {name}`, {'one photo among ' * only_one}{describe(*shape)}"
    return Case(title, partial(album, *shape), {OURS: ours, PEER: opencv}, error, MOST_WRONG)
