"""PyWavelets is the oracle for every filter, band, shape and type."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pcaface import wavelet

pywt = pytest.importorskip("pywt")
pytestmark = pytest.mark.filterwarnings("ignore:Level value")

EPS = np.finfo(float).eps
MODES = ["symmetric", "periodization"]
# Around the kernel's strips of up to 32 columns, and shorter than the filters.
lengths = st.sampled_from([1, 2, 3, 5, 8, 15, 16, 17, 31, 32, 33, 47, 65])


def flattened(coeffs):
    return [coeffs[0], *(band for details in coeffs[1:] for band in details)]


def assert_same(ours, theirs, scale=1.0):
    """Equal to a few hundred roundings: up to 20 taps, on two axes, at three levels."""
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    size = max(scale, np.abs(theirs).max(initial=0))
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=500 * np.finfo(ours.dtype).eps * size)


@pytest.mark.parametrize("name", wavelet.wavelist())
def test_computed_filters_equal_the_published_tables(name):
    published = pywt.Wavelet(name).filter_bank
    tolerance = 4 * len(published[0]) * EPS
    np.testing.assert_allclose(wavelet.filter_bank(name), published, rtol=0, atol=tolerance)


@given(st.sampled_from(wavelet.wavelist()), st.sampled_from(MODES), lengths, lengths,
       st.integers(1, 3))  # fmt: skip
def test_every_band_and_the_inverse_match(backend, name, mode, height, width, level):
    images = np.random.default_rng(height * width).normal(size=(2, height, width))
    theirs = pywt.wavedec2(images, name, mode, level)
    ours = wavelet.wavedec2(images, name, mode, level)
    scale = max(np.abs(band).max() for band in flattened(theirs))
    for our_band, their_band in zip(flattened(ours), flattened(theirs), strict=True):
        assert_same(our_band, their_band, scale)
    assert_same(wavelet.approximation(images, name, level, mode), theirs[0], scale)
    assert_same(wavelet.waverec2(theirs, name, mode), pywt.waverec2(theirs, name, mode), scale)


@pytest.mark.parametrize("dtype", ["u1", "u2", "i2", "i8", "f2", "f4", "f8", "?"])
def test_pixel_types_give_pywavelets_types(backend, dtype):
    images = np.random.default_rng(0).integers(0, 256, (3, 37, 41)).astype(dtype)
    assert_same(wavelet.dwt2(images, "db3")[0], pywt.dwt2(images, "db3")[0])
    assert_same(wavelet.approximation(images, "db3"), pywt.dwt2(images, "db3")[0])


def test_layout_in_memory_changes_nothing(backend):
    images = np.random.default_rng(0).normal(size=(5, 20, 70))
    frozen = images.copy()
    frozen.flags.writeable = False
    repeated = np.broadcast_to(images[0], images.shape)
    for view in [images[::-1, ::-2], images[..., ::3], images.T, images.astype(">f8"), frozen,
                 repeated, images[:, :, :1]]:  # fmt: skip
        plain = np.array(view, dtype=float, order="C")
        assert_same(wavelet.approximation(view, "db2"), wavelet.approximation(plain, "db2"))


def test_axes_and_a_wavelet_for_each_axis():
    colour = np.random.default_rng(0).normal(size=(21, 30, 3))
    options = {"wavelet": ("db2", "bior2.2"), "mode": tuple(MODES), "axes": (1, 0)}
    ours, theirs = wavelet.wavedec2(colour, **options), pywt.wavedec2(colour, **options)
    for our_band, their_band in zip(flattened(ours), flattened(theirs), strict=True):
        assert_same(our_band, their_band)
    assert_same(wavelet.waverec2(ours, **options), pywt.waverec2(theirs, **options))


@pytest.mark.parametrize("name", ["haar", "db4", "db10"])
@pytest.mark.parametrize("shape", [(112, 92), (7, 300), (1, 1), (14, 14)])
def test_default_level(name, shape):
    image = np.ones(shape)
    assert len(wavelet.wavedec2(image, name)) == len(pywt.wavedec2(image, name))


@pytest.mark.parametrize("name", ["sym5", "coif2", "bior4.4"])
def test_any_object_with_a_filter_bank(name):
    image = np.random.default_rng(0).normal(size=(25, 18))
    for bank in pywt.Wavelet(name), SimpleNamespace(filter_bank=pywt.Wavelet(name).filter_bank):
        assert_same(wavelet.dwt2(image, bank)[1][2], pywt.dwt2(image, name)[1][2])


def test_a_missing_band_counts_as_zero():
    smooth, (_, vertical, _) = pywt.dwt2(np.random.default_rng(0).normal(size=(12, 9)), "db2")
    for coeffs in (smooth, (None, vertical, None)), (None, (None, vertical, None)):
        assert_same(wavelet.idwt2(coeffs, "db2"), pywt.idwt2(coeffs, "db2"))
