"""Keep Pillow from passing off part of an image as the whole.

Some libraries set Pillow's LOAD_TRUNCATED_IMAGES when they are imported. It holds for the whole
process, and Pillow has no way to overrule it for one image.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from pcaface._extras import require

_lock = threading.Lock()
_readers = 0
_was_set = False


@contextmanager
def whole_images_only() -> Iterator[None]:
    """Clear the setting, if it is set, until the last of our threads has finished decoding."""
    global _readers, _was_set
    settings = require("PIL.ImageFile", "images")
    with _lock:
        _readers += 1
        if settings.LOAD_TRUNCATED_IMAGES:
            settings.LOAD_TRUNCATED_IMAGES, _was_set = False, True
    try:
        yield
    finally:
        with _lock:
            _readers -= 1
            if _was_set and not _readers:
                settings.LOAD_TRUNCATED_IMAGES, _was_set = True, False
