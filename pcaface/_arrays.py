"""Turn what users pass into arrays that the kernels read, or say what is wrong with it."""

import math
import operator
import os
import re
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from numbers import Number
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pcaface import _backend

Array = NDArray[Any]
Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Shape = tuple[int, int]  # (height, width)
Progress = Callable[[int, int], object]  # called with (done, total)

EPS = float(np.finfo(np.float64).eps)
MOST_CHANNELS = 4  # red, green, blue and alpha
LEAST_SIDE = 8  # of anything that is taken for a colour picture
FILE_NAME = re.compile(r"\.[A-Za-z]\w*\Z")
KERNEL_TYPES = frozenset(np.dtype(name) for name in ("uint8", "uint16", "float32", "float64"))


def as_numbers(values: ArrayLike, name: str) -> Array:
    """An array of real numbers, without a copy if it already is one.

    Pictures, alone or in lists, become what `load_image` gives.
    """
    if type(values) is not np.ndarray:
        if hasattr(values, "toarray"):
            raise TypeError(f"{name} is sparse, which is not supported: pass {name}.toarray()")
        if hasattr(values, "filled") and np.ma.is_masked(values):
            raise ValueError(f"{name} has masked entries: fill or drop them first")
        if hasattr(values, "detach"):  # a tensor, which may track gradients or lie on a GPU
            values = values.detach().cpu()
        values = _with_images_in_grey(values, name)
        try:
            values = np.asarray(values)
        except ValueError:
            _refuse_mixed_sizes(values, name)
            raise
    if values.dtype.char == "g" and values.itemsize == 8:
        # Windows's and Apple's longdouble is just float64.
        return np.asarray(values.view(values.dtype.str))
    if values.dtype.kind in "fuib":
        return values
    if values.dtype.kind in "OU":
        items = values.tolist()
        if (greys := _with_images_in_grey(items, name)) is not items:
            return as_numbers(greys, name)
        _refuse_mixed_sizes(values if values.ndim == 1 else (), name)
        if values.dtype.kind == "O":
            return np.array(items, np.float64)
    if values.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} must be real")
    raise TypeError(f"{name} must hold numbers, not {values.dtype}")


def is_picture(value: object) -> bool:
    """Whether this is one picture in a form that NumPy must not be left to convert."""
    is_encoded = isinstance(value, str | os.PathLike | bytes | bytearray) or hasattr(value, "read")
    return is_encoded or is_pillow_image(value) or is_face_object(value)


def is_pillow_image(value: object) -> bool:
    return _is_instance(value, "PIL.Image", "Image")


def is_face_object(value: object) -> bool:
    return _is_instance(value, "pcaface.detection.faces", "Face")


def _is_instance(value: object, module: str, name: str) -> bool:
    """Whoever holds such an object has imported its module."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _with_images_in_grey(values: Any, name: str) -> Any:
    """NumPy would read palette indices as grey levels, and channels as columns.

    Values that hold no picture are returned themselves. Text is one only if it is like a file name.
    """
    if is_picture(values) and (not isinstance(values, str) or FILE_NAME.search(values)):
        from pcaface.images.pictures import as_grey  # which builds on this module

        return as_grey(values, name)
    if isinstance(values, list | tuple | deque) and values and not isinstance(values[0], Number):
        items = [_with_images_in_grey(item, name) for item in values]
        if any(map(operator.is_not, items, values, strict=True)):
            return items
    return values


def ends_in_channels(shape: tuple[int, ...]) -> bool:
    """Whether this is (..., height, width, channels) and not a stack of small blocks."""
    return len(shape) >= 3 and 0 < shape[-1] <= MOST_CHANNELS and min(shape[-3:-1]) >= LEAST_SIDE


def _refuse_mixed_sizes(items: Any, name: str) -> None:
    shapes = [np.shape(item) for item in items]
    for i, shape in enumerate(shapes):
        if shape != shapes[0]:
            raise ValueError(
                f"{name} mixes sizes: item 0 has shape {shapes[0]} and item {i} has shape {shape}"
            ) from None


def is_integer(value: object) -> TypeGuard[int]:
    """Python's or NumPy's. True and False are not counts."""
    return isinstance(value, int | np.integer) and not isinstance(value, bool)


def as_count(value: object, name: str, least: int = 1, most: float = math.inf) -> int:
    """The one check of an integer argument."""
    if is_integer(value) and least <= value <= most:
        return int(value)
    limits = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
    raise ValueError(f"{name} must be an integer {limits}, not {value!r}")


def as_shape(value: Any, name: str) -> Shape:
    if np.shape(value) == (2,) and all(is_integer(length) and length > 0 for length in value):
        return int(value[0]), int(value[1])
    raise ValueError(f"{name} must be (height, width), two positive integers, not {value!r}")


def batches(
    count: int, entries_each: int, entries: int, progress: Progress | None = None
) -> Iterator[slice]:
    """Cut `count` items into batches of about `entries` numbers. No items are one empty batch."""
    step = max(1, entries // max(1, entries_each))
    for start in range(0, max(count, 1), step):
        yield slice(start, start + step)
        if progress:
            progress(min(start + step, count), count)


def pieces(items: Array | Sequence[Any], size: int) -> Iterator[Any]:
    """The items, `size` at a time. Unlike `batches`, it gives nothing for no items."""
    return (items[start : start + size] for start in range(0, len(items), size))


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
