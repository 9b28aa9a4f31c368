"""Find the images in a folder, and who each one shows."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pcaface.images.formats import has_raw_suffix, is_image, without_image_suffix

OWN_FOLDER = "_pcaface"  # where `pcaface sort` puts what is no person
# Besides dot files: where systems and file servers keep deleted photos, and look-alikes of each.
_SYSTEM_FOLDERS = {
    OWN_FOLDER, "__macosx", "@eadir", "#recycle", "#snapshot", "@recycle", "@recently-snapshot",
    "~snapshot", "$recycle.bin", "recycler", "system volume information", "lost+found",
}  # fmt: skip
_SPLIT = re.compile(
    r"(train(ing)?|test(ing)?|val(id(ation)?)?|dev|eval|gallery|probe|query|(un)?known)"
    r"([ _-]?(set|data|image|face))?s?",
    re.IGNORECASE,
)


class Listing(NamedTuple):
    """Image files with their labels, and the files that were passed over."""

    paths: list[Path]
    labels: list[str] | list[int]
    skipped: list[Path]


def find_images(folder: Path) -> tuple[list[Path], list[Path]]:
    """The images under `folder` and the stray files, each in natural order."""
    images: list[Path] = []
    strays: list[Path] = []
    for path in walk(folder):
        (images if not is_hidden(path.name) and is_image(path) else strays).append(path)
    if not images:
        are_raw = any(has_raw_suffix(path.name) for path in strays)
        advice = ": raw files must be exported as JPEGs first" if are_raw else ""
        raise ValueError(f"no images in {folder}{advice}")
    return images, strays


def list_folder(folder: Path, label_pattern: str | re.Pattern[str] | None) -> Listing:
    """Label by the pattern if there is one, else by subfolder, else by file name."""
    images, strays = find_images(folder)
    depth = len(folder.parts)
    if label_pattern is not None:
        names = ["/".join(path.parts[depth:]) for path in images]
        return Listing(images, _labels_by_pattern(names, label_pattern), strays)

    loose = [path for path in images if len(path.parts) == depth + 1]
    filed = [path for path in images if len(path.parts) > depth + 1]
    if not filed:
        return Listing(loose, [without_image_suffix(path.name) for path in loose], strays)

    labels = [path.parts[depth] for path in filed]
    # A few pictures beside many people's folders are covers or plots. More may be the faces.
    if len(loose) >= len(set(labels)):
        raise ValueError(
            f"{folder} holds images both directly ({loose[0].name}) and in subfolders "
            f"({labels[0]}): put each in its person's folder, or give a label pattern"
        )
    _require_people(folder, [path.parts[depth:] for path in filed])
    return Listing(filed, labels, strays + loose)


def _require_people(folder: Path, images: list[tuple[str, ...]]) -> None:
    """Refuse subfolders that look like parts of a data set, each with many people in it."""
    inner: dict[str, set[str]] = {parts[0]: set() for parts in images}
    for parts in images:
        inner[parts[0]].add(parts[1] if len(parts) > 2 else "")  # "" for a picture of its own
    nested = [name for name, own in inner.items() if "" not in own]
    splits = [name for name in inner if _SPLIT.fullmatch(name)]
    # One such name among others may be a person's, as Val is.
    suspects = splits if len(splits) > 1 or len(inner) == 1 else []
    suspects += [
        name for name, own in inner.items() if len(own) > 1 and ("" not in own or name in splits)
    ]
    if suspects or len(nested) == len(inner):
        raise ValueError(
            f"{folder / (suspects or nested)[0]} may hold many people, so it is unclear which "
            "folder names the person: give the folder that holds the people's folders, or the "
            f"label pattern '^[^/]+' if each folder in {folder} is one person"
        )


def _labels_by_pattern(names: list[str], label_pattern: str | re.Pattern[str]) -> list[str]:
    try:
        pattern = re.compile(label_pattern)
    except re.error as error:
        raise ValueError(f"the label pattern is not a regular expression: {error}") from None
    labels = []
    for name in names:
        match = pattern.search(name)
        label = match and match[1 if pattern.groups else 0]
        if not label:
            raise ValueError(f"the label pattern '{pattern.pattern}' finds no label in {name}")
        labels.append(label)
    return labels


def walk(folder: Path, ancestors: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Every file under `folder`. A hidden folder, or a link back up, is yielded unopened."""
    real_folder = folder.resolve()
    if real_folder in ancestors:
        yield folder
        return
    with os.scandir(folder) as scan:
        entries = sorted(scan, key=lambda entry: _natural_key(entry.name))
    for entry in entries:
        if entry.is_dir() and not is_hidden(entry.name):
            yield from walk(folder / entry.name, ancestors | {real_folder})
        else:
            yield folder / entry.name


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name.casefold() in _SYSTEM_FOLDERS


def _natural_key(name: str) -> tuple[list[str | int], str]:
    """Sorts "2.pgm" before "10.pgm". Splitting puts the numbers at the odd positions."""
    parts = re.split(r"(\d+)", name.casefold())
    return [int(part) if position % 2 else part for position, part in enumerate(parts)], name
