"""Renders a document as text for a terminal."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from rubric.reports.document import (
    COMMAND_OPTIONS,
    Column,
    Plot,
    ReportDocument,
    ReportFinding,
    Table,
    TableRow,
    more_rows_note,
)
from rubric.support.display import one_line, printable, width
from rubric.support.tables import COLUMN_GAP, column_widths, join_cells, pad_cells

_BOLD, _DIM, _STRIKETHROUGH, _YELLOW = "1", "2", "9", "33"
_TO_ASCII = str.maketrans("─━●·•–“”…\xa0", '-=o.*-""~ ')
_BETWEEN_WORDS = re.compile(r"(?<!`--table) ")
_PLOT_WIDTH = 21
_MAX_LABEL_LENGTH = 60


@dataclass(frozen=True)
class TerminalRenderer:
    columns: int = 140
    colour: bool = False
    show_all: bool = False
    """Show every table, column and row."""
    ascii_only: bool = False
    """Replace the layout's own symbols, for a terminal that does not use UTF-8."""

    def render(self, document: ReportDocument) -> str:
        document = document if self.show_all else document.abridged(COMMAND_OPTIONS)
        blocks = [[self._styled(one_line(document.title), _BOLD), *self._wrapped(document.summary)]]
        blocks.append([line for finding in document.findings for line in self._finding(finding)])
        for section in document.sections:
            heading = f"── {section.title} ".ljust(min(self.columns, 100), "─")
            blocks.append([self._styled(heading, _BOLD)] if section.title else [])
            blocks += [list(self._table(table)) for table in section.tables]
        blocks.append([self._styled(line, _DIM) for line in self._wrapped(document.footer)])
        output = "\n\n".join(text for block in blocks if (text := "\n".join(block).strip("\n")))
        return output.translate(_TO_ASCII) if self.ascii_only else output

    def _styled(self, text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if self.colour and text else text

    def _wrapped(self, text: str, prefix: str = "") -> list[str]:
        lines: list[str] = []
        for word in _BETWEEN_WORDS.split(printable(text)) if text else []:
            if lines and width(lines[-1]) + 1 + width(word) <= min(self.columns, 110):
                lines[-1] += f" {word}"
            else:
                lines.append(("  " * bool(prefix) if lines else prefix) + word)
        return lines

    def _finding(self, finding: ReportFinding) -> list[str]:
        if finding.level == "warning":
            return [self._styled(line, _YELLOW) for line in self._wrapped(finding.message, "! warning: ")]
        return self._wrapped(finding.message, "• ")

    def _table(self, table: Table) -> Iterator[str]:
        table, omitted = table.without_empty_columns().truncated(self.show_all)
        table, legend = self._fit_to_width(table)
        if table.title:
            yield self._styled(printable(table.title), _BOLD)
        for index, part in enumerate(self._split_columns(table)):
            yield from [""] * bool(index)
            yield from self._aligned_rows(part)
        for note in (more_rows_note(table, omitted, COMMAND_OPTIONS), legend, table.full_note):
            yield from (self._styled(line, _DIM) for line in self._wrapped(note))

    def _fit_to_width(self, table: Table) -> tuple[Table, str]:
        """If the table is too wide, drop its plot, then number its groups and return a legend."""
        if self._table_width(table) > self.columns:
            table = table.without_plots()
        groups = [column for column in table.columns if column.kind == "group"]
        if self._table_width(table) <= self.columns or not groups:
            return table, ""
        numbers = {column: f"#{rank}" for rank, column in enumerate(groups, 1)}
        columns = [column._replace(title=numbers.get(column, column.title)) for column in table.columns]
        legend = ", ".join(f"{number}\xa0{one_line(column.title, 50)}" for column, number in numbers.items())
        return replace(table, columns=columns), legend

    def _split_columns(self, table: Table) -> Iterator[Table]:
        """Split a table that is still too wide into several, each repeating the label columns."""
        widths = self._column_widths(table)
        labels = [n for n, column in enumerate(table.columns) if column.kind == "label"]
        available = max(self.columns - sum(widths[n] + len(COLUMN_GAP) for n in labels), 24)
        taken: list[int] = []
        for index, column in enumerate(table.columns):
            if index in labels:
                continue
            needed = sum(widths[n] + len(COLUMN_GAP) for n in taken) + (
                12 if column.kind == "text" else widths[index]
            )
            if taken and needed > available:
                yield table.select_columns(sorted([*labels, *taken]))
                taken = []
            taken.append(index)
        yield table.select_columns(sorted([*labels, *taken]))

    def _table_width(self, table: Table) -> int:
        """The width that the table needs, not counting the overflow of long text columns."""
        columns = zip(table.columns, self._column_widths(table), strict=True)
        widths = [min(size, 28) if column.kind == "text" else size for column, size in columns]
        return sum(widths) + len(COLUMN_GAP) * (len(widths) - 1)

    def _column_widths(self, table: Table) -> list[int]:
        texts = [self._cell_texts(table.columns, row) for row in table.rows]
        return column_widths([*_header_rows(table.columns), *texts])

    def _cell_texts(self, columns: Sequence[Column], row: TableRow) -> list[str]:
        texts = []
        for column, cell in zip(columns, row.cells, strict=True):
            limit = 400 if column.kind == "text" or self.show_all else _MAX_LABEL_LENGTH
            text = _plot_text(cell.plot) if cell.plot else one_line(cell.text, limit)
            marked = row.is_struck_through(column, cell) and text and not cell.plot and not self.colour
            texts.append(f"~~{text}~~" if marked else text)
        return texts

    def _aligned_rows(self, table: Table) -> Iterator[str]:
        widths, right_aligned = self._column_widths(table), [column.right_aligned for column in table.columns]
        for header in _header_rows(table.columns):
            yield self._styled(join_cells(pad_cells(header, widths, right_aligned)), _DIM)
        for row in table.rows:
            texts = pad_cells(self._cell_texts(table.columns, row), widths, right_aligned)
            yield join_cells(
                self._styled(text, _STRIKETHROUGH) if row.is_struck_through(column, cell) else text
                for text, column, cell in zip(texts, table.columns, row.cells, strict=True)
            )


def _title_lines(column: Column) -> list[str]:
    """The lines of a column's title. A numeric column's long title wraps onto two."""
    if column.kind == "plot":
        return ["0%" + "100%".rjust(_PLOT_WIDTH - 2)]
    title = one_line(column.title, _MAX_LABEL_LENGTH)
    if column.kind != "figure" or len(title) < 10 or " " not in title or column.key == "ci":
        return [title]
    split_at = min((n for n, char in enumerate(title) if char == " "), key=lambda n: abs(2 * n - len(title)))
    return [title[:split_at], title[split_at + 1 :]]


def _header_rows(columns: Sequence[Column]) -> list[list[str]]:
    """The lines of the header, with one-line titles on the last."""
    titles = [_title_lines(column) for column in columns]
    return [
        [title[-depth] if depth <= len(title) else "" for title in titles]
        for depth in range(max(map(len, titles)), 0, -1)
    ]


def _plot_text(plot: Plot) -> str:
    """If errors make the value a range, the whole range is marked."""
    low, high, first, last = (round(end * (_PLOT_WIDTH - 1)) for end in (plot.low, plot.high, *plot.bounds))
    return "".join(
        "●" if first <= n <= last else "━" if low <= n <= high else "·" for n in range(_PLOT_WIDTH)
    )
