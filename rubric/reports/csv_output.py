"""Renders a document as CSV, with numbers unrounded and formulas escaped."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence

from rubric.reports.document import Column, ReportDocument, Table, TableRow, Value
from rubric.support.display import spreadsheet_cell

_RANGE_COLUMNS = ("ci", "bounds")


def render_long(document: ReportDocument) -> str:
    """Render all tables in long format, one value a row, as suits pivot tables and data frames."""
    rows: list[Sequence[Value]] = [("table", "model", "item", "figure", "value")]
    rows += [("findings", "", finding.code, finding.level, finding.message) for finding in document.findings]
    for table in map(Table.csv_columns, document.tables):
        for row in table.rows:
            rows += _long_rows(table, row)
    return _to_csv(rows)


def _long_rows(table: Table, row: TableRow) -> Iterator[Sequence[Value]]:
    name = f"{table.name} (withdrawn)" if row.struck_through else table.name
    cells = list(zip(table.columns, row.cells, strict=True))
    labels = {column.key: cell.text for column, cell in cells if column.kind == "label" and cell.text}
    model, item = labels.pop("model", ""), " / ".join(labels.values())
    for column, cell in cells:
        if cell.value is None or column.kind in ("label", "plot"):
            continue
        if column.kind == "group":
            yield name, column.key, item, _GROUP_COLUMN_STATISTICS[table.name], cell.value
        else:
            for key, value in zip(_keys(column), _values(column, cell.value), strict=True):
                yield name, model, item, key, value
        for detail, value in (cell.details or {}).items():
            if column.kind != "group":
                yield name, model, item, f"{column.key}_{detail}", value
            elif detail in ("low", "high"):
                yield name, column.key, item, f"{_GROUP_COLUMN_STATISTICS[table.name]}_{detail}", value
            else:
                yield name, column.key, item, detail, value


_GROUP_COLUMN_STATISTICS = {
    "buckets": "failure_rate",
    "checks": "failure_rate",
    "filled_names": "failure_rate",
    "tasks": "pass_rate",
    "slices": "change",
}


def render_wide(tables: Sequence[Table]) -> str:
    """Render each table with its own columns, followed by its cells' details."""
    rows: list[Sequence[Value]] = []
    for table in (each.csv_columns().without_plots() for each in tables):
        table = table.select_columns(_csv_order(table.columns))
        details = [
            (index, name)
            for index in range(len(table.columns))
            for name in dict.fromkeys(name for row in table.rows for name in row.cells[index].details or ())
        ]
        rows.append(
            [key for column in table.columns for key in _keys(column)]
            + [f"{table.columns[index].key}_{name}" for index, name in details]
        )
        for row in table.rows:
            cells = zip(table.columns, row.cells, strict=True)
            rows.append(
                [value for column, cell in cells for value in _values(column, cell.value)]
                + [(row.cells[index].details or {}).get(name) for index, name in details]
            )
    return _to_csv(rows)


def _csv_order(columns: Sequence[Column]) -> list[int]:
    return sorted(range(len(columns)), key=lambda index: columns[index].csv_last)


def _is_range(column: Column) -> bool:
    return column.kind == "figure" and column.key in _RANGE_COLUMNS


def _keys(column: Column) -> list[str]:
    return [f"{column.key}_low", f"{column.key}_high"] if _is_range(column) else [column.key]


def _values(column: Column, value: Value) -> Sequence[Value]:
    return value if isinstance(value, tuple) else [value] * len(_keys(column))


def _to_csv(rows: Iterable[Sequence[Value]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_cell, row) for row in rows)
    return text.getvalue().removesuffix("\n")


def _cell(value: Value) -> Value:
    if isinstance(value, str):
        return spreadsheet_cell(value)
    return float(f"{value:.12g}") if isinstance(value, float) else value
