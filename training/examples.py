"""Which candidates belong to a marked face, and which are false alarms."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from numpy.random import Generator

from pcaface._arrays import Array, Floats, Indices
from pcaface.detection.frames import Points, fit_poses
from training.parallel import in_processes

ELSEWHERE = 0.4  # a candidate whose misfit to every face is over this must be refused
OTHER_WAY = np.radians(40)  # a candidate whose yaw is further out does not stand for the face


def misfits(places: Points, faces: Points) -> Floats:
    """For each face, about how far the frame of each candidate is from its own, in face boxes."""
    frames, truths = fit_poses(places)[0], fit_poses(faces)[0][:, None]
    shift, turn = np.moveaxis(np.abs((frames - truths) / truths[..., 1:]), -1, 0)
    return np.asarray(np.hypot(shift, turn / 2))


def are_false(places: Points, faces: Points) -> Array:
    return np.asarray((misfits(places, faces) > ELSEWHERE).all(axis=0))


def best_for_each(
    places: Points, merits: Floats, faces: Points, within: float, count: int
) -> tuple[Indices, Indices]:
    """Pairs of a face and a candidate: for each face, the best few of those that fit it."""
    turns = np.abs(fit_poses(places)[1] - fit_poses(faces)[1][:, None])
    fits = (misfits(places, faces) < within) & (turns < OTHER_WAY)
    best = np.argsort(np.where(fits, -merits, np.inf), axis=1)[:, :count]
    owners, ranks = np.nonzero(np.take_along_axis(fits, best, axis=1))
    return owners, best[owners, ranks]


def repeated[T](work: Callable[[Generator], T], count: int, random: Generator) -> Iterator[T]:
    """Each run has random numbers of its own, so the results do not depend on who shares them."""
    return in_processes(work, random.spawn(count), count // 100 + 1)


def stacked(parts: Iterable[tuple[Array, ...]]) -> list[Array]:
    """The first arrays of all the parts joined, and the second, and so on."""
    return [np.concatenate(column) for column in zip(*parts, strict=True)]
