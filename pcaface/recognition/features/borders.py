"""Frames and round corners. A person whose photos alone have them would attract all who do."""

import math

import numpy as np

from pcaface._arrays import Array, Floats, Indices
from pcaface.recognition.features import maps

WIDEST_FRAME = 0.15  # of the side
FRAME_NOISE = 0.05  # of the range of the pixels; a JPEG rings beside a sharp edge
THUMBNAIL_NOISE = 4  # grey levels, once shrinking has averaged that away
RIM, FAINT = 2.0, 0.02  # a frame's edge disturbs the texture as far as this blur leaves this much


def frame_widths(stack: Array) -> Indices:
    """For each picture, the rows and the columns of a thin frame of one shade all round it."""
    corners, widths = stack[:, :1, :1].astype(float), np.zeros((len(stack), 2), np.intp)
    sample = stack[:, :: max(stack.shape[1] // 16, 1)]
    tolerances = FRAME_NOISE * (sample.max(axis=(1, 2)).astype(float) - sample.min(axis=(1, 2)))
    is_framed = np.ones(len(stack), bool)
    for lines, own in zip((stack, stack.swapaxes(1, 2)), widths.T, strict=True):
        is_flat = is_framed.copy()
        for width in range(math.ceil(WIDEST_FRAME * lines.shape[1])):
            is_flat &= (
                np.abs(lines[:, [width, -1 - width]] - corners).max(axis=(1, 2)) <= tolerances
            )
            if not is_flat.any():
                break
            own += is_flat
        is_framed &= (own > 0) & ~is_flat
        if not is_framed.any():
            break
    return widths * is_framed[:, None]


def hide_frames(textures: Floats, thumbnails: Array) -> None:
    """Set each texture to zero in its thumbnail's frame, of any shape, and in the rim beside it."""
    is_flat = np.abs(thumbnails.astype(np.int16) - thumbnails[:, :1, :1]) <= THUMBNAIL_NOISE
    # A frame reaches in from the sides and is symmetric. A shadow seldom is.
    is_flat &= is_flat[:, ::-1] & is_flat[:, :, ::-1] & is_flat[:, ::-1, ::-1]
    if len(framed := np.flatnonzero(is_flat[:, :, 0].any(axis=1))):
        is_frame = np.logical_and.accumulate(is_flat[framed], axis=2)
        textures[framed] *= maps.blur((is_frame | is_frame[:, :, ::-1]).view(np.uint8), RIM) < FAINT
