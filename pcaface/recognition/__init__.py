"""Face recognisers: three kinds of subspace under one way to enrol, calibrate and decide."""

from pcaface.recognition.calibration.thresholds import Calibration, NotCalibratedError
from pcaface.recognition.comparison import Comparison, compare
from pcaface.recognition.matches import Match, Matches
from pcaface.recognition.methods.eigenfaces import Eigenfaces
from pcaface.recognition.methods.face_recognizer import FaceRecognizer
from pcaface.recognition.methods.fisherfaces import Fisherfaces
from pcaface.recognition.notices import NoFaceError, NoFaceWarning
from pcaface.recognition.recognizer import AnyRecognizer, Recognizer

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
    "compare",
]
