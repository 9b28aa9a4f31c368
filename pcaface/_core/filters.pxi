# Separable filters.
