"""How well and how quickly photos without labels are grouped.

python -m bench.grouping
"""

import contextlib
import io
import tempfile
import time
import tracemalloc

import numpy as np

import pcaface
from bench import datasets, groups
from bench.harness import print_header, print_row
from pcaface._arrays import Indices
from pcaface.cli import main as command
from pcaface.recognition.encoding import encode_main

GROUPS = "CFP women", "CFP men", "Children of 6 to 12"
SORTED, GROUPED = 2000, 20_000  # photos


def precision_and_recall(numbers: Indices, people: Indices) -> tuple[float, float]:
    """Of the pairs in one group, the share that show one person; and the other way round."""
    together = np.triu((numbers[:, None] == numbers) & (numbers >= 0), 1)
    same = np.triu(people[:, None] == people, 1)
    return (together & same).sum() / together.sum(), (together & same).sum() / same.sum()


def accuracy() -> None:
    sets = {name: datasets.CLOSED_SET[name]()[:2] for name in ("ORL fixed", "LFW 62 photos")}
    print_header("Pairs of photos", "Precision", "Recall")
    for name, (faces, people) in (sets | {name: groups.load(name)[:2] for name in GROUPS}).items():
        print_row(name, *map("{:.3f}".format, precision_and_recall(pcaface.group(faces), people)))


def seconds_of(arguments: list[str]) -> float:
    with contextlib.redirect_stdout(io.StringIO()):
        start = time.perf_counter()
        command([*arguments, "--json"])
        return time.perf_counter() - start


def speed() -> None:
    paths = sorted(map(str, datasets.folder().glob("photos/lfw/*/*")))
    with tempfile.TemporaryDirectory() as folder:
        finding = seconds_of(["find", *paths[:SORTED]])
        sorting = seconds_of(["sort", *paths[:SORTED], "-o", folder])
    print(f"\n{SORTED} photos: find {finding:.1f} s, sort {sorting:.1f} s")

    mirrored = [pcaface.load_image(path)[:, ::-1] for path in paths[: GROUPED - len(paths)]]
    start = time.perf_counter()
    faces = encode_main([*paths, *mirrored])
    encoded = time.perf_counter()
    tracemalloc.start()
    pcaface.group(faces)
    grouping, (_, peak) = time.perf_counter() - encoded, tracemalloc.get_traced_memory()
    print(f"{GROUPED} photos: encoding {encoded - start:.0f} s, grouping {grouping:.0f} s")
    print(f"records {faces.nbytes / 1e6:.0f} MB, grouping {peak / 1e6:.0f} MB more")


if __name__ == "__main__":
    accuracy()
    speed()
