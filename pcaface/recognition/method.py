"""What a recognition method must supply. Enrolling, calibrating and deciding are shared."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import ClassVar, Generic, NamedTuple, TypeVar

import numpy as np

from pcaface._archive import Archive, State
from pcaface._arrays import Array, Floats, Indices, Shape

S = TypeVar("S", bound="Subspace")


class Method(ABC, Generic[S]):
    """How to describe images of one shape, and to learn a subspace from them. It never changes."""

    depends_on_scale: ClassVar[bool] = True  # on whether white is 1, 255 or 65535
    match_proves_face: ClassVar[bool] = False  # it knows people in light that fails the face test

    @property
    @abstractmethod
    def shape(self) -> Shape: ...

    @abstractmethod
    def features(self, images: Array) -> Array:
        """One row for each image. Nothing learnt is used."""

    @abstractmethod
    def fit(self, features: Array, people: Indices) -> S: ...

    @abstractmethod
    def cross_validate(
        self, subspace: S, features: Array, vectors: Array, people: Indices, rows: Indices
    ) -> HeldOutScores:
        """Hide parts of the training set, and turn these rows into impostors as far as possible."""

    @abstractmethod
    def restore(self, archive: Archive) -> tuple[Method[S], S]:
        """The method as it was at the saved fit, and its subspace."""

    def state(self) -> State:
        return {}

    def refit_is_due(self, n_images: int, n_unlearnt: int, has_new_person: bool) -> bool:
        """Whether to learn anew after an enrolment. If ever, the subspace has `features_of`."""
        return False


class Subspace(ABC):
    """The learnt part: from features to the vectors that are stored, and the distance of two."""

    dtype: ClassVar[type[np.floating]] = np.float64
    # The distance to an enrolled image takes this share from the distance to its person's centre.
    centre_weight: ClassVar[float] = 0

    @property
    @abstractmethod
    def width(self) -> int:
        """The length of a vector."""

    @abstractmethod
    def embed(self, features: Array) -> Array:
        """One vector for each row of features."""

    @abstractmethod
    def distances(self, probes: Array, vectors: Array) -> Floats:
        """The distance from each probe's vector to each enrolled vector."""

    @abstractmethod
    def state(self) -> State: ...

    def centres(self, means: Floats) -> Array:
        """The vectors that stand for whole people, from the means of their vectors."""
        return means

    def random_points(self, vectors: Array) -> Array:
        """Where impostors may fall by chance, if the space is small enough for that to matter."""
        return vectors[:0]

    def features_of(self, vectors: Array) -> Array:
        """Undo `embed`, where that is possible."""
        raise NotImplementedError


class HeldOutScores(NamedTuple):
    """What a method found by hiding parts of its training set from itself.

    A subspace flatters the images that it was fitted on: their own distances would set a threshold
    that names most strangers.
    """

    rows: Indices  # training images, and...
    impostors: Array  # ...the vectors that they would have if their people were unknown
    genuine: Floats  # the distances of hidden images from the rest of their own person
