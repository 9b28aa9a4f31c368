"""Products and sums at every tile edge, for every type and layout."""

import inspect

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import EPS, dtypes, generators, laid_out, random_array, sizes

from pcaface import _backend
from pcaface.linalg import dot_products, inverse_factor, product, summarise
from pcaface.pca.samples import FRACTIONS, SINGLE_FRACTIONS, WHOLE
from pcaface.reference import kernels as reference


@st.composite
def operands(draw, shape):
    rng = draw(generators)
    matrix = draw(laid_out(random_array(rng, shape, draw(dtypes))))
    origin_shape = draw(st.sampled_from([None, (1, shape[1]), (shape[0], 1)]))
    return matrix, origin_shape and rng.normal(size=origin_shape)


def test_compiled_kernels_take_the_arguments_of_the_reference(compiled_backend):
    kernels = {name: f for name, f in vars(_backend.kernels).items() if inspect.isroutine(f)}
    public = [name for name in kernels if not name.startswith("_")]
    assert len(public) > 10
    assert _backend.kernels.product_depth == reference.product_depth
    for name in public:
        expected = inspect.signature(getattr(reference, name)).parameters
        assert len(inspect.signature(kernels[name]).parameters) == len(expected), name


@given(generators, sizes, sizes | st.just(4786), sizes, st.sampled_from([np.uint8, np.float32]))
def test_dot_products(backend, rng, m, k, n, dtype):
    a, b = rng.random((m, k), np.float32), (255 * rng.random((n, k + 3))).astype(dtype)[:, :k]
    found = dot_products(a, b)
    np.testing.assert_allclose(found, a.astype(float) @ b.T, rtol=k * np.finfo(np.float32).eps)
    np.testing.assert_array_equal(found[-1:], dot_products(a[-1:], b))


@given(st.data(), sizes, sizes, sizes, st.sampled_from([0, 1, -1]))
def test_product(compiled_backend, data, m, k, n, sign):
    (a, a_origin), (b, b_origin) = data.draw(operands((m, k))), data.draw(operands((k, n)))
    frame, expected = np.ones((m + 2, n + 2)), np.ones((m + 2, n + 2))
    product(a, b, a_origin=a_origin, b_origin=b_origin, out=frame[1:-1, 1:-1], sign=sign)
    inner = expected[1:-1, 1:-1]
    reference.product(
        a, a_origin, b, b_origin, inner if sign else None, None, inner,
        subtract=sign < 0, symmetric=False, single=False,
    )  # fmt: skip
    terms = np.abs(reference.shifted(a, a_origin)) @ np.abs(reference.shifted(b, b_origin))
    assert (np.abs(frame - expected) <= np.pad((k + 1) * EPS * (terms + 1), 1)).all()


@given(st.data(), sizes, st.one_of(sizes, st.sampled_from([257, 512, 513, 1027])), sizes)
def test_product_in_float32(backend, data, m, k, n):
    (a, a_origin), (b, b_origin) = data.draw(operands((m, k))), data.draw(operands((k, n)))
    found = product(a, b, a_origin=a_origin, b_origin=b_origin, single=True)
    a, b = reference.shifted(a, a_origin), reference.shifted(b, b_origin)
    assert (np.abs(found - a @ b) <= (k + 3) * 2.0**-24 * (np.abs(a) @ np.abs(b))).all()


@given(st.data(), sizes, sizes, sizes)
def test_product_from_a_start(compiled_backend, data, m, k, n):
    rng = data.draw(generators)
    a, b = random_array(rng, (m, k), np.uint8), random_array(rng, (k, n), np.uint8)
    start, origin = data.draw(operands((m, n)))
    found = product(a, b, start=start, start_origin=origin, sign=-1)
    expected = reference.shifted(start, origin) - a.astype(float) @ b
    assert np.abs(found - expected).max() <= 2 * EPS * k * 255**2


@given(generators, sizes, sizes, dtypes)
def test_a_row_alone_gives_the_same_bits(compiled_backend, rng, k, n, dtype):
    a, origin, b = random_array(rng, (7, k), dtype), rng.random((1, k)), rng.normal(size=(n, k)).T
    assert np.array_equal(product(a[3:4], b, a_origin=origin), product(a, b, a_origin=origin)[3:4])


@given(st.data(), sizes, sizes, st.sampled_from([0, 255, -1, 256, 0.5, 1e10, np.nan, np.inf]))
def test_to_pixels(backend, data, n, d, odd):
    rng = data.draw(generators)
    values, out = random_array(rng, (n, d), np.uint8).astype(float), np.empty((n, d), np.uint8)
    values[rng.integers(n), rng.integers(d)] = odd
    assert _backend.kernels.to_pixels(data.draw(laid_out(values)), WHOLE, out) == (odd in (0, 255))
    assert odd not in (0, 255) or np.array_equal(out, values)


@pytest.mark.parametrize("levels", FRACTIONS + SINGLE_FRACTIONS)
def test_fractions_are_pixels_only_to_the_last_bit(backend, levels):
    values, out = levels.reshape(8, 32).copy(), np.empty((8, 32), np.uint8)
    assert _backend.kernels.to_pixels(values, levels, out)
    assert np.array_equal(out.ravel(), WHOLE)
    values[5, 7] = np.nextafter(values[5, 7], 1)
    assert not _backend.kernels.to_pixels(values, levels, out)


