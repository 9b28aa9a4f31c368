"""One image, from a file or from Pillow, to one upright array."""

import io
import os
from contextlib import nullcontext
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from pcaface._arrays import Shape, as_shape
from pcaface._extras import require
from pcaface._files import StrPath
from pcaface._pillow import (
    RAW,
    is_pillow_image,
    pending_turn,
    pixels_of,
    read,
    reading,
    require_few_pixels,
)
from pcaface.images.formats import FORMAT_NAMES, FORMATS, HEAD_BYTES, has_raw_suffix, is_heif

# A JPEG can be decoded at 1/2 to 1/8 scale, for far less work. Stopping at three times the wanted
# size leaves the result to the resampling filter, as for any other format.
_DRAFT_MARGIN = 3
_CANON_RAW = b"CR\2"  # in a file that is otherwise like a TIFF


def load_image(
    path: StrPath | bytes | IO[bytes], *, size: Shape | None = None
) -> NDArray[np.uint8]:
    """Read an image as a viewer would show it, in grey.

    EXIF orientation is applied, transparency is composited on white, and deeper samples are
    scaled to 8 bits. Of several frames, the first is read.

    Parameters
    ----------
    path : path, bytes or binary file object
        A PGM, PPM, PBM, PNG, JPEG, BMP, GIF, TIFF, WebP, AVIF or HEIC file, with any extension or
        none. HEIC needs the extra ``heic``.
    size : (height, width), optional
        Resample to this size, stretching if the proportions differ.

    Returns
    -------
    ndarray
        The (height, width) grey levels, as uint8.

    Raises
    ------
    ValueError
        If the file is damaged, is not an image or has more than 210 million pixels.
    OSError
        If the file cannot be opened.
    """
    return decode(path, as_size(size)).copy()


def as_size(size: object) -> Shape | None:
    if size is None:
        return None
    require_few_pixels(*(shape := as_shape(size, "size")))
    return shape


def decode(
    source: Any, size: Shape | None = None, *, mode: str = "L", name: str = "picture"
) -> NDArray[np.uint8]:
    """`load_image` for a size already checked, or for a Pillow image. The result may be read-only.

    The mode is "L" for grey, or "RGB".
    """
    if is_pillow_image(source):
        return pixels_of(source, name, mode)
    least_side = _DRAFT_MARGIN * max(size) if size else 0  # the image may yet be turned
    image, *_ = _read_file(source, mode, least_side, name)
    if size:
        image = image.resize(size[::-1], require("PIL.Image", "images").Resampling.BICUBIC)
    return np.asarray(image)


def decode_reduced(source: Any, least_side: int, name: str) -> tuple[NDArray[np.uint8], Shape]:
    """A file in grey, and its full size. A JPEG is halved while its sides keep `least_side`."""
    image, stored, (width, height) = _read_file(source, "L", least_side, name)
    if sorted(image.size) == sorted((width, height)):  # nothing was reduced
        return np.asarray(image), (image.height, image.width)
    is_sideways = pending_turn(stored) in ("ROTATE_90", "ROTATE_270", "TRANSPOSE", "TRANSVERSE")
    return np.asarray(image), (width, height) if is_sideways else (height, width)


def _read_file(source: Any, mode: str, least_side: int, name: str) -> tuple[Any, Any, Shape]:
    """The upright image, the one that is stored, and the full size of that."""
    # Given a path, Pillow maps uncompressed TIFFs into memory and scrambles the rotated ones.
    is_path = isinstance(source, str | os.PathLike)
    if not is_path:  # an upload or a download may not be able to seek
        source = io.BytesIO(source if isinstance(source, bytes | bytearray) else _contents(source))
    called = str(source) if is_path else f"the data of {name}"
    unknown = f"{called} is damaged or is not a {FORMAT_NAMES} image"
    if has_raw_suffix(called):
        unknown = f"cannot read the image {called}: {RAW}"
    opened = open(source, "rb") if is_path else nullcontext(source)  # noqa: PTH123, SIM115
    with opened as file, reading(called, unknown) as pillow:
        sides = (image := _open(pillow, file)).size
        return read(pillow, image, lambda: _open(pillow, file), mode, least_side), image, sides


def _contents(file: Any) -> Any:
    """All of it, even if it has just been written, or read before."""
    if isinstance(file, io.TextIOBase):
        raise TypeError("an image file must be opened in binary mode: 'rb'")
    if getattr(file, "seekable", bool)():
        file.seek(0)
    return file.read()


def _open(pillow: Any, file: IO[bytes]) -> Any:
    file.seek(0)
    head = file.read(HEAD_BYTES)
    file.seek(0)
    if is_heif(head):
        return require("pillow_heif", "heic").HeifImageFile(file)
    if head[8:11] == _CANON_RAW:
        raise ValueError(RAW)
    return pillow.open(file, formats=FORMATS)
