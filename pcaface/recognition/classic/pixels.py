"""Images as one (n, height, width) stack, checked against those that a model was trained on."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pcaface._archive import Archive, State
from pcaface._arrays import (
    KERNEL_TYPES,
    Array,
    Shape,
    as_shape,
    ends_in_channels,
    for_kernels,
    require_finite,
)
from pcaface.images.pictures import as_greys

# The usual scales, 1, 255, 4095 and 65535, lie 16 or more apart. An image can be only a little
# brighter than everything in the training set, but it can be very much darker.
BRIGHTEST = 4
DARKEST = 1 / 64


def as_training_stack(images: ArrayLike, labels: Any, image_shape: Shape | None) -> Array:
    """A 2-D array is one image, unless it has a label for each row: then the rows are images."""
    array = as_greys(images, "images")
    if image_shape is not None:
        array = as_stack(array, as_shape(image_shape, "image_shape"))
    elif array.ndim == 2:
        has_row_labels = np.size(labels) > 1
        array = array[:, None] if has_row_labels else array[None]
    elif ends_in_channels(array.shape):
        raise _not_grey(array)
    if not array.size:
        raise ValueError(f"there is nothing to learn from: images has shape {array.shape}")
    stack = as_stack(array, (array.shape[-2], array.shape[-1]) if array.ndim == 3 else (0, 0))
    require_finite(stack, "images")
    return stack


def as_stack(images: ArrayLike, shape: Shape) -> Array:
    """A stack of images of this shape, from one image, several, or their flattened rows."""
    array = as_greys(images, "images")
    if array.shape == shape:
        array = array[None]
    elif array.shape == (0,) or (array.ndim == 2 and array.shape[1] == math.prod(shape) > 0):
        array = array.reshape(len(array), *shape)
    if array.ndim == 3 and array.shape[1:] == shape:
        return for_kernels(array)

    is_colour = ends_in_channels(array.shape) or array.shape in ((*shape, 3), (*shape, 4))
    if array.ndim not in (2, 3) or is_colour:
        raise _not_grey(array)
    size = array.shape[-2:]
    advice = "they look transposed" if size == shape[::-1] else f"load them with size={shape}"
    raise ValueError(f"images have (height, width) {size}, but the model's are {shape}: {advice}")


def _not_grey(array: Array) -> ValueError:
    """An array does not say whether it is RGB or, as from OpenCV, BGR."""
    return ValueError(
        f"images has shape {array.shape}, but must be grey: one (height, width) image or an "
        "(n, height, width) stack. load_image and load_faces turn colour files grey, and Pillow "
        "images may have any mode"
    )


def saved_stack(stack: Array) -> State:
    return {"pixels": stack, "type": stack.dtype.name}


def restore_stack(archive: Archive, shape: Shape) -> Array:
    types = {dtype.name: dtype.type for dtype in KERNEL_TYPES}
    archive.check((name := archive.scalar("type", str)) in types, "type is not a pixel type")
    return archive.array("pixels", types[name], (None, *shape))


class PixelRange(NamedTuple):
    """The least and the greatest pixel value in training, for methods that depend on the scale."""

    low: float
    high: float

    @classmethod
    def of(cls, images: Array) -> PixelRange:
        return cls(float(images.min()), float(images.max()))

    @classmethod
    def restore(cls, archive: Archive) -> PixelRange:
        pixels = cls(archive.scalar("low", float), archive.scalar("high", float))
        archive.check(-math.inf < pixels.low < pixels.high < math.inf, "the range is empty")
        return pixels

    def state(self) -> State:
        return {"low": self.low, "high": self.high}

    def require_same_scale(self, images: Array) -> None:
        """Refuse images whose values are in other units. Flat images have no scale to compare."""
        peak = max(-self.low, self.high)
        is_bytes = images.dtype == np.uint8
        if is_bytes and 255 * DARKEST < peak < 255 * BRIGHTEST:
            return  # both are 8-bit, however dark
        lows, highs = (np.asarray(f(images, axis=(1, 2)), float) for f in (np.min, np.max))
        peaks = np.maximum(-lows, highs)
        # Beside well-lit images a nearly black one is just that, up to a point.
        darkest = DARKEST / 2 if (peaks >= DARKEST * peak).any() else DARKEST
        wrong = is_bytes | (peaks > BRIGHTEST * peak) | (peaks < darkest * peak)
        # Values centred on zero, as from -1 to 1, reach as far below the training range as into it.
        wrong |= (self.low >= 0) & (lows < -peak / 4) & (highs < -2 * lows)
        for i in np.flatnonzero(wrong & (lows < highs))[:1]:
            raise ValueError(
                f"image {i} is on another scale: its {images.dtype} pixels run from {lows[i]:g} to "
                f"{highs[i]:g}, and those in training ran from {self.low:g} to {self.high:g}"
            )
