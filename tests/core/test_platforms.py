"""What differs between systems and compilers, as far as any one of them can check it."""

import platform
import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

import pcaface
from pcaface import _extras
from pcaface.synthetic import make_faces

ROOT = Path(__file__).parents[2]
FACES = make_faces(3, 2, 2, size=(30, 24))


@pytest.mark.parametrize(
    "call",
    [
        lambda images: pcaface.PCA(3).fit_transform(images),
        lambda images: pcaface.PCA(3).partial_fit(images).components_,
        lambda images: pcaface.sqeuclidean(images[0], images[1]),
        lambda images: pcaface.nearest(images[0], images[1])[0],
        lambda images: pcaface.wavelet.dwt2(images, "haar")[0],
        lambda images: pcaface.Eigenfaces(3).fit(images, FACES.labels).identify(images).distance,
    ],
)
def test_longdouble_is_read_whatever_its_width(call):
    images = FACES.images * 0.9
    np.testing.assert_array_equal(call(images.astype(np.longdouble)), call(images))


def test_a_missing_extra_names_its_packages(monkeypatch):
    monkeypatch.setitem(sys.modules, "PIL.ImageFile", None)
    with pytest.raises(ModuleNotFoundError, match=r"run python -m pip install pillow$"):
        _extras.require("PIL.ImageFile", "images")


def test_the_advice_covers_every_extra_that_the_package_asks_for():
    tomllib = pytest.importorskip("tomllib")
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf8"))["project"]

    def packages(extra):
        for requirement in project["optional-dependencies"][extra]:
            if others := re.fullmatch(r"pcaface\[(.*)\]", requirement):
                yield from (name for other in others[1].split(",") for name in packages(other))
            else:
                yield requirement.partition(">")[0]

    source = "".join(p.read_text("utf8") for p in Path(pcaface.__file__).parent.rglob("*.py"))
    assert set(re.findall(r'\brequire\([^,()]+, "(\w+)"\)', source)) == set(_extras.PACKAGES)
    for extra, advice in _extras.PACKAGES.items():
        advised, declared = set(advice.replace('"', "").split()), set(packages(extra))
        assert advised <= declared if extra == "test" else advised == declared


@pytest.fixture
def plan(monkeypatch):
    """The flags that setup.py gives each target, for a compiler on a platform."""
    pytest.importorskip("Cython")
    pytest.importorskip("setuptools")
    monkeypatch.delenv("PCAFACE_BUILD_TARGETS", raising=False)
    setup = runpy.run_path(str(ROOT / "setup.py"))

    def flags_by_target(compiler, platform):
        targets = setup["chosen_targets"](platform)
        flags = {target: setup["flags_for"](target, compiler, platform) for target in targets}
        return {target: " ".join(both[0]) for target, both in flags.items() if both}

    return flags_by_target


def test_flags_follow_the_compiler_and_not_the_system(plan):
    assert plan("msvc", "win-amd64") == {"baseline": "/O2 /std:c11 /experimental:c11atomics"}
    assert list(plan("unix", "win-amd64")) == ["baseline", "avx2", "avx512"]  # as in .ci/wheels
    with pytest.raises(SystemExit, match="use MSVC, or a wheel"):
        plan("mingw32", "win-amd64")


def test_the_targets_are_those_that_linux_says_the_processor_has():
    if sys.platform != "linux" or platform.machine() != "x86_64":
        pytest.skip("needs Linux on x86-64")
    from pcaface._core.cpu import supported_targets

    flags = set(Path("/proc/cpuinfo").read_text().split())
    wide = {"avx512f", "avx512bw", "avx512dq", "avx512vl", "avx512_vnni"}
    assert ("avx2" in supported_targets()) == ({"avx2", "fma"} <= flags)
    assert ("avx512" in supported_targets()) == (wide <= flags)


def test_a_universal_python_gets_the_wide_kernels_for_its_intel_half(plan):
    flags = plan("unix", "macosx-10.13-universal2")
    assert [target for target in flags if "-arch x86_64" in flags[target]] == ["avx2", "avx512"]
    assert "-arch" not in flags["baseline"]
    assert list(plan("unix", "macosx-11.0-arm64")) == ["baseline"]
