"""What the plots share: figures, colours, image tiles, and users' text kept as text.

A user's Matplotlib style sets fonts and colours, but must not change what a picture says. So images
are always upright and unstretched, and no text goes through LaTeX, which drops all after a "%".

Matplotlib is an optional import, so its objects are typed as Any.
"""

import math
import sys
from functools import lru_cache
from typing import Any

import numpy as np

from pcaface._arrays import Array
from pcaface._extras import require
from pcaface._pillow.depth import full_scale
from pcaface._text import printable
from pcaface.detection.upright import without_stale_tag
from pcaface.images.decoding import decode
from pcaface.images.pictures import as_grey, as_pixels, is_decodable

type Figure = Any
type Axes = Any
type Limits = tuple[Any, Any]  # the values of black and white

OWN_RANGE = (None, None)

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
GREY = "#777777"

CHART_INCHES = (6.0, 3.8)
TILE_INCHES = 1.25  # the width of one face
TILES_PER_ROW = 9
LINE_INCHES, TITLE_INCHES = 0.2, 0.5  # the heights of a line of a caption, and of the title
FONT_POINTS = 10  # the size of text that these lengths suit


def figure_to_draw_on(figure: Figure | None, inches: tuple[float, float]) -> Figure:
    """The caller's figure, or a new one.

    A program that has imported pyplot expects ``plt.show()`` to show it. Any other gets a plain
    Figure, which needs no display and is freed like any object.
    """
    if figure is not None:
        return figure
    pyplot = sys.modules.get("matplotlib.pyplot")
    create = pyplot.figure if pyplot else require("matplotlib.figure", "plot").Figure
    zoom = max(setting("font.size") / FONT_POINTS, 1)
    return create(figsize=(zoom * inches[0], zoom * inches[1]), layout="constrained")


def setting(name: str) -> Any:
    """One of the user's Matplotlib settings."""
    return require("matplotlib", "plot").rcParams[name]


def panels(
    figure: Figure | None, inches: tuple[float, float], rows: int, columns: int, **options: Any
) -> list[Axes]:
    """A grid of axes that fills the figure, row by row."""
    grid = figure_to_draw_on(figure, inches).subplots(rows, columns, squeeze=False, **options)
    for axes in grid.flat:
        axes.spines[["top", "right"]].set_visible(False)
    return [without_latex(axes) for axes in grid.flat]


def without_latex(axes: Axes) -> Axes:
    # Ticks that are made later copy the first of their kind.
    for part in axes, *axes.xaxis.get_minor_ticks(1), *axes.yaxis.get_minor_ticks(1):
        for text in part.findobj(require("matplotlib.text", "plot").Text):
            text.set_usetex(False)
    return axes


def chart(figure: Figure | None, title: str, x_label: str, y_label: str) -> Axes:
    """One labelled pair of axes, which fills the figure."""
    [axes] = panels(figure, CHART_INCHES, 1, 1)
    axes.set(title=title, xlabel=x_label, ylabel=y_label)
    return axes


def tiles(figure: Figure | None, count: int, shape: tuple[int, ...], lines: int = 1) -> list[Axes]:
    """Blank axes for `count` images of this shape, with captions of so many `lines`."""
    rows = math.ceil(count / TILES_PER_ROW)
    columns = math.ceil(count / rows)
    height = TILE_INCHES * min(shape[0] / shape[1], 2) + LINE_INCHES * lines
    inches = (TILE_INCHES * max(columns, 4), height * rows + TITLE_INCHES)
    grid = panels(figure, inches, rows, columns)
    for axes in grid:
        axes.set_axis_off()
    return grid[:count]


def in_colour(picture: Any, name: str) -> Array:
    """A user's picture as RGB bytes, or as a grey array if it has no colour."""
    if is_decodable(picture):
        rgb = decode(without_stale_tag(picture), mode="RGB", name=name)
    elif (pixels := as_pixels(picture, name)).shape[2:] < (3,):
        return as_grey(picture, name)
    else:  # each channel is laid over white as a grey picture would be
        rgb = np.dstack(
            [as_grey(pixels[..., [c, c, c, *range(3, pixels.shape[2])]]) for c in range(3)]
        )
        rgb = np.rint(rgb * (255 / full_scale(rgb))).clip(0, 255).astype(np.uint8)
    return rgb if (rgb != rgb[..., :1]).any() else rgb[..., 0]


def draw(axes: Axes, image: Array, limits: Limits = OWN_RANGE, **options: Any) -> None:
    """Draw an image. A grey one runs from black to white over `limits`."""
    low, high = limits
    axes.imshow(image, cmap="gray", vmin=low, vmax=high, origin="upper", aspect="equal", **options)
    axes.set_axis_off()


def show(axes: Axes, image: Array, caption: str, limits: Limits = OWN_RANGE) -> None:
    """`draw`, under a caption."""
    draw(axes, image, limits)
    axes.set_title(caption, fontsize="medium", **literal(caption))


def tag(axes: Axes, x: float, y: float, text: str, colour: str, size: str = "small") -> None:
    """Black text on a patch of colour, which hangs from the point (x, y)."""
    patch = {"facecolor": colour, "edgecolor": "none", "pad": 1}
    axes.text(x, y, text, color="black", va="top", size=size, bbox=patch, **literal(text))


def legend(axes: Axes, artists: list[Any], captions: list[str], **options: Any) -> None:
    # Captions are set afterwards, as Matplotlib drops those that begin with an underscore.
    box = axes.legend(artists, [" "] * len(captions), **options)
    for text, caption in zip(box.get_texts(), captions, strict=True):
        text.set(text=caption, **literal(caption))


def titled(figure: Figure, title: str, **options: Any) -> Figure:
    figure.suptitle(title, **literal(title), **options)
    return figure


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


def person(label: object, longest: int) -> str:
    """`name` for a person. A bare number could be taken for a rank or a distance."""
    text = name(label, longest)
    return f"label {text}" if text.lstrip("-").isdecimal() else text


def literal(text: str) -> dict[str, Any]:
    """Text properties under which "$x$" is no formula, and any installed script has a font."""
    families = list(setting("font.family"))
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
            except OSError, RuntimeError:  # uninstalled since Matplotlib listed it
                continue
    return None
