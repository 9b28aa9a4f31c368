"""Which of the faces in a labelled photo is the labelled person."""

from itertools import compress

import numpy as np

from pcaface._arrays import Array, Floats
from pcaface.recognition.encoding import is_face, joined, main_faces
from pcaface.recognition.gallery import FaceGallery
from pcaface.recognition.labels import Label, number_people, rows_by_person
from pcaface.recognition.score import EVEN_BET, as_distances, encoding_scores

WITNESSES = 30  # other photos of the person that are asked
PROMINENCE_WEIGHT = 0.03  # being e times as prominent is worth this much distance


def choose_faces(each: list[Array], labels: list[Label], enrolled: FaceGallery) -> Array:
    """One record for each picture.

    Of several faces, it is the one that agrees best with the person's other photos, and is nobody
    else's.
    """
    chosen = main_faces(each)
    is_open = np.array([len(faces) > 1 for faces in each], bool)
    if not is_open.any():
        return chosen

    is_plain = is_face(chosen) & ~is_open
    known = enrolled.adding(chosen[is_plain], list(compress(labels, is_plain)))
    _, people = number_people(labels, known.labels)
    for own in rows_by_person(people):
        if not len(open_rows := own[is_open[own]]):
            continue
        person = people[own[0]]
        settled = list(enrolled.faces[np.flatnonzero(enrolled.people == person)[-WITNESSES:], None])
        handicaps = {i: _handicaps(each[i], known, person) for i in open_rows}
        # At first any face of another photo may be the person. Then only its chosen one is.
        witnesses = {i: each[i] for i in own[is_face(chosen)[own]][:WITNESSES]}
        for _ in range(2):
            for i in open_rows:
                others = settled + [faces for j, faces in witnesses.items() if j != i]
                chosen[i] = each[i][np.argmin(handicaps[i] + _distances(each[i], others))]
            witnesses = {i: chosen[i : i + 1].copy() for i in witnesses}
    return chosen


def _handicaps(faces: Array, known: FaceGallery, person: int) -> Floats:
    """What counts against each face: being small or aside, and being like someone else."""
    distances = as_distances(encoding_scores(faces, known.templates))
    rivals = distances[:, np.arange(len(known.labels)) != person].min(axis=1, initial=EVEN_BET)
    shares = (faces["prominence"] / max(faces["prominence"][0], 1)).clip(0.01)
    return np.asarray(-rivals - PROMINENCE_WEIGHT * np.log(shares))


def _distances(faces: Array, photos: list[Array]) -> Floats:
    """From each face to the nearest one in a photo, on average over the photos."""
    if not photos:
        return np.zeros(len(faces))
    starts = np.cumsum([0, *map(len, photos[:-1])])
    distances = as_distances(encoding_scores(faces, joined(photos)))
    return np.asarray(np.minimum.reduceat(distances, starts, 1).mean(axis=1))
