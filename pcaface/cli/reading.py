"""Labelled images for a model that is to learn from them: found, cropped or resized as it needs."""

import warnings
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from functools import partial
from itertools import compress, count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pcaface._arrays import Array, Shape
from pcaface._tasks import Work
from pcaface._text import some_of
from pcaface.cli import files
from pcaface.cli.find import BOX
from pcaface.cli.output import Record, note, progress
from pcaface.detection.crops import aligned_crops
from pcaface.detection.faces import CROP_SIDE
from pcaface.detection.main_faces import FILLS
from pcaface.images import load_image
from pcaface.images.folders import Listing
from pcaface.images.formats import has_image_suffix
from pcaface.images.pictures import is_record
from pcaface.images.shots import shot_patterns
from pcaface.loading import list_faces, load_stack
from pcaface.recognition import FaceRecognizer, NoFaceError, NoFaceWarning, encoding
from pcaface.recognition.pictures import commonest

PHOTOS_SAMPLED = 8


class TrainingSet(NamedTuple):
    images: Any
    labels: list[Any]
    paths: list[Path]
    skipped: list[Path]
    read: Work[Array]  # reads further files in the same way


def list_source(source: Path, options: Namespace) -> Listing:
    listing = list_faces(source, options.label_pattern, options.label_column)
    files.note_skipped(listing.skipped)
    return listing


def list_people(options: Namespace) -> Listing:
    """`list_source` for learning who is who, where a person for each shot would be wrong."""
    source = options.source
    listing = list_source(source, options)
    if source.is_dir() and options.label_pattern is None and listing.paths[0].parent == source:
        names = [path.name for path in listing.paths]
        choices = [
            f"--label-pattern '{pattern}' for {len(set(labels))} people such as {labels[0]}"
            for pattern, labels in shot_patterns(names)
        ]
        if choices:
            each = r"(.+)\." if all(map(has_image_suffix, names)) else ".+"
            raise ValueError(
                f"the file names in {source} look like several shots of each person: give "
                f"{', or '.join(choices)}. If every file shows another person, give the pattern "
                f"'{each}'"
            )
    return listing


def read_for(model: Any, listing: Listing, size: Shape | None, *, crop: bool | None) -> TrainingSet:
    """Unless `crop` says, a classic model gets the faces cut out if the files are whole photos."""
    paths, labels, skipped = listing.paths, list(listing.labels), listing.skipped
    if isinstance(model, FaceRecognizer):

        def read(run: Sequence[Path]) -> list[Any]:
            pictures: list[Any] = [load_image(path, size=size) if size else path for path in run]
            return model.prepare(pictures) if model.find_faces else pictures

        job = "Finding faces" if model.find_faces else "Reading images"
        return TrainingSet(files.each(paths, read, job), labels, paths, skipped, read)

    if not (are_photos(paths) if crop is None else crop):
        with progress("Reading images") as advance:
            images = load_stack(paths, size, advance)
        return TrainingSet(
            images, labels, paths, skipped, lambda run: load_stack(run, images.shape[1:])
        )

    shape = size or (CROP_SIDE, CROP_SIDE)
    with progress("Finding faces") as advance:
        images = aligned_crops(paths, shape, advance, recut=True)
    images = images[has_face := images.any(axis=(1, 2))]
    if not has_face.any():
        raise ValueError("no face was found in any image: give --no-crop to use them whole")
    note_left_out(faceless := list(compress(paths, ~has_face)))
    if "crop" in model.get_params():
        model.set_params(crop=True, image_shape=shape)

    cut = partial(aligned_crops, shape=shape)
    labels, paths = list(compress(labels, has_face)), list(compress(paths, has_face))
    return TrainingSet(images, labels, paths, skipped + faceless, cut)


def without_faceless(model: Any, faces: TrainingSet) -> TrainingSet:
    """Leave out the photos that `FaceRecognizer` can neither learn from nor name."""
    if not isinstance(model, FaceRecognizer):
        return faces
    try:
        with warnings.catch_warnings(action="ignore"):
            skipped = copy(model).fit(faces.images, faces.labels).skipped_.tolist()
    except NoFaceError as refusal:
        skipped = refusal.indices
    # The evaluation takes each photo's main face, so one with several is not unclear to it.
    is_empty = np.zeros(len(faces.paths), bool)
    is_empty[skipped] = [not has_several_faces(faces.images[i]) for i in skipped]
    note_left_out(list(compress(faces.paths, is_empty)))
    images, labels, paths = (list(compress(column, ~is_empty)) for column in faces[:3])
    return faces._replace(images=images, labels=labels, paths=paths)


def causes(left_out: list[Path], unclear: list[Path]) -> Iterator[str]:
    several = set(unclear)
    if faceless := [path for path in left_out if path not in several]:
        yield f"no face in {some_of(faceless)}"
    if unclear:
        yield f"several faces, and none clearly the person's, in {some_of(unclear)}"


def note_left_out(left_out: list[Path], unclear: Sequence[Path] = ()) -> None:
    for cause in causes(left_out, list(unclear)):
        note(f"{cause}: left out")
    if unclear:
        note("such photos can be used once there is one of that person alone")


def has_several_faces(image: Any) -> bool:
    return is_record(image) and len(image) > 1


def report_faces(model: Any, photos: list[tuple[Path, Any]], first: int) -> list[Record]:
    """Say which face was taken from each photo, whose numbers in the model start at `first`."""
    faces, chosen, labels = [], [], model.labels_.tolist()
    for number, (path, image), box in zip(count(first), photos, model.boxes_[first:].tolist()):
        faces.append({"path": str(path), "number": number, "label": labels[number]})
        faces[-1] |= dict(zip(BOX, box, strict=True))
        if has_several_faces(image):
            chosen.append(f"{path} (number {number}, at x={box[0]} y={box[1]})")
    if chosen:
        note(f"took one of several faces in {some_of(chosen)}. Check them with info --plot")
    return faces


@contextmanager
def naming_files() -> Iterator[None]:
    """The library would give the indices of images without a face. Commands give their paths."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", NoFaceWarning)
        yield


def are_photos(paths: Any, unless_of: Shape | None = None) -> bool:
    """Whether most of these pictures show a face that is far from filling them."""
    main = encoding.encode_main(paths[:: -(-len(paths) // PHOTOS_SAMPLED)])
    is_photo = encoding.is_face(main) & (encoding.face_shares(main) < FILLS)
    return bool(is_photo.mean() >= 1 / 2) and commonest(main["size"].tolist()) != unless_of
