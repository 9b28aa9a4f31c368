"""A fitted state under the names of the model file, and back. docs/model-files.md lists them."""

from typing import Any

import numpy as np

from pcaface._archive import Archive, State
from pcaface.recognition.calibration.faceness import SketchFaceness
from pcaface.recognition.calibration.impostors import Impostors
from pcaface.recognition.enrolment import Enrolment
from pcaface.recognition.method import Method
from pcaface.recognition.pictures import Pictures
from pcaface.recognition.pixels import PixelRange
from pcaface.recognition.state import FittedState


def saved(state: FittedState[Any, Any]) -> State:
    method, pictures = state.method, state.pictures
    common = {
        "image_shape": method.picture_shape,
        "front_end": method.state(),
        "pictures": pictures and pictures.state(method),
        "n_unlearnt": state.n_unlearnt,
    }
    if pictures and method.relearns:  # the rest is many times larger, and quickly learnt again
        return {**common, "roster": {"labels": state.enrolment.image_labels}}
    assert isinstance(state.faceness, SketchFaceness)
    return {
        **common,
        "pixel_range": state.pixel_range and state.pixel_range._asdict(),
        "space": state.subspace.state(),
        "face_test": state.faceness.state(),
        "roster": state.enrolment.state(),
        "strangers": state.impostors.state(),
        "same_person": state.genuine,
    }


def restored(archive: Archive, method: Method[Any]) -> FittedState[Any, Any]:
    labels, n_unlearnt = archive.labels("roster/labels"), archive.scalar("n_unlearnt", int)
    archive.check(n_unlearnt >= 0, "n_unlearnt is negative")
    pictures = (
        Pictures.restore(archive.section("pictures"), method) if "pictures" in archive else None
    )
    if pictures:
        is_whole = n_unlearnt <= len(labels) == len(pictures.enrolled.array)
        archive.check(is_whole, "the pictures and the labels do not agree in number")
        if method.relearns:
            return FittedState.rebuilt(method, pictures, labels, len(labels) - n_unlearnt)

    subspace = method.restore_subspace(archive.section("space"))
    enrolment = Enrolment.restore(archive.section("roster"), subspace)
    has_range = method.depends_on_scale and not (pictures and n_unlearnt == len(labels))
    genuine = archive.array("same_person", np.float64, (None,))
    archive.check((genuine >= 0).all(), "a distance is negative")
    return FittedState(
        method,
        pictures,
        PixelRange.restore(archive.section("pixel_range")) if has_range else None,
        SketchFaceness.restore(archive.section("face_test"), method.shape),
        subspace,
        enrolment,
        Impostors.restore(archive.section("strangers"), enrolment),
        genuine,
        n_unlearnt,
    )
