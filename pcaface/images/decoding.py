"""One image file to one upright, grey, 8-bit array."""

from __future__ import annotations

import struct
from typing import IO, TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pcaface._arrays import Shape, as_shape
from pcaface._extras import require
from pcaface._files import StrPath
from pcaface.images.formats import FORMAT_NAMES, FORMATS

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_PIXELS = 175_000_000  # just under the 179 million at which Pillow itself refuses
WHITE = 255

# A JPEG can be decoded at 1/2 to 1/8 scale, for far less work. Stopping at three times the wanted
# size leaves the result to the resampling filter, as for any other format.
_DRAFT_MARGIN = 3

# Pillow's exif_transpose also rewrites the metadata, and fails on some that cameras produce.
_EXIF_ORIENTATION = 274
_TURNS = {
    2: "FLIP_LEFT_RIGHT", 3: "ROTATE_180", 4: "FLIP_TOP_BOTTOM", 5: "TRANSPOSE", 6: "ROTATE_270",
    7: "TRANSVERSE", 8: "ROTATE_90",
}  # fmt: skip
_TIFF_BITS_PER_SAMPLE = 258
_TIFF_PHOTOMETRIC, _WHITE_IS_ZERO = 262, 0


def load_image(path: StrPath, *, size: Shape | None = None) -> NDArray[np.uint8]:
    """Read an image as a viewer would show it, in grey.

    EXIF orientation is applied, transparency is composited on white, and deeper samples are
    scaled to 8 bits. Of several frames, the first is read.

    Parameters
    ----------
    path : str or path-like
        A PGM, PPM, PBM, PNG, JPEG, BMP, GIF, TIFF or WebP file, with any extension or none.
    size : (height, width), optional
        Resample to this size, stretching if the proportions differ.

    Returns
    -------
    (height, width) array of uint8

    Raises
    ------
    ValueError
        If the file is damaged, is not an image or has more than `MAX_PIXELS` pixels.
    """
    return decode(path, as_size(size)).copy()


def as_size(size: object) -> Shape | None:
    if size is None:
        return None
    _check_pixel_count(*(shape := as_shape(size, "size")))
    return shape


def decode(path: StrPath, size: Shape | None) -> NDArray[np.uint8]:
    """`load_image` for a size already checked. The result may be read-only."""
    pillow = require("PIL.Image", "images")
    # Given a path, Pillow maps uncompressed TIFFs into memory and scrambles the rotated ones.
    with open(path, "rb") as file:  # noqa: PTH123
        try:
            return np.asarray(_decoded(pillow, file, size))
        except pillow.UnidentifiedImageError:
            raise ValueError(f"{path} is damaged or is not a {FORMAT_NAMES} image") from None
        except pillow.DecompressionBombError as error:
            limit = f"the limit is {MAX_PIXELS:,} pixels"
            raise ValueError(f"cannot read the image {path}: {limit}. {error}") from None
        except MemoryError:
            raise
        except Exception as error:  # on damaged bytes, each decoder raises types of its own
            raise ValueError(f"cannot read the image {path}: {error}") from error


def _decoded(pillow: Any, file: IO[bytes], size: Shape | None) -> Image:
    image: Image = pillow.open(file, formats=FORMATS)
    _check_pixel_count(image.height, image.width)
    if image.format == "PNG":  # decoding ignores the checksums, and verifying uses the image up
        image.verify()
        image = pillow.open(file, formats=["PNG"])
    # A JPEG stores its grey image as one channel, which is three times faster to decode alone.
    # The least size is a square, as the image may yet be turned.
    least_size = None if size is None else (_DRAFT_MARGIN * max(size),) * 2
    image.draft("L", least_size)
    image.load()
    grey = _in_grey(pillow, image)
    if turn := _TURNS.get(_orientation(image)):
        grey = grey.transpose(pillow.Transpose[turn])
    if size is not None:
        grey = grey.resize(size[::-1], pillow.Resampling.BICUBIC)
    return grey


def _in_grey(pillow: Any, image: Image) -> Image:
    if image.mode == "F" or image.mode.startswith("I"):
        image = pillow.fromarray(_scaled_to_bytes(image))
    elif image.mode == "LAB":
        image = image.getchannel("L")
    elif image.has_transparency_data:
        paper = pillow.new("RGBA", image.size, "white")
        image = pillow.alpha_composite(paper, image.convert("RGBA"))
    return image if image.mode == "L" else image.convert("L")


def _orientation(image: Image) -> Any:
    """The EXIF orientation still to be applied. Loading a TIFF has applied and cleared it."""
    try:
        return image.getexif().get(_EXIF_ORIENTATION) if image.info else None
    except (SyntaxError, struct.error):  # broken metadata does not make the picture unreadable
        return None


def _check_pixel_count(height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise ValueError(f"{height}x{width} is over the limit of {MAX_PIXELS:,} pixels")


def _scaled_to_bytes(image: Image) -> NDArray[np.uint8]:
    """Scale grey samples of more than 8 bits, which Pillow's own conversion would clip."""
    samples = np.asarray(image)
    tags = getattr(image, "tag_v2", {})
    (bits, *_) = tags.get(_TIFF_BITS_PER_SAMPLE, (16,))
    # Integers of up to 16 bits state their range. Floats and 32-bit integers do not, and get the
    # narrowest customary one that holds them.
    ranges = [2**bits - 1] if bits <= 16 and image.mode != "F" else [1, WHITE, 2**16 - 1]
    darkest, brightest = samples.min(), samples.max()
    if not 0 <= darkest <= brightest <= ranges[-1]:
        raise ValueError(f"its samples span {darkest} to {brightest}, outside 0 to {ranges[-1]}")
    full_scale = next(limit for limit in ranges if brightest <= limit)
    grey: NDArray[np.uint8] = np.rint(samples * (WHITE / full_scale)).astype(np.uint8)
    if tags.get(_TIFF_PHOTOMETRIC) == _WHITE_IS_ZERO:
        grey = WHITE - grey
    if "transparency" in image.info:
        grey[samples == image.info["transparency"]] = WHITE
    return grey
