"""What the plots share: figures, colours, image tiles, and users' text kept as text.

Matplotlib is an optional import, so its objects are typed as Any.
"""

from __future__ import annotations

import sys
from functools import lru_cache
from typing import Any, TypeAlias

from pcaface._arrays import Array
from pcaface._extras import require
from pcaface._text import printable

Figure: TypeAlias = Any
Axes: TypeAlias = Any

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
GREY = "#777777"

CHART_INCHES = (6.0, 3.8)
TILE_INCHES = 1.25  # the width of one face
CAPTION_INCHES, TITLE_INCHES = 0.3, 0.75


def figure_to_draw_on(figure: Figure | None, inches: tuple[float, float]) -> Figure:
    """The caller's figure, or a new one.

    A program that has imported pyplot expects ``plt.show()`` to show it. Any other gets a plain
    Figure, which needs no display and is freed like any object.
    """
    if figure is not None:
        return figure
    pyplot = sys.modules.get("matplotlib.pyplot")
    create = pyplot.figure if pyplot else require("matplotlib.figure", "plot").Figure
    return create(figsize=inches, layout="constrained")


def chart(figure: Figure | None, title: str, x_label: str, y_label: str) -> Axes:
    """One labelled pair of axes, which fills the figure."""
    axes = figure_to_draw_on(figure, CHART_INCHES).subplots()
    axes.set(title=title, xlabel=x_label, ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def tiles(figure: Figure | None, rows: int, columns: int, shape: tuple[int, ...]) -> list[Axes]:
    """Blank axes for images of this shape, row by row."""
    height = TILE_INCHES * min(shape[0] / shape[1], 2) + CAPTION_INCHES
    inches = (TILE_INCHES * max(columns, 4), height * rows + TITLE_INCHES)
    grid = figure_to_draw_on(figure, inches).subplots(rows, columns, squeeze=False)
    for axes in grid.flat:
        axes.set_axis_off()
    return list(grid.flat)


def show(axes: Axes, image: Array, caption: str, limits: tuple[Any, Any] = (None, None)) -> None:
    """Draw an image in grey, from black to white over `limits` or over its own range."""
    axes.imshow(image, cmap="gray", vmin=limits[0], vmax=limits[1])
    axes.set_axis_off()
    axes.set_title(caption, fontsize="medium", **literal(caption))


def about_zero(image: Array) -> tuple[float, float]:
    """Limits that make zero mid-grey."""
    peak = float(abs(image).max()) or 1.0
    return -peak, peak


def in_percent(axis: Any) -> None:
    axis.set_major_formatter(lambda share, _: f"{100 * share:.4g}%")


def in_integers(axis: Any) -> None:
    axis.get_major_locator().set_params(integer=True, min_n_ticks=1)


def name(label: object, longest: int = 18) -> str:
    """A user's label on one line, cut in the middle if it would run into its neighbours."""
    text, half = printable(str(label)), longest // 2
    return text if len(text) <= longest else f"{text[: half - 1]}…{text[-half:]}"


def literal(text: str) -> dict[str, Any]:
    """Text properties under which "$x$" is no formula, and any installed script has a font."""
    families = list(require("matplotlib", "plot").rcParams["font.family"])
    foreign = sorted(character for character in set(text) if not character.isascii())
    families += dict.fromkeys(filter(None, map(_font_with, foreign)))
    return {"parse_math": False, "usetex": False, "fontfamily": families}


@lru_cache(maxsize=4096)
def _font_with(character: str) -> str | None:
    fonts = require("matplotlib.font_manager", "plot")
    for font in fonts.fontManager.ttflist:
        # The "Last Resort" font has a placeholder for every character.
        if font.style == "normal" and "LastResort" not in font.name.replace(" ", ""):
            try:
                if fonts.get_font(font.fname).get_char_index(ord(character)):
                    return str(font.name)
            except (OSError, RuntimeError):  # uninstalled since Matplotlib listed it
                continue
    return None
