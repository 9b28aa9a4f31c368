"""The folder that ``pcaface sort`` fills. Its files are the only record: users may edit it."""

import re
import shutil
from collections import defaultdict
from itertools import count
from pathlib import Path

from pcaface._arrays import Array
from pcaface._files import replacing
from pcaface.cli import files
from pcaface.images.folders import OWN_FOLDER, is_hidden, walk
from pcaface.images.formats import is_image

NO_FACE, SEEN_ONCE, SHEETS = (f"{OWN_FOLDER}/{n}" for n in ("no-face", "seen-once", "sheets"))
LONGEST_STEM, LONGEST_SUFFIX = 200, 10  # which leaves room for a number in a name of 255 bytes
# What some file system would refuse in a name, or drop from it
_UNFIT = re.compile(r'[\x00-\x1f\x7f<>:"/\\|?*%\ud800-\udfff]|^ |[. ]$')
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)


def folder_name(label: object) -> str:
    """The label itself, but for characters that are spelt as in a URL."""

    def spelt(text: str) -> str:
        return "".join(f"%{byte:02X}" for byte in text.encode(errors="surrogatepass"))

    name = _UNFIT.sub(lambda match: spelt(match[0]), str(label)) or "%00"
    return spelt(name[0]) + name[1:] if is_hidden(name) or _DEVICE.match(name) else name


class SortedFolder:
    """A photo is known by its contents, whatever it and its folder are called by now."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.photos: dict[str, list[Path]] = {}
        self.holders: dict[str, set[str]] = defaultdict(set)  # the folders that have each digest
        inner = sorted(path.name for path in root.glob("*") if path.is_dir())
        self.people = [name for name in inner if not is_hidden(name)]
        for name in [*self.people, NO_FACE, SEEN_ONCE]:
            found = walk(root / name) if (root / name).is_dir() else ()
            self.photos[name] = [p for p in found if not is_hidden(p.name) and is_image(p)]
            for path in self.photos[name]:
                self.holders[files.digest(path)].add(name)
        self._numbers = count(1)

    def folder_of(self, label: object) -> str:
        return str(label) if str(label) in self.people else folder_name(label)

    def new_person(self, reserved: set[str]) -> str:
        """A name that no folder has. Nor has any sheet, which stays when a folder is renamed."""
        for name in (f"person-{number:03}" for number in self._numbers):
            paths = self.root / name, self.root / SHEETS / f"{name}.png"
            if name not in reserved and not any(path.exists() for path in paths):
                break
        return name

    def add(self, photo: Path, digest: str, folder: str) -> Path | None:
        """The copy, or None if that folder has this photo already."""
        if folder in self.holders[digest]:
            return None
        stem = photo.stem.lstrip(".").encode(errors="ignore")[:LONGEST_STEM].decode(errors="ignore")
        target = self._free_path(folder, (stem or "photo") + photo.suffix[:LONGEST_SUFFIX])
        # Under a hidden name at first, so that an interruption leaves no half of a photo.
        draft = target.with_name(f".{digest}.part")
        try:
            shutil.copy2(photo, draft)
            draft.rename(target)
        finally:
            draft.unlink(missing_ok=True)
        self.holders[digest].add(folder)
        return target

    def add_sheet(self, folder: str, pixels: Array) -> None:
        with replacing(self._free_path(SHEETS, f"{Path(folder).name}.png")) as file:
            files.write_picture(pixels, file)

    def _free_path(self, folder: str, name: str) -> Path:
        (self.root / folder).mkdir(parents=True, exist_ok=True)
        first = self.root / folder / name
        paths = (first.with_stem(f"{first.stem}~{n}") if n > 1 else first for n in count(1))
        return next(path for path in paths if not path.exists(follow_symlinks=False))
