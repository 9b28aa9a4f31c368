"""`FaceRecognizer`: a coarse band for pose and expression, and a fine band for lighting.

No single description serves both, and training images taken under one light cannot tell which
will be needed. So each band has a subspace of its own, and the surer of the two decides.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pcaface._archive import Archive, State
from pcaface._arrays import Array, Floats, Indices, Shape
from pcaface.linalg import product
from pcaface.recognition.calibration.genuine import genuine_distances
from pcaface.recognition.features.two_bands import band_columns, two_bands
from pcaface.recognition.features.vectors import unit_rows
from pcaface.recognition.method import HeldOutScores, Method, Subspace
from pcaface.recognition.recognizer import Recognizer
from pcaface.recognition.whitening import Shrinkage, Whitening

SMALLEST_SIDE = 8
# Learn anew once this share of the gallery came after the last time. The sizes at which that
# happens grow geometrically, so enrolling one by one costs a fixed number of fits in all.
STALE_SHARE = 0.1
SMALL_GALLERY = 256  # images; up to here one new person matters, and a fit is quick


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
        """The vectors that these rows would have if their person had not been in training."""
        needed = np.flatnonzero(np.isin(people, people[rows]))
        vectors = np.empty((len(needed), self.width), self.dtype)
        for band, whitening, part in zip(BANDS, self.whitenings, self.columns, strict=True):
            starred, lengths = whitening.leave_out(
                features[needed, part], people[needed], band.shrinkage
            )
            vectors[:, part] = starred / np.where(lengths > 0, lengths, 1)[:, None]
        return vectors[np.searchsorted(needed, rows)]

    def centres(self, means: Floats) -> Array:
        bands = [unit_rows(means[:, part]) for part in self.columns]
        return np.concatenate(bands, axis=1, dtype=self.dtype)

    def distances(self, probes: Array, vectors: Array) -> Floats:
        coarse, fine = (
            band.weight * product(probes[:, part], vectors[:, part].T)
            for band, part in zip(BANDS, self.columns, strict=True)
        )
        return np.asarray(np.maximum(1 - np.maximum(coarse, fine), 0))

    def state(self) -> State:
        return {band.name: w._asdict() for band, w in zip(BANDS, self.whitenings, strict=True)}


@dataclass(frozen=True)
class TwoBandMethod(Method[TwoBandSubspace]):
    image_shape: Shape

    depends_on_scale = False
    match_proves_face = True

    @property
    def shape(self) -> Shape:
        return self.image_shape

    def features(self, images: Array) -> Array:
        return two_bands(images)

    def fit(self, features: Array, people: Indices) -> TwoBandSubspace:
        columns = band_columns(self.shape)
        bands = zip(BANDS, columns, strict=True)
        whitenings = (Whitening.fit(features[:, part], people, b.shrinkage) for b, part in bands)
        return TwoBandSubspace(columns, tuple(whitenings))

    def cross_validate(
        self, subspace: TwoBandSubspace, features: Array, vectors: Array, people: Indices,
        rows: Indices,
    ) -> HeldOutScores:  # fmt: skip
        def fit_fold(kept: Array, their_people: Indices) -> TwoBandSubspace | None:
            return self.fit(kept, their_people) if kept.any() else None

        genuine = genuine_distances(fit_fold, features, vectors, people)
        return HeldOutScores(rows, subspace.as_impostors(features, people, rows), genuine)

    def refit_is_due(self, n_images: int, n_unlearnt: int, has_new_person: bool) -> bool:
        """A person whom the whitening has not seen attracts strangers."""
        is_stale = n_unlearnt >= STALE_SHARE * n_images
        return is_stale or (has_new_person and n_images <= SMALL_GALLERY)

    def restore(self, archive: Archive) -> tuple[TwoBandMethod, TwoBandSubspace]:
        columns = band_columns(self.shape)
        whitenings = (
            Whitening.restore(archive.section(f"space/{band.name}"), part.stop - part.start)
            for band, part in zip(BANDS, columns, strict=True)
        )
        return self, TwoBandSubspace(columns, tuple(whitenings))


class FaceRecognizer(Recognizer[TwoBandMethod, TwoBandSubspace]):
    """The recogniser to use: robust to lighting, expression and moderate pose, with no tuning.

    Parameters
    ----------
    false_accept_rate : float
        The share of strangers that `identify` may name.
    threshold, face_threshold : float, optional
        Limits on `distance` and `face_distance`, to use instead of the calibrated ones.
    image_shape : (height, width), optional
        Needed only to fit on flattened rows.

    Examples
    --------
    >>> from pcaface.synthetic import make_faces
    >>> faces = make_faces()
    >>> model = FaceRecognizer().fit(faces.images[1:], faces.labels[1:])
    >>> match = model.identify(faces.images[0])[0]
    >>> match.status, match.label
    ('known', 'person01')
    """

    def method_for(self, shape: Shape) -> TwoBandMethod:
        if min(shape) < SMALLEST_SIDE:
            raise ValueError(
                f"FaceRecognizer needs images of at least {SMALLEST_SIDE} pixels a side, "
                f"not {shape}. If these are flattened rows, give image_shape=(height, width)"
            )
        return TwoBandMethod(shape)
