"""Writing a file in one step, so that a failure leaves the old one whole."""

import errno
import os
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

type StrPath = str | os.PathLike[str]

PATIENCE_SECONDS = 5.0
_ANY_WRITE = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


@contextmanager
def replacing(path: StrPath) -> Iterator[IO[bytes]]:
    """Open a file that takes the place of `path` only once it is completely written."""
    old = require_writable(path)
    target = Path(path).resolve()  # write through a symbolic link, not over it
    draft = target.with_name(f".pcaface-{os.urandom(8).hex()}.tmp")
    try:
        with _folder_lock(target.parent, alone=False), _claim(draft):
            with draft.open("xb") as file:
                if old is not None:
                    _keep_access(file.fileno(), old)
                yield file
                file.flush()
                os.fsync(file.fileno())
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
    folder = Path(beside).resolve().parent
    with _folder_lock(folder, alone=True) as nobody_is_writing:
        for draft in folder.glob(f".pcaface-{'[0-9a-f]' * 16}.tmp") if nobody_is_writing else ():
            with suppress(OSError):
                draft.with_suffix(".claim").unlink(missing_ok=True)  # fails if it is held
                draft.unlink()


def _rename(draft: Path, target: Path) -> None:
    try:
        patiently(lambda: draft.replace(target))
    except PermissionError as error:
        if sys.platform == "win32":
            error.strerror = "The file may be open in a program: close it, or choose another name"
        raise


@contextmanager
def _claim(draft: Path) -> Iterator[None]:
    """Windows cannot lock a folder, but it deletes no open file. So hold one beside the draft."""
    with ExitStack() as stack:
        if sys.platform == "win32":  # the draft itself has to be closed to be renamed
            claim = draft.with_suffix(".claim")
            stack.callback(_discard, claim)
            stack.enter_context(claim.open("xb"))
        yield


def _discard(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


@contextmanager
def _folder_lock(folder: Path, *, alone: bool) -> Iterator[bool]:
    """Writers share the lock, and a killed one loses it. Gives whether it was to be had."""
    with ExitStack() as stack:
        is_held = True
        if sys.platform != "win32":  # there, `_claim` does this job
            import fcntl

            try:
                stack.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB if alone else fcntl.LOCK_SH)
            except OSError:
                is_held = False
        yield is_held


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


def _keep_access(descriptor: int, old: os.stat_result) -> None:
    """Give the new file the old one's group, owner and permissions, as far as the user may."""
    if sys.platform != "win32":  # there, a file takes its permissions from the folder
        mode = stat.S_IMODE(old.st_mode)
        with suppress(OSError):  # open to the group's members
            os.fchown(descriptor, -1, old.st_gid)
        if os.fstat(descriptor).st_gid != old.st_gid:  # the new group gets only what all had
            mode &= ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3
        os.fchmod(descriptor, mode)
        with suppress(OSError):  # open to root
            os.fchown(descriptor, old.st_uid, -1)


def _sync_folder(folder: Path) -> None:
    """Make a rename survive a power cut. Windows and some file systems have no way to."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
