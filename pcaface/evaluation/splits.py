"""Ways to divide labelled images into a training part and a test part, person by person."""

from collections.abc import Iterable, Iterator
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from pcaface._arrays import Array, Indices, as_count, is_integer
from pcaface.recognition.labels import rank_within_person, rows_by_person

NAMES = ("fixed", "random", "kfold", "leave_one_out")


class Split(NamedTuple):
    train: Indices
    test: Indices


def make_splits(
    split: str | Iterable[Any],
    people: Indices,
    train_size: float = 0.5,
    repeats: int = 1,
    folds: int = 2,
    stranger_people: int = 0,
    seed: int = 0,
) -> list[Split]:
    """The splits that `evaluate`'s arguments of the same names describe."""
    n_people = int(people.max()) + 1
    repeats, folds = as_count(repeats, "repeats"), as_count(folds, "folds", 2)
    seed = as_count(seed, "seed", 0)
    if as_count(stranger_people, "stranger_people", 0) >= n_people:
        raise ValueError(f"stranger_people={stranger_people} leaves none of the {n_people} people")

    if isinstance(split, str):
        tested = _tested(split.replace("-", "_"), people, train_size, repeats, folds, seed)
        splits = [
            Split(np.flatnonzero(~mask), np.flatnonzero(mask)) for mask in tested if mask.any()
        ]
    else:
        splits = [_given(pair, len(people)) for pair in split]
    if not splits:
        raise ValueError("there is nothing to test on: someone needs a second image to spare")
    if not stranger_people:
        return splits
    strangers = (
        np.random.default_rng([seed, i, 1]).choice(n_people, stranger_people, replace=False)
        for i in range(len(splits))
    )
    return [
        _with_strangers(pair, np.isin(people, chosen))
        for pair, chosen in zip(splits, strangers, strict=True)
    ]


def duplicates_across(images: Array, splits: list[Split]) -> list[tuple[int, int]]:
    """Pairs (training image, test image) with the same pixels, which flatter any method.

    A test image is listed once for each split, with the first of its copies in training.
    """
    from hashlib import blake2b

    first_copy: dict[bytes, int] = {}
    digests = (blake2b(image.tobytes()).digest() for image in images)
    content = np.array([first_copy.setdefault(digest, i) for i, digest in enumerate(digests)])
    pairs: set[tuple[int, int]] = set()
    for train, test in splits:
        twin = np.full(len(images), len(images))
        np.minimum.at(twin, content[train], train)
        leaked = test[twin[content[test]] < len(images)]
        pairs.update(zip(twin[content[leaked]].tolist(), leaked.tolist(), strict=True))
    return sorted(pairs)


def _tested(
    name: str, people: Indices, train_size: float, repeats: int, folds: int, seed: int
) -> Iterator[Array]:
    """For each split, which images are tested. Everyone keeps at least one image for training."""
    counts = np.bincount(people)[people]
    if name == "fixed":
        yield rank_within_person(people) >= _training_counts(train_size, counts)
    elif name == "random":
        for repeat in range(repeats):
            yield _shuffled_ranks(people, seed + repeat) >= _training_counts(train_size, counts)
    elif name == "kfold":
        # Dealing on from where the last person stopped keeps the folds the same size.
        dealt_before = np.searchsorted(np.sort(people), people)
        fold_of = (dealt_before + _shuffled_ranks(people, seed)) % folds
        yield from ((fold_of == fold) & (counts > 1) for fold in range(folds))
    elif name == "leave_one_out":
        yield from (np.arange(len(people)) == image for image in np.flatnonzero(counts > 1))
    else:
        raise ValueError(
            f"split must be one of {', '.join(NAMES)}, or (train, test) pairs, not {name!r}"
        )


def _training_counts(train_size: object, counts: Indices) -> Array:
    if is_integer(train_size) and train_size >= 1:
        return np.full(len(counts), train_size)
    if isinstance(train_size, Real) and 0 < float(train_size) < 1:
        return np.asarray(np.rint(float(train_size) * counts).clip(max=counts - 1).clip(min=1))
    raise ValueError(
        f"train_size must be a number of images for each person, or a fraction, not {train_size!r}"
    )


def _shuffled_ranks(people: Indices, seed: int) -> Indices:
    generator = np.random.default_rng(seed)
    ranks = np.empty_like(people)
    for own in rows_by_person(people):
        ranks[generator.permutation(own)] = np.arange(len(own))
    return ranks


def _given(pair: Any, count: int) -> Split:
    try:
        train, test = (np.arange(count)[np.asarray(part)] for part in pair)
    except (IndexError, TypeError, ValueError) as error:
        raise ValueError(
            f"each split must be a (train, test) pair of indices into {count} images: {error}"
        ) from None
    if train.ndim != 1 or test.ndim != 1 or not train.size or not test.size:
        raise ValueError("each split must be a (train, test) pair that lists some images for both")
    return Split(train, test)


def _with_strangers(split: Split, is_stranger: Array) -> Split:
    train, test = split
    return Split(train[~is_stranger[train]], np.union1d(test, train[is_stranger[train]]))
