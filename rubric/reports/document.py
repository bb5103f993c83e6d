"""A format-independent report: headings, sentences and tables.

In a sentence, text from users is between backticks (see `formatting.quoted`). Cells are plain text.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from rubric.support.display import plural
from rubric.support.errors import RubricError, suggest

Link = dict[str, str]
"""The filters that a link applies to the HTML page's list of episodes."""
Value = str | int | float | tuple[float, float] | None


class Plot(NamedTuple):
    """A rate with its confidence interval, and the `bounds` that errors allow."""

    low: float
    point: float
    high: float
    bounds: tuple[float, float]


class ReportCell(NamedTuple):
    """A table cell. `value` is unrounded, for CSV. `heat` sets its colour, from -1 (bad) to 1 (good)."""

    text: str
    value: Value = None
    link: Link | None = None
    heat: float | None = None
    hint: str = ""
    struck_through: bool = False
    plot: Plot | None = None
    details: Mapping[str, Value] | None = None
    """Further figures behind the text, by name. CSV gives each a column or a row of its own."""


class Column(NamedTuple):
    """A table column. `label` columns identify a row, and a `group` column holds one group's numbers."""

    key: str
    title: str
    kind: Literal["label", "figure", "group", "text", "plot"] = "figure"
    hint: str = ""
    optional: bool = False
    """Omitted, except from CSV, if all its cells are empty."""
    shown: bool = True
    """If false, it is in CSV alone."""
    in_csv: bool = True
    """If false, it is for people alone, so that its text can change without breaking scripts."""
    csv_last: bool = False
    """In CSV it follows the other columns, so that scripts that read those by position keep working."""
    detail: bool = False
    """Left out of an abridged document."""
    note: str = ""
    """A sentence that is added to the table's note when this column is shown."""

    @property
    def right_aligned(self) -> bool:
        return self.kind in ("figure", "group")


class TableRow(NamedTuple):
    cells: Sequence[ReportCell]
    struck_through: bool = False
    starts_band: bool = False

    def is_struck_through(self, column: Column, cell: ReportCell) -> bool:
        """The reason for a retraction is not struck through with its row, so that it stays readable."""
        return cell.struck_through or (self.struck_through and column.kind != "text")


@dataclass(frozen=True)
class Table:
    """A table. `name` is what `--table` selects, and `max_rows` is how many rows are shown by default."""

    name: str
    title: str
    columns: Sequence[Column]
    rows: Sequence[TableRow]
    note: str = ""
    max_rows: int = 15
    detail: bool = False
    """Left out of an abridged document, because it adds little to the findings and the main tables."""
    unsupported: str = ""
    """Why there is too little data for this table, if so. It is then left out of an abridged document."""

    @property
    def is_main(self) -> bool:
        return not (self.detail or self.unsupported)

    @property
    def full_note(self) -> str:
        caution = f"There is too little data to rely on this table: {self.unsupported}."
        notes = [self.note, *(column.note for column in self.columns), caution * bool(self.unsupported)]
        return " ".join(note.strip() for note in notes if note)

    def without_detail_columns(self) -> "Table":
        return self.select_columns(index for index, column in enumerate(self.columns) if not column.detail)

    def without_empty_columns(self) -> "Table":
        return self.select_columns(
            index
            for index, column in enumerate(self.columns)
            if column.shown
            and (not column.optional or any(_has_content(row.cells[index]) for row in self.rows))
        )

    def csv_columns(self) -> "Table":
        return self.select_columns(index for index, column in enumerate(self.columns) if column.in_csv)

    def without_plots(self) -> "Table":
        return self.select_columns(
            index for index, column in enumerate(self.columns) if column.kind != "plot"
        )

    def select_columns(self, indices: Iterable[int]) -> "Table":
        kept = list(indices)
        rows = [row._replace(cells=[row.cells[index] for index in kept]) for row in self.rows]
        return replace(self, columns=[self.columns[index] for index in kept], rows=rows)

    def truncated(self, show_all: bool) -> tuple["Table", int]:
        """Return the first rows and the number omitted. Retracted rows are never omitted."""
        if show_all or len(self.rows) <= self.max_rows + 2:
            return self, 0
        rows = [row for index, row in enumerate(self.rows) if index < self.max_rows or row.struck_through]
        return replace(self, rows=rows), len(self.rows) - len(rows)


def _has_content(cell: ReportCell) -> bool:
    return bool(cell.value or (cell.details and any(cell.details.values())))


@dataclass(frozen=True)
class Section:
    title: str
    tables: Sequence[Table]

    @property
    def anchor(self) -> str:
        return "-".join(self.title.lower().split())


@dataclass(frozen=True)
class ReportFinding:
    """One sentence of a report's summary. A `warning` is a reason to distrust the statistics."""

    code: str
    level: Literal["result", "warning"]
    message: str
    link: Link | None = None


class OptionNames(NamedTuple):
    """How the reader asks for one table, and for everything. `table` has a `{}` for the table's name."""

    table: str
    all: str


COMMAND_OPTIONS = OptionNames("`--table {}`", "`--all`")
PYTHON_OPTIONS = OptionNames('`table="{}"`', "`all=True`")


@dataclass(frozen=True)
class ReportDocument:
    title: str
    summary: str
    findings: Sequence[ReportFinding] = ()
    sections: Sequence[Section] = field(default_factory=list)
    footer: str = ""

    @property
    def tables(self) -> list[Table]:
        return [table for section in self.sections for table in section.tables]

    def only(self, name: str) -> "ReportDocument":
        """Return a document with only the tables of this name. Render it with `show_all`."""
        tables = [table for table in self.tables if table.name == name]
        if not tables:
            raise RubricError(
                f"this report has no table `{name}`", suggest(name, {t.name for t in self.tables})
            )
        return ReportDocument("", "", sections=[Section("", tables)])

    def abridged(self, options: OptionNames) -> "ReportDocument":
        """Return the findings, the main tables' main columns, and a footer that names the other tables."""
        main = (
            (section.title, [table.without_detail_columns() for table in section.tables if table.is_main])
            for section in self.sections
        )
        omitted = [table for table in self.tables if not table.is_main]
        return replace(self, sections=sections(*main), footer=_omitted_note(omitted, options))


def _omitted_note(omitted: Sequence[Table], options: OptionNames) -> str:
    if not omitted:
        return ""
    details = [f"`{table.name}`" for table in omitted if not table.unsupported]
    unsupported = [f"`{table.name}` ({table.unsupported})" for table in omitted if table.unsupported]
    lists = {"Detail tables not shown": details, "Too little data for": unsupported}
    return (
        "".join(f"{reason}: {', '.join(names)}. " for reason, names in lists.items() if names)
        + f"Use {options.table.format('NAME')} to see one, or {options.all} for every table and column."
    )


def more_rows_note(table: Table, omitted: int, options: OptionNames) -> str:
    if not omitted:
        return ""
    return f"… and {plural(omitted, 'more row')}; {options.table.format(table.name)} shows all."


def sections(*parts: tuple[str, Iterable[Table | None]]) -> list[Section]:
    """Build sections from titles and tables, omitting empty tables and empty sections."""
    built = [Section(title, [table for table in tables if table and table.rows]) for title, tables in parts]
    return [section for section in built if section.tables]
