"""The public photos under PCAFACE_DATA, and which of them may be learnt from.

Three parts never mix. *Training* is learnt from. *Validation* sets thresholds and guides design.
*Test* is for published figures only, as are CMU+MIT, ORL and Yale B.
"""

import csv
import os
import zlib
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np

from pcaface.detection.frames import Points

Part = Literal["training", "validation", "test"]

SCENE_RUN = 20  # neighbouring files are often alike, so they stay in one part
SCENE_PARTS = ["training"] * 16 + ["validation"] * 4 + ["test"] * 5  # dealt to the runs in turn
VALIDATION_PEOPLE = 0.08
CFP_PEOPLE, CFP_TRAINING = "photos/cfp-people.csv", 250  # the later people are for testing


def folder() -> Path:
    if not os.environ.get("PCAFACE_DATA"):
        raise SystemExit("set PCAFACE_DATA to the folder of face sets (see docs/development.md)")
    return Path(os.environ["PCAFACE_DATA"])


def training_folder() -> Path:
    """The sets that are only learnt from, which are too large to keep for the tests."""
    if not os.environ.get("PCAFACE_TRAINING_DATA"):
        raise SystemExit("set PCAFACE_TRAINING_DATA as well (see docs/development.md)")
    return Path(os.environ["PCAFACE_TRAINING_DATA"])


def table(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


@cache
def photos_by_person() -> dict[str, list[Path]]:
    people = sorted((folder() / "photos/lfw").iterdir())
    return {person.name: sorted(person.iterdir()) for person in people}


@cache
def _test_people() -> set[str]:
    """Those of LFW 62, LFW 15, LFW 200 and CFP's tests, and a few more."""
    counts = {name: len(photos) for name, photos in photos_by_person().items()}
    test = {name for name, count in counts.items() if count >= 16}
    test.update([name for name, count in counts.items() if 4 <= count <= 6][:200])
    test.update(row["lfw_name"] for row in table(folder() / CFP_PEOPLE)[CFP_TRAINING:])
    return test


def part_of(person: str) -> Part:
    if person in _test_people():
        return "test"
    return "validation" if zlib.crc32(person.encode()) < VALIDATION_PEOPLE * 2**32 else "training"


def people(part: Part) -> list[str]:
    """Of LFW."""
    return [name for name in photos_by_person() if part_of(name) == part]


def cfp_folders() -> dict[str, Path]:
    """CFP's first people. Someone who is also in LFW is one person, under the name given there."""
    rows = table(folder() / CFP_PEOPLE)[:CFP_TRAINING]
    return {
        row["lfw_name"] or f"CFP {row['person']}": training_folder() / "cfp" / row["person"]
        for row in rows
    }


def fairface_rows() -> dict[Path, dict[str, str]]:
    """The age, gender and race in each training photo. There is one photo of each person."""
    rows = table(training_folder() / "fairface_label_train.csv")
    paths = {training_folder() / "fairface" / Path(row["file"]).name: row for row in rows}
    return {path: row for path, row in paths.items() if path.exists()}


def photos(part: Part) -> list[Path]:
    return [path for name in people(part) for path in photos_by_person()[name]]


def read_marks(name: str) -> dict[Path, Points]:
    """The five points of each marked face in "lfw" or "cmu", by picture."""
    faces: dict[Path, list[list[str]]] = {}
    with (folder() / f"photos/{name}-points.csv").open(newline="") as file:
        for path, *numbers in list(csv.reader(file))[1:]:
            faces.setdefault(folder() / "photos" / name / path, []).extend([numbers] * any(numbers))
    return {p: np.array(rows, float).reshape(-1, 10).view(complex) for p, rows in faces.items()}


def marked_photos(part: Part) -> dict[Path, Points]:
    wanted = set(people(part))
    return {path: marks for path, marks in read_marks("lfw").items() if path.parent.name in wanted}


def scenes(part: Part) -> list[Path]:
    """Pictures without faces: 500 for the test, 400 for validation, and the rest."""
    paths = sorted((folder() / "photos/scenes").iterdir())
    return [
        p for i, p in enumerate(paths) if SCENE_PARTS[i // SCENE_RUN % len(SCENE_PARTS)] == part
    ]
