"""Users' text made fit to display."""

import re

# Control codes, which a terminal obeys; line separators and direction overrides, which rearrange
# the text around them; and the surrogates that stand for undecodable bytes in a file name.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    r"""Spell out what would not show as itself.

    >>> print(printable("José\n\x1b[2J"))
    José\n\x1b[2J
    """
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)
