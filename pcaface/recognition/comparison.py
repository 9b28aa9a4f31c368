"""`compare`: do two pictures show one person? The universal face space needs no gallery."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from pcaface._arrays import Array
from pcaface.recognition import sightings
from pcaface.recognition.calibration.faceness import SURE
from pcaface.recognition.face_space import IDENTITY, N_IDENTITY
from pcaface.recognition.features.vectors import unit_rows
from pcaface.recognition.limits import as_rate
from pcaface.recognition.methods.universal import LENGTH, UniversalMethod, strangeness

# For a balanced verdict on one pair, the strong discriminants deserve a little more weight.
EMPHASIS = np.arange(1, N_IDENTITY + 1) ** -0.1
SETTING_SIDE = 16
ONE_SITTING = (0.15, 0.5)  # correlations of two such thumbnails: surely not, and surely so


class Comparison(NamedTuple):
    """What `compare` found.

    Attributes
    ----------
    distance : float
        1 less the cosine in the face space: 0 for one picture, and about 1 for two strangers.
    same : bool
        Whether a recogniser would dare to call them one person. It also weighs how alike the light
        and the setting are. False means "not shown to be the same".
    """

    distance: float
    same: bool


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
    faces = sightings.sight_main([a, b])
    for name, score in zip(("first", "second"), faces["score"], strict=True):
        if score <= SURE:
            raise ValueError(f"no face was found in the {name} picture")
    return compare_sightings(faces, as_rate(false_accept_rate))


def compare_sightings(faces: Array, rate: float) -> Comparison:
    method = UniversalMethod((1, 1), uses_texture=False)
    features = method.features(faces)
    unlike = float(strangeness(features[:, LENGTH]).min())
    space = replace(method.blank(), strangeness=unlike)
    cautious = float(np.mean(space.distances(features, features)[[0, 1], [1, 0]]))

    # Strangers from one sitting look more alike, and the pictures as wholes betray a sitting.
    wholes = sightings.thumbnails(faces, (SETTING_SIDE, SETTING_SIDE)).reshape(2, -1).astype(float)
    first, second = unit_rows(wholes - wholes.mean(axis=1, keepdims=True))
    doubt = float(np.interp(first @ second, ONE_SITTING, (0, 1)))
    aim = rate / (1 + doubt)  # the prior alone lets through too many strangers from one sitting
    limit = space.prior_threshold(aim, 1, np.empty(0), doubt)

    first, second = unit_rows(features[:, IDENTITY] * EMPHASIS)
    return Comparison(max(1 - float(first @ second), 0), cautious <= limit)
