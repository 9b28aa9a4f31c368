"""Two settings that Pillow keeps for the whole process, and cannot overrule for one image.

Some libraries set LOAD_TRUNCATED_IMAGES when they are imported, and then part of an image passes
for the whole. And MAX_IMAGE_PIXELS is below what phones take, so pcaface has its own limit.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pcaface._extras import require

MAX_PIXELS = 210_000_000  # the largest phone cameras take 200 million

_OURS = {
    ("PIL.ImageFile", "LOAD_TRUNCATED_IMAGES"): False,
    ("PIL.Image", "MAX_IMAGE_PIXELS"): MAX_PIXELS,
}
_lock = threading.Lock()
_readers = 0
_theirs: dict[tuple[str, str], Any] = {}


@contextmanager
def our_settings() -> Iterator[None]:
    """They hold until the last of our threads has finished decoding."""
    global _readers
    with _lock:
        for (module, name), ours in _OURS.items():
            if (theirs := getattr(settings := require(module, "images"), name)) != ours:
                _theirs[module, name] = theirs
                setattr(settings, name, ours)
        _readers += 1
    try:
        yield
    finally:
        with _lock:
            _readers -= 1
            while _theirs and not _readers:
                (module, name), theirs = _theirs.popitem()
                setattr(require(module, "images"), name, theirs)
