"""Contact sheets: many small faces in one picture, each with its number."""

import math
from collections.abc import Sequence

import numpy as np

from pcaface._arrays import Array
from pcaface._extras import require
from pcaface.plot import canvas
from pcaface.plot.canvas import Figure
from pcaface.recognition import AnyRecognizer
from pcaface.recognition.labels import number_people, rows_by_person

SIDE, CAPTION, GAP = 64, 16, 4  # pixels
WIDTH, HEIGHT = SIDE + GAP, SIDE + 2 * CAPTION  # of a tile, with a line above and below its face
FEWEST_COLUMNS = 10
PIXELS_PER_INCH = 80


def columns_for(count: int) -> int:
    return max(math.isqrt(count), FEWEST_COLUMNS)


def contact_sheet(faces: Sequence[Array], captions: Sequence[object]) -> Array:
    """Grey pictures of any size and scale, row by row. The captions must be plain ASCII."""
    pillow, columns = require("PIL.Image", "cli"), columns_for(len(faces))
    sheet = pillow.new("L", (columns * WIDTH, math.ceil(len(faces) / columns) * HEIGHT), "white")
    pen = require("PIL.ImageDraw", "cli").Draw(sheet)
    for place, (face, caption) in enumerate(zip(faces, captions, strict=True)):
        x, y = place % columns * WIDTH, place // columns * HEIGHT + CAPTION
        tile = pillow.fromarray(
            np.interp(face, (face.min(), face.max()), (0, 255)).astype(np.uint8)
        )
        tile.thumbnail((SIDE, SIDE))
        sheet.paste(tile, (x, y))
        if caption != "":
            pen.text((x, y + SIDE), str(caption), "black", font_size=CAPTION - 3)
    return np.asarray(sheet)


def gallery_inches(model: AnyRecognizer) -> tuple[float, float]:
    columns = columns_for(count := len(model.labels_))
    height = math.ceil(count / columns) * HEIGHT / PIXELS_PER_INCH
    return columns * WIDTH / PIXELS_PER_INCH, height + canvas.TITLE_INCHES


def draw_gallery(model: AnyRecognizer, figure: Figure) -> None:
    """Each enrolled picture with its number, person by person."""
    pictures, (labels, people) = model.pictures_, number_people(model.labels_.tolist())
    assert pictures is not None
    groups, columns = rows_by_person(people), columns_for(len(people))
    order = np.concatenate(groups)
    [axes] = canvas.panels(figure, (0, 0), 1, 1)
    canvas.show(axes, contact_sheet(list(pictures[order]), order.tolist()), "Enrolled pictures")
    place = 0
    for label, own in zip(labels, groups, strict=True):
        x, y = place % columns * WIDTH, place // columns * HEIGHT + 2
        canvas.tag(axes, x, y, canvas.person(label, min(10 * len(own), 40)), canvas.ORANGE)
        place += len(own)
