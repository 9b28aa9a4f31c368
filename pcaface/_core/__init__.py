"""The compiled kernels: one Cython source (kernels.pxi), built once per instruction set."""
