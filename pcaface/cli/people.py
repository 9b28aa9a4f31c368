"""``pcaface identify``, ``enroll`` and ``remove``."""

from __future__ import annotations

from argparse import Namespace
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from unicodedata import normalize

from pcaface._arrays import Array
from pcaface.cli import files
from pcaface.cli.output import Record, Report, progress
from pcaface.images.formats import is_image
from pcaface.recognition import AnyRecognizer, Match
from pcaface.recognition.labels import Label


def identify(options: Namespace) -> Report:
    model = files.load_recognizer(options.model)
    if model.threshold_ is None:
        raise ValueError(
            f"{options.model} has no threshold that keeps strangers out: enrol more people or "
            "several images of each, or train again with --strangers or --threshold"
        )
    paths, images = files.read_images(options.images, model.image_shape_)
    with progress("Identifying"):
        matches = model.identify(images, top=options.top)
    facts = {"threshold": matches.threshold, "face_threshold": matches.face_threshold}
    return Report(facts, "matches", list(map(_verdict, paths, matches)))


def enroll(options: Namespace) -> Report:
    with files.editing(options.model) as model:
        images, labels = _new_faces(options, model.image_shape_)
        labels = _as_enrolled(labels, model)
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


def _verdict(path: Path, match: Match) -> Record:
    row: Record = {"path": str(path), "status": match.status, "label": match.label}
    row |= {"distance": match.distance, "face_distance": match.face_distance}
    row["nearest"] = match.candidates[0]
    for i in range(1, len(match.candidates)):
        row[f"nearest_{i + 1}"] = match.candidates[i]
        row[f"distance_{i + 1}"] = match.candidate_distances[i]
    return row


def _new_faces(options: Namespace, size: tuple[int, int]) -> tuple[Array, list[Label]]:
    if options.label is not None:
        if not options.label.strip():
            raise ValueError("the label is empty")
        _, images = files.read_images(options.images, size)
        return images, [options.label] * len(images)
    source, *others = options.images
    if others or (source.is_file() and is_image(source)):
        raise ValueError("say who these images show, with --label NAME")
    faces = files.read_faces(source, size, options)
    if source.is_dir() and options.label_pattern is None and faces.paths[0].parent == source:
        raise ValueError(
            f"{source} may show one person or many: give --label NAME, or "
            r"--label-pattern '(.+)\.' if each file is named after its person"
        )
    return faces.images, faces.labels.tolist()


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
