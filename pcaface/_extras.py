"""Optional dependencies, imported on use."""

from importlib import import_module
from typing import Any


def require(module: str, extra: str) -> Any:
    """Import `module`, or say which extra brings it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"this needs {error.name}, which is not installed: "
            f'in the pcaface checkout, run pip install ".[{extra}]"',
            name=error.name,
        ) from error
