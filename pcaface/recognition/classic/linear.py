"""What Eigenfaces and Fisherfaces share: a few basis images, and a face's coefficients in them."""

import math
from abc import abstractmethod
from copy import copy
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import pcaface.wavelet as wavelets
from pcaface._archive import Archive, State
from pcaface._arrays import Array, Floats, Indices, Shape, as_shape, read_only
from pcaface._tables import TableOutput
from pcaface.detection.crops import aligned_crops
from pcaface.detection.faces import CROP_SIDE
from pcaface.distance import sqeuclidean
from pcaface.images.pictures import as_pictures
from pcaface.linalg import JacobiResult, product, summarise
from pcaface.pca.basis import as_wanted
from pcaface.pca.projection import project
from pcaface.recognition.classic.genuine import (
    NEAR_COPY,
    Fold,
    Hide,
    by_refitting,
    distinct_rows,
    genuine_distances,
)
from pcaface.recognition.classic.impostors import FOLDS
from pcaface.recognition.classic.method import EuclideanSubspace, HeldOutScores, Method, Samples
from pcaface.recognition.classic.pixels import PixelRange, as_training_stack
from pcaface.recognition.classic.regression import JITTER, Span, combination
from pcaface.recognition.classic.smooth_band import SmoothBand
from pcaface.recognition.classic.state import ClassicState
from pcaface.recognition.features.vectors import lengths, unit_rows
from pcaface.recognition.labels import Labels
from pcaface.recognition.recognizer import Recognizer, takes_x_and_y
from pcaface.wavelet.banks import Wavelet

METRICS = ("euclidean", "cosine", "whitened_cosine")
ALL = "all"  # n_components=None, in a file
RANDOM_POINTS = 500
WORTH_COMPRESSING = 2  # with this many pixels for each image, folds run faster in the images' span


@dataclass(frozen=True)
class LinearSubspace(EuclideanSubspace):
    """Coefficients along `axes`, of which the first `skip` take no part in matching."""

    mean: Floats
    axes: Floats
    deviations: Floats  # of each coefficient over the training set
    variance_ratios: Floats
    metric: str
    skip: int = 0
    convergence: JacobiResult | None = None

    @classmethod
    def restore(cls, archive: Archive, width: int) -> LinearSubspace:
        axes = archive.array("axes", np.float64, (None, width))
        subspace = cls(
            archive.array("mean", np.float64, (width,)),
            axes,
            archive.array("deviations", np.float64, (len(axes),)),
            archive.array("variance_ratios", np.float64, (len(axes),)),
            as_metric(archive.scalar("metric", str)),
            archive.scalar("skip", int),
            _saved_convergence(archive.section("jacobi")) if "jacobi" in archive else None,
        )
        archive.check(0 <= subspace.skip < len(axes), "skip leaves no components")
        archive.check((subspace.deviations > 0).all(), "a deviation is not positive")
        return subspace

    def state(self) -> State:
        return {
            "mean": self.mean,
            "axes": self.axes,
            "deviations": self.deviations,
            "variance_ratios": self.variance_ratios,
            "metric": self.metric,
            "skip": self.skip,
            "jacobi": self.convergence._asdict() if self.convergence else None,
        }

    @property
    def width(self) -> int:
        return len(self.axes) - self.skip

    def leading(self, count: int) -> LinearSubspace:
        """The subspace that a fit for `count` components would give."""
        kept = slice(self.skip + count)
        return replace(
            self,
            axes=self.axes[kept],
            deviations=self.deviations[kept],
            variance_ratios=self.variance_ratios[kept],
        )

    def embed(self, features: Array) -> Floats:
        return project(features, self.mean, self.axes[self.skip :], None)

    def greatest_distance(self, pixels: PixelRange | None) -> float:
        if self.metric != "euclidean":
            return 2
        if pixels is None:
            return math.inf
        # An LL band is at most as long as its picture, but its entries are larger than pixels.
        peak = max(pixels.high - pixels.low, float(np.abs(self.mean).max()) * 2)
        return peak * math.sqrt(len(self.mean)) * float(lengths(self.axes).max())

    def random_points(self, vectors: Array) -> Floats:
        """Points spread like the enrolled vectors. In few dimensions, many fall near one."""
        weights = np.random.default_rng(0).standard_normal((RANDOM_POINTS, len(vectors)))
        origin = vectors.mean(axis=0, keepdims=True)
        return np.asarray(origin + product(weights, vectors, b_origin=origin) / len(vectors) ** 0.5)

    def as_points(self, vectors: Array) -> Array:
        if self.metric == "euclidean":
            return vectors
        is_whitened = self.metric == "whitened_cosine"
        return unit_rows(vectors / self.deviations[slice(self.skip, None) if is_whitened else 0])

    def from_squares(self, squares: Floats) -> Floats:
        # For unit vectors 1 - cos is half the squared distance, which does not cancel near 0.
        return np.sqrt(squares) if self.metric == "euclidean" else squares / 2


