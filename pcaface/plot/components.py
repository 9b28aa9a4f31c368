"""Pictures of the transforms: eigenfaces, their eigenvalues, reconstructions and wavelet bands."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from pcaface._arrays import as_count, as_numbers
from pcaface.pca import PCA
from pcaface.plot import canvas
from pcaface.plot.basis import PictureBasis, variance_ratios
from pcaface.plot.canvas import Figure
from pcaface.recognition import Eigenfaces
from pcaface.wavelet import dwt2
from pcaface.wavelet.banks import Wavelet

TILES_PER_ROW = 9


def eigenfaces(
    model: PCA | Eigenfaces,
    count: int = 17,
    *,
    shape: tuple[int, int] | None = None,
    figure: Figure | None = None,
) -> Figure:
    """The mean face and the leading eigenfaces, each with its share of the variance.

    Parameters
    ----------
    model : PCA or Eigenfaces
    count : int
        The most eigenfaces to show. Zero is mid-grey in each.
    shape : (height, width), optional
        Needed for a PCA that was fitted on flattened rows.
    figure : Figure or SubFigure, optional
    """
    basis = PictureBasis.of(model, shape)
    faces = basis.faces[: as_count(count, "count")]
    first, *rest = _rows_of_tiles(figure, 1 + len(faces), basis.mean.shape)
    canvas.show(first, basis.mean, "mean face")
    for i, face in enumerate(faces):
        caption = f"{i + 1}: {basis.variance_ratios[i]:.1%}"
        canvas.show(rest[i], face, caption, canvas.about_zero(face))
    first.figure.suptitle("Eigenfaces and their shares of the variance")
    return first.figure


def spectrum(model: PCA | Eigenfaces, count: int = 50, *, figure: Figure | None = None) -> Figure:
    """The leading eigenvalues as bars, under the share of the variance captured so far.

    Parameters
    ----------
    model : PCA or Eigenfaces
    count : int
        The most components to show.
    figure : Figure or SubFigure, optional
    """
    captured = np.cumsum(variance_ratios(model)[: as_count(count, "count")])
    numbers = np.arange(1, len(captured) + 1)
    title = f"The first {len(captured)} components capture {captured[-1]:.1%} of the variance"
    bars = canvas.chart(figure, title, "component", "eigenvalue")
    bars.bar(numbers, model.explained_variance_[:count], color=canvas.BLUE)
    bars.yaxis.label.set_color(canvas.BLUE)
    bars.yaxis.set_major_formatter("{x:,.10g}")
    bars.set_xlim(0.3, len(numbers) + 0.7)
    canvas.in_integers(bars.xaxis)

    line = bars.twinx()
    line.plot(numbers, captured, ".-", color=canvas.RED, markersize=4)
    line.set_ylim(0, 1.02)
    line.set_ylabel("cumulative variance", color=canvas.RED)
    line.spines["top"].set_visible(False)
    canvas.in_percent(line.yaxis)
    return bars.figure


def reconstruction(
    model: PCA | Eigenfaces,
    image: ArrayLike,
    steps: Iterable[int] | None = None,
    *,
    figure: Figure | None = None,
) -> Figure:
    """One face rebuilt from more and more components, beside the original.

    Parameters
    ----------
    model : PCA or Eigenfaces
    image : (height, width) array
    steps : list of int, optional
        The numbers of components. By default, eight from none to all.
    figure : Figure or SubFigure, optional
    """
    image = as_numbers(image, "image")
    rebuilt = PictureBasis.of(model, image.shape).steps(image, steps)
    grid = _rows_of_tiles(figure, len(rebuilt) + 1, image.shape)
    limits = image.min(), image.max()
    for axes, step in zip(grid, rebuilt, strict=False):
        caption = f"k = {step.n_components}: {step.variance_captured:.0%}"
        canvas.show(axes, step.picture, caption, limits)
    canvas.show(grid[len(rebuilt)], image, "original", limits)
    grid[0].figure.suptitle("Rebuilt from k components, with the variance captured")
    return grid[0].figure


def wavelet_bands(
    image: ArrayLike, wavelet: Wavelet = "haar", level: int = 2, *, figure: Figure | None = None
) -> Figure:
    """The smooth band and the three detail bands of an image, a row for each level.

    Parameters
    ----------
    image : (height, width) array
    wavelet : str or object with a ``filter_bank``
    level : int
        The deepest level. The details of one level share a grey scale, on which zero is mid-grey.
    figure : Figure or SubFigure, optional
    """
    smooth = as_numbers(image, "image")
    if smooth.ndim != 2:
        raise ValueError(f"the image must be (height, width), not {smooth.shape}")
    grid = canvas.tiles(figure, as_count(level, "level"), 4, smooth.shape)
    for row in range(level):
        smooth, details = dwt2(smooth, wavelet)
        first, *rest = grid[4 * row : 4 * row + 4]
        canvas.show(first, smooth, f"level {row + 1}: LL")
        limits = canvas.about_zero(np.array(details))
        for axes, band, caption in zip(
            rest, details, ("horizontal", "vertical", "diagonal"), strict=True
        ):
            canvas.show(axes, band, caption, limits)
    grid[0].figure.suptitle("Wavelet bands: each level splits the LL band above")
    return grid[0].figure


def _rows_of_tiles(figure: Figure | None, count: int, shape: tuple[int, ...]) -> list[canvas.Axes]:
    rows = math.ceil(count / TILES_PER_ROW)
    return canvas.tiles(figure, rows, math.ceil(count / rows), shape)
