"""The evidence for the two thresholds, and the rules that set them."""
