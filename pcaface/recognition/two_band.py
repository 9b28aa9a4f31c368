"""`FaceRecognizer`: a coarse band for pose and expression, and a fine band for lighting.

No single description serves both, and training images taken under one light cannot tell which
will be needed. So each band has a subspace of its own, and the surer of the two decides.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pcaface._archive import Archive, State
from pcaface._arrays import Array, Floats
from pcaface.linalg import product
from pcaface.recognition import features as measures
from pcaface.recognition.features import unit_rows
from pcaface.recognition.knowledge import Knowledge
from pcaface.recognition.labels import Indices, Label
from pcaface.recognition.pixels import Shape
from pcaface.recognition.recognizer import Recognizer
from pcaface.recognition.same_person import same_person_distances
from pcaface.recognition.space import Rehearsal, Space
from pcaface.recognition.strangers import SUPPLIED, Strangers
from pcaface.recognition.whitening import Scatter, Whitening

WORKING_SIDE = 64
CELLS = 12
EDGE_SATURATION = 2  # so that the rim of one hard shadow cannot outweigh a face
LINE_WEIGHT = 0.7  # beside 1 for edges: lines are the finer detail, and pose disturbs them more
SMALLEST_SIDE = 8
# Learn anew once this share of the gallery came after the last time. The sizes at which that
# happens grow geometrically, so enrolling one by one costs a fixed number of fits in all.
STALE_SHARE = 0.1
SMALL_GALLERY = 256  # images; up to here one new person matters, and a fit is quick


class Band(NamedTuple):
    """How one band is whitened and weighed."""

    name: str
    scatter: Scatter
    weight: float  # of its cosine


# Unrelated vectors of d numbers have cosines of about 1 / sqrt(d). The coarse band has several
# times fewer than the fine one, so its cosine is weighed down to make the two equally telling.
BANDS = (
    Band("coarse", Scatter(between=0.2, ridge=0.008), weight=0.55),
    Band("fine", Scatter(between=0.3, ridge=0.5), weight=1.0),
)


class TwoBands(NamedTuple):
    """The front end: edges and lines pooled on a grid, then texture, each of unit length."""

    shape: Shape

    @property
    def columns(self) -> tuple[slice, slice]:
        working = measures.working_shape(self.shape, WORKING_SIDE)
        rows, cells = measures.working_shape(working, CELLS)
        coarse = 2 * measures.DIRECTIONS * rows * ((cells + 1) // 2)  # edges and lines, folded
        return slice(0, coarse), slice(coarse, coarse + math.prod(working))

    def features(self, images: Array) -> Array:
        def describe(logs: Floats) -> Array:
            edges = measures.edge_maps(logs, CELLS, EDGE_SATURATION)
            lines = measures.line_maps(logs, CELLS, EDGE_SATURATION)
            coarse = [
                unit_rows(measures.folded(edges, measures.MIRRORED_EDGES)),
                LINE_WEIGHT * unit_rows(measures.folded(lines, measures.MIRRORED_LINES)),
            ]
            bands = [unit_rows(np.hstack(coarse)), unit_rows(measures.texture(logs))]
            return np.concatenate(bands, axis=1, dtype=np.float32)

        return measures.measure(images, WORKING_SIDE, describe)

    def state(self) -> State:
        return {}


@dataclass(frozen=True)
class TwoBandSpace(Space):
    """Each band whitened and scaled to unit length, so that inner products are cosines."""

    dtype = np.float32  # these vectors are long, and pixels have far fewer digits than this
    centre_weight = 0.3  # the centre averages out noise; the single image keeps a rare pose

    columns: tuple[slice, slice]
    whitenings: tuple[Whitening, ...]

    @classmethod
    def learn(cls, columns: tuple[slice, slice], features: Array, people: Indices) -> TwoBandSpace:
        whitenings = (
            Whitening.learn(features[:, part], people, band.scatter)
            for band, part in zip(BANDS, columns, strict=True)
        )
        return cls(columns, tuple(whitenings))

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
        return TwoBandSpace(self.columns, inverses).embed(vectors)

    def as_strangers(self, features: Array, people: Indices, rows: Indices) -> Array:
        """The vectors that these rows would have if their person had not been in training."""
        needed = np.flatnonzero(np.isin(people, people[rows]))
        vectors = np.empty((len(needed), self.width), self.dtype)
        for band, whitening, part in zip(BANDS, self.whitenings, self.columns, strict=True):
            starred, lengths = whitening.leave_out(
                features[needed, part], people[needed], band.scatter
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


class FaceRecognizer(Recognizer[TwoBandSpace]):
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

    _depends_on_scale = False

    def __init__(
        self,
        *,
        false_accept_rate: float = 0.01,
        threshold: float | None = None,
        face_threshold: float | None = None,
        image_shape: Shape | None = None,
    ) -> None:
        self.false_accept_rate = false_accept_rate
        self.threshold = threshold
        self.face_threshold = face_threshold
        self.image_shape = image_shape

    def _front_end(self, shape: Shape) -> TwoBands:
        if min(shape) < SMALLEST_SIDE:
            raise ValueError(
                f"FaceRecognizer needs images of at least {SMALLEST_SIDE} pixels a side, "
                f"not {shape}. If these are flattened rows, give image_shape=(height, width)"
            )
        return TwoBands(shape)

    def _learn(self, front_end: TwoBands, features: Array, people: Indices) -> TwoBandSpace:
        return TwoBandSpace.learn(front_end.columns, features, people)

    def _rehearse(
        self, space: TwoBandSpace, features: Array, vectors: Array, people: Indices, rows: Indices
    ) -> Rehearsal:
        def learn(kept: Array, their_people: Indices) -> TwoBandSpace | None:
            return TwoBandSpace.learn(space.columns, kept, their_people) if kept.any() else None

        same_person = same_person_distances(learn, features, vectors, people)
        return Rehearsal(rows, space.as_strangers(features, people, rows), same_person)

    def _enrolling(self, known: Knowledge, stack: Array, labels: list[Label]) -> Knowledge:
        """Learn anew when it matters: a person the whitening has not seen attracts strangers."""
        old = known.roster
        size = len(old.people) + len(stack)
        is_stale = known.n_unlearnt + len(stack) >= STALE_SHARE * size
        if not is_stale and (size > SMALL_GALLERY or set(labels) <= set(old.labels)):
            return known.enrolling(stack, labels)

        assert isinstance(old.space, TwoBandSpace)
        features = [old.space.features_of(old.vectors), known.front_end.features(stack)]
        labels = [old.labels[person] for person in old.people] + labels
        roster, strangers, same_person = self._study(
            known.front_end, np.concatenate(features), labels
        )
        is_supplied = known.strangers.owners == SUPPLIED
        supplied = roster.space.embed(old.space.features_of(known.strangers.vectors[is_supplied]))
        return replace(
            known,
            face_test=known.face_test.having_seen(stack),
            roster=roster,
            strangers=strangers.joined(Strangers.supplied(supplied, roster)),
            same_person=same_person,
            n_unlearnt=0,
        )

    def _test_faces(
        self, known: Knowledge, stack: Array, nearest: Floats, threshold: float, limit: float
    ) -> tuple[Floats, Array]:
        distances, is_face = super()._test_faces(known, stack, nearest, threshold, limit)
        # The fine band knows a face under light that makes it unlike every training crop.
        if self.threshold is None and self.face_threshold is None:
            is_face |= nearest <= threshold
        return distances, is_face

    def _restore_method(self, archive: Archive, shape: Shape) -> tuple[TwoBands, TwoBandSpace]:
        front_end = self._front_end(shape)
        whitenings = (
            Whitening.restore(archive.section(f"space/{band.name}"), part.stop - part.start)
            for band, part in zip(BANDS, front_end.columns, strict=True)
        )
        return front_end, TwoBandSpace(front_end.columns, tuple(whitenings))
