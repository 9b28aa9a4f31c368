"""Which of the faces in a labelled photo is the labelled person."""

from __future__ import annotations

from itertools import compress

import numpy as np

from pcaface._arrays import Array
from pcaface.linalg import product
from pcaface.recognition.calibration.faceness import SURE
from pcaface.recognition.face_space import N_IDENTITY
from pcaface.recognition.features.vectors import unit_rows
from pcaface.recognition.labels import Label, number_people, person_means, rows_by_person
from pcaface.recognition.sightings import SIGHTING, main_faces

WITNESSES = 30  # other photos of the person that are asked
PROMINENCE_WEIGHT = 0.03  # being e times as prominent is worth this much more agreement
RIVAL = 0.1  # a cosine with someone else's mean counts against a face, as far as it exceeds this
AGREES = 0.12  # a mean cosine that about 1 stranger in 100 reaches


def choose_subjects(
    candidates: list[Array], labels: list[Label], earlier: tuple[Array, list[Label]] | None
) -> tuple[Array, Array]:
    """One sighting for each picture, and which pictures have no face to enrol.

    Among several faces, the subject is the one that agrees best with the person's other photos,
    and is nobody else's. A doubtful face counts only if it agrees with those photos.
    """
    chosen = main_faces(candidates)
    is_face = chosen["score"] > SURE
    enrolled, enrolled_labels = earlier or (np.zeros(0, SIGHTING), [])
    is_plain = is_face & np.array(
        [np.sum(faces["score"] > SURE) == 1 for faces in candidates], bool
    )
    names, people = number_people([*enrolled_labels, *compress(labels, is_plain)])
    known = np.concatenate([_identities(enrolled), _identities(chosen[is_plain])])
    means = unit_rows(person_means(known, people)) if names else known
    for own in rows_by_person(number_people(labels)[1]):
        open_rows = [i for i in own if len(candidates[i]) > 1 or not is_face[i]]
        if not open_rows:
            continue
        rows = [i for i, label in enumerate(enrolled_labels) if label == labels[own[0]]]
        settled = [_identities(enrolled[[i]]) for i in rows[-WITNESSES:]]
        rivals = means[[name != labels[own[0]] for name in names]]
        # At first any face of another photo may be the person. Then only its chosen one is.
        witnesses = {i: _identities(candidates[i]) for i in own[:WITNESSES]}
        for _ in range(2):
            for i in open_rows:
                others = [faces for j, faces in witnesses.items() if j != i and faces.any()]
                best, is_face[i] = _best(candidates[i], settled + others, rivals)
                chosen[i] = candidates[i][best]
            witnesses = {i: _identities(chosen[[i]]) for i in witnesses if is_face[i]}
    return chosen, ~is_face


def _best(faces: Array, witnesses: list[Array], rivals: Array) -> tuple[int, bool]:
    """The likeliest face, and whether it is one."""
    identities = _identities(faces)
    likeness = [product(identities, others.T).max(axis=1) for others in witnesses]
    agreement = np.mean(likeness, axis=0) if likeness else np.zeros(len(faces))
    counts = (faces["score"] > SURE) | (agreement > AGREES)
    prominence = np.log(np.maximum(faces["prominence"] / max(faces["prominence"][0], 1), 0.01))
    rivalry = product(identities, rivals.T).max(axis=1, initial=RIVAL) if len(rivals) else 0
    merit = agreement + PROMINENCE_WEIGHT * prominence - rivalry
    best = int(np.argmax(np.where(counts, merit, -np.inf)))
    return best, bool(counts[best])


def _identities(records: Array) -> Array:
    return unit_rows(records["coordinates"][:, :N_IDENTITY].astype(float))
