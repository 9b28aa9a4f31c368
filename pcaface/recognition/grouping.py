"""`encode` and `group`: the people in photos that have no labels.

Groups grow by average linkage. Two of them merge if each is the other's best match, and the mean
score between their faces would name a person. That mean needs no table of all pairs: the mean
cosine of two groups is the inner product of their mean encodings.
"""

import math
from typing import Any

import numpy as np

from pcaface._arrays import Array, Floats, Indices, ignoring_underflow, pieces
from pcaface.images.pictures import as_pictures
from pcaface.recognition import face_space
from pcaface.recognition.encoding import encode_main, is_face
from pcaface.recognition.face_space import ENCODING, likeness
from pcaface.recognition.features.vectors import lengths, unit_rows
from pcaface.recognition.labels import DISTANCES_AT_ONCE
from pcaface.recognition.score import encoding_scores
from pcaface.recognition.threshold import allowances, prior_threshold

RATE = 0.01  # of merging two large groups of strangers
LONE_RATE = 0.1  # of pairing a face that is seen once with any other
NOBODY = -1


@ignoring_underflow
def encode(pictures: Any) -> Floats:
    """The main face of each picture as a point in the face space.

    The inner product of two rows ranks how alike the faces are. It is no verdict: one limit on it
    would treat some kinds of face unfairly, which `compare` and `group` allow for. Rows from
    releases with different face spaces cannot be compared.

    Parameters
    ----------
    pictures : pictures
        In any form that `FaceRecognizer` takes.

    Returns
    -------
    (n, d) array of float64
        Rows of length 1, or of NaN where a picture shows no face.

    Examples
    --------
    >>> from pcaface.synthetic import make_faces
    >>> first, same, other = encode(make_faces(people=2).images[[0, 1, 12]])
    >>> bool(first @ same > first @ other)
    True
    """
    records = _records(pictures)
    return np.where(is_face(records)[:, None], unit_rows(records["identity"].astype(float)), np.nan)


@ignoring_underflow
def group(pictures: Any) -> Indices:
    """Number the people in pictures that have no labels, by the main face of each.

    It is cautious: one person is often split over several numbers, and two seldom share one.

    Parameters
    ----------
    pictures : pictures
        In any form that `FaceRecognizer` takes. To group everyone in a photo, give the `Face`
        objects from `find_faces`.

    Returns
    -------
    (n,) array of int
        0 for the person with most pictures, 1 for the next, and so on. -1 where there is no face.

    Examples
    --------
    >>> from pcaface.synthetic import make_faces
    >>> images = make_faces(people=2).images
    >>> group([images[12], images[0], images[1], 0 * images[0]]).tolist()
    [1, 0, 0, -1]
    """
    records = _records(pictures)
    numbers, rows = np.full(len(records), NOBODY), np.flatnonzero(is_face(records))
    numbers[rows] = group_faces(records, rows, photos=rows)
    return numbers


def _records(pictures: Any) -> Array:
    return encode_main(as_pictures(pictures), with_detail=False)


