"""Learn the verifiers from aligned faces and from the false alarms that alignment lets through."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy.random import Generator

import pcaface
from pcaface._arrays import Array, Floats, pieces
from pcaface.detection.align import Step, descend
from pcaface.detection.scan import Templates
from pcaface.detection.verify import Verifier, describe_crops, quadratic_form
from training.examples import are_false, best_for_each, repeated
from training.pictures import Sheet, Stock

SHEETS, PICTURES = 1100, 14_000  # of faces, and of clutter
LOOSER = 1  # than in use, for each step's score: it gives more false alarms to learn from
ALIGNED = 0.17  # the misfit of a candidate that counts as its face
LEVELS = 85  # features, which are at most 3, are kept as bytes; this one stands for 1
N_COMPONENTS, PCA_SAMPLES = 1000, 30_000
# For the first look and the second: the crops, and the axes of each subspace
FIRST_CROPS, SECOND_CROPS = np.array([(48, 1.1), (32, 1.6)]), np.array([(64, 1.0)])
FIRST_AXES, SECOND_AXES = 32, 48
EPOCHS, BATCH, RATE, DECAY = 8, 512, 1.5e-3, 5
WARM_UP, MOMENTUM, SMOOTHING = 50, 0.9, 0.99

type Examples = tuple[Array, Array, Array]  # the features for each look, and which rows are faces


def gather_examples(
    stock: Stock, templates: Templates, steps: list[Step], fine_step: Step, random: Generator
) -> list[Examples]:
    looser = [step._replace(biases=step.biases.copy()) for step in steps]
    for step in looser:
        step.biases[:, -1] += LOOSER
    stages = templates, looser, fine_step
    return [
        *repeated(partial(_examples, stock.faces, *stages), SHEETS, random),
        *repeated(partial(_examples, stock.clutter, *stages), PICTURES, random),
    ]


def learn_verifiers(examples: list[Examples], random: Generator) -> tuple[Verifier, Verifier]:
    """Each is learnt alone. Their mean is then better than one form on all the crops would be."""
    first, second, labels = zip(*examples, strict=True)
    is_face = np.concatenate(labels)
    return (
        Verifier(FIRST_CROPS, *_learn(first, is_face, FIRST_AXES, random)),
        Verifier(SECOND_CROPS, *_learn(second, is_face, SECOND_AXES, random)),
    )


def _examples(
    make: Callable[[Generator], Sheet],
    templates: Templates,
    steps: list[Step],
    fine_step: Step,
    random: Generator,
) -> Examples:
    """One aligned candidate for each face of a new picture, and every false alarm in it."""
    sheet = make(random)
    found = descend(steps, pyramid := sheet.pyramid(), templates.scan(pyramid))
    lots = random.random(len(found.scores))
    _, faces = best_for_each(found.places, lots, sheet.points, ALIGNED, 1)
    found = found.only(np.append(faces, np.flatnonzero(are_false(found.places, sheet.points))))
    looks = (found, FIRST_CROPS), (descend([fine_step], pyramid, found), SECOND_CROPS)
    first, second = (np.rint(LEVELS * describe_crops(pyramid, *look)) for look in looks)
    return first.astype(np.uint8), second.astype(np.uint8), np.arange(len(first)) < len(faces)


def _learn(
    parts: Sequence[Array], is_face: Array, n_axes: int, random: Generator
) -> tuple[Array, Floats]:
    """The form is learnt on K-L coefficients, and then takes that transform into its weights."""
    share = PCA_SAMPLES / len(is_face)
    sample = np.concatenate([part[random.random(len(part)) < share] for part in parts])
    pca = pcaface.PCA(N_COMPONENTS).fit(sample)
    # Half-way whitening, under one penalty, trusts the weak components less than the strong.
    deviations = np.sqrt(pca.explained_variance_)
    axes = (pca.components_ / np.sqrt(deviations * deviations.mean())[:, None]).astype(np.float32)
    mean, blocks = pca.mean_.astype(np.float32), map(np.concatenate, pieces(parts, 20))
    coefficients = np.concatenate([((rows - mean) @ axes.T).astype(np.float16) for rows in blocks])
    form = _logistic_form(coefficients, is_face, n_axes, random)
    weights = form[:, :-1] @ axes
    return LEVELS * weights, form[:, -1] - weights @ pca.mean_


def _logistic_form(z: Array, is_face: Array, n_axes: int, random: Generator) -> Array:
    """The W for which `quadratic_form` of W (z, 1) is the log-odds of a face.

    The logistic loss is minimised by Adam with weight decay.
    """
    signs = np.repeat(np.float32([1, -1]), n_axes)
    form = random.normal(0, 0.01, (1 + len(signs), z.shape[1] + 1)).astype(np.float32)
    mean, square = np.zeros_like(form), np.zeros_like(form)
    batches = [rows for _ in range(EPOCHS) for rows in pieces(random.permutation(len(z)), BATCH)]
    for count, rows in enumerate(batches, 1):
        inputs = np.hstack([z[rows], np.ones((len(rows), 1))], dtype=np.float32)
        coefficients = inputs @ form.T
        errors = (1 + np.tanh(quadratic_form(coefficients) / 2)) / 2 - is_face[rows]
        slopes = np.insert(2 * signs * coefficients[:, 1:], 0, 1, axis=1)
        gradient = (slopes.T * errors) @ inputs
        mean += (1 - MOMENTUM) * (gradient - mean)
        square += (1 - SMOOTHING) * (gradient**2 - square)
        rate = RATE * min(count / WARM_UP, 1) * (1 - count / len(batches))
        form -= rate * mean / np.sqrt(square / (1 - SMOOTHING**count) + 1e-12)
        form[:, :-1] *= 1 - rate * DECAY
    return form
