"""Notice file names that number or describe several shots of each person."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from pcaface.images.formats import without_image_suffix

# Each pattern comes with the share of the files that must have company under it. One repeat shows
# that shots are numbered, but different people often have a word of their names in common.
_PATTERNS = {
    r"^\D*\d+": 0,  # User.1.5.jpg, s1_2.pgm, subject01.happy
    r"^(\D+?)[ ._(-]*(?:\d|\.\w+$)": 0,  # ada_03.png, Ada King (2).jpg, perhaps beside ada.png
    r"(.+)[ ._-]\d+": 0,  # cam1_ada_03.png
    r"(.+)[ ._-].+\.": 1 / 2,  # ada_king_smiling.jpg
    r"^[^ ._-]+": 1 / 2,  # ada.glasses, ada_on_the_beach.jpg
    r"^\d+[ ._-]*(\D.*)\.": 1 / 2,  # 03_ada.png
}


def shot_patterns(names: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    """Each label pattern that groups these files into people in a new way, with its labels.

    FERET-001.tif, FERET-002.tif and so on have none, as they would all be one person.
    """
    files = len(set(map(without_image_suffix, names)))
    seen = []
    for pattern, share in _PATTERNS.items():
        matches = [re.search(pattern, name) for name in names]
        labels = [match[match.lastindex or 0] for match in matches if match]
        shots = Counter(labels)
        in_company = sum(count for count in shots.values() if count > 1)
        if len(labels) == len(names) and 1 < len(shots) < files and in_company > share * files:
            numbers = {label: number for number, label in enumerate(shots)}
            if (grouping := [numbers[label] for label in labels]) not in seen:
                seen.append(grouping)
                yield pattern, labels
