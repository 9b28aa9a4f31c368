"""The public behaviour that all recognisers share."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar, Generic, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from pcaface._archive import Archive, State
from pcaface._arrays import Array, Shape, as_count
from pcaface._estimator import Estimator
from pcaface.recognition.calibration import thresholds
from pcaface.recognition.calibration.thresholds import Calibration, FaceRule
from pcaface.recognition.labels import Label, Labels, as_label, as_labels
from pcaface.recognition.matches import KNOWN, Matches, decide
from pcaface.recognition.method import S
from pcaface.recognition.pixels import as_training_stack
from pcaface.recognition.state import FittedState, M

AnyRecognizer: TypeAlias = "Recognizer[Any, Any]"
Self = TypeVar("Self", bound=AnyRecognizer)


@dataclass(eq=False, repr=False, kw_only=True)
class Recognizer(Estimator, Generic[M, S]):
    """Base of `Eigenfaces`, `Fisherfaces` and `FaceRecognizer`.

    Images are an ``(n, height, width)`` stack, a list of 2-D arrays, one 2-D image, or flattened
    rows. Labels are strings or integers. Any number of threads may use one model at once.
    """

    false_accept_rate: float = 0.01
    threshold: float | None = None
    face_threshold: float | None = None
    image_shape: Shape | None = None

    _estimator_type = "classifier"
    _has_classic_rule: ClassVar[bool] = False  # two thresholds by hand, both on the one distance
    _fitted_state = cast("FittedState[Any, Any] | None", None)  # unannotated: not a parameter

    @abstractmethod
    def method_for(self, shape: Shape) -> M:
        """Check the parameters, and give the method that they describe for images of this shape."""

    def fit(self: Self, images: ArrayLike, labels: Labels) -> Self:
        """Learn the subspace, enrol these images and calibrate, forgetting everything earlier."""
        self._check_limits()
        stack = as_training_stack(images, labels, self.image_shape)
        method = self.method_for((stack.shape[1], stack.shape[2]))
        state: FittedState[Any, Any] = FittedState.fit(method, stack, as_labels(labels, len(stack)))
        self._adopt("_fitted_state", lambda _: state)
        return self

    def enroll(self: Self, images: ArrayLike, labels: Labels) -> Self:
        """Add images of new or known people. One label may stand for all the images.

        The thresholds follow the larger gallery. Eigenfaces and Fisherfaces keep their subspace,
        while FaceRecognizer learns its own anew as the gallery grows.
        """
        stack = self._fitted.checked(images)
        labels = as_labels(labels, len(stack))
        if not labels:
            return self
        return self._update(lambda state: state.enrolling(stack, labels))

    def remove(self: Self, label: Label) -> Self:
        """Delete a person's label and vectors.

        If they were in the training set, the subspace still reflects their images. Only a new
        `fit` without them erases that.
        """
        return self._update(lambda state: state.removing(as_label(label)))

    def calibrate(self: Self, strangers: ArrayLike) -> Self:
        """Set the threshold from faces of people who are not enrolled, replacing earlier ones."""
        stack = self._fitted.checked(strangers)
        return self._update(lambda state: state.calibrated_on(stack))

    def identify(self, images: ArrayLike, top: int = 5) -> Matches:
        """Call each image known, unknown or not a face, and list the `top` nearest people.

        Raises
        ------
        NotCalibratedError
            If the training set was too small to set a threshold from. It says what to supply.
        """
        state = self._fitted
        stack, enrolment = state.checked(images), state.enrolment
        distances, indices = enrolment.candidates(state.embed(stack), as_count(top, "top"))
        limits = self._calibration(state)
        nearest = distances[:, 0].copy()
        status, face_distances = decide(nearest, state.faceness.distances(stack), limits)
        assert limits.threshold is not None
        candidates = enrolment.label_array[enrolment.people[indices]]
        label = candidates[:, 0].astype(object)
        label[status != KNOWN] = None
        return Matches(
            status, label, nearest, face_distances, candidates, distances, indices,
            limits.threshold, limits.face_threshold, limits.source,
        )  # fmt: skip

    def predict(self, images: ArrayLike) -> Array:
        """The label of the nearest person, even for a stranger: `identify` can say "unknown"."""
        state = self._fitted
        _, indices = state.enrolment.candidates(state.embed(state.checked(images)), 1)
        return np.asarray(state.enrolment.label_array[state.enrolment.people[indices[:, 0]]])

    def score(self, images: ArrayLike, labels: Labels) -> float:
        """The share of images that `predict` labels rightly."""
        predicted = self.predict(images).tolist()
        if not predicted:
            raise ValueError("there are no images to score")
        pairs = zip(predicted, as_labels(labels, len(predicted)), strict=True)
        return sum(found == wanted for found, wanted in pairs) / len(predicted)

    @property
    def classes_(self) -> Array:
        """The distinct labels, sorted, with integers before strings."""
        enrolment = self._fitted.enrolment
        keys = [(isinstance(label, str), label) for label in enrolment.labels]
        return np.asarray(enrolment.label_array[sorted(range(len(keys)), key=keys.__getitem__)])

    @property
    def labels_(self) -> Array:
        """The label of each enrolled image, in order of enrolment."""
        enrolment = self._fitted.enrolment
        return np.asarray(enrolment.label_array[enrolment.people])

    @property
    def image_shape_(self) -> Shape:
        """The (height, width) that every image must have."""
        return self._fitted.method.shape

    @property
    def n_features_in_(self) -> int:
        return self.image_shape_[0] * self.image_shape_[1]

    @property
    def calibration_(self) -> Calibration:
        """Both thresholds, what set them, and the distances behind them."""
        return self._calibration(self._fitted)

    @property
    def threshold_(self) -> float | None:
        """The recognition threshold in use, or None if none can be set."""
        return self.calibration_.threshold

    @property
    def face_threshold_(self) -> float:
        """The face threshold in use."""
        return self.calibration_.face_threshold

    def _calibration(self, state: FittedState[M, S]) -> Calibration:
        self._check_limits()
        evidence = state.evidence
        threshold, source = thresholds.recognition_threshold(evidence, self.false_accept_rate)
        strangers = evidence.supplied if source == "strangers" else evidence.held_out
        if self.threshold is not None:
            threshold, source = float(self.threshold), "manual"
        limit = state.faceness.threshold if self.face_threshold is None else self.face_threshold
        samples = strangers.copy(), state.genuine.copy(), state.faceness.unseen.copy()
        by_hand = self.threshold is not None, self.face_threshold is not None
        rule: FaceRule = "distance" if self._has_classic_rule and all(by_hand) else "faceness"
        if state.method.match_proves_face and not any(by_hand):
            rule = "faceness_or_match"
        return Calibration(source, threshold, float(limit), *samples, rule)

    def _check_limits(self) -> None:
        rate: object = self.false_accept_rate
        if not isinstance(rate, Real) or not 0 < float(rate) < 1:
            raise ValueError(f"false_accept_rate must lie between 0 and 1, not {rate!r}")
        for name in "threshold", "face_threshold":
            limit = getattr(self, name)
            if limit is not None and not (isinstance(limit, Real) and float(limit) >= 0):
                raise ValueError(f"{name} must be a distance of 0 or more, or None, not {limit!r}")
        near, far = self.threshold, self.face_threshold
        if self._has_classic_rule and near is not None and far is not None and near > far:
            raise ValueError(f"threshold={near} must not exceed face_threshold={far}")

    def _update(self: Self, change: Callable[[FittedState[M, S]], FittedState[M, S]]) -> Self:
        self._require_fitted()
        self._adopt("_fitted_state", change)
        return self

    @property
    def _fitted(self) -> FittedState[M, S]:
        self._require_fitted()
        assert self._fitted_state
        return self._fitted_state

    def __sklearn_is_fitted__(self) -> bool:
        return self._fitted_state is not None

    def _state(self) -> State:
        return self._fitted.state()

    def _restore(self, archive: Archive) -> None:
        self._check_limits()
        height, width = archive.shape("image_shape", 2)
        if isinstance(self.image_shape, list):  # the file has no tuples
            self.image_shape = tuple(self.image_shape)
        self._fitted_state = FittedState.restore(archive, self.method_for((height, width)))
