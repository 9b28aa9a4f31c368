"""Every eigenpair of a real symmetric matrix, by divide and conquer or by Jacobi's method."""

from numbers import Real
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pcaface import _backend
from pcaface._arrays import Array, Floats, as_count, as_numbers, for_kernels, require_finite
from pcaface._memory import ALWAYS_FITS, require_memory

EIGH_MATRICES = 7  # the input, the result and the kernel's workspace, each n x n
MAX_SWEEPS = 60  # about 10 are usual; plain Jacobi can take 50 on a large graded indefinite matrix
ASYMMETRY = 1e-5  # of the largest entry: what a computation in float32 may leave
MOST_RECORDED = 10**6  # sweeps, for each of which `jacobi` sets aside room


class MatrixError(np.linalg.LinAlgError, ValueError):
    """NumPy's error for a bad matrix, which its older releases do not count as a ValueError."""


class ConvergenceError(MatrixError):
    """An iteration did not converge. No input is known to cause this."""

    def __init__(self, message: str = "Jacobi's method did not converge") -> None:
        super().__init__(message)


class EighResult(NamedTuple):
    """What `eigh` found. It unpacks as ``values, vectors``.

    Attributes
    ----------
    eigenvalues : float64 array of shape (..., n)
        Ascending.
    eigenvectors : float64 array of shape (..., n, n)
        The column ``eigenvectors[..., :, i]`` belongs to ``eigenvalues[..., i]``.
    """

    eigenvalues: Floats
    eigenvectors: Floats


class JacobiResult(NamedTuple):
    """What `jacobi` found, and how.

    Attributes
    ----------
    eigenvalues, eigenvectors
        As from `eigh`. Short of convergence they are estimates: the eigenvalues still add up to
        the trace, and the eigenvectors are still orthonormal.
    off_norms : float64 array of shape (sweeps + 1,)
        Before the first sweep and after each, the Frobenius norm of ``B @ B.T - shift * I`` without
        its diagonal, where B is the rotated factor. That matrix has the eigenvalues of `a`, and
        its diagonal holds their estimates. It is not `a` even at the start, where B is U.
    rotations : int64 array of shape (sweeps,)
        How many pairs each sweep rotated, out of n (n - 1) / 2.
    converged : bool
        False if `max_sweeps` ended the iteration.
    """

    eigenvalues: Floats
    eigenvectors: Floats
    off_norms: Floats
    rotations: NDArray[np.int64]
    converged: bool


def eigh(a: ArrayLike, UPLO: str | None = None) -> EighResult:
    """Eigenvalues and eigenvectors of a real symmetric matrix, or of each in a stack.

    The method is our own divide and conquer. That would lose the small eigenvalues of a graded
    matrix: a positive definite one whose diagonal entries differ more than 32-fold. There it only
    preconditions Jacobi's rotations, which find them. Tiny matrices go to Jacobi directly.

    Parameters
    ----------
    a : array of shape (..., n, n)
        By default, both triangles are read. A difference between them of up to 1e-5 of the largest
        entry counts as rounding, and they are averaged. A float32 array may differ by 3e-4.
    UPLO : "L" or "U", optional
        Read only the lower or the upper triangle, as NumPy does.

    Returns
    -------
    eigenvalues : float64 array of shape (..., n)
        Ascending, and accurate relative to the largest. Those of a graded matrix are accurate
        relative to themselves, if it is well conditioned once its diagonal is scaled to 1, and
        none is below 1e-140 of the largest.
    eigenvectors : float64 array of shape (..., n, n)
        Orthonormal columns, each with its entry of largest magnitude positive. Of entries that
        are within 1e-6 of that magnitude, the first is positive.

    Raises
    ------
    numpy.linalg.LinAlgError
        A ValueError, if `a` is not square, finite and symmetric, or if Jacobi does not converge.

    References
    ----------
    J. Cuppen, "A divide and conquer method for the symmetric tridiagonal eigenproblem", Numer.
    Math. 36 (1981).

    J. Demmel and K. Veselic, "Jacobi's method is more accurate than QR", SIAM J. Matrix Anal.
    Appl. 13 (1992).

    Examples
    --------
    >>> eigh([[2, 1], [1, 2]]).eigenvalues
    array([1., 3.])
    """
    matrices = _as_symmetric(a, UPLO)
    vectors = np.empty(matrices.shape)
    return EighResult(_eigenvalues(matrices, vectors), vectors.swapaxes(-1, -2))


def eigvalsh(a: ArrayLike, UPLO: str | None = None) -> Floats:
    """The eigenvalues of `eigh`, to the same accuracy, without the time for eigenvectors.

    The QR algorithm on the tridiagonal form takes the place of divide and conquer.

    Parameters
    ----------
    a : array of shape (..., n, n)
        Read as by `eigh`.
    UPLO : "L" or "U", optional
        Read only the lower or the upper triangle.

    Returns
    -------
    float64 array of shape (..., n)
        Ascending.

    Raises
    ------
    numpy.linalg.LinAlgError
        As `eigh` does.

    Examples
    --------
    >>> eigvalsh([[2, 0], [1, 2]], UPLO="L")
    array([1., 3.])
    """
    return _eigenvalues(_as_symmetric(a, UPLO), None)


def _eigenvalues(matrices: Floats, vectors: Floats | None) -> Floats:
    """The eigenvectors go in the rows of `vectors`, if that is given."""
    values = np.empty(matrices.shape[:-1])
    if matrices.size and not _backend.kernels.eigh(matrices, MAX_SWEEPS, values, vectors):
        raise ConvergenceError
    _require_in_range(values)
    return values


