"""Makes text from users safe to display."""

import re
import unicodedata

from rubric.support.redaction import redact

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Redact credentials, and escape control characters other than line breaks and tabs."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], redact(text))


def one_line(text: str, limit: int = 100) -> str:
    """Collapse whitespace and truncate to `limit`. Redacts first, as a truncated key is not recognisable."""
    text = " ".join(redact(text[: limit * 20]).split())
    return printable(text if len(text) <= limit else text[: limit - 1] + "…")


def escaped(text: str) -> str:
    """The whole text as one printable line. Commands accept an id or a name in this form too."""
    return printable(text).replace("\n", "\\n").replace("\t", "\\t")


def width(text: str) -> int:
    """Return the number of terminal columns that the text takes."""
    if text.isascii():
        return len(text)
    return sum(
        0 if unicodedata.combining(char) else 1 + (unicodedata.east_asian_width(char) in "WF")
        for char in text
    )


def spreadsheet_cell(text: str) -> str:
    """Return printable text, escaped so that a spreadsheet does not run it as a formula."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith("\t") else text


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