def _saved_convergence(archive: Archive) -> JacobiResult:
    values = archive.array("eigenvalues", np.float64, (None,))
    rotations = archive.array("rotations", np.int64, (None,))
    return JacobiResult(
        values,
        archive.array("eigenvectors", np.float64, (len(values), len(values))),
        archive.array("off_norms", np.float64, (len(rotations) + 1,)),
        rotations,
        archive.scalar("converged", bool),
    )


def varies(rows: Array) -> bool:
    return any((row != rows[0]).any() for row in rows[1:])


def as_metric(name: object) -> str:
    metric = name.replace("-", "_") if isinstance(name, str) else None
    if metric is None or metric not in METRICS:
        raise ValueError(f"metric must be one of {', '.join(METRICS)}, not {name!r}")
    return metric


@dataclass(frozen=True)
class LinearMethod(Method[LinearSubspace]):
    """A method whose subspace is spanned by pictures."""

    band: SmoothBand
    n_components: int | float | None
    metric: str

    @property
    def shape(self) -> Shape:
        return self.band.shape

    def features(self, stack: Array) -> Array:
        return self.band.features(stack)

    def refit(self, features: Array, people: Indices) -> LinearSubspace | None:
        method = self
        if isinstance(self.n_components, int):
            most = max(self.most_components(features, people), 1)
            method = replace(self, n_components=min(self.n_components, most))
        try:
            return method.fit(features, people)
        except ValueError:  # too few images or people, or no variation among them
            return None

    def blank(self) -> LinearSubspace:
        width = math.prod(self.band.band_shape)
        brightness = np.full((1, width), width**-0.5)
        return LinearSubspace(np.zeros(width), brightness, np.ones(1), np.zeros(1), self.metric)

    def distinct(self, features: Array, people: Indices) -> Indices:
        sample = features[:: max(len(features) // RANDOM_POINTS, 1)]
        scale = 1.0 if sample.dtype == np.uint8 else float(np.abs(sample).max()) or 1.0
        sample = sample if scale == 1 else sample / scale  # squares of huge pixels would overflow
        mean = summarise(sample, None, "images")[0] / len(sample)
        apart = scale * np.sqrt(2 * sqeuclidean(mean[None], sample).mean())
        return distinct_rows(features, people, NEAR_COPY * apart)

    @abstractmethod
    def most_components(self, features: Array, people: Indices) -> int: ...

    @abstractmethod
    def fit_fold(
        self, features: Array, people: Indices, like: LinearSubspace
    ) -> LinearSubspace | None:
        """Fit part of the training set, with as many components as it allows; None if none."""

    def cross_validate(
        self,
        subspace: LinearSubspace,
        features: Array,
        vectors: Array,
        people: Indices,
        rows: Samples,
    ) -> HeldOutScores:
        """Fit without each fold of people, and carry their coefficients over to the true one.

        In the fold's subspace a hidden face is some combination of the other faces. The same
        combination of their true vectors is where it would lie as an impostor.
        """
        hide, wanted = self.hiding(subspace, features, vectors, people), rows.impostors
        done, impostors = [wanted[:0]], [vectors[:0]]
        for number in np.unique(people[wanted] % FOLDS):
            is_hidden = people % FOLDS == number
            kept, hidden = np.flatnonzero(~is_hidden), wanted[is_hidden[wanted]]
            if fold := hide(kept, hidden):
                impostors.append(self.carried_over(fold, vectors[kept]))
                done.append(hidden)
        genuine = genuine_distances(hide, people, rows.distinct)
        return HeldOutScores(np.concatenate(done), np.concatenate(impostors), genuine)

    def hiding(
        self, subspace: LinearSubspace, features: Array, vectors: Array, people: Indices
    ) -> Hide:
        if features.shape[1] >= WORTH_COMPRESSING * len(features):
            features = Span(features).coordinates

        def fit_fold(kept: Array, their_people: Indices) -> LinearSubspace | None:
            return self.fit_fold(kept, their_people, subspace) if varies(kept) else None

        return by_refitting(fit_fold, features, people)

    def carried_over(self, fold: Fold, vectors: Array) -> Floats:
        """The fold's hidden faces, as combinations of the true `vectors` of its kept ones."""
        weights = combination(fold.kept, fold.hidden, JITTER * np.sum(fold.kept**2))
        origin = vectors.mean(axis=0, keepdims=True)
        return np.asarray(origin + product(weights, vectors, b_origin=origin))

    def state(self) -> State:
        """The settings of the fit, which a removal repeats even if the parameters have changed."""
        _, bank, level = self.band
        settings = self.settings()
        return {"filters": np.array(bank) if bank else None, "level": level, "settings": settings}

    def settings(self) -> dict[str, Any]:
        """Under the names of the recogniser's parameters."""
        return {"n_components": self.n_components or ALL, "metric": self.metric}

    def restore_subspace(self, archive: Archive) -> LinearSubspace:
        return LinearSubspace.restore(archive, math.prod(self.band.band_shape))


@dataclass(eq=False, repr=False)
class LinearRecognizer(Recognizer[ClassicState[LinearMethod, LinearSubspace]], TableOutput):
    """The parameters and attributes that `Eigenfaces` and `Fisherfaces` share."""

    n_components: float | None = None
    _: KW_ONLY
    wavelet: Wavelet | None = None
    level: int = 1
    metric: str = "euclidean"
    crop: bool = False

    @abstractmethod
    def _method_for(self, shape: Shape) -> LinearMethod:
        """Check the parameters, and give the method that they describe for images of this shape."""

    def _read_training_set(self, images: Any, labels: Labels) -> tuple[LinearMethod, Array]:
        if self.crop:
            shape = as_shape(self.image_shape or (CROP_SIDE, CROP_SIDE), "image_shape")
            images = aligned_crops(as_pictures(images), shape)
        stack = as_training_stack(images, labels, self.image_shape)
        return self._method_for((stack.shape[1], stack.shape[2])), stack

    def _input(self, images: Any, shape: Shape) -> Any:
        return aligned_crops(as_pictures(images), shape) if self.crop else images

    def _saved_method(self, archive: Archive, shape: Shape) -> LinearMethod:
        saved = archive.section("front_end")
        filters: Any = saved.array("filters", np.float64, (4, None)) if "filters" in saved else None
        band, fitted = SmoothBand.of(shape, filters, saved.scalar("level", int)), copy(self)
        for name in self._method_for(shape).settings():
            value = archive.entries.get(f"front_end/settings/{name}")
            archive.check(value is not None, f"the setting {name} is missing")
            setattr(fitted, name, None if value == ALL else value)
        return replace(fitted._method_for(shape), band=band)

    def transform(self, images: ArrayLike) -> Floats:
        """The coefficients by which the images are matched.

        Parameters
        ----------
        images : pictures
            In any form that `fit` takes.

        Returns
        -------
        (n, n_components_) array of float64
            Or a frame, after `set_output`.
        """
        state = self._fitted
        coefficients: Floats = self._as_output(state.embed(self._probes(state, images)), images)
        return coefficients

    @takes_x_and_y
    def fit_transform(self, images: Any, labels: Labels) -> Floats:
        """`fit`, then `transform`.

        Parameters
        ----------
        images, labels
            As for `fit`.

        Returns
        -------
        (n, n_components_) array of float64
        """
        return self.fit(images, labels).transform(images)

    def get_feature_names_out(self, input_features: object = None) -> Array:
        """Names for the coefficients, as scikit-learn gives them.

        Parameters
        ----------
        input_features : ignored
            For scikit-learn's pipelines.

        Returns
        -------
        array of shape (n_components_,)
            "eigenfaces0" or "fisherfaces0", and so on.
        """
        return np.array([f"{self._kind().lower()}{i}" for i in range(self.n_components_)], object)

    @property
    def n_components_(self) -> int:
        """How many components are used for matching."""
        return self._fitted.subspace.width

    @property
    def mean_(self) -> Floats:
        """The mean of the pixels, or of the LL band, as one row."""
        return read_only(self._fitted.subspace.mean)

    @property
    def components_(self) -> Floats:
        """The directions used for matching, as rows like `mean_`."""
        subspace = self._fitted.subspace
        return read_only(subspace.axes[subspace.skip :])

    @property
    def mean_face_(self) -> Floats:
        """`mean_` as a picture of the full size."""
        return self._fitted.method.band.pictures(self.mean_)

    def _settings(self, shape: Shape) -> tuple[SmoothBand, int | float | None, str]:
        """The fields of `LinearMethod`."""
        band = SmoothBand.of(shape, self.wavelet, self.level)
        return band, as_wanted(self.n_components), as_metric(self.metric)

    def _saved_parameters(self) -> dict[str, Any]:
        parameters = self.get_params()
        if not isinstance(self.wavelet, str | None):
            parameters["wavelet"] = wavelets.filter_bank(self.wavelet)
        return parameters
