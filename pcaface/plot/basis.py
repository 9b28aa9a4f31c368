"""One view of a `PCA` or an `Eigenfaces` model as pictures."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pcaface._arrays import Array, Floats, is_integer
from pcaface.images.pictures import as_greys
from pcaface.pca import PCA
from pcaface.recognition import Eigenfaces


class Step(NamedTuple):
    """A face rebuilt from its leading `n_components`."""

    n_components: int
    picture: Floats
    variance_captured: float  # the share of the training set's
    rms_error: float


class PictureBasis(NamedTuple):
    """The mean face and the eigenfaces, at the size of the images."""

    mean: Floats
    faces: Floats
    variance_ratios: Floats
    rebuild: Callable[[Array, list[int]], Iterable[Floats]]

    @classmethod
    def of(cls, model: PCA | Eigenfaces, shape: tuple[int, ...] | None = None) -> PictureBasis:
        """`shape` is needed only for a PCA that was fitted on flattened rows."""
        ratios = variance_ratios(model)
        if isinstance(model, Eigenfaces):
            return cls(model.mean_face_, model.eigenfaces_, ratios, model.reconstruct_progressively)
        fitted = model.sample_shape_
        shape = fitted if shape is None or len(fitted) == 2 else shape
        if len(shape) != 2 or shape[0] * shape[1] != model.n_features_in_:
            raise ValueError(
                f"this PCA was fitted on rows of {model.n_features_in_} numbers: to show them as "
                "pictures it needs their shape=(height, width)"
            )
        faces = model.components_.reshape(-1, *shape)
        return cls(model.mean_.reshape(shape), faces, ratios, partial(_rebuild, model))

    def steps(self, image: ArrayLike, counts: Iterable[int] | None = None) -> list[Step]:
        """Rebuild one image from each number of components: by default `spread_counts`."""
        image, most = as_greys(image, "image"), len(self.faces)
        if image.shape != self.mean.shape:
            raise ValueError(f"the image has shape {image.shape}, not {self.mean.shape}")
        counts = spread_counts(most) if counts is None else list(counts)
        if not counts or not all(is_integer(k) and 0 <= k <= most for k in counts):
            raise ValueError(f"the model has {most} components, so steps run from 0 to {most}")
        captured = np.concatenate([[0], np.cumsum(self.variance_ratios)])
        return [
            Step(k, picture, float(captured[k]), float(np.sqrt(np.mean((picture - image) ** 2))))
            for k, picture in zip(counts, self.rebuild(image, counts), strict=True)
        ]


def variance_ratios(model: PCA | Eigenfaces) -> Floats:
    if not isinstance(model, PCA | Eigenfaces):
        raise TypeError(f"a {type(model).__name__} has no eigenfaces: use a PCA or Eigenfaces")
    return model.explained_variance_ratio_


def spread_counts(most: int, number: int = 8) -> list[int]:
    """From 0 to `most` in growing strides, since the early components matter most."""
    counts = [0]
    for ideal in np.geomspace(1, most, number - 1):
        counts.append(min(most, max(counts[-1] + 1, round(ideal))))
    return sorted(set(counts))


def _rebuild(pca: PCA, image: Array, counts: list[int]) -> list[Floats]:
    coefficients = np.asarray(pca.transform(image.reshape(1, -1)))  # even under `set_output`
    return [pca.inverse_transform(coefficients[:, :k]).reshape(image.shape) for k in counts]
