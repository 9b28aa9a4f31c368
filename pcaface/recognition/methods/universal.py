"""What `FaceRecognizer` does with human faces: compare them in the universal face space.

The distance of two faces is 1 less their likeness, with four corrections.

likeness
    The cosine of their identity coordinates, once the gallery has shrunk the directions in which
    its own people's pictures vary.
shared conditions
    Strangers look more alike under one lamp, camera or frame. So part of the cosine of their
    condition coordinates is taken off.
shared strangeness
    Faces unlike all that the space was learnt from lie far out, and in much the same direction.
    An offset that lengthens two vectors from the typical 1 to r adds 1 - 1 / r^2 to their cosine.
    Part of that is taken off too, by the probe's r. Where both faces lie very far out, as when an
    oval mask cuts into each, more is.
handicap
    The threshold suits the gallery's usual pictures. Someone whose pictures agree much better than
    that had a clearer camera, which also shows their look-alikes more clearly. They are moved away.
texture
    Harsh light defeats alignment, but tight crops that were cut alike need none. For those, the
    distance shrinks as the cosine of their fine bands, taken as given, rises above chance.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pcaface._archive import Archive, State
from pcaface._arrays import Array, Floats, Indices, Shape, batches
from pcaface.linalg import dot_products
from pcaface.recognition import sightings
from pcaface.recognition.calibration.faceness import SURE, FinderFaceness
from pcaface.recognition.calibration.genuine import by_refitting, distinct_rows, genuine_distances
from pcaface.recognition.face_space import CONDITIONS, IDENTITY, N_COORDINATES
from pcaface.recognition.features.borders import unframed_texture
from pcaface.recognition.features.vectors import lengths, unit_rows
from pcaface.recognition.labels import as_labels, people_by_count, person_means
from pcaface.recognition.method import HeldOutScores, Method, Samples, Subspace
from pcaface.recognition.subjects import choose_subjects
from pcaface.recognition.whitening import Shrinkage, Whitening

# The columns of features and of vectors, after the coordinates
LENGTH = N_COORDINATES  # that the identity coordinates had
HANDICAP = LENGTH + 1  # added to the distance; only a centre has one
TEXTURE = slice(HANDICAP + 1, None)

ROWS_AT_ONCE = 128  # their features stay in the cache
NEAR_COPY = math.sqrt(2 * (1 - 0.9))  # the distance of unit vectors with a cosine of 0.9
TEXTURE_SHRINKAGE = Shrinkage(between=0.3, ridge=0.5)
USUAL_SPREAD = 0.1  # by which the coherence of one camera's people exceeds its median
UNMEASURED_COHERENCE = 0.42  # one picture cannot tell, so it is taken to be a clear one
VERY_STRANGE = 0.5  # the offset is then as long as the face's own part
CUT_ALIKE = 0.2  # one person's textures have a higher cosine if the crops are in register
CHANCE, UNPROVEN_CHANCE = 0.05, 0.12  # the latter if nobody has two pictures to show that they are


class Weights(NamedTuple):
    """The defaults are the product's. `bench.ablation` switches them off one by one."""

    conditions: float = 0.12
    strangeness: float = 0.5
    handicap: float = 0.45
    texture: float = 4
    ridge: float = 0.7  # of the gallery's whitening
    between: float = 0.1  # the scatter that each person's mean adds to it


WEIGHTS = Weights()

# With one person enrolled, the similarity that 1% of strangers reach is the sum of a floor...
IMPOSTOR_FLOOR, TEXTURE_FLOOR = 0.05, 0.15
MATCH_SHARE = 0.31  # ...this share of a true match's, as clear pictures show look-alikes too...
STRANGENESS_SHARE = 0.6  # ...and this of the gallery's strangeness, until it has its own evidence
WILD_MATCH, CLEAR_MATCH = 0.2, 0.46  # true matches between news photos, and within one sitting
TAIL_SLOPE = 0.024  # the similarity that e times fewer strangers reach is this much higher


