"""`Fisherfaces`: the directions that tell people apart (Belhumeur, Hespanha and Kriegman, 1997).

They maximise the scatter between people, S_b, relative to that within a person, S_w. With fewer
images than pixels S_w is singular, so a ridge is added: S_b w = lambda (S_w + ridge I) w.
"""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from pcaface._arrays import Array, Floats, Indices, Shape
from pcaface.linalg import product
from pcaface.pca.basis import Settings, find_spectrum
from pcaface.recognition.classic.linear import (
    LinearMethod,
    LinearRecognizer,
    LinearSubspace,
)
from pcaface.recognition.classic.regression import JITTER, Span, combination
from pcaface.recognition.labels import person_means

SMALLEST_REGULARIZATION = 1e-6  # a smaller ridge is lost in the rounding errors of S_w


@dataclass(frozen=True)
class LinearDiscriminants(LinearMethod):
    regularization: float

    def fit(self, features: Array, people: Indices) -> LinearSubspace:
        if not people.any():
            raise ValueError("Fisherfaces needs at least 2 people to tell apart, and got 1")
        most = self.most_components(features, people)
        wanted = self.n_components or most
        if wanted > most:
            raise ValueError(
                f"n_components={wanted} is too many: the largest possible is {most}, for "
                f"{people.max() + 1} people and {features.shape[1]} features"
            )
        if (subspace := self._discriminate(features, people, wanted)) is None:
            raise ValueError("the people cannot be told apart: their mean images are all the same")
        return subspace

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"regularization": self.regularization}

    def most_components(self, features: Array, people: Indices) -> int:
        return int(min(people.max(), features.shape[1]))

    def fit_fold(
        self, features: Array, people: Indices, like: LinearSubspace
    ) -> LinearSubspace | None:
        names, numbers = np.unique(people, return_inverse=True)
        most = min(like.width, len(names) - 1)
        return self._discriminate(features, numbers, most) if most else None

    def _discriminate(
        self, features: Array, people: Indices, wanted: float
    ) -> LinearSubspace | None:
        if (features == features[0]).all():
            return None
        span = Span(features)
        count, points = len(features), span.coordinates
        scatter = float(np.einsum("ij,ij->", points, points))
        means = person_means(points, people)
        between = means * np.sqrt(np.bincount(people))[:, None]  # S_b = B' B
        within = points - means[people]  # S_w = W' W
        if np.sum(between**2) <= 2 * count * JITTER * scatter:
            return None

        # Each solution is a combination of the rows of B (S_w + ridge)^-1, which Woodbury's
        # identity gives. The weights are eigenvectors of a matrix with a row for each person.
        ridge = self.regularization * scatter / count
        solved = (between - product(combination(within, between, ridge), within)) / ridge
        small = product(solved, between.T, symmetric=True)
        spectrum = find_spectrum(
            small, 0, len(means), points.shape[1], wanted, Settings(wanted, center=True)
        )
        # Scaled so that, ridge included, a person's images vary by 1 along each.
        directions = product(spectrum.vectors * np.sqrt(count / spectrum.values)[:, None], solved)
        return LinearSubspace(
            span.mean,
            span.directions(directions),
            product(points, directions.T).std(axis=0, ddof=1),
            spectrum.values / spectrum.trace,
            self.metric,
        )


@dataclass(eq=False, repr=False, kw_only=True)
class Fisherfaces(LinearRecognizer):
    """Regularised linear discriminants. Any number of images of each person will do, even one.

    Parameters
    ----------
    n_components : int, float or None
        How many discriminants to keep, or the fraction of the sum of their eigenvalues, or None
        for all. There is at most one fewer than there are people.
    regularization : float
        The ridge, as a multiple of the mean squared distance of an image from the mean face.
    metric, wavelet, level, crop, false_accept_rate, image_shape
        As for `Eigenfaces`.
    threshold, face_threshold : float, optional
        Limits on `distance` and `face_distance`, to use instead of the calibrated ones.

    Attributes
    ----------
    mean_face_, fisherfaces_ : arrays
        The mean and the discriminants, as pictures.
    classes_, labels_ : arrays
        The distinct labels, and the label of each enrolled image.
    threshold_, face_threshold_ : float
        The limits in use. `calibration_` has the evidence for them.
    skipped_ : array of int
        The indices of the images that the last `fit` left out for showing no face.

    References
    ----------
    P. Belhumeur, J. Hespanha and D. Kriegman, "Eigenfaces vs. Fisherfaces", IEEE TPAMI 19 (1997).

    Examples
    --------
    >>> from pcaface.synthetic import make_faces
    >>> faces = make_faces(people=5)
    >>> Fisherfaces().fit(faces.images, faces.labels).fisherfaces_.shape
    (4, 80, 64)
    """

    regularization: float = 0.3

    def _method_for(self, shape: Shape) -> LinearDiscriminants:
        ridge: object = self.regularization
        if not isinstance(ridge, Real) or not SMALLEST_REGULARIZATION <= float(ridge) < math.inf:
            raise ValueError(
                f"regularization must be at least {SMALLEST_REGULARIZATION}, not {ridge!r}"
            )
        return LinearDiscriminants(*self._settings(shape), self.regularization)

    @property
    def fisherfaces_(self) -> Floats:
        """Each discriminant as a picture of the full size."""
        return self._fitted.method.band.pictures(self._fitted.subspace.axes)
