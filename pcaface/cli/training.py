"""``pcaface train``, and the model that the method options describe."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np

from pcaface.cli import files, reading, replacing
from pcaface.cli.output import Record, Report, Share, note, progress
from pcaface.pca import PCA
from pcaface.recognition import Eigenfaces, FaceRecognizer, Fisherfaces, NoFaceError, Recognizer
from pcaface.recognition.classic.linear import LinearRecognizer

DEFAULT_METHOD = "two-band"
METHODS = {
    "two-band": FaceRecognizer,
    "eigenfaces": Eigenfaces,
    "fisherfaces": Fisherfaces,
    "pca": PCA,
}
PARAMETERS = (
    "n_components", "wavelet", "level", "metric", "skip", "false_accept_rate", "threshold",
    "face_threshold", "svd_solver", "find_faces",
)  # fmt: skip


def train(options: Namespace) -> Report:
    files.require_destination(options.output)
    old = replacing.old_model(options.output)
    model = make_model(options, old)
    is_pca = isinstance(model, PCA)
    if is_pca and options.strangers:
        raise ValueError("--strangers does not apply to --method pca")
    listing = (
        reading.list_source(options.source, options) if is_pca else reading.list_people(options)
    )
    if not options.force:  # before the long work
        replacing.require_same_people(options.output, old, [] if is_pca else listing.labels)
    size, crop = options.size, options.crop
    if type(old) is type(model) and isinstance(old, LinearRecognizer):
        if crop is None:
            crop = old.crop or (
                not replacing.was_left_uncropped(old) and reading.are_photos(listing.paths)
            )
        size = size or (old.image_shape_ if crop == old.crop else None)
    faces = reading.read_for(model, listing, size, crop=crop)

    with progress("Training") as advance, reading.naming_files():
        if is_pca:
            model.fit(faces.images, progress=advance)
        else:
            _fit(model, faces)
    left_out, taken = ([], []) if is_pca else _account(model, faces)
    if options.strangers:
        model.calibrate(
            files.each(files.image_paths([options.strangers]), faces.read, "Calibrating")
        )
    with files.locked(options.output):
        old = replacing.old_model(options.output)  # it may have changed
        if not options.force:
            replacing.require_nothing_lost(options.output, old, model)
        model.save(options.output)

    if isinstance(model, Recognizer) and model.threshold_ is None:
        note("these images set no threshold: add more, or give --strangers or --threshold")
    if isinstance(model, FaceRecognizer) and not model.finds_faces_:
        note("this model compares whole pictures, backgrounds too: see --find-faces")
    skipped = [str(path) for path in faces.skipped + left_out]
    return Report(describe(model, options.output), details={"skipped": skipped, "faces": taken})


def _fit(model: Any, faces: reading.TrainingSet) -> None:
    try:
        model.fit(faces.images, faces.labels)
    except NoFaceError as refusal:
        paths = ([faces.paths[i] for i in some] for some in (refusal.indices, refusal.unclear))
        causes = "; ".join(reading.causes(*paths))
        raise ValueError(f"{causes}: add a photo of each person alone") from None


def _account(model: Any, faces: reading.TrainingSet) -> tuple[list[Path], list[Record]]:
    """Tell, and give, the photos that were left out and the faces that were taken."""
    photos, skipped = list(zip(faces.paths, faces.images, strict=True)), model.skipped_.tolist()
    left_out = [faces.paths[i] for i in skipped]
    unclear = [faces.paths[i] for i in skipped if reading.has_several_faces(faces.images[i])]
    reading.note_left_out(left_out, unclear)
    kept = np.delete(np.arange(len(photos)), skipped)
    return left_out, reading.report_faces(model, [photos[i] for i in kept], 0)


def make_model(options: Namespace, old: Any = None) -> Any:
    """An unfitted model, with the old one's settings unless options say otherwise.

    An option that it would ignore is an error.
    """
    method = options.method or (method_of(old) if old else DEFAULT_METHOD)
    model = METHODS[method]()
    given = {name: vars(options)[name] for name in PARAMETERS if vars(options)[name] is not None}
    for name in given:
        if name not in model.get_params():
            flag = "--" + name.removeprefix("n_").replace("_", "-")
            raise ValueError(f"{flag} does not apply to --method {method}")
    if options.crop is not None and isinstance(model, FaceRecognizer):
        raise ValueError(f"--crop does not apply to --method {method}, which finds faces by itself")
    kept = replacing.kept_settings(old, model)
    if "false_accept_rate" in given or getattr(options, "strangers", None):
        kept.pop("threshold", None)  # it would overrule them
    if given.get("find_faces", kept.get("find_faces")) != kept.get("find_faces"):
        kept |= {"threshold": None, "face_threshold": None}  # they were on another scale
    model.set_params(**kept | given)
    if "level" in given and model.wavelet is None:
        raise ValueError("--level needs a --wavelet, such as haar")
    return model


def method_of(model: Any) -> str:
    return next(name for name, kind in METHODS.items() if isinstance(model, kind))


def describe(model: Any, path: Path) -> Record:
    """The facts about a fitted model that a user would ask for."""
    facts: Record = {"model": str(path), "method": method_of(model)}
    if isinstance(model, PCA):
        shape = model.sample_shape_
        facts["images"] = model.n_samples_
    else:
        shape = model.image_shape_
        facts |= {"people": len(model.classes_), "images": len(model.labels_)}
    facts["size"] = "x".join(map(str, shape))
    if isinstance(model, Recognizer):
        facts["compares"] = "aligned faces" if replacing.is_aligned(model) else "whole pictures"
    if not isinstance(model, FaceRecognizer):
        facts["components"] = model.n_components_
    if isinstance(model, PCA | Eigenfaces):
        facts["variance_captured"] = Share(model.explained_variance_ratio_.sum())
    if isinstance(model, Eigenfaces | Fisherfaces):
        facts["metric"] = model.metric
        if model.wavelet is not None:
            wavelet = model.wavelet if isinstance(model.wavelet, str) else "custom"
            facts |= {"wavelet": wavelet, "level": model.level}
    if isinstance(model, Recognizer):
        source, threshold, face_threshold, *_ = model.calibration_
        facts |= {
            "false_accept_rate": Share(model.false_accept_rate),
            "calibration": source,
            "threshold": threshold,
            "face_threshold": face_threshold,
        }
    return facts