@dataclass(frozen=True)
class UniversalSubspace(Subspace):
    dtype = np.float32
    centre_weight = 0.7  # the centre averages out noise; the single image keeps a rare pose

    identity: Whitening
    texture: Whitening | None
    chance: float  # a smaller cosine of textures is no evidence
    strangeness: float  # of the usual enrolled face
    coherence: float | None  # of the usual person's identity coordinates, if anyone has two
    weights: Weights

    @property
    def width(self) -> int:
        return TEXTURE.start + (self.texture.axes.shape[1] if self.texture else 0)

    def embed(self, features: Array) -> Array:
        vectors = features[:, : self.width].astype(self.dtype)
        for rows in batches(len(vectors), 1, ROWS_AT_ONCE):
            for whitening, part in self.whitened_parts:
                vectors[rows, part] = unit_rows(whitening.apply(vectors[rows, part]))
        return vectors

    @property
    def whitened_parts(self) -> list[tuple[Whitening, slice]]:
        return [(self.identity, IDENTITY), *([(self.texture, TEXTURE)] if self.texture else [])]

    def are_blank(self, vectors: Array) -> Array:
        return np.asarray(~vectors.any(axis=1))

    def centres(self, vectors: Array, people: Indices) -> Array:
        distinct = distinct_rows(vectors[:, IDENTITY], people, NEAR_COPY)
        centres = person_means(vectors[distinct], people[distinct])
        for _, part in self.whitened_parts:
            centres[:, part] = unit_rows(centres[:, part])
        if self.coherence is not None:
            raw = unit_rows(self.identity.inverse().apply(vectors[distinct, IDENTITY]))
            own = np.nan_to_num(_coherences(raw, people[distinct]), nan=UNMEASURED_COHERENCE)
            excess = own - self.coherence - USUAL_SPREAD
            centres[:, HANDICAP] = self.weights.handicap * excess.clip(0) / self.centre_weight
        return centres.astype(self.dtype)

    def distances(self, probes: Array, vectors: Array) -> Floats:
        weighed = probes[:, : TEXTURE.start] * self._column_weights
        weighed[:, HANDICAP] = 1
        distances = dot_products(weighed, vectors[:, : TEXTURE.start])
        own = strangeness(probes[:, LENGTH, None])
        distances += 1 + self.weights.strangeness * own
        if (own > VERY_STRANGE).any():
            shared = np.minimum(own, strangeness(vectors[:, LENGTH]))
            distances += 2 * self.weights.strangeness * np.maximum(shared - VERY_STRANGE, 0)
        if self.texture:
            beyond_chance = dot_products(probes[:, TEXTURE], vectors[:, TEXTURE]) - self.chance
            distances *= np.exp(-self.weights.texture * np.maximum(beyond_chance, 0))
        return np.asarray(np.maximum(distances, 0, out=distances))

    @cached_property
    def _column_weights(self) -> Array:
        """With these, one inner product gives both cosines their signs and shares."""
        weights = np.zeros(TEXTURE.start, self.dtype)
        weights[IDENTITY], weights[CONDITIONS] = -1, self.weights.conditions
        return weights

    def prior_threshold(self, rate: float, n_people: int, genuine: Floats, doubt: float) -> float:
        unmeasured = WILD_MATCH + doubt * (CLEAR_MATCH - WILD_MATCH)
        match = max(1 - float(np.median(genuine)), 0) if len(genuine) else unmeasured
        floor = TEXTURE_FLOOR if self.texture else IMPOSTOR_FLOOR
        reached = floor + MATCH_SHARE * match + doubt * STRANGENESS_SHARE * self.strangeness
        return 1 - reached - TAIL_SLOPE * math.log(0.01 * max(n_people, 1) / rate)


def _coherences(units: Array, people: Indices) -> Floats:
    """For each person, the mean cosine of two of their rows, or NaN if they have only one."""
    coherences = np.full(np.count_nonzero(np.bincount(people)), np.nan)
    for places, own in people_by_count(people):
        if (count := own.shape[1]) > 1:
            squares = lengths(units[own].sum(axis=1, dtype=float)) ** 2
            coherences[places] = (squares / count - 1) / (count - 1)
    return coherences


def _usual(values: Floats) -> float | None:
    measured = values[~np.isnan(values)]
    return float(np.median(measured)) if len(measured) else None


def strangeness(lengths: Array) -> Floats:
    """The cosine that an offset in common would give to vectors that it has made this long."""
    return np.asarray(1 - 1 / np.maximum(lengths.astype(float), 1) ** 2)


