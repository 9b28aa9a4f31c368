"""Pictures of a basis: eigenfaces, their eigenvalues, and a face rebuilt from them."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from pcaface._arrays import as_count
from pcaface.images.pictures import as_greys
from pcaface.pca import PCA
from pcaface.plot import canvas
from pcaface.plot.basis import PictureBasis, variance_ratios
from pcaface.plot.canvas import Figure
from pcaface.recognition import Eigenfaces, Fisherfaces


def eigenfaces(
    model: PCA | Eigenfaces | Fisherfaces,
    count: int = 17,
    *,
    shape: tuple[int, int] | None = None,
    figure: Figure | None = None,
) -> Figure:
    """Draw the mean face and the leading eigenfaces, or Fisherfaces.

    Zero is mid-grey in each. An eigenface is captioned with its share of the variance.

    Parameters
    ----------
    model : PCA, Eigenfaces or Fisherfaces
        A fitted model.
    count : int
        The most faces to show, besides the mean.
    shape : (height, width), optional
        The shape of the images, for a PCA that was fitted on flattened rows.
    figure : Figure or SubFigure, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    Raises
    ------
    TypeError
        If the model is of another kind.
    ValueError
        If `shape` is needed and is missing or wrong.
    """
    count = as_count(count, "count")
    if isinstance(model, Fisherfaces):
        title, mean, faces = "Fisherfaces", model.mean_face_, model.fisherfaces_[:count]
        captions = [f"fisherface {i}" for i in range(1, len(faces) + 1)]
    else:
        title, basis = "Eigenfaces and their shares of the variance", PictureBasis.of(model, shape)
        mean, faces = basis.mean, basis.faces[:count]
        captions = [f"{i}: {share:.1%}" for i, share in enumerate(basis.variance_ratios[:count], 1)]
    first, *rest = canvas.tiles(figure, 1 + len(faces), mean.shape)
    canvas.show(first, mean, "mean face")
    for axes, face, caption in zip(rest, faces, captions, strict=True):
        canvas.show(axes, face, caption, canvas.about_zero(face))
    return canvas.titled(first.figure, title)


def spectrum(
    model: PCA | Eigenfaces, count: int = 50, *, log: bool = True, figure: Figure | None = None
) -> Figure:
    """Draw the leading eigenvalues as dots, and the share of the variance so far as a line.

    Parameters
    ----------
    model : PCA or Eigenfaces
        A fitted model. With a wavelet, the variance is that of the LL band.
    count : int
        The most components to show.
    log : bool
        Put the eigenvalues on a logarithmic scale, so that small ones can be read. Zeros are then
        left out.
    figure : Figure or SubFigure, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    Raises
    ------
    TypeError
        If the model is of another kind.
    """
    captured = np.cumsum(variance_ratios(model)[: as_count(count, "count")])
    numbers = np.arange(1, len(captured) + 1)
    leading = "1 component holds" if len(captured) == 1 else f"{len(captured)} components hold"
    title = f"{leading} {captured[-1]:.1%} of the variance"
    values = canvas.chart(figure, title, "component", "eigenvalue")
    values.plot(numbers, model.explained_variance_[:count], "o", color=canvas.BLUE, markersize=3)
    values.yaxis.label.set_color(canvas.BLUE)
    if log:
        values.set_yscale("log", nonpositive="mask")
    else:
        values.set_ylim(bottom=0)
        values.yaxis.set_major_formatter("{x:,.10g}")
    values.set_xlim(0.3, len(numbers) + 0.7)
    canvas.in_integers(values.xaxis)

    shares = canvas.without_latex(values.twinx())
    shares.plot(numbers, captured, "-" if len(numbers) > 1 else "_", color=canvas.RED)
    shares.set_ylim(0, 1.02)
    shares.set_ylabel("share of the variance so far", color=canvas.RED)
    shares.spines["top"].set_visible(False)
    shares.grid(visible=False)  # a style's grid would cross that of the eigenvalues
    canvas.in_percent(shares.yaxis)
    return values.figure


def reconstruction(
    model: PCA | Eigenfaces,
    image: ArrayLike,
    steps: Iterable[int] | None = None,
    *,
    figure: Figure | None = None,
) -> Figure:
    """Draw one face rebuilt from more and more components, beside the original.

    Each step is captioned with its root mean square (RMS) difference from the original, in the
    units of the pixels. For a face that the model was not fitted on, it does not fall to zero.

    Parameters
    ----------
    model : PCA or Eigenfaces
        A fitted model.
    image : (height, width) array
        A face of the size that the model was fitted on.
    steps : list of int, optional
        The numbers of components. By default, eight from none to all.
    figure : Figure or SubFigure, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    Raises
    ------
    TypeError
        If the model is of another kind.
    ValueError
        If the image has another size, or a step needs more components than the model has.
    """
    image = as_greys(image, "image")
    rebuilt = PictureBasis.of(model, image.shape).steps(image, steps)
    *grid, last = canvas.tiles(figure, len(rebuilt) + 1, image.shape, lines=2)
    low, high = limits = float(image.min()), float(image.max())
    decimals = max(2 - math.floor(math.log10((high - low or 1) / 3)), 0)  # 1 for 8-bit faces
    for axes, step in zip(grid, rebuilt, strict=True):
        caption = f"k = {step.n_components}\nerror {step.rms_error:.{decimals}f}"
        canvas.show(axes, step.picture, caption, limits)
    canvas.show(last, image, "original", limits)
    return canvas.titled(last.figure, "Rebuilt from k components, with the RMS pixel error")
