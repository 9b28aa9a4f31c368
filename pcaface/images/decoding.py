"""One picture, from a file, Pillow or NumPy, to one upright grey array."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pcaface._arrays import Array, Shape, as_numbers, as_shape, is_pillow_image, require_finite
from pcaface._extras import require
from pcaface._files import StrPath
from pcaface.images.depth import needs_scaling, scaled_to_bytes
from pcaface.images.formats import FORMAT_NAMES, FORMATS
from pcaface.images.luma import luma
from pcaface.images.truncation import whole_images_only

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_PIXELS = 175_000_000  # just under the 179 million at which Pillow itself refuses

# A JPEG can be decoded at 1/2 to 1/8 scale, for far less work. Stopping at three times the wanted
# size leaves the result to the resampling filter, as for any other format.
_DRAFT_MARGIN = 3

# Pillow's exif_transpose also rewrites the metadata, and fails on some that cameras produce.
_EXIF_ORIENTATION = 274
_TURNS = {
    2: "FLIP_LEFT_RIGHT", 3: "ROTATE_180", 4: "FLIP_TOP_BOTTOM", 5: "TRANSPOSE", 6: "ROTATE_270",
    7: "TRANSVERSE", 8: "ROTATE_90",
}  # fmt: skip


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
    ndarray
        The (height, width) grey levels, as uint8.

    Raises
    ------
    ValueError
        If the file is damaged, is not an image or has more than 175 million pixels.
    OSError
        If the file cannot be opened.
    """
    return decode(path, as_size(size)).copy()


def is_picture(value: object) -> bool:
    """Whether this is a path or a Pillow image, which NumPy must not be left to convert."""
    return isinstance(value, str | os.PathLike) or is_pillow_image(value)


def as_grey(picture: Any, name: str = "picture") -> Array:
    """One picture as a 2-D grey array, which may be read-only. A grey array is not copied.

    A path or a Pillow image gives what `load_image` does. An array of grey, grey and alpha, RGB or
    RGBA pixels keeps its scale.
    """
    if isinstance(picture, str | os.PathLike):
        return decode(picture, None)
    if is_pillow_image(picture):
        with _reading(getattr(picture, "filename", "") or f"given as {name}") as pillow:
            picture = np.asarray(_from_pillow(pillow, picture))
    pixels = as_numbers(picture, name)
    if not pixels.size or pixels.ndim < 2 or pixels.shape[2:] not in ((), (1,), (2,), (3,), (4,)):
        raise ValueError(
            f"{name} has shape {pixels.shape}, but one picture is (height, width) or (height, "
            "width, channels), with 1 to 4 channels: grey or RGB, then perhaps alpha"
        )
    require_finite(pixels, name)
    if pixels.ndim == 2:
        return pixels
    return pixels[..., 0] if pixels.shape[2] == 1 else luma(pixels)


def as_size(size: object) -> Shape | None:
    if size is None:
        return None
    _check_pixel_count(*(shape := as_shape(size, "size")))
    return shape


def decode(path: StrPath, size: Shape | None) -> NDArray[np.uint8]:
    """`load_image` for a size already checked. The result may be read-only."""
    # Given a path, Pillow maps uncompressed TIFFs into memory and scrambles the rotated ones.
    with open(path, "rb") as file, _reading(path) as pillow:  # noqa: PTH123
        return np.asarray(_decoded(pillow, file, size))


@contextmanager
def _reading(source: object) -> Iterator[Any]:
    """Pillow, with whatever it raises turned into a ValueError that names the image."""
    pillow = require("PIL.Image", "images")
    try:
        with whole_images_only():
            yield pillow
    except pillow.UnidentifiedImageError:
        raise ValueError(f"{source} is damaged or is not a {FORMAT_NAMES} image") from None
    except pillow.DecompressionBombError as error:
        limit = f"the limit is {MAX_PIXELS:,} pixels"
        raise ValueError(f"cannot read the image {source}: {limit}. {error}") from None
    except MemoryError:
        raise
    except Exception as error:  # on damaged bytes, each decoder raises types of its own
        raise ValueError(f"cannot read the image {source}: {error}") from error


def _from_pillow(pillow: Any, image: Any) -> Image:
    """An image that is only opened so far is read as its file would be, and is left as it is."""
    is_unread = getattr(image, "tile", None) and image.fp and not image.decoderconfig
    if is_unread and image.format in (*FORMATS, "MPO") and image.tell() == 0:
        return _decoded(pillow, image.fp, None)
    return _upright_grey(pillow, image)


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
    grey = _upright_grey(pillow, image)
    return grey if size is None else grey.resize(size[::-1], pillow.Resampling.BICUBIC)


def _upright_grey(pillow: Any, image: Image) -> Image:
    image.load()
    grey = _in_grey(pillow, image)
    turn = _turn(image)
    return grey.transpose(pillow.Transpose[turn]) if turn else grey


def _in_grey(pillow: Any, image: Image) -> Image:
    if needs_scaling(image):
        image = pillow.fromarray(scaled_to_bytes(image))
    elif image.mode == "LAB":
        image = image.getchannel("L")
    elif image.has_transparency_data:
        paper = pillow.new("RGBA", image.size, "white")
        straight = image.convert("LA") if image.mode == "La" else image  # its only conversion
        image = pillow.alpha_composite(paper, straight.convert("RGBA"))
    return image if image.mode == "L" else image.convert("L")


def _turn(image: Image) -> str | None:
    """What the EXIF orientation still asks for. Loading a TIFF has applied and cleared it."""
    try:
        return _TURNS.get(image.getexif().get(_EXIF_ORIENTATION, 1)) if image.info else None
    except Exception:  # broken metadata, whatever it raises, does not make the picture unreadable
        return None


def _check_pixel_count(height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise ValueError(f"{height}x{width} is over the limit of {MAX_PIXELS:,} pixels")