def group_faces(records: Array, rows: Indices, photos: Indices) -> Indices:
    """A number for each of these rows, the largest group first. No two from a photo share one."""
    groups = _Groups(records, rows, photos)
    stale = np.arange(len(rows))
    while len(stale):
        for some in pieces(stale, max(DISTANCES_AT_ONCE // len(groups.sizes), 1)):
            groups.find_partners(some)
        stale = groups.merge_mutual()
    _, first, numbers, sizes = np.unique(
        groups.of_face, return_index=True, return_inverse=True, return_counts=True
    )
    return np.argsort(np.lexsort((first, -sizes)))[numbers]


class _Groups:
    """The mean encoding of each group, and the best other group that it may merge with."""

    def __init__(self, records: Array, rows: Indices, photos: Indices) -> None:
        self.means = np.empty(len(rows), ENCODING)
        for name, *_ in ENCODING:
            self.means[name] = records[name][rows]
        self.of_face, self.sizes = np.arange(len(rows)), np.ones(len(rows))
        self.partners, self.scores = np.full(len(rows), NOBODY), np.full(len(rows), -np.inf)
        self.companions = _companions(photos)
        self.fitted = face_space.bundled().coefficients
        self.needs = np.full(len(rows), prior_threshold(np.zeros((1, 2)), RATE))
        # Among many faces, any one has a look-alike. Averaging over pairs soon dilutes such luck.
        self.luck = self.fitted.tail_slope * math.log(max(len(rows) * RATE / LONE_RATE, 1))

    def find_partners(self, rows: Indices) -> None:
        scores = encoding_scores(self.means[rows], self.means)
        needs = np.maximum.outer(self.needs[rows], self.needs)
        scores[scores < needs + np.outer(self.luck / self.sizes[rows], 1 / self.sizes)] = -np.inf
        places = np.full(len(self.sizes), NOBODY)
        places[rows] = np.arange(len(rows))
        own, other = self.of_face[self.companions]
        scores[places[own][places[own] >= 0], other[places[own] >= 0]] = -np.inf
        scores[places[rows], rows] = -np.inf
        is_bettered = (offers := scores.max(axis=0)) > self.scores
        self.partners[is_bettered] = rows[scores[:, is_bettered].argmax(axis=0)]
        self.scores[is_bettered] = offers[is_bettered]
        self.partners[rows], self.scores[rows] = scores.argmax(axis=1), scores.max(axis=1)

    def merge_mutual(self) -> Indices:
        """Gives the groups that must look for a partner again."""
        everyone, is_wanted = np.arange(len(self.sizes)), np.isfinite(self.scores)
        if not is_wanted.any():
            return everyone[:0]
        is_first = (
            is_wanted & (self.partners[self.partners] == everyone) & (self.partners > everyone)
        )
        # Rounding could leave no pair mutual, but the best of all may always merge.
        first = np.flatnonzero(is_first) if is_first.any() else self.scores.argmax()[None]
        second = self.partners[first]
        self._absorb(first, second)

        is_changed = np.isin(everyone, [first, second])
        is_stale = is_changed | (is_wanted & is_changed[self.partners])
        self.scores[is_stale] = -np.inf
        kept = np.delete(everyone, second)
        numbers = np.searchsorted(kept, everyone)
        numbers[second] = numbers[first]
        self.of_face, self.partners = numbers[self.of_face], numbers[self.partners[kept]]
        self.means, self.sizes = self.means[kept], self.sizes[kept]
        self.needs, self.scores = self.needs[kept], self.scores[kept]
        return np.flatnonzero(is_stale[kept])

    def _absorb(self, first: Indices, second: Indices) -> None:
        sizes = self.sizes[first] + self.sizes[second]
        for name, *_ in ENCODING:
            column = self.means[name]
            column[first] += ((column[second] - column[first]).T * self.sizes[second] / sizes).T
        # A group of clear pictures needs more, as an enrolled person does.
        means = self.means[first]
        cosines = (sizes * lengths(means["identity"]) ** 2 - 1) / (sizes - 1)
        genuine = np.zeros((len(first), 2))
        genuine[:, 0] = (likeness(cosines) - means["cohort"][:, 0]) / means["cohort"][:, 1]
        genuine[:, 0] -= self.fitted.conditions_weight * lengths(means["conditions"]) ** 2
        self.needs[first] = prior_threshold(np.zeros((1, 2)), RATE) + allowances(
            genuine, self.fitted
        )
        self.sizes[first] = sizes


def _companions(photos: Indices) -> Indices:
    """Two rows, with a column for each ordered pair of faces in one photo. `photos` is sorted."""
    starts, ends = photos.searchsorted(photos), photos.searchsorted(photos, "right")
    own = np.repeat(np.arange(len(photos)), ends - starts)
    return np.array([own, starts[own] + np.arange(len(own)) - own.searchsorted(own)])
