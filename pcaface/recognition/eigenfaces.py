"""`Eigenfaces`: nearest neighbours among K-L coefficients (Turk and Pentland, 1991)."""

from __future__ import annotations

from collections.abc import Iterable
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from pcaface._arrays import Array, Floats, as_count
from pcaface.pca import PCA
from pcaface.pca.basis import as_wanted
from pcaface.pca.projection import project, rebuild
from pcaface.recognition.knowledge import Knowledge
from pcaface.recognition.labels import Indices
from pcaface.recognition.linear import LinearRecognizer, LinearSpace, SmoothBand, as_metric
from pcaface.recognition.pixels import Shape
from pcaface.recognition.regression import Span
from pcaface.wavelet.banks import Wavelet


class Eigenfaces(LinearRecognizer):
    """The classic method: compare faces by their leading principal components.

    Parameters
    ----------
    n_components : int, float or None
        How many components to match by, or the fraction of the variance to capture, or None for
        all.
    wavelet : str or object with a ``filter_bank``, optional
        Work on the LL band of this wavelet instead of the pixels.
    level : int
        The level of that band.
    metric : {"euclidean", "cosine", "whitened_cosine"}
        The last scales each coefficient to unit variance first.
    skip : int
        Leave out this many leading components, which mostly describe the light. A count in
        `n_components` starts after them.
    false_accept_rate : float
        The share of strangers that `identify` may name.
    threshold, face_threshold : float, optional
        Limits to use instead of the calibrated ones. With both, the rule is the classic one on the
        distance d to the nearest enrolled face: known up to `threshold`, unknown up to
        `face_threshold`, and not a face beyond.
    image_shape : (height, width), optional
        The shape of the images, if they are given to `fit` as flattened rows.

    Examples
    --------
    >>> from pcaface.synthetic import make_faces
    >>> faces = make_faces()
    >>> Eigenfaces(30, wavelet="haar").fit(faces.images, faces.labels).eigenfaces_.shape
    (30, 80, 64)
    """

    def __init__(
        self,
        n_components: float | None = None,
        *,
        wavelet: Wavelet | None = None,
        level: int = 1,
        metric: str = "euclidean",
        skip: int = 0,
        false_accept_rate: float = 0.01,
        threshold: float | None = None,
        face_threshold: float | None = None,
        image_shape: Shape | None = None,
    ) -> None:
        self.n_components = n_components
        self.wavelet = wavelet
        self.level = level
        self.metric = metric
        self.skip = skip
        self.false_accept_rate = false_accept_rate
        self.threshold = threshold
        self.face_threshold = face_threshold
        self.image_shape = image_shape

    def reconstruct(self, images: ArrayLike, n_components: int | None = None) -> Floats:
        """Rebuild full-size pictures from the leading `n_components`, or from all.

        Skipped components count here. One image gives one picture, and a stack gives a stack.
        """
        count = len(self._method[1].axes) if n_components is None else n_components
        pictures: Floats = self.reconstruct_progressively(images, [count])[0]
        return pictures

    def reconstruct_progressively(self, images: ArrayLike, counts: Iterable[int]) -> Floats:
        """A stack with the result of `reconstruct` for each of these numbers of components."""
        front_end, space = self._method
        stack = self._known.checked(images)
        coefficients = project(front_end.features(stack), space.mean, space.axes, None)
        counts = [as_count(k, "n_components", 0, len(space.axes)) for k in counts]
        pictures = np.empty((len(counts), *stack.shape))
        for step, k in zip(pictures, counts, strict=True):
            step[:] = front_end.pictures(rebuild(coefficients[:, :k], space.mean, space.axes[:k]))
        return pictures[:, 0] if np.shape(images) == front_end.shape else pictures

    @property
    def eigenfaces_(self) -> Floats:
        """Every component, skipped ones included, as a picture of the full size."""
        front_end, space = self._method
        return front_end.pictures(space.axes)

    @property
    def explained_variance_(self) -> Floats:
        """The variance along each of `eigenfaces_`."""
        return self._method[1].deviations ** 2

    @property
    def explained_variance_ratio_(self) -> Floats:
        """The share of the total variance along each of `eigenfaces_`."""
        return self._method[1].variance_ratios

    def _learn(self, front_end: SmoothBand, features: Array, people: Indices) -> LinearSpace:
        if not isinstance(self.skip, Integral) or self.skip < 0:
            raise ValueError(f"skip must be an integer of 0 or more, not {self.skip!r}")
        wanted = as_wanted(self.n_components)
        if isinstance(wanted, int) and self.skip:
            if wanted + self.skip > min(features.shape):
                raise ValueError(
                    f"n_components={wanted} and skip={self.skip} are too many: together they can "
                    f"be at most {min(features.shape)}"
                )
            wanted += int(self.skip)
        space = self._principal_space(features, wanted)
        if space.width < 1:
            raise ValueError(f"skip={self.skip} leaves none of the {len(space.axes)} components")
        return space

    def _learn_fold(
        self, features: Array, people: Indices, like: LinearSpace
    ) -> LinearSpace | None:
        if self.n_components is None and not self.skip and like.metric != "whitened_cosine":
            # Every component is kept and weighed alike, so any orthonormal basis will serve.
            span = Span(features)
            axes = span.directions(np.eye(span.coordinates.shape[1]))
            return LinearSpace(span.mean, axes, like.deviations, like.variance_ratios, like.metric)
        space = self._principal_space(features, min(len(like.axes), *features.shape))
        return space if space.width > 0 else None

    def _principal_space(self, features: Array, wanted: float | None) -> LinearSpace:
        pca = PCA(wanted).fit(features)
        return LinearSpace(
            pca.mean_,
            pca.components_,
            pca.singular_values_ / np.sqrt(len(features) - 1),
            pca.explained_variance_ratio_,
            as_metric(self.metric),
            int(self.skip),
        )

    def _test_faces(
        self, known: Knowledge, stack: Array, nearest: Floats, threshold: float, limit: float
    ) -> tuple[Floats, Array]:
        if self.threshold is None or self.face_threshold is None:
            return super()._test_faces(known, stack, nearest, threshold, limit)
        return nearest.copy(), nearest <= limit

    def _check_limits(self) -> None:
        super()._check_limits()
        threshold, limit = self.threshold, self.face_threshold
        if threshold is not None and limit is not None and threshold > limit:
            raise ValueError(f"threshold={threshold} must not exceed face_threshold={limit}")
