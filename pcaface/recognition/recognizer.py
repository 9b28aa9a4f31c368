"""The public behaviour that all recognisers share."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from pcaface._archive import Archive, State
from pcaface._arrays import Array, Floats
from pcaface._estimator import Estimator
from pcaface.recognition import thresholds
from pcaface.recognition.face_test import FaceTest
from pcaface.recognition.knowledge import Knowledge
from pcaface.recognition.labels import Indices, Label, Labels, as_label, as_labels, number_people
from pcaface.recognition.matches import KNOWN, NOT_FACE, UNKNOWN, Matches
from pcaface.recognition.pixels import PixelRange, Shape, as_training_stack
from pcaface.recognition.roster import Roster
from pcaface.recognition.space import FrontEnd, Rehearsal, Space
from pcaface.recognition.strangers import Strangers, sample_rows
from pcaface.recognition.thresholds import Calibration, NotCalibratedError

Self = TypeVar("Self", bound="Recognizer[Any]")
Learnt = TypeVar("Learnt", bound=Space)


class Recognizer(Estimator, Generic[Learnt]):
    """Base of `Eigenfaces`, `Fisherfaces` and `FaceRecognizer`.

    Images are an ``(n, height, width)`` stack, a list of 2-D arrays, one 2-D image, or flattened
    rows. Labels are strings or integers. Any number of threads may use one model at once.
    """

    _estimator_type = "classifier"
    _depends_on_scale: ClassVar[bool]
    _knowledge: Knowledge | None = None

    false_accept_rate: float
    threshold: float | None
    face_threshold: float | None
    image_shape: Shape | None

    @abstractmethod
    def _front_end(self, shape: Shape) -> FrontEnd:
        """Check the method's own parameters, and give its features for images of this shape."""

    @abstractmethod
    def _learn(self, front_end: Any, features: Array, people: Indices) -> Learnt:
        """Fit the subspace."""

    @abstractmethod
    def _rehearse(
        self, space: Learnt, features: Array, vectors: Array, people: Indices, rows: Indices
    ) -> Rehearsal:
        """Turn these rows into strangers, as far as the training set allows."""

    @abstractmethod
    def _restore_method(self, archive: Archive, shape: Shape) -> tuple[FrontEnd, Learnt]: ...

    def fit(self: Self, images: ArrayLike, labels: Labels) -> Self:
        """Learn the subspace, enrol these images and calibrate, forgetting everything earlier."""
        self._check_limits()
        stack = as_training_stack(images, labels, self.image_shape)
        shape = (stack.shape[1], stack.shape[2])
        labels = as_labels(labels, len(stack))
        front_end = self._front_end(shape)
        roster, strangers, same_person = self._study(front_end, front_end.features(stack), labels)
        pixel_range = PixelRange.of(stack) if self._depends_on_scale else None
        face_test = FaceTest.learn(stack, roster.people)
        knowledge = Knowledge(
            shape, pixel_range, front_end, face_test, roster, strangers, same_person
        )
        self._adopt("_knowledge", lambda _: knowledge)
        return self

    def enroll(self: Self, images: ArrayLike, labels: Labels) -> Self:
        """Add images of new or known people. One label may stand for all the images.

        The thresholds follow the larger gallery. Eigenfaces and Fisherfaces keep their subspace,
        while FaceRecognizer learns its own anew as the gallery grows.
        """
        stack = self._known.checked(images)
        labels = as_labels(labels, len(stack))
        if not labels:
            return self
        return self._update(lambda known: self._enrolling(known, stack, labels))

    def remove(self: Self, label: Label) -> Self:
        """Delete a person's label and vectors.

        If they were in the training set, the subspace still reflects their images. Only a new
        `fit` without them erases that.
        """
        return self._update(lambda known: known.removing(as_label(label)))

    def calibrate(self: Self, strangers: ArrayLike) -> Self:
        """Set the threshold from faces of people who are not enrolled, replacing earlier ones."""
        stack = self._known.checked(strangers)
        return self._update(lambda known: known.calibrated_on(stack))

    def identify(self, images: ArrayLike, top: int = 5) -> Matches:
        """Call each image known, unknown or not a face, and list the `top` nearest people.

        Raises
        ------
        NotCalibratedError
            If the training set was too small to set a threshold from. It says what to supply.
        """
        if not isinstance(top, Integral) or top < 1:
            raise ValueError(f"top must be a positive integer, not {top!r}")
        known = self._known
        stack = known.checked(images)
        distances, indices = known.roster.candidates(known.embed(stack), top)
        source, threshold, face_threshold, *_ = self._calibration(known)
        if threshold is None:
            raise NotCalibratedError(
                "these images set no threshold that keeps strangers out. Supply more people "
                f"({thresholds.ENOUGH_PEOPLE} are enough) or several different images of each, or "
                "call calibrate(strangers) with faces of other people, or set threshold by hand. "
                "predict gives the nearest person without a threshold"
            )
        nearest = distances[:, 0].copy()
        face_distances, is_face = self._test_faces(known, stack, nearest, threshold, face_threshold)
        status = np.where(is_face, np.where(nearest <= threshold, KNOWN, UNKNOWN), NOT_FACE)
        candidates = known.roster.label_array[known.roster.people[indices]]
        label = candidates[:, 0].astype(object)
        label[status != KNOWN] = None
        return Matches(
            status, label, nearest, face_distances, candidates, distances, indices,
            threshold, face_threshold, source,
        )  # fmt: skip

    def predict(self, images: ArrayLike) -> Array:
        """The label of the nearest person, even for a stranger: `identify` can say "unknown"."""
        known = self._known
        _, indices = known.roster.candidates(known.embed(known.checked(images)), 1)
        return np.asarray(known.roster.label_array[known.roster.people[indices[:, 0]]])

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
        roster = self._known.roster
        keys = [(isinstance(label, str), label) for label in roster.labels]
        return np.asarray(roster.label_array[sorted(range(len(keys)), key=keys.__getitem__)])

    @property
    def labels_(self) -> Array:
        """The label of each enrolled image, in order of enrolment."""
        roster = self._known.roster
        return np.asarray(roster.label_array[roster.people])

    @property
    def image_shape_(self) -> Shape:
        """The (height, width) that every image must have."""
        return self._known.image_shape

    @property
    def n_features_in_(self) -> int:
        return self.image_shape_[0] * self.image_shape_[1]

    @property
    def calibration_(self) -> Calibration:
        """Both thresholds, what set them, and the distances behind them."""
        return self._calibration(self._known)

    @property
    def threshold_(self) -> float | None:
        """The recognition threshold in use, or None if none can be set."""
        return self.calibration_.threshold

    @property
    def face_threshold_(self) -> float:
        """The face threshold in use."""
        return self.calibration_.face_threshold

    def _study(
        self, front_end: FrontEnd, features: Array, labels: list[Label]
    ) -> tuple[Roster, Strangers, Floats]:
        """Learn the subspace, enrol the features in it, and gather what calibration needs."""
        _, people = number_people(labels)
        space = self._learn(front_end, features, people)
        roster = Roster.of(space, space.embed(features), labels)
        wanted = sample_rows(people, owners=people[:0])
        rows, vectors, same_person = self._rehearse(space, features, roster.vectors, people, wanted)
        return roster, Strangers.of(vectors, people[rows], roster), same_person

    def _enrolling(self, known: Knowledge, stack: Array, labels: list[Label]) -> Knowledge:
        return known.enrolling(stack, labels)

    def _test_faces(
        self, known: Knowledge, stack: Array, nearest: Floats, threshold: float, limit: float
    ) -> tuple[Floats, Array]:
        """Each image's face distance, and whether it is a face."""
        distances = known.face_test.distances(stack)
        return distances, distances <= limit

    def _calibration(self, known: Knowledge) -> Calibration:
        self._check_limits()
        evidence = known.evidence
        threshold, source = thresholds.recognition_threshold(evidence, self.false_accept_rate)
        strangers = evidence.supplied if source == "strangers" else evidence.held_out
        if self.threshold is not None:
            threshold, source = float(self.threshold), "manual"
        limit = known.face_test.threshold if self.face_threshold is None else self.face_threshold
        samples = strangers.copy(), known.same_person.copy(), known.face_test.unseen.copy()
        return Calibration(source, threshold, float(limit), *samples)

    def _check_limits(self) -> None:
        rate: object = self.false_accept_rate
        if not isinstance(rate, Real) or not 0 < float(rate) < 1:
            raise ValueError(f"false_accept_rate must lie between 0 and 1, not {rate!r}")
        for name in "threshold", "face_threshold":
            limit = getattr(self, name)
            if limit is not None and not (isinstance(limit, Real) and float(limit) >= 0):
                raise ValueError(f"{name} must be a distance of 0 or more, or None, not {limit!r}")

    def _update(self: Self, change: Callable[[Knowledge], Knowledge]) -> Self:
        self._require_fitted()
        self._adopt("_knowledge", change)
        return self

    @property
    def _known(self) -> Knowledge:
        self._require_fitted()
        assert self._knowledge
        return self._knowledge

    def __sklearn_is_fitted__(self) -> bool:
        return self._knowledge is not None

    def _state(self) -> State:
        return self._known.state()

    def _restore(self, archive: Archive) -> None:
        self._check_limits()
        height, width = archive.shape("image_shape", 2)
        front_end, space = self._restore_method(archive, (height, width))
        if isinstance(self.image_shape, list):  # the file has no tuples
            self.image_shape = tuple(self.image_shape)
        scaled = self._depends_on_scale
        self._knowledge = Knowledge.restore(archive, (height, width), front_end, space, scaled)
