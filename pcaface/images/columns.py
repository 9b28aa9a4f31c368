"""Which column of a list holds the labels. Where two could, the user says which."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

_PERSON = "person|subject|identity|individual|student|pupil|employee|user|name"
_NAMES_THE_PERSON = re.compile(rf"({_PERSON})([ ._-]?(id|name))?")
# "id" may number the people or the photos, "class" may be a school's, and "surname" is half a name.
_MAY_NAME_THE_PERSON = re.compile(rf"{_PERSON}|^(class|id)$")
_FLAGS = {"0", "1", "0.0", "1.0", "false", "true", ""}


class Column(NamedTuple):
    place: int  # from 0
    heading: str  # empty if there is none
    cells: Sequence[str]  # one for each image

    def __str__(self) -> str:
        return f"{self.place + 1} ({self.heading or self.cells[0]!r})"


def choose_label_column(columns: list[Column], wanted: str | int | None) -> Column:
    """The column of this heading or number, or else the only one that can be meant."""
    if wanted is not None:
        return _named(columns, wanted)
    if len(columns) == 1:
        return columns[0]
    labelled = [column for column in columns if column.heading.lower() == "label"]
    if len(labelled) == 1:
        return labelled[0]
    others = [column for column in columns if not _numbers_the_rows(column)]
    rivals = [column for column in others if _MAY_NAME_THE_PERSON.search(column.heading.lower())]
    named = [column for column in rivals if _NAMES_THE_PERSON.fullmatch(column.heading.lower())]
    if named and not labelled and all(_group_alike(named[0], rival) for rival in rivals):
        return named[0]
    unindexed = [column for column in columns if column.heading or column in others]
    if len(unindexed) == 1 and unindexed[0].heading:  # beside a data frame's index
        return unindexed[0]
    raise ValueError(_describe_choice(columns))


def _named(columns: list[Column], wanted: str | int) -> Column:
    name = str(wanted).strip().casefold()
    headed = [c for c in columns if isinstance(wanted, str) and c.heading.casefold() == name]
    found = headed or [column for column in columns if str(column.place + 1) == name]
    if len(found) != 1:
        raise ValueError(
            f"the label column {wanted!r} must be the heading or the number of just one of the "
            f"columns {_listed(columns)}"
        )
    return found[0]


def _numbers_the_rows(column: Column) -> bool:
    return (
        column.heading.lower() in ("", "id")
        and all(cell.removesuffix(".0").isdecimal() for cell in column.cells)
        and all(float(after) > float(before) for before, after in pairwise(column.cells))
        and float(column.cells[0]) <= 1
    )


def _group_alike(one: Column, other: Column) -> bool:
    """Whether both say the same about which images show one person."""
    pairs = set(zip(one.cells, other.cells, strict=True))
    return len(pairs) == len(set(one.cells)) == len(set(other.cells))


def _describe_choice(columns: list[Column]) -> str:
    flags = [column for column in columns if {cell.lower() for cell in column.cells} <= _FLAGS]
    if len(flags) > 1 and all(column in flags or _numbers_the_rows(column) for column in columns):
        return (
            f"the columns {_listed(flags)} look one-hot, so no single one holds the label: "
            "write each person's name in one column instead"
        )
    one_hot = " One-hot columns must first become one column of names." if len(flags) > 1 else ""
    return (
        f"it is unclear which holds the label, of the columns {_listed(columns)}: give its heading "
        f"or number as label_column, or --label-column on the command line.{one_hot}"
    )


def _listed(columns: list[Column], most: int = 12) -> str:
    return ", ".join(map(str, columns[:most])) + (", ..." if len(columns) > most else "")
