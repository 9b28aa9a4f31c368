"""Warping, gradient histograms and the scan, at every edge of a vector, a tile and a band."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from strategies import generators

from pcaface import _backend
from pcaface.detection.frames import (
    MEAN_POINTS,
    fit_frames,
    fit_poses,
    mirrored,
    resample,
    to_frame,
    to_picture,
    turned_points,
)
from pcaface.detection.pyramid import CONTRAST_FLOOR, histograms
from pcaface.filters.smoothing import rescaled
from pcaface.reference import kernels as reference

SINGLE = np.finfo(np.float32).eps
sides = st.integers(1, 9) | st.integers(55, 70) | st.integers(92, 135)


@given(generators, sides, sides, sides, st.booleans(), st.sampled_from([np.inf, 1, 0.4]))
def test_warp(compiled_backend, rng, height, width, side, extend, widest_step):
    image = 255 * rng.random((height, width))
    pictures = [image, image.T, image.astype(np.uint8)[::-1], image.astype(np.float32)]
    frames = rng.normal(size=(4, 4)) * (width / 2, height / 2, 0.7 * side, 0.7 * side)
    found, expected = np.empty((2, 4, 5, side))
    _backend.kernels.warp(pictures, frames, widest_step, found, extend=extend)
    reference.warp(pictures, frames, widest_step, expected, extend=extend)
    np.testing.assert_allclose(found, expected, rtol=0, atol=255e-12)


def test_a_large_face_is_cut_out_without_aliasing(backend):
    stripes = np.tile([0.0, 1.0], (256, 128))
    frame = np.array([[128.5 + 128j, 128]])
    aliased = resample(stripes, frame, (16, 16), extend=True)
    averaged = resample(stripes, frame, (16, 16), extend=True, widest_step=1)
    assert np.abs(aliased - 0.5).min() == 0.5
    np.testing.assert_allclose(averaged, 0.5)


@given(generators, sides, sides)
def test_gradient_histograms(compiled_backend, rng, height, width):
    images = rng.random((2, height, width))
    images[0, rng.integers(height) :, rng.integers(width)] = np.nan
    found = histograms(images)
    reference.gradient_histograms(images, CONTRAST_FLOOR, expected := np.empty_like(found))
    # The root of a vote near zero magnifies its rounding error, so the votes are compared.
    np.testing.assert_allclose(found**2, expected**2, rtol=0, atol=64 * SINGLE)


@given(generators, sides, sides, st.integers(1, 7))
def test_scan(compiled_backend, rng, rows, columns, count):
    cells = 3 * rng.random((2, rows + 1, 7, columns + 1), np.float32)
    templates = rng.integers(-5000, 5000, (count, 4, 3, 4, 2), np.int16)
    biases = rng.integers(-(10**7), 10**7, count, np.int32)
    found, expected = np.zeros((2, 2, 2, rows + 4, columns + 4), np.int32)
    _backend.kernels.scan(cells, templates, biases, 2, found[..., 1:-1, 1:-1])
    reference.scan(cells, templates, biases, 2, expected[..., 1:-1, 1:-1])
    np.testing.assert_array_equal(found, expected)


def test_a_ramp_votes_for_its_own_direction_alone(backend):
    cells = histograms(np.tile(np.arange(40.0), (1, 40, 1)).swapaxes(1, 2).copy())[0, 5, :, 5]
    assert np.flatnonzero(cells > 0.01).tolist() == [3, 15]  # a quarter turn; and without its sign


def test_a_quarter_turn_is_sampled_exactly(backend):
    picture = np.random.default_rng(0).random((6, 6))
    crops = resample(picture, np.array([[3 + 3j, 6], [3 + 3j, 6j]]), (6, 6), extend=False)
    np.testing.assert_allclose(crops, [picture, np.rot90(picture)], atol=1e-15)


@given(st.floats(0.1, 3))
def test_rescaling_keeps_a_point_in_its_place(backend, scale):
    ramp = np.tile(np.arange(200) + 0.5, (3, 1))
    row = rescaled(ramp, scale)[0]
    np.testing.assert_allclose(row[3:-3], (np.arange(len(row)) + 0.5)[3:-3] / scale, atol=0.1)


@given(generators)
def test_frames_are_recovered_from_their_points(rng):
    frames = rng.normal(size=(4, 4)).view(complex)
    points = to_picture(frames, MEAN_POINTS)
    np.testing.assert_allclose(fit_frames(points), frames, atol=1e-13)
    np.testing.assert_allclose(to_frame(frames, points), np.tile(MEAN_POINTS, (4, 1)), atol=1e-9)


@given(st.floats(-1.5, 1.5))
def test_a_turned_head_keeps_its_frame(yaw):
    frame, points = np.array([[3 + 4j, 2 * np.exp(0.3j)]]), turned_points(np.array([yaw]))
    found, yaws = fit_poses(to_picture(frame, points))
    # The fit leaves out that the nose is slightly below the middle of the points.
    np.testing.assert_allclose(found, frame, atol=0.04)
    np.testing.assert_allclose(yaws, yaw, atol=0.01)
    np.testing.assert_allclose(mirrored(points), turned_points(np.array([-yaw])), atol=1e-15)
