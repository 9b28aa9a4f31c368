"""`PCA`: the public face of the K-L transform."""

import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from pcaface._archive import Archive, State
from pcaface._arrays import (
    Array,
    Floats,
    Progress,
    as_count,
    as_numbers,
    ignoring_underflow,
    read_only,
)
from pcaface._estimator import Estimator
from pcaface._tables import (
    Names,
    TableOutput,
    are_words,
    column_names,
    require_same_names,
    require_same_order,
)
from pcaface.pca import dask_arrays, likelihood
from pcaface.pca.basis import Basis, Settings, as_solver, as_wanted, is_single, plan
from pcaface.pca.factor import Factor
from pcaface.pca.projection import project, project_in_single, rebuild, squared_errors
from pcaface.pca.route import find_basis
from pcaface.pca.samples import as_rows, is_dask, reading_share, require_same_shape
from pcaface.pca.scatter import Scatter
from pcaface.pca.stream import Stream, kind_of_sums

RESUMABLE_WIDTH = 256  # `fit` keeps a scatter matrix this small (0.5 MB), for `partial_fit`


@dataclass
class FittedState:
    """All that a PCA has fitted: a basis, or a stream to solve when one is asked for, or both."""

    sample_shape: tuple[int, ...]
    names: Names | None  # of the columns, if the samples came in a table
    settings: Settings  # as they were when the last samples came
    stream: Stream | None
    basis: Basis | None


