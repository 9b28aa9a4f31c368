"""The kinds of case that time wavelets, recognisers and loading, each with its check."""

import copy
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import pcaface
from bench import datasets, peers
from bench.core_cases import Make, by_definition, relative_error
from bench.harness import OURS, Case

MakeSplit = Callable[[], tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]]

K = 80
ORL_PIXEL_SUM = 464_221_104


def wavelet(
    function: str, family: str, name: str, images: Make, level: int = 2, **more: Any
) -> Case:
    def by_pywavelets(x: np.ndarray) -> Any:
        import pywt

        return partial(pywt.wavedec2, x, family, level=level)

    def error(result: Any, x: np.ndarray) -> float:
        expected = by_pywavelets(x.astype(np.float64))()
        if function == "approximation":
            return relative_error(result, expected[0])
        return max(
            map(relative_error, map(np.asarray, result), map(np.asarray, expected), strict=True)
        )

    def ours(x: np.ndarray) -> Any:
        return partial(getattr(pcaface.wavelet, function), x, family, level=level)

    title = f"`wavelet.{function}`, {name}, {family}, level {level}"
    contenders = {OURS: ours, "PyWavelets": by_pywavelets}
    return Case(title, lambda: (images(),), contenders, error, 1e-12, **more)


def recogniser(kind: str, method: str, name: str, split: MakeSplit, **more: Any) -> Case:
    """`fit`, `predict`, `identify` or `enroll`. The error is the share of wrong answers.

    Eigenfaces must answer as NumPy does, and FaceRecognizer must give the true labels.
    """
    eigen = kind == "Eigenfaces"

    def new() -> Any:
        return pcaface.Eigenfaces(K) if eigen else pcaface.FaceRecognizer()

    def ours(train: np.ndarray, labels: np.ndarray, probes: np.ndarray, truth: np.ndarray) -> Any:
        warnings.simplefilter("ignore", UserWarning)  # of look-alikes, and crops without a face
        if method == "fit":
            return lambda: new().fit(train, labels)
        model = new().fit(train, labels)
        if method == "enroll":  # a shallow copy is independent: a model replaces what it knows
            return lambda: copy.copy(model).enroll(probes, truth)
        return partial(getattr(model, method), probes)

    def opencv(train: np.ndarray, labels: np.ndarray, probes: np.ndarray, truth: np.ndarray) -> Any:
        import cv2

        face, numbers = cv2.face, labels.astype(np.int32)
        model = face.EigenFaceRecognizer_create(K) if eigen else face.LBPHFaceRecognizer_create()
        if method == "fit":
            return partial(model.train, list(train), numbers)
        model.train(list(train), numbers)
        if method == "enroll":
            return partial(model.update, list(probes), truth.astype(np.int32))
        return lambda: [model.predict(probe) for probe in probes]

    def error(result: Any, train: Any, labels: Any, probes: Any, truth: Any) -> float:
        if eigen:
            axes = peers.numpy_gram(train, K)()[1].T
            table = by_definition(*(x.reshape(len(x), -1) @ axes for x in (probes, train)))
            truth = labels[table.argmin(axis=1)]
        if method == "identify":
            return np.mean(result.candidates[:, 0] != truth)
        return np.mean((result if method == "predict" else result.predict(probes)) != truth)

    title = f"`{kind}({K if eigen else ''}).{method}`, {name}"
    contenders = {OURS: ours, "OpenCV Eigen" if eigen else "OpenCV LBPH": opencv}
    return Case(title, split, contenders, error, more.pop("limit", 0), **more)


def evaluation(name: str, protocol: Callable[[], datasets.Protocol]) -> Case:
    """Both report the accuracy of nearest neighbours among K eigenfaces, which must agree."""

    def ours(images: np.ndarray, people: np.ndarray, splits: Any) -> Any:
        return lambda: pcaface.evaluate(pcaface.Eigenfaces(K), images, people, splits).accuracy

    def sklearn(images: np.ndarray, people: np.ndarray, splits: Any) -> Any:
        from sklearn.decomposition import PCA
        from sklearn.model_selection import cross_val_score
        from sklearn.neighbors import KNeighborsClassifier
        from sklearn.pipeline import make_pipeline

        model = make_pipeline(PCA(K, svd_solver="full"), KNeighborsClassifier(1))
        rows = images.reshape(len(images), -1)
        return lambda: cross_val_score(model, rows, people, cv=splits).mean()

    return Case(
        f"`evaluate(Eigenfaces({K}))`, {name}",
        protocol,
        {OURS: ours, "scikit-learn": sklearn},
        lambda accuracy, *data: abs(accuracy - sklearn(*data)()),
        1e-12,
    )


def opening(name: str, fitted: Callable[[], Any], attribute: str) -> Case:
    def saved() -> tuple[Any, ...]:
        folder, model = tempfile.TemporaryDirectory(), fitted()
        model.save(path := f"{folder.name}/model.npz")
        return path, model, folder  # which is removed with the last reference to it

    return Case(
        f"`load`, {name}",
        saved,
        {
            OURS: lambda path, *_: partial(pcaface.load, path),
            "numpy.load": lambda path, *_: lambda: dict(np.load(path)),
        },
        lambda loaded, _, model, __: np.mean(
            getattr(loaded, attribute) != getattr(model, attribute)
        ),
        0,
    )


def loading() -> Case:
    def paths() -> tuple[Any, ...]:
        return (pcaface.load_faces(datasets.folder() / "orl").paths,)

    def opencv(paths: list[Any]) -> Any:
        import cv2

        return lambda: np.stack([cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in paths])

    return Case(
        "`load_faces`, ORL",
        paths,
        {OURS: lambda _: partial(pcaface.load_faces, datasets.folder() / "orl"), "OpenCV": opencv},
        lambda faces, _: abs(int(faces.images.sum()) - ORL_PIXEL_SUM),
        0,
    )


def importing() -> Case:
    def starting(module: str) -> Any:
        return lambda: partial(
            subprocess.run, [sys.executable, "-c", f"import {module}"], check=True
        )

    contenders = {OURS: starting("pcaface"), "NumPy alone": starting("numpy")}
    return Case("Python with `import pcaface`", tuple, contenders, lambda run: run.returncode, 0)
