"""Open-set rates, gallery by gallery: the mean hides a household that names every stranger."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bench.datasets import Protocol
from pcaface._arrays import Floats


class Rates(NamedTuple):
    """One entry for each gallery."""

    named_rightly: Floats
    strangers_named: Floats
    non_faces_rejected: Floats


def measure(model: Callable[[], Any], protocol: Protocol, non_faces: Any = None) -> Rates:
    images, people, splits = protocol
    rows = []
    for train, test in splits:
        with warnings.catch_warnings():  # of the few pictures that are too dark to enrol
            warnings.simplefilter("ignore", UserWarning)
            fitted = model().fit(images[train], people[train])
        matches, is_enrolled = (
            fitted.identify(images[test], 1),
            np.isin(people[test], people[train]),
        )
        rejected = (
            np.nan if non_faces is None else fitted.identify(non_faces, 1).status == "not_face"
        )
        outcomes = (
            (matches.label == people[test])[is_enrolled],
            matches.status[~is_enrolled] == "known",
        )
        rows.append([np.mean(happened) for happened in (*outcomes, rejected)])
    return Rates(*np.transpose(rows))
