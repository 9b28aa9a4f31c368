"""The one lock between processes: a file that its holder has open, and deletes when done."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PAUSE_SECONDS = 0.02


@contextmanager
def locked(lock: Path, seconds: float = 0) -> Iterator[None]:
    """Hold the lock of this name, or raise TimeoutError after waiting so long for it.

    A killed holder loses the lock, except on a file system without locks.
    """
    deadline = time.monotonic() + seconds
    while (descriptor := _try_to_take(lock)) is None:
        if time.monotonic() >= deadline:
            raise TimeoutError(f"another program holds {lock}. If none is running, delete that")
        time.sleep(PAUSE_SECONDS)
    try:
        yield
    finally:
        _release(lock, descriptor)


if sys.platform == "win32":  # it deletes no file that is open

    def _try_to_take(lock: Path) -> int | None:
        try:
            lock.unlink(missing_ok=True)
        except PermissionError:
            return None
        try:
            return os.open(lock, os.O_RDWR | os.O_CREAT | os.O_EXCL)
        except FileExistsError:
            return None

    def _release(lock: Path, descriptor: int) -> None:
        os.close(descriptor)
        with suppress(OSError):
            lock.unlink()

else:
    import fcntl

    def _try_to_take(lock: Path) -> int | None:
        try:
            descriptor, is_new = os.open(lock, os.O_RDWR | os.O_CREAT | os.O_EXCL), True
            with suppress(OSError):  # in a shared folder, the next user is someone else
                os.fchmod(descriptor, 0o666)
        except FileExistsError:
            try:
                descriptor, is_new = os.open(lock, os.O_RDWR | os.O_NOFOLLOW), False
            except FileNotFoundError, PermissionError:
                return None
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            is_held = os.path.samestat(os.fstat(descriptor), lock.stat())
        except BlockingIOError, FileNotFoundError:  # held, or deleted by the last holder
            is_held = False
        except OSError:  # this file system has no locks, so to have made the file must do
            is_held = is_new
        if not is_held:
            os.close(descriptor)
        return descriptor if is_held else None

    def _release(lock: Path, descriptor: int) -> None:
        with suppress(OSError):
            lock.unlink()
        with suppress(OSError):  # closing alone would leave it to any child forked since
            fcntl.flock(descriptor, fcntl.LOCK_UN)
        os.close(descriptor)
