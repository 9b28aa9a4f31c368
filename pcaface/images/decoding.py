"""One image, from a file or from Pillow, to one upright array."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import IO, TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pcaface._arrays import Shape, as_shape, is_pillow_image
from pcaface._extras import require
from pcaface._files import StrPath
from pcaface.images.depth import needs_scaling, scaled_to_bytes
from pcaface.images.formats import FORMAT_NAMES, FORMATS, HEAD_BYTES, has_raw_suffix, is_heif
from pcaface.images.pillow_settings import MAX_PIXELS, our_settings

if TYPE_CHECKING:
    from PIL.Image import Image

# A JPEG can be decoded at 1/2 to 1/8 scale, for far less work. Stopping at three times the wanted
# size leaves the result to the resampling filter, as for any other format.
_DRAFT_MARGIN = 3

# Pillow's exif_transpose also rewrites the metadata, and fails on some that cameras produce.
_EXIF_ORIENTATION = 274
_ROTATIONS = "ROTATE_90", "ROTATE_180", "ROTATE_270"
_TURNS = {
    2: "FLIP_LEFT_RIGHT", 3: "ROTATE_180", 4: "FLIP_TOP_BOTTOM", 5: "TRANSPOSE", 6: "ROTATE_270",
    7: "TRANSVERSE", 8: "ROTATE_90",
}  # fmt: skip

# Many raw files are TIFFs, of which Pillow would read the first image: a tiny preview.
_TIFF_SUBFILE_TYPE, _REDUCED, _DNG_VERSION = 254, 1, 50706
_RAW = "it is a camera's raw file, or starts with a mere preview. Export the photo as a JPEG first"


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
    _check_pixel_count(*(shape := as_shape(size, "size")))
    return shape


def decode(
    source: Any, size: Shape | None = None, *, mode: str = "L", name: str = "picture"
) -> NDArray[np.uint8]:
    """`load_image` for a size already checked, or for a Pillow image. The result may be read-only.

    The mode is "L" for grey, or "RGB".
    """
    if is_pillow_image(source):
        with _reading(getattr(source, "filename", "") or f"given as {name}") as pillow:
            return np.asarray(_from_pillow(pillow, source, mode))
    # Given a path, Pillow maps uncompressed TIFFs into memory and scrambles the rotated ones.
    is_path = isinstance(source, str | os.PathLike)
    if not is_path:  # an upload or a download may not be able to seek
        source = io.BytesIO(source if isinstance(source, bytes | bytearray) else _contents(source))
    opened = open(source, "rb") if is_path else nullcontext(source)  # noqa: PTH123, SIM115
    with opened as file, _reading(str(source) if is_path else f"the data of {name}") as pillow:
        return np.asarray(_decoded(pillow, file, size, mode))


def _contents(file: Any) -> Any:
    """All of it, even if it has just been written, or read before."""
    if isinstance(file, io.TextIOBase):
        raise TypeError("an image file must be opened in binary mode: 'rb'")
    if getattr(file, "seekable", bool)():
        file.seek(0)
    return file.read()


@contextmanager
def _reading(source: str) -> Iterator[Any]:
    """Pillow, with whatever it raises turned into a ValueError that names the image."""
    pillow = require("PIL.Image", "images")
    try:
        with our_settings():
            yield pillow
    except pillow.UnidentifiedImageError:
        if has_raw_suffix(source):
            raise ValueError(f"cannot read the image {source}: {_RAW}") from None
        raise ValueError(f"{source} is damaged or is not a {FORMAT_NAMES} image") from None
    except pillow.DecompressionBombError as error:
        limit = f"the limit is {MAX_PIXELS:,} pixels"
        raise ValueError(f"cannot read the image {source}: {limit}. {error}") from None
    except MemoryError:
        raise
    except Exception as error:  # on damaged bytes, each decoder raises types of its own
        raise ValueError(f"cannot read the image {source}: {error}") from error


def _from_pillow(pillow: Any, image: Any, mode: str) -> Image:
    """An image that is only opened so far is read as its file would be, and is left as it is."""
    is_unread = getattr(image, "tile", None)
    if is_unread and not image.fp:
        raise ValueError("it was closed before it was read. Use it inside its `with` block")
    is_first = image.format in (*FORMATS, "MPO") and is_unread and image.tell() == 0
    if is_first and not image.decoderconfig:
        return _decoded(pillow, image.fp, None, mode)
    plain, upright = _stored_and_upright(pillow, image, mode)
    # A copy keeps its file's orientation tag, even if the user has already turned it upright.
    is_open = image.format is None and _turn(image) in _ROTATIONS
    return max(upright, plain, key=_surest_face) if is_open else upright


def _surest_face(image: Image) -> float:
    from pcaface.detection.main_faces import upright_subjects  # it reads pictures through this

    faces, _ = upright_subjects(np.asarray(image.convert("L"))[None], 0, rivals=False)
    return float(faces.scores.max(initial=0))


def _decoded(pillow: Any, file: IO[bytes], size: Shape | None, mode: str) -> Image:
    file.seek(0)
    head = file.read(HEAD_BYTES)
    file.seek(0)
    image: Image
    if is_heif(head):
        image = require("pillow_heif", "heic").HeifImageFile(file)
    else:
        image = pillow.open(file, formats=FORMATS)
    _check_pixel_count(image.height, image.width)
    tags = getattr(image, "tag_v2", {})
    if _DNG_VERSION in tags or tags.get(_TIFF_SUBFILE_TYPE, 0) & _REDUCED or head[8:11] == b"CR\2":
        raise ValueError(_RAW)
    if image.format == "PNG":  # decoding ignores the checksums, and verifying uses the image up
        image.verify()
        image = pillow.open(file, formats=["PNG"])
    # A JPEG stores its grey image as one channel, which is three times faster to decode alone.
    # The least size is a square, as the image may yet be turned.
    least_size = None if size is None else (_DRAFT_MARGIN * max(size),) * 2
    image.draft(mode, least_size)
    _, upright = _stored_and_upright(pillow, image, mode)
    return upright if size is None else upright.resize(size[::-1], pillow.Resampling.BICUBIC)


def _stored_and_upright(pillow: Any, image: Image, mode: str) -> tuple[Image, Image]:
    image.load()
    plain, turn = _opaque(pillow, image, mode), _turn(image)
    return plain, plain.transpose(pillow.Transpose[turn]) if turn else plain


def _opaque(pillow: Any, image: Image, mode: str) -> Image:
    """Alpha that is zero everywhere is an unused fourth channel, as in a screen grab."""
    if needs_scaling(image):
        image = pillow.fromarray(scaled_to_bytes(image))
    elif image.mode == "LAB":
        image = image.getchannel("L")
    elif image.has_transparency_data and (image.mode != "RGBA" or image.getbbox()):
        paper = pillow.new("RGBA", image.size, "white")
        straight = image.convert("LA") if image.mode == "La" else image  # its only conversion
        image = pillow.alpha_composite(paper, straight.convert("RGBA"))
    return image if image.mode == mode else image.convert(mode)


def _turn(image: Image) -> str | None:
    """What the EXIF orientation still asks for. Loading a TIFF has applied and cleared it."""
    try:
        return _TURNS.get(image.getexif().get(_EXIF_ORIENTATION, 1)) if image.info else None
    except Exception:  # broken metadata, whatever it raises, does not make the picture unreadable
        return None


def _check_pixel_count(height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise ValueError(f"{height}x{width} is over the limit of {MAX_PIXELS:,} pixels")
