"""``pcaface train``, and the model that the method options describe."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path
from typing import Any

from pcaface._archive import ModelFileError
from pcaface.cli import files
from pcaface.cli.output import Record, Report, Share, note, progress
from pcaface.images import Faces
from pcaface.models import load
from pcaface.pca import PCA
from pcaface.recognition import Eigenfaces, FaceRecognizer, Fisherfaces, Recognizer

METHODS = {
    "two-band": FaceRecognizer,
    "eigenfaces": Eigenfaces,
    "fisherfaces": Fisherfaces,
    "pca": PCA,
}
PARAMETERS = (
    "n_components", "wavelet", "level", "metric", "skip", "false_accept_rate", "threshold",
    "face_threshold", "svd_solver",
)  # fmt: skip


def train(options: Namespace) -> Report:
    model = make_model(options)
    if isinstance(model, PCA) and options.strangers:
        raise ValueError("--strangers does not apply to --method pca")
    files.require_destination(options.output)
    if isinstance(model, PCA):
        faces = files.read_faces(options.source, options.size, options)
    else:
        faces = files.read_people(options)
    _require_replaceable(options.output, model, faces, options.force)  # before the long work

    with progress("Training") as advance:
        if isinstance(model, PCA):
            model.fit(faces.images, progress=advance)
        else:
            model.fit(faces.images, faces.labels)
    if options.strangers:
        model.calibrate(files.read_images([options.strangers], model.image_shape_)[1])
    with files.locked(options.output):
        _require_replaceable(options.output, model, faces, options.force)  # it may have changed
        model.save(options.output)

    if isinstance(model, Recognizer) and model.threshold_ is None:
        note("these images set no threshold: add more, or give --strangers or --threshold")
    skipped = [str(path) for path in faces.skipped]
    return Report(describe(model, options.output), details={"skipped": skipped})


def make_model(options: Namespace) -> Any:
    """An unfitted model. An option that it would ignore is an error."""
    model = METHODS[options.method]()
    given = {name: vars(options)[name] for name in PARAMETERS if vars(options)[name] is not None}
    for name in given:
        if name not in model.get_params():
            flag = "--" + name.removeprefix("n_").replace("_", "-")
            raise ValueError(f"{flag} does not apply to --method {options.method}")
    if "level" in given and "wavelet" not in given:
        raise ValueError("--level needs a --wavelet, such as haar")
    return model.set_params(**given)


def describe(model: Any, path: Path) -> Record:
    """The facts about a fitted model that a user would ask for."""
    method = next(name for name, kind in METHODS.items() if isinstance(model, kind))
    facts: Record = {"model": str(path), "method": method}
    if isinstance(model, PCA):
        shape = model.sample_shape_
        facts["images"] = model.n_samples_
    else:
        shape = model.image_shape_
        facts |= {"people": len(model.classes_), "images": len(model.labels_)}
    facts["size"] = "x".join(map(str, shape))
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


def _require_replaceable(path: Path, model: Any, faces: Faces, force: bool) -> None:
    """Only a model is replaced, and unless forced only if nobody in it would be forgotten."""
    if not path.exists():
        return
    try:
        old = load(path)
    except ModelFileError:
        raise ValueError(f"{path} exists and is no readable model: choose another name") from None
    if isinstance(old, Recognizer) and not force:
        kept = set() if isinstance(model, PCA) else set(map(str, faces.labels))
        lost = [str(label) for label in old.classes_ if str(label) not in kept]
        if lost:
            raise ValueError(
                f"{path} knows {len(lost)} people who would be forgotten, such as {lost[0]}: "
                "choose another name, or replace it with --force"
            )
