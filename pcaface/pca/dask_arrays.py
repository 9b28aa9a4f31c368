"""Dask arrays: each block of rows becomes a `Stream`, and Dask adds them up in a tree."""

from collections.abc import Callable
from functools import partial
from typing import Any, cast

import numpy as np

from pcaface._arrays import Array, Floats, as_numbers
from pcaface._backend import single_threaded
from pcaface._extras import require
from pcaface.pca.factor import Factor
from pcaface.pca.scatter import Scatter
from pcaface.pca.stream import Stream


def stream_of(rows: Any, kind: type[Scatter | Factor]) -> Stream:
    """Read a Dask array of rows once."""
    bag = require("dask.bag", "dask")
    blocks = rows.rechunk({1: -1}).to_delayed(optimize_graph=False).ravel()
    # A bag's partition is a sequence, and a block is a sequence of rows. Adding in pairs keeps
    # the fewest scatter matrices alive.
    read = partial(_stream_of_block, kind=kind)
    total = bag.from_delayed(list(blocks)).reduction(read, _sum, split_every=2)
    # A delayed value runs on threads by default, where a bag would start processes.
    stream: Stream = total.to_delayed().compute()
    return stream


def map_rows(
    function: Callable[[Array], Floats], rows: Any, width: int | None, dtype: type
) -> Floats:
    """Apply `function` lazily to blocks of rows. It gives each row `width` numbers, or just one."""
    whole_rows = rows.rechunk({1: -1})
    alone = partial(_run_alone, function)
    if width is None:
        layout = {"drop_axis": 1, "meta": np.empty(0, dtype)}
    else:
        layout = {"chunks": (whole_rows.chunks[0], width), "meta": np.empty((0, 0), dtype)}
    return cast(Floats, whole_rows.map_blocks(alone, **layout))  # to most code, it is an array


# Dask fills the cores with tasks, so each task keeps to one thread.


@single_threaded()
def _stream_of_block(block: Array, kind: type[Scatter | Factor]) -> Stream:
    return Stream.of(as_numbers(block, "X"), kind)


@single_threaded()
def _sum(streams: Any) -> Stream:
    first, *others = streams
    total: Stream = sum(others, first)
    return total


@single_threaded()
def _run_alone(function: Callable[[Array], Floats], block: Array) -> Floats:
    return function(as_numbers(block, "X"))
