"""A photo with its faces marked."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from pcaface._extras import require
from pcaface.detection import Face, find_faces
from pcaface.plot import canvas
from pcaface.plot.canvas import Axes, Figure
from pcaface.recognition.matches import KNOWN, UNKNOWN, Match

PHOTO_INCHES = 9.0  # the longer side
CROWD = 12  # among more faces, scores would hide them
DRAWN_PIXELS = 2000  # more would only slow Matplotlib down


def faces(
    image: Any, found: Sequence[Face] | None = None, *, figure: Figure | None = None
) -> Figure:
    """Draw a photo with the box, the eyes and, except in a crowd, the score of each face.

    Parameters
    ----------
    image : array, Pillow image or path
        The photo.
    found : list of Face, optional
        What `pcaface.find_faces` gave for this photo. By default it is called here.
    figure : Figure or SubFigure, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.figure.Figure
    """
    axes = _photo(image, figure)
    found = find_faces(image) if found is None else found
    for face in found:
        caption = f"score {face.score:.1f}" if len(found) <= CROWD else ""
        _mark(axes, face.box, caption, canvas.ORANGE)
        axes.plot(*face.eyes.T, ".", color=canvas.ORANGE, markersize=3)
    return axes.figure


def names(image: Any, matches: Iterable[Match], *, figure: Figure | None = None) -> Figure:
    """Draw a photo with each face boxed, and captioned with its name or "unknown".

    Parameters
    ----------
    image : array, Pillow image or path
        The photo.
    matches : Matches
        What a recogniser's ``identify_all`` or ``identify`` gave for this photo.
    figure : Figure or SubFigure, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.figure.Figure
    """
    axes = _photo(image, figure)
    for match in matches:
        if match.status == KNOWN:
            _mark(axes, match.box, canvas.person(match.label, 30), canvas.GREEN)
        elif match.status == UNKNOWN:
            _mark(axes, match.box, UNKNOWN, canvas.ORANGE)
    return axes.figure


def _photo(image: Any, figure: Figure | None) -> Axes:
    """Axes that show the picture, in the coordinates of its own pixels."""
    picture = canvas.in_colour(image, "image")
    (height, width), longer = picture.shape[:2], max(picture.shape[:2])
    inches = (max(PHOTO_INCHES * width / longer, 2), max(PHOTO_INCHES * height / longer, 2))
    [axes] = canvas.panels(figure, inches, 1, 1)
    step = math.ceil(longer / DRAWN_PIXELS)
    canvas.draw(axes, picture[::step, ::step], extent=(0, width, height, 0))
    axes.autoscale(enable=False)
    return axes


def _mark(axes: Axes, box: Sequence[int], caption: str, colour: str) -> None:
    x, y, width, height = box
    outline = require("matplotlib.patches", "plot").Rectangle
    axes.add_patch(outline((x, y), width, height, fill=False, color=colour, linewidth=1.5))
    canvas.tag(axes, x, y + height, caption, colour)
