"""What `FaceRecognizer(find_faces=False)` does.

The whole picture is compared, in a coarse band for pose and a fine band for lighting.
No single description serves both, and training images taken under one light cannot tell which
will be needed. So each band has a subspace of its own, and the surer of the two decides.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pcaface._archive import State
from pcaface._arrays import Array, Floats, Indices, Shape
from pcaface._tasks import in_runs
from pcaface.detection.faces import grey_photo
from pcaface.detection.main_faces import stacks
from pcaface.filters.smoothing import resized
from pcaface.images.pictures import as_pictures
from pcaface.linalg import dot_products
from pcaface.recognition.classic.genuine import (
    NEAR_COPY,
    by_refitting,
    distinct_rows,
    genuine_distances,
)
from pcaface.recognition.classic.method import HeldOutScores, Method, Samples, Subspace
from pcaface.recognition.classic.whitening import Shrinkage, Whitening
from pcaface.recognition.features import maps
from pcaface.recognition.features.vectors import unit_rows
from pcaface.recognition.labels import person_means
from pcaface.recognition.pictures import thumbnail_shape, thumbnails

SMALLEST_SIDE, WORKING_SIDE = 8, 64
CELLS = 12  # of the coarse band
COARSE_APART = 0.35  # about the distance between the coarse bands of two people


class BandSettings(NamedTuple):
    """How one band is whitened and weighed."""

    shrinkage: Shrinkage
    weight: float  # of its cosine


# Unrelated vectors of d numbers have cosines of about 1 / sqrt(d). The coarse band has several
# times fewer than the fine one, so its cosine is weighed down to make the two equally telling.
BANDS = (
    BandSettings(Shrinkage(between=0.2, ridge=0.008), weight=0.55),  # coarse
    BandSettings(Shrinkage(between=0.3, ridge=0.5), weight=1.0),  # fine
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


@dataclass(frozen=True)
class TwoBandMethod(Method[TwoBandSubspace]):
    image_shape: Shape

    depends_on_scale = False
    match_proves_face = True
    relearns = True

    @property
    def shape(self) -> Shape:
        return self.image_shape

    def state(self) -> State:
        return {"finds_faces": False}

    def features(self, stack: Array) -> Array:
        """The coarse band and the fine band side by side, each of unit length."""

        def describe(logs: Floats) -> Array:
            bands = [maps.edges_and_lines(logs, CELLS), unit_rows(maps.texture(logs))]
            return np.concatenate(bands, axis=1, dtype=np.float32)

        return maps.measure(stack, WORKING_SIDE, describe)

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


@dataclass(frozen=True)
class WholePictures(TwoBandMethod):
    """The same on thumbnails, which are small enough to keep and come from pictures of any size."""

    usual_size: Shape

    @classmethod
    def of(cls, size: Shape) -> WholePictures:
        if min(size) < SMALLEST_SIDE:
            raise ValueError(
                f"FaceRecognizer needs images of at least {SMALLEST_SIDE} pixels a side, not {size}"
            )
        return cls(thumbnail_shape(size), size)

    @property
    def picture_shape(self) -> Shape:
        return self.usual_size

    def read(self, images: Any) -> Array:
        sizes, small = shrink(as_pictures(images, self.usual_size))
        turned = self.usual_size[::-1]
        if turned != self.usual_size and set(sizes) == {turned}:
            raise ValueError(f"images have (height, width) {turned}: they look transposed")
        stack = np.empty((len(small), *self.shape), np.uint8)
        for row, own in zip(stack, small, strict=True):
            row[:] = own if own.shape == self.shape else np.rint(resized(own[None], self.shape)[0])
        return stack


def shrink(pictures: Sequence[Any]) -> tuple[list[tuple[int, ...]], list[Array]]:
    """The size of each picture, and its thumbnail."""

    def work(run: Sequence[Any]) -> Iterator[tuple[tuple[int, ...], Array]]:
        for stack in stacks(map(grey_photo, run)):
            yield from ((stack.shape[1:], small) for small in thumbnails(stack))

    pairs = list(in_runs(pictures, work))
    return [size for size, _ in pairs], [small for _, small in pairs]


def band_columns(shape: Shape) -> tuple[slice, slice]:
    """Where each band lies among the features of images of this shape."""
    working = maps.working_shape(shape, WORKING_SIDE)
    rows, cells = maps.working_shape(working, CELLS)
    coarse = 2 * maps.DIRECTIONS * rows * ((cells + 1) // 2)  # edges and lines, folded
    return slice(0, coarse), slice(coarse, coarse + math.prod(working))
