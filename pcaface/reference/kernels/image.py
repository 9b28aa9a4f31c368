"""Filters, warps and the sliding templates that find faces."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pcaface.reference.kernels.products import Array

SparseRows = tuple[Array, Array, Array]


def separable_filter(images: Array, down: SparseRows, across: SparseRows, out: Array) -> None:
    """out[n] = D images[n] A', where D filters down the columns and A across the rows.

    Each matrix is given as (starts, sources, weights): its row i has the entries
    weights[starts[i]:starts[i + 1]] in the columns sources[starts[i]:starts[i + 1]].
    """

    def filter_and_transpose(stack: Array, matrix: SparseRows) -> Array:
        starts, sources, weights = matrix
        result = np.empty((len(stack), stack.shape[2], len(starts) - 1))
        for i in range(len(starts) - 1):
            taps = slice(starts[i], starts[i + 1])
            result[:, :, i] = weights[taps] @ stack[:, sources[taps], :]
        return result

    out[...] = filter_and_transpose(filter_and_transpose(images, down), across)


def pool_edges(
    rightward: Array,
    downward: Array,
    directions: Array,
    saturation: float,
    down: SparseRows,
    across: SparseRows,
    out: Array,
) -> None:
    """out[n, k] = the `separable_filter` of image n's votes for direction k.

    The slopes are contiguous stacks, and each direction is a unit row (right, down). A pixel's vote
    is the length s of its gradient, times cos^5 of the angle to the direction if that is positive.
    Unless `saturation` is 0, s first becomes s / (s + saturation * the image's mean s).
    """
    tiny = np.finfo(np.float64).tiny  # keeps 0 / 0 at 0
    strength = weight = np.hypot(rightward, downward)
    if saturation:
        weight = strength / (strength + saturation * strength.mean((1, 2), keepdims=True) + tiny)
    for k, (x, y) in enumerate(directions):
        cosine = (x * rightward + y * downward) / np.maximum(strength, tiny)
        separable_filter(weight * np.maximum(cosine, 0) ** 5, down, across, out[:, k])


def warp(
    pictures: list[Array], frames: Array, widest_step: float, out: Array, *, extend: bool
) -> None:
    """out[n] = what pictures[n] shows in frames[n], interpolated bilinearly.

    A frame is x and y of the crop's centre, then of the vector along its whole width. Each pixel is
    the mean of s x s samples, with s the least that puts them at most `widest_step` apart. Beyond
    the picture stands its nearest pixel if `extend`, and otherwise NaN.
    """
    rows, columns = out.shape[1:]
    for crop, picture, (centre, axis) in zip(out, pictures, frames.view(complex), strict=True):
        height, width = picture.shape
        s = int(np.clip(np.ceil(abs(axis) / columns / widest_step), 1, max(height, width)))
        i, j = np.indices((s * rows, s * columns)) + 0.5
        places = centre + axis / (s * columns) * (j + 1j * i - s * complex(columns, rows) / 2)
        x, y = places.real - 0.5, places.imag - 0.5
        near_x, near_y = x.clip(0, width - 1), y.clip(0, height - 1)
        left = np.minimum(near_x.astype(int), max(width - 2, 0))
        top = np.minimum(near_y.astype(int), max(height - 2, 0))
        right, bottom = left + (width > 1), top + (height > 1)
        upper, lower = (
            (1 - (near_x - left)) * picture[row, left] + (near_x - left) * picture[row, right]
            for row in (top, bottom)
        )
        samples = upper + (near_y - top) * (lower - upper)
        if not extend:
            samples[np.maximum(abs(x - near_x), abs(y - near_y)) > 0.5] = np.nan
        crop[:] = samples.reshape(rows, s, columns, s).mean(axis=(1, 3))


def gradient_histograms(images: Array, floor: float, out: Array) -> None:
    """out[n, i, k, j] = how much gradient of direction k lies round the point (4 j, 4 i).

    A gradient g votes |g| (cos a - cos 30) for each of 12 directions within an angle a of 30
    degrees, and the vote is shared bilinearly among the four nearest cells. One that needs a pixel
    that is NaN or outside casts none. Channels 12 to 17 add up opposite directions. Each is divided
    by the local contrast plus `floor`, and its root is taken. `out` is float32.
    """
    _, rows, _, columns = out.shape
    pixels = np.pad(images.astype(np.float32), [(0, 0), (1, 1), (1, 1)], constant_values=np.nan)
    x, y = pixels[:, 1:-1, 2:] - pixels[:, 1:-1, :-2], pixels[:, 2:, 1:-1] - pixels[:, :-2, 1:-1]
    down, across = (
        np.maximum(1 - abs((np.arange(length) + 0.5) / 4 - np.arange(cells)[:, None]), 0)
        for length, cells in zip(images.shape[1:], (rows, columns), strict=True)
    )
    margin, angles = np.cos(np.pi / 6) * np.hypot(x, y), np.arange(12) * np.pi / 6
    votes = np.stack(
        [down @ np.fmax(np.cos(a) * x + np.sin(a) * y - margin, 0) @ across.T for a in angles], 2
    )
    totals = np.pad(votes.sum(axis=2), [(0, 0), (1, 1), (1, 1)])
    contrast = sliding_window_view(totals, (3, 3), axis=(1, 2)).mean(axis=(3, 4))
    votes = np.concatenate([votes, votes[:, :, :6] + votes[:, :, 6:]], axis=2)
    out[:] = np.sqrt(votes / (contrast[:, :, None] + floor))


def scan(cells: Array, templates: Array, biases: Array, margin: int, out: Array) -> None:
    """out[:, n, i, j] = the best score for a window of cells[n], and the first template to give it.

    The window starts at (i - margin, j - margin), and beyond its map the cells are zero. A map is
    (rows, channels, columns) float32, and is rounded down to 1024ths. A template is (rows, pairs
    of channels, columns, 2) int16, and may leave out the last channels. Its score is its bias plus
    its inner product with those 1024ths.
    """
    padded = np.pad(np.floor(1024.0 * cells), [(0, 0), (margin, margin), (0, 0), (margin, margin)])
    rows, columns = out.shape[2:]
    scores = np.zeros((len(cells), rows, len(templates), columns)) + biases[:, None]
    for i, j in np.ndindex(templates.shape[1], templates.shape[3]):
        weights = templates[:, i, :, j].reshape(len(templates), -1).astype(float)
        scores += weights @ padded[:, i : i + rows, : weights.shape[1], j : j + columns]
    out[:] = scores.max(axis=2), scores.argmax(axis=2)
