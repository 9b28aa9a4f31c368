"""The model file: a versioned .npz of plain arrays and one JSON header.

This module knows no model class. It stores a *state*: a mapping whose values are numeric arrays,
plain values (None, bool, int, float, str, lists of them) or further mappings. Nested names are
joined with "/". docs/model-files.md describes the format.

json and zipfile are imported on use, as a program that only fits would otherwise pay for them.
"""

import errno
import io
import math
import os
import stat
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from pcaface._files import StrPath, clear_drafts, patiently, replacing
from pcaface._version import __version__

FORMAT_NAME = "pcaface"
FORMAT_VERSION = 3
HEADER = "header"
NUMERIC_KINDS = "biuf"  # bool, signed, unsigned, float: nothing that needs pickle

type State = Mapping[str, Any]


class ModelFileError(ValueError):
    """The file is not a model, or is damaged, inconsistent or from a newer release.

    `load` raises it, and the message names the file and the reason. It is a `ValueError`.
    """


@dataclass(frozen=True)
class Archive:
    """The contents of a model file, behind accessors that check what they return.

    Each accessor raises `ModelFileError` for an entry that is missing or not as described.
    ``name in archive`` tests for an optional entry or section; one saved as None is absent.
    """

    kind: str
    version: int
    parameters: dict[str, Any]
    entries: dict[str, Any]
    prefix: str = ""

    def __contains__(self, name: str) -> bool:
        full_name = self.prefix + name
        return any(key == full_name or key.startswith(full_name + "/") for key in self.entries)

    def section(self, name: str) -> Archive:
        """The mapping that was saved under `name`."""
        return replace(self, prefix=f"{self.prefix}{name}/")

    def array[Element: np.number | np.bool](
        self, name: str, dtype: type[Element], shape: tuple[int | None, ...]
    ) -> NDArray[Element]:
        """A finite array of this type and shape, in which None stands for any length."""
        array: NDArray[Element] = self._entry(name, np.ndarray)
        fits = array.ndim == len(shape) and all(
            wanted in (None, found) for wanted, found in zip(shape, array.shape, strict=True)
        )
        self.check(fits, f"{name} has shape {array.shape} instead of {shape}")
        self.check(array.dtype == dtype, f"{name} holds {array.dtype}, not {np.dtype(dtype)}")
        self.check(np.isfinite(array).all(), f"{name} holds NaN or infinity")
        return array

    def scalar[Scalar: (bool, int, float, str)](self, name: str, kind: type[Scalar]) -> Scalar:
        """A bool, int, float or str. A float may be infinite, but not NaN."""
        value: Scalar = self._entry(name, kind)
        self.check(value == value, f"{name} is NaN")
        return value

    def shape(self, name: str, ndim: int | None = None) -> tuple[int, ...]:
        """A tuple of positive integers, `ndim` of them if that is given."""
        lengths = self._list(name, (int,), ndim)
        self.check(all(length > 0 for length in lengths), f"{name} is not a shape")
        return tuple(lengths)

    def labels(self, name: str, length: int | None = None) -> list[str | int]:
        """A list of strings, integers and Booleans, each of the type that it was saved with."""
        return self._list(name, (str, int, bool), length)

    def check(self, condition: object, problem: str) -> None:
        """Refuse the file, giving `problem` as the reason, unless `condition` holds."""
        if not condition:
            raise ModelFileError(f"in {self.prefix[:-1]}, {problem}" if self.prefix else problem)

    def _entry(self, name: str, kind: type) -> Any:
        value = self.entries.get(self.prefix + name)
        self.check(value is not None, f"{name} is missing")
        self.check(type(value) is kind, f"{name} is not of type {kind.__name__}")
        return value

    def _list(self, name: str, kinds: tuple[type, ...], length: int | None) -> list[Any]:
        items: list[Any] = self._entry(name, list)
        self.check(length in (None, len(items)), f"{name} has {len(items)} items, not {length}")
        self.check(all(type(item) in kinds for item in items), f"{name} has an item of wrong type")
        return items


