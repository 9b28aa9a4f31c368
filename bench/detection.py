"""The tables of docs/finding-faces.md.

python -m bench.detection [--dlib PYTHON] [--opencv4 PYTHON] [--yunet] [accuracy] [groups] [speed]

dlib and Haar run in their own environments, whose interpreters the options name.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from itertools import compress
from pathlib import Path
from statistics import median

import numpy as np
from PIL import Image

from bench import datasets
from bench.harness import duration, machine, print_header, print_row
from pcaface.detection.frames import Points, fit_poses
from pcaface.detection.views import view_numbers
from training import data

ROUNDS = 3
SUBJECT = 1 / 3  # of the side of a crop
AGES = {"Under 10": ("0-2", "3-9"), "60 or over": ("60-69", "more than 70")}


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


def fairface_groups() -> dict[str, list[Path]]:
    """The photos of each race and gender."""
    groups = defaultdict(list)
    for row in data.table(data.folder() / "photos/fairface.csv"):
        name = f"{row['race'].replace('_', ' or ')}, {row['gender'].lower()}"
        groups[name].append(data.folder() / "photos/fairface" / row["file"])
    return dict(sorted(groups.items()))


def shows_subject(boxes: list[list[float]], path: Path) -> bool:
    """In a crop of one head, a small box is someone else or a false alarm."""
    with Image.open(path) as image:
        return any(max(box[2:]) >= SUBJECT * min(image.size) for box in boxes)


def by_pose(paths: list[Path]) -> dict[str, list[Path]]:
    """FairFace has no marks, so YuNet's tell the pose, where it is sure of them."""
    from training import yunet

    points = np.array([yunet.mark(path, 128).points for path in paths])
    is_marked = np.isfinite(points).all(axis=1)
    views, marked = view_numbers(fit_poses(points[is_marked])[1]), list(compress(paths, is_marked))
    titles = "From the front", "Half turned", "In profile"
    return {title: list(compress(marked, views == view)) for view, title in enumerate(titles)}


def groups(finders: dict[str, str], _: Path) -> None:
    by_group = fairface_groups()
    everyone = [path for paths in by_group.values() for path in paths]
    rows = {"FairFace, all": everyone, **by_group}
    ages = data.table(data.folder() / "photos/fairface.csv")
    for title, wanted in AGES.items():
        rows[title] = [everyone[0].with_name(row["file"]) for row in ages if row["age"] in wanted]
    if "YuNet" in finders:
        rows |= by_pose(everyone)
    for view in "frontal", "profile":
        rows[f"CFP, {view}"] = sorted(data.folder().glob(f"photos/cfp/*/{view}*"))
    paths = sorted({path for own in rows.values() for path in own})
    found = [
        {
            p
            for p, r in zip(paths, run(*finder, paths, None), strict=True)
            if shows_subject(r["boxes"], p)
        }
        for finder in finders.items()
    ]
    print_header("Found", "Photos", *finders)
    for title, own in rows.items():
        print_row(
            title, len(own), *(f"{len(seen.intersection(own)) / len(own):.1%}" for seen in found)
        )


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
    tables = {"accuracy": accuracy, "groups": groups, "speed": speed}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help="accuracy, groups or speed")
    parser.add_argument("--dlib", metavar="PYTHON")
    parser.add_argument("--opencv4", metavar="PYTHON")
    parser.add_argument("--yunet", action="store_const", const=sys.executable)
    options = parser.parse_args()
    finders = {
        "pcaface": sys.executable,
        "dlib": options.dlib,
        "Haar": options.opencv4,
        "YuNet": options.yunet,
    }
    print(machine(), end="\n\n")
    for table in options.tables or tables:
        with tempfile.TemporaryDirectory() as folder:
            tables[table]({name: path for name, path in finders.items() if path}, Path(folder))
        print()


if __name__ == "__main__":
    main()
