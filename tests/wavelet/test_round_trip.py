"""The transform is invertible, an orthogonal one keeps the energy, and bad input is named."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pcaface import wavelet

EPS = np.finfo(float).eps
names = st.sampled_from(wavelet.wavelist())
orthogonal_names = st.sampled_from([f"db{order}" for order in range(1, 11)])
modes = st.sampled_from(["symmetric", "periodization"])
shapes = st.tuples(st.integers(1, 70), st.integers(1, 70))
levels = st.integers(1, 3)


def noise(shape):
    return np.random.default_rng(shape).uniform(-1, 1, shape)


def rounding(name, level):
    """Two axes and two directions a level, each rounding once for every tap."""
    bank = np.abs(wavelet.filter_bank(name))
    return 4 * level * bank.shape[1] * EPS * bank.sum(axis=1).max() ** 2


@given(names, modes, shapes, levels)
def test_perfect_reconstruction_at_any_size(backend, name, mode, shape, level):
    image = noise(shape)
    restored = wavelet.waverec2(wavelet.wavedec2(image, name, mode, level), name, mode, shape=shape)
    np.testing.assert_allclose(restored, image, rtol=0, atol=rounding(name, level))


@given(orthogonal_names, st.tuples(st.integers(1, 9), st.integers(1, 9)), levels)
def test_orthogonal_wavelets_preserve_energy(backend, name, blocks, level):
    image = noise((blocks[0] << level, blocks[1] << level))
    smooth, *details = wavelet.wavedec2(image, name, "periodization", level)
    energy = np.sum(smooth**2) + sum(np.sum(np.square(bands)) for bands in details)
    assert energy == pytest.approx(np.sum(image**2), rel=rounding(name, level))


@given(names, modes, shapes, levels)
def test_expand_is_the_inverse_without_details(name, mode, shape, level):
    smooth, *details = wavelet.wavedec2(noise(shape), name, mode, level)
    zeros = [tuple(np.zeros_like(bands)) for bands in details]
    expected = wavelet.waverec2([smooth, *zeros], name, mode, shape=shape)
    expanded = wavelet.expand(smooth, name, level, mode, shape=shape)
    tolerance = rounding(name, level) * np.abs(smooth).max()
    np.testing.assert_allclose(expanded, expected, rtol=0, atol=tolerance)


def test_a_stack_is_transformed_image_by_image(backend):
    stack = noise((2, 40, 64, 50))  # enough to be shared among threads
    one_by_one = [[wavelet.approximation(image, "db4", 2) for image in row] for row in stack]
    together = wavelet.approximation(stack, "db4", 2)
    np.testing.assert_allclose(together, one_by_one, rtol=0, atol=rounding("db4", 2))
    assert wavelet.approximation(stack[0, :0], "haar").shape == (0, 32, 25)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: wavelet.dwt2(np.ones((4, 4)), "db11"), "unknown wavelet"),
        (lambda: wavelet.dwt2(np.ones((4, 4)), object()), "filter_bank"),
        (lambda: wavelet.dwt2(np.ones((4, 4)), "haar", "zero"), "mode"),
        (lambda: wavelet.dwt2(np.ones(4), "haar"), "two axes"),
        (lambda: wavelet.dwt2(np.ones((0, 4)), "haar"), "empty"),
        (lambda: wavelet.dwt2(np.ones((4, 4), complex), "haar"), "must be real"),
        (lambda: wavelet.approximation(np.ones((4, 4)), "haar", -1), "level"),
        (lambda: wavelet.wavedec2(np.ones((4, 4)), "haar", level=1.5), "level"),
        (lambda: wavelet.idwt2((None, (None, None, None)), "haar"), "one shape"),
        (lambda: wavelet.idwt2((np.ones((2, 2)), np.ones((3, 2, 3))), "haar"), "one shape"),
        (lambda: wavelet.idwt2((np.ones((2, 2)), [None] * 3), "db4"), "cannot come from"),
        (lambda: wavelet.expand(np.ones((2, 2)), "haar", shape=(5, 4)), "cannot come from"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        call()


@pytest.mark.parametrize("shape", [(112, 92), (45, 37), (46, 50)])
@pytest.mark.parametrize("n_missing", [1, 2])
def test_missing_details_are_zeros_at_any_size(shape, n_missing):
    bands = wavelet.wavedec2(np.random.default_rng(0).random(shape), "db2", level=3)
    kept, rest = bands[:-n_missing], bands[-n_missing:]
    expected = wavelet.waverec2(kept + [0 * np.array(level) for level in rest], "db2", shape=shape)
    found = wavelet.waverec2(kept + [(None,) * 3, None][:n_missing], "db2", shape=shape)
    np.testing.assert_array_equal(found, expected)


def test_dictionaries_of_bands_get_advice():
    details = dict.fromkeys(["ad", "da", "dd"], np.ones((4, 4)))
    with pytest.raises(ValueError, match=r"dictionary.*d\['da'\]"):
        wavelet.waverec2([np.ones((4, 4)), details], "haar")
    with pytest.raises(ValueError, match="dictionary"):
        wavelet.idwt2(details | {"aa": np.ones((4, 4))}, "haar")
