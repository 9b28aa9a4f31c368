"""Recognisers that earlier releases saved. No other module knows of those formats.

Format 2 is converted as it is read. Format 1 kept no pictures, so there is nothing to convert: such
a model goes on with its vectors alone, and is saved again without pictures.
"""

import math
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, Self

import numpy as np

from pcaface._archive import Archive, State
from pcaface._arrays import Array, Shape
from pcaface.pca.projection import rebuild
from pcaface.recognition.classic.gallery import VectorGallery
from pcaface.recognition.classic.impostors import SUPPLIED, Impostors
from pcaface.recognition.classic.linear import ALL, LinearRecognizer, LinearSubspace
from pcaface.recognition.classic.state import ClassicState, cross_validated
from pcaface.recognition.classic.whitening import Whitening
from pcaface.recognition.classic.whole_pictures import (
    SMALLEST_SIDE,
    TwoBandMethod,
    TwoBandSubspace,
    band_columns,
)
from pcaface.recognition.encoding import FACE, set_details
from pcaface.recognition.face_files import saved_faces
from pcaface.recognition.face_recognizer import FaceRecognizer
from pcaface.recognition.features.vectors import lengths
from pcaface.recognition.labels import Label, number_people
from pcaface.recognition.pictures import thumbnail_shape
from pcaface.recognition.recognizer import AnyRecognizer

BANDS = "coarse", "fine"
NO_FACE_SPACE = -1  # no checksum, so the faces are encoded anew


def restore(model: AnyRecognizer, archive: Archive) -> None:
    """Give a new recogniser the state in a file of any format."""
    if "pictures" not in archive:
        model._resume(archive, _without_pictures(model, archive))
    elif archive.version == 2 and isinstance(model, FaceRecognizer):
        subjects = archive.scalar("front_end/subjects", str)
        archive.check(subjects in ("faces", "tight faces", "other"), "the subjects are unknown")
        model.find_faces = subjects != "other"
        entries = {"front_end/finds_faces": model.find_faces, "face_space": NO_FACE_SPACE}
        for name in ("pictures/enrolled", "pictures/strangers") if model.find_faces else ():
            faces = saved_faces(_faces_of_format_2(archive.section(name)))
            entries |= {f"{name}/{field}": value for field, value in faces.items()}
        model._restore(replace(archive, entries=archive.entries | entries))
    else:
        model._restore(archive)


def _faces_of_format_2(archive: Archive) -> Array:
    """It kept the thumbnail of a tight crop, where its detail is kept now."""
    confidence = archive.array("score", np.float32, (None,))
    faces, side = np.zeros(len(confidence), FACE), FACE["crop"].shape
    faces["confidence"] = confidence
    for name in "points", "box", "size":
        faces[name] = archive.array(name, FACE[name].base.type, faces[name].shape)
    archive.check((faces["size"] > 0).all(), "a size is not positive")
    rows = np.flatnonzero(archive.array("has_crop", np.bool, (len(faces),)))
    faces["crop"][rows] = archive.array("crop", np.uint8, (len(rows), *side))
    rows = np.flatnonzero(archive.array("has_thumbnail", np.bool, (len(faces),)))
    for row, small in zip(
        rows, archive.array("thumbnail", np.uint8, (len(rows), *side)), strict=True
    ):
        height, width = thumbnail_shape(faces["size"][row].tolist())
        set_details(faces, np.array([row]), small[None, :height, :width])
    return faces


def _without_pictures(model: AnyRecognizer, archive: Archive) -> StateWithoutPictures:
    height, width = archive.shape("image_shape", 2)
    shape, space = (height, width), archive.section("space")
    if isinstance(model, LinearRecognizer):
        # The parameters may have changed since the fit, but the subspace has these.
        fitted = {"metric": space.scalar("metric", str), "skip": space.scalar("skip", int)}
        settings = model.get_params() | fitted | {"n_components": ALL}
        entries = {f"front_end/settings/{name}": value for name, value in settings.items()}
        method = model._saved_method(replace(archive, entries=archive.entries | entries), shape)
        return StateWithoutPictures.read(method, method.restore_subspace(space), archive)
    archive.check(min(shape) >= SMALLEST_SIDE, "image_shape is too small")
    if archive.version < 3:
        model.set_params(find_faces=False)
    return StateWithoutPictures.read(TwoBandMethod(shape), _two_bands(space, shape), archive)


