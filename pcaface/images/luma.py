"""An array of colour pixels to grey, with NumPy alone."""

import numpy as np

from pcaface._arrays import Array, batches
from pcaface._pillow.depth import WHITE, full_scale

_WEIGHTS = (19595, 38470, 7471)  # 0.299, 0.587 and 0.114 in Pillow's 16-bit fixed point
_BAND_PIXELS = 2**16  # the temporaries of a band stay in the cache


def luma(pixels: Array) -> Array:
    """The grey of finite (height, width, 2 to 4) pixels, composited on white, on their own scale.

    Bytes give the bytes that Pillow would. Other types give floats.
    """
    if pixels.shape[2] == 4 and not pixels[..., 3].any():  # unused, as in a screen grab
        pixels = pixels[..., :3]
    height, width, channels = pixels.shape
    has_alpha = channels != 3
    is_bytes = pixels.dtype == np.uint8
    grey = np.empty((height, width), np.uint8 if is_bytes else np.result_type(pixels, np.float32))
    white = opaque = 1.0
    if has_alpha and not is_bytes:
        white, opaque = full_scale(pixels), full_scale(pixels[..., -1])
    for rows in batches(height, width, _BAND_PIXELS):
        planes = list(np.moveaxis(pixels[rows], 2, 0).astype("u4" if is_bytes else "f8", order="C"))
        if has_alpha and is_bytes:
            alpha = planes.pop()
            planes = [WHITE - ((WHITE - plane) * alpha + WHITE // 2) // WHITE for plane in planes]
        elif has_alpha:
            alpha = np.clip(planes.pop() / opaque, 0, 1)
            planes = [plane * alpha + white * (1 - alpha) for plane in planes]
        if len(planes) == 1:
            grey[rows] = planes[0]
        else:
            total = _WEIGHTS[0] * planes[0] + _WEIGHTS[1] * planes[1] + _WEIGHTS[2] * planes[2]
            grey[rows] = (total + 2**15) >> 16 if is_bytes else total / 2**16
    return grey
