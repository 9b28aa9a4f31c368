"""Open a saved model, whatever its kind."""

from typing import Any

from pcaface._archive import ModelFileError, read_archive
from pcaface._arrays import ignoring_underflow
from pcaface._files import StrPath
from pcaface.pca import PCA
from pcaface.recognition import Eigenfaces, FaceRecognizer, Fisherfaces, Recognizer, old_formats

KINDS = {kind.__name__: kind for kind in (PCA, Eigenfaces, Fisherfaces, FaceRecognizer)}


@ignoring_underflow
def load(path: StrPath) -> Any:
    """Read a model written by its ``save`` method. No code in the file is ever run.

    Parameters
    ----------
    path : str or path-like
        The model file.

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
        model = KINDS[archive.kind](**archive.parameters)
        if isinstance(model, Recognizer):
            old_formats.restore(model, archive)
        else:
            model._restore(archive)
    except (TypeError, ValueError) as error:
        raise ModelFileError(f"cannot load the model {path}: {error}") from error
    return model
