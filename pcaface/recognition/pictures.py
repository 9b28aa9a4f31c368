"""The pictures that a model keeps, so that it can be learnt anew without any one person."""

from typing import Any, NamedTuple

from pcaface._archive import Archive, State
from pcaface._arrays import Array
from pcaface.recognition.method import Method
from pcaface.recognition.rows import Rows


class Pictures(NamedTuple):
    """Two of the method's stacks."""

    enrolled: Rows
    strangers: Array  # given to `calibrate`

    @classmethod
    def of(cls, stack: Array) -> Pictures:
        return cls(Rows(stack.copy()), stack[:0].copy())  # the caller may go on to change its own

    @classmethod
    def restore(cls, archive: Archive, method: Method[Any]) -> Pictures:
        enrolled, strangers = (method.restore_stack(archive.section(name)) for name in cls._fields)
        return cls(Rows(enrolled), strangers)

    def state(self, method: Method[Any]) -> State:
        stacks = map(method.stack_state, (self.enrolled.array, self.strangers))
        return dict(zip(self._fields, stacks, strict=True))
