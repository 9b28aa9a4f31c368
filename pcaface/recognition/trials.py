"""`Trials`: many splits of one set of pictures, without the work that only a verdict needs."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from pcaface._arrays import Array, Floats, Indices
from pcaface.recognition.classic.gallery import VectorGallery
from pcaface.recognition.classic.linear import LinearRecognizer
from pcaface.recognition.classic.method import Method
from pcaface.recognition.encoding import NOTHING
from pcaface.recognition.gallery import FaceGallery
from pcaface.recognition.labels import Labels, as_labels, number_people
from pcaface.recognition.recognizer import AnyRecognizer
from pcaface.recognition.score import as_distances


class Trial(NamedTuple):
    """What one split gave.

    Attributes
    ----------
    distances : (probes, candidates) array
    candidates : array of int
        The person of each column, as numbered in `Trials.people`, in order of enrolment.
    truth : array of int
        The person in each probe.
    is_blank : array of bool
        Which probes show nothing to go by.
    n_components : int or None
        How many a classic method matched by.
    """

    distances: Floats
    candidates: Indices
    truth: Indices
    is_blank: Array
    n_components: int | None


class Trials:
    """Train on some pictures and measure the rest, over and over. `evaluate` is built on this.

    Each picture is read once, and no threshold is calibrated.

    Parameters
    ----------
    model : Eigenfaces, Fisherfaces or FaceRecognizer
        Only its parameters are used.
    images, labels
        As for the model's ``fit``. A photo counts by its main face: its label must not choose one.

    Attributes
    ----------
    pictures : array
        An item for each image, which the model takes in its place.
    people : array of int
        The person in each image, numbered from 0.
    """

    def __init__(self, model: AnyRecognizer, images: Any, labels: Labels) -> None:
        self._model = model
        self._method, pictures = model._read_training_set(images, labels)
        self.pictures = self._method.read(pictures)
        self.people = number_people(as_labels(labels, len(self.pictures)))[1]

    def read(self, images: Any) -> Array:
        """Further images, in the form of `pictures`.

        Parameters
        ----------
        images : pictures

        Returns
        -------
        array
        """
        return self._method.read(self._model._input(images, self._method.picture_shape))

    def run(
        self,
        splits: Iterable[tuple[Indices, Indices]],
        variant: LinearRecognizer | None = None,
        n_components: Sequence[int] = (),
    ) -> Iterator[list[Trial]]:
        """Fit on each training part, and measure the test part.

        Parameters
        ----------
        splits : iterable of (train, test) indices
        variant : Eigenfaces or Fisherfaces, optional
            Other parameters to use, for the same images.
        n_components : sequence of int
            For those two methods. Components are nested, so one fit serves all the counts.

        Returns
        -------
        iterator of lists of Trial
            For each split, a trial for each count, or just one.
        """
        method = variant._method_for(self._method.picture_shape) if variant else self._method
        if not isinstance(method, Method):
            if n_components:
                raise ValueError("n_components is for Eigenfaces and Fisherfaces")
            yield from ([self._in_face_space(train, test)] for train, test in splits)
            return
        features = method.features(self.pictures)  # nothing is learnt here, so splits may share it
        for train, test in splits:
            training, labels = features[train], self.people[train].tolist()
            whole = method.fit(training, number_people(labels)[1])
            enrolled, probes = whole.embed(training), whole.embed(features[test])
            trials, about = [], (self.people[test], np.zeros(len(test), bool))
            for subspace in [whole.leading(count) for count in n_components] or [whole]:
                gallery = VectorGallery.of(subspace, enrolled[:, : subspace.width], labels)
                distances = gallery.person_distances(probes[:, : subspace.width])
                trials.append(Trial(distances, gallery.label_array, *about, subspace.width))
            yield trials

    def _in_face_space(self, train: Indices, test: Indices) -> Trial:
        gallery = FaceGallery.of(self.pictures[train], self.people[train].tolist())
        probes = self.pictures[test]
        distances, is_blank = as_distances(gallery.scores(probes)), probes["confidence"] == NOTHING
        return Trial(distances, gallery.label_array, self.people[test], is_blank, None)
