"""Which of the faces in a labelled photo is the labelled person, if that is clear."""

from itertools import compress

import numpy as np

from pcaface._arrays import Array, Floats, Indices
from pcaface.detection.main_faces import SETTLED
from pcaface.recognition.encoding import is_face, joined, main_faces
from pcaface.recognition.gallery import FaceGallery, evenly
from pcaface.recognition.labels import Label, number_people, rows_by_person
from pcaface.recognition.score import EVEN_BET, as_distances, encoding_scores
from pcaface.recognition.threshold import prior_threshold

MUCH_LARGER = 1.4  # in side, than every other face: twice the area
# The shares of strangers who may pass for the person, and be ruled out as someone else
WRONG_FACES, WRONG_RIVALS = 0.02, 0.001
WITNESSES = 30  # other photos of the person that are asked


def choose_faces(each: list[Array], labels: list[Label], known: FaceGallery) -> tuple[Array, Array]:
    """One record for each picture, and which pictures have several faces but no clear choice.

    The surest evidence goes first, and each face that it settles is evidence for the next step.
    """
    chosen = main_faces(each)
    is_open = np.array([len(faces) > 1 for faces in each], bool)
    if not is_open.any():
        return chosen, is_open
    is_new = is_face(chosen) & ~is_open
    for rule in _matching, _matching, _largest, _recurring, _matching:
        known = known.adding(chosen[is_new], list(compress(labels, is_new)))
        _, people = number_people(labels, known.labels)
        is_new = np.zeros(len(each), bool)
        for own in rows_by_person(people):
            for i in own[is_open[own]]:
                others = [each[j] for j in evenly(own[own != i], WITNESSES)]
                if len(found := rule(Photo(each[i], known, people[i], others))) == 1:
                    chosen[i], is_new[i] = each[i][found[0]], True
        is_open &= ~is_new
    return chosen, is_open


class Photo:
    """The faces in one photo of a person, beside what is known so far. Rules give some of them."""

    def __init__(self, faces: Array, known: FaceGallery, person: int, others: list[Array]) -> None:
        self.faces, self.others = faces, others
        distances = as_distances(encoding_scores(faces, known.templates))
        is_person = np.arange(len(known.labels)) == person
        self.has_pictures = bool(is_person.any())
        self.to_person = distances[:, is_person].min(axis=1, initial=np.inf)
        to_rival = distances[:, ~is_person].min(axis=1, initial=np.inf)
        sure, likely = (_limit(known.genuine[~is_person], r) for r in (WRONG_RIVALS, WRONG_FACES))
        # Someone else's face is not this person's, however large it is.
        self.is_free = to_rival > self.to_person.clip(max=sure)
        self.is_disputed = self.has_pictures & (to_rival < self.to_person.clip(max=likely))
        # One picture is not taken to be clear here: a choice among a few faces is an easy one.
        self.limit = _limit(np.nan_to_num(known.genuine[is_person]), WRONG_FACES)


def _limit(genuine: Array, rate: float) -> float:
    return float(as_distances(prior_threshold(genuine, rate)))


def _matching(photo: Photo) -> Indices:
    """The face that agrees best with the person's settled pictures, if it agrees."""
    distances = np.where(photo.is_free, photo.to_person, np.inf)
    return np.flatnonzero(distances <= min(distances.min(), photo.limit))


def _largest(photo: Photo) -> Indices:
    """The face that is much the largest, unless it is likely the wrong one."""
    sides = np.sqrt(photo.faces["box"][:, 2:].prod(axis=1, dtype=float)) * photo.is_free
    is_sure = photo.faces["confidence"] > SETTLED  # the others may be false alarms
    sides *= is_sure if is_sure.any() else 1
    largest = np.flatnonzero(sides * MUCH_LARGER > sides.max())
    is_outdone = (photo.to_person > EVEN_BET) & (photo.to_person.min() < EVEN_BET)
    return largest[:0] if (is_outdone | photo.is_disputed)[largest].any() else largest


def _recurring(photo: Photo) -> Indices:
    """Of someone who is never alone, the faces that also seem to be in their other photos."""
    if photo.has_pictures or len(photo.others) < 2:
        return np.empty(0, np.intp)
    starts = np.cumsum([0, *map(len, photo.others[:-1])])
    distances = as_distances(encoding_scores(photo.faces, joined(photo.others)))
    usual: Floats = np.median(np.minimum.reduceat(distances, starts, 1), axis=1)
    is_plain = usual.min(where=photo.is_free, initial=np.inf) <= photo.limit
    return np.flatnonzero((usual < EVEN_BET) & photo.is_free & is_plain)
