"""What a recognition method must supply. Enrolling, calibrating and deciding are shared."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple, Protocol

import numpy as np

from pcaface._archive import State
from pcaface._arrays import Array, Floats
from pcaface.recognition.labels import Indices


class FrontEnd(Protocol):
    """The part of a method that learns nothing: from a stack of images to rows of features."""

    def features(self, images: Array) -> Array: ...

    def state(self) -> State: ...


class Space(ABC):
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
        """Where strangers may fall by chance, if the space is small enough for that to matter."""
        return vectors[:0]


class Rehearsal(NamedTuple):
    """What a method found by hiding parts of its training set from itself.

    A subspace flatters the images that it was fitted on: their own distances would set a threshold
    that names most strangers.
    """

    rows: Indices  # training images, and...
    strangers: Array  # ...the vectors that they would have if their people were unknown
    same_person: Floats  # the distances of hidden images from the rest of their own person
