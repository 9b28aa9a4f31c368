"""Image files in, grey 8-bit arrays out. Decoding needs the extra ``images`` (Pillow)."""

from pcaface.images.decoding import load_image
from pcaface.images.loading import Faces, load_faces
from pcaface.images.pillow_settings import MAX_PIXELS

__all__ = ["MAX_PIXELS", "Faces", "load_faces", "load_image"]
