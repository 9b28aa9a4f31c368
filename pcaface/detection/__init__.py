"""Find and align faces: scan a pyramid, align the candidates, verify them."""

from pcaface.detection.faces import Face, find_faces

__all__ = ["Face", "find_faces"]