class PCA(Estimator, TableOutput):
    """Principal component analysis, or the Karhunen-Loeve transform: exact and repeatable.

    Samples are the rows of an ``(n, d)`` array or the images of an ``(n, height, width)`` stack.
    A `numpy.memmap` or a Dask array is read block by block.

    Parameters
    ----------
    n_components : int, float, "mle" or None
        How many components to keep; or the fraction of the variance that they must capture; or
        "mle" for the most likely number, by Minka's method; or None for all that have variance.
        Past the numerical rank, a count is filled with orthonormal components of zero variance.
    whiten : bool
        Scale each coefficient to unit variance. One of zero variance becomes zero.
    center : bool
        Subtract the mean. Otherwise expand the autocorrelation, and `mean_` is zero.
    svd_solver : str
        "jacobi" gives the whole Gram or covariance matrix to `pcaface.jacobi`. "auto" is faster:
        it uses divide and conquer, and adds Jacobi for features on very different scales. For a
        few components of a large matrix, block Lanczos comes first. Both find each variance to
        rounding in the largest. "full" is slower, and finds each singular value to rounding in the
        largest, as an SVD does. scikit-learn's other values mean "auto".
    dtype : "float64" or "float32"
        "float32" lets the large products of `fit` and `transform` run in that type, and makes
        `transform` return it. Variances are then right to 1e-6 of the largest, and components
        orthonormal to 1e-4.
    copy, tol, iterated_power, n_oversamples, power_iteration_normalizer, random_state
        Accepted for code written for scikit-learn, and without effect: the result is always
        repeatable, and `X` is never changed.

    Attributes
    ----------
    mean_ : array of shape (d,)
    components_ : array of shape (k, d)
        Orthonormal rows by decreasing variance. For faces, these are the eigenfaces.
    explained_variance_, explained_variance_ratio_, singular_values_ : arrays of shape (k,)
        The variance along each component, its share of the total, and the singular value.
    noise_variance_ : float
        The mean of the variances left out.
    n_components_, n_features_in_, n_samples_ : int
        k, d and n.
    sample_shape_ : tuple of int
    feature_names_in_ : array of str
        Only after a fit on a table with named columns.

    References
    ----------
    L. Sirovich and M. Kirby, "Low-dimensional procedure for the characterization of human faces",
    J. Opt. Soc. Am. A 4 (1987).

    M. Tipping and C. Bishop, "Probabilistic principal component analysis", J. R. Stat. Soc. B 61
    (1999).

    T. Minka, "Automatic choice of dimensionality for PCA", NIPS 13 (2000).

    Examples
    --------
    >>> pca = PCA(1).fit([[0, 0], [3, 4], [6, 8]])
    >>> pca.components_, pca.explained_variance_
    (array([[0.6, 0.8]]), array([25.]))
    >>> pca.inverse_transform(pca.transform([[9, 12]]))
    array([[ 9., 12.]])
    """

    _estimator_type = "transformer"
    _fitted: FittedState | None = None  # replaced in one step, so that a failed fit changes nothing

    def __init__(
        self,
        n_components: float | Literal["mle"] | None = None,
        *,
        whiten: bool = False,
        center: bool = True,
        svd_solver: str = "auto",
        dtype: DTypeLike = "float64",
        copy: bool = True,
        tol: float = 0.0,
        iterated_power: int | str = "auto",
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
        random_state: object = None,
    ) -> None:
        self.n_components = n_components
        self.whiten = whiten
        self.center = center
        self.svd_solver = svd_solver
        self.dtype = dtype
        self.copy, self.tol, self.random_state = copy, tol, random_state
        self.iterated_power, self.n_oversamples = iterated_power, n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer

    @ignoring_underflow
    def fit(self, X: ArrayLike, y: object = None, *, progress: Progress | None = None) -> PCA:
        """Find the basis of `X`, forgetting any earlier one.

        Parameters
        ----------
        X : array of shape (n, d) or (n, height, width)
            Of any real type. A list of images, a table or a Dask array will do too.
        y : ignored
            For scikit-learn's pipelines.
        progress : callable, optional
            Called as ``progress(done, total)`` along the way, last with ``done == total``.

        Returns
        -------
        PCA
            This model.

        Raises
        ------
        ValueError
            If a parameter is invalid, or `X` is not finite, or no two of its samples differ.
        MemoryError
            If the fit is too large for this machine.
        """
        settings = self._settings()
        rows, shape = as_rows(X)
        count, width = rows.shape
        reading = reading_share(progress) if progress else None
        resumable = width < count and width <= RESUMABLE_WIDTH
        if is_dask(rows) or resumable:
            plan(count, width, settings)  # refuse an impossible fit before reading
            kind = kind_of_sums(settings)
            sums = None if is_dask(rows) else kind.of(rows, reading)
            stream = Stream(width, kind, sums) if sums else _stream_of(rows, kind)
            basis = stream.solve(settings)
        else:
            basis = find_basis(rows, settings, progress=reading)
        basis = _as_kept(basis, settings)
        if progress:
            progress(100, 100)
        kept = stream.summed() if resumable else None
        fitted = FittedState(shape, column_names(X), settings, kept, basis)
        self._adopt("_fitted", lambda _: fitted)
        return self

    @ignoring_underflow
    def partial_fit(self, X: ArrayLike, y: object = None) -> PCA:
        """Add a batch of any size to the samples seen so far.

        The basis is found when it is next asked for, and is that of one `fit` on all the samples.
        For 8-bit pixels it is the same to the bit for any batching and order, unless `svd_solver`
        is "full". Once the samples outnumber the features, a change to or from that solver has no
        effect until the next `fit`.

        Parameters
        ----------
        X : array of shape (n, d) or (n, height, width)
        y : ignored
            For scikit-learn's pipelines.

        Returns
        -------
        PCA
            This model.

        Raises
        ------
        ValueError
            If `X` is empty, not finite or unlike the earlier batches. Also after a `fit` that kept
            only its components, as it does unless the samples outnumber at most 256 features.

        Examples
        --------
        >>> PCA(1).partial_fit([[0, 0]]).partial_fit([[3, 4], [6, 8]]).explained_variance_
        array([25.])
        """
        settings = self._settings()
        names = column_names(X)
        require_same_names(names, self._fitted.names if self._fitted else None)
        rows, shape = as_rows(X, self._fitted.sample_shape if self._fitted else None)
        if not len(rows):
            raise ValueError("X has no samples")
        batch = _stream_of(rows, kind_of_sums(settings))

        def extended(earlier: FittedState | None) -> FittedState:
            if earlier is None:
                return FittedState(shape, names, settings, batch, None)
            require_same_names(names, earlier.names)  # another thread may have been first
            require_same_shape(shape, earlier.sample_shape)
            if earlier.stream is None:
                raise ValueError(
                    "partial_fit cannot add to this model, since fit kept only its components: "
                    "give every batch to partial_fit, starting with a new PCA"
                )
            stream = earlier.stream
            fits = not stream.sums or stream.kind is batch.kind
            stream += batch if fits else _stream_of(rows, stream.kind)
            return FittedState(earlier.sample_shape, earlier.names or names, settings, stream, None)

        self._adopt("_fitted", extended)
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """The coefficients of each sample: ``(X - mean_) @ components_.T``, whitened if asked.

        Parameters
        ----------
        X : array of shape (n, d) or (n, height, width)
            A model fitted on images also takes one image.

        Returns
        -------
        array of shape (n, n_components_)
            Of type `dtype`. It is lazy for a Dask array, and a frame after `set_output`.

        Raises
        ------
        NotFittedError
            Before `fit`.
        ValueError
            If `X` is not finite, or its samples differ in shape or column names from those fitted.
        """
        basis = self._basis
        deviations = basis.deviations if self.whiten else None
        single = self._require_state().settings.single
        step = partial(
            project_in_single if single else project,
            mean=basis.mean, components=basis.components, deviations=deviations,
        )  # fmt: skip
        coefficients = self._apply(step, X, len(basis.components), np.float32 if single else float)
        return coefficients if is_dask(coefficients) else self._as_output(coefficients, X)

    def fit_transform(self, X: ArrayLike, y: object = None) -> Floats:
        """`fit`, then `transform`.

        Parameters
        ----------
        X : array of shape (n, d) or (n, height, width)
        y : ignored
            For scikit-learn's pipelines.

        Returns
        -------
        array of shape (n, n_components_)
        """
        return self.fit(X).transform(X)

    @ignoring_underflow
    def inverse_transform(self, X: ArrayLike) -> Floats:
        """Rebuild samples from their leading coefficients, undoing any whitening.

        Parameters
        ----------
        X : array of shape (n, k) or (k,)
            For any k up to `n_components_`. Fewer coefficients give a rougher sample.

        Returns
        -------
        array of shape (n, d) or (d,)
            Reshape a row to `sample_shape_` to see it as an image.

        Raises
        ------
        NotFittedError
            Before `fit`.
        ValueError
            If `X` is not finite, or has too many columns.
        """
        basis = self._basis
        coefficients = as_numbers(X, "X")
        if coefficients.ndim == 1:
            row: Floats = self.inverse_transform(coefficients[None])[0]
            return row
        if coefficients.ndim != 2 or coefficients.shape[1] > self.n_components_:
            raise ValueError(
                f"X has shape {coefficients.shape}, but must be rows of at most "
                f"{self.n_components_} coefficients"
            )
        k = coefficients.shape[1]
        if names := column_names(X):
            require_same_order(names, leading := self._output_names(k))
            own = set(self._output_names(self.n_components_))
            if any(name != due and name in own for name, due in zip(names, leading, strict=True)):
                raise ValueError(
                    f"X must have the leading coefficients, pca0 to {leading[-1]}, in that order. "
                    "To leave a component out, set its column to 0"
                )
        deviations = basis.deviations[:k] if self.whiten else None
        return rebuild(coefficients, basis.mean, basis.components[:k], deviations)

    def reconstruction_error(self, X: ArrayLike, n_components: int | None = None) -> Floats:
        """Each sample's squared distance from its reconstruction, summed over the pixels.

        Over the training samples, the mean is ``(n - 1) / n`` times the sum of the variances left
        out.

        Parameters
        ----------
        X : array of shape (n, d) or (n, height, width)
        n_components : int, optional
            How many leading components to rebuild from. The default is all.

        Returns
        -------
        array of shape (n,)

        Raises
        ------
        NotFittedError
            Before `fit`.
        ValueError
            If `X` is not finite, or its samples differ in shape or column names from those fitted.

        Examples
        --------
        >>> PCA(1).fit([[0, 0], [2, 0]]).reconstruction_error([[5, 3]])
        array([9.])
        """
        basis = self._basis
        if n_components is not None:
            n_components = as_count(n_components, "n_components", 0, self.n_components_)
        step = partial(squared_errors, mean=basis.mean, components=basis.components[:n_components])
        return self._apply(step, X, None)

    def score_samples(self, X: ArrayLike) -> Floats:
        """Each sample's log-likelihood under the Gaussian of `mean_` and `get_covariance`.

        A variance of zero counts as one at the level of rounding, so that there is a density.

        Parameters
        ----------
        X : array of shape (n, d) or (n, height, width)

        Returns
        -------
        array of shape (n,)

        Raises
        ------
        NotFittedError
            Before `fit`.
        ValueError
            If `X` is not finite, or its samples differ in shape or column names from those fitted.
        """
        return self._apply(partial(likelihood.log_likelihoods, basis=self._basis), X, None)

    def score(self, X: ArrayLike, y: object = None) -> float:
        """The mean of `score_samples`: higher is a better model of `X`.

        Parameters
        ----------
        X : array of shape (n, d) or (n, height, width)
        y : ignored
            For scikit-learn's pipelines.

        Returns
        -------
        float
        """
        scores = self.score_samples(X)
        if not len(scores):
            raise ValueError("X has no samples")
        return float(scores.mean())

    @ignoring_underflow
    def get_covariance(self) -> Floats:
        """The covariance of probabilistic PCA.

        Returns
        -------
        array of shape (d, d)
            It has `explained_variance_` along the components, and `noise_variance_` in every other
            direction.
        """
        return likelihood.covariance(self._basis)

    @ignoring_underflow
    def get_precision(self) -> Floats:
        """The inverse of `get_covariance`.

        Returns
        -------
        array of shape (d, d)

        Raises
        ------
        numpy.linalg.LinAlgError
            If the covariance has no variance in some direction.
        """
        return likelihood.precision(self._basis)

    def get_feature_names_out(self, input_features: Iterable[str] | None = None) -> Array:
        """Names for the coefficients, as scikit-learn gives them.

        Parameters
        ----------
        input_features : iterable of str, optional
            The names of the input's columns, which are only checked.

        Returns
        -------
        array of shape (n_components_,)
            "pca0", "pca1" and so on.

        Raises
        ------
        ValueError
            If `input_features` does not match the fitted columns.
        """
        names, known = self._output_names(self.n_components_), self._require_state().names
        if input_features is not None:
            given = list(input_features)
            if known and are_words(known) and given != list(self.feature_names_in_):
                raise ValueError("input_features is not equal to feature_names_in_")
            if len(given) != self.n_features_in_:
                raise ValueError(
                    "input_features should have length equal to number of features "
                    f"({self.n_features_in_}), got {len(given)}"
                )
        return np.array(names, dtype=object)

    @property
    def mean_(self) -> Floats:
        """The mean sample, of shape (d,)."""
        return read_only(self._basis.mean)

    @property
    def components_(self) -> Floats:
        """Orthonormal rows by decreasing variance, each with its largest entry positive."""
        return read_only(self._basis.components)

    @property
    def singular_values_(self) -> Floats:
        """Those of the centred samples."""
        return read_only(self._basis.singular_values)

    @property
    @ignoring_underflow
    def explained_variance_(self) -> Floats:
        """The variance of each coefficient, with divisor n - 1: the covariance's eigenvalues."""
        return read_only(self._basis.deviations**2)

    @property
    def explained_variance_ratio_(self) -> Floats:
        """Each component's share of the total variance."""
        return read_only(self._basis.variance_ratios)

    @property
    def noise_variance_(self) -> float:
        """The mean of the variances left out, of the first min(n, d)."""
        return self._basis.noise_variance

    @property
    def feature_names_in_(self) -> Array:
        """The names of the columns, after a fit on a table that has them."""
        names = self._require_state().names
        if not names or not are_words(names):
            raise AttributeError("this PCA was not fitted on a table with named columns")
        return np.array(list(map(str, names)), dtype=object)

    @property
    def n_components_(self) -> int:
        """k, the number of components kept."""
        return len(self._basis.components)

    @property
    def sample_shape_(self) -> tuple[int, ...]:
        """(height, width) after a fit on images, and (d,) after one on rows."""
        return self._require_state().sample_shape

    @property
    def n_features_in_(self) -> int:
        """d, the number of pixels or features in a sample."""
        return math.prod(self.sample_shape_)

    @property
    def n_samples_(self) -> int:
        """n, the number of samples seen."""
        stream = self._require_state().stream
        return stream.count if stream else self._basis.n_samples

    def _require_state(self) -> FittedState:
        self._require_fitted()
        assert self._fitted
        return self._fitted

    @property
    def _basis(self) -> Basis:
        fitted = self._require_state()
        if fitted.basis is None:
            assert fitted.stream
            fitted.basis = _as_kept(fitted.stream.solve(fitted.settings), fitted.settings)
        return fitted.basis

    def _settings(self) -> Settings:
        for name, value in ("whiten", self.whiten), ("center", self.center):
            if not isinstance(value, bool | np.bool_):
                raise ValueError(f"{name} must be True or False, not {value!r}")
        solver = as_solver(self.svd_solver)
        mle = isinstance(self.n_components, str) and self.n_components == "mle"
        wanted = None if mle else as_wanted(self.n_components)
        return Settings(wanted, bool(self.center), solver, mle, is_single(self.dtype))

    @staticmethod
    def _output_names(count: int) -> Names:
        return [f"pca{i}" for i in range(count)]

    @ignoring_underflow
    def _apply(
        self, step: Callable[[Array], Floats], X: ArrayLike, width: int | None, dtype: type = float
    ) -> Floats:
        fitted = self._require_state()
        if fitted.names:
            require_same_names(column_names(X), fitted.names)
        rows, shape = as_rows(X, fitted.sample_shape)
        require_same_shape(shape, fitted.sample_shape)
        return dask_arrays.map_rows(step, rows, width, dtype) if is_dask(rows) else step(rows)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        with suppress(ValueError):  # `fit` reports a bad dtype
            if is_single(self.dtype):
                tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return self._fitted is not None

    def _saved_parameters(self) -> dict[str, Any]:
        """Those that have an effect."""
        names = "n_components", "whiten", "center", "svd_solver"
        saved = {name: vars(self)[name] for name in names}
        return saved | {"dtype": "float32"} if self._require_state().settings.single else saved

    def _state(self) -> State:
        fitted = self._require_state()
        return {
            "sample_shape": fitted.sample_shape,
            "feature_names": fitted.names,
            "settings": None if fitted.basis else fitted.settings.state(),
            "basis": fitted.basis.state() if fitted.basis else None,
            "stream": fitted.stream.state() if fitted.stream else None,
        }

    def _restore(self, archive: Archive) -> None:
        settings = self._settings()
        shape = archive.shape("sample_shape")
        archive.check(len(shape) in (1, 2), "samples are neither rows nor images")
        width = math.prod(shape)
        stream = Stream.restore(archive.section("stream"), width) if "stream" in archive else None
        basis = None
        if "basis" in archive or not stream:
            basis = Basis.restore(archive.section("basis"), width)
        else:
            settings = Settings.restore(archive.section("settings"))
        names = archive.labels("feature_names", width) if "feature_names" in archive else None
        self._fitted = FittedState(shape, names, settings, stream, basis)


def _as_kept(basis: Basis, settings: Settings) -> Basis:
    """With every wanted component, and without the record of Jacobi's work, which is large."""
    return basis.completed(settings.wanted)._replace(convergence=None)


def _stream_of(rows: Array, kind: type[Scatter | Factor]) -> Stream:
    return dask_arrays.stream_of(rows, kind) if is_dask(rows) else Stream.of(rows, kind)
