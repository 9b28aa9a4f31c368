"""The methods that learn their subspace, and their thresholds, from the gallery itself."""
