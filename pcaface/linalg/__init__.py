"""Linear algebra on the kernels. The eigensolvers are public: the rest trust their callers."""

from pcaface.linalg.eigen import ConvergenceError, EighResult, JacobiResult, eigh, eigvalsh, jacobi
from pcaface.linalg.products import dot_products, inverse_factor, product, summarise

__all__ = [
    "ConvergenceError",
    "EighResult",
    "JacobiResult",
    "dot_products",
    "eigh",
    "eigvalsh",
    "inverse_factor",
    "jacobi",
    "product",
    "summarise",
]
