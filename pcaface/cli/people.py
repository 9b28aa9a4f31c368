"""``pcaface identify``, ``enroll`` and ``remove``."""

from __future__ import annotations

import re
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from unicodedata import normalize

from pcaface._arrays import Array
from pcaface._text import warn_of_lookalikes
from pcaface.cli import files
from pcaface.cli.output import Record, Report, progress
from pcaface.images.decoding import decode
from pcaface.images.folders import find_images
from pcaface.images.formats import is_image
from pcaface.recognition import AnyRecognizer, Match
from pcaface.recognition.labels import Label

VERDICT = ("status", "label", "distance", "face_distance", "nearest")


def identify(options: Namespace) -> Report:
    model = files.load_recognizer(options.model)
    if model.threshold_ is None:
        raise ValueError(
            f"{options.model} has no threshold that keeps strangers out: enrol more people or "
            "several images of each, or train again with --strangers or --threshold"
        )
    paths = files.image_paths(options.images)
    results = files.each_or_explain(paths, partial(decode, size=model.image_shape_), "Reading")
    images = [result for result in results if not isinstance(result, str)]
    with progress("Identifying"):
        matches = model.identify(images, top=options.top)
    verdicts = map(_verdict, matches)
    failure = dict.fromkeys(_verdict(matches[0]) if images else VERDICT) | {"status": "error"}
    rows = [
        {"path": str(path)} | (failure if isinstance(result, str) else next(verdicts))
        for path, result in zip(paths, results, strict=True)
    ]
    facts = {"threshold": matches.threshold, "face_threshold": matches.face_threshold}
    return Report(facts, "matches", rows, errors=[r for r in results if isinstance(r, str)])


def enroll(options: Namespace) -> Report:
    with files.editing(options.model) as model:
        images, labels = _new_faces(options, model)
        labels = _as_enrolled(labels, model)
        warn_of_lookalikes([*model.classes_.tolist(), *labels])
        with progress("Enrolling"):
            model.enroll(images, labels)
    return _change(options.model, model, "enrolled", Counter(labels))


def remove(options: Namespace) -> Report:
    with files.editing(options.model) as model:
        counts = Counter(model.labels_.tolist())
        removed = {label: counts[label] for label in _as_enrolled(options.labels, model)}
        for label in removed:
            model.remove(label)
    return _change(options.model, model, "removed", removed)


def _verdict(match: Match) -> Record:
    values = match.status, match.label, match.distance, match.face_distance, match.candidates[0]
    row: Record = dict(zip(VERDICT, values, strict=True))
    for i in range(1, len(match.candidates)):
        row[f"nearest_{i + 1}"] = match.candidates[i]
        row[f"distance_{i + 1}"] = match.candidate_distances[i]
    return row


def _new_faces(options: Namespace, model: AnyRecognizer) -> tuple[Array, list[Label]]:
    size = model.image_shape_
    if options.label is not None:
        if not options.label.strip():
            raise ValueError("the label is empty")
        _, images = files.read_images(options.images, size)
        return images, [options.label] * len(images)
    source, *others = options.images
    if others or (source.is_file() and is_image(source)):
        raise ValueError("say who these images show, with --label NAME")
    if source.is_dir() and options.label_pattern is None:
        _require_folders_of_people(source, model)
    faces = files.read_faces(source, size, options)
    return faces.images, faces.labels.tolist()


def _require_folders_of_people(source: Path, model: AnyRecognizer) -> None:
    """ada/trip/1.jpg is laid out as new/ada/1.jpg is. Only the model's labels can tell them apart.

    A subfolder is a person's if it is named like someone enrolled: "s41" is, beside "s40".
    """
    enrolled = {normalize("NFC", str(label)) for label in model.classes_.tolist()}
    forms = {re.sub(r"\d+$", "", label) for label in enrolled} - {""}
    images = [path.relative_to(source).parts for path in find_images(source)[0]]
    names = {normalize("NFC", parts[0]) for parts in images if len(parts) > 1}
    if not any(name in enrolled or re.sub(r"\d+$", "", name) in forms for name in names):
        pattern, part = ("^[^/]+", "subfolder") if names else (r"(.+)\.", "file")
        raise ValueError(
            f"{source} may show one person or many: give --label NAME, or "
            f"--label-pattern '{pattern}' if each {part} is named after its person"
        )


def _as_enrolled(labels: Iterable[Label], model: AnyRecognizer) -> list[Label]:
    """Each label as the model has it, if it does: "7" finds 7, and "é" either of its spellings."""
    enrolled = model.classes_.tolist()
    exact = set(enrolled)
    by_spelling = {normalize("NFC", str(label)): label for label in enrolled}
    return [
        label if label in exact else by_spelling.get(normalize("NFC", str(label)), label)
        for label in labels
    ]


def _change(path: Path, model: AnyRecognizer, action: str, counts: dict[Label, int]) -> Report:
    facts = {"model": str(path), "people": len(model.classes_), "threshold": model.threshold_}
    rows = [{"label": label, f"images_{action}": count} for label, count in counts.items()]
    return Report(facts, action, rows)
