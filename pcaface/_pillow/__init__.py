"""A Pillow image as a viewer would show it. Both the K-L library and `images` build on this."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pcaface._extras import require
from pcaface._pillow.depth import needs_scaling, scaled_to_bytes
from pcaface._pillow.settings import MAX_PIXELS, our_settings

if TYPE_CHECKING:
    from PIL.Image import Image

# Pillow's exif_transpose also rewrites the metadata, and fails on some that cameras produce.
_EXIF_ORIENTATION = 274
_TURNS = {
    2: "FLIP_LEFT_RIGHT", 3: "ROTATE_180", 4: "FLIP_TOP_BOTTOM", 5: "TRANSPOSE", 6: "ROTATE_270",
    7: "TRANSVERSE", 8: "ROTATE_90",
}  # fmt: skip

# Many raw files are TIFFs, of which Pillow would read the first image: a tiny preview.
_TIFF_SUBFILE_TYPE, _REDUCED, _DNG_VERSION = 254, 1, 50706
RAW = "it is a camera's raw file, or starts with a mere preview. Export the photo as a JPEG first"


def is_pillow_image(value: object) -> bool:
    """Whoever holds one has imported Pillow."""
    return isinstance(value, getattr(sys.modules.get("PIL.Image"), "Image", ()))


def pixels_of(image: Any, name: str, mode: str = "L") -> NDArray[np.uint8]:
    """In grey, or with mode "RGB" in colour.

    An image that is only opened so far is read as its file would be, and is left as it is.
    """
    with reading(getattr(image, "filename", "") or f"given as {name}") as pillow:
        is_unread = getattr(image, "tile", None)
        if is_unread and not image.fp:
            raise ValueError("it was closed before it was read. Use it inside its `with` block")
        if is_unread and image.tell() == 0 and not image.decoderconfig:
            reopen = partial(pillow.open, image.fp)
            return np.asarray(read(pillow, reopen(), reopen, mode))
        return np.asarray(_as_seen(pillow, image, mode))


@contextmanager
def reading(source: str, unknown_format: str = "") -> Iterator[Any]:
    """Pillow, with whatever it raises turned into a ValueError that names the image."""
    pillow = require("PIL.Image", "images")
    try:
        with our_settings():
            yield pillow
    except pillow.UnidentifiedImageError:
        raise ValueError(unknown_format or f"the image {source} is damaged") from None
    except pillow.DecompressionBombError as error:
        limit = f"the limit is {MAX_PIXELS:,} pixels"
        raise ValueError(f"cannot read the image {source}: {limit}. {error}") from None
    except MemoryError:
        raise
    except Exception as error:  # on damaged bytes, each decoder raises types of its own
        raise ValueError(f"cannot read the image {source}: {error}") from error


def read(
    pillow: Any, image: Image, reopen: Callable[[], Image], mode: str, least_side: int = 0
) -> Image:
    """Decode an opened image. With `least_side`, a JPEG may come out smaller, down to that."""
    require_few_pixels(image.height, image.width)
    tags = getattr(image, "tag_v2", {})
    if _DNG_VERSION in tags or tags.get(_TIFF_SUBFILE_TYPE, 0) & _REDUCED:
        raise ValueError(RAW)
    if image.format == "PNG":  # decoding ignores the checksums, and verifying uses the image up
        image.verify()
        image = reopen()
    # A JPEG stores its grey image as one channel, which is three times faster to decode alone.
    image.draft(mode, (least_side, least_side) if least_side else None)
    return _as_seen(pillow, image, mode)


def pending_turn(image: Image) -> str | None:
    """What the EXIF orientation still asks for. Loading a TIFF has applied and cleared it."""
    try:
        return _TURNS.get(image.getexif().get(_EXIF_ORIENTATION, 1)) if image.info else None
    except Exception:  # broken metadata, whatever it raises, does not make the picture unreadable
        return None


def require_few_pixels(height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise ValueError(f"{height}x{width} is over the limit of {MAX_PIXELS:,} pixels")


def _as_seen(pillow: Any, image: Image, mode: str) -> Image:
    image.load()
    plain, turn = _opaque(pillow, image, mode), pending_turn(image)
    return plain.transpose(pillow.Transpose[turn]) if turn else plain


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
