"""How the time and memory of each call grow with the gallery: python -m bench.scaling [SIZE...].

The gallery is LFW's crops, shuffled. Past their 13,233 they come again, mirrored and shifted.
"""

import argparse
import json
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

import pcaface
from bench import datasets, harness
from bench.harness import duration, print_header, print_row

MODELS = {
    "FaceRecognizer()": pcaface.FaceRecognizer,
    "Eigenfaces(80)": lambda: pcaface.Eigenfaces(80),
    "Eigenfaces()": pcaface.Eigenfaces,
}
SIZES = 400, 4000, 40_000
PROBES, SINGLES = 200, 15


def gallery(size: int) -> tuple[np.ndarray, np.ndarray]:
    """`size` images and their people, after `PROBES` further ones."""
    lfw = datasets.load("lfw")
    order = np.random.default_rng(0).permutation(len(lfw["images"]))
    images, people = lfw["images"][order], lfw["people"][order]
    rest = images[PROBES:]
    versions = [rest, rest[:, :, ::-1], np.roll(rest, 3, axis=1), np.roll(rest, -3, axis=2)]
    people = np.concatenate([people[:PROBES], *[people[PROBES:]] * len(versions)])
    return np.concatenate([images[:PROBES], *versions])[: PROBES + size], people[: PROBES + size]


def seconds(call: Callable[..., Any], *arguments: Any) -> float:
    start = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - start


def measure(name: str, size: int) -> dict[str, float]:
    warnings.simplefilter("ignore", UserWarning)  # of look-alikes, and crops without a face
    images, people = gallery(size)
    model, probes = MODELS[name](), images[:PROBES]
    fit, megabytes = harness.with_peak_memory(
        lambda: seconds(model.fit, images[PROBES:], people[PROBES:])
    )
    one = median(seconds(model.identify, probe) for probe in probes[:SINGLES])
    many = min(seconds(model.identify, probes) for _ in range(2))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.npz")
        save, load = seconds(model.save, path), seconds(pcaface.load, path)
        file = path.stat().st_size / 1e6
    faces = np.flatnonzero(model.identify(probes).status != "not_face")[:SINGLES]
    enroll = median(seconds(model.enroll, probes[i], people[i]) for i in faces)
    times = {"fit": fit, "one": one, "many": many, "enroll": enroll, "save": save, "load": load}
    return {**times, "megabytes": megabytes, "file": file}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=SIZES)
    parser.add_argument("--only", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--child", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        print(json.dumps(measure(options.child, *options.sizes)))
        return
    print(harness.machine(), end="\n\n")
    print_header(
        "Model", "Images", "`fit`", "`identify` one", f"`identify` {PROBES}", "`enroll` one",
        "`save`", "`load`", "MB in `fit`", "MB in the file",
    )  # fmt: skip
    for name in options.only:
        for size in options.sizes:
            *times, grown, file = harness.measure_apart(
                "bench.scaling", str(size), "--child", name
            ).values()
            print_row(
                f"`{name}`", f"{size:,}", *map(duration, times), f"{grown:.0f}", f"{file:.0f}"
            )


if __name__ == "__main__":
    main()