@dataclass(frozen=True)
class UniversalMethod(Method[UniversalSubspace]):
    """Its stacks are sightings."""

    usual_size: Shape
    uses_texture: bool  # only if the gallery is of tight crops
    weights: Weights = WEIGHTS

    depends_on_scale = False
    match_proves_face = True
    finds_faces = True
    relearns = True

    @property
    def shape(self) -> Shape:
        return self.usual_size

    def read(self, images: Any) -> Array:
        return sightings.sight_main(sightings.as_pictures(images, self.shape))

    def read_files(self, paths: Sequence[Path], labelled: bool) -> list[Array]:
        return sightings.sight(paths, "subjects" if labelled else "main")

    def read_subjects(self, images: Any, labels: Any, earlier: Any) -> tuple[Array, Array]:
        candidates = sightings.sight_each(sightings.as_pictures(images, self.shape), "subjects")
        stack, is_empty = choose_subjects(candidates, as_labels(labels, len(candidates)), earlier)
        return sightings.without_backgrounds(stack), is_empty

    def read_strangers(self, images: Any) -> Array:
        stack = self.read(images)
        return sightings.without_backgrounds(stack[stack["score"] > SURE])

    def boxes(self, stack: Array) -> Indices:
        return stack["box"].astype(np.intp)

    def features(self, stack: Array) -> Array:
        texture_width = math.prod(sightings.thumbnail_shape(self.shape)) * self.uses_texture
        features = np.zeros((len(stack), TEXTURE.start + texture_width), np.float32)
        features[:, :N_COORDINATES] = stack["coordinates"]
        for rows in batches(len(stack), 1, ROWS_AT_ONCE):
            identity = features[rows, IDENTITY].astype(float)
            features[rows, LENGTH] = lengths(identity)
            features[rows, IDENTITY] = unit_rows(identity)
            if self.uses_texture:  # only tight crops keep a thumbnail, so only faces match
                thumbnails = sightings.thumbnails(stack[rows], self.shape)
                features[rows, TEXTURE] = unframed_texture(thumbnails)
        return features

    def embed(self, subspace: UniversalSubspace, stack: Array) -> Array:
        needed = replace(self, uses_texture=subspace.texture is not None)
        return subspace.embed(needed.features(stack))

    def fit(self, features: Array, people: Indices) -> UniversalSubspace:
        identity, texture = self._shrinkages(people)
        distinct = self.distinct(features, people)
        in_register = _usual(_coherences(features[:, TEXTURE], people))
        is_of_use = self.uses_texture and (in_register is None or in_register > CUT_ALIKE)
        return UniversalSubspace(
            Whitening.fit(features[:, IDENTITY], people, identity),
            Whitening.fit(features[:, TEXTURE], people, texture) if is_of_use else None,
            UNPROVEN_CHANCE if in_register is None else CHANCE,
            _usual(strangeness(features[:, LENGTH])) or 0,
            _usual(_coherences(features[distinct, IDENTITY], people[distinct])),
            self.weights,
        )

    refit = fit

    def blank(self) -> UniversalSubspace:
        return self.fit(self.features(np.zeros(0, sightings.SIGHTING)), np.zeros(0, np.intp))

    def distinct(self, features: Array, people: Indices) -> Indices:
        return distinct_rows(features[:, IDENTITY], people, NEAR_COPY)

    def cross_validate(
        self, subspace: UniversalSubspace, features: Array, vectors: Array, people: Indices,
        rows: Samples,
    ) -> HeldOutScores:  # fmt: skip
        impostors = vectors[rows.impostors]
        parts = zip(subspace.whitened_parts, self._shrinkages(people), strict=False)
        for (whitening, part), shrinkage in parts:
            impostors[:, part] = whitening.as_unseen(
                features[:, part], people, rows.impostors, shrinkage
            )
        genuine = genuine_distances(by_refitting(self.fit, features, people), people, rows.distinct)
        return HeldOutScores(rows.impostors, impostors, genuine)

    def _shrinkages(self, people: Indices) -> tuple[Shrinkage, Shrinkage]:
        """Each person's mean counts alike, so that the scale suits `prior_threshold`."""
        people_per_image = len(np.unique(people)) / max(len(people), 1)
        return Shrinkage(
            self.weights.between * people_per_image, self.weights.ridge
        ), TEXTURE_SHRINKAGE

    def fit_faceness(self, stack: Array, people: Indices) -> FinderFaceness:
        return FinderFaceness()

    def state(self) -> State:
        return {"subjects": "tight faces" if self.uses_texture else "faces"}

    def stack_state(self, stack: Array) -> State:
        return sightings.saved(stack)

    def restore_stack(self, archive: Archive) -> Array:
        return sightings.restored(archive)
