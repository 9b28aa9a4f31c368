"""Is this picture a face at all? It is if it is like the training crops.

The distance from face space in plain pixels is a poor test: a blank wall lies close to any such
space. `SketchFaceness` measures it in a sketch of the picture, which a wall or noise cannot
imitate.
"""

import math
from typing import NamedTuple

import numpy as np

from pcaface._archive import Archive, State
from pcaface._arrays import Array, Floats, Indices, Shape
from pcaface.recognition.classic.whitening import Shrinkage, Whitening
from pcaface.recognition.features import maps
from pcaface.recognition.features.vectors import lengths, unit_rows

SKETCH_SIDE = 32
SKETCH_CELLS = 8
SHADING_WEIGHT = 0.4  # shading varies more among faces than edges do; this evens the two out
BLANK_ROUGHNESS = 4.0  # faces are near 0.5 and noise near 1: put a blank picture far beyond both
# The ridge is about the squared distance between the sketches of two pictures of one face.
ALL_VARIATION = Shrinkage(between=1, ridge=0.03)
NOT_BLANK = BLANK_ROUGHNESS / 2
DEVIATIONS = 2.5  # passes 99% of strangers, and more of the enrolled, who lie nearer
UPRIGHT_SAMPLE = 8  # images of a batch that are checked for being transposed
CLEARLY_NEARER = 0.7  # turning a non-face hardly changes its distance; turning a face halves it


class SketchFaceness(NamedTuple):
    """The whitening of the training sketches, and the distances of faces that it has not seen."""

    whitening: Whitening
    unseen: Floats
    upright: Floats | None  # for square images: the sign of the mean less its transpose

    @classmethod
    def fit(cls, images: Array, people: Indices) -> SketchFaceness:
        sketches = sketch(images)
        sketches[sketches[:, -1] == BLANK_ROUGHNESS] = 0  # a blank in training is still no face
        whitening = Whitening.fit(sketches, people, ALL_VARIATION)
        groups = people if people.any() else np.arange(len(people))  # one person: image by image
        unseen = (
            whitening.leave_out(sketches, groups, ALL_VARIATION)[1] if groups.any() else np.empty(0)
        )
        upright = None
        if images.shape[1] == images.shape[2]:
            total = _thumbnails(images).sum(axis=0, dtype=np.float64)
            upright = np.sign(total - total.T)
        return cls(whitening, unseen[unseen > 0], upright)

    @classmethod
    def restore(cls, archive: Archive, shape: Shape) -> SketchFaceness:
        grid = maps.working_shape(maps.working_shape(shape, SKETCH_SIDE), SKETCH_CELLS)
        width = (maps.DIRECTIONS + 1) * grid[0] * grid[1] + 1
        side = len(range(0, shape[0], _thumbnail_step(shape[0])))
        return cls(
            Whitening.restore(archive, width),
            archive.array("unseen", np.float64, (None,)),
            archive.array("upright", np.float64, (side, side)) if shape[0] == shape[1] else None,
        )

    def state(self) -> State:
        return {**self.whitening.state(), "unseen": self.unseen, "upright": self.upright}

    @property
    def threshold(self) -> float:
        """Well above the distances of true faces. With none to go by, only blanks fail."""
        if len(self.unseen) < 2:
            return NOT_BLANK
        return float(self.unseen.mean() + DEVIATIONS * self.unseen.std())

    def distances(self, images: Array) -> Floats:
        """What is left of each sketch once the ways in which faces vary are shrunk away."""
        return lengths(self.whitening.apply(sketch(images)))

    def require_upright(self, images: Array) -> None:
        """Refuse square images that are faces only when transposed: no shape betrays them."""
        if self.upright is None or not len(images):
            return
        sample = images[:: math.ceil(len(images) / UPRIGHT_SAMPLE)]
        if (_thumbnails(sample) * self.upright).sum() >= 0:  # a glance settles most batches
            return
        limit = self.threshold
        as_given = self.distances(sample)
        if np.median(as_given) > limit:
            turned = self.distances(sample.transpose(0, 2, 1))
            if np.mean((turned <= limit) & (turned < CLEARLY_NEARER * as_given)) > 1 / 2:
                raise ValueError("the images look transposed: swap their rows and columns")

    def having_seen(self, faces: Array) -> SketchFaceness:
        """The same test, with more examples of how far away a true face can be."""
        distances = self.distances(faces)
        return self._replace(unseen=np.concatenate([self.unseen, distances[distances < NOT_BLANK]]))


def sketch(images: Array) -> Floats:
    """Each image's edges and shading on a coarse grid, and last its roughness."""

    def describe(logs: Floats) -> Floats:
        edges = unit_rows(maps.edge_maps(logs, SKETCH_CELLS, saturation=0))
        variation = logs - logs.mean(axis=(1, 2), keepdims=True)
        shading = unit_rows(maps.pool(variation, SKETCH_CELLS))
        steps = sum(np.square(np.diff(logs, axis=axis)).sum(axis=(1, 2)) for axis in (1, 2))
        spread = 4 * np.square(variation).sum(axis=(1, 2))  # what `steps` comes to for white noise
        ratio = np.divide(steps, spread, np.full(len(logs), BLANK_ROUGHNESS**2), where=spread > 0)
        return np.column_stack([edges, SHADING_WEIGHT * shading, np.sqrt(ratio)])

    return maps.measure(images, SKETCH_SIDE, describe)


def _thumbnails(images: Array) -> Array:
    step = _thumbnail_step(images.shape[1])
    return images[:, ::step, ::step]


def _thumbnail_step(side: int) -> int:
    return (side + SKETCH_SIDE - 1) // SKETCH_SIDE
