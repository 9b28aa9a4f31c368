"""The default thread count and the memory check follow the limits that the process runs under."""

import math
import os
import sys

import numpy as np
import pytest

from pcaface import _cgroups, _thread_limits, eigh

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has control groups")
NO_LIMIT_V1 = 2**63 - 4096


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Describe a machine of 64 processors: the process's groups, the mounts, and the limits."""
    monkeypatch.setattr(_cgroups, "PROCESS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(64), raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)

    def describe(groups, mounts, files):
        lines = ["22 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw"]
        for top, folder, kind, options in mounts:
            lines.append(f"36 22 0:3 {top} {tmp_path}/{folder} rw shared:9 - {kind} none {options}")
        for name, text in {"cgroup": groups, "mountinfo": "\n".join(lines), **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    return describe


def limits():
    return _thread_limits.default_threads(), _cgroups.memory_limit()


@linux_only
def test_version_2_takes_the_least_limit_on_the_way_to_the_root(machine):
    files = {
        "v2/jobs/cpu.max": "250000 100000",
        "v2/jobs/memory.max": 8000,
        "v2/jobs/mine/cpu.max": "400000 50000",
        "v2/jobs/mine/memory.max": 5000,
        "v2/jobs/mine/step/cpu.max": "max 100000",
        "v2/jobs/mine/step/memory.max": "max",
        "v2/jobs/theirs/cpu.max": "100000 100000",
        "v2/jobs/theirs/memory.max": 10,
    }
    machine("0::/jobs/mine/step", [("/", "v2", "cgroup2", "rw")], files)
    assert limits() == (3, 5000)


@linux_only
def test_version_1_has_a_tree_for_each_controller(machine):
    mounts = [
        ("/", "set", "cgroup", "rw,cpuset"),
        ("/", "cpu", "cgroup", "rw,cpu,cpuacct"),
        ("/", "mem", "cgroup", "rw,memory"),
        ("/", "unified", "cgroup2", "rw"),
    ]
    files = {
        "cpu/a/cpu.cfs_quota_us": 200000,
        "cpu/a/cpu.cfs_period_us": 100000,
        "cpu/a/b/cpu.cfs_quota_us": -1,
        "cpu/a/b/cpu.cfs_period_us": 100000,
        "mem/memory.limit_in_bytes": NO_LIMIT_V1,
        "mem/a/memory.limit_in_bytes": 10,
        "mem/c:d/memory.limit_in_bytes": 7000,
    }
    machine("5:cpuset:/\n4:memory:/c:d\n3:cpu,cpuacct:/a/b\n0::/", mounts, files)
    assert limits() == (2, 7000)


@linux_only
@pytest.mark.parametrize(
    ("group", "top", "memory"),
    [
        ("/", "/", 9000),
        ("/docker/abc", "/docker/abc", 9000),
        (r"/my\x2dpod/inner", r"/my\134x2dpod", 4000),
        ("/../inner", "/", 9000),
        ("/elsewhere", "/docker/abc", 9000),
    ],
)
def test_a_container_sees_only_its_own_branch(machine, group, top, memory):
    files = {
        "c g/cpu.max": "50000 100000",
        "c g/memory.max": 9000,
        "c g/inner/memory.max": 4000,
        "inner/memory.max": 10,
    }
    machine(f"0::{group}", [(top, r"c\040g", "cgroup2", "rw")], files)
    assert limits() == (1, memory)


def test_missing_or_unreadable_files_set_no_limit(machine):
    assert limits() == (64, math.inf)
    files = {"v2/cpu.max": "5 0", "v2/memory.max": "plenty"}
    machine("nonsense\n0::/", [("/", "v2", "cgroup2", "rw")], files)
    assert limits() == (64, math.inf)


@linux_only
def test_a_job_larger_than_its_group_allows_is_refused(machine):
    machine("0::/job", [("/", "v2", "cgroup2", "rw")], {"v2/job/memory.max": 10**8})
    with pytest.raises(MemoryError, match=r"has 0\.1 GB"):
        eigh(np.eye(3000))


@pytest.mark.parametrize(
    ("setting", "count"),
    [("3", 3), ("1,1", 1), (" 4 , 2", 4), ("999", 64), ("0", 1), ("", 64), ("all", 64), ("-2", 64)],
)
def test_omp_num_threads_lowers_the_default(machine, monkeypatch, setting, count):
    monkeypatch.setenv("OMP_NUM_THREADS", setting)
    assert _thread_limits.default_threads() == count
