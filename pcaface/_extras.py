"""Optional dependencies, imported on use."""

from importlib import import_module
from typing import Any

# What to install for each extra. Advice names these and never pcaface itself: that would compile
# it again, and without a checkout pip would look for it on PyPI, where it is not published.
PACKAGES = {
    "images": "pillow",
    "heic": "pillow pillow-heif",
    "plot": "matplotlib",
    "cli": "pillow matplotlib rich",
    "dask": '"dask[array]"',
    "test": "scikit-learn",  # the only part of it that the package imports
}


def require(module: str, extra: str) -> Any:
    """Import `module`, or say how to install the extra that brings it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"this needs {error.name}, which is not installed: "
            f"run python -m pip install {PACKAGES[extra]}",
            name=error.name,
        ) from error
