"""What `FaceRecognizer` does with subjects that are not human faces, and with files of format 1.

The whole picture is compared, in a coarse band for pose and a fine band for lighting.
No single description serves both, and training images taken under one light cannot tell which
will be needed. So each band has a subspace of its own, and the surer of the two decides.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pcaface._archive import Archive, State
from pcaface._arrays import Array, Floats, Indices, Shape
from pcaface.linalg import dot_products
from pcaface.recognition import sightings
from pcaface.recognition.calibration.genuine import (
    NEAR_COPY,
    by_refitting,
    distinct_rows,
    genuine_distances,
)
from pcaface.recognition.features.two_bands import band_columns, two_bands
from pcaface.recognition.features.vectors import unit_rows
from pcaface.recognition.labels import person_means
from pcaface.recognition.method import HeldOutScores, Method, Samples, Subspace
from pcaface.recognition.whitening import Shrinkage, Whitening

COARSE_APART = 0.35  # about the distance between the coarse bands of two people


class BandSettings(NamedTuple):
    """How one band is whitened and weighed."""

    name: str
    shrinkage: Shrinkage
    weight: float  # of its cosine


# Unrelated vectors of d numbers have cosines of about 1 / sqrt(d). The coarse band has several
# times fewer than the fine one, so its cosine is weighed down to make the two equally telling.
BANDS = (
    BandSettings("coarse", Shrinkage(between=0.2, ridge=0.008), weight=0.55),
    BandSettings("fine", Shrinkage(between=0.3, ridge=0.5), weight=1.0),
)


@dataclass(frozen=True)
class TwoBandSubspace(Subspace):
    """Each band whitened and scaled to unit length, so that inner products are cosines."""

    dtype = np.float32  # these vectors are long, and pixels have far fewer digits than this
    centre_weight = 0.3  # the centre averages out noise; the single image keeps a rare pose

    columns: tuple[slice, slice]
    whitenings: tuple[Whitening, ...]

    @property
    def width(self) -> int:
        return self.columns[-1].stop  # type: ignore[no-any-return]

    def embed(self, features: Array) -> Array:
        vectors = np.empty(features.shape, self.dtype)
        for whitening, part in zip(self.whitenings, self.columns, strict=True):
            vectors[:, part] = unit_rows(whitening.apply(features[:, part]))
        return vectors

    def features_of(self, vectors: Array) -> Array:
        """Undo `embed`, which loses only the lengths, and those were 1."""
        inverses = tuple(whitening.inverse() for whitening in self.whitenings)
        return TwoBandSubspace(self.columns, inverses).embed(vectors)

    def as_impostors(self, features: Array, people: Indices, rows: Indices) -> Array:
        bands = zip(BANDS, self.whitenings, self.columns, strict=True)
        parts = [w.as_unseen(features[:, p], people, rows, b.shrinkage) for b, w, p in bands]
        return np.concatenate(parts, axis=1, dtype=self.dtype)

    def centres(self, vectors: Array, people: Indices) -> Array:
        means = person_means(vectors, people)
        bands = [unit_rows(means[:, part]) for part in self.columns]
        return np.concatenate(bands, axis=1, dtype=self.dtype)

    def distances(self, probes: Array, vectors: Array) -> Floats:
        coarse, fine = (
            band.weight * dot_products(probes[:, part], vectors[:, part])
            for band, part in zip(BANDS, self.columns, strict=True)
        )
        return np.asarray(np.maximum(1 - np.maximum(coarse, fine), 0))

    def state(self) -> State:
        return {band.name: w.state() for band, w in zip(BANDS, self.whitenings, strict=True)}


@dataclass(frozen=True)
class TwoBandMethod(Method[TwoBandSubspace]):
    image_shape: Shape

    depends_on_scale = False
    match_proves_face = True
    relearns = True

    @property
    def shape(self) -> Shape:
        return self.image_shape

    def features(self, stack: Array) -> Array:
        return two_bands(stack)

    def fit(self, features: Array, people: Indices) -> TwoBandSubspace:
        if not features.any():
            raise ValueError("the images are constant: each is one flat shade, with no face in it")
        return self.refit(features, people)

    def refit(self, features: Array, people: Indices) -> TwoBandSubspace:
        columns = band_columns(self.shape)
        bands = zip(BANDS, columns, strict=True)
        whitenings = (Whitening.fit(features[:, part], people, b.shrinkage) for b, part in bands)
        return TwoBandSubspace(columns, tuple(whitenings))

    def blank(self) -> TwoBandSubspace:
        return self.refit(np.zeros((0, band_columns(self.shape)[-1].stop)), np.zeros(0, np.intp))

    def distinct(self, features: Array, people: Indices) -> Indices:
        coarse, _ = band_columns(self.shape)
        return distinct_rows(features[:, coarse], people, NEAR_COPY * COARSE_APART)

    def cross_validate(
        self, subspace: TwoBandSubspace, features: Array, vectors: Array, people: Indices,
        rows: Samples,
    ) -> HeldOutScores:  # fmt: skip
        impostors = subspace.as_impostors(features, people, rows.impostors)
        genuine = genuine_distances(
            by_refitting(self.refit, features, people), people, rows.distinct
        )
        return HeldOutScores(rows.impostors, impostors, genuine)

    def restore_subspace(self, archive: Archive) -> TwoBandSubspace:
        columns = band_columns(self.shape)
        whitenings = (
            Whitening.restore(archive.section(band.name), part.stop - part.start)
            for band, part in zip(BANDS, columns, strict=True)
        )
        return TwoBandSubspace(columns, tuple(whitenings))


@dataclass(frozen=True)
class ThumbnailMethod(TwoBandMethod):
    """The same on thumbnails, which are small enough to keep and come from pictures of any size."""

    usual_size: Shape

    @property
    def picture_shape(self) -> Shape:
        return self.usual_size

    def read(self, images: Any) -> Array:
        pictures = sightings.as_pictures(images, self.usual_size)
        records = sightings.main_faces(sightings.sight_each(pictures, "none"))
        turned = self.usual_size[::-1]
        if turned != self.usual_size and len(records) and (records["size"] == turned).all():
            raise ValueError(f"images have (height, width) {turned}: they look transposed")
        return sightings.thumbnails(records, self.usual_size)

    def read_files(self, paths: Sequence[Path], labelled: bool) -> list[Array]:
        return sightings.sight(paths, "none")

    def boxes(self, stack: Array) -> Indices:
        return np.tile([0, 0, *self.usual_size[::-1]], (len(stack), 1))

    def state(self) -> State:
        return {"subjects": "other"}
