"""Separable linear filters, for wavelets, face features and resizing."""
