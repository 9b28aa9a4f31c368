"""`FaceRecognizer`: from photos to names."""

import math
from typing import Any

import numpy as np

from pcaface._archive import Archive
from pcaface._arrays import Shape, as_shape
from pcaface.detection.main_faces import FILLS
from pcaface.recognition import sightings
from pcaface.recognition.calibration.faceness import SURE
from pcaface.recognition.face_space import IDENTITY
from pcaface.recognition.features.vectors import lengths
from pcaface.recognition.labels import as_labels, number_people
from pcaface.recognition.matches import Matches
from pcaface.recognition.method import Method
from pcaface.recognition.methods.two_bands import ThumbnailMethod, TwoBandMethod
from pcaface.recognition.methods.universal import UniversalMethod, strangeness
from pcaface.recognition.recognizer import Recognizer

SMALLEST_SIDE = 8
SMALLEST_ALIGNED = 24  # pixels a side; the finder misses too many smaller faces
DRAWN = 0.4  # crops of greater strangeness are drawings, of which the face space knows nothing
HUMAN_SHARE = 0.3  # the subjects are people if this share of the pictures show a face...
CLEAR = 4  # ...or if this share of the labels have a face with this score


class FaceRecognizer(Recognizer[Method[Any], Any]):
    """The recogniser to use. It takes whole photos or crops, and has nothing to tune.

    A picture is a path, a Pillow image, or a grey or RGB array, of any size. The face is found and
    aligned, and compared in a face space that was learnt from thousands of other people. If the
    training pictures show no human faces, they are compared whole.

    Parameters
    ----------
    false_accept_rate : float
        The share of strangers that `identify` may name.
    threshold, face_threshold : float, optional
        Limits on `distance` and `face_distance`, to use instead of the calibrated ones.
    image_shape : (height, width), optional
        Needed only to fit on flattened rows.

    Attributes
    ----------
    classes_, labels_ : arrays
        The distinct labels, and the label of each enrolled image.
    threshold_, face_threshold_ : float
        The limits in use. `calibration_` has the evidence for them.
    skipped_ : array of int
        The indices of the images that the last `fit` left out for showing no face.

    References
    ----------
    P. Belhumeur, J. Hespanha and D. Kriegman, "Eigenfaces vs. Fisherfaces", IEEE TPAMI 19 (1997).

    N. Dalal and B. Triggs, "Histograms of oriented gradients for human detection", CVPR (2005).

    Examples
    --------
    >>> from pcaface.synthetic import make_faces
    >>> faces = make_faces(people=5)
    >>> model = FaceRecognizer().fit(faces.images[1:], faces.labels[1:])
    >>> match = model.identify(faces.images[0])[0]
    >>> match.status, match.label
    ('known', 'person01')
    """

    def identify_all(self, picture: Any, top: int = 5) -> Matches:
        """`identify` every face in one picture. The rows come in the order of `find_faces`.

        Parameters
        ----------
        picture : array, Pillow image or path
        top : int
            How many candidates to list for each face.

        Returns
        -------
        Matches
            With a row for each face, and none if there is no face.

        Raises
        ------
        ValueError
            If this model compares whole pictures, as `finds_faces_` tells.
        NotCalibratedError
            As in `identify`.
        """
        state = self._fitted
        if not state.method.finds_faces:
            raise ValueError(
                "this model compares whole pictures, since it was trained on something other than "
                "human faces or by an earlier release: fit it again on photos of people"
            )
        [faces] = sightings.sight([picture], "all")
        faces = faces[faces["score"] > 0]
        faces["score"] = np.maximum(faces["score"], SURE)  # what `find_faces` gives is a face
        return self._judge(state, faces, top)

    def _read_training_set(self, images: Any, labels: Any) -> tuple[Method[Any], Any]:
        shape = None if self.image_shape is None else as_shape(self.image_shape, "image_shape")
        pictures = sightings.as_pictures(images, shape)
        if not len(pictures):
            raise ValueError("there is nothing to learn from: images is empty")
        if len(pictures) == 1 and np.size(labels) > 1 and not sightings.is_sightings(pictures[0]):
            raise ValueError(
                f"there is 1 picture but {np.size(labels)} labels. If images holds flattened rows, "
                "give image_shape=(height, width)"
            )
        candidates = sightings.sight_each(pictures, "subjects")
        main = sightings.main_faces(candidates)
        size, is_face = sightings.usual_size(main), main["score"] > SURE
        if min(size) < SMALLEST_SIDE:
            raise ValueError(
                f"FaceRecognizer needs images of at least {SMALLEST_SIDE} pixels a side, not {size}"
            )
        thumbnails = ThumbnailMethod(sightings.thumbnail_shape(size), size)
        _, people = number_people(as_labels(labels, len(main)))
        clearly_human = len(set(people[main["score"] > CLEAR])) / (people.max() + 1)
        if (
            max(is_face.mean(), clearly_human) < HUMAN_SHARE
            or math.prod(size) < SMALLEST_ALIGNED**2
        ):
            return thumbnails, candidates
        share = float(np.median(sightings.face_shares(main[is_face])))
        spans = lengths(main["coordinates"][is_face, IDENTITY].astype(float))
        if share >= FILLS and np.median(strangeness(spans)) > DRAWN:
            return thumbnails, candidates
        return UniversalMethod(size, uses_texture=share >= sightings.TIGHT), candidates

    def _saved_method(self, archive: Archive, shape: Shape) -> Method[Any]:
        if "pictures" not in archive:
            archive.check(min(shape) >= SMALLEST_SIDE, "image_shape is too small")
            return TwoBandMethod(shape)
        subjects = archive.scalar("front_end/subjects", str)
        archive.check(subjects in ("faces", "tight faces", "other"), "the subjects are unknown")
        if subjects == "other":
            return ThumbnailMethod(sightings.thumbnail_shape(shape), shape)
        return UniversalMethod(shape, subjects == "tight faces")
