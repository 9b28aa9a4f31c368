"""Labels name the same people in a list, a row, a column or a cell array."""

import numpy as np
import pytest

from pcaface import Eigenfaces
from pcaface.synthetic import make_faces

ROWS = make_faces(2, 1, 2, size=(12, 10)).images.reshape(4, -1)
NUMBERS = np.array([7, 7, 9, 9])


@pytest.mark.parametrize("dtype", ["f8", "f4", "u1"])
@pytest.mark.parametrize("shape", [(4,), (1, 4), (4, 1)])
def test_whole_numbers_in_a_row_or_a_column_are_integers(dtype, shape):
    labels = NUMBERS.astype(dtype).reshape(shape)
    model = Eigenfaces().fit(ROWS, labels)
    np.testing.assert_array_equal(model.labels_, NUMBERS, strict=True)
    assert model.score(ROWS, labels) == 1
    assert model.remove(labels.flat[0]).classes_.tolist() == [9]


def test_a_cell_array_gives_its_strings():
    cells = np.fromiter((np.array([name]) for name in ("Ada", "Ada", "Bo", "Bo")), object)
    assert Eigenfaces().fit(ROWS, cells[None]).classes_.tolist() == ["Ada", "Bo"]


@pytest.mark.parametrize("label", [1.5, np.nan, np.inf, 2.0**53])
def test_other_floats_are_refused(label):
    with pytest.raises(TypeError, match="an integer"):
        Eigenfaces().fit(ROWS, [1.0, 1.0, 2.0, label])


def test_one_hot_labels_are_refused_with_the_cure():
    with pytest.raises(ValueError, match="argmax"):
        Eigenfaces().fit(ROWS, np.eye(2)[[0, 0, 1, 1]])


@pytest.mark.parametrize("other", ["JOSÉ", "Jose\u0301", "José "])
def test_labels_that_read_alike_are_reported(other):
    with pytest.warns(UserWarning, match="count as two people"):
        Eigenfaces().fit(ROWS, ["José", "José", other, other])
