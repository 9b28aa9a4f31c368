"""The ``pcaface`` command. Needs the extra ``cli``.

`arguments` parses, each command returns a `Report`, and `output` prints it.
"""

import io
import os
import sys
import warnings
from collections.abc import Sequence

from pcaface._extras import require
from pcaface.cli import output
from pcaface.cli.arguments import make_parser

__all__ = ["main"]

FAILED = 1  # argparse itself exits with 2
INTERRUPTED, PIPE_CLOSED = 130, 141  # what a shell reports for SIGINT and SIGPIPE


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command.

    Parameters
    ----------
    argv : sequence of str, optional
        The arguments after ``pcaface``. By default, those of this program.

    Returns
    -------
    int
        The exit code: 0 done, 1 failed, 130 interrupted, 141 the output's pipe was closed.

    Raises
    ------
    SystemExit
        With code 2 for wrong usage, and with 0 after ``--help`` or ``--version``.
    """
    options = make_parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        encoding = None if options.format == "table" else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        for module in "rich", "PIL":  # say so now, not after the work is done
            require(module, "cli")
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: output.note(f"warning: {message}")
            report = options.run(options)
            output.print_report(report, options.format)
    except KeyboardInterrupt:
        output.note("interrupted")
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes at exit
        return PIPE_CLOSED
    except (ArithmeticError, ImportError, MemoryError, OSError, ValueError) as error:
        output.note(f"error: {output.describe_error(error)}")
        return FAILED
    for message in report.errors:
        output.note(f"error: {message}")
    return FAILED if report.errors else 0