def jacobi(a: ArrayLike, *, tol: float | None = None, max_sweeps: int = MAX_SWEEPS) -> JacobiResult:
    """Eigenpairs of one real symmetric matrix by Jacobi rotations alone, with a record of them.

    It factorises ``a + shift * I = U.T @ U``, by Cholesky's method with pivoting, and rotates pairs
    of rows of U until all are orthogonal. The shift is zero if `a` is positive definite.

    Parameters
    ----------
    a : array of shape (n, n)
        Read as by `eigh`.
    tol : float, optional
        Two rows count as orthogonal when their cosine is at most this, between 0 and 1. The
        default is rounding level, from 2 to 8 eps.
    max_sweeps : int
        A sweep tries every pair once. Reaching this limit is not an error: see `converged`.

    Returns
    -------
    JacobiResult

    Raises
    ------
    numpy.linalg.LinAlgError
        If `a` is not one square, finite and symmetric matrix.
    ValueError
        If `tol` or `max_sweeps` is out of range.

    References
    ----------
    K. Veselic and V. Hari, "A note on a one-sided Jacobi algorithm", Numer. Math. 56 (1989).

    Examples
    --------
    >>> result = jacobi([[4, 1, 2], [1, 3, 0], [2, 0, 5]])
    >>> result.eigenvalues.round(3), result.converged
    (array([1.855, 3.476, 6.669]), True)
    >>> result.off_norms.round(2)[:4]
    array([2.61, 0.12, 0.  , 0.  ])
    """
    matrix = _as_symmetric(a)
    if matrix.ndim != 2:
        raise MatrixError(f"jacobi takes one matrix, not shape {matrix.shape}: eigh takes stacks")
    if tol is not None and not (isinstance(tol, Real) and 0 < float(tol) < 1):
        raise ValueError(f"tol must be a cosine between 0 and 1, or None, not {tol!r}")
    max_sweeps = as_count(max_sweeps, "max_sweeps", 0, MOST_RECORDED)
    values, vectors = np.empty(len(matrix)), np.empty(matrix.shape)
    off_norms, rotations = np.zeros(max_sweeps + 1), np.empty(max_sweeps, np.int64)
    sweeps, converged = 0, True
    if matrix.size:
        sweeps, converged = _backend.kernels.jacobi(
            matrix, tol or 0, values, vectors, off_norms, rotations
        )
    _require_in_range(values)
    if tol or not converged:  # the rows are not orthogonal yet; the longest are the most accurate
        _backend.kernels.orthonormalise(vectors[::-1], np.empty(len(matrix)))
        _backend.kernels.orient(vectors)
    return JacobiResult(values, vectors.T, off_norms[: sweeps + 1], rotations[:sweeps], converged)


def _as_symmetric(a: ArrayLike, triangle: str | None = None) -> Floats:
    given = as_numbers(a, "the matrix")
    shape = given.shape
    if len(shape) < 2 or shape[-1] != shape[-2]:
        raise MatrixError(f"expected square matrices, not an array of shape {shape}")
    if 8 * EIGH_MATRICES * given.size > ALWAYS_FITS:  # a tiny matrix has no time for the call
        require_memory(EIGH_MATRICES * shape[-1] ** 2, f"a matrix of order {shape[-1]}")
    if triangle is not None:
        given = _mirrored(given, triangle)
    matrices = for_kernels(np.ascontiguousarray(given, np.float64))
    if given.size and (asymmetry := _backend.kernels.asymmetry(matrices)):
        _require_symmetric(given, asymmetry)
    return matrices


def _mirrored(matrices: Array, triangle: str) -> Array:
    if not isinstance(triangle, str) or triangle.upper() not in ("L", "U"):
        raise ValueError(f"UPLO must be 'L', 'U' or None, not {triangle!r}")
    lower = np.tri(matrices.shape[-1], dtype=bool)
    return np.where(lower if triangle.upper() == "L" else lower.T, matrices, matrices.mT)


def _require_in_range(values: Floats) -> None:
    if not _backend.kernels.all_finite(values):
        raise ValueError("the eigenvalues would overflow float64: scale the matrix down")


def _require_symmetric(given: Array, asymmetry: float) -> None:
    if asymmetry <= ASYMMETRY:
        return
    try:
        require_finite(given, "the matrix")
    except ValueError as error:
        raise MatrixError(*error.args) from None
    if given.dtype.kind != "f" or not asymmetry <= np.finfo(given.dtype).eps ** 0.5:
        raise MatrixError(
            f"the matrix is not symmetric: a[i, j] and a[j, i] differ by up to {asymmetry:.2g} "
            "of its largest entry. To read one triangle alone, give eigh UPLO='L' or 'U'"
        )


def semidefinite_eigenpairs(
    matrix: Floats, count: int, max_rank: int, *, plain: bool = False, noise: float = 0
) -> tuple[Floats, Floats]:
    """Up to `count` positive eigenvalues, descending, and their eigenvectors in rows.

    The rank is decided at the scale of the whole matrix. Given the relative `noise` of an entry at
    the scale of its own row and column, it is decided row by row. With `plain`, Jacobi rotations
    alone find them.
    """
    n = len(matrix)
    require_memory(EIGH_MATRICES * n * n, f"a matrix of order {n}")
    values, vectors = np.empty(count), np.empty((count, n))
    rank = _backend.kernels.eigh_semidefinite(
        for_kernels(np.ascontiguousarray(matrix)),
        max_rank,
        noise,
        MAX_SWEEPS,
        values,
        vectors,
        preconditioned=not plain,
    )
    if rank < 0:
        raise ConvergenceError
    return values[:rank][::-1], vectors[:rank][::-1]
