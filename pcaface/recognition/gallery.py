"""The enrolled faces, each person's template, and the score of a probe against each person."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pcaface._arrays import Array, Floats, Indices, batches
from pcaface.linalg import dot_products
from pcaface.recognition import face_space
from pcaface.recognition.encoding import FACE, set_encodings
from pcaface.recognition.face_space import ENCODING, likeness
from pcaface.recognition.features.vectors import unit_rows
from pcaface.recognition.labels import (
    DISTANCES_AT_ONCE,
    Label,
    Labelled,
    nearest_people,
    number_people,
    rows_by_person,
)
from pcaface.recognition.rows import Rows
from pcaface.recognition.score import as_distances, detail_scores, encoding_scores

# The mean of a person's encodings, and the median score of one of their pictures against the rest.
# That genuine score is in two parts: from the encodings, and from the detail.
TEMPLATE = np.dtype([*ENCODING, ("genuine", np.float32, 2)])
ALL = slice(None)
NEAR_COPY = 2.5  # times the likeness of clear pictures; beyond, as in a burst, two count as one
MOST_AVERAGED = 256  # pictures of a person; more would hardly move their mean


@dataclass(frozen=True)
class FaceGallery(Labelled):
    rows: Rows  # a record of `FACE` for each image
    templates: Array  # one for each person

    @classmethod
    def of(cls, faces: Array, labels: Sequence[Label]) -> FaceGallery:
        nobody = cls((), np.empty(0, np.intp), Rows(np.empty(0, FACE)), np.empty(0, TEMPLATE))
        return nobody.adding(faces, labels)

    @property
    def faces(self) -> Array:
        return self.rows.array

    @cached_property
    def uses_detail(self) -> bool:
        """Tight crops that were not cut alike share no detail, and it would only add noise."""
        shared = self.templates["genuine"][self.people[self.faces["detail_size"] > 0], 1]
        measured = shared[~np.isnan(shared)]
        return bool(np.median(measured) > 0 if len(measured) else len(shared))

    @property
    def genuine(self) -> Array:
        """Each person's genuine score, in its two parts."""
        return np.asarray(self.templates["genuine"] * (1, self.uses_detail))

    def adding(self, faces: Array, labels: Sequence[Label]) -> FaceGallery:
        """Only the templates of these people change."""
        names, added = number_people(labels, self.labels)
        people, rows = np.concatenate([self.people, added]), self.rows.appended(faces)
        templates = np.empty(len(names), TEMPLATE)
        templates[: len(self.labels)] = self.templates
        _renew(templates, rows.array, people, np.isin(people, added))
        return FaceGallery(names, people, rows, templates)

    def keeping(self, is_kept: Array) -> FaceGallery:
        """The gallery that these images alone would have made."""
        kept = self.only(np.flatnonzero(is_kept))
        has_lost = np.isin(self.people[is_kept], self.people[~is_kept])
        _renew(kept.templates, kept.faces, kept.people, has_lost)
        return kept

    def only(self, images: Indices) -> FaceGallery:
        """Just these images, which come in order. Their people keep their templates."""
        persons, people = number_people(self.people[images].tolist())
        numbers = np.array(persons, np.intp)
        labels = tuple(self.labels[person] for person in numbers)
        return FaceGallery(labels, people, Rows(self.faces[images]), self.templates[numbers])

    def scores(self, probes: Array, *, with_detail: bool | None = None) -> Floats:
        """Of each probe against each person: their template, and their best matching detail."""
        with_detail = self.uses_detail if with_detail is None else with_detail
        scores = np.empty((len(probes), len(self.labels)))
        for part in batches(len(probes), len(self.people), DISTANCES_AT_ONCE):
            scores[part] = encoding_scores(probes[part], self.templates)
            if with_detail:
                scores[part] += self.by_person(np.maximum, detail_scores(probes[part], self.faces))
        return scores

    def candidates(self, probes: Array, count: int) -> tuple[Floats, Indices]:
        """For the `count` nearest people, the distance and the index of their nearest image."""
        best, images = np.empty((len(probes), count)), np.empty((len(probes), count), np.intp)
        for part in batches(len(probes), len(self.people), DISTANCES_AT_ONCE):
            everyone = np.arange(len(self.labels))
            best[part], persons = nearest_people(-self.scores(probes[part]), everyone, count)
            is_candidate = np.zeros(len(everyone), bool)
            is_candidate[persons] = True
            rows = np.flatnonzero(is_candidate[self.people])
            cosines = dot_products(probes[part]["identity"], self.faces["identity"][rows])
            for rank in range(count if len(rows) else 0):
                own = np.where(self.people[rows] == persons[:, rank, None], cosines, -np.inf)
                images[part, rank] = rows[own.argmax(axis=1)]
        return as_distances(-best), images


def evenly(items: Indices, most: int) -> Indices:
    """At most this many, from first to last."""
    if len(items) <= most:
        return items
    return items[np.arange(most) * (len(items) - 1) // (most - 1)]


def _renew(templates: Array, faces: Array, people: Indices, is_affected: Array) -> None:
    """Make anew, in place, the templates of the people whose images are affected."""
    affected = np.flatnonzero(is_affected)
    for own in rows_by_person(people[affected]):
        sample = affected[evenly(own, MOST_AVERAGED)]
        templates[people[sample[:1]]] = _template(faces[sample])


def _template(faces: Array) -> Array:
    """Of one person. With only one picture, or copies of one, the genuine score is NaN."""
    template = np.full(1, np.nan, TEMPLATE)
    if len(faces) == 1:
        set_encodings(template, ALL, faces)
        return template

    is_copy = _are_copies(faces)
    tested = np.flatnonzero(~is_copy.all(axis=1))
    # The first mean is of all the pictures. Each further one leaves out a picture and its copies.
    weights = np.vstack([np.ones(len(faces)), ~is_copy[tested]]) / is_copy.sum(axis=1)
    weights /= weights.sum(axis=1, keepdims=True)
    identity = dot_products(weights, faces["identity"].T)
    conditions = dot_products(weights, faces["conditions"].T)
    length = (weights[:1] * faces["length"]).sum(axis=1)
    mean = face_space.bundled().encodings(identity[:1], conditions[:1], length)
    set_encodings(template, ALL, mean)
    if len(tested):
        others, own = template.repeat(len(tested)), faces[tested]
        others["identity"], others["conditions"] = unit_rows(identity[1:]), conditions[1:]
        details = (detail_scores(own, faces) * ~is_copy[tested]).max(axis=1)
        template["genuine"] = np.median([encoding_scores(own, others).diagonal(), details], axis=1)
    return template


def _are_copies(faces: Array) -> Array:
    """By their likeness beyond the cohort's mean. Its deviation is about strangers, not copies."""
    fitted, means = face_space.bundled().coefficients, faces["cohort"][:, 0]
    alike = likeness(dot_products(faces["identity"], faces["identity"]))
    limit = NEAR_COPY * fitted.clear_genuine * fitted.likeness_per_score
    is_copy = (alike - (means[:, None] + means) / 2 > limit) | np.eye(len(faces), dtype=bool)
    return np.asarray(dot_products(is_copy, is_copy) > 0)  # so are two copies of one picture
