"""The Karhunen-Loeve transform."""

from pcaface.pca.model import PCA

__all__ = ["PCA"]
