"""Read a CSV list of image paths and labels, as OpenCV users keep it or a spreadsheet saves it.

Nothing about the table is guessed from how its text looks. The first cell that names an existing
image fixes the delimiter, the path column, the base folder and where the records begin.
"""

import csv
import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice, product
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from pcaface.images.columns import Column, choose_label_column
from pcaface.images.folders import Listing
from pcaface.images.formats import has_image_suffix, is_image

MAX_LIST_BYTES = 256 * 2**20  # several million rows
_DELIMITERS = ";\t,|"
# How far to look for the first image: much farther than any title and header reach.
_ROWS_SEARCHED, _CHARACTERS_SEARCHED = 100, 100_000
# At most 18 digits fit in int64. "007" is a name: as a number it would merge with "7".
# Data frames write 7 as "7.0".
_INTEGER = re.compile(r"(0|-?[1-9][0-9]{0,17})(\.00?)?")
# As R, pandas, databases and spreadsheets write them. Case counts: Na and Nan are names.
_MISSING_VALUE = re.compile(
    r"NA|<NA>|NaN|nan|NULL|null|None|none|\\N|n/a|#?N/A|#(DIV/0|NULL|NUM|REF|VALUE)!|#NAME\?|[-?]"
)
_FROM_ELSEWHERE = re.compile(r"([A-Za-z]:|~|\.\.)?/")  # a path that depends on the computer


class _Row(NamedTuple):
    line: int
    cells: dict[int, str]  # the filled ones, by column
    width: int


class _Layout(NamedTuple):
    delimiter: str
    base: Path
    old_base: str  # what stood for `base` where the list was written, if that was elsewhere
    path_column: int
    first_image: _Row


class _Table(NamedTuple):
    header: _Row
    records: list[_Row]
    paths: list[Path]  # one for each record
    path_column: int


def read_list(source: Path, label_column: str | int | None = None) -> Listing:
    """The images that the list names, in its order, with their labels."""
    with _reading(source) as text:
        table = _parse(text, source.parent)
        column = choose_label_column(_columns(table), label_column)
        labels = [_label(row, column.place) for row in table.records]
    integers = [_INTEGER.fullmatch(normalize("NFKC", label)) for label in labels]
    if all(integers):
        return Listing(table.paths, [int(match[1]) for match in integers if match], [])
    return Listing(table.paths, labels, [])


def read_paths(source: Path) -> list[Path]:
    """The images that the list names, whatever its other columns hold."""
    with _reading(source) as text:
        return _parse(text, source.parent).paths


@contextmanager
def _reading(source: Path) -> Iterator[str]:
    """The list's text, with the list named in any error."""
    if is_image(source):
        raise ValueError(f"{source} is one image, not a folder or a list of images")
    try:
        with source.open(encoding="utf-8-sig") as file:  # a pipe or a device states no size
            too_long = source.stat().st_size > MAX_LIST_BYTES
            if too_long or len(text := file.read(MAX_LIST_BYTES + 1)) > MAX_LIST_BYTES:
                raise ValueError(f"it is over the limit of {MAX_LIST_BYTES >> 20} MiB for a list")
        yield text
    except UnicodeDecodeError:
        raise ValueError(
            f'{source} is no image and no UTF-8 text: save a list as "CSV UTF-8"'
        ) from None
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{source}: {error}") from None


def _parse(text: str, folder: Path) -> _Table:
    layout = _find_layout(text, folder)
    rows = _rows(text, layout.delimiter)
    header = _Row(0, {}, layout.first_image.width)  # until a real one is found
    for row in rows:
        if row == layout.first_image:
            break
        if row.cells.get(0, "").startswith("#"):
            continue
        if _looks_like_record(row, layout.path_column):
            _existing_path(row, layout)  # raises: a missing first image is not a header
        # Spaces also part the words of a title.
        is_title = layout.delimiter == " " and len(row.cells) > len(layout.first_image.cells)
        if len(row.cells) > 1 and not is_title:
            header = row

    table = _Table(header, [], [], layout.path_column)
    for row in chain([layout.first_image], rows):
        if row.cells == header.cells or _is_comment(row, layout):
            continue
        table.paths.append(_existing_path(row, layout))
        if max(row.cells) >= header.width:
            raise ValueError(
                f"line {row.line} has more columns than the first: put quotes around a label "
                f"that contains {layout.delimiter!r}"
            )
        table.records.append(row)
    return table


