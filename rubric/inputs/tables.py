"""Reads CSV and TSV, detecting the separator and the header line."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple, TextIO

from rubric.inputs import limits
from rubric.inputs.cells import CsvRow
from rubric.inputs.columns import MAX_HEADER_ROW, column_names, count_filled, is_header, missing_column
from rubric.inputs.streams import INVALID_BYTE
from rubric.inputs.values import InputRow
from rubric.support.errors import RubricError

_SEPARATORS = ",\t;|"
_NUMBERED_ID = re.compile(r"([\w./-]{0,40}?)([0-9]{1,18})")
_MAX_HEADER_LENGTH = 100_000


class _Header(NamedTuple):
    """A line, split by one of the separators, that may be the header."""

    line_index: int
    separator: str
    cells: list[str]


class _RecordLines:
    """The lines for a CSV reader. `taken` has those of the current record."""

    def __init__(self, lines: Iterator[str]) -> None:
        self._lines = lines
        self._returned: list[str] = []
        self.taken: list[str] = []
        self.ended = False

    def __iter__(self) -> Iterator[str]:
        for line in self._lines:
            self.taken.append(line)
            yield line
            while self._returned:
                self.taken.append(self._returned.pop())
                yield self.taken[-1]
        self.ended = True

    def put_back(self) -> None:
        self._returned.append(self.taken.pop())


def read_table(
    lines: Iterable[str], required: Sequence[str], name: str, likely: Sequence[str] = ()
) -> Iterator[InputRow]:
    """Yield the rows under the header line, each as `CsvRow`.

    Args:
        lines: The lines of the file.
        required: The header is the first line with all of these columns, which take the spelling given here.
        name: The file's name, for messages.
        likely: If no column is required, the header is the first line with any of these, in folded form.
    """
    csv.field_size_limit(limits.ROW_BYTES)
    lines = iter(lines)
    head = list(islice(lines, MAX_HEADER_ROW))
    start, separator, header = _find_header(head, required, name, likely)
    names = column_names(header, required, name)
    padded = all(cell.startswith(" ") for cell in header[1:]) and len(header) > 1
    source = _RecordLines(chain(head[start + 1 :], lines))
    reader = csv.reader(source, delimiter=separator, skipinitialspace=padded, strict=True)
    line = start + 2
    while True:
        try:
            cells = next(reader, None)
            if len(source.taken) > 1 and _are_numbered_rows(source.taken, separator, len(names)):
                yield from _misquoted_rows(source.taken, line, names, separator, "it contains other rows")
                cells = []
        except csv.Error as error:
            # An open quote ends at the next one, which may well start a cell of an intact row.
            if (
                len(source.taken) > 1
                and not source.ended
                and len(_cells(source.taken[-1], separator)) >= len(names)
            ):
                source.put_back()
            yield from _misquoted_rows(source.taken, line, names, separator, str(error))
        else:
            if cells is None:
                return
            if any(cell.strip() for cell in cells) and cells not in (header, ["```"]):
                yield _row(line, names, cells, separator)
        line += len(source.taken)
        source.taken.clear()


def _are_numbered_rows(lines: list[str], separator: str, width: int) -> bool:
    """Return whether each line is a row whose id follows the one before, as `t8` follows `t7`.

    Two stray quotes make a valid cell of the rows between them, and only this tells it from text.
    """
    ids = []
    for offset, text in enumerate(lines):
        numbered = _NUMBERED_ID.fullmatch(text.partition(separator)[0])
        if not numbered or text.count(separator) < width - 1:
            return False
        ids.append((numbered[1], int(numbered[2]) - offset))
    return len(set(ids)) == 1


def _misquoted_rows(
    taken: list[str], line: int, names: list[str], separator: str, cause: str
) -> Iterator[InputRow]:
    """Yield a damaged row for a record with a bad quote, and one for each row that the quote may hide."""
    extent = f"; it runs to line {line + len(taken) - 1}" * (len(taken) > 1)
    for offset, text in enumerate(taken):
        row = _row(line + offset, names, (cells := _cells(text, separator)), separator)
        if not offset:
            yield InputRow(line, row.value, f"a quote is not closed or is out of place ({cause}){extent}")
        elif len(cells) >= len(names) and any(cells):
            yield InputRow(row.line, row.value, f"the row is inside a quote that opens on line {line}")


def lines_of(text: str) -> Iterator[str]:
    """Iterate over lines. Unlike `splitlines()`, this does not split at U+2028."""
    return io.StringIO(text)


def bounded_lines(stream: TextIO, name: str) -> Iterator[str]:
    """Yield the lines of a stream. Raises `RubricError` for one that exceeds the limit for a row."""
    while line := stream.readline(limits.ROW_BYTES + 1):
        if len(line) > limits.ROW_BYTES:
            raise RubricError(f"a line of `{name}` is {limits.too_large()}")
        yield line


def _row(line: int, names: list[str], cells: list[str], separator: str) -> InputRow:
    value = CsvRow((name, cell) for name, cell in zip(names, cells + [""] * len(names), strict=False) if name)
    value.separator = separator
    if any(cell.strip() for cell in cells[len(names) :]):
        problem = f"{len(cells)} cells under {len(names)} headers; quote any cell that contains {separator!r}"
        return InputRow(line, value, problem)
    if any(INVALID_BYTE.search(cell) for cell in cells if not cell.isascii()):
        return InputRow(line, {}, "not valid UTF-8; save the file as UTF-8")
    return InputRow(line, value)


def _find_header(head: list[str], required: Sequence[str], name: str, likely: Sequence[str]) -> _Header:
    candidates = [
        _Header(index, separator, cells)
        for index, line in enumerate(head)
        if len(line) < _MAX_HEADER_LENGTH and not re.fullmatch(r'"?sep=."?\s*', line)
        for separator in _SEPARATORS
        if any(cells := _cells(line, separator))
    ]
    if not candidates:
        raise RubricError(f"`{name}` has no header line")

    def widest(line_index: int, among: list[_Header]) -> _Header:
        on_line = (found for found in among if found.line_index == line_index)
        return max(on_line, key=lambda found: count_filled(found.cells))

    if matching := [found for found in candidates if is_header(found.cells, required, likely)]:
        return widest(matching[0].line_index, matching)
    first = next((found for found in candidates if count_filled(found.cells) > 1), candidates[0])
    best = widest(first.line_index, candidates)
    if required:
        raise missing_column([found.cells for found in (best, *candidates)], required, name)
    return best


def _cells(line: str, separator: str) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=separator), [])
    except csv.Error:
        return []
    return [re.sub(r'^( +)"(.*)"$', r"\1\2", cell) for cell in cells]
