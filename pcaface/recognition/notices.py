"""What a recogniser tells its user about the pictures that it was given."""

import warnings
from itertools import compress

import numpy as np

from pcaface._arrays import Array
from pcaface._text import MOST_NAMED, some_of
from pcaface.detection.faces import USUAL_MIN_SIZE
from pcaface.recognition.labels import Label

CALLER = 4  # frames up: this module, the method and its decorator lie between


class NoFaceError(ValueError):
    """Some of the images given to `enroll` show no face.

    Parameters
    ----------
    indices : list of int
        The places of those images. They are kept as the attribute `indices`.
    """

    def __init__(self, indices: list[int]) -> None:
        super().__init__(indices)
        self.indices = indices

    def __str__(self) -> str:
        return f"{_no_face(self.indices)}, so nothing was enrolled"


class TooFewFacesError(ValueError):
    """`FaceRecognizer` refuses a gallery. The argument is the cause."""

    def __str__(self) -> str:
        return self.advising("use FaceRecognizer(find_faces=False)")

    def advising(self, remedy: str) -> str:
        return (
            f"{self.args[0]}. Faces must be upright, turned towards the camera and at least "
            f"{USUAL_MIN_SIZE} pixels across. To compare whole pictures instead, such as ready "
            f"crops or things that are not faces, {remedy}"
        )


class NoFaceWarning(UserWarning):
    """Some of the images given to `fit` show no face, and were left out."""


def warn_of_skipped(is_empty: Array, labels: list[Label]) -> None:
    if is_empty.any():
        message = f"{_no_face(np.flatnonzero(is_empty).tolist())}. Such images are left out"
        kept = set(compress(labels, ~is_empty))
        if lost := [label for label in dict.fromkeys(labels) if label not in kept]:
            message += f", which leaves none of {some_of(list(map(repr, lost)))}"
        warnings.warn(NoFaceWarning(message), stacklevel=CALLER)


def warn_of_same_person(pairs: list[tuple[Label, Label]], new: list[Label]) -> None:
    """Only of pairs that these labels are part of: the others have been reported before."""
    if news := [pair for pair in pairs if not set(pair).isdisjoint(new)]:
        named = "; ".join(f"{a!r} and {b!r}" for a, b in news[:MOST_NAMED])
        warnings.warn(
            f"these labels look like one person, in some pictures at least: {named}. Either name "
            "may be given for them. Look for a second name, or for misfiled photos",
            stacklevel=CALLER,
        )


def _no_face(indices: list[int]) -> str:
    return f"there is no face in image{'s' * (len(indices) > 1)} {some_of(indices)}"
