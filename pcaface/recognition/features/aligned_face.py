"""The description of an aligned face, from which the face space is learnt.

Every part is added to its mirror image. The bundled space holds weights for exactly these features,
so changing one means training it again.
"""

import numpy as np

from pcaface._arrays import Array, Floats
from pcaface.detection.frames import Points, resample
from pcaface.detection.pyramid import MIRRORED_CHANNELS, histograms
from pcaface.recognition.features import maps
from pcaface.recognition.features.vectors import flat, reciprocal, unit_rows

SHAPE_CELLS, TEXTURE_CELLS = 12, 16
PART_WIDTHS = 1152, 2048, 2610
PATCH_SIDE, PATCH_EXTENT = 16, 0.25  # pixels, and face boxes
BROW, CHEEK = -0.12j, 0.08  # above an eye, and outwards from half way to the mouth's corner


def describe(crops: Array, points: Points) -> Floats:
    """Three unit parts side by side: edges and lines, those of the texture, and patches.

    The first two lie on a fixed grid. The patches move with the points, so they follow the pose.
    """
    logs = maps.log_image(crops, crops.shape[1])
    grids = (logs, SHAPE_CELLS), (maps.texture(logs), TEXTURE_CELLS)
    return np.hstack([*(maps.edges_and_lines(*grid) for grid in grids), _patches(crops, points)])


def _patches(crops: Array, points: Points) -> Floats:
    eyes, nose, mouth = points[:, :2], points[:, 2:3], points[:, 3:]
    pairs = [eyes, mouth, eyes + BROW, (eyes + mouth) / 2 + (-CHEEK, CHEEK)]  # left, then right
    middles = [nose, eyes.mean(axis=1, keepdims=True), mouth.mean(axis=1, keepdims=True)]
    centres = np.hstack(pairs + middles) + (0.5 + 0.5j)
    frames = crops.shape[1] * np.stack([centres, np.full_like(centres, PATCH_EXTENT)], axis=2)

    tones = np.sqrt(crops * reciprocal(crops.max(axis=(1, 2), keepdims=True).clip(1).astype(float)))
    each = [tone for tone in tones for _ in range(centres.shape[1])]
    cells = histograms(resample(each, frames.reshape(-1, 2), (PATCH_SIDE, PATCH_SIDE), extend=True))
    cells = cells.reshape(*centres.shape, *cells.shape[1:])
    paired, half = 2 * len(pairs), (cells.shape[-1] + 1) // 2
    sides = cells[:, :paired:2] + _mirrored(cells[:, 1:paired:2])
    middle = (cells[:, paired:] + _mirrored(cells[:, paired:]))[..., :half]
    return unit_rows(np.concatenate([flat(sides), flat(middle)], axis=1, dtype=float))


def _mirrored(cells: Array) -> Array:
    return cells.take(MIRRORED_CHANNELS, axis=-2)[..., ::-1]
