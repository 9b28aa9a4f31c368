"""What Eigenfaces and Fisherfaces share: a few basis images, and a face's coefficients in them."""

from __future__ import annotations

import math
from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pcaface import wavelet as wavelets
from pcaface._archive import Archive, State
from pcaface._arrays import Array, Floats
from pcaface.distance import sqeuclidean
from pcaface.linalg import product
from pcaface.pca.projection import project
from pcaface.recognition.features import unit_rows
from pcaface.recognition.labels import Indices
from pcaface.recognition.pixels import Shape
from pcaface.recognition.recognizer import Recognizer
from pcaface.recognition.regression import JITTER, Span, combination
from pcaface.recognition.same_person import same_person_distances
from pcaface.recognition.space import Rehearsal, Space
from pcaface.recognition.strangers import FOLDS
from pcaface.wavelet.axis import band_lengths
from pcaface.wavelet.banks import FilterBank, Wavelet
from pcaface.wavelet.transform import check_level

METRICS = ("euclidean", "cosine", "whitened_cosine")
RANDOM_POINTS = 500
WORTH_COMPRESSING = 2  # with this many pixels for each image, folds run faster in the images' span


class SmoothBand(NamedTuple):
    """The front end: the pixels themselves, or the LL band of a wavelet transform."""

    shape: Shape
    bank: FilterBank | None
    level: int

    @classmethod
    def of(cls, shape: Shape, wavelet: Wavelet | None, level: int) -> SmoothBand:
        check_level(level)
        return cls(shape, None if wavelet is None else wavelets.filter_bank(wavelet), int(level))

    @property
    def band_shape(self) -> tuple[int, ...]:
        if not self.bank:
            return self.shape
        n_taps = len(self.bank.dec_lo)
        return tuple(band_lengths(n, n_taps, "symmetric", self.level)[-1] for n in self.shape)

    def features(self, images: Array) -> Array:
        bands = wavelets.approximation(images, self.bank, self.level) if self.bank else images
        return bands.reshape(len(bands), bands.shape[1] * bands.shape[2])

    def pictures(self, rows: Floats) -> Floats:
        """Rows of features as images of the full size."""
        bands = rows.reshape(*rows.shape[:-1], *self.band_shape)
        if not self.bank:
            return bands.copy()
        return wavelets.expand(bands, self.bank, self.level, shape=self.shape)

    def state(self) -> State:
        return {"filters": np.array(self.bank) if self.bank else None, "level": self.level}


@dataclass(frozen=True)
class LinearSpace(Space):
    """Coefficients along `axes`, of which the first `skip` take no part in matching."""

    mean: Floats
    axes: Floats
    deviations: Floats  # of each coefficient over the training set
    variance_ratios: Floats
    metric: str
    skip: int = 0

    @classmethod
    def restore(cls, archive: Archive, width: int) -> LinearSpace:
        axes = archive.array("axes", np.float64, (None, width))
        space = cls(
            archive.array("mean", np.float64, (width,)),
            axes,
            archive.array("deviations", np.float64, (len(axes),)),
            archive.array("variance_ratios", np.float64, (len(axes),)),
            as_metric(archive.scalar("metric", str)),
            archive.scalar("skip", int),
        )
        archive.check(0 <= space.skip < len(axes), "skip leaves no components")
        archive.check((space.deviations > 0).all(), "a deviation is not positive")
        return space

    def state(self) -> State:
        return vars(self)

    @property
    def width(self) -> int:
        return len(self.axes) - self.skip

    def leading(self, count: int) -> LinearSpace:
        """The space that a fit for `count` components would give."""
        kept = slice(self.skip + count)
        return replace(
            self,
            axes=self.axes[kept],
            deviations=self.deviations[kept],
            variance_ratios=self.variance_ratios[kept],
        )

    def embed(self, features: Array) -> Floats:
        return project(features, self.mean, self.axes[self.skip :], None)

    def random_points(self, vectors: Array) -> Floats:
        """Points spread like the enrolled vectors. In few dimensions, many fall near one."""
        weights = np.random.default_rng(0).standard_normal((RANDOM_POINTS, len(vectors)))
        origin = vectors.mean(axis=0, keepdims=True)
        return np.asarray(origin + product(weights, vectors, b_origin=origin) / len(vectors) ** 0.5)

    def distances(self, probes: Array, vectors: Array) -> Floats:
        if self.metric == "euclidean":
            return np.sqrt(sqeuclidean(probes, vectors))
        scale = (
            self.deviations[self.skip :] if self.metric == "whitened_cosine" else self.deviations[0]
        )
        # For unit vectors 1 - cos is half the squared distance, which does not cancel near 0.
        return sqeuclidean(unit_rows(probes / scale), unit_rows(vectors / scale)) / 2


