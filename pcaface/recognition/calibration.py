"""What a recogniser reports of its thresholds."""

from typing import Literal, NamedTuple

from pcaface._arrays import Floats

type Source = Literal["manual", "strangers", "held_out_people", "same_person", "face_space", "none"]
type FaceRule = Literal["faceness", "faceness_or_match", "distance"]

ENOUGH_PEOPLE = 8  # fewer people say too little about how alike two strangers can be
FEWEST_STRANGERS = 10  # images that `calibrate` needs
ENOUGH_STRANGERS = 30  # fewer supplied images are no better evidence than the gallery


class NotCalibratedError(ValueError):
    """There is nothing to set the recognition threshold from, so nobody can be named safely."""


class Calibration(NamedTuple):
    """The thresholds in use, and the distances that they come from.

    Attributes
    ----------
    source : {"manual", "strangers", "held_out_people", "same_person", "face_space", "none"}
        The best evidence behind `threshold`. Other evidence may have tightened it.
    threshold : float or None
        A face at most this far from an enrolled image is known. None if `source` is "none".
    face_threshold : float
        A picture with a larger `face_distance` is not a face.
    stranger_distances : ndarray
        From each stranger, held out or supplied, to the nearest enrolled person.
    same_person_distances : ndarray
        From held-out images to the other images of their own person. A model that finds faces
        gives the median for each person.
    face_distances : ndarray
        The `face_distance` of faces that the face test had not seen.
    face_rule : {"faceness", "faceness_or_match", "distance"}
        What makes a picture a face: passing the face test, that or being known, or, under the
        classic rule of `Eigenfaces`, its distance from the nearest enrolled face.
    """

    source: Source
    threshold: float | None
    face_threshold: float
    stranger_distances: Floats
    same_person_distances: Floats
    face_distances: Floats
    face_rule: FaceRule
