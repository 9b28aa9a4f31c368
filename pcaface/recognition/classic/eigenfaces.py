"""`Eigenfaces`: nearest neighbours among K-L coefficients (Turk and Pentland, 1991)."""

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pcaface._arrays import Array, Floats, Indices, Shape, as_count, read_only
from pcaface.linalg import JacobiResult
from pcaface.pca.basis import Settings, Solver, as_solver
from pcaface.pca.projection import project, rebuild, squared_errors
from pcaface.pca.route import find_basis
from pcaface.recognition.classic.genuine import Fold, Hide
from pcaface.recognition.classic.linear import (
    LinearMethod,
    LinearRecognizer,
    LinearSubspace,
    varies,
)
from pcaface.recognition.classic.regression import onto_span

MOST_FOR_JACOBI = 512  # images. Beyond, its rotations would take much of the time of a fit


@dataclass(frozen=True)
class PrincipalComponents(LinearMethod):
    skip: int
    svd_solver: Solver

    def fit(self, features: Array, people: Indices) -> LinearSubspace:
        wanted = self.n_components
        if isinstance(wanted, int) and self.skip:
            if wanted + self.skip > min(features.shape):
                raise ValueError(
                    f"n_components={wanted} and skip={self.skip} are too many: together they can "
                    f"be at most {min(features.shape)}"
                )
            wanted += self.skip
        by_jacobi = self.svd_solver == "auto" and len(features) <= MOST_FOR_JACOBI
        subspace = self._leading(features, wanted, "jacobi" if by_jacobi else self.svd_solver)
        if subspace.width < 1:
            raise ValueError(f"skip={self.skip} leaves none of the {len(subspace.axes)} components")
        return subspace

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"skip": self.skip, "svd_solver": self.svd_solver}

    def most_components(self, features: Array, people: Indices) -> int:
        return int(min(features.shape)) - self.skip

    def fit_fold(
        self, features: Array, people: Indices, like: LinearSubspace
    ) -> LinearSubspace | None:
        subspace = self._leading(features, min(len(like.axes), *features.shape), self.svd_solver)
        return subspace if subspace.width > 0 else None

    @property
    def _keeps_everything(self) -> bool:
        """With all components weighed alike, a fold's subspace is just the span of its faces."""
        return self.n_components is None and not self.skip and self.metric != "whitened_cosine"

    def hiding(
        self, subspace: LinearSubspace, features: Array, vectors: Array, people: Indices
    ) -> Hide:
        if not self._keeps_everything:
            return super().hiding(subspace, features, vectors, people)

        def hide(kept: Indices, hidden: Indices) -> Fold | None:
            if not varies(features[kept]):
                return None
            others = vectors[kept]
            others -= (mean := others.mean(axis=0))
            return Fold(
                subspace, others, onto_span(vectors, subspace.deviations, kept, hidden) - mean
            )

        return hide

    def carried_over(self, fold: Fold, vectors: Array) -> Floats:
        if self._keeps_everything:
            return np.asarray(fold.hidden + vectors.mean(axis=0))
        return super().carried_over(fold, vectors)

    def _leading(self, features: Array, wanted: float | None, solver: Solver) -> LinearSubspace:
        basis = find_basis(features, Settings(wanted, center=True, solver=solver))
        learnt = basis.mean, basis.components, basis.deviations, basis.variance_ratios
        return LinearSubspace(*learnt, self.metric, self.skip, basis.convergence)