@pytest.mark.parametrize(("m", "k", "n"), [(800, 20, 530), (7, 8300, 9), (3, 0, 4), (0, 3, 4)])
def test_product_across_blocks_and_of_nothing(compiled_backend, m, k, n):
    rng = np.random.default_rng(0)
    a, b = random_array(rng, (m, k), np.uint8), random_array(rng, (k, n), np.uint8)
    assert np.array_equal(product(a, b), a.astype(float) @ b)


@given(st.data(), sizes, sizes)
def test_symmetric_product(compiled_backend, data, n, k):
    a = data.draw(laid_out(random_array(data.draw(generators), (n, k), np.uint16)))
    assert np.array_equal(product(a, a.T, symmetric=True), a.astype(float) @ a.T)


@given(st.data(), sizes, st.one_of(sizes, st.sampled_from([2047, 2049, 4097])))
def test_pixel_gram_is_exact(compiled_backend, data, n, k):
    pixels = data.draw(laid_out(random_array(data.draw(generators), (n, k), np.uint8)))
    found = np.ones((n, n))
    _backend.kernels.add_pixel_gram(pixels, found)
    assert np.array_equal(found, 1 + pixels.astype(float) @ pixels.T)


@pytest.mark.parametrize("value", [0, 127, 128, 255])
def test_pixel_gram_of_megapixel_images_does_not_overflow(backend, value):
    pixels = np.full((3, 1024 * 1024), value, np.uint8)
    pixels[0] = 255
    found = np.zeros((3, 3))
    _backend.kernels.add_pixel_gram(pixels, found)
    assert np.array_equal(found, np.outer([255, value, value], [255, value, value]) * 2**20)


@given(st.data(), sizes, st.one_of(sizes, st.just(1030)))
def test_summarise(compiled_backend, data, n, d):
    rng = data.draw(generators)
    rows, origin = data.draw(laid_out(random_array(rng, (n, d), data.draw(dtypes)))), rng.random(d)
    sums, max_abs = summarise(rows, origin, "rows")
    assert max_abs == np.abs(rows - origin).max()
    assert np.abs(sums - (rows - origin).sum(axis=0)).max() <= n * n * EPS * max_abs


@given(generators, sizes, sizes)
def test_centre_gram(backend, rng, n, d):
    x = random_array(rng, (n, d), np.uint8).astype(float)
    matrix, centred = x @ x.T, x - x.mean(axis=0)
    _backend.kernels.centre_gram(matrix, whole=True)
    assert np.array_equal(matrix, np.rint(matrix))
    _backend.kernels.centre_gram(matrix, whole=False)
    assert np.abs(matrix - centred @ centred.T).max() <= 4 * EPS * d * 255**2


@given(sizes, generators)
def test_inverse_factor_whitens(backend, n, rng):
    x = rng.normal(size=(n, 2 * n + 5))
    factor = inverse_factor(x @ x.T)
    error = np.abs(factor.T @ x @ x.T @ factor - np.eye(n)).max()
    assert error <= 4 * n * EPS * np.linalg.cond(x @ x.T)


def test_inverse_factor_refuses_an_indefinite_matrix(backend):
    with pytest.raises(np.linalg.LinAlgError, match="positive definite"):
        inverse_factor(np.array([[1.0, 2], [2, 1]]))


@given(st.data(), generators, sizes, sizes, dtypes)
def test_scatter_product(compiled_backend, data, rng, n, d, dtype):
    rows, origin = data.draw(laid_out(random_array(rng, (n, d), dtype))), rng.normal(size=(1, d))
    vectors, found, expected = rng.normal(size=(8, d)), np.empty((8, d)), np.empty((8, d))
    _backend.kernels.scatter_product(rows, origin, vectors, found)
    reference.scatter_product(rows, origin, vectors, expected)
    terms = np.abs(vectors) @ np.abs(rows - origin).T @ np.abs(rows - origin)
    assert (np.abs(found - expected) <= (n + d) * EPS * terms).all()


@given(st.data(), generators, sizes, sizes, st.sampled_from([1, 2, 3, 5, 129, 130, 2049, 4101]))
def test_distances_between_bytes_are_exact(compiled_backend, data, rng, m, n, d):
    a, b = (data.draw(laid_out(random_array(rng, (k, d), np.uint8))) for k in (m, n))
    a[0], b[-1] = 255, 0
    x, y = a.astype(float), b.astype(float)
    _backend.kernels.squared_distances(a, b, found := np.full((m, n), np.nan))
    assert np.array_equal(found, (x * x).sum(axis=1)[:, None] + (y * y).sum(axis=1) - 2 * x @ y.T)


def test_many_rows_of_bytes(compiled_backend):
    a = np.random.default_rng(0).integers(0, 256, (2100, 9), np.uint8)
    _backend.kernels.squared_distances(a, a[:1100], found := np.empty((2100, 1100)))
    reference.squared_distances(a, a[:1100], expected := np.empty_like(found))
    assert np.array_equal(found, expected)
