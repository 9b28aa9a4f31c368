"""Which of the faces in a labelled photo is the labelled person."""

from itertools import compress

import numpy as np

from pcaface._arrays import Array
from pcaface.linalg import dot_products
from pcaface.recognition.calibration.faceness import SURE
from pcaface.recognition.enrolment import Enrolment
from pcaface.recognition.face_space import IDENTITY
from pcaface.recognition.features.vectors import unit_rows
from pcaface.recognition.labels import Label, number_people, person_means, rows_by_person
from pcaface.recognition.sightings import main_faces

WITNESSES = 30  # other photos of the person that are asked
PROMINENCE_WEIGHT = 0.03  # being e times as prominent is worth this much more agreement
RIVAL = 0.1  # a cosine with someone else's mean counts against a face, as far as it exceeds this
AGREES = 0.12  # a mean cosine that about 1 stranger in 100 reaches


def choose_subjects(
    candidates: list[Array], labels: list[Label], earlier: tuple[Array, Enrolment] | None
) -> tuple[Array, Array]:
    """One sighting for each picture, and which pictures have no face to enrol.

    Among several faces, the subject is the one that agrees best with the person's other photos,
    and is nobody else's. A doubtful face counts only if it agrees with those photos.
    """
    chosen = main_faces(candidates)
    is_face = chosen["score"] > SURE
    is_open = ~is_face | (np.array(list(map(len, candidates))) > 1)
    if not is_open.any():
        return chosen, ~is_face

    is_plain = is_face.copy()
    is_plain[is_open] &= [np.sum(own["score"] > SURE) == 1 for own in compress(candidates, is_open)]
    enrolled, enrolled_people, names = chosen[:0], np.empty(0, np.intp), tuple[Label, ...]()
    if earlier:
        enrolled, enrolment = earlier
        enrolled_people, names = enrolment.people, enrolment.labels
    _, people = number_people(labels, names)
    known_people = np.concatenate([enrolled_people, people[is_plain]])
    known = np.concatenate([_identities(enrolled), _identities(chosen[is_plain])])
    means = unit_rows(person_means(known, known_people)).astype(np.float32)
    owners = np.unique(known_people)
    for own in rows_by_person(people):
        if not is_open[own].any():
            continue
        person, open_rows = people[own[0]], own[is_open[own]]
        settled = list(known[np.flatnonzero(enrolled_people == person)[-WITNESSES:], None])
        rivalries = {
            i: dot_products(_identities(candidates[i]), means)[:, owners != person].max(
                axis=1, initial=RIVAL
            )
            for i in open_rows
        }
        # At first any face of another photo may be the person. Then only its chosen one is.
        witnesses = {i: _identities(candidates[i]) for i in own[:WITNESSES]}
        for _ in range(2):
            for i in open_rows:
                others = [faces for j, faces in witnesses.items() if j != i and faces.any()]
                best, is_face[i] = _best(candidates[i], settled + others, rivalries[i])
                chosen[i] = candidates[i][best]
            witnesses = {i: _identities(chosen[i : i + 1]) for i in witnesses if is_face[i]}
    return chosen, ~is_face


def _best(faces: Array, witnesses: list[Array], rivalry: Array) -> tuple[int, bool]:
    """The likeliest face, and whether it is one."""
    identities = _identities(faces)
    likeness = [dot_products(identities, others).max(axis=1) for others in witnesses]
    agreement = np.mean(likeness, axis=0) if likeness else np.zeros(len(faces))
    counts = (faces["score"] > SURE) | (agreement > AGREES)
    prominence = np.log((faces["prominence"] / max(faces["prominence"][0], 1)).clip(0.01))
    merit = agreement + PROMINENCE_WEIGHT * prominence - rivalry
    merit[~counts] = -np.inf
    best = int(merit.argmax())
    return best, bool(counts[best])


def _identities(records: Array) -> Array:
    return unit_rows(records["coordinates"][:, IDENTITY].astype(np.float32))
