"""``pcaface identify``, ``enroll``, ``remove`` and ``discard``."""

import re
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np

from pcaface import plot
from pcaface._tasks import singly
from pcaface.cli import files, reading
from pcaface.cli.find import BOX
from pcaface.cli.output import Record, Report, progress
from pcaface.images import load_image
from pcaface.images.folders import find_images
from pcaface.images.formats import is_image
from pcaface.recognition import AnyRecognizer, FaceRecognizer, Match, NoFaceError
from pcaface.recognition.labels import Label
from pcaface.recognition.matches import NOT_FACE

VERDICT = ("status", "label", "distance", "face_distance", "nearest")


def identify(options: Namespace) -> Report:
    model = files.load_recognizer(options.model)
    if options.min_size and not options.all:
        raise ValueError("--min-size needs --all: without it, only each main face is looked for")
    if options.false_accept_rate is not None:  # a threshold by hand would overrule it
        model.set_params(false_accept_rate=options.false_accept_rate, threshold=None)
    if model.threshold_ is None:
        raise ValueError(
            f"{options.model} has no threshold that keeps strangers out: enrol more people or "
            "several images of each, or train again with --strangers or --threshold"
        )
    if (options.all or options.plot) and not model.finds_faces_:
        raise ValueError(
            f"--all and --plot need a model that finds faces, and {options.model} does not: train "
            "one on photos of people, with the default method and --find-faces"
        )
    files.check_picture_path(options.plot)
    paths = files.image_paths(options.images)
    results = _matches_by_file(model, paths, options)

    columns = _columns(min(options.top, len(model.classes_)), has_box=model.finds_faces_)
    rows: list[Record] = []
    for path, result in zip(paths, results, strict=True):
        found: list[list[object]] = (
            [["error"]] if isinstance(result, str) else list(map(_values, result))
        )
        for values in found or [[NOT_FACE]]:
            rows.append(
                dict.fromkeys(columns) | dict(zip(columns, [str(path), *values], strict=False))
            )
    readable = {p: r for p, r in zip(paths, results, strict=True) if not isinstance(r, str)}
    if options.plot:
        files.draw_photos(
            list(readable),
            lambda path, place: plot.names(path, readable[path], figure=place),
            options.plot,
        )
    facts = {"threshold": model.threshold_, "face_threshold": model.face_threshold_}
    return Report(facts, "matches", rows, errors=[r for r in results if isinstance(r, str)])


def _matches_by_file(model: Any, paths: list[Path], options: Namespace) -> list[list[Match] | str]:
    """The verdicts on each file, or why it cannot be read. Few images are held at once."""
    if options.all:
        identify_all = partial(model.identify_all, top=options.top, min_size=options.min_size)
        work = singly(lambda path: list(identify_all(path)))
        return files.each(paths, files.explaining(work), "Identifying")

    def identify_main(run: Sequence[Path]) -> list[list[Match]]:
        return [[match] for match in model.identify(_as_model_takes(model, run), options.top)]

    return files.each(paths, files.explaining(identify_main), "Identifying")


def _as_model_takes(model: Any, paths: Sequence[Path]) -> list[Any]:
    """Eigenfaces and Fisherfaces take one size only, unless they cut out the faces."""
    if isinstance(model, FaceRecognizer) or model.crop:
        return list(paths)
    return [load_image(path, size=model.image_shape_) for path in paths]


def enroll(options: Namespace) -> Report:
    with files.editing(options.model) as model:
        paths, labels = _new_faces(options, model)
        labels = _as_enrolled(labels, model)
        read = FaceRecognizer.prepare if model.finds_faces_ else partial(_as_model_takes, model)
        images = files.each(paths, read, "Reading images")
        kept = list(range(len(paths)))
        with progress("Enrolling"):
            while refusal := _try_to_enroll(model, images, labels, kept):
                places = refusal.indices, refusal.unclear
                left_out, unclear = ([paths[kept[i]] for i in some] for some in places)
                if not (kept := np.delete(kept, refusal.indices).tolist()):
                    raise ValueError("; ".join(reading.causes(left_out, unclear)))
                reading.note_left_out(left_out, unclear)
        first = len(model.labels_) - len(kept)
        faces = reading.report_faces(model, [(paths[i], images[i]) for i in kept], first)
    report = _change(options.model, model, "enrolled", Counter(labels[i] for i in kept))
    return replace(report, details={"faces": faces})


def _try_to_enroll(
    model: AnyRecognizer, images: list[Any], labels: list[Label], rows: list[int]
) -> NoFaceError | None:
    try:
        model.enroll([images[i] for i in rows], [labels[i] for i in rows])
    except NoFaceError as refusal:
        return refusal
    return None


def discard(options: Namespace) -> Report:
    with files.editing(options.model) as model:
        before = Counter(model.labels_.tolist())
        model.discard(options.numbers)
    return _change(options.model, model, "discarded", before - Counter(model.labels_.tolist()))


def remove(options: Namespace) -> Report:
    with files.editing(options.model) as model:
        counts = Counter(model.labels_.tolist())
        removed = {label: counts[label] for label in _as_enrolled(options.labels, model)}
        for label in removed:
            model.remove(label)
    return _change(options.model, model, "removed", removed)


def _columns(n_candidates: int, *, has_box: bool) -> list[str]:
    ranks = range(2, n_candidates + 1)
    runners_up = [f"{name}_{rank}" for rank in ranks for name in ("nearest", "distance")]
    return ["path", *VERDICT, *runners_up, *(BOX if has_box else ())]


def _values(match: Match) -> list[object]:
    """In the order of `_columns`."""
    runners_up = zip(match.candidates[1:], match.candidate_distances[1:], strict=True)
    verdict = match.status, match.label, match.distance, match.face_distance, match.candidates[0]
    return [*verdict, *chain(*runners_up), *(match.box if any(match.box) else ())]


def _new_faces(options: Namespace, model: AnyRecognizer) -> tuple[list[Path], list[Label]]:
    if options.label is not None:
        if not options.label.strip():
            raise ValueError("the label is empty")
        paths = files.image_paths(options.images)
        return paths, [options.label] * len(paths)
    source, *others = options.images
    if others or (source.is_file() and is_image(source)):
        raise ValueError("say who these images show, with --label NAME")
    if source.is_dir() and options.label_pattern is None:
        _require_folders_of_people(source, model)
    listing = reading.list_source(source, options)
    return listing.paths, list(listing.labels)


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
