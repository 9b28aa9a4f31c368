"""Results as a table, JSON or CSV on standard output; notes and progress on standard error."""

import csv
import errno
import json
import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from pcaface._extras import require
from pcaface._text import printable
from pcaface.recognition.notices import TooFewFacesError

Record = dict[str, Any]

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")  # what a spreadsheet would evaluate


class Share(float):
    """A fraction: a percentage in a table, and a plain number for programs."""


@dataclass
class Report:
    """What a command has to say: named facts, and perhaps one table."""

    facts: Record
    table_name: str = ""
    rows: list[Record] = field(default_factory=list)
    details: Record = field(default_factory=dict)  # too long to read, so in JSON only
    errors: list[str] = field(default_factory=list)  # what failed without stopping the command
    columns: list[str] = field(default_factory=list)  # of a table that may have no rows


def print_report(report: Report, style: str) -> None:
    try:
        {"table": _print_table, "json": _print_json, "csv": _print_csv}[style](report)
        sys.stdout.flush()
    except OSError as error:
        if sys.platform == "win32" and error.errno == errno.EINVAL:  # its word for a closed pipe
            raise BrokenPipeError from error
        raise


def note(message: str) -> None:
    """One line on standard error."""
    print(f"pcaface: {printable(message)}", file=sys.stderr)


def describe_error(error: Exception) -> str:
    if isinstance(error, TooFewFacesError):
        return error.advising("give --no-find-faces")
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error) or type(error).__name__


@contextmanager
def progress(description: str) -> Iterator[Callable[[int, int], None]]:
    """A ``callback(done, total)`` that moves a bar on a terminal. Until called, the bar pulses."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    console = require("rich.console", "cli").Console(stderr=True)
    with require("rich.progress", "cli").Progress(console=console, transient=True) as bars:
        task = bars.add_task(description, total=None)
        yield lambda done, total: bars.update(task, completed=done, total=total)


def _print_json(report: Report) -> None:
    table = {report.table_name: report.rows} if report.table_name else {}
    document = _finite({**report.facts, **table, **report.details})
    print(json.dumps(document, indent=2, ensure_ascii=False))


def _finite(value: Any) -> Any:
    """JSON has no infinity, so a threshold without a limit becomes null."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _print_csv(report: Report) -> None:
    rows = report.rows if report.rows or report.columns else [report.facts]
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(report.columns or rows[0])
    writer.writerows([_csv_cell(value) for value in row.values()] for row in rows)


def _csv_cell(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return ("'" if value.lstrip(" ").startswith(FORMULA_STARTS) else "") + printable(value)


def _print_table(report: Report) -> None:
    """Lines are never wrapped or cut, so paths stay whole and grep finds a row."""
    facts = [[_heading(name), _cell(value)] for name, value in report.facts.items()]
    _print_columns(facts, [False, False])
    if report.rows:
        names = list(report.rows[0])
        numeric = [any(isinstance(row[name], int | float) for row in report.rows) for name in names]
        cells = [[_cell(value) for value in row.values()] for row in report.rows]
        print()
        _print_columns([[_heading(name) for name in names], *cells], numeric, ruled=True)


def _print_columns(rows: list[list[str]], to_right: list[bool], *, ruled: bool = False) -> None:
    width_of = require("rich.cells", "cli").cell_len  # a Chinese character fills two cells
    widths = [max(map(width_of, column)) for column in zip(*rows, strict=True)]
    if ruled:
        rows.insert(1, ["-" * width for width in widths])
    for row in rows:
        padded = []
        for cell, width, right in zip(row, widths, to_right, strict=True):
            padding = " " * (width - width_of(cell))
            padded.append(padding + cell if right else cell + padding)
        print("  ".join(padded).rstrip())


def _heading(name: str) -> str:
    return name.replace("_", " ")


def _cell(value: Any) -> str:
    if value is None:
        return "-"
    if isinstance(value, Share):
        return f"{value:.1%}"
    if isinstance(value, float):
        return f"{value:.3f}" if value < 100 else f"{value:.0f}"
    return printable(str(value))
