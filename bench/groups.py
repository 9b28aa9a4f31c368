"""Is `FaceRecognizer` equally safe for everyone? Galleries and strangers come from one group.

python -m bench.groups
"""

import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

import pcaface
from bench import datasets
from bench.harness import print_header, print_row
from pcaface._arrays import Array, Indices
from pcaface.recognition.comparison import compare_faces
from pcaface.recognition.encoding import encode_main, is_face
from pcaface.recognition.labels import rows_by_person
from pcaface.synthetic import make_faces
from training import data

RATES = 0.001, 0.01, 0.1
SIZES = 1, 3, 7  # people in a gallery
GALLERIES, PAIRS = 60, 3000

type Albums = Iterable[Sequence[Any]]  # the pictures of each person


class Group(NamedTuple):
    faces: Array
    people: Indices
    each: int  # pictures that a person is enrolled with


def lfw(*, women: bool) -> Albums:
    names = (data.folder() / "photos/lfw-women.txt").read_text().split()
    albums = datasets.lfw_albums(16, np.inf, 16, None)
    return [album for album in albums if (album[0].parent.name in names) == women]


def cfp(sex: str, view: str = "frontal") -> Albums:
    for row in data.table(data.folder() / data.CFP_PEOPLE)[data.CFP_TRAINING :]:
        if row["sex"] == sex:
            yield sorted(data.folder().glob(f"photos/cfp/{row['person']}/{view}*"))


def children(ages: range) -> Albums:
    """An FG-NET file is named for the age that it shows."""
    paths = (p for p in sorted(data.folder().glob("photos/fgnet/*/*")) if int(p.name[:2]) in ages)
    return [list(album) for _, album in groupby(paths, lambda path: path.parent)]


def fairface(is_wanted: Callable[[dict[str, str]], bool]) -> Albums:
    rows = filter(is_wanted, data.table(data.folder() / "photos/fairface.csv"))
    return [[data.folder() / "photos/fairface" / row["file"]] for row in rows]


def orl(grain: float) -> Albums:
    photos = np.pad(datasets.load("orl")["images"], [(0, 0), (30, 30), (30, 30)], "edge")
    grainy = photos + np.random.default_rng(1).normal(0, grain, photos.shape)
    return np.split(grainy.clip(0, 255).astype(np.uint8), 40)


def yale() -> Albums:
    arrays = datasets.load("yaleb")
    return [arrays["images"][rows[::3]] for rows in rows_by_person(arrays["people"])]


GROUPS: dict[str, tuple[Callable[[], Albums], int]] = {
    "LFW men": (lambda: lfw(women=False), 5),
    "LFW women": (lambda: lfw(women=True), 5),
    "CFP men": (lambda: cfp("male"), 5),
    "CFP women": (lambda: cfp("female"), 5),
    "CFP men in profile": (lambda: cfp("male", "profile"), 3),
    "CFP women in profile": (lambda: cfp("female", "profile"), 3),
    "Children under 6": (lambda: children(range(6)), 3),
    "Children of 6 to 12": (lambda: children(range(6, 13)), 3),
    "Babies": (lambda: fairface(lambda row: row["age"] == "0-2"), 1),
    "Asian women": (
        lambda: fairface(lambda r: "Asian" in r["race"] and r["gender"] == "Female"),
        1,
    ),
    "Black people": (lambda: fairface(lambda row: row["race"] == "Black"), 1),
    "ORL": (lambda: orl(0), 5),
    "ORL with grain": (lambda: orl(20), 5),
    "Yale B": (yale, 5),
    "Drawn": (lambda: np.split(make_faces(people=40).images, 40), 5),
}


@cache
def load(name: str) -> Group:
    albums, each = GROUPS[name]
    return group_of(albums(), each)


def group_of(albums: Albums, each: int) -> Group:
    """Pictures in which no face is found are left out."""
    pairs = [(picture, person) for person, album in enumerate(albums) for picture in album]
    faces, people = encode_main([picture for picture, _ in pairs]), np.array([p for _, p in pairs])
    return Group(faces[is_face(faces)], people[is_face(faces)], each)


def named(
    group: Group, size: int, rate: float = 0.01, galleries: int = GALLERIES
) -> tuple[float, float]:
    """The shares of enrolled people's other pictures, and of strangers', that are named."""
    faces, people, each = group
    able = [rows for rows in rows_by_person(people) if len(rows) >= each]
    random, known, strangers = np.random.default_rng(0), [], []
    for _ in range(galleries):
        chosen = random.permutation(len(able))[:size]
        enrolled = np.concatenate([random.permutation(able[i])[:each] for i in chosen])
        with warnings.catch_warnings(action="ignore"):  # of people who look like one
            model = pcaface.FaceRecognizer(false_accept_rate=rate)
            matches = model.fit(faces[enrolled], people[enrolled]).identify(faces, 1)
        is_stranger = ~np.isin(people, people[enrolled])
        known += list(np.delete(matches.label == people, [*enrolled, *np.flatnonzero(is_stranger)]))
        strangers.append(np.mean(matches.status[is_stranger] == "known"))
    return float(np.mean(known)) if known else np.nan, float(np.mean(strangers))


def joined_strangers(group: Group, rate: float = 0.01, pairs: int = PAIRS) -> float:
    """The share of pairs of two people that `compare` calls the same."""
    rows = np.random.default_rng(0).integers(len(group.people), size=(pairs, 2))
    rows = rows[group.people[rows[:, 0]] != group.people[rows[:, 1]]]
    return float(np.mean([compare_faces(group.faces[pair], rate).same for pair in rows]))


def cell(known: float, strangers: float) -> str:
    return f"{'' if np.isnan(known) else f'{known:.0%} / '}{strangers:.1%}"


def main() -> None:
    print_header("Known / strangers named", *(f"{size} enrolled" for size in SIZES), "`compare`")
    for name in GROUPS:
        cells = (cell(*named(load(name), size)) for size in SIZES)
        print_row(name, *cells, f"{joined_strangers(load(name)):.1%}")
    print()
    print_header("With 3 enrolled", *(f"At a rate of {100 * rate:g}%" for rate in RATES))
    for name in GROUPS:
        print_row(name, *(cell(*named(load(name), 3, rate)) for rate in RATES))


if __name__ == "__main__":
    main()
