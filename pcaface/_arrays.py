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

from pcaface._pillow import is_pillow_image, pixels_of

Array = NDArray[Any]
Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Shape = tuple[int, int]  # (height, width)
Progress = Callable[[int, int], object]  # called with (done, total)
Read = Callable[[Any, str], Any]  # from a value and its name to its pixels, or else to that value

EPS = float(np.finfo(np.float64).eps)
MOST_CHANNELS = 4  # red, green, blue and alpha
LEAST_SIDE = 8  # of anything that is taken for a colour picture
SUFFIX = re.compile(r"\.[A-Za-z]\w*\Z")
KERNEL_TYPES = frozenset(np.dtype(name) for name in ("uint8", "uint16", "float32", "float64"))

# A decorator. Our underflows only round to zero, so a user's `np.errstate` must not stop at them.
ignoring_underflow = np.errstate(under="ignore")


def _pillow_in_grey(value: Any, name: str) -> Any:
    """NumPy would read palette indices as grey levels, and channels as columns."""
    return pixels_of(value, name) if is_pillow_image(value) else value


def as_numbers(values: ArrayLike, name: str, read: Read = _pillow_in_grey) -> Array:
    """An array of real numbers, without a copy if it already is one.

    Pictures, alone or in lists, become what `read` makes of them.
    """
    if type(values) is not np.ndarray:
        if hasattr(values, "toarray"):
            raise TypeError(f"{name} is sparse, which is not supported: pass {name}.toarray()")
        if hasattr(values, "filled") and np.ma.is_masked(values):
            raise ValueError(f"{name} has masked entries: fill or drop them first")
        if hasattr(values, "detach"):  # a tensor, which may track gradients or lie on a GPU
            values = values.detach().cpu()
        values = _with_pictures_read(values, name, read)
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
        if (greys := _with_pictures_read(items, name, read)) is not items:
            return as_numbers(greys, name, read)
        if values.size and is_path(values.flat[0]):
            raise TypeError(
                f"{name} holds paths where pixels are needed: read them with load_image or "
                "load_faces"
            )
        _refuse_mixed_sizes(values if values.ndim == 1 else (), name)
        if values.dtype.kind == "O":
            return _as_floats(values, name)
    if values.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} must be real")
    raise TypeError(f"{name} must hold numbers, not {values.dtype}")


def is_path(value: object) -> bool:
    """Text is one only if it ends like the name of a file."""
    return isinstance(value, os.PathLike) or (isinstance(value, str) and bool(SUFFIX.search(value)))


def _as_floats(objects: Array, name: str) -> Floats:
    try:
        return np.array(objects.tolist(), np.float64)
    except TypeError as error:
        pandas = sys.modules.get("pandas")  # whoever holds its NA has imported it
        if pandas and np.any(pandas.isna(objects)):
            raise ValueError(f"{name} has missing values: fill or drop them first") from None
        raise TypeError(f"{name} must hold numbers: {error}") from None


def _with_pictures_read(values: Any, name: str, read: Read) -> Any:
    """Values that hold no picture are returned themselves."""
    if not isinstance(values, list | tuple | deque):
        return read(values, name)
    if values and not isinstance(values[0], Number):
        items = [_with_pictures_read(item, name, read) for item in values]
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
    """The same numbers as the kernels read them, without a copy if they already are.

    Every array from outside passes through here, a model's own too: Dask delivers them unaligned.
    """
    if values.dtype in KERNEL_TYPES and values.flags.aligned:
        return values
    native = values.dtype.newbyteorder("=")
    return values.astype(native if native in KERNEL_TYPES else np.float64)


def read_only(values: Array) -> Array:
    """A view to give as an attribute: `model.mean_ -= 1` then fails before it changes anything."""
    view = values.view()
    view.flags.writeable = False
    return view


def require_finite(values: Array, name: str) -> None:
    # The extremes show a NaN or an infinity without a temporary as large as the array.
    if values.dtype.kind == "f" and values.size:
        low, high = values.min(), values.max()
        if np.isnan(low):
            raise ValueError(f"{name} contains NaN")
        if np.isinf(low) or np.isinf(high):
            raise ValueError(f"{name} contains infinity")
