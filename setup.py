"""Build the one Cython source once for each instruction set of the platform.

PCAFACE_BUILD_TARGETS, a comma-separated list of names from TARGETS, builds those instead.
"""

import os
import sys
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

CORE = Path("pcaface/_core")
HEADERS = CORE / "runtime"
GENERATED = Path("build/generated")

# Compiler flags, by target. runtime/cpu.h asks the CPU for the same features.
TARGETS = {
    "baseline": [],
    "avx2": ["-mavx2", "-mfma"],
    "avx512": ["-mfma", "-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl", "-mavx512vnni"],
    "neon_dot": ["-march=armv8.2-a+dotprod"],
    "scalar": ["-DPCAFACE_SCALAR"],
}

if sys.platform == "win32":
    COMMON_FLAGS = ["/O2", "/std:c11", "/experimental:c11atomics"]
else:
    # -O3 unrolls the register tiles. Inlining is forced so that a tile's size is a constant.
    COMMON_FLAGS = [
        "-O3",
        "-g0",
        "-fno-math-errno",
        "-ffp-contract=fast",
        "-DCYTHON_INLINE=inline __attribute__((always_inline))",
    ]


def chosen_targets() -> list[str]:
    if names := os.environ.get("PCAFACE_BUILD_TARGETS"):
        return names.split(",")
    platform = sysconfig.get_platform()
    if platform.endswith("x86_64"):
        return ["baseline", "avx2", "avx512"]
    if platform == "linux-aarch64":
        return ["baseline", "neon_dot"]
    return ["baseline"]


def extension(name: str, source: Path, flags: list[str]) -> Extension:
    return Extension(
        f"pcaface._core.{name}",
        [source.as_posix()],
        include_dirs=[HEADERS.as_posix()],
        depends=[header.as_posix() for header in HEADERS.glob("*.h")],
        extra_compile_args=COMMON_FLAGS + flags,
    )


def kernels_for(target: str) -> Extension:
    stub = GENERATED / f"{target}.pyx"
    if not stub.exists():
        stub.parent.mkdir(parents=True, exist_ok=True)
        stub.write_text('include "kernels.pxi"\n')
    return extension(target, stub, TARGETS[target])


setup(
    ext_modules=cythonize(
        [extension("cpu", CORE / "cpu.pyx", []), *map(kernels_for, chosen_targets())],
        build_dir="build/c",
        include_path=[str(CORE), "."],
        compiler_directives={
            "language_level": 3,
            "boundscheck": False,
            "wraparound": False,
            "cdivision": True,
            "initializedcheck": False,
            "auto_pickle": False,
        },
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
