"""Training over an existing model: what carries over, and what must not be lost unasked."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from pcaface._archive import ModelFileError
from pcaface._arrays import Floats
from pcaface.cli.output import note
from pcaface.cli.reading import are_photos
from pcaface.filters.smoothing import resized
from pcaface.linalg import product
from pcaface.models import load
from pcaface.recognition import FaceRecognizer, Recognizer
from pcaface.recognition.features.vectors import unit_rows

FINGERPRINT = (16, 16)
SAME_PICTURE = (
    0.98  # their correlation; another method or other kernels cut a crop a little differently
)
FORCE = "choose another name, or replace it with --force"


def old_model(path: Path) -> Any:
    """The model that is there, or None. Nothing but a model is ever replaced."""
    try:
        return load(path) if path.exists() else None
    except ModelFileError:
        raise ValueError(f"{path} exists and is no readable model: choose another name") from None


def kept_settings(old: Any, new: Any) -> dict[str, Any]:
    """The parameters that mean the same to the new model. The images decide its shape."""
    if type(old) is not type(new):
        are_recognisers = isinstance(old, Recognizer) and isinstance(new, Recognizer)
        return {"false_accept_rate": old.false_accept_rate} if are_recognisers else {}
    dropped = ["image_shape", "crop"]
    if isinstance(old, FaceRecognizer) and old.pictures_ is None:
        dropped += ["threshold", "face_threshold", "find_faces"]
        if old.threshold is not None or old.face_threshold is not None:
            note("the old model's own thresholds were on another scale, and are set anew")
    return {name: value for name, value in old.get_params().items() if name not in dropped}


def was_left_uncropped(old: Any) -> bool:
    """Whether a classic model was given whole photos on purpose. Format 1 had no choice."""
    pictures = old.pictures_
    return pictures is not None and len(pictures) > 0 and are_photos(pictures)


def require_same_people(path: Path, old: Any, labels: Iterable[object]) -> None:
    if isinstance(old, Recognizer):
        kept = set(map(str, labels))
        if lost := [str(label) for label in old.classes_ if str(label) not in kept]:
            raise ValueError(
                f"{path} knows {len(lost)} people who would be forgotten, such as {lost[0]}: "
                + FORCE
            )


def require_nothing_lost(path: Path, old: Any, new: Any) -> None:
    if not isinstance(old, Recognizer):
        return
    require_same_people(path, old, getattr(new, "classes_", ()))
    if old.n_strangers_ and not getattr(new, "n_strangers_", 0):
        raise ValueError(f"{path} is calibrated on strangers: give --strangers again, {FORCE}")
    if not len(old.classes_):
        return
    olds, news = (np.array([str(label) for label in model.labels_]) for model in (old, new))
    is_alike = old.pictures_ is not None and is_aligned(old) == is_aligned(new)
    prints = (_fingerprints(old), _fingerprints(new)) if is_alike else None
    for label in dict.fromkeys(olds.tolist()):
        n_lost = np.sum(olds == label) - np.sum(news == label)
        if prints:  # otherwise only the numbers of images can be compared
            likeness = product(prints[0][olds == label], prints[1][news == label].T)
            n_lost = np.sum(likeness.max(axis=1) < SAME_PICTURE)
        if n_lost > 0:
            raise ValueError(
                f"{path} has {n_lost} enrolled images of {label} that would be lost: add them to "
                f"the source, {FORCE}"
            )


def is_aligned(model: Any) -> bool:
    return bool(model.finds_faces_ or model.get_params().get("crop"))


def _fingerprints(model: Any) -> Floats:
    small = resized(model.pictures_, FINGERPRINT).astype(float)
    return unit_rows(small - small.mean(axis=(1, 2), keepdims=True))
