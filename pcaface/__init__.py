"""Eigenfaces and the Karhunen-Loeve transform on a from-scratch Jacobi eigensolver."""
