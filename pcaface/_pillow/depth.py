"""Grey samples that are not unsigned bytes to 8 bits. Pillow's own conversion would clip them."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from PIL.Image import Image

WHITE = 255

_FULL_SCALES = (1, WHITE, 2**16 - 1)  # the customary values of white
_OVERSHOOT = 1 / 4  # of the full scale: rounding and resampling leave samples a little outside it
_DARKEST = 1 / 16  # of the full scale: a lower peak more likely belongs to some other scale

_TIFF_BITS_PER_SAMPLE = 258
_TIFF_PHOTOMETRIC, _WHITE_IS_ZERO = 262, 0
_TIFF_SAMPLE_FORMAT, _SIGNED = 339, 2


def full_scale(samples: NDArray[Any]) -> float:
    """The value of white among samples that do not state it: the least customary one that fits."""
    peak = float(samples.max())
    scale = next((s for s in _FULL_SCALES if peak <= s * (1 + _OVERSHOOT)), _FULL_SCALES[-1])
    return min(scale, np.iinfo(samples.dtype).max) if samples.dtype.kind in "iu" else scale


def needs_scaling(image: Image) -> bool:
    return image.mode == "F" or image.mode.startswith("I") or _is_signed(image)


def scaled_to_bytes(image: Image) -> NDArray[np.uint8]:
    samples = np.asarray(image)
    if image.mode == "L":  # Pillow hands over signed bytes as they lie
        samples = samples.view(np.int8)
    stated = _stated_white(image)
    white = stated or full_scale(samples)
    darkest, brightest = float(samples.min()), float(samples.max())
    fits = -_OVERSHOOT * white <= darkest and brightest <= (1 + _OVERSHOOT) * white
    if not stated and 1 < brightest < _DARKEST * white:  # only whole grey levels are a dark photo
        fits = fits and white == WHITE and np.array_equal(samples, np.rint(samples))
    if not fits:
        scale = f"0 to {stated}" if stated else "0 to 1, 0 to 255 or 0 to 65535"
        raise ValueError(
            f"its samples span {darkest:g} to {brightest:g}, which is not the scale {scale}: "
            "rescale them, or save the image with 8 bits"
        )
    grey: NDArray[np.uint8] = np.rint(samples * (WHITE / white)).clip(0, WHITE).astype(np.uint8)
    if _tag(image, _TIFF_PHOTOMETRIC) == _WHITE_IS_ZERO:
        grey = WHITE - grey
    if "transparency" in image.info:
        grey[samples == image.info["transparency"]] = WHITE
    return grey


def _stated_white(image: Image) -> int | None:
    """Integers of up to 16 bits state their range. Floats and 32-bit integers do not."""
    is_16_bit = image.mode.startswith("I;16") or image.format in ("PPM", "PNG")
    bits: int = _tag(image, _TIFF_BITS_PER_SAMPLE) or (16 if is_16_bit else 32)
    return None if bits > 16 or image.mode == "F" else (1 << (bits - _is_signed(image))) - 1


def _is_signed(image: Image) -> bool:
    return bool(_tag(image, _TIFF_SAMPLE_FORMAT) == _SIGNED)


def _tag(image: Image, number: int) -> Any:
    """A TIFF tag's value for the first channel, or None."""
    value = getattr(image, "tag_v2", {}).get(number)
    return value[0] if isinstance(value, tuple) else value
