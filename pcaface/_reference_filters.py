"""The specification of the filter kernels."""
