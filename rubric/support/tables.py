"""Laying out plain-text tables in aligned columns."""

import re
from collections.abc import Iterable, Sequence

from rubric.support.display import one_line, width

COLUMN_GAP = "  "
_NUMBER = re.compile(r"[-+]?[\d.,–]+(e[-+]?\d+)?%?|-?")


def table(header: Sequence[str], rows: Sequence[Sequence[object]], limit: int = 70) -> str:
    """Return a table as text that is safe to print. Columns that hold only numbers are right-aligned.

    Args:
        header: The column titles.
        rows: One value for each column in each row.
        limit: Cells are truncated to this many characters.
    """
    texts = [[one_line(str(cell), limit) for cell in row] for row in [header, *rows]]
    widths = column_widths(texts)
    right_aligned = [all(map(_NUMBER.fullmatch, column[1:])) for column in zip(*texts, strict=True)]
    return "\n".join(join_cells(pad_cells(row, widths, right_aligned)) for row in texts)


def column_widths(rows: Iterable[Sequence[str]]) -> list[int]:
    """Return the display width of the widest cell in each column."""
    return [max(map(width, column)) for column in zip(*rows, strict=True)]


def pad_cells(cells: Sequence[str], widths: Sequence[int], right_aligned: Sequence[bool]) -> list[str]:
    """Pad each cell of a row to its column's width. Add colour codes afterwards, as they take no width."""
    padded = []
    for text, column_width, right in zip(cells, widths, right_aligned, strict=True):
        padding = " " * (column_width - width(text))
        padded.append(padding + text if right else text + padding)
    return padded


def join_cells(cells: Iterable[str]) -> str:
    """Join padded cells into a line with no trailing spaces."""
    return COLUMN_GAP.join(cells).rstrip()
