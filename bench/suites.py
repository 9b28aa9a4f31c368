"""What is timed: the headline table, a wider one, and sweeps of size for the plot."""

from functools import partial

import numpy as np

import pcaface
from bench import datasets
from bench.core_cases import (
    Make,
    distances,
    eigh,
    eigvalsh,
    fit,
    jacobi,
    projection,
    search,
    vectors,
)
from bench.face_cases import importing, loading, opening, wavelet
from bench.face_suite import FACES, FIT_ON_CROPS, PHOTOS_TO_NAMES
from bench.harness import Case

JACOBI_ORDERS = 32, 150, 200, 400
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def images_of(name: str) -> Make:
    return lambda: datasets.load(name)["images"]


orl, yaleb, lfw = map(images_of, ("orl", "yaleb", "lfw"))


def crops() -> np.ndarray:
    return np.ascontiguousarray(orl()[:150, 16:96, 6:86])


def fractions(images: Make, dtype: type = np.float64) -> Make:
    return lambda: (images() / 255).astype(dtype, copy=False)


def floats(images: Make, dtype: type = np.float64) -> Make:
    """With a change of gamma, so that they cannot be taken for 8-bit pixels."""
    return lambda: ((images() / 255) ** 0.9).astype(dtype, copy=False)


def like_faces(count: int, width: int) -> np.ndarray:
    """Seeded 8-bit rows whose variances fall as 1 / i^1.4 to a noise floor, like faces."""
    rng = np.random.default_rng(0)
    rank = min(count, width, 600)
    patterns = rng.normal(size=(rank, width)) * 20 / np.arange(1, rank + 1)[:, None] ** 0.7
    rows = rng.normal(size=(count, rank)) @ patterns + rng.normal(128, 2, (count, width))
    return rows.clip(0, 255).astype(np.uint8)


def decaying(count: int, width: int, power: float = 1.4, dtype: type = np.float64) -> np.ndarray:
    """Seeded floats of full rank, whose variances fall as 1 / i^power."""
    rng, rank = np.random.default_rng(0), min(count, width)
    patterns = rng.normal(size=(rank, width)) / np.arange(1, rank + 1)[:, None] ** (power / 2)
    return (rng.normal(size=(count, rank)) @ patterns + 100).astype(dtype)


def lfw_coefficients() -> np.ndarray:
    """128 K-L coefficients of 101,000 shifted and mirrored LFW faces, the queries first."""
    images = np.random.default_rng(0).permutation(lfw())
    pca = pcaface.PCA(128).fit(images)
    views = [np.roll(images[1000:], shift, axis=2) for shift in range(-2, 3)]
    views = [images[:1000], *views, *(view[:, :, ::-1] for view in views)]
    return np.concatenate([pca.transform(view) for view in views])[:101_000]


def isotropic(count: int, width: int, dtype: type = np.float64) -> Make:
    return partial(vectors, 1000 + count, width, 0, dtype)


def generated(count: int, width: int, k: int | None) -> Case:
    return fit(f"{count:,} x {width:,} generated", partial(like_faces, count, width), k)


HEADLINE = [
    fit("ORL", orl, 100),
    fit("ORL / 255", fractions(orl), 100),
    fit("ORL as other float64", floats(orl), 100),
    fit("ORL as other float32", floats(orl, np.float32), 100, dtype="float32"),
    fit("ORL as other float32", floats(orl, np.float32), 100),
    fit("LFW", lfw, 150),
    fit("Yale B", yaleb, None),
    projection("transform", "ORL", orl, 100, 400),
    *(eigh(n, definite=True) for n in (400, 1000)),
    distances(1000, 2000, 100),
    search("100,000 x 128 K-L coefficients", lfw_coefficients, 1000),
    PHOTOS_TO_NAMES,
    FIT_ON_CROPS,
]

TABLES = [
    *(
        fit(
            f"{n:,} x {d:,} {dtype.__name__}, power {power}",
            partial(decaying, n, d, power, dtype),
            k,
        )
        for n, d, power, dtype, ks in [
            (2500, 2200, 1.4, np.float64, (5, 50)),
            (6000, 2500, 1, np.float64, (5, 20, 50)),
            (2000, 4000, 2, np.float64, (10,)),
            (4000, 2500, 1.4, np.float32, (10,)),
        ]
        for k in ks
    ),
    fit("2,500 x 2,200 of noise", partial(vectors, 2500, 2200, 0), 10),
]

