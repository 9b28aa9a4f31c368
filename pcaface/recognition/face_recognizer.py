"""`FaceRecognizer`: from photos to names."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pcaface._archive import Archive
from pcaface._arrays import Array, Shape, as_shape
from pcaface.detection.main_faces import CLEAR
from pcaface.detection.search import USUAL_MIN_SIZE
from pcaface.images.pictures import as_pictures, is_record
from pcaface.recognition import encoding
from pcaface.recognition.classic.whole_pictures import WholePictures, shrink
from pcaface.recognition.face_state import FaceReader
from pcaface.recognition.fitted import Reader
from pcaface.recognition.labels import as_labels, number_people
from pcaface.recognition.matches import Matches, named_once
from pcaface.recognition.notices import TooFewFacesError
from pcaface.recognition.pictures import commonest
from pcaface.recognition.recognizer import Recognizer

ENOUGH_FACES = 0.3  # of the pictures must show a face, or of the labels must have a clear one


@dataclass(eq=False, repr=False, kw_only=True)
class FaceRecognizer(Recognizer[Any]):
    """The recogniser to use. It takes whole photos or crops, and has nothing to tune.

    A picture is a path, a Pillow image, or a grey or RGB array, of any size. The face is found and
    aligned, and compared in a face space that was learnt from thousands of other people.

    Parameters
    ----------
    find_faces : bool
        False compares whole pictures instead, in a subspace that is learnt from the gallery. That
        is for ready crops, and for subjects that are not faces.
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
        The indices of the images that the last `fit` left out: they show no face, or several of
        which none is clearly the labelled person.

    References
    ----------
    P. Belhumeur, J. Hespanha and D. Kriegman, "Eigenfaces vs. Fisherfaces", IEEE TPAMI 19 (1997).

    N. Dalal and B. Triggs, "Histograms of oriented gradients for human detection", CVPR (2005).

    P. Matejka and others, "Analysis of score normalization in multilingual speaker recognition",
    Interspeech (2017).

    Examples
    --------
    >>> from pcaface.synthetic import make_faces
    >>> faces = make_faces(people=5)
    >>> model = FaceRecognizer().fit(faces.images[1:], faces.labels[1:])
    >>> match = model.identify(faces.images[0])[0]
    >>> match.status, match.label
    ('known', 'person01')
    """

    find_faces: bool = True

    def identify_all(self, picture: Any, top: int = 5, *, min_size: float | None = None) -> Matches:
        """`identify` every face in one picture. The rows come in the order of `find_faces`.

        Nobody is in a photo twice. So of faces that match one person, only the nearest is named.

        Parameters
        ----------
        picture : array, Pillow image or path
        top : int
            How many candidates to list for each face.
        min_size : float, optional
            The smallest face to look for, as in `find_faces`.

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
                "this model compares whole pictures: fit one with find_faces=True, on photos"
            )
        return named_once(self._judge(state, encoding.encode_all(picture, min_size), top))

    @staticmethod
    def prepare(pictures: Any) -> list[Array]:
        """Find and encode the faces now, so that the pictures need not be kept or read again.

        Parameters
        ----------
        pictures : pictures
            In any form that `fit` takes.

        Returns
        -------
        list
            An item for each picture, of about 9 kB for each face. It may stand for its picture in
            `compare`, `encode`, `group`, `evaluate`, and this class's methods except
            `identify_all`. Its layout may change with any release.
        """
        return encoding.encode_subjects(as_pictures(pictures))

    def _read_training_set(self, images: Any, labels: Any) -> tuple[Reader, Sequence[Array]]:
        if not isinstance(self.find_faces, bool | np.bool):
            raise ValueError(f"find_faces must be True or False, not {self.find_faces!r}")
        shape = None if self.image_shape is None else as_shape(self.image_shape, "image_shape")
        pictures = as_pictures(images, shape)
        if not len(pictures):
            raise ValueError("there is nothing to learn from: images is empty")
        if len(pictures) == 1 and np.size(labels) > 1 and not is_record(pictures[0]):
            raise ValueError(
                f"there is 1 picture but {np.size(labels)} labels. If images holds flattened rows, "
                "give image_shape=(height, width)"
            )
        if not self.find_faces:
            sizes, thumbnails = shrink(pictures)
            return WholePictures.of(commonest(sizes)), thumbnails
        each = encoding.encode_subjects(pictures)
        main = encoding.main_faces(each)
        size = commonest(main["size"].tolist())
        _require_faces(main, as_labels(labels, len(main)), size)
        return FaceReader(size), each

    def _saved_method(self, archive: Archive, shape: Shape) -> Reader:
        finds_faces = archive.scalar("front_end/finds_faces", bool)
        return FaceReader(shape) if finds_faces else WholePictures.of(shape)


def _require_faces(main: Array, labels: list[Any], size: Shape) -> None:
    """The finder sees a face in some pictures of anything. Those few must not make a model."""
    names, people = number_people(labels)
    n_found = np.count_nonzero(encoding.is_face(main))
    n_clear = len(set(people[main["confidence"] > CLEAR]))
    if size[0] * size[1] < USUAL_MIN_SIZE**2:
        cause = f"pictures of {size[0]} x {size[1]} pixels are too small to find faces in"
    elif max(n_found / len(main), n_clear / len(names)) < ENOUGH_FACES:
        cause = f"a face was found in only {n_found} of the {len(main)} pictures"
    else:
        return
    raise TooFewFacesError(cause)