@dataclass(eq=False, repr=False, kw_only=True)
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
    svd_solver : str
        "auto" gives the Gram matrix of up to 512 images to `pcaface.jacobi`, and more to `PCA`'s
        default solver. Other values mean what they do for `PCA`. The eigenfaces are the same.
    crop : bool
        The images are whole photos, of any size and form. The main face of each is aligned and
        cut out at `image_shape`, or at 64 x 64. A picture of exactly that shape counts as a crop.
    false_accept_rate : float
        The share of strangers that `identify` may name.
    threshold, face_threshold : float, optional
        Limits to use instead of the calibrated ones. With both, the distance to the nearest
        enrolled face decides alone: known up to `threshold`, unknown up to `face_threshold`, and
        not a face beyond.
    image_shape : (height, width), optional
        The shape of the images, if they are given to `fit` as flattened rows.

    Attributes
    ----------
    mean_face_, eigenfaces_ : arrays
        The mean and the components, as pictures.
    convergence_ : JacobiResult or None
        What `jacobi` reported for the fit, or None if another solver ran.
    classes_, labels_ : arrays
        The distinct labels, and the label of each enrolled image.
    threshold_, face_threshold_ : float
        The limits in use. `calibration_` has the evidence for them.
    skipped_ : array of int
        The indices of the images that the last `fit` left out for showing no face.

    References
    ----------
    M. Turk and A. Pentland, "Eigenfaces for recognition", J. Cognitive Neuroscience 3 (1991).

    Examples
    --------
    >>> from pcaface.synthetic import make_faces
    >>> faces = make_faces()
    >>> Eigenfaces(30, wavelet="haar").fit(faces.images, faces.labels).eigenfaces_.shape
    (30, 80, 64)
    """

    skip: int = 0
    svd_solver: str = "auto"

    _has_classic_rule = True

    def _method_for(self, shape: Shape) -> PrincipalComponents:
        skip = as_count(self.skip, "skip", 0)
        return PrincipalComponents(*self._settings(shape), skip, as_solver(self.svd_solver))

    def reconstruct(self, images: ArrayLike, n_components: int | None = None) -> Floats:
        """Rebuild full-size pictures from their leading coefficients.

        Parameters
        ----------
        images : pictures
            In any form that `fit` takes.
        n_components : int, optional
            How many components to use, skipped ones included. The default is all.

        Returns
        -------
        array of float64
            One picture for one image, and a stack for a stack.

        Raises
        ------
        ValueError
            If the model has fewer components.
        """
        count = len(self._fitted.subspace.axes) if n_components is None else n_components
        pictures: Floats = self.reconstruct_progressively(images, [count])[0]
        return pictures

    def reconstruct_progressively(self, images: ArrayLike, counts: Iterable[int]) -> Floats:
        """A stack with the result of `reconstruct` for each of these numbers of components.

        Parameters
        ----------
        images : pictures
            In any form that `fit` takes.
        counts : iterable of int
            0 gives the mean face.

        Returns
        -------
        array of float64
            Its first axis runs over `counts`.

        Raises
        ------
        ValueError
            If the model has fewer components than one of the counts.
        """
        state = self._fitted
        band, subspace, stack = state.method.band, state.subspace, self._probes(state, images)
        coefficients = project(band.features(stack), subspace.mean, subspace.axes, None)
        counts = [as_count(k, "n_components", 0, len(subspace.axes)) for k in counts]
        pictures = np.empty((len(counts), *stack.shape))
        for step, k in zip(pictures, counts, strict=True):
            step[:] = band.pictures(rebuild(coefficients[:, :k], subspace.mean, subspace.axes[:k]))
        is_one = len(stack) == 1 and (self.crop or np.shape(images) == band.shape)
        return pictures[:, 0] if is_one else pictures

    def reconstruction_error(self, images: ArrayLike) -> Floats:
        """Each image's distance from face space, squared: Turk and Pentland's test of a face.

        Parameters
        ----------
        images : pictures
            In any form that `fit` takes.

        Returns
        -------
        array of shape (n,)
            The sum over the pixels of the squared difference from `reconstruct`, as for `PCA`.
        """
        state = self._fitted
        band, subspace, stack = state.method.band, state.subspace, self._probes(state, images)
        if not band.bank:
            return squared_errors(band.features(stack), subspace.mean, subspace.axes)
        coefficients = project(band.features(stack), subspace.mean, subspace.axes, None)
        rebuilt = band.pictures(rebuild(coefficients, subspace.mean, subspace.axes))
        return np.asarray(np.square(stack - rebuilt).sum(axis=(1, 2)))

    @property
    def convergence_(self) -> JacobiResult | None:
        """What `jacobi` reported for the Gram matrix, or None if another solver ran.

        With more images than pixels, the matrix is the smaller scatter matrix.
        """
        return deepcopy(self._fitted.subspace.convergence)

    @property
    def eigenfaces_(self) -> Floats:
        """Every component, skipped ones included, as a picture of the full size."""
        return self._fitted.method.band.pictures(self._fitted.subspace.axes)

    @property
    def explained_variance_(self) -> Floats:
        """The variance along each of `eigenfaces_`."""
        return self._fitted.subspace.deviations**2

    @property
    def explained_variance_ratio_(self) -> Floats:
        """The share of the total variance along each of `eigenfaces_`."""
        return read_only(self._fitted.subspace.variance_ratios)
