"""Open a saved model, whatever its kind."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from pcaface._archive import ModelFileError, StrPath, read_archive

# The kind in a file is the public name of its class.
KINDS = ("PCA", "Eigenfaces", "Fisherfaces", "FaceRecognizer")


def load(path: StrPath) -> Any:
    """Read a model written by its ``save`` method. No code in the file is ever run.

    Parameters
    ----------
    path : str or path-like

    Returns
    -------
    PCA, Eigenfaces, Fisherfaces or FaceRecognizer
        Fitted, and equal to the saved model bit for bit.

    Raises
    ------
    ModelFileError
        If the file is not a model, or is damaged, inconsistent or from a newer release.
    OSError
        If the file cannot be opened.
    """
    try:
        archive = read_archive(path)
        archive.check(archive.kind in KINDS, f"this release has no model called {archive.kind!r}")
        model = getattr(import_module("pcaface"), archive.kind)(**archive.parameters)
        model._restore(archive)
    except (TypeError, ValueError) as error:
        raise ModelFileError(f"cannot load the model {path}: {error}") from error
    return model
