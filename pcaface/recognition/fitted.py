"""What `Recognizer` asks of a method. `face_state.py` and `classic/` each supply it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from pcaface._archive import Archive, State
from pcaface._arrays import Array, Floats, Indices, Shape
from pcaface._tables import Names
from pcaface.recognition.calibration import Calibration
from pcaface.recognition.labels import Label, Labelled


class LabelledStack(NamedTuple):
    stack: Array
    is_empty: Array  # the picture shows no face...
    is_unclear: Array  # ...or several, of which none is clearly the labelled person


class Reader(ABC):
    """It turns pictures into a *stack*: an array with one item for each, in the method's form."""

    finds_faces: ClassVar[bool] = False

    @property
    @abstractmethod
    def picture_shape(self) -> Shape:
        """Of the training pictures as they were given, or of most of them."""

    @abstractmethod
    def read(self, images: Any) -> Array:
        """The stack for some probes."""

    @abstractmethod
    def read_labelled(self, images: Any, labels: Any, earlier: Any) -> LabelledStack:
        """The stack for pictures of named people.

        `earlier` is the state that they are to join, or None.
        """

    @abstractmethod
    def read_strangers(self, images: Any) -> Array:
        """The stack for those of the pictures that can stand for strangers."""

    @abstractmethod
    def boxes(self, stack: Array) -> Indices:
        """Where each face is in its picture."""

    @abstractmethod
    def state(self) -> State: ...


@dataclass(frozen=True)
class FittedState[R: Reader, G: Labelled](ABC):
    """Everything that a fitted recogniser holds, as one value that is never changed.

    Each operation builds a new value, which the recogniser then adopts in a single assignment. So a
    failed or interrupted call leaves the model as it was, and other threads need no lock.
    """

    method: R
    gallery: G
    columns: Names | None = field(default=None, kw_only=True)  # of the table that it was fitted on

    @classmethod
    @abstractmethod
    def fit(cls, method: R, stack: Array, labels: list[Label]) -> Self: ...

    @classmethod
    @abstractmethod
    def restored(cls, method: R, archive: Archive) -> Self: ...

    @abstractmethod
    def saved(self) -> State:
        """docs/model-files.md lists the names."""

    @abstractmethod
    def enrolling(self, stack: Array, labels: list[Label]) -> Self: ...

    @abstractmethod
    def keeping(self, is_kept: Array, threshold: float) -> Self:
        """With only these images, and no stranger within `threshold` of a person who has none."""

    @abstractmethod
    def calibrated_on(self, stack: Array) -> Self: ...

    @abstractmethod
    def candidates(self, stack: Array, count: int) -> tuple[Floats, Indices]:
        """For the `count` nearest people, the distance and the index of their nearest image."""

    @abstractmethod
    def face_distances(self, stack: Array) -> Floats: ...

    @abstractmethod
    def calibrate(self, rate: float, *, with_strangers: bool) -> Calibration:
        """The thresholds that name this share of strangers."""

    @abstractmethod
    def lookalikes(self, labels: Sequence[Label]) -> list[tuple[Label, Label]]:
        """Pairs that seem to be one person. Those that only older images show may be missing.

        `labels` are those of the newest images, one for each.
        """

    @property
    @abstractmethod
    def scales(self) -> tuple[float, float]:
        """The greatest possible distance, and face distance."""

    @property
    @abstractmethod
    def pictures(self) -> Array | None:
        """What is kept of each enrolled image."""

    @property
    @abstractmethod
    def boxes(self) -> Indices:
        """Where each enrolled face was in its picture."""

    @property
    @abstractmethod
    def n_strangers(self) -> int: ...

    def read_probes(self, images: Any) -> Array:
        return self.checked(self.method.read(images))

    def checked(self, stack: Array) -> Array:
        """The stack, if it can be compared with the training set."""
        return stack

    def are_blank(self, stack: Array) -> Array:
        """Which items hold nothing to go by, so that everyone is equally near."""
        return np.zeros(len(stack), bool)

    def calibration(self, rate: float) -> Calibration:
        """It is kept, as every probe asks again."""
        if rate not in self._calibrations:
            self._calibrations[rate] = self.calibrate(rate, with_strangers=True)
        return self._calibrations[rate]

    @cached_property
    def _calibrations(self) -> dict[float, Calibration]:
        return {}
