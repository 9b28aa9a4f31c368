"""Studios: people of one group, all photographed by one camera. Galleries are drawn from them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pcaface._arrays import Array, Indices
from pcaface.recognition import face_space
from pcaface.recognition.encoding import is_face, joined, set_encodings
from pcaface.recognition.labels import person_means
from training.cameras import KINDS, Camera, any_camera
from training.parallel import in_processes
from training.portraits import Portrait
from training.samples import main_face, main_points

ORDINARY = "as taken", "poor"
# The cameras for a group that has several photos of its people, and for one that has not
FOR_ALBUMS = ["as taken", *["poor"] * 12, *["harsh"] * 3, *["covered"] * 4, "tight"]
FOR_SINGLES = ["as taken", "poor", "poor", "harsh"]
ALBUM_GROUPS = "LFW men", "LFW women", "CFP"
FEWEST_PHOTOS, MOST_PHOTOS = 4, 6  # of each person in an album
PEOPLE, SINGLES = 50, 200  # in a studio
FEWEST_FACES = 40
OWN_VARIATION, SHARED_VARIATION = (0.3, 0.7), (0, 0.3)  # in a sitting, of that between photos


class Studio(NamedTuple):
    group: str
    kind: str
    faces: Array
    people: Indices

    @property
    def has_albums(self) -> bool:
        """Whether it has several photos of its people."""
        return bool(self.people.max() + 1 < len(self.people))


def photograph_studios(portraits: Sequence[Portrait]) -> list[Studio]:
    """Their faces are not yet encoded."""
    groups: dict[str, dict[str, list[Portrait]]] = defaultdict(lambda: defaultdict(list))
    for portrait in portraits:
        groups[portrait.group][portrait.person].append(portrait)
    plans = [
        (group, kind, list(people.values()))
        for group, people in groups.items()
        for kind in (FOR_ALBUMS if group in ALBUM_GROUPS else FOR_SINGLES)
    ]
    studios = in_processes(_photograph, enumerate(plans))
    return [studio for studio in studios if len(studio.faces) >= FEWEST_FACES]


def as_sitting(studio: Studio, random: np.random.Generator) -> Studio:
    """As if each person's photos had been taken in one session, as in a laboratory or at a door.

    No training set has such photos, so they are made from the encodings. Each moves towards its
    person's mean, and all share a little of one photo's pose and light.
    """
    own, shared = random.uniform(*OWN_VARIATION), random.uniform(*SHARED_VARIATION)
    faces, example, moved = studio.faces.copy(), random.integers(len(studio.faces)), []
    for name in "identity", "conditions":
        means = person_means(faces[name], studio.people)[studio.people]
        deviations = faces[name] - means
        moved.append(means + own * deviations + shared * deviations[example])
    set_encodings(faces, slice(None), face_space.bundled().encodings(*moved, faces["length"]))
    return studio._replace(kind="sitting", faces=faces)


def _photograph(numbered: tuple[int, tuple[str, str, list[list[Portrait]]]]) -> Studio:
    seed, (group, kind, albums) = numbered
    random = np.random.default_rng([1, seed])
    if group.startswith("FairFace"):
        count = SINGLES
    else:
        count, albums = PEOPLE, [album for album in albums if len(album) >= FEWEST_PHOTOS]
    camera, faces, people = _camera(kind, random), [], []
    for person in random.permutation(len(albums))[:count]:
        for shot in random.permutation(len(albums[person]))[:MOST_PHOTOS]:
            photo = albums[person][shot].load()
            if camera and (points := main_points(photo)) is not None:
                photo = camera.photograph(photo, points, random)
            if is_face(face := main_face(photo)):
                faces.append(face)
                people.append(person)
    return Studio(group, kind, joined(faces), np.unique(people, return_inverse=True)[1])


def _camera(kind: str, random: np.random.Generator) -> Camera | None:
    if kind == "tight":
        return Camera(reach=0.45, grain=1).under_lamps(random, 12)
    if kind == "harsh":
        return any_camera(kind, random).under_lamps(random, random.choice([1, 4, 16]))
    return any_camera(kind, random) if kind in KINDS else None
