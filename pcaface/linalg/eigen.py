"""Every eigenpair of a real symmetric matrix, by Jacobi's method."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pcaface import _backend
from pcaface._arrays import EPS, Array, Floats, as_numbers, require_finite
from pcaface._memory import ALWAYS_FITS, require_memory

EIGH_MATRICES = 7  # the input, the result and the kernel's workspace, each n x n


class MatrixError(np.linalg.LinAlgError, ValueError):
    """NumPy's error for a bad matrix, which its older releases do not count as a ValueError."""


class ConvergenceError(MatrixError):
    """An iteration did not converge. No input is known to cause this."""

    def __init__(self, message: str = "Jacobi's method did not converge") -> None:
        super().__init__(message)


class EighResult(NamedTuple):
    """``eigenvectors[..., :, i]`` belongs to ``eigenvalues[..., i]``."""

    eigenvalues: Floats
    eigenvectors: Floats


def eigh(a: ArrayLike) -> EighResult:
    """Eigenvalues and eigenvectors of a real symmetric matrix, or of each in a stack.

    Parameters
    ----------
    a : array of shape (..., n, n)
        Both triangles are read. A difference between them of up to sqrt(eps) of the largest
        entry counts as rounding, and they are averaged.

    Returns
    -------
    eigenvalues : float64 array of shape (..., n)
        Ascending. Those of a graded positive definite matrix are accurate relative to themselves,
        if none is below 1e-140 of the largest. Others are accurate relative to the largest.
    eigenvectors : float64 array of shape (..., n, n)
        Orthonormal columns, each with its entry of largest magnitude positive.

    Raises
    ------
    numpy.linalg.LinAlgError
        A ValueError, if `a` is not square, finite and symmetric, or if Jacobi does not converge.

    Examples
    --------
    >>> eigh([[2, 1], [1, 2]]).eigenvalues
    array([1., 3.])
    """
    given = as_numbers(a, "the matrix")
    shape = given.shape
    if len(shape) < 2 or shape[-1] != shape[-2]:
        raise MatrixError(f"expected square matrices, not an array of shape {shape}")
    if 8 * EIGH_MATRICES * given.size > ALWAYS_FITS:  # a tiny matrix has no time for the call
        require_memory(EIGH_MATRICES * shape[-1] ** 2, f"a matrix of order {shape[-1]}")
    values, vectors = np.empty(shape[:-1]), np.empty(shape)
    if given.size:
        matrices = np.ascontiguousarray(given, np.float64)
        if not matrices.flags.aligned:
            matrices = matrices.copy()
        asymmetry = _backend.kernels.asymmetry(matrices)
        if asymmetry:
            _require_symmetric(given, asymmetry)
        if not _backend.kernels.eigh(matrices, values, vectors):
            raise ConvergenceError
        if not _backend.kernels.all_finite(values):
            raise ValueError("the eigenvalues would overflow float64: scale the matrix down")
    return EighResult(values, vectors.swapaxes(-1, -2))


def _require_symmetric(given: Array, asymmetry: float) -> None:
    if asymmetry <= EPS**0.5:
        return
    try:
        require_finite(given, "the matrix")
    except ValueError as error:
        raise MatrixError(*error.args) from None
    if given.dtype.kind != "f" or not asymmetry <= np.finfo(given.dtype).eps ** 0.5:
        raise MatrixError(
            f"the matrix is not symmetric: a[i, j] and a[j, i] differ by up to {asymmetry:.2g} "
            "of its largest entry"
        )


def semidefinite_eigenpairs(matrix: Floats, max_rank: int) -> tuple[Floats, Floats]:
    """The positive eigenvalues of a semidefinite matrix, descending, and eigenvectors in rows."""
    n = len(matrix)
    require_memory(EIGH_MATRICES * n * n, f"a matrix of order {n}")
    values, vectors = np.empty(n), np.empty((n, n))
    rank = _backend.kernels.eigh_semidefinite(
        np.ascontiguousarray(matrix), max_rank, values, vectors
    )
    if rank < 0:
        raise ConvergenceError
    return values[:rank][::-1], vectors[:rank][::-1]
