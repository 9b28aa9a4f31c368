"""Saving beside other users, programs and threads."""

import errno
import os
import struct
import sys

import numpy as np
import pytest
from processes import run

import pcaface
from pcaface._files import replacing
from pcaface._locks import locked

MODEL = pcaface.PCA(1).fit(np.eye(3))
ACCESS, DEFAULT, ANYONE = "system.posix_acl_access", "system.posix_acl_default", 2**32 - 1
# The owner and user 1234 may read and write, and nobody else may.
ENTRIES = (1, 6, ANYONE), (2, 6, 1234), (4, 0, ANYONE), (16, 6, ANYONE), (32, 0, ANYONE)
ACL = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in ENTRIES)

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's access lists")
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs flock and fork")


def refusing(code):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    return refuse


@pytest.fixture
def path(tmp_path):
    MODEL.save(tmp_path / "model.npz")
    return tmp_path / "model.npz"


@pytest.fixture
def listed(path):
    try:
        os.setxattr(path, ACCESS, ACL)
    except OSError:
        pytest.skip("this file system has no access lists")
    return path


@linux_only
def test_an_access_list_is_kept(listed):
    MODEL.save(listed)
    assert os.getxattr(listed, ACCESS) == ACL


@linux_only
def test_the_group_gains_nothing_if_the_list_cannot_be_kept(listed, monkeypatch):
    monkeypatch.setattr(os, "setxattr", refusing(errno.ENOSPC))
    MODEL.save(listed)
    assert listed.stat().st_mode & 0o077 == 0


@linux_only
def test_the_folders_list_opens_no_old_file(listed):
    os.removexattr(listed, ACCESS)
    os.setxattr(listed.parent, DEFAULT, ACL)
    MODEL.save(listed)
    assert ACCESS not in os.listxattr(listed)


@posix_only
def test_a_lock_on_the_folder_or_a_fork_stops_no_save(path):
    result = run(f"""
        import fcntl, os, signal, numpy as np, pcaface
        from pcaface._files import replacing
        signal.alarm(20)
        fcntl.flock(os.open({str(path.parent)!r}, os.O_RDONLY), fcntl.LOCK_EX)
        reader, writer = os.pipe()
        with replacing({str(path)!r}):
            if not os.fork():  # it has every descriptor until its parent ends
                os.close(writer)
                os._exit(len(os.read(reader, 1)))
        pcaface.PCA(2).fit(np.eye(3)).save({str(path)!r})
    """)
    assert result.returncode == 0
    assert pcaface.load(path).n_components_ == 2


@pytest.mark.parametrize("has_flock", [True, pytest.param(False, marks=posix_only)])
def test_a_lock_has_one_holder_and_a_live_draft_is_spared(path, monkeypatch, has_flock):
    if not has_flock:
        monkeypatch.setattr("fcntl.flock", refusing(errno.ENOLCK))
    lock = path.with_name("lock")
    for _ in range(2):
        with locked(lock), pytest.raises(TimeoutError, match="holds"), locked(lock, 0.05):
            pass
    with replacing(path.with_name("other")) as file:
        MODEL.save(path)
        file.write(b"whole")
    assert sorted(each.name for each in path.parent.iterdir()) == ["model.npz", "other"]
    assert path.with_name("other").read_bytes() == b"whole"


@posix_only
def test_macos_is_asked_to_flush_the_drive(path, monkeypatch):
    asked = []
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr("fcntl.F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr("fcntl.fcntl", lambda _, command: asked.append(command))
    MODEL.save(path)
    assert asked == [51, 51]  # the file, and its folder
