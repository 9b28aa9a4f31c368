"""What a recogniser tells its user about the pictures that it was given."""

import os
import warnings
from collections.abc import Sequence
from itertools import compress
from pathlib import Path

import numpy as np

from pcaface._arrays import Array
from pcaface._text import MOST_NAMED, some_of
from pcaface.detection.search import USUAL_MIN_SIZE
from pcaface.recognition.labels import Label

# A warning points at the user's line, past our frames and those of NumPy's `errstate`.
_LIBRARIES = (f"{Path(__file__).parents[1]}{os.sep}", f"{Path(np.__file__).parent}{os.sep}")
_ADVICE = ". Add a photo of the person alone, or give their face from find_faces as the image"


class NoFaceError(ValueError):
    """Some of the images given to `enroll` show no face that is clearly the labelled person's.

    Parameters
    ----------
    indices : list of int
        The places of those images. They are kept as the attribute `indices`.
    unclear : list of int
        Those of them that show several faces, where the others show none. Also an attribute.
    """

    def __init__(self, indices: list[int], unclear: Sequence[int] = ()) -> None:
        super().__init__(indices, unclear)
        self.indices, self.unclear = indices, list(unclear)

    def __str__(self) -> str:
        return f"{_causes(self.indices, self.unclear)}, so nothing was enrolled" + _ADVICE * bool(
            self.unclear
        )


class TooFewFacesError(ValueError):
    """`FaceRecognizer` refuses a gallery. The argument is the cause."""

    def __str__(self) -> str:
        return self.advising("use FaceRecognizer(find_faces=False)")

    def advising(self, remedy: str) -> str:
        return (
            f"{self.args[0]}. Faces must not be upside down, and must be at least "
            f"{USUAL_MIN_SIZE} pixels across. To compare whole pictures instead, such as ready "
            f"crops or things that are not faces, {remedy}"
        )


class NoFaceWarning(UserWarning):
    """Some of the images given to `fit` show no face that is clearly the labelled person's."""


def warn_of_skipped(is_skipped: Array, is_unclear: Array, labels: list[Label]) -> None:
    if is_skipped.any():
        places = (np.flatnonzero(flags).tolist() for flags in (is_skipped, is_unclear))
        message = f"{_causes(*places)}. Such images are left out"
        kept = set(compress(labels, ~is_skipped))
        if lost := [label for label in dict.fromkeys(labels) if label not in kept]:
            message += f", which leaves none of {some_of(list(map(repr, lost)))}"
        warning = NoFaceWarning(message + _ADVICE * bool(is_unclear.any()))
        warnings.warn(warning, skip_file_prefixes=_LIBRARIES)


def warn_of_same_person(pairs: list[tuple[Label, Label]], new: list[Label]) -> None:
    """Only of pairs that these labels are part of: the others have been reported before."""
    if news := [pair for pair in pairs if not set(pair).isdisjoint(new)]:
        named = "; ".join(f"{a!r} and {b!r}" for a, b in news[:MOST_NAMED])
        warnings.warn(
            f"these labels look like one person, in some pictures at least: {named}. Either name "
            "may be given for them. Look for a second name, or for misfiled photos",
            skip_file_prefixes=_LIBRARIES,
        )


def _causes(indices: list[int], unclear: list[int]) -> str:
    causes = {
        "there is no face": sorted(set(indices) - set(unclear)),
        "there are several faces, and none is clearly the labelled person's,": unclear,
    }
    return "; ".join(
        f"{cause} in image{'s' * (len(own) > 1)} {some_of(own)}"
        for cause, own in causes.items()
        if own
    )
