"""Turn what users pass into arrays that the kernels read, or say what is wrong with it."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pcaface import _backend

Array = NDArray[Any]
Floats = NDArray[np.float64]

EPS = float(np.finfo(np.float64).eps)
CANNOT_OVERFLOW = 2.0**480  # sums of squares of smaller numbers stay in range
KERNEL_TYPES = frozenset(map(np.dtype, (np.uint8, np.uint16, np.float32, np.float64)))


def as_numbers(values: ArrayLike, name: str) -> Array:
    """An array of real numbers, without a copy if it already is one."""
    if type(values) is not np.ndarray:
        if hasattr(values, "toarray"):
            raise TypeError(f"{name} is sparse, which is not supported: pass {name}.toarray()")
        if hasattr(values, "filled") and np.ma.is_masked(values):
            raise ValueError(f"{name} has masked entries: fill or drop them first")
        try:
            values = np.asarray(values)
        except ValueError:
            _refuse_mixed_sizes(values, name)
            raise
    if values.dtype.kind in "fuib":
        return values
    if values.dtype.kind == "O":
        _refuse_mixed_sizes(values if values.ndim == 1 else (), name)
        return np.array(values.tolist(), np.float64)
    if values.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} must be real")
    raise TypeError(f"{name} must hold numbers, not {values.dtype}")


def _refuse_mixed_sizes(items: Any, name: str) -> None:
    shapes = [np.shape(item) for item in items]
    for i, shape in enumerate(shapes):
        if shape != shapes[0]:
            raise ValueError(
                f"{name} mixes sizes: item 0 has shape {shapes[0]} and item {i} has shape {shape}"
            ) from None


def as_count(value: object, name: str, least: int, most: int) -> int:
    if isinstance(value, int | np.integer) and value is not True and least <= int(value) <= most:
        return int(value)
    raise ValueError(f"{name} must be an integer from {least} to {most}, not {value!r}")


def for_kernels(values: Array) -> Array:
    """The same numbers in a type that the kernels read, without a copy if they already are."""
    if values.dtype in KERNEL_TYPES and values.flags.aligned:
        return values
    native = values.dtype.newbyteorder("=")
    return values.astype(native if native in KERNEL_TYPES else np.float64)


def require_finite(values: Array, name: str) -> None:
    # The extremes show a NaN or an infinity without a temporary as large as the array.
    if values.dtype.kind == "f" and values.size:
        low, high = values.min(), values.max()
        if np.isnan(low):
            raise ValueError(f"{name} contains NaN")
        if np.isinf(low) or np.isinf(high):
            raise ValueError(f"{name} contains infinity")


def require_no_overflow(result: Array, what: str, **inputs: Array) -> None:
    """Check a result in place of its larger inputs: a NaN or an infinity in them spreads to it."""
    if not _backend.kernels.all_finite(result):
        for name, values in inputs.items():
            require_finite(values, name)
        raise ValueError(f"{what} would overflow float64: scale the input down")
