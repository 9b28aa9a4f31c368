"""Read a CSV list of image paths and labels, as OpenCV users keep it or a spreadsheet saves it.

Nothing about the table is guessed from how its text looks. The first cell that names an existing
image fixes the delimiter, the path column, the base folder and where the records begin.
"""

from __future__ import annotations

import csv
import io
import os
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from pcaface.images.folders import Listing
from pcaface.images.formats import has_image_suffix, is_image

MAX_LIST_BYTES = 256 * 2**20  # several million rows
_DELIMITERS = ";\t,|"
# How far to look for the first image: much farther than any title and header reach.
_ROWS_SEARCHED, _CHARACTERS_SEARCHED = 100, 100_000
# Headings of the label column. An earlier group wins, since "id" often numbers the rows.
_LABEL_HEADINGS = ({"label"}, {"person", "subject", "identity", "name", "class"}, {"id"})
# At most 18 digits fit in int64. "007" is a name: as a number it would merge with "7".
# Data frames write 7 as "7.0".
_INTEGER = re.compile(r"(0|-?[1-9][0-9]{0,17})(\.00?)?")
_MISSING_VALUE = re.compile(r"NaN|n/a|#?N/A|#(DIV/0|NULL|NUM|REF|VALUE)!|#NAME\?")


class _Row(NamedTuple):
    line: int
    cells: dict[int, str]  # the filled ones, by column
    width: int


class _Layout(NamedTuple):
    delimiter: str
    base: Path
    path_column: int
    first_image: _Row


def read_list(source: Path) -> Listing:
    """The images that the list names, in its order, with their labels."""
    if is_image(source):
        raise ValueError(f"{source} is one image, not a folder or a list of images")
    if source.stat().st_size > MAX_LIST_BYTES:
        raise ValueError(f"{source} is over the limit of {MAX_LIST_BYTES >> 20} MiB for a list")
    try:
        return _parse(source.read_text(encoding="utf-8-sig"), source.parent)
    except UnicodeDecodeError:
        raise ValueError(
            f'{source} is no image and no UTF-8 text: save a list as "CSV UTF-8"'
        ) from None
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{source}: {error}") from None


def _parse(text: str, folder: Path) -> Listing:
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
        if len(row.cells) > 1:
            header = row

    label_column = _label_column(header.cells, layout)
    paths, labels = [], []
    for row in chain([layout.first_image], rows):
        if row.cells == header.cells or _is_comment(row, layout):
            continue
        paths.append(_existing_path(row, layout))
        if max(row.cells) >= header.width:
            raise ValueError(
                f"line {row.line} has more columns than the first: put quotes around a label "
                f"that contains {layout.delimiter!r}"
            )
        labels.append(_label(row, label_column))
    integers = [_INTEGER.fullmatch(normalize("NFKC", label)) for label in labels]
    if all(integers):
        return Listing(paths, [int(match[1]) for match in integers if match], [])
    return Listing(paths, labels, [])


def _label(row: _Row, column: int) -> str:
    label = row.cells.get(column)
    if label is None:
        raise ValueError(f"line {row.line} has no label")
    if _MISSING_VALUE.fullmatch(label):  # taken as a name, it would merge different people
        raise ValueError(f"line {row.line} has no label, only {label}")
    if "\n" in label:
        raise ValueError(f"line {row.line} ends a label of several lines: is a quote left open?")
    return normalize("NFC", label)  # "é" has two spellings, and is one person


def _rows(text: str, delimiter: str) -> Iterator[_Row]:
    """The rows that are not blank."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    for fields in reader:
        cells = {column: field.strip() for column, field in enumerate(fields) if field.strip()}
        if cells:
            yield _Row(reader.line_num, cells, len(fields))


def _find_layout(text: str, folder: Path) -> _Layout:
    # Paths start from the list's folder or, as in OpenCV's programs, from the current one.
    for base in folder, Path():
        # A wrong delimiter can expose a path by chance, but in no earlier row than the right one.
        layouts = [layout for mark in _DELIMITERS if (layout := _try_layout(text, mark, base))]
        if layouts:
            return min(layouts, key=lambda layout: layout.first_image.line)
    opening = text.lstrip().partition("\n")[0][:80]
    raise ValueError(
        f"no row names an image that exists, from {folder.resolve()} or the current folder. "
        f"Rows should read path;label or path,label, and the list begins {opening!r}"
    )


def _try_layout(text: str, delimiter: str, base: Path) -> _Layout | None:
    for row in islice(_rows(text[:_CHARACTERS_SEARCHED], delimiter), _ROWS_SEARCHED):
        for column, cell in row.cells.items():
            path = _locate(cell, base)
            if path and is_image(path):
                return _Layout(delimiter, base, column, row)
    return None


def _locate(cell: str, base: Path) -> Path | None:
    """The file that a cell names, with Windows's separators or not."""
    for spelling in (cell, cell.replace("\\", "/")):
        path = base / spelling
        if os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on an overlong name)
            return path
    return None


def _existing_path(row: _Row, layout: _Layout) -> Path:
    if layout.path_column not in row.cells:
        raise ValueError(f"line {row.line} has no path")
    cell = row.cells[layout.path_column]
    path = _locate(cell, layout.base)
    if path is None:
        raise ValueError(f"line {row.line} names {cell!r}, but there is no such file")
    return path


def _is_comment(row: _Row, layout: _Layout) -> bool:
    """A row that starts with "#" and names no file. "#1/a.png" or the label "#1" is a record."""
    cell = row.cells.get(layout.path_column, "")
    return row.cells.get(0, "").startswith("#") and not _locate(cell, layout.base)


def _looks_like_record(row: _Row, path_column: int) -> bool:
    """Unlike a heading or a title, a record has an image's name, or a path and a label."""
    cell = row.cells.get(path_column, "")
    return has_image_suffix(cell) or (len(row.cells) > 1 and bool(re.search(r"[./\\]\S", cell)))


def _label_column(header: dict[int, str], layout: _Layout) -> int:
    columns = sorted({*header, *layout.first_image.cells} - {layout.path_column})
    if not columns:
        raise ValueError(f"line {layout.first_image.line} has no label: write path;label")
    if len(columns) == 1:
        return columns[0]
    for headings in _LABEL_HEADINGS:
        named = [column for column in columns if header.get(column, "").lower() in headings]
        if len(named) == 1:
            return named[0]
        if named:
            break
    raise ValueError(
        f"line {layout.first_image.line} has {len(columns) + 1} columns, and it is unclear which "
        'holds the label: head that one "label"'
    )