def _two_bands(archive: Archive, shape: Shape) -> TwoBandSubspace:
    columns = band_columns(shape)
    widths = zip(BANDS, (part.stop - part.start for part in columns), strict=True)
    whitenings = (Whitening.restore(archive.section(name), width) for name, width in widths)
    return TwoBandSubspace(columns, tuple(whitenings))


@dataclass(frozen=True)
class StateWithoutPictures(ClassicState[Any, Any]):
    """Where it must learn again, it does so from what its vectors tell of the pictures."""

    @classmethod
    def read(cls, method: Any, subspace: Any, archive: Archive) -> Self:
        archive.check(archive.scalar("n_unlearnt", int) >= 0, "n_unlearnt is negative")
        nothing = np.empty((0, *method.shape), np.uint8)
        return cls._restored_in(method, subspace, archive, nothing, nothing, has_learnt=True)

    def saved(self) -> State:
        if isinstance(self.subspace, LinearSubspace):
            return {**self._learnt(), "space": self.subspace.state()}
        bands = zip(BANDS, self.subspace.whitenings, strict=True)
        return {**self._learnt(), "space": {name: band.state() for name, band in bands}}

    @property
    def pictures(self) -> None:
        return None

    @property
    def scales(self) -> tuple[float, float]:
        """It keeps the limits that it was saved with, whatever they are."""
        return math.inf, math.inf

    def enrolling(self, stack: Array, labels: list[Label]) -> Self:
        state = self._adding(stack, labels)
        return state._relearnt() if self._refit_is_due(len(stack)) else state

    def keeping(self, is_kept: Array, threshold: float) -> Self:
        before, (vectors, owners, _) = self.gallery, self.impostors
        labels = list(compress(before.image_labels, is_kept))
        after = VectorGallery.of(self.subspace, before.vectors[is_kept], labels)
        # Nothing says which image a held-out vector came from, so all of its person's go.
        stays = ~np.isin(owners, before.people[~is_kept])
        stays[owners == SUPPLIED] = ~self._strangers_to_erase(is_kept, threshold)
        numbers = np.append(number_people(before.labels, after.labels)[1], SUPPLIED)
        impostors = Impostors.of(vectors[stays], numbers[owners[stays]], after)
        return replace(self, gallery=after, impostors=impostors)._relearnt()

    def calibrated_on(self, stack: Array) -> Self:
        return replace(super().calibrated_on(stack), strangers=self.strangers)

    def _relearnt(self) -> Self:
        old = self.gallery
        features = self._features_of(old.vectors) if old.labels else None
        if features is None or not (subspace := self.method.refit(features, old.people)):
            return self
        labels = old.image_labels
        gallery, impostors, genuine = cross_validated(self.method, subspace, features, labels)
        supplied = self._features_of(self.impostors.vectors[self.impostors.owners == SUPPLIED])
        impostors = impostors.joined(Impostors.supplied(subspace.embed(supplied), gallery))
        return replace(
            self, gallery=gallery, subspace=subspace, impostors=impostors, genuine=genuine,
            n_unlearnt=0,
        )  # fmt: skip

    def _features_of(self, vectors: Array) -> Array | None:
        """Undo the subspace's `embed`, where that is possible."""
        space = self.subspace
        if isinstance(space, TwoBandSubspace):  # only the lengths were lost, and those were 1
            inverses = tuple(Whitening(band.axes, 1 / band.factors) for band in space.whitenings)
            return TwoBandSubspace(space.columns, inverses).embed(vectors)
        is_invertible = np.allclose(lengths(space.axes), 1) and not space.skip
        return rebuild(vectors, space.mean, space.axes) if is_invertible else None
