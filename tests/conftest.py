"""Backends, real data and Hypothesis profiles shared by the tests."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, settings

import pcaface
from pcaface import _backend

# `backend` is set once for all of a test's examples, which is what is meant.
settings.register_profile(
    "quick",
    max_examples=25,
    deadline=None,
    derandomize=True,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.register_profile(
    "deep", settings.get_profile("quick"), max_examples=1000, derandomize=False
)
settings.register_profile(  # for .ci/mutate, which asks only whether a test fails
    "unshrunk", settings.get_profile("quick"), phases=[Phase.explicit, Phase.generate]
)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


def pytest_addoption(parser):
    text = "also run the slow tests, those on real data, and every set of kernels"
    parser.addoption("--everything", action="store_true", help=text)


def pytest_collection_modifyitems(config, items):
    """Keep only the quick tests. A test that is asked for by name always runs."""

    def is_quick(item):
        given = getattr(getattr(item, "callspec", None), "params", {})
        kernels = given.get("backend") or given.get("compiled_backend")
        needs_data = "data_folder" in getattr(item, "fixturenames", ())
        is_slow = needs_data or item.get_closest_marker("slow")
        return not is_slow and kernels not in _backend.available()[1:]

    is_named = any("::" in argument for argument in config.args)
    if not (is_named or config.getoption("everything")):
        config.hook.pytest_deselected(items=[item for item in items if not is_quick(item)])
        items[:] = filter(is_quick, items)


def switched_to(name):
    before = pcaface.build_info()["kernels"]
    _backend.use(name)
    yield name
    _backend.use(before)


@pytest.fixture(params=_backend.available())
def backend(request):
    """Run the test on each backend that this processor can run, the reference included."""
    yield from switched_to(request.param)


@pytest.fixture(params=_backend.available()[:-1])
def compiled_backend(request):
    """The same without the reference, for sizes at which it would take minutes."""
    yield from switched_to(request.param)


@pytest.fixture(params=[pcaface.eigh, pcaface.jacobi], ids=["eigh", "jacobi"])
def solve(request):
    """Each start of Jacobi's method, as a function that gives eigenvalues and eigenvectors."""

    def converged_pairs(a):
        result = request.param(a)
        assert getattr(result, "converged", True)
        return result[:2]

    return converged_pairs


@pytest.fixture
def threads():
    """`set_num_threads`, undone after the test."""
    before = pcaface.get_num_threads()
    yield pcaface.set_num_threads
    pcaface.set_num_threads(before)


@pytest.fixture
def symlinks(tmp_path_factory):
    """Skip where there are none: Windows asks for a privilege, and Wine only pretends."""
    link = tmp_path_factory.mktemp("links") / "link"
    with suppress(OSError):
        link.symlink_to(__file__)
    if not link.is_symlink():
        pytest.skip("needs symbolic links")


@pytest.fixture(scope="session")
def data_folder():
    """The real data. Once PCAFACE_DATA is set, a missing file fails instead of skipping."""
    if not os.environ.get("PCAFACE_DATA"):
        pytest.skip("needs real data: set PCAFACE_DATA (see docs/development.md)")
    return Path(os.environ["PCAFACE_DATA"])


@pytest.fixture(scope="session")
def orl(data_folder):
    """Faces, person by person, each person's files in order from 1 to 10."""
    return pcaface.load_faces(data_folder / "orl")


@pytest.fixture(scope="session")
def yaleb(data_folder):
    """images, labels and light_angle, by name."""
    return dict(np.load(data_folder / "yaleb.npz"))


@pytest.fixture(scope="session")
def lfw(data_folder):
    """images and labels, by name."""
    return dict(np.load(data_folder / "lfw.npz"))


@pytest.fixture(scope="session")
def nonfaces(data_folder):
    """A stack of images."""
    return np.load(data_folder / "nonfaces.npz")["images"]


@pytest.fixture(scope="session")
def encoded(data_folder):
    """A closed-set protocol of the benchmarks by name, with its faces found once for all tests."""
    from bench import datasets

    return cache(lambda name: datasets.encoded(datasets.CLOSED_SET[name]()))
