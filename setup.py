"""Build the one Cython source once for each instruction set that the compiler can serve.

PCAFACE_BUILD_TARGETS, a comma-separated list of names from TARGETS, builds those instead.
"""

import os
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

CORE = Path("pcaface/_core")
HEADERS = CORE / "runtime"
GENERATED = Path("build/generated")

# Flags for gcc and clang, by target. runtime/cpu.h asks the CPU for the same features.
TARGETS = {
    "baseline": [],
    "avx2": ["-mavx2", "-mfma"],
    "avx512": ["-mfma", "-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl", "-mavx512vnni"],
    "neon_dot": ["-march=armv8.2-a+dotprod"],
    "scalar": ["-DPCAFACE_SCALAR"],
}
X86_TARGETS = ["avx2", "avx512"]

# -O3 unrolls the register tiles. Inlining is forced so that a tile's size is a constant.
GNU_FLAGS = [
    "-O3",
    "-g0",
    "-fno-math-errno",
    "-ffp-contract=fast",
    "-DCYTHON_INLINE=inline __attribute__((always_inline))",
]
MSVC_FLAGS = ["/O2", "/std:c11", "/experimental:c11atomics"]

DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "cdivision": True,
    "initializedcheck": False,
    "auto_pickle": False,
    "freethreading_compatible": True,
}


def chosen_targets(platform: str) -> list[str]:
    if names := os.environ.get("PCAFACE_BUILD_TARGETS"):
        return names.split(",")
    if any(processor in platform for processor in ("x86_64", "amd64", "universal2")):
        return ["baseline", *X86_TARGETS]
    if platform == "linux-aarch64":  # on a Mac, the baseline has the dot product already
        return ["baseline", "neon_dot"]
    return ["baseline"]


def flags_for(target: str, compiler: str, platform: str) -> tuple[list[str], list[str]] | None:
    """The flags to compile and to link with, or None if this compiler cannot build the target."""
    if compiler == "msvc":  # it has no vector types, so simd.h gives it one lane
        return (MSVC_FLAGS, []) if target in ("cpu", "baseline", "scalar") else None
    if compiler == "mingw32":  # it spills wide vectors to a misaligned stack (gcc bug 54412)
        raise SystemExit("MinGW cannot build pcaface: use MSVC, or a wheel (see docs/install.md)")
    compiling, linking = GNU_FLAGS + TARGETS.get(target, []), []
    if "universal2" in platform and target in X86_TARGETS:
        linking = ["-arch", "x86_64"]  # takes the place of Python's two architectures
    return compiling + linking, linking


def extension(name: str, source: Path) -> Extension:
    return Extension(
        f"pcaface._core.{name}",
        [source.as_posix()],
        include_dirs=[HEADERS.as_posix()],
        depends=[header.as_posix() for header in HEADERS.glob("*.h")],
    )


def kernels_for(target: str) -> Extension:
    if target not in TARGETS:
        raise SystemExit(f"there is no target {target!r}: choose from {', '.join(TARGETS)}")
    stub = GENERATED / f"{target}.pyx"
    if not stub.exists():
        stub.parent.mkdir(parents=True, exist_ok=True)
        stub.write_text('include "kernels.pxi"\n')
    return extension(target, stub)


class BuildKernels(build_ext):
    """Choose the flags, and run Cython, once the compiler is known."""

    def build_extensions(self) -> None:
        for module in list(self.extensions):
            target = module.name.rpartition(".")[2]
            flags = flags_for(target, self.compiler.compiler_type, sysconfig.get_platform())
            if flags is None:
                self.extensions.remove(module)
                continue
            [translated] = cythonize(
                module,
                build_dir="build/c",
                include_path=[str(CORE), "."],
                compiler_directives=DIRECTIVES,
            )
            module.sources = translated.sources
            module.extra_compile_args, module.extra_link_args = flags
        super().build_extensions()


if __name__ == "__main__":
    targets = chosen_targets(sysconfig.get_platform())
    setup(
        ext_modules=[extension("cpu", CORE / "cpu.pyx"), *map(kernels_for, targets)],
        cmdclass={"build_ext": BuildKernels},
        options={"build_ext": {"parallel": os.cpu_count()}},
    )
