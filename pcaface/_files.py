"""Writing a file in one step, so that a failure leaves the old one whole."""

import errno
import os
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO

from pcaface._locks import locked

type StrPath = str | os.PathLike[str]

PATIENCE_SECONDS = 5.0
_ANY_WRITE = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH
_LISTS = {"system.posix_acl_access", "system.nfs4_acl"}


@contextmanager
def replacing(path: StrPath) -> Iterator[IO[bytes]]:
    """Open a file that takes the place of `path` only once it is completely written."""
    old = require_writable(path)
    target = Path(path).resolve()  # write through a symbolic link, not over it
    draft = target.with_name(f".pcaface-{os.urandom(8).hex()}.tmp")
    try:
        with locked(draft.with_suffix(".claim")):  # nobody else has this name, so there is no wait
            # Nobody may open the draft before it has the old file's permissions.
            creation = partial(os.open, mode=0o666 if old is None else 0o600)
            with open(draft, "xb", opener=creation) as file:
                if old is not None:
                    _keep_access(file.fileno(), target, old)
                yield file
                file.flush()
                _sync(file.fileno())
            _rename(draft, target)
        _sync_folder(target.parent)
    except OSError as error:
        if draft.stem in str(error.filename):  # the caller has never heard of the draft
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise
    finally:
        _discard(draft)


def patiently[Result](action: Callable[[], Result]) -> Result:
    """Do `action`, trying again for a while if Windows refuses it.

    There, a file cannot be replaced while a reader or a virus scanner has it open, nor opened
    while it is being replaced. Both look like a lack of permission.
    """
    deadline = time.monotonic() + PATIENCE_SECONDS
    while sys.platform == "win32" and time.monotonic() < deadline:
        with suppress(PermissionError):
            return action()
        time.sleep(0.002)
    return action()


def clear_drafts(beside: StrPath) -> None:
    """Delete what killed saves left in this file's folder: a draft may hold a removed person."""
    for draft in Path(beside).resolve().parent.glob(f".pcaface-{'[0-9a-f]' * 16}.tmp"):
        with suppress(OSError), locked(draft.with_suffix(".claim")):  # its writer holds that
            draft.unlink()


def _rename(draft: Path, target: Path) -> None:
    try:
        patiently(lambda: draft.replace(target))
    except PermissionError as error:
        if sys.platform == "win32":
            error.strerror = "The file may be open in a program: close it, or choose another name"
        raise


def _discard(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


def require_writable(path: StrPath) -> os.stat_result | None:
    """The status of the file to be replaced, if any. Renaming alone would replace anything."""
    try:
        old = patiently(Path(path).stat)
    except FileNotFoundError:
        return None
    if not stat.S_ISREG(old.st_mode):
        code = errno.EISDIR if stat.S_ISDIR(old.st_mode) else errno.EINVAL
        raise OSError(code, "Not a regular file: choose another name", os.fspath(path))
    if not (old.st_mode & _ANY_WRITE and os.access(path, os.W_OK)):  # root has access to all
        advice = "The file is read-only: make it writable, or choose another name"
        raise OSError(errno.EACCES, advice, os.fspath(path))
    return old


def _keep_access(descriptor: int, target: Path, old: os.stat_result) -> None:
    """Give the new file the old one's group, owner and permissions, as far as the user may."""
    if sys.platform != "win32":  # there, a file takes its permissions from the folder
        mode = stat.S_IMODE(old.st_mode)
        with suppress(OSError):  # open to the group's members
            os.fchown(descriptor, -1, old.st_gid)
        if not _copy_access_lists(target, descriptor):
            mode &= ~stat.S_IRWXG  # those bits were only the list's upper limit
        elif os.fstat(descriptor).st_gid != old.st_gid:  # the new group gets only what all had
            mode &= ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3
        os.fchmod(descriptor, mode)
        with suppress(OSError):  # open to root
            os.fchown(descriptor, old.st_uid, -1)


def _copy_access_lists(source: Path, descriptor: int) -> bool:
    """Make the extended attributes that govern access the same, and tell whether that worked."""
    if sys.platform != "linux":
        return True
    try:
        wanted, inherited = (set(os.listxattr(file)) & _LISTS for file in (source, descriptor))
    except OSError as error:
        return error.errno == errno.ENOTSUP
    try:
        for name in inherited - wanted:  # from the folder's default list
            os.removexattr(descriptor, name)
        for name in wanted:
            os.setxattr(descriptor, name, os.getxattr(source, name))
    except OSError:
        return False
    return True


def _sync(descriptor: int) -> None:
    """On macOS, fsync leaves the data in the drive's own cache."""
    if sys.platform == "darwin":
        import fcntl

        with suppress(OSError):  # some network drives have only fsync
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def _sync_folder(folder: Path) -> None:
    """Make a rename survive a power cut. Windows and some file systems have no way to."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            _sync(descriptor)
        finally:
            os.close(descriptor)
