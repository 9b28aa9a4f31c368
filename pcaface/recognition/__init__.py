"""Recognisers: a bundled face space and the classic methods, behind one interface."""

from pcaface.recognition.calibration import Calibration, NotCalibratedError
from pcaface.recognition.classic.eigenfaces import Eigenfaces
from pcaface.recognition.classic.fisherfaces import Fisherfaces
from pcaface.recognition.comparison import Comparison, compare
from pcaface.recognition.face_recognizer import FaceRecognizer
from pcaface.recognition.grouping import encode, group
from pcaface.recognition.matches import Match, Matches
from pcaface.recognition.notices import NoFaceError, NoFaceWarning
from pcaface.recognition.recognizer import AnyRecognizer, Recognizer
from pcaface.recognition.trials import Trial, Trials

__all__ = [
    "AnyRecognizer",
    "Calibration",
    "Comparison",
    "Eigenfaces",
    "FaceRecognizer",
    "Fisherfaces",
    "Match",
    "Matches",
    "NoFaceError",
    "NoFaceWarning",
    "NotCalibratedError",
    "Recognizer",
    "Trial",
    "Trials",
    "compare",
    "encode",
    "group",
]
