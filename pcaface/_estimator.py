"""What every model shares: scikit-learn's conventions, without importing it, and saving."""

import inspect
import os
import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import deepcopy
from functools import cache
from typing import Any, ClassVar, Literal, Self

from pcaface._archive import Archive, State, write_archive
from pcaface._extras import require
from pcaface._files import StrPath

_swap_lock = threading.RLock()  # held only to compare and replace one reference
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_swap_lock.acquire,
        after_in_parent=_swap_lock.release,
        after_in_child=_swap_lock.release,
    )


class NotFittedError(ValueError, AttributeError):
    """The model was used before `fit`. Like scikit-learn's, it is both kinds of error.

    In a program that has imported scikit-learn, the error raised is that library's too.
    """

    def __reduce__(self) -> tuple[Any, ...]:
        return _not_fitted, self.args


def _not_fitted(*args: object) -> NotFittedError:
    theirs = sys.modules.get("sklearn.exceptions")  # whoever catches its error has imported it
    return (_also(theirs.NotFittedError) if theirs else NotFittedError)(*args)


@cache
def _also(other: type) -> type[NotFittedError]:
    return type("NotFittedError", (NotFittedError, other), {"__module__": __name__})


class Estimator(ABC):
    """Base of `PCA` and the recognisers.

    A subclass sets `_estimator_type`, stores each constructor argument unchanged under its own
    name, and implements three methods:

    ``__sklearn_is_fitted__()``
        Whether the model can be used.
    ``_state()``
        Everything learnt, as a mapping from names to numeric arrays, plain values (bool, int,
        float, str, lists of labels, shapes), None for an absent entry, or a nested mapping such
        as another model's ``_state()``.
    ``_restore(archive)``
        The inverse, called on an instance newly built from the saved parameters. It reads each
        entry through the checking accessors of `Archive` (a nested mapping through
        ``archive.section(name)``), validates the parameters, and states any other invariant with
        ``archive.check``, all before it calls a kernel. `pcaface.load` reports any ValueError or
        TypeError as a `ModelFileError`. The restored model must give bit-identical results.

    The class name, the parameter names and the state's names are the file format. Later releases
    must still read them: ``archive.version`` says which layout a file has.
    """

    _estimator_type: ClassVar[Literal["transformer", "classifier"]]

    @abstractmethod
    def __sklearn_is_fitted__(self) -> bool: ...

    @abstractmethod
    def _state(self) -> State: ...

    @abstractmethod
    def _restore(self, archive: Archive) -> None: ...

    def get_params(self, deep: bool = True) -> dict[str, Any]:  # noqa: FBT001, FBT002
        """The constructor's arguments.

        Parameters
        ----------
        deep : bool
            For scikit-learn. It has no effect, since no argument is an estimator.

        Returns
        -------
        dict
            Each argument under its name.
        """
        return {name: getattr(self, name) for name in self._defaults()}

    def set_params(self, **parameters: Any) -> Self:
        """Change constructor arguments, for the next `fit`.

        Parameters
        ----------
        **parameters
            New values by name. They are checked by `fit`.

        Returns
        -------
        self

        Raises
        ------
        ValueError
            If a name is unknown. Nothing is changed then.
        """
        names = self._defaults()
        for name in parameters:
            if name not in names:
                raise ValueError(
                    f"{type(self).__name__} has no parameter {name!r}; it has {', '.join(names)}"
                )
        for name, value in parameters.items():
            setattr(self, name, value)
        return self

    def save(self, path: StrPath) -> None:
        """Write the fitted model to one pickle-free .npz file, for `pcaface.load`.

        Parameters
        ----------
        path : str or path-like
            Used as given: no extension is added. A file already there is replaced only once the
            new one is complete, so a failed or interrupted save leaves it whole.

        Raises
        ------
        NotFittedError
            Before `fit`.
        OSError
            If the file cannot be written.
        """
        self._require_fitted()
        write_archive(path, self._kind(), self._saved_parameters(), self._state())

    def __repr__(self) -> str:
        defaults = self._defaults()
        changed = (
            f"{name}={value!r}"
            for name, value in self.get_params().items()
            if repr(value) != repr(defaults[name])
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    def get_metadata_routing(self) -> Any:
        """For scikit-learn's metadata routing: by default, no method asks for any.

        Returns
        -------
        sklearn.utils.metadata_routing.MetadataRequest
        """
        if hasattr(self, "_metadata_request"):
            return deepcopy(self._metadata_request)
        request = require("sklearn.utils.metadata_routing", "test").MetadataRequest(owner=self)
        # A pipeline's `score` always offers this, if only as None, and fails unless it is known.
        request.score.add_request(param="sample_weight", alias=None)
        return request

    def __sklearn_tags__(self) -> Any:
        utils = require("sklearn.utils", "test")
        classifies = self._estimator_type == "classifier"
        return utils.Tags(
            estimator_type="classifier" if classifies else None,
            target_tags=utils.TargetTags(required=classifies),
            classifier_tags=utils.ClassifierTags() if classifies else None,
            transformer_tags=utils.TransformerTags() if hasattr(self, "transform") else None,
            input_tags=utils.InputTags(three_d_array=True),
        )

    def _require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise _not_fitted(f"this {type(self).__name__} is not fitted yet: call fit first")

    def _adopt(self, name: str, change: Callable[[Any], object]) -> None:
        """Replace an attribute by `change` of it, starting again if another thread was first."""
        while True:
            changed = change(before := getattr(self, name))
            with _swap_lock:
                if getattr(self, name) is before:
                    setattr(self, name, changed)
                    return

    def _saved_parameters(self) -> dict[str, Any]:
        """The constructor's arguments as JSON can hold them. Override if one is an object."""
        return self.get_params()

    @classmethod
    def _kind(cls) -> str:
        """The name in the file. A user's subclass is saved as the pcaface model it extends."""
        return next(base.__name__ for base in cls.__mro__ if base.__module__.startswith("pcaface."))

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        return {name: slot.default for name, slot in inspect.signature(cls).parameters.items()}
