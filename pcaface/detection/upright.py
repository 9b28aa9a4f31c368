"""Which way up a Pillow image is, where its tag cannot be trusted."""

from typing import Any

from pcaface._pillow import is_pillow_image, pending_turn
from pcaface.detection.main_faces import upright_subjects
from pcaface.images.pictures import as_grey


def without_stale_tag(picture: Any) -> Any:
    """A copy keeps its file's orientation tag, even if the user has already turned it upright.

    So the tag is dropped if the copy shows a surer face without it. Any other picture is returned.
    """
    is_copy = is_pillow_image(picture) and picture.format is None
    if not (is_copy and (pending_turn(picture) or "").startswith("ROTATE")):
        return picture
    untagged = picture.copy()
    untagged.info = {name: value for name, value in picture.info.items() if name == "transparency"}
    return max(picture, untagged, key=_surest_face)


def _surest_face(picture: Any) -> float:
    faces, _ = upright_subjects(as_grey(picture)[None], 0, rivals=False)
    return float(faces.scores.max(initial=0))