# Each row of these takes five seconds or more, so it must say something that no other does.
WIDE = [
    fit("150 ORL crops of 80x80", crops, 100),
    fit("ORL", orl, None),
    fit("ORL as other float64", floats(orl), None),
    fit("ORL / 255 in float32", fractions(orl, np.float32), 100, dtype="float32"),
    fit("Yale B", yaleb, 150),
    fit("Yale B as other float64", floats(yaleb), 150),
    fit("Yale B as other float32", floats(yaleb, np.float32), 150, dtype="float32"),
    fit("ORL, one thread", orl, 100, environment=ONE_THREAD),
    generated(10, 50, 3),
    generated(150, 4, 2),
    generated(333, 4999, 1),
    generated(777, 777, 77),
    generated(1_000_000, 20, 5),
    fit("1,500 x 3,000 of noise", partial(vectors, 1500, 3000, 0), 100),
    fit("200,000 x 50 of noise", partial(vectors, 200_000, 50, 0), 10),
    fit("150 ORL crops of 80x80", crops, 100, "jacobi"),
    projection("transform", "ORL in float32", floats(orl, np.float32), 100, 400),
    projection("transform", "ORL in float32", floats(orl, np.float32), 100, 400, "float32"),
    projection("transform", "ORL", orl, 100, 1),
    *(
        projection(method, "ORL", orl, 100, count)
        for method in ("inverse_transform", "reconstruction_error")
        for count in (1, 400)
    ),
    *(eigh(n) for n in (3, 9, 150, 2000)),
    *(eigh(n, definite=True) for n in (32, 150)),
    *(eigh(n, rank=rank) for n, rank in ((150, 10), (400, 10), (400, 100))),
    *(eigh(n, definite=True, graded=True) for n in (400, 1000)),
    eigh(8, stack=5000),
    *map(eigvalsh, (9, 2000)),
    *(
        fit(f"{n:,} x {d:,} floats", partial(decaying, n, d), 10, "full")
        for n, d in ((100_000, 50), (1200, 1000))
    ),
    *(
        jacobi("ORL", orl, n, rivals)
        for rivals in (("dgejsv", "cv2.eigen"), ("numpy.linalg.eigh",))
        for n in JACOBI_ORDERS
    ),
    distances(3, 5, 4),
    distances(1, 100_000, 100),
    distances(1000, 2000, 100, np.float32),
    distances(200, 200, 10_304, np.uint8),
    search("100,000 x 128 isotropic", isotropic(100_000, 128), 1000),
    search("100,000 x 128 isotropic", isotropic(100_000, 128), 1),
    search("200 x 80 isotropic", isotropic(200, 80), 1),
    search("50,000 x 3 isotropic", isotropic(50_000, 3), 1000),
    search("20,000 x 64 isotropic", isotropic(20_000, 64), 1000, k=100),
    wavelet("approximation", "db4", "ORL", orl),
    *(wavelet("wavedec2", family, "ORL", orl) for family in ("haar", "db4")),
    wavelet("wavedec2", "db2", "one face", lambda: orl()[0]),
    wavelet("wavedec2", "bior2.2", "one of 2001x3003", partial(vectors, 2001, 3003, 0), level=4),
    opening("every component of ORL", lambda: pcaface.PCA().fit(orl()), "components_"),
    opening(
        "a `FaceRecognizer` of ORL",
        lambda: pcaface.FaceRecognizer().fit(orl(), np.arange(400) // 10),
        "pictures_",
    ),
    loading(),
    importing(),
]

ORDERS = 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048
COUNTS = 32, 64, 128, 256, 512, 1024, 2048, 4096
SWEEPS = {
    "eigh, n x n": {n: eigh(n) for n in ORDERS},
    "eigh, n x n definite": {n: eigh(n, definite=True) for n in ORDERS},
    "PCA(n / 16).fit, n 8-bit images of 64x64": {n: generated(n, 4096, n // 16) for n in COUNTS},
    "PCA().fit, the same images": {n: generated(n, 4096, None) for n in COUNTS[:-1]},
}

SUITES = {
    "headline": HEADLINE,
    "tables": TABLES,
    "wide": WIDE,
    "faces": FACES,
    "sizes": [case for sweep in SWEEPS.values() for case in sweep.values()],
}