def write_archive(path: StrPath, kind: str, parameters: Mapping[str, Any], state: State) -> None:
    """Write a model file at exactly `path`, atomically."""
    import json

    entries = dict(_flattened(state))
    arrays = {name: value for name, value in entries.items() if isinstance(value, np.ndarray)}
    for name, array in arrays.items():
        if name == HEADER or array.dtype.kind not in NUMERIC_KINDS:
            raise TypeError(f"cannot save an array of {array.dtype} named {name!r}")
    header = {
        "format": FORMAT_NAME,
        "version": FORMAT_VERSION,
        "written_by": __version__,
        "kind": kind,
        "parameters": parameters,
        "values": {name: value for name, value in entries.items() if name not in arrays},
        "arrays": list(arrays),
    }
    text = json.dumps(header, default=_plain_value)
    members: dict[str, Any] = {HEADER: np.frombuffer(text.encode("ascii"), np.uint8), **arrays}
    with replacing(path) as file:
        np.savez(file, **members)
    clear_drafts(path)


def read_archive(path: StrPath) -> Archive:
    """Read a whole model file, verifying every checksum. Memory is bounded by the file's size."""
    import struct
    import zipfile

    mode = patiently(Path(path).stat).st_mode
    if stat.S_ISDIR(mode):  # Windows would report a lack of permission
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), os.fspath(path))
    if not stat.S_ISREG(mode):  # a device may never end, nor a pipe open
        raise ModelFileError("it is not a regular file")
    with patiently(lambda: Path(path).open("rb")) as file:
        try:
            return _read_contents(file)
        except ModelFileError:
            raise
        # What zipfile, json and NumPy's header parser raise on bytes that they cannot follow.
        except (
            zipfile.BadZipFile, struct.error, EOFError, OSError, RuntimeError, OverflowError,
            KeyError, TypeError, ValueError,
        ) as error:  # fmt: skip
            raise ModelFileError(f"it is damaged or is not a model file ({error})") from error


def written_by(path: StrPath) -> str:
    """The version of pcaface that wrote a valid model file. The first one left no mark."""
    import json

    with np.load(path) as arrays:
        return str(json.loads(arrays[HEADER].tobytes()).get("written_by", "0.1.0"))


def _read_contents(file: IO[bytes]) -> Archive:
    import json
    import zipfile

    file_size = file.seek(0, os.SEEK_END)
    with zipfile.ZipFile(file) as bundle:
        members = bundle.infolist()
        if f"{HEADER}.npy" not in bundle.namelist():
            raise ModelFileError("it is not a pcaface model: it has no header")
        if any(member.compress_type != zipfile.ZIP_STORED for member in members):
            raise ModelFileError("it is compressed, and model files never are")
        if sum(max(member.file_size, member.compress_size) for member in members) > file_size:
            raise ModelFileError("it declares more data than it holds")

        header = json.loads(_parse_array(bundle.read(f"{HEADER}.npy")).tobytes())
        if header["format"] != FORMAT_NAME:
            raise ModelFileError("it is not a pcaface model")
        if header["version"] not in range(1, FORMAT_VERSION + 1):
            raise ModelFileError(
                f"it has format version {header['version']!r}, and this release reads up to "
                f"version {FORMAT_VERSION}: install a newer pcaface"
            )
        # The header's list is under a checksum; the zip directory, which could lose a name, is not.
        names = dict.fromkeys(header["arrays"])
        arrays = {name: _parse_array(bundle.read(f"{name}.npy")) for name in names}
    entries = {**header["values"], **arrays}
    return Archive(str(header["kind"]), header["version"], {**header["parameters"]}, entries)


def _parse_array(data: bytes) -> NDArray[Any]:
    """Decode .npy bytes. Unlike `numpy.load`, compare the declared shape with the data first."""
    stream = io.BytesIO(data)
    if np.lib.format.read_magic(stream) != (1, 0):
        raise ModelFileError("an array is not in .npy format 1.0")
    shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(stream)
    if dtype.kind not in NUMERIC_KINDS:
        raise ModelFileError(f"an array holds {dtype} instead of numbers")
    if math.prod(shape) * dtype.itemsize != len(data) - stream.tell():
        raise ModelFileError(f"an array's data does not fill its declared shape {shape}")
    flat = np.frombuffer(data, dtype, offset=stream.tell()).astype(dtype.newbyteorder("="))
    return flat.reshape(shape, order="F" if fortran_order else "C")


def _flattened(state: State, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in state.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{name}/")
        elif value is not None:
            yield prefix + name, value


def _plain_value(value: object) -> Any:
    """What JSON should store for a value that it does not know."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise TypeError(f"cannot save {value!r} in a model file")
