"""Labels are the user's strings and integers. Inside, people are numbered from 0."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from pcaface._arrays import Array, Floats, Indices, batches, is_integer
from pcaface._text import warn_of_lookalikes

type Label = str | int
type Labels = Label | Iterable[Label] | Array

DISTANCES_AT_ONCE = 2**21  # 16 MB
ROWS_AT_ONCE = 128  # a copy of their features stays in the cache


@dataclass(frozen=True)
class Labelled:
    """Base of the galleries. Image i shows the person called `labels[people[i]]`."""

    labels: tuple[Label, ...]
    people: Indices

    @property
    def image_labels(self) -> list[Label]:
        return [self.labels[person] for person in self.people.tolist()]

    @cached_property
    def label_array(self) -> Array:
        return label_array(self.labels)

    def left_without_images(self, is_kept: Array) -> Indices:
        return np.setdiff1d(self.people, self.people[is_kept])

    def by_person(self, reduction: np.ufunc, table: Floats) -> Floats:
        """From a column for each image to one for each person, as by `np.minimum`."""
        order, starts = self._in_order
        return np.asarray(reduction.reduceat(table[:, order], starts, 1))

    @cached_property
    def _in_order(self) -> tuple[Indices, Indices]:
        return sorted_by_person(self.people)[:2]


def as_label(value: object) -> Label:
    if isinstance(value, str):
        return str.__str__(value)  # a plain str, also from NumPy's subclass or an enum
    if isinstance(value, bool | np.bool):
        return bool(value)
    if is_integer(value):
        return int(value)
    # A .mat file stores numbers as floats, and wraps each cell of a cell array in an array.
    if isinstance(value, float | np.floating) and _is_whole(float(value)):
        return int(value)
    if isinstance(value, np.ndarray) and value.size == 1:
        return as_label(value.item())
    raise TypeError(f"a label must be a Boolean, a string or an integer, not {value!r}")


def _is_whole(number: float) -> bool:
    return number.is_integer() and abs(number) < 2**53  # beyond, two people may round to one


def as_labels(labels: Any, count: int) -> list[Label]:
    """One label for each of `count` images. A single label stands for all of them."""
    if hasattr(labels, "__array__"):
        labels = _row_or_column(np.asanyarray(labels))
    if isinstance(labels, str | bytes) or not isinstance(labels, Iterable):
        return [as_label(labels)] * count
    checked = [as_label(label) for label in labels]
    if len(checked) != count:
        raise ValueError(f"there are {count} images but {len(checked)} labels")
    warn_of_lookalikes(checked)
    return checked


def _row_or_column(labels: Array) -> Any:
    if labels.ndim > 1 and labels.size not in labels.shape:
        raise ValueError(
            f"labels has shape {labels.shape}, but must be one row or one column. If it is "
            "one-hot, with a column for each person, pass labels.argmax(axis=1)"
        )
    return list(chain(*labels.tolist())) if labels.ndim == 2 else labels.tolist()


def number_people(
    labels: Sequence[Label], enrolled: Sequence[Label] = ()
) -> tuple[tuple[Label, ...], Indices]:
    """The distinct labels in order of appearance after `enrolled`, and each label's place."""
    numbers = {label: number for number, label in enumerate(enrolled)}
    people = [numbers.setdefault(label, len(numbers)) for label in labels]
    return tuple(numbers), np.array(people, np.intp)


def label_array(labels: Sequence[Label]) -> Array:
    """Strings or integers where NumPy can hold all of them unchanged, otherwise objects."""
    if len(set(map(type, labels))) == 1 and (array := np.array(labels)).tolist() == list(labels):
        return array if array.dtype.kind in "biU" else np.array(labels, object)
    return np.array(labels, object)


def sorted_by_person(people: Indices) -> tuple[Indices, Indices, Indices]:
    """The rows in order of person. Then, for each person who has any, the start and the count."""
    counts = np.bincount(people)
    counts = counts[counts > 0]
    return np.argsort(people, kind="stable"), counts.cumsum() - counts, counts


def rows_by_person(people: Indices) -> list[Indices]:
    """The rows of each person who has any, in order."""
    order, starts, _ = sorted_by_person(people)
    return np.split(order, starts)[1:]


def rank_within_person(people: Indices) -> Indices:
    """For each row, how many earlier rows show the same person."""
    order, starts, counts = sorted_by_person(people)
    ranks = np.empty_like(people)
    ranks[order] = np.arange(len(people)) - starts.repeat(counts)
    return ranks


def people_by_count(people: Indices) -> Iterator[tuple[Indices, Indices]]:
    """People with equally many rows: their places among those who have any, and a table of rows.

    There are few different counts, so a loop over these is short however many people there are.
    """
    order, starts, counts = sorted_by_person(people)
    for count in set(counts.tolist()):
        places = np.flatnonzero(counts == count)
        for part in batches(len(places), count, ROWS_AT_ONCE):
            yield places[part], order[starts[places[part], None] + np.arange(count)]


def person_means(rows: Array, people: Indices) -> Floats:
    """The mean row of each person who has any, in order."""
    means = np.empty((np.count_nonzero(np.bincount(people)), rows.shape[1]))
    for places, own in people_by_count(people):
        means[places] = rows[own].mean(axis=1, dtype=np.float64)
    return means


def nearest_people(distances: Floats, people: Indices, count: int) -> tuple[Floats, Indices]:
    """In each row, the least distance and its column for `count` people. It spoils `distances`."""
    rows, people = np.arange(len(distances)), np.broadcast_to(people, distances.shape)
    best, columns = np.empty((count, len(rows))), np.empty((count, len(rows)), np.intp)
    for rank in range(count):
        if rank:
            distances[people == people[rows, columns[rank - 1], None]] = np.inf
        columns[rank] = distances.argmin(axis=1)
        best[rank] = distances[rows, columns[rank]]
    return best.T, columns.T
