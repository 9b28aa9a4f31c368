"""Which builds of the kernels this processor can run. Compiled for the baseline alone."""

cdef extern from "cpu.h":
    bint has_avx2()
    bint has_avx512()
    bint has_neon_dot()


def supported_targets():
    """The names of the runnable targets, widest first."""
    optional = {"avx512": has_avx512(), "avx2": has_avx2(), "neon_dot": has_neon_dot()}
    return [name for name, present in optional.items() if present] + ["baseline", "scalar"]
