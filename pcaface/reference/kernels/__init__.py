"""Every compiled kernel's twin in NumPy, by subject: the specification of the core.

``PCAFACE_KERNELS=reference`` runs the whole library on these functions, slowly. The compiled
kernels keep the same contracts, but not the same order of operations.

Kernels check nothing and write into arrays that the caller supplies. A *matrix* here is 2-D, of
uint8, uint16, float32 or float64, with any strides. An *origin* is None, or a row or a column of
float64 to subtract from it. Outputs are float64 with contiguous rows.
"""

from contextvars import ContextVar

from pcaface.reference.kernels.distances import *
from pcaface.reference.kernels.eigen import *
from pcaface.reference.kernels.image import *
from pcaface.reference.kernels.products import *

instruction_set = "NumPy"


def set_threads(count: int, override: ContextVar[int]) -> None:
    """Use up to `count` threads, or as many as `override` holds where it is set."""


def dismiss_threads() -> None:
    """End the threads that wait for work, before a fork."""


def forget_threads() -> None:
    """Start afresh in a forked child."""
