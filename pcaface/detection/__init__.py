"""Find and align faces: scan a pyramid, align the candidates, verify them."""

from pcaface.detection.crops import aligned_crops
from pcaface.detection.faces import CROP_SIDE, Face, find_faces

__all__ = ["CROP_SIDE", "Face", "aligned_crops", "find_faces"]
