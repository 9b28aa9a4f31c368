"""Eigenfaces and the Karhunen-Loeve transform on from-scratch Jacobi and divide and conquer."""

from importlib import import_module
from threading import RLock
from typing import TYPE_CHECKING

from pcaface._backend import build_info, get_num_threads, set_num_threads
from pcaface._version import __version__

# Everything above the kernels is imported on first use, which keeps `import pcaface` quick.
_ON_DEMAND = {
    "_archive": ("ModelFileError",),
    "_estimator": ("NotFittedError",),
    "detection": ("Face", "find_faces"),
    "distance": ("Gallery", "nearest", "sqeuclidean"),
    "evaluation": ("Evaluation", "evaluate"),
    "images": ("load_image",),
    "linalg": ("ConvergenceError", "EighResult", "JacobiResult", "eigh", "eigvalsh", "jacobi"),
    "loading": ("Faces", "load_faces"),
    "models": ("load",),
    "pca": ("PCA",),
    "plot": (),
    "recognition": (
        "Comparison",
        "Eigenfaces",
        "FaceRecognizer",
        "Fisherfaces",
        "Matches",
        "NoFaceError",
        "NoFaceWarning",
        "NotCalibratedError",
        "compare",
        "encode",
        "group",
    ),
    "reference": (),
    "synthetic": (),
    "wavelet": (),
}

if TYPE_CHECKING:
    from pcaface import plot as plot
    from pcaface import reference as reference
    from pcaface import synthetic as synthetic
    from pcaface import wavelet
    from pcaface._archive import ModelFileError
    from pcaface._estimator import NotFittedError
    from pcaface.detection import Face, find_faces
    from pcaface.distance import Gallery, nearest, sqeuclidean
    from pcaface.evaluation import Evaluation, evaluate
    from pcaface.images import load_image
    from pcaface.linalg import ConvergenceError, EighResult, JacobiResult, eigh, eigvalsh, jacobi
    from pcaface.loading import Faces, load_faces
    from pcaface.models import load
    from pcaface.pca import PCA
    from pcaface.recognition import (
        Comparison,
        Eigenfaces,
        FaceRecognizer,
        Fisherfaces,
        Matches,
        NoFaceError,
        NoFaceWarning,
        NotCalibratedError,
        compare,
        encode,
        group,
    )
else:
    # Two threads that import overlapping packages at once can be handed half-made modules. Those
    # packages must not ask for a name here while they are imported, or threads could deadlock.
    _one_import_at_a_time = RLock()

    def __getattr__(name: str) -> object:
        for module, names in _ON_DEMAND.items():
            if name == module or name in names:
                with _one_import_at_a_time:
                    imported = import_module(f"pcaface.{module}")
                globals()[name] = imported if name == module else getattr(imported, name)
                return globals()[name]
        raise AttributeError(f"module 'pcaface' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__all__ = [
    "PCA",
    "Comparison",
    "ConvergenceError",
    "Eigenfaces",
    "EighResult",
    "Evaluation",
    "Face",
    "FaceRecognizer",
    "Faces",
    "Fisherfaces",
    "Gallery",
    "JacobiResult",
    "Matches",
    "ModelFileError",
    "NoFaceError",
    "NoFaceWarning",
    "NotCalibratedError",
    "NotFittedError",
    "__version__",
    "build_info",
    "compare",
    "eigh",
    "eigvalsh",
    "encode",
    "evaluate",
    "find_faces",
    "get_num_threads",
    "group",
    "jacobi",
    "load",
    "load_faces",
    "load_image",
    "nearest",
    "set_num_threads",
    "sqeuclidean",
    "wavelet",
]
