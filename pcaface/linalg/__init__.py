"""Linear algebra on the kernels. Only `eigh` is public: the rest trust their callers."""

from pcaface.linalg.eigen import ConvergenceError, EighResult, eigh
from pcaface.linalg.products import inverse_factor, product, summarise

__all__ = ["ConvergenceError", "EighResult", "eigh", "inverse_factor", "product", "summarise"]
