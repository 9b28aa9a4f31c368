"""Image files in, grey 8-bit arrays out. Decoding needs the extra ``images`` (Pillow)."""

from pcaface._pillow.settings import MAX_PIXELS
from pcaface.images.decoding import load_image

__all__ = ["MAX_PIXELS", "load_image"]
