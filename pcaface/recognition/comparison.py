"""`compare`: do two pictures show one person? The face space needs no gallery."""

from typing import Any, NamedTuple

import numpy as np

from pcaface._arrays import Array, ignoring_underflow
from pcaface.recognition.encoding import encode_main, is_face
from pcaface.recognition.limits import as_rate
from pcaface.recognition.score import as_distances, pair_scores
from pcaface.recognition.threshold import prior_threshold


class Comparison(NamedTuple):
    """What `compare` found.

    Attributes
    ----------
    distance : float
        Near 0 for one picture, and about 1 for two strangers. 0.9 is an even bet.
    same : bool
        Whether a recogniser that knew only one of the pictures would name the other. False means
        "not shown to be the same".
    """

    distance: float
    same: bool


@ignoring_underflow
def compare(a: Any, b: Any, *, false_accept_rate: float = 0.01) -> Comparison:
    """Do two pictures show the same person? The main face of each is compared, with no model.

    Parameters
    ----------
    a, b : array, Pillow image or path
    false_accept_rate : float
        The share of pairs of strangers that may be called the same.

    Returns
    -------
    Comparison

    Raises
    ------
    ValueError
        If either picture shows no face.

    Examples
    --------
    >>> from pcaface.synthetic import make_faces
    >>> face = make_faces(people=1).images[0]
    >>> compare(face, face).same
    True
    """
    faces = encode_main([a, b])
    for name, is_found in zip(("first", "second"), is_face(faces), strict=True):
        if not is_found:
            raise ValueError(f"no face was found in the {name} picture")
    return compare_faces(faces, as_rate(false_accept_rate))


def compare_faces(pair: Array, rate: float) -> Comparison:
    score = float(pair_scores(pair, pair)[[0, 1], [1, 0]].mean())  # so that rounding is symmetric
    same = score >= prior_threshold(np.full((1, 2), np.nan), rate)
    return Comparison(float(as_distances(score)), same)
