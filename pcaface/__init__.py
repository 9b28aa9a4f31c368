"""Eigenfaces and the Karhunen-Loeve transform on a from-scratch Jacobi eigensolver."""

from importlib import import_module
from types import ModuleType

from pcaface import wavelet
from pcaface._archive import ModelFileError
from pcaface._backend import build_info, get_num_threads, set_num_threads
from pcaface._estimator import NotFittedError
from pcaface._version import __version__
from pcaface.distance import Gallery, nearest, sqeuclidean
from pcaface.evaluation import Evaluation, evaluate
from pcaface.images import Faces, load_faces, load_image
from pcaface.linalg import ConvergenceError, EighResult, eigh
from pcaface.models import load
from pcaface.pca import PCA
from pcaface.recognition import Eigenfaces, FaceRecognizer, Fisherfaces, Matches, NotCalibratedError

__all__ = [
    "PCA",
    "ConvergenceError",
    "Eigenfaces",
    "EighResult",
    "Evaluation",
    "FaceRecognizer",
    "Faces",
    "Fisherfaces",
    "Gallery",
    "Matches",
    "ModelFileError",
    "NotCalibratedError",
    "NotFittedError",
    "__version__",
    "build_info",
    "eigh",
    "evaluate",
    "get_num_threads",
    "load",
    "load_faces",
    "load_image",
    "nearest",
    "set_num_threads",
    "sqeuclidean",
    "wavelet",
]


def __getattr__(name: str) -> ModuleType:
    if name in ("plot", "synthetic"):
        return import_module(f"pcaface.{name}")
    raise AttributeError(f"module 'pcaface' has no attribute {name!r}")
