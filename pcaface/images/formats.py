"""Which files are images. Deciding before decoding tells a damaged image from a stray file."""

import re
from pathlib import Path

# Pillow's names. Its other decoders stay off: some accept almost any bytes, one runs Ghostscript.
FORMATS = ("PPM", "PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "AVIF")
FORMAT_NAMES = "PGM, PPM, PBM, PNG, JPEG, BMP, GIF, TIFF, WebP, AVIF or HEIC"

# The second group cannot be decoded, but such a file is somebody's photo, not a stray to skip.
_SUFFIX = re.compile(
    r"\.(p[bgpn]m|png|jpe?g|jpe|jfif|bmp|gif|tiff?|webp|avif|hei[cf]|hif"
    r"|jp2|jxl|tga)\Z",
    re.IGNORECASE,
)
_SIGNATURE = re.compile(
    rb"""P[1-6] \s+ (\# | \d+ \s+ \d)  # Netpbm: the type, then a comment or the size
       | \x89PNG
       | \xff\xd8\xff                  # JPEG
       | BM .{13} \0\0\0               # BMP: the zeros end the length of its header
       | GIF8[79]a
       | II[*+]\0 | MM\0[*+]           # TIFF and BigTIFF, in both byte orders
       | RIFF .{4} WEBP
       | .{4} ftyp (avi[fs] | hei[cxms] | mif1)""",
    re.VERBOSE | re.DOTALL,
)
_RAW_SUFFIX = re.compile(r"\.(dng|cr[23w]|nef|nrw|arw|sr[2fw]|raf|orf|rw[2l]|pef|3fr|iiq)\Z", re.I)
_HEIF = re.compile(rb".{4}ftyp(hei[cxms]|hev[cx]|m[is]f1(?!.*avi[fs]))", re.DOTALL)
HEAD_BYTES = 32


def has_image_suffix(name: str) -> bool:
    """Whether a file name ends as an image's does."""
    return _SUFFIX.search(name) is not None


def has_raw_suffix(name: str) -> bool:
    return _RAW_SUFFIX.search(name) is not None


def is_heif(head: bytes) -> bool:
    """Whether a file with these first bytes is HEIC, or another HEIF that is not AVIF."""
    return _HEIF.match(head) is not None


def without_image_suffix(name: str) -> str:
    """Turn "ada.png" into "ada", but leave "subject01.happy" whole."""
    return _SUFFIX.sub("", name)


def is_image(path: Path) -> bool:
    """Whether the file claims to be an image, by its name or by its first bytes."""
    if has_image_suffix(path.name):
        return True
    if has_raw_suffix(path.name) or not path.is_file():
        return False
    with path.open("rb") as file:
        return _SIGNATURE.match(file.read(HEAD_BYTES)) is not None
