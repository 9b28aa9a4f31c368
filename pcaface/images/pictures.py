"""Whatever users give as a picture, or as several, to grey arrays."""

import math
import os
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from pcaface._arrays import Array, Shape, as_numbers, ends_in_channels, is_path, require_finite
from pcaface._pillow import is_pillow_image
from pcaface.images.decoding import decode
from pcaface.images.luma import luma


def is_decodable(value: object) -> bool:
    """Whether this is something to `decode`."""
    is_encoded = isinstance(value, str | os.PathLike | bytes | bytearray) or hasattr(value, "read")
    return is_encoded or is_pillow_image(value)


def is_picture(value: object) -> bool:
    """Whether this is one picture, and no array: an image, or a `Face`."""
    return is_decodable(value) or hasattr(type(value), "crop")


def as_greys(values: Any, name: str) -> Array:
    """`as_numbers`, where images may be files too. Text is one only if it is like a file name."""

    def read(value: Any, name: str) -> Any:
        is_text = isinstance(value, str) and not is_path(value)
        return as_grey(value, name) if is_picture(value) and not is_text else value

    return as_numbers(values, name, read)


def as_grey(picture: Any, name: str = "picture") -> Array:
    """One picture as a 2-D grey array, which may be read-only. A grey array is not copied.

    An image, be it a path, bytes, a file object or Pillow's, gives what `load_image` does. A `Face`
    gives its crop. An array or a tensor of grey or RGB pixels, with or without alpha, keeps its
    scale.
    """
    if is_decodable(picture):
        return decode(picture, name=name)
    pixels = as_pixels(picture, name)
    return pixels if pixels.ndim == 2 else luma(pixels)


def as_pixels(picture: Any, name: str) -> Array:
    """An array or a tensor as (height, width), or with 2 to 4 channels after those."""
    if is_record(picture):
        raise TypeError(f"{name} is from `prepare`, but this call needs the picture itself")
    pixels = given = as_numbers(picture, name)
    if pixels.ndim == 3 and len(pixels) != 2 and ends_in_channels(pixels.shape[::-1]):
        pixels = np.moveaxis(pixels, 0, 2)  # tensors often have the channels first
    if not pixels.size or pixels.ndim < 2 or pixels.shape[2:] not in ((), (1,), (2,), (3,), (4,)):
        raise ValueError(
            f"{name} has shape {given.shape}, but one picture is (height, width) or (height, "
            "width, channels), with 1 to 4 channels: grey or RGB, then perhaps alpha"
        )
    require_finite(pixels, name)
    return pixels[..., 0] if pixels.shape[2:] == (1,) else pixels


def as_pictures(images: Any, shape: Shape | None = None) -> Sequence[Any]:
    """The separate pictures in one picture, a stack, any collection, or rows of this shape."""
    if is_picture(images):
        return [images]
    if is_record(images):
        return [images[i : i + 1] for i in range(len(images))]
    if hasattr(images, "to_numpy"):  # a column or a table, of pandas or polars
        images = images.to_numpy()
    is_numeric = hasattr(images, "shape") and getattr(images.dtype, "kind", "f") not in "OUT"
    if isinstance(images, Iterable) and not is_numeric:
        items = list(images)
        if not items or is_picture(items[0]) or is_record(items[0]) or np.ndim(items[0]) > 1:
            return items
        images = items
    array: Any = as_greys(images, "images")
    if shape and array.shape != shape and array.shape[1:] == (math.prod(shape),):
        return list(array.reshape(len(array), *shape))
    is_one = array.ndim < 3 or (array.ndim == 3 and ends_in_channels(array.shape))
    return [array] if is_one and array.shape != (0,) else list(array)


def is_record(value: object) -> bool:
    """A recogniser's records of the faces in a picture may stand for it."""
    return isinstance(value, np.ndarray) and "identity" in (value.dtype.names or ())
