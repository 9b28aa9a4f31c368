"""Frames and round corners. A person whose photos alone have them would attract all who do."""

from __future__ import annotations

import math

import numpy as np

from pcaface._arrays import Array, batches
from pcaface.recognition.features import maps
from pcaface.recognition.features.vectors import unit_rows

WIDEST_FRAME = 0.15  # of the side
FRAME_NOISE = 0.05  # of the range of the pixels; a JPEG rings beside a sharp edge
THUMBNAIL_NOISE = 4  # grey levels, once shrinking has averaged that away
RIM, FAINT = 2.0, 0.02  # a frame's edge disturbs the texture as far as this blur leaves this much


def frame_widths(grey: Array) -> tuple[int, int]:
    """The rows and the columns of a thin frame of one shade, if one runs round all four sides."""
    corner, widths = float(grey[0, 0]), []
    tolerance = FRAME_NOISE * float(np.ptp(grey[:: max(len(grey) // 16, 1)].astype(float)))
    for lines in grey, grey.T:
        for width in range(math.ceil(WIDEST_FRAME * len(lines))):
            if np.abs(lines[[width, -1 - width]].astype(float) - corner).max() > tolerance:
                widths.append(width)
                break
    return (widths[0], widths[1]) if len(widths) == 2 and all(widths) else (0, 0)


def unframed_texture(thumbnails: Array) -> Array:
    """The fine band of each thumbnail, without a frame of any shape or the rim beside it."""
    bands = np.empty((len(thumbnails), math.prod(thumbnails.shape[1:])), np.float32)
    for part in batches(len(thumbnails), bands.shape[1], maps.CACHED_PIXELS):
        images = thumbnails[part]
        is_flat = np.abs(images.astype(np.int16) - images[:, :1, :1]) <= THUMBNAIL_NOISE
        # A frame reaches in from the sides and is symmetric. A shadow seldom is.
        is_flat &= is_flat[:, ::-1] & is_flat[:, :, ::-1] & is_flat[:, ::-1, ::-1]
        is_frame = np.logical_and.accumulate(is_flat, axis=2)
        is_clear = maps.blur((is_frame | is_frame[:, :, ::-1]).astype(float), RIM) < FAINT
        bands[part] = unit_rows(
            maps.texture(maps.log_image(images, max(images.shape[1:]))) * is_clear
        )
    return bands
