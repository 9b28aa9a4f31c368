"""``pcaface sort``: from a heap of photos to a folder for each person."""

import warnings
from argparse import Namespace
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from pcaface._arrays import Array, Indices
from pcaface._tasks import singly
from pcaface.cli import files
from pcaface.cli.output import Record, Report, progress
from pcaface.cli.sheets import contact_sheet
from pcaface.cli.sorted_folder import NO_FACE, SEEN_ONCE, SortedFolder
from pcaface.recognition import FaceRecognizer
from pcaface.recognition.encoding import is_face, joined
from pcaface.recognition.gallery import evenly
from pcaface.recognition.grouping import group_faces
from pcaface.recognition.labels import rows_by_person
from pcaface.recognition.notices import NoFaceError, TooFewFacesError

FACES_ON_A_SHEET = 200
PHOTOS_LEARNT = 50  # of each person's folder

_find_everyone = files.explaining(FaceRecognizer.prepare)


def sort(options: Namespace) -> Report:
    model: Any = options.model and files.load_recognizer(options.model)
    if model and not model.finds_faces_:
        raise ValueError(f"sorting needs a model that finds faces, and {options.model} does not")
    root, paths = options.output.resolve(), files.image_paths(options.images)
    if inside := [path for path in options.images if path.resolve().is_relative_to(root)]:
        raise ValueError(f"{inside[0]} is inside {options.output}: sort into another folder")
    if root.exists() and not root.is_dir():
        raise ValueError(f"{options.output} is a file: sort into a folder")
    root.mkdir(parents=True, exist_ok=True)

    with files.locked(root / "sort"):
        with progress("Looking at the sorted photos"):
            folder = SortedFolder(options.output)
        paths = [path for path in paths if not path.resolve().is_relative_to(root)]
        digests, errors = _new_photos(paths, folder)
        n_old = len(paths) - len(digests) - len(errors)
        # Someone who was seen once before may now be seen again.
        for path in folder.photos[SEEN_ONCE] if digests else ():
            if folder.holders[digest := files.digest(path)] == {SEEN_ONCE}:
                digests[path] = digest
        found = dict(
            zip(digests, files.each(list(digests), _find_everyone, "Finding faces"), strict=True)
        )
        errors += [result for result in found.values() if isinstance(result, str)]
        photos = {path: own for path, own in found.items() if not isinstance(own, str)}
        models = list(filter(None, [model, photos and _model_of(folder)]))
        copies = _copy(photos, digests, folder, models)

    counts = Counter(copy["folder"] for copy in copies)
    rows = [{"folder": name, "copied": count} for name, count in counts.most_common()]
    facts = {"output": str(options.output), "photos": len(paths), "already_sorted": n_old}
    return Report(facts, "folders", rows, {"copies": copies}, errors, ["folder", "copied"])


def _new_photos(paths: list[Path], folder: SortedFolder) -> tuple[dict[Path, str], list[str]]:
    """The digest of each photo that is in no folder yet, without duplicates; and any errors."""
    results = files.each(paths, files.explaining(singly(lambda p: [files.digest(p)])), "Reading")
    firsts: dict[str, Path] = {}
    for path, result in zip(paths, results, strict=True):
        if not isinstance(result, str) and not folder.holders[result[0]]:
            firsts.setdefault(result[0], path)
    errors = [result for result in results if isinstance(result, str)]
    return {path: digest for digest, path in firsts.items()}, errors


def _model_of(folder: SortedFolder) -> FaceRecognizer | None:
    """The people whose folders are there already, under the names that those have now."""
    paths: list[Path] = []
    names: list[str] = []
    for name in folder.people:
        own = folder.photos[name]
        paths += [own[i] for i in evenly(np.arange(len(own)), PHOTOS_LEARNT)]
        names += [name] * (len(paths) - len(names))
    found = files.each(paths, _find_everyone, "Learning the sorted people")
    readable = [pair for pair in zip(found, names, strict=True) if not isinstance(pair[0], str)]
    try:
        with warnings.catch_warnings(action="ignore"):  # `train` is the place for those
            return FaceRecognizer().fit(*zip(*readable, strict=True)) if readable else None
    except TooFewFacesError, NoFaceError:
        return None


def _copy(
    photos: dict[Path, Array], digests: dict[Path, str], folder: SortedFolder, models: list[Any]
) -> list[Record]:
    faces = joined(own[is_face(own)] for own in photos.values())
    counts = [np.count_nonzero(is_face(own)) for own in photos.values()]
    owners = np.repeat(np.arange(len(photos)), np.array(counts, np.intp))
    with progress("Grouping"):
        names = _names(faces, owners, folder, models)
    copies: list[Record] = []
    shown: dict[str, list[int]] = defaultdict(list)
    with progress("Copying") as advance:
        for number, (path, count) in enumerate(zip(photos, counts, strict=True)):
            rows = owners.searchsorted(number) + np.arange(count)
            # An earlier photo goes only to new folders: it may have been deleted from others.
            barred = folder.people if SEEN_ONCE in folder.holders[digests[path]] else []
            places = {names[row]: row for row in rows if names[row] and names[row] not in barred}
            for name, row in (places or {SEEN_ONCE: rows[0]} if count else {NO_FACE: 0}).items():
                if target := folder.add(path, digests[path], name):
                    copies.append({"photo": str(path), "folder": name, "copy": str(target)})
                    shown[name] += [int(row)] if count else []
            advance(number + 1, len(photos))
    for name, own in shown.items():
        if own:
            crops = faces["crop"][evenly(np.array(own), FACES_ON_A_SHEET)]
            folder.add_sheet(name, contact_sheet(list(crops), [""] * len(crops)))
    return copies


def _names(faces: Array, photos: Indices, folder: SortedFolder, models: list[Any]) -> Array:
    """The folder for each face, or None for someone who is seen only once."""
    names = np.full(len(faces), None)
    for model in models:
        rows = np.flatnonzero(np.equal(names, None))
        matches, given = model.identify(faces[rows], top=1), set(zip(photos, names, strict=True))
        for i in np.argsort(matches.distance):  # nobody is in a photo twice
            name = matches.label[i] is not None and folder.folder_of(matches.label[i])
            if name and (photos[rows[i]], name) not in given:
                given.add((photos[rows[i]], name))
                names[rows[i]] = name
    reserved = {folder.folder_of(label) for model in models for label in model.classes_.tolist()}
    for own in rows_by_person(group_faces(faces, np.arange(len(faces)), photos)):
        unnamed, votes = own[np.equal(names[own], None)], Counter(filter(None, names[own]))
        if votes and 2 * max(votes.values()) >= len(own):  # the rest are their harder photos
            names[unnamed] = max(votes, key=votes.__getitem__)
        elif len(unnamed) > 1:
            names[unnamed] = folder.new_person(reserved)
    return names
