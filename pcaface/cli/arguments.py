"""The commands, their options and their help."""

import re
from argparse import (
    ArgumentParser,
    ArgumentTypeError,
    BooleanOptionalAction,
    Namespace,
    RawDescriptionHelpFormatter,
)
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from pcaface._text import printable
from pcaface._version import __version__
from pcaface.cli import demo, find, people, reconstruct, reports, sorting, training
from pcaface.cli.output import Report
from pcaface.detection.search import SMALLEST_MIN_SIZE
from pcaface.recognition.classic.linear import METRICS

SOURCE_HELP = "a folder per person, a flat folder, or a CSV list of path;label"
EPILOG = """\
example:
  pcaface sort photos/ -o faces/
  pcaface train faces/ -o model.npz
  pcaface identify model.npz visitor.jpg

Images may be whole photos or cropped faces. "pcaface COMMAND --help" lists the options.

exit codes:
  0 done, whatever the verdicts   1 failed   2 wrong usage   130 interrupted   141 pipe closed"""


class Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"pcaface: error: {printable(message)} (see {self.prog} --help)\n")


def make_parser() -> ArgumentParser:
    parser = Parser(
        prog="pcaface",
        description="Recognise faces with eigenfaces and related subspace methods.",
        epilog=EPILOG,
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"pcaface {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(run: Callable[[Namespace], Report], summary: str, example: str) -> ArgumentParser:
        sub = commands.add_parser(
            run.__name__,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.",
            epilog=f"example:\n  pcaface {run.__name__} {example}",
            formatter_class=RawDescriptionHelpFormatter,
        )
        sub.set_defaults(run=run, format="table")
        styles = sub.add_mutually_exclusive_group()
        for style in "json", "csv":
            text = f"print {style.upper()} instead of a table"
            styles.add_argument(
                f"--{style}", dest="format", action="store_const", const=style, help=text
            )
        return sub

    _find(command(find.find, "find the faces in photos", "party.jpg --crops faces/ --plot a.png"))
    _sort(command(sorting.sort, "copy photos into a folder for each person", "photos/ -o people/"))
    _train(command(training.train, "learn a model from labelled faces", "faces/ -o model.npz"))
    _identify(command(people.identify, "say who each image shows", "model.npz visitors/ --csv"))
    _enroll(command(people.enroll, "add faces to a model", "model.npz ada/*.jpg --label Ada"))
    _remove(command(people.remove, "remove people from a model", "model.npz Ada"))
    _discard(command(people.discard, "remove single faces from a model", "model.npz 17"))
    _evaluate(command(reports.evaluate, "measure accuracy on unseen images", "faces/ --plot a.png"))
    _reconstruct(
        command(
            reconstruct.reconstruct,
            "rebuild a face component by component",
            "faces/ visitor.jpg -o steps.gif",
        )
    )
    _info(command(reports.info, "describe a model, or this installation", "model.npz"))
    _demo(command(demo.demo, "show eigenfaces at work, on your faces or drawn ones", "faces/"))
    return parser


# fmt: off
def _find(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("images", metavar="IMAGE", type=Path, nargs="+", help="image files, folders or CSV lists")
    _min_size_option(parser)
    add("--crops", metavar="FOLDER", type=Path, help="write each face there, aligned")
    add("--size", metavar="HxW", type=_size, help="the size of those crops (default: 64x64)")
    add("--plot", metavar="PNG", type=Path, help="draw the boxes on the first 16 photos")


def _sort(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("images", metavar="PHOTOS", type=Path, nargs="+", help="image files, folders or CSV lists")
    add("-o", "--output", metavar="FOLDER", type=Path, required=True,
        help="where the people's folders go; those already there are added to")
    add("--model", metavar="MODEL", type=Path, help="name the folders of the people that it knows")


def _train(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="SOURCE", type=Path, help=SOURCE_HELP)
    add("-o", "--output", metavar="MODEL", type=Path, default=Path("model.npz"),
        help="the file to write (default: model.npz)")
    add("--force", action="store_true",
        help="replace an existing model even if people, images or strangers in it are lost")
    add("--strangers", metavar="PATH", type=Path,
        help="faces of other people, to set the threshold from")
    _reading_options(parser)
    remark = "Over an existing model, its own settings take the place of the defaults."
    _method_options(parser, list(training.METHODS), remark)


def _identify(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", type=Path, help="a file written by train")
    add("images", metavar="IMAGE", type=Path, nargs="+",
        help="image files, folders or CSV lists")
    add("--all", action="store_true", help="give a row for every face, not just each main one")
    add("--plot", metavar="PNG", type=Path, help="draw the names on the first 16 photos")
    add("--top", metavar="N", type=_positive, default=1,
        help="list the N nearest people (default: 1)")
    _min_size_option(parser, "with --all, ")
    add("--false-accept-rate", metavar="RATE", type=float,
        help="the share of strangers that may be named, this time only (default: the model's)")


def _enroll(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", type=Path, help="the model to change")
    add("images", metavar="IMAGE", type=Path, nargs="+",
        help="one person's image files or folders; without --label, a SOURCE as for train")
    naming = parser.add_mutually_exclusive_group()
    naming.add_argument("--label", metavar="NAME", help="who all the images show")
    _label_options(naming)


def _remove(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", type=Path, help="the model to change")
    parser.add_argument("labels", metavar="NAME", nargs="+", help="labels, as info lists them")


def _discard(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", type=Path, help="the model to change")
    add("numbers", metavar="NUMBER", type=int, nargs="+", help="as info --plot shows them")


def _evaluate(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="SOURCE", type=Path, help=SOURCE_HELP)
    add("--split", choices=["kfold", "fixed", "random", "leave-one-out"], default="kfold",
        help="how to divide each person's images (default: kfold)")
    add("--folds", metavar="N", type=_positive, help="for kfold (default: 5)")
    add("--train-size", metavar="N", type=_number,
        help="for fixed and random: images of each person, or a fraction (default: 0.5)")
    add("--repeats", metavar="N", type=_positive, help="for random (default: 10)")
    add("--seed", metavar="N", type=int, default=0, help="for the random choices (default: 0)")
    add("--stranger-people", metavar="N", type=int, default=0,
        help="leave N people out of training, to measure how many strangers are named")
    add("--non-faces", metavar="PATH", type=Path, help="pictures that should be called not_face")
    add("--sweep-components", metavar="K,K", type=_integers,
        help="for eigenfaces and fisherfaces: also try these numbers of components")
    add("--sweep-levels", metavar="L,L", type=_integers, help="and these wavelet levels")
    add("--plot", metavar="PNG", type=Path, help="draw the CMC and ROC curves, and any sweep")
    _reading_options(parser)
    _method_options(parser, [name for name in training.METHODS if name != "pca"])


def _reconstruct(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="MODEL|SOURCE", type=Path,
        help="an eigenfaces or pca model, or a folder or list of faces to find eigenfaces in")
    add("image", metavar="IMAGE", type=Path, help="the face to rebuild, or a photo of it")
    add("-o", "--output", metavar="FILE", type=Path, default=Path("reconstruction.png"),
        help="a .png strip or an animated .gif (default: reconstruction.png)")
    counts = parser.add_mutually_exclusive_group()
    counts.add_argument("-k", "--components", metavar="K", type=_positive,
        help=f"stop at K (default: all in a strip, {reconstruct.GIF_COMPONENTS} in a GIF)")
    counts.add_argument("--steps", metavar="K,K", type=_integers, help="show just these counts")
    _size_option(parser)


def _info(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", type=Path, nargs="?", help="omit it to describe the installation")
    add("--plot", metavar="PNG", type=Path,
        help="draw the enrolled faces with their numbers, the thresholds and any eigenfaces")


def _demo(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="SOURCE", type=Path, nargs="?",
        help=f"{SOURCE_HELP} (default: synthetic faces)")
    add("-o", "--output", metavar="PNG", type=Path,
        help="the picture to write (default: pcaface-demo.png)")
    _reading_options(parser)


def _method_options(parser: ArgumentParser, methods: list[str], remark: str | None = None) -> None:
    """Each option is stored under the name of the constructor's parameter."""
    add = parser.add_argument_group("method", remark).add_argument
    add("--method", choices=methods,
        help="two-band is FaceRecognizer, the most accurate (default: two-band)")
    add("--find-faces", action=BooleanOptionalAction,
        help="for two-band: compare the faces (the default), or else the whole pictures")
    add("--false-accept-rate", metavar="RATE", type=float,
        help="the share of strangers that may be named (default: 0.01)")
    add("--threshold", metavar="D", type=float, help="set the recognition threshold by hand")
    add("--face-threshold", metavar="D", type=float, help="set the face threshold by hand")
    add = parser.add_argument_group("the other methods").add_argument
    add("-k", "--components", dest="n_components", metavar="K", type=_number,
        help="how many, or a fraction of the variance (default: all)")
    add("--wavelet", metavar="NAME",
        help="not for pca: work on the LL band of this wavelet, such as haar")
    add("--level", metavar="L", type=int, help="the level of that band (default: 1)")
    add("--metric", choices=METRICS,
        help="not for pca: the distance between two faces' coefficients (default: euclidean)")
    add("--skip", metavar="N", type=int, help="for eigenfaces: leave out the first N (default: 0)")
    add("--svd-solver", choices=["auto", "jacobi", "full"],
        help="not for fisherfaces: jacobi is plain rotations, and full is as accurate as an SVD "
        "(default: auto)")
# fmt: on


def _reading_options(parser: ArgumentParser) -> None:
    _size_option(parser)
    text = "cut out each main face, for the classic methods (default: if the images are photos)"
    parser.add_argument("--crop", action=BooleanOptionalAction, help=text)
    _label_options(parser)


def _min_size_option(parser: ArgumentParser, condition: str = "") -> None:
    text = f"{condition}the smallest face to look for (default: 24, or more in a large photo)"
    parser.add_argument("--min-size", metavar="PIXELS", type=_min_size, help=text)


def _size_option(parser: ArgumentParser) -> None:
    text = "resize every image to this height x width, such as 112x92"
    parser.add_argument("--size", metavar="HxW", type=_size, help=text)


def _label_options(parser: Any) -> None:
    text = r"take each label from its path, such as 'subject\d+' or '(.+)_\d+'"
    parser.add_argument("--label-pattern", metavar="REGEX", help=text)
    text = "the heading of a list's label column, or its number from 1"
    parser.add_argument("--label-column", metavar="COLUMN", help=text)


def _size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)[xX,](\d+)", text)
    if not match:
        raise ArgumentTypeError(f"expected height x width, such as 112x92, not {text!r}")
    return _positive(match[1]), _positive(match[2])


def _min_size(text: str) -> int:
    if _positive(text) < SMALLEST_MIN_SIZE:
        raise ArgumentTypeError(f"expected at least {SMALLEST_MIN_SIZE} pixels, not {text}")
    return int(text)


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"expected a positive whole number, not {text!r}")
    return int(text)


def _number(text: str) -> float:
    """A count stays an integer, since 1 and 1.0 mean different things."""
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        raise ArgumentTypeError(f"expected a count or a fraction, not {text!r}") from None


def _integers(text: str) -> list[int]:
    parts = text.split(",")
    if not all(part.strip().isdecimal() for part in parts):
        raise ArgumentTypeError(f"expected whole numbers such as 10,20,40, not {text!r}")
    return [int(part) for part in parts]
