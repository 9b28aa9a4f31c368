"""The cohort: a crowd that is spread like the training faces, and has none of them in it.

Each member is a blend of the many faces nearest to a real one. It has the mean of the very nearest,
plus each one with a random sign. So it varies as those faces do, and is none of them.
"""

from collections.abc import Callable

import numpy as np

from pcaface._arrays import Array, Indices, pieces
from pcaface.detection.views import FRONTAL, HALF_TURNED, PROFILE
from pcaface.recognition.features.vectors import unit_rows
from training.cameras import KINDS
from training.portraits import CHILDREN
from training.samples import ORIGINAL, Samples

AVERAGED, BLENDED = 44, 132  # people who give a member its mean, and its difference from that
# Children look most alike to the face space, so most of the cohort is needed for them.
MEMBERS = {CHILDREN: 2048, ("drawn",): 328, ("LFW men",): 246, ("LFW women", "CFP"): 204}
OTHER_MEMBERS, HALF_TURNED_MEMBERS, PROFILE_MEMBERS = 1270, 192, 320
KIND_MEMBERS = {"covered": 384, "patterned": 256}  # or too few would wear dark glasses, say
CLEAREST = 10  # the finder's score; clear faces are drawn more often, as they have more look-alikes
MEMBERS_AT_ONCE = 256


def draw_cohort(
    samples: Samples, identities: Callable[[Indices], Array], random: np.random.Generator
) -> Array:
    """Unit rows. `identities` gives those of some samples."""
    # Each person gives one picture, since several in one blend would add up to a likeness of them.
    # It is a photo, or as often one of its copies.
    photos = np.flatnonzero(samples.kind == ORIGINAL)
    n_copies = np.diff(photos, append=len(samples.kind)) - 1
    order = random.permutation(len(photos))
    chosen = order[np.unique(samples.person[photos[order]], return_index=True)[1]]
    photos, n_copies = photos[chosen], n_copies[chosen]
    steps = np.ceil(random.random(len(photos)) * n_copies).astype(np.intp)
    rows = photos + steps * random.integers(2, size=len(photos))
    faces = identities(rows).astype(np.float32)

    chances = samples.confidence[rows].clip(0, CLEAREST).astype(float) ** 2
    views = samples.view[rows]
    parts = [np.isin(samples.group[rows], groups) for groups in MEMBERS]
    parts = [part & (views == FRONTAL) for part in [*parts, ~np.any(parts, axis=0)]]
    counts = *MEMBERS.values(), OTHER_MEMBERS, HALF_TURNED_MEMBERS, PROFILE_MEMBERS
    seeds = [
        random.choice(np.flatnonzero(part), count, p=_shares(chances[part]))
        for part, count in zip(
            [*parts, views == HALF_TURNED, views == PROFILE], counts, strict=True
        )
    ]
    for kind, count in KIND_MEMBERS.items():
        seeds.append(
            random.choice(np.flatnonzero(samples.kind[rows] == 1 + KINDS.index(kind)), count)
        )
    return np.vstack(
        [_blends(faces, some, random) for some in pieces(np.concatenate(seeds), MEMBERS_AT_ONCE)]
    )


def _shares(weights: Array) -> Array:
    return weights / weights.sum()


def _blends(faces: Array, seeds: Indices, random: np.random.Generator) -> Array:
    cosines = faces[seeds] @ faces.T
    cosines[np.arange(len(seeds)), seeds] = -1
    nearest = np.argpartition(-cosines, [AVERAGED, BLENDED])[:, :BLENDED]
    signs = random.permuted(np.resize([1, -1], nearest.shape), axis=1)
    weights = (np.arange(BLENDED) < AVERAGED) / AVERAGED + signs / BLENDED**0.5
    return unit_rows(np.einsum("nk,nkd->nd", weights, faces[nearest]))
