"""Everyone whom the recogniser learns from, and the groups that they belong to."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pcaface
from pcaface._arrays import Array
from pcaface.synthetic import make_faces
from training import data

# A spreadsheet has turned two of FairFace's ranges of age into dates.
YOUNG = {"0-2": "babies", "3-9": "children", "03-Sep": "children"}
YOUNG |= {"10-19": "teenagers", "Oct-19": "teenagers"}
CHILDREN = "FairFace babies", "FairFace children"
DRAWN_PEOPLE, DRAWN_SEED = 450, 1000  # the manual and the tests draw other people, from low seeds
DRAWN_SIZES = (80, 64), (40, 32), (120, 96)


class Portrait(NamedTuple):
    picture: Path | Array
    person: str
    group: str

    def load(self) -> Array:
        return pcaface.load_image(self.picture) if isinstance(self.picture, Path) else self.picture


def portraits() -> list[Portrait]:
    known = data.people("training") + data.people("validation")
    return [*lfw(known), *cfp(), *fairface(), *drawn()]


def lfw(names: list[str]) -> Iterator[Portrait]:
    women = set((data.folder() / "photos/lfw-women.txt").read_text().split())
    for name in names:
        for path in data.photos_by_person()[name]:
            yield Portrait(path, name, "LFW women" if name in women else "LFW men")


def cfp() -> Iterator[Portrait]:
    for person, folder in data.cfp_folders().items():
        if data.part_of(person) != "test":
            for view, group in ("frontal", "CFP"), ("profile", "CFP profiles"):
                yield from (
                    Portrait(p, person, group) for p in sorted(folder.glob(f"{view}/*.jpg"))
                )


def fairface() -> Iterator[Portrait]:
    for path, row in data.fairface_rows().items():
        group = YOUNG.get(row["age"], f"{row['race']} {row['gender']}")
        yield Portrait(path, f"FairFace {path.stem}", f"FairFace {group}")


def drawn() -> Iterator[Portrait]:
    for seed, size in enumerate(DRAWN_SIZES, DRAWN_SEED):
        faces = make_faces(DRAWN_PEOPLE // len(DRAWN_SIZES), size=size, seed=seed)
        for image, label in zip(faces.images, faces.labels, strict=True):
            yield Portrait(image, f"drawn {seed} {label}", "drawn")
