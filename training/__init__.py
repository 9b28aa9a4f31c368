"""Rebuild the numbers that ship inside the package: `python -m training`."""
