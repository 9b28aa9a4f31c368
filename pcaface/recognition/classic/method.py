"""What a classic method must supply. Enrolling, calibrating and deciding are shared."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np

from pcaface._archive import Archive, State
from pcaface._arrays import Array, Floats, Indices, Shape, require_finite
from pcaface.distance import sqeuclidean
from pcaface.recognition.classic.pixels import PixelRange, as_stack
from pcaface.recognition.classic.screening import is_flat, non_faces
from pcaface.recognition.fitted import LabelledStack, Reader

# A method that relearns does so once this share of the gallery came after the last time. The sizes
# at which that happens grow geometrically, so enrolling one by one costs a fixed number of fits.
STALE_SHARE = 0.1
SMALL_GALLERY = 256  # images; up to here one new picture matters, and a fit is quick


class Method[S: Subspace](Reader):
    """How to read and describe pictures, and to learn a subspace from them. It never changes.

    Its stacks are grey images of one `shape`.
    """

    depends_on_scale: ClassVar[bool] = True  # on whether white is 1, 255 or 65535
    match_proves_face: ClassVar[bool] = False  # it knows people in light that fails the face test
    relearns: ClassVar[bool] = False  # by itself as the gallery grows, and when a model is loaded

    @property
    @abstractmethod
    def shape(self) -> Shape: ...

    @property
    def picture_shape(self) -> Shape:
        return self.shape

    @abstractmethod
    def features(self, stack: Array) -> Array:
        """One row for each picture. Nothing learnt from the gallery is used."""

    @abstractmethod
    def fit(self, features: Array, people: Indices) -> S: ...

    @abstractmethod
    def refit(self, features: Array, people: Indices) -> S | None:
        """Fit what a removal has left, with fewer components if need be; None if nothing can be."""

    @abstractmethod
    def blank(self) -> S:
        """A subspace that has learnt nothing."""

    @abstractmethod
    def distinct(self, features: Array, people: Indices) -> Indices:
        """The rows that are not near-copies of an earlier picture of the same person."""

    @abstractmethod
    def cross_validate(
        self, subspace: S, features: Array, vectors: Array, people: Indices, rows: Samples
    ) -> HeldOutScores:
        """Hide parts of the training set, to see how far strangers and new pictures would lie."""

    def read(self, images: Any) -> Array:
        stack = as_stack(images, self.shape)
        require_finite(stack, "images")
        return stack

    def read_labelled(self, images: Any, labels: Any, earlier: Any) -> LabelledStack:
        stack = self.read(images)
        has_earlier = earlier and len(earlier.enrolled.array)
        is_empty = non_faces(stack, earlier.enrolled.array if has_earlier else stack)
        return LabelledStack(stack, is_empty, np.zeros_like(is_empty))

    def read_strangers(self, images: Any) -> Array:
        stack = self.read(images)
        return stack[~is_flat(stack)] if min(self.shape) > 1 else stack

    def boxes(self, stack: Array) -> Indices:
        return np.tile([0, 0, *self.picture_shape[::-1]], (len(stack), 1))

    def refit_is_due(self, n_images: int, n_unlearnt: int) -> bool:
        """A person whom the whitening has not seen attracts strangers."""
        return self.relearns and (n_images <= SMALL_GALLERY or n_unlearnt >= STALE_SHARE * n_images)

    def restore_subspace(self, archive: Archive) -> S:
        """Only for a subspace that is saved, and not learnt anew on loading."""
        raise NotImplementedError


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

    def greatest_distance(self, pixels: PixelRange | None) -> float:
        """Between any two pictures. By default a distance is 1 less a cosine."""
        return 2

    def centres(self, vectors: Array, people: Indices) -> Array:
        """The vector that stands for each of these people, if `centre_weight` is not zero."""
        raise NotImplementedError

    def random_points(self, vectors: Array) -> Array:
        """Where impostors may fall by chance, if the space is small enough for that to matter."""
        return vectors[:0]

    def state(self) -> State:
        raise NotImplementedError


class EuclideanSubspace(Subspace):
    """Its distance rises with that of two points in space, so a `Gallery` can search it."""

    @abstractmethod
    def as_points(self, vectors: Array) -> Array: ...

    @abstractmethod
    def from_squares(self, squares: Floats) -> Floats:
        """The distances that go with these squared distances of points."""

    def distances(self, probes: Array, vectors: Array) -> Floats:
        return self.from_squares(sqeuclidean(self.as_points(probes), self.as_points(vectors)))


class Samples(NamedTuple):
    """Rows of the training set."""

    distinct: Indices  # near-copies count once
    impostors: Indices  # those of them to turn into impostors, as far as possible


class HeldOutScores(NamedTuple):
    """What a method found by hiding parts of its training set from itself.

    A subspace flatters the images that it was fitted on: their own distances would set a threshold
    that names most strangers.
    """

    rows: Indices  # training images, and...
    impostors: Array  # ...the vectors that they would have if their people were unknown
    genuine: Floats  # the distances of hidden images from the rest of their own person
