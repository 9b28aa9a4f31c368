"""Learn the universal face space: PCA, whitening within people, then discriminant directions."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

import pcaface
from pcaface._arrays import Array, Floats, Indices
from pcaface.detection.faces import Face, as_faces, search
from pcaface.detection.frames import fit_frames, to_frame
from pcaface.detection.main_faces import prominences
from pcaface.linalg import inverse_factor
from pcaface.recognition.face_space import N_CONDITIONS, N_IDENTITY, ZERO_LEVEL, FaceSpace
from pcaface.recognition.features.aligned_face import describe_parts
from pcaface.recognition.features.vectors import lengths
from pcaface.recognition.labels import number_people, person_means
from pcaface.recognition.sightings import DOUBTFUL
from training.variants import variant

N_COMPONENTS = 1200
VARIANT_WEIGHTS = (0.25, 0.35)  # of poor cameras and of harsh light, beside real variation at 1
RIDGE = 0.2  # of the mean variance within people
LEVELS_PER_DEVIATION = 5  # rounding the weights adds 0.3% to a coordinate's variance


class Descriptions(NamedTuple):
    photos: Array  # (n, features)
    variants: Array  # (n, 2, features): the photo's own row where no face was found
    names: Array
    part_ends: Indices

    def of(self, rows: Array) -> Descriptions:
        return Descriptions(
            self.photos[rows], self.variants[rows], self.names[rows], self.part_ends
        )


def main_face(picture: Array, min_size: float, least_score: float) -> Face | None:
    found = search(picture[None], min_size, least_score)
    faces = as_faces(picture, found.sorted_by(prominences(found, picture.shape)[0]))
    return faces[0] if faces else None


def describe_photos(paths: Iterable[Path], random: np.random.Generator) -> Descriptions:
    """The main face of each photo that has one, and two variants of it."""
    rows, names = [], []
    for path in paths:
        photo = pcaface.load_image(path)
        if face := main_face(photo, len(photo) / 4, 0):
            faces = [face]
            for is_harsh in False, True:
                picture = variant(photo, face.points @ (1, 1j), is_harsh, random)
                faces.append(main_face(picture, max(min(picture.shape) / 2, 12), DOUBTFUL) or face)
            points = np.array([each.points for each in faces]) @ (1, 1j)
            crops = np.array([each.crop() for each in faces])
            parts = describe_parts(crops, to_frame(fit_frames(points), points))
            rows.append(np.hstack(parts).astype(np.float32))
            names.append(path.parent.name)
    table, ends = np.array(rows), np.cumsum([part.shape[1] for part in parts])
    return Descriptions(table[:, 0], table[:, 1:], np.array(names), ends)


def learn_face_space(
    data: Descriptions,
    variant_weights: tuple[float, float] = VARIANT_WEIGHTS,
    parts_used: tuple[int, ...] = (1, 1, 1),
) -> FaceSpace:
    """The last two arguments are for ablation."""
    variances = np.split(data.photos.var(axis=0, dtype=float), data.part_ends[:-1])
    part_weights = parts_used / np.sqrt([part.sum() for part in variances])
    weights = np.repeat(part_weights, list(map(len, variances))).astype(np.float32)
    photos = data.photos * weights
    pca = pcaface.PCA(N_COMPONENTS).fit(photos)
    points = pca.transform(photos)

    _, people = number_people(data.names.tolist())
    means = person_means(points, people)
    within = _scatter(points - means[people]) / (len(points) - len(means))
    for kind, weight in enumerate(variant_weights):
        changes = pca.transform(data.variants[:, kind] * weights) - points
        within += weight * _scatter(changes) / (2 * len(changes))
    within += RIDGE * within.trace() / len(within) * np.eye(len(within))
    whitening = inverse_factor(within)
    _, vectors = pcaface.eigh(_scatter((means - means.mean(axis=0)) @ whitening))
    discriminants = whitening @ vectors[:, : -N_IDENTITY - 1 : -1]
    discriminants /= np.median(lengths(points @ discriminants))

    axes = np.vstack([discriminants.T @ pca.components_, _conditions(data, weights, pca.mean_)])
    steps = np.maximum(axes.std(axis=1) / LEVELS_PER_DEVIATION, np.abs(axes).max(axis=1) / 127)
    levels = (np.rint(axes / steps[:, None]) + ZERO_LEVEL).astype(np.uint8, "C")
    return FaceSpace(part_weights, pca.mean_, levels, steps)


def _conditions(data: Descriptions, weights: Array, mean: Floats) -> Floats:
    """The leading components of photos and variants together, about the photos' mean."""
    rows = np.concatenate([data.photos[::3], data.variants[1::3, 0], data.variants[2::3, 1]])
    return pcaface.PCA(N_CONDITIONS, center=False).fit(rows * weights - mean).components_


def _scatter(rows: Floats) -> Floats:
    return rows.T @ rows