def as_metric(name: object) -> str:
    metric = name.replace("-", "_") if isinstance(name, str) else None
    if metric is None or metric not in METRICS:
        raise ValueError(f"metric must be one of {', '.join(METRICS)}, not {name!r}")
    return metric


class LinearRecognizer(Recognizer[LinearSpace]):
    """A recogniser whose subspace is spanned by pictures."""

    _depends_on_scale = True

    n_components: float | None
    wavelet: Wavelet | None
    level: int
    metric: str

    @abstractmethod
    def _learn_fold(
        self, features: Array, people: Indices, like: LinearSpace
    ) -> LinearSpace | None:
        """Fit part of the training set, with as many components as it allows; None if none."""

    def transform(self, images: ArrayLike) -> Floats:
        """The ``(n, n_components_)`` coefficients by which the images are matched."""
        known = self._known
        return known.embed(known.checked(images))

    @property
    def n_components_(self) -> int:
        """How many components are used for matching."""
        return self._method[1].width

    @property
    def mean_(self) -> Floats:
        """The mean of the pixels, or of the LL band, as one row."""
        return self._method[1].mean

    @property
    def components_(self) -> Floats:
        """The directions used for matching, as rows like `mean_`."""
        space = self._method[1]
        return space.axes[space.skip :]

    @property
    def mean_face_(self) -> Floats:
        """`mean_` as a picture of the full size."""
        return self._method[0].pictures(self.mean_)

    @property
    def _method(self) -> tuple[SmoothBand, LinearSpace]:
        known = self._known
        assert isinstance(known.front_end, SmoothBand)
        assert isinstance(known.roster.space, LinearSpace)
        return known.front_end, known.roster.space

    def _front_end(self, shape: Shape) -> SmoothBand:
        as_metric(self.metric)
        return SmoothBand.of(shape, self.wavelet, self.level)

    def _rehearse(
        self, space: LinearSpace, features: Array, vectors: Array, people: Indices, rows: Indices
    ) -> Rehearsal:
        """Fit without each fold of people, and carry their coefficients over to the true space.

        In the fold's space a hidden face is some combination of the other faces. The same
        combination of their true vectors is where it would lie as a stranger.
        """
        if features.shape[1] >= WORTH_COMPRESSING * len(features):
            features = Span(features).coordinates

        def learn(kept: Array, their_people: Indices) -> LinearSpace | None:
            varies = len(kept) > 1 and (kept != kept[0]).any()
            return self._learn_fold(kept, their_people, space) if varies else None

        done, strangers = [rows[:0]], [vectors[:0]]
        for fold in np.unique(people[rows] % FOLDS):
            kept, hidden = people % FOLDS != fold, rows[people[rows] % FOLDS == fold]
            if fold_space := learn(features[kept], people[kept]):
                others, probes = (
                    fold_space.embed(features[kept]),
                    fold_space.embed(features[hidden]),
                )
                weights = combination(others, probes, JITTER * np.sum(others**2))
                origin = vectors[kept].mean(axis=0, keepdims=True)
                strangers.append(origin + product(weights, vectors[kept], b_origin=origin))
                done.append(hidden)
        same_person = same_person_distances(learn, features, vectors, people)
        return Rehearsal(np.concatenate(done), np.concatenate(strangers), same_person)

    def _restore_method(self, archive: Archive, shape: Shape) -> tuple[SmoothBand, LinearSpace]:
        self._front_end(shape)
        saved = archive.section("front_end")
        filters: Any = saved.array("filters", np.float64, (4, None)) if "filters" in saved else None
        front_end = SmoothBand.of(shape, filters, saved.scalar("level", int))
        width = math.prod(front_end.band_shape)
        return front_end, LinearSpace.restore(archive.section("space"), width)

    def _saved_parameters(self) -> dict[str, Any]:
        parameters = self.get_params()
        if not isinstance(self.wavelet, str | None):
            parameters["wavelet"] = wavelets.filter_bank(self.wavelet)
        return parameters
