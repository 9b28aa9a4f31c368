"""Face recognisers: three kinds of subspace under one way to enrol, calibrate and decide."""

from pcaface.recognition.eigenfaces import Eigenfaces
from pcaface.recognition.fisherfaces import Fisherfaces
from pcaface.recognition.matches import Match, Matches
from pcaface.recognition.recognizer import Recognizer
from pcaface.recognition.thresholds import Calibration, NotCalibratedError
from pcaface.recognition.two_band import FaceRecognizer

__all__ = [
    "Calibration",
    "Eigenfaces",
    "FaceRecognizer",
    "Fisherfaces",
    "Match",
    "Matches",
    "NotCalibratedError",
    "Recognizer",
]
