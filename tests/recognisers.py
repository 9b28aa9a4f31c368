"""Each way to recognise, as something that makes an unfitted model."""

import pytest

from pcaface import Eigenfaces, FaceRecognizer, Fisherfaces


def whole_pictures(**parameters):
    return FaceRecognizer(find_faces=False, **parameters)


CLASSIC = [Eigenfaces, Fisherfaces, whole_pictures]  # these learn their subspace from the gallery
METHODS = [*CLASSIC, FaceRecognizer]
classic_methods = pytest.mark.parametrize("method", CLASSIC)
every_method = pytest.mark.parametrize("method", METHODS)
