"""Measure a recogniser on images that it was not trained on."""

from pcaface.evaluation.protocol import evaluate
from pcaface.evaluation.results import Evaluation, OpenSet, Roc, SweepPoint

__all__ = ["Evaluation", "OpenSet", "Roc", "SweepPoint", "evaluate"]
