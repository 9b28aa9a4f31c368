"""``pcaface find``."""

from argparse import Namespace
from collections import Counter
from itertools import count
from pathlib import Path

from pcaface import plot
from pcaface._tasks import singly
from pcaface._text import some_of
from pcaface.cli import files
from pcaface.cli.output import Record, Report, note
from pcaface.detection import find_faces
from pcaface.detection.faces import CROP_SIDE

BOX = ("x", "y", "width", "height")
EYES = ("eye1_x", "eye1_y", "eye2_x", "eye2_y")


def find(options: Namespace) -> Report:
    if options.size and not options.crops:
        raise ValueError("--size is the size of the crops, and needs --crops FOLDER")
    files.check_picture_path(options.plot)
    paths = files.image_paths(options.images)
    stems = _distinct_stems(paths, options.crops) if options.crops else {}
    if options.crops:
        options.crops.mkdir(parents=True, exist_ok=True)

    def rows_of(path: Path) -> list[Record]:
        rows: list[Record] = []
        source = files.digest(path) if options.crops else ""
        for number, face in enumerate(find_faces(path, min_size=options.min_size), 1):
            row: Record = {
                "path": str(path),
                "face": number,
                **dict(zip(BOX, face.box, strict=True)),
            }
            row |= dict(zip(EYES, face.eyes.round().astype(int).ravel().tolist(), strict=True))
            row["score"] = face.score
            if options.crops:
                row["crop"] = str(target := options.crops / f"{stems[path]}-{number}.png")
                files.save_picture(face.crop(options.size or CROP_SIDE), target, source)
            rows.append(row)
        return rows

    results = files.each(paths, files.explaining(singly(rows_of)), "Finding faces")
    readable = {p: r for p, r in zip(paths, results, strict=True) if not isinstance(r, str)}
    if empty := [path for path, rows in readable.items() if not rows]:
        note(f"no face in {some_of(empty)}")
    if options.plot:
        files.draw_photos(
            list(readable),
            lambda path, place: plot.faces(
                path, find_faces(path, min_size=options.min_size), figure=place
            ),
            options.plot,
        )
    rows = [row for rows in readable.values() for row in rows]
    facts = {"images": len(readable), "found": len(rows)}
    columns = ["path", "face", *BOX, *EYES, "score", *(["crop"] if options.crops else [])]
    errors = [result for result in results if isinstance(result, str)]
    return Report(facts, "faces", rows, errors=errors, columns=columns)


def _distinct_stems(paths: list[Path], crops: Path) -> dict[Path, str]:
    """What to call each photo's crops. Photos of one name, in any case, get a number as well."""
    counts = Counter(path.stem.casefold() for path in paths)
    stems, taken = {}, set()
    for place, path in enumerate(paths, 1):
        first = path.stem if counts[path.stem.casefold()] == 1 else f"{path.stem}~{place}"
        names = (f"{first}~{number}" if number > 1 else first for number in count(1))
        free = (name for name in names if name.casefold() not in taken)
        stems[path] = next(n for n in free if not _is_of_another(crops / f"{n}-1.png", path))
        taken.add(stems[path].casefold())
    return stems


def _is_of_another(crop: Path, photo: Path) -> bool:
    """Whether an earlier command cut this crop from some other photo."""
    notes = files.picture_notes(crop)
    is_ours = notes.get("comment") in files.MARKS
    return is_ours and not (photo.is_file() and notes.get("source") == files.digest(photo))
