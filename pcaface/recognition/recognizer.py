"""The public behaviour that all recognisers share."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import wraps
from itertools import compress
from typing import Any, ClassVar, Self, cast

import numpy as np

from pcaface._archive import Archive, State
from pcaface._arrays import Array, Floats, Indices, Shape, as_count, ignoring_underflow
from pcaface._estimator import Estimator
from pcaface._tables import are_words, column_names, require_same_names
from pcaface._text import warn_of_lookalikes
from pcaface.recognition import notices
from pcaface.recognition.calibration import FEWEST_STRANGERS, Calibration
from pcaface.recognition.classic.state import ClassicState
from pcaface.recognition.face_state import FaceState
from pcaface.recognition.fitted import FittedState, Reader
from pcaface.recognition.labels import Label, Labels, as_label, as_labels
from pcaface.recognition.limits import Limits
from pcaface.recognition.matches import KNOWN, NOT_FACE, Matches, decide

type AnyState = FittedState[Any, Any]
type AnyRecognizer = Recognizer[Any]


def takes_x_and_y[Call: Callable[..., Any]](method: Call) -> Call:
    @wraps(method)
    @ignoring_underflow
    def call(*arguments: Any, **named: Any) -> Any:
        ours = {{"X": "images", "y": "labels"}.get(name, name): v for name, v in named.items()}
        return method(*arguments, **ours)

    return cast("Call", call)


@dataclass(eq=False, repr=False, kw_only=True)
class Recognizer[F: AnyState](Estimator):
    """Base of `Eigenfaces`, `Fisherfaces` and `FaceRecognizer`.

    Any number of threads may use one model at once. scikit-learn's names `X` and `y` may stand for
    `images` and `labels`.
    """

    false_accept_rate: float = 0.01
    threshold: float | None = None
    face_threshold: float | None = None
    image_shape: Shape | None = None

    _estimator_type = "classifier"
    _has_classic_rule: ClassVar[bool] = False  # two thresholds by hand, both on the one distance
    _fitted_state = cast("Any", None)  # unannotated: not a parameter

    skipped_ = cast("Indices", np.empty(0, np.intp))  # the images that the last `fit` left out

    @abstractmethod
    def _read_training_set(self, images: Any, labels: Labels) -> tuple[Reader, Any]:
        """Check the parameters, and give the method that suits these images, and them for it."""

    @abstractmethod
    def _saved_method(self, archive: Archive, shape: Shape) -> Reader: ...

    def _input(self, images: Any, shape: Shape) -> Any:
        """The images as a method for pictures of this shape is to get them."""
        return images

    def _checked_input(self, images: Any) -> Any:
        require_same_names(column_names(images), self._fitted.columns)
        return self._input(images, self.image_shape_)

    @takes_x_and_y
    def fit(self, images: Any, labels: Labels) -> Self:
        """Learn the subspace, enrol these images and calibrate, forgetting everything earlier.

        Parameters
        ----------
        images : pictures
            An ``(n, height, width)`` stack, a list of 2-D arrays, one 2-D image, or flattened rows.
            A model that finds faces also takes paths, Pillow images and RGB arrays, of any sizes.
        labels : sequence of str, int or bool
            Who is in each image. One label may stand for all.

        Returns
        -------
        Recognizer
            This model.

        Raises
        ------
        ValueError
            If a parameter is invalid, or the images and labels do not agree or teach nothing.

        Warns
        -----
        NoFaceWarning
            If some images show no face, or several of which none is clearly the labelled person.
            They are left out, and `skipped_` holds their indices.
        """
        limits = self._limits()
        labels = list(labels) if isinstance(labels, Iterator) else labels
        method, pictures = self._read_training_set(images, labels)
        names = as_labels(labels, len(pictures))
        stack, is_empty, is_unclear = method.read_labelled(pictures, names, None)
        is_skipped = is_empty | is_unclear
        if is_unclear.any() and is_skipped.all():
            raise notices.NoFaceError(list(range(len(stack))), np.flatnonzero(is_unclear).tolist())
        kept = stack[~is_skipped] if is_skipped.any() else stack
        state = _state_type(method).fit(method, kept, list(compress(names, ~is_skipped)))
        limits.calibration(state)  # it refuses thresholds on another scale
        notices.warn_of_skipped(is_skipped, is_unclear, names)
        notices.warn_of_same_person(state.lookalikes(names), names)
        self._adopt("_fitted_state", lambda _: replace(state, columns=column_names(images)))
        self.skipped_ = np.flatnonzero(is_skipped)
        return self

    @takes_x_and_y
    def enroll(self, images: Any, labels: Labels) -> Self:
        """Add images of new or known people. One label may stand for all the images.

        The thresholds follow the larger gallery. Eigenfaces and Fisherfaces keep their subspace.

        Parameters
        ----------
        images, labels
            As for `fit`.

        Returns
        -------
        Recognizer
            This model.

        Raises
        ------
        NoFaceError
            If any image shows no face that is clearly the person's. Then none is enrolled.
        """
        state = self._fitted
        labels = list(labels) if isinstance(labels, Iterator) else labels
        pictures = self._checked_input(images)
        stack, is_empty, is_unclear = self._reader.read_labelled(pictures, labels, state)
        names = as_labels(labels, len(state.checked(stack)))
        if refused := np.flatnonzero(is_empty | is_unclear).tolist():
            raise notices.NoFaceError(refused, np.flatnonzero(is_unclear).tolist())
        if names:
            if not set(names) <= set(state.gallery.labels):
                warn_of_lookalikes([*state.gallery.labels, *names])
            self._update(lambda state: state.enrolling(stack, names))
            notices.warn_of_same_person(self._fitted.lookalikes(names), names)
        return self

    def remove(self, label: Label) -> Self:
        """Erase a person, and any stranger given to `calibrate` whom the model takes for them.

        Parameters
        ----------
        label : str or int

        Returns
        -------
        Recognizer
            This model.

        Raises
        ------
        ValueError
            If nobody has this label.
        """
        name, limits = as_label(label), self._limits()

        def without(state: F) -> F:
            if name not in state.gallery.labels:
                raise ValueError(f"nobody is enrolled with the label {name!r}")
            is_kept = state.gallery.people != state.gallery.labels.index(name)
            return state.keeping(is_kept, limits.loosest(state))

        return self._update(without)

    def discard(self, indices: Any) -> Self:
        """Forget single enrolled pictures. A person who has none left is removed.

        Parameters
        ----------
        indices : int or sequence of int
            Places in `labels_`. The pictures after them move up.

        Returns
        -------
        Recognizer
            This model.

        Raises
        ------
        ValueError
            If one is not such a place. Then none is forgotten.
        """
        places = list(indices) if isinstance(indices, Iterable) else [indices]
        limits = self._limits()

        def without(state: F) -> F:
            is_kept = np.ones(count := len(state.gallery.people), bool)
            for place in places:
                is_kept[as_count(place, "the number of an enrolled picture", 0, count - 1)] = False
            return state.keeping(is_kept, limits.loosest(state)) if places else state

        return self._update(without)

    @ignoring_underflow
    def calibrate(self, strangers: Any) -> Self:
        """Hold the threshold to faces of people who are not enrolled, replacing earlier ones.

        Parameters
        ----------
        strangers : pictures
            In any form that `fit` takes. 100 or more, of many people, are best.

        Returns
        -------
        Recognizer
            This model.

        Raises
        ------
        ValueError
            If fewer than 10 of them show a face.
        """
        state = self._fitted
        stack = state.checked(state.method.read_strangers(self._checked_input(strangers)))
        if len(stack) < FEWEST_STRANGERS:
            raise ValueError(
                f"calibrate needs at least {FEWEST_STRANGERS} faces of people who are "
                f"not enrolled, and got {len(stack)}; 100 or more, of many people, are best"
            )
        return self._update(lambda state: state.calibrated_on(stack))

    @takes_x_and_y
    def identify(self, images: Any, top: int = 5) -> Matches:
        """Call each image known, unknown or not a face, and list the `top` nearest people.

        Parameters
        ----------
        images : pictures
            In any form that `fit` takes. Of several faces in a photo, the main one is judged.
        top : int
            How many candidates to list, as far as there are people.

        Returns
        -------
        Matches
            With a row for each image.

        Raises
        ------
        NotCalibratedError
            If the training set was too small to set a threshold from. It says what to supply.
        """
        state = self._fitted
        return self._judge(state, self._probes(state, images), top)

    @ignoring_underflow
    def _probes(self, state: F, images: Any) -> Array:
        return state.read_probes(self._checked_input(images))

    @ignoring_underflow
    def _judge(self, state: F, stack: Array, top: int) -> Matches:
        distances, indices, candidates = _candidates(state, stack, as_count(top, "top"))
        limits, nearest = self._limits().calibration(state), distances[:, 0].copy()
        status, face_distances = decide(nearest, state.face_distances(stack), limits)
        assert limits.threshold is not None
        label = candidates[:, 0].astype(object)
        label[status != KNOWN] = None
        boxes = state.method.boxes(stack) * (status != NOT_FACE)[:, None]
        return Matches(
            status, label, nearest, face_distances, candidates, distances, indices, boxes,
            limits.threshold, limits.face_threshold, limits.source,
        )  # fmt: skip

    @takes_x_and_y
    def predict(self, images: Any) -> Array:
        """The label of the nearest person, even for a stranger: `identify` can say "unknown".

        Parameters
        ----------
        images : pictures
            In any form that `fit` takes.

        Returns
        -------
        (n,) array of labels
        """
        state = self._fitted
        return _candidates(state, self._probes(state, images), 1)[2][:, 0]

    @takes_x_and_y
    def score(self, images: Any, labels: Labels, sample_weight: Any = None) -> float:
        """The share of images that `predict` labels rightly. One without a face is never right.

        Parameters
        ----------
        images, labels
            As for `fit`.
        sample_weight : sequence of float, optional
            How much each image counts.

        Returns
        -------
        float
            From 0 to 1.

        Raises
        ------
        ValueError
            If there are no images, or not as many as labels or weights.
        """
        state = self._fitted
        stack = self._probes(state, images)
        if not len(stack):
            raise ValueError("there are no images to score")
        nearest = _candidates(state, stack, 1)[2][:, 0]
        pairs = zip(nearest.tolist(), as_labels(labels, len(stack)), strict=True)
        is_right = np.array([found == wanted for found, wanted in pairs])
        weights = np.ones(len(stack)) if sample_weight is None else np.array(sample_weight, float)
        if weights.shape != is_right.shape or weights.min() < 0 or not 0 < weights.sum() < np.inf:
            raise ValueError(f"sample_weight must be {len(stack)} numbers from 0 up, not all 0")
        return float(np.average(is_right & ~state.are_blank(stack), weights=weights))

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """Say whether scikit-learn's metadata routing is to give `score` its weights.

        Parameters
        ----------
        sample_weight : bool, str or None
            A string is another name under which they come.

        Returns
        -------
        Recognizer
            This model.
        """
        request = self.get_metadata_routing()
        request.score.add_request(param="sample_weight", alias=sample_weight)
        self._metadata_request = request  # under the name that scikit-learn's `clone` copies
        return self

    @property
    def finds_faces_(self) -> bool:
        """Whether the model finds the face in a picture, or else compares pictures whole."""
        return self._reader.finds_faces

    @property
    def pictures_(self) -> Array | None:
        """What the model keeps of each enrolled image. A file of format 1 keeps none."""
        pictures = self._fitted.pictures
        return None if pictures is None else pictures.copy()

    @property
    def boxes_(self) -> Indices:
        """Where each enrolled face was in its picture, as in `Matches.box`."""
        return self._fitted.boxes.copy()

    @property
    def n_strangers_(self) -> int:
        """How many faces `calibrate` was last given."""
        return self._fitted.n_strangers

    @property
    def lookalikes_(self) -> list[tuple[Label, Label]]:
        """Pairs of labels that seem to be one person, in some of their pictures at least."""
        return self._fitted.lookalikes(self._fitted.gallery.image_labels)

    @property
    def classes_(self) -> Array:
        """The distinct labels, sorted, with integers before strings."""
        gallery = self._fitted.gallery
        keys = [(isinstance(label, str), label) for label in gallery.labels]
        return np.asarray(gallery.label_array[sorted(range(len(keys)), key=keys.__getitem__)])

    @property
    def labels_(self) -> Array:
        """The label of each enrolled image, in order of enrolment."""
        gallery = self._fitted.gallery
        return np.asarray(gallery.label_array[gallery.people])

    @property
    def image_shape_(self) -> Shape:
        """The (height, width) of the training images, or of most of them."""
        return self._reader.picture_shape

    @property
    def n_features_in_(self) -> int:
        """The number of pixels in `image_shape_`."""
        return self.image_shape_[0] * self.image_shape_[1]

    @property
    def feature_names_in_(self) -> Array:
        """The columns of the table that the model was fitted on, if they have names."""
        if not (names := self._fitted.columns) or not are_words(names):
            raise AttributeError("feature_names_in_ exists only after a fit on named columns")
        return np.array(names, object)

    @property
    def calibration_(self) -> Calibration:
        """Both thresholds, what set them, and the distances behind them."""
        return deepcopy(self._limits().calibration(self._fitted))

    @property
    def threshold_(self) -> float | None:
        """The recognition threshold in use, or None if none can be set."""
        return self.calibration_.threshold

    @property
    def face_threshold_(self) -> float:
        """The face threshold in use."""
        return self.calibration_.face_threshold

    def _limits(self) -> Limits:
        """Checked anew each time, since `set_params` takes effect at once."""
        return Limits(
            self.false_accept_rate, self.threshold, self.face_threshold, self._has_classic_rule
        )

    @ignoring_underflow
    def _update(self, change: Callable[[F], F]) -> Self:
        self._require_fitted()
        self._adopt("_fitted_state", lambda old: replace(change(old), columns=old.columns))
        return self

    @property
    def _fitted(self) -> F:
        self._require_fitted()
        return cast("F", self._fitted_state)

    @property
    def _reader(self) -> Reader:
        return cast("Reader", self._fitted.method)

    def __sklearn_is_fitted__(self) -> bool:
        return self._fitted_state is not None

    def _state(self) -> State:
        state = self._fitted
        front_end = {"image_shape": state.method.picture_shape, "front_end": state.method.state()}
        return {**front_end, **state.saved(), "feature_names": state.columns}

    def _restore(self, archive: Archive) -> None:
        height, width = archive.shape("image_shape", 2)
        method = self._saved_method(archive, (height, width))
        self._resume(archive, _state_type(method).restored(method, archive))

    def _resume(self, archive: Archive, state: AnyState) -> None:
        self._limits()
        if isinstance(self.image_shape, list):  # the file has no tuples
            self.image_shape = tuple(self.image_shape)
        names = archive.labels("feature_names") if "feature_names" in archive else None
        self._fitted_state = replace(state, columns=names)


def _state_type(method: Reader) -> type[AnyState]:
    return FaceState if method.finds_faces else ClassicState


def _candidates(state: AnyState, stack: Array, top: int) -> tuple[Floats, Indices, Array]:
    """The nearest people's distances, nearest images and labels."""
    gallery = state.gallery
    if not gallery.labels:
        raise ValueError("nobody is enrolled any more: call enroll or fit")
    distances, indices = state.candidates(stack, min(top, len(gallery.labels)))
    return distances, indices, gallery.label_array[gallery.people[indices]]
