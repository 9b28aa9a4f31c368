"""The tables of docs/finding-faces.md.

python -m bench.detection [--dlib PYTHON] [--opencv4 PYTHON] [accuracy] [speed]

Each peer runs in its own environment, whose interpreter the option names.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import numpy as np
from PIL import Image

from bench import datasets
from bench.harness import duration, machine, print_header, print_row
from pcaface.detection.frames import Points
from training import data

ROUNDS = 3


def run(finder: str, python: str, paths: list[Path], min_size: int | None, *how: str) -> list[dict]:
    """What `bench.finders` reports for each file."""
    command = [python, "-m", "bench.finders", finder, str(min_size or 0), *how]
    names = json.dumps(list(map(str, paths)))
    return json.loads(
        subprocess.run(command, input=names, stdout=subprocess.PIPE, text=True, check=True).stdout
    )


def match(boxes: list[list[float]], marks: Points) -> dict[int, int]:
    """The box that belongs to each marked face that has one. The rule is in the docs."""
    found: dict[int, int] = {}
    for face, (left, right, _, *mouth) in enumerate(marks):
        middle = (left + right) / 2
        s = max(abs(right - left), abs(np.mean(mouth) - middle))
        for i, (x, y, width, height) in enumerate(boxes):
            holds = all(
                x <= e.real <= x + width and y <= e.imag <= y + height for e in (left, right)
            )
            is_central = abs(complex(x + width / 2, y + height / 2) - middle - 0.4j * s) <= 0.75 * s
            fits = 1.5 * s <= min(width, height) and max(width, height) <= 4 * s
            if holds and is_central and fits and i not in found.values():
                found[face] = i
                break
    return found


def accuracy(finders: dict[str, str], folder: Path) -> None:
    cmu, lfw = data.read_marks("cmu"), data.marked_photos("test")
    yale = [folder / f"yale{i}.png" for i in range(len(datasets.load("yaleb")["images"]))]
    for path, image in zip(yale, datasets.load("yaleb")["images"], strict=True):
        Image.fromarray(image).save(path)
    print_header(
        "Finder", "CMU+MIT found", "False alarms there", "In 500 scenes", "LFW found", "Eye error",
        "Yale B found",
    )  # fmt: skip
    for name, python in finders.items():
        results = run(name, python, list(cmu), 20)
        found = sum(len(match(r["boxes"], m)) for r, m in zip(results, cmu.values(), strict=True))
        alarms = sum(len(result["boxes"]) for result in results) - found
        in_scenes = sum(len(r["boxes"]) for r in run(name, python, data.scenes("test"), None))
        n_lfw, errors = 0, []
        for result, marks in zip(run(name, python, list(lfw), None), lfw.values(), strict=True):
            for i in match(result["boxes"], marks).values():
                n_lfw += 1
                if result["eyes"]:
                    apart = np.abs(np.array(result["eyes"][i]) @ (1, 1j) - marks[0, :2])
                    errors.append(apart.max() / abs(marks[0, 1] - marks[0, 0]))
        in_yale = np.mean([bool(result["boxes"]) for result in run(name, python, yale, None)])
        print_row(
            name, f"{found / sum(map(len, cmu.values())):.1%}", alarms, in_scenes,
            f"{n_lfw} of {len(lfw)}", f"{median(errors):.3f}" if errors else "", f"{in_yale:.1%}",
        )  # fmt: skip


def speed(finders: dict[str, str], folder: Path) -> None:
    """One thread each, on every sixth CMU+MIT picture, stretched to the size in hand."""
    print_header("Work", *finders)
    cases = [
        ("640 x 480 array, faces from 40 pixels", (640, 480), 40, "array", 6),
        ("640 x 480 array, faces from 80 pixels", (640, 480), 80, "array", 6),
        ("12-megapixel JPEG from its path, faces from 87 pixels", (4000, 3000), 87, "path", 26),
    ]
    for title, size, min_size, how, step in cases:
        sources = list(data.read_marks("cmu"))[::step]
        paths = [folder / f"photo{i}.jpg" for i in range(len(sources))]
        for source, path in zip(sources, paths, strict=True):
            Image.open(source).convert("RGB").resize(size).save(path, quality=90)
        seconds = {}
        for name, python in finders.items():
            times = [r["seconds"] for r in run(name, python, paths * ROUNDS, min_size, how)]
            seconds[name] = np.median(np.reshape(times, (ROUNDS, -1)), axis=0).mean()
        print_row(
            title, *(f"{duration(s)} ({s / seconds['pcaface']:.1f})" for s in seconds.values())
        )


def main() -> None:
    tables = {"accuracy": accuracy, "speed": speed}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help="accuracy or speed; or both")
    parser.add_argument("--dlib", metavar="PYTHON")
    parser.add_argument("--opencv4", metavar="PYTHON")
    options = parser.parse_args()
    finders = {"pcaface": sys.executable, "dlib": options.dlib, "haar": options.opencv4}
    print(machine(), end="\n\n")
    for table in options.tables or tables:
        with tempfile.TemporaryDirectory() as folder:
            tables[table]({name: path for name, path in finders.items() if path}, Path(folder))
        print()


if __name__ == "__main__":
    main()
