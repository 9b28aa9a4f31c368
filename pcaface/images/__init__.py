"""Image files in, grey 8-bit arrays out. Decoding needs the extra ``images`` (Pillow)."""

from pcaface.images.decoding import MAX_PIXELS, load_image
from pcaface.images.loading import Faces, load_faces

__all__ = ["MAX_PIXELS", "Faces", "load_faces", "load_image"]
