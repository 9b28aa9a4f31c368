"""The bands of a wavelet transform, in the nested layout of the textbooks."""

import numpy as np
from numpy.typing import ArrayLike

from pcaface._arrays import Array, as_count
from pcaface.images.pictures import as_greys
from pcaface.plot import canvas
from pcaface.plot.canvas import Axes, Figure
from pcaface.wavelet import wavedec2
from pcaface.wavelet.banks import Wavelet

PANEL_INCHES = 4.0
# The (column, row) of each detail band among the four quarters, in the order that `dwt2` gives.
QUARTERS = {"LH": (0, 1), "HL": (1, 0), "HH": (1, 1)}
KEY = "LL: smooth    LH: horizontal edges    HL: vertical edges    HH: diagonal detail"
DEEPEST_NAMED = 3  # a deeper band would be hidden by its name


def wavelet_bands(
    image: ArrayLike, wavelet: Wavelet = "haar", level: int = 2, *, figure: Figure | None = None
) -> Figure:
    """Draw an image beside its wavelet bands, each level at half the size of the one before.

    The smooth band LL is at the top left, with HL to its right, LH below it and HH opposite. The
    details of one level share a grey scale, on which zero is mid-grey. Bands beyond level 3 are
    too small to carry their names.

    Parameters
    ----------
    image : (height, width) array
        One grey image.
    wavelet : str or object with a ``filter_bank``
        As for `pcaface.wavelet.dwt2`.
    level : int
        How many times to split the smooth band.
    figure : Figure or SubFigure, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    Raises
    ------
    ValueError
        If the image is not 2-D, or the wavelet is unknown.
    """
    image = as_greys(image, "image")
    if image.ndim != 2:
        raise ValueError(f"the image must be (height, width), not {image.shape}")
    smooth, *levels = wavedec2(image, wavelet, level=as_count(level, "level"))
    height, width = image.shape
    inches = (2 * PANEL_INCHES, PANEL_INCHES * min(height / width, 2) + 2 * canvas.TITLE_INCHES)
    original, nest = canvas.panels(figure, inches, 1, 2)
    canvas.show(original, image, "original")

    for depth, details in enumerate(reversed(levels), start=1):
        limits = canvas.about_zero(np.array(details))
        for (name, quarter), band in zip(QUARTERS.items(), details, strict=True):
            _place(nest, band, limits, name, depth, quarter, image.shape)
    _place(nest, smooth, canvas.OWN_RANGE, "LL", level, (0, 0), image.shape)
    nest.set(xlim=(0, width), ylim=(height, 0))
    nest.set_title("bands, numbered by level", fontsize="medium")
    nest.figure.supxlabel(KEY, fontsize="medium", **canvas.literal(KEY))
    return canvas.titled(nest.figure, "Wavelet transform: each level splits the LL band before it")


def _place(
    axes: Axes,
    band: Array,
    limits: canvas.Limits,
    name: str,
    level: int,
    quarter: tuple[int, int],
    shape: tuple[int, ...],
) -> None:
    """Fit a band to its quarter, though a long filter makes it a little over half the size."""
    height, width = shape[0] / 2**level, shape[1] / 2**level
    left, top = quarter[0] * width, quarter[1] * height
    right, bottom = left + width, top + height
    canvas.draw(axes, band, limits, extent=(left, right, bottom, top), interpolation="nearest")
    axes.fill([left, right, right, left], [top, top, bottom, bottom], fill=False, ec="white", lw=1)
    if level <= DEEPEST_NAMED:
        canvas.tag(axes, left, top, f"{name}{level}", "white", "x-small")
