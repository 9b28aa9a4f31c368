"""Hypothesis strategies for samples and matrices, at the sizes where kernels change path."""

import numpy as np
from hypothesis import strategies as st

EPS = np.finfo(float).eps

# Either side of the lane counts (2, 4, 8, 16), tile heights (4, 6, 8) and panel widths.
SMALL_EDGES = [2, 3, 4, 5, 6, 7, 8, 9, 11, 12, 13, 15, 16, 17, 23, 24, 25, 31, 32, 33]
# Either side of the wider panels (48, 64, 96), and of the depth of one pass (256).
LARGE_EDGES = [47, 48, 49, 63, 64, 65, 95, 97, 129, 255, 256, 257, 300]

small_sizes = st.sampled_from([1, *SMALL_EDGES])
sizes = st.sampled_from([1, *SMALL_EDGES, *LARGE_EDGES])
generators = st.integers(0, 2**32 - 1).map(np.random.default_rng)
dtypes = st.sampled_from([np.uint8, np.uint16, np.float32, np.float64])


def random_array(rng, shape, dtype):
    if np.issubdtype(dtype, np.integer):
        return rng.integers(0, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    return rng.normal(size=shape).astype(dtype)


def random_orthogonal(rng, n, columns=None):
    return np.linalg.qr(rng.normal(size=(n, columns or n)))[0]


@st.composite
def laid_out(draw, array):
    """The same matrix, with other strides."""
    layout = draw(st.sampled_from(["C", "F", "every other", "reversed"]))
    if layout == "every other":
        return np.repeat(np.repeat(array, 2, axis=0), 2, axis=1)[::2, ::2]
    if layout == "reversed":
        return array[::-1, ::-1].copy()[::-1, ::-1]
    return np.array(array, order=layout)


@st.composite
def samples(draw):
    """Rows to fit: wide or tall, of any kernel type, maybe with duplicates or a low rank."""
    shape = [draw(st.sampled_from(SMALL_EDGES)), draw(st.sampled_from(SMALL_EDGES + LARGE_EDGES))]
    n, d = shape[::-1] if draw(st.booleans()) else shape
    rng = draw(generators)
    x = random_array(rng, (n, d), draw(dtypes))
    flaw = draw(st.sampled_from(["none", "duplicate rows", "duplicate columns", "decaying"]))
    if flaw == "duplicate rows":
        x = x[rng.integers(0, max(2, n // 2), n)]
    elif flaw == "duplicate columns":
        x = x[:, rng.integers(0, max(1, d // 2), d)]
    elif flaw == "decaying":
        x = x * np.geomspace(1, 1e-3, d)
    x[0], x[1] = x.min(), x.max() + (x.min() == x.max())  # never constant
    return draw(laid_out(x))


@st.composite
def symmetric_matrices(draw):
    n, rng = draw(small_sizes), draw(generators)
    a = rng.normal(size=(n, n))
    kind = draw(st.sampled_from(["indefinite", "definite", "singular", "repeated", "graded"]))
    if kind == "definite":
        a = a @ a.T
    elif kind == "singular":
        a = a[:, : n // 2] @ a[:, : n // 2].T
    elif kind == "repeated":
        q = random_orthogonal(rng, n)
        a = q * rng.integers(-1, 3, n) @ q.T
    elif kind == "graded":
        grades = 10.0 ** rng.uniform(-20, 20, n)
        a *= np.outer(grades, grades)
    return (a + a.T) * 10.0 ** draw(st.sampled_from([0, 0, -200, 200]))


def lapack_ratios(a, values, vectors):
    """The residual and the loss of orthogonality in units of n eps, as LAPACK's tests take them."""
    n, size = len(a), np.abs(a).max() or 1
    a, values = a / size, values / size
    residual = np.linalg.norm(a - vectors * values @ vectors.T, 1) / (np.linalg.norm(a, 1) or 1)
    return residual / (n * EPS), np.linalg.norm(np.eye(n) - vectors.T @ vectors, 1) / (n * EPS)


def is_oriented(rows):
    is_largest = np.abs(rows) >= (1 - 1e-6) * np.abs(rows).max(-1, keepdims=True)
    return (np.take_along_axis(rows, is_largest.argmax(-1)[..., None], -1) > 0).all()


def orthonormality_error(rows):
    return np.abs(rows @ rows.T - np.eye(len(rows))).max()
