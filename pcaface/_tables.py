"""Data frames: the names of their columns on the way in, and scikit-learn's `set_output` out."""

import sys
from collections.abc import Iterable
from importlib import import_module
from typing import Any, Self
from zlib import crc32

from pcaface._arrays import Array, is_integer

Names = list[str | int]

CONTAINERS = "default", "pandas", "polars"
MOST_LISTED = 5
MISMATCH = "The feature names should match those that were passed during fit.\n"  # scikit-learn's


def column_names(table: object) -> Names | None:
    """Those of a pandas, polars or Arrow table."""
    is_arrow = hasattr(type(table), "column_names")  # whose `columns` are the data
    columns = getattr(table, "column_names" if is_arrow else "columns", None)
    if not isinstance(columns, Iterable):
        return None
    names = list(columns)
    has_words = any(isinstance(name, str) for name in names)
    # As in scikit-learn, wavelengths or dates are no feature names. A number for each of them still
    # shows when the same ones come in another order.
    as_name = str if has_words else _as_number
    return [int(name) if is_integer(name) else as_name(name) for name in names]


def _as_number(name: Any) -> int:
    return int(name) if is_integer(name) else crc32(str(name).encode(errors="surrogatepass"))


def are_words(names: Names) -> bool:
    """Numbers may be no more than the positions of the columns."""
    return any(isinstance(name, str) for name in names)


def require_same_order(given: Names | None, expected: Names | None) -> None:
    if not given or not expected or given == expected:
        return
    ours, theirs = (list(map(_as_number, names)) for names in (expected, given))
    if ours != theirs and set(ours) == set(theirs):
        advice = f"Select the columns in this order:\n{_listed(expected)}"
        raise ValueError(
            f"{MISMATCH}Feature names must be in the same order as they were in fit.\n"
            + (advice if are_words(expected) else "")
        )


def require_same_names(given: Names | None, fitted: Names | None) -> None:
    """Where either side has no names, columns count by position."""
    require_same_order(given, fitted)
    if given and fitted and given != fitted and are_words(given) and are_words(fitted):
        differences = {
            "unseen at fit time": set(given) - set(fitted),
            "seen at fit time, yet now missing": set(fitted) - set(given),
        }
        raise ValueError(
            MISMATCH
            + "".join(
                f"Feature names {kind}:\n{_listed(sorted(names, key=str))}"
                for kind, names in differences.items()
                if names
            )
        )


def _listed(names: Names) -> str:
    shown = names if len(names) <= MOST_LISTED else [*names[:MOST_LISTED], "..."]
    return "".join(f"- {name}\n" for name in shown)


def chosen_container(own: str | None) -> str:
    """A model's own choice, or else scikit-learn's global one. Whoever set that has imported it."""
    if own is None:
        sklearn = sys.modules.get("sklearn")
        own = sklearn.get_config().get("transform_output", "default") if sklearn else "default"
    if own not in CONTAINERS:
        raise ValueError(f"the output must be one of {', '.join(CONTAINERS)}, not {own!r}")
    return own


class TableOutput:
    """scikit-learn's `set_output`, for a model with `transform` and `get_feature_names_out`."""

    def set_output(self, *, transform: str | None = None) -> Self:
        """Choose what `transform` returns.

        Parameters
        ----------
        transform : "default", "pandas", "polars" or None
            An array, or a frame of that library. None changes nothing.

        Returns
        -------
        self
        """
        if transform is not None:  # under the name that scikit-learn's `clone` copies
            self._sklearn_output_config = {"transform": chosen_container(transform)}
        return self

    def _as_output(self: Any, values: Array, source: Any) -> Any:
        container = chosen_container(getattr(self, "_sklearn_output_config", {}).get("transform"))
        if container == "default":
            return values
        return as_table(container, values, self.get_feature_names_out(), source)


def as_table(container: str, values: Array, names: Array, source: Any) -> Any:
    """A pandas or polars frame. A pandas one keeps the index of a pandas `source`."""
    library = import_module(container)
    if container == "polars":
        return library.DataFrame(values, schema=names.tolist(), orient="row")
    same_rows = isinstance(source, library.DataFrame | library.Series) and len(source) == len(
        values
    )
    return library.DataFrame(values, source.index if same_rows else None, names, copy=False)
