"""An array that grows without being copied each time."""

from typing import Any

import numpy as np

from pcaface._arrays import Array


class Rows:
    """Rows that never change, yet are appended to without copying them all each time.

    Successive versions share one buffer with room to spare, and each sees only its own length.
    """

    def __init__(self, array: Array) -> None:
        self.array = self._buffer = array
        self._claims: dict[int, object] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Rows, (self.array,)

    def appended(self, more: Array) -> Rows:
        start, end = len(self.array), len(self.array) + len(more)
        longer, dtype = Rows(self._buffer), np.promote_types(self.array.dtype, more.dtype)
        has_room = end <= len(self._buffer) and dtype == self.array.dtype
        # Only the first version to grow from this one may use the room after it.
        if has_room and self._claims.setdefault(start, claim := object()) is claim:
            longer._claims = self._claims
        else:
            longer._buffer = np.empty((end + start // 2, *more.shape[1:]), dtype)
            longer._buffer[:start] = self.array
        longer._buffer[start:end] = more
        longer.array = longer._buffer[:end]
        return longer