def _columns(table: _Table) -> list[Column]:
    """Those that may hold the labels."""
    headings, first = table.header.cells, table.records[0]
    places = sorted({*headings, *first.cells} - {table.path_column})
    if not places:
        raise ValueError(f"line {first.line} has no label: write path;label")
    return [
        Column(place, headings.get(place, ""), [row.cells.get(place, "") for row in table.records])
        for place in places
    ]


def _label(row: _Row, column: int) -> str:
    label = row.cells.get(column)
    if label is None:
        raise ValueError(f"line {row.line} has no label")
    if _MISSING_VALUE.fullmatch(label):  # taken as a name, it would merge different people
        raise ValueError(f"line {row.line} has no label, only {label}")
    if "\n" in label:
        raise ValueError(f"line {row.line} ends a label of several lines: is a quote left open?")
    return normalize("NFC", " ".join(label.split()))  # "é" and a space have several spellings


def _rows(text: str, delimiter: str) -> Iterator[_Row]:
    """The rows that are not blank."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    for fields in reader:
        cells = {column: field.strip() for column, field in enumerate(fields) if field.strip()}
        if cells:
            yield _Row(reader.line_num, cells, len(fields))


def _find_layout(text: str, folder: Path) -> _Layout:
    # Paths start from the list's folder or, as in OpenCV's programs, from the current one. Failing
    # that, the list has moved with its images. Spaces come last, as any cell may contain some.
    places = (folder, False), (Path(), False), (folder, True)
    for (base, moved), marks in product(places, (_DELIMITERS, " ")):
        # A wrong delimiter can expose a path by chance, but in no earlier row than the right one.
        layouts = [
            layout for mark in marks if (layout := _try_layout(text, mark, base, moved=moved))
        ]
        if layouts:
            return min(layouts, key=lambda layout: layout.first_image.line)
    opening = text.lstrip().partition("\n")[0][:80]
    raise ValueError(
        f"no row names an image that exists, from {folder.resolve()} or the current folder. "
        f"Rows should read path;label or path,label, and the list begins {opening!r}"
    )


def _try_layout(text: str, delimiter: str, base: Path, *, moved: bool) -> _Layout | None:
    for row in islice(_rows(text[:_CHARACTERS_SEARCHED], delimiter), _ROWS_SEARCHED):
        if delimiter == " " and row.cells.get(0) == "#":
            continue
        for column, cell in row.cells.items():
            for old_base in _old_bases(cell) if moved else [""]:
                path = _locate(cell, base, old_base)
                if path and is_image(path):
                    return _Layout(delimiter, base, old_base, column, row)
    return None


def _old_bases(cell: str) -> list[str]:
    """The folders along another computer's path, outermost first.

    One of them must serve every row, or a missing "bo/1.png" could be taken for some other "1.png".
    """
    path = cell.replace("\\", "/")
    slashes = re.finditer("/+", path) if _FROM_ELSEWHERE.match(path) else ()
    return [path[: slash.end()] for slash in slashes]


def _locate(cell: str, base: Path, old_base: str) -> Path | None:
    """The file that a cell names, with Windows's separators or not."""
    for spelling in (cell, cell.replace("\\", "/").removeprefix(old_base)):
        path = base / spelling
        if os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on an overlong name)
            return path
    return None


def _existing_path(row: _Row, layout: _Layout) -> Path:
    if layout.path_column not in row.cells:
        raise ValueError(f"line {row.line} has no path")
    cell = row.cells[layout.path_column]
    path = _locate(cell, layout.base, layout.old_base)
    if path is None:
        advice = ": put quotes around a path with spaces" if layout.delimiter == " " else ""
        raise ValueError(f"line {row.line} names {cell!r}, but there is no such file{advice}")
    return path


def _is_comment(row: _Row, layout: _Layout) -> bool:
    """A row that starts with "#" and names no file. "#1/a.png" or the label "#1" is a record."""
    cell = row.cells.get(layout.path_column, "")
    return row.cells.get(0, "").startswith("#") and not _locate(cell, layout.base, layout.old_base)


def _looks_like_record(row: _Row, path_column: int) -> bool:
    """Unlike a heading or a title, a record has an image's name, or a path and a label."""
    cell = row.cells.get(path_column, "")
    return has_image_suffix(cell) or (len(row.cells) > 1 and bool(re.search(r"[./\\]\S", cell)))
