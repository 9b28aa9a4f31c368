"""`sqeuclidean`, `nearest` and `Gallery` against the definition."""

import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import EPS, dtypes, generators, laid_out, random_array, sizes

from pcaface import Gallery, nearest, sqeuclidean


def by_definition(a, b):
    return np.array([np.square(b.astype(float) - row).sum(axis=1) for row in a])


def assert_true_neighbours(queries, vectors, k):
    table = by_definition(queries, vectors)
    distances, indices = Gallery(vectors).nearest(queries, k)
    rounding = (vectors.shape[1] + 2) * EPS  # of a sum of squares, in another order
    np.testing.assert_allclose(distances, np.sort(table)[:, :k], rtol=rounding)
    np.testing.assert_allclose(distances, np.take_along_axis(table, indices, 1), rtol=rounding)
    assert all(len(set(row)) == k for row in indices)
    for i in 0, len(queries) - 1:  # alone, a query is not even screened
        alone = nearest(queries[i : i + 1], vectors, k)
        assert np.array_equal(alone[0][0], distances[i])
        assert np.array_equal(alone[1][0], indices[i])


@st.composite
def vector_pairs(draw):
    rng, d = draw(generators), draw(sizes)
    return [draw(laid_out(random_array(rng, (draw(sizes), d), draw(dtypes)))) for _ in range(2)]


@given(vector_pairs())
def test_sqeuclidean_is_the_definition_for_any_batch(backend, pair):
    a, b = pair
    distances = sqeuclidean(a, b)
    np.testing.assert_allclose(distances, by_definition(a, b), rtol=(a.shape[1] + 2) * EPS)
    assert np.array_equal(sqeuclidean(a[-1:], b), distances[-1:])
    assert np.array_equal(sqeuclidean(a, b[:1]), distances[:, :1])
    assert not sqeuclidean(a, a).diagonal().any()


@given(vector_pairs(), st.data())
def test_nearest_finds_the_true_neighbours(backend, pair, data):
    assert_true_neighbours(*pair, data.draw(st.integers(1, len(pair[1]))))


@given(
    generators,
    sizes,
    st.sampled_from([1e-12, 1e-7, 1e-4, 1]),
    st.sampled_from([0, 1e8]),
    st.sampled_from([1e-100, 1e-42, 1, 1e45, 1e100]),
)
def test_near_duplicates_at_any_offset_and_scale(backend, rng, d, spread, offset, scale):
    centres = rng.normal(size=(5, d)) / np.arange(1, d + 1) + offset
    points = scale * (centres[rng.integers(5, size=420)] + spread * rng.normal(size=(420, d)))
    assert_true_neighbours(points[:20], points[10:], 3)


@pytest.mark.parametrize("size", [1e13, 1e30, 1e45, 1e150])
def test_outliers_past_the_range_of_float32(backend, size):
    points = np.random.default_rng(0).normal(size=(330, 20))
    points[[3, 7], [0, 19]] = size, -size
    assert_true_neighbours(points[:30], points[30:], 2)
    assert_true_neighbours(points[:30], points, 2)


@pytest.mark.parametrize("width", [1, 3, 17, 2100])
def test_heavy_tails_and_opposite_extremes(backend, width):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(150, width)) * rng.lognormal(0, 3, (150, 1))
    assert_true_neighbours(np.concatenate([-points[:20], 1e4 * points[:20]]), points, 3)
    assert_true_neighbours(-1e4 * points[:7], points, 150)


def test_neighbours_are_told_apart_when_their_squares_underflow(backend):
    points = np.random.default_rng(0).normal(size=(200, 5))
    gallery = pickle.loads(pickle.dumps(Gallery(points * 2.0**-600)))
    assert np.array_equal(gallery.nearest(points * 2.0**-600, 3)[1], nearest(points, points, 3)[1])
    assert nearest([[2e-200]], [[1e-200], [2e-200], [1]], 3)[1].tolist() == [[1, 0, 2]]
    assert nearest([[1, 0]], [[1e-300, 0], [0, 2e-300]])[0] == 1


def test_the_first_exact_copy_wins_in_whatever_order_the_gallery_is_searched(backend):
    rng = np.random.default_rng(0)
    for _ in range(20):
        vectors, places = rng.normal(size=(1000, 9)), np.sort(rng.choice(1000, 400, replace=False))
        vectors[places] = 0
        vectors[places[:200], 0] = 1e-200  # earlier, and at a distance that underflows
        assert Gallery(vectors).nearest(np.zeros((1, 9)))[1] == places[200]


@pytest.mark.parametrize("queries", [1, 250])
def test_ties_go_to_the_lowest_index(backend, queries):
    lattice = np.random.default_rng(0).integers(0, 2, (9000, 6)).astype(np.uint8) * 255
    expected = np.argsort(by_definition(lattice[:queries], lattice), kind="stable")[:, :200]
    for k in 1, 200:
        assert np.array_equal(Gallery(lattice).nearest(lattice[:queries], k)[1], expected[:, :k])


def test_long_uint8_vectors_do_not_overflow(backend):
    black, white = np.zeros((1, 70_000), np.uint8), np.full((1, 70_000), 255, np.uint8)
    assert sqeuclidean(black, white) == nearest(black, white)[0] == 70_000 * 255**2


def test_a_search_holds_no_table_of_distances(compiled_backend):
    rng = np.random.default_rng(0)
    gallery, queries = Gallery(rng.normal(size=(20_000, 8))), rng.normal(size=(2000, 8))
    tracemalloc.start()
    gallery.nearest(queries)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2000 * 20_000 / 10


def test_a_gallery_keeps_its_own_copy(backend):
    vectors = np.eye(3)
    gallery = Gallery(vectors)
    vectors[:] = 0
    assert gallery.nearest([[0, 0, 1]])[1] == 2


def test_no_queries_give_no_answers(backend):
    assert nearest(np.empty((0, 3)), np.eye(3), 2)[1].shape == (0, 2)
    assert sqeuclidean(np.empty((0, 3)), np.eye(3)).shape == (0, 3)


@pytest.mark.parametrize("function", [sqeuclidean, nearest])
@pytest.mark.parametrize("count", [1, 50])
@pytest.mark.parametrize(
    ("bad", "cause"),
    [([0, np.nan], "NaN"), ([np.inf, 0], "infinity"), ([0, 1e200], "overflow"), ([0], "widths")],
)
def test_bad_vectors_name_the_cause(backend, function, count, bad, cause):
    good, bad = np.ones((count, 2)), np.array([bad] * count)
    for a, b in (good, bad), (bad, good):
        with pytest.raises(ValueError, match=cause):
            function(a, b)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((np.eye(2), np.eye(2), 3), "k must be an integer from 1 to 2"),
        ((np.eye(2), np.eye(2), 0), "k must be an integer from 1 to 2"),
        ((np.eye(2), np.eye(2), 1.0), "k must be an integer"),
        ((np.eye(2), np.empty((0, 2))), "empty"),
        ((np.ones(2), np.eye(2)), "one vector in each row"),
    ],
)
def test_bad_searches_name_the_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        nearest(*arguments)
