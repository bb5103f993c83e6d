"""Reads the tables in an Excel workbook (.xlsx), with the same rows as a CSV file gives."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, BinaryIO, NamedTuple
from xml.etree import ElementTree

from rubric.inputs import limits
from rubric.inputs.cell_formats import cell_text, shown_number
from rubric.inputs.cells import CsvRow, parse_scalar
from rubric.inputs.columns import MAX_HEADER_ROW, column_names, count_filled, is_header, missing_column
from rubric.inputs.values import InputRow
from rubric.support.display import one_line
from rubric.support.errors import RubricError

_WORKBOOK_PART = "xl/workbook.xml"
_MERGE_OR_FORMULA = re.compile(rb"[<:](?:mergeCell|f)[\s>/]")
# XlsxWriter, and so pandas, stores 0 for every formula, and sets this to have them all calculated.
_NOT_CALCULATED = re.compile(rb'fullCalcOnLoad="(?:1|true)"')
_MAX_ROWS = 1 << 20


@dataclass
class _Row:
    """`numbers` is as in `CsvRow`. `uncalculated` has the columns of formulas that have no saved result."""

    cells: list[str]
    numbers: dict[str, float] = field(default_factory=dict)
    uncalculated: list[int] = field(default_factory=list)


class _Sheet(NamedTuple):
    """`rows` are those that are not empty, by number. `merges` has `(column, first row, last row)`."""

    title: str
    rows: dict[int, _Row]
    merges: list[tuple[int, int, int]]


def is_workbook(stream: BinaryIO) -> bool:
    try:
        return _WORKBOOK_PART in zipfile.ZipFile(stream).namelist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError):
        return False


def workbook_rows(
    stream: BinaryIO, required: Sequence[str], name: str, likely: Sequence[str] = ()
) -> Iterator[InputRow]:
    """Yield the rows of every visible sheet that has the header. The arguments are as for `read_table`."""
    for sheet, start in _tables(_load(stream, name), required, name, likely):
        header = sheet.rows[start].cells
        names = column_names(header, required, name)
        for number, row in sheet.rows.items():
            pairs = zip(names, row.cells + [""] * len(names), strict=False)
            value = CsvRow((column, cell) for column, cell in pairs if column)
            value.numbers, value.sheet = row.numbers, sheet.title
            formulas = [names[index] for index in row.uncalculated if index < len(names) and names[index]]
            if number > start and formulas:
                place = f"under `{one_line(formulas[0], 40)}` in the sheet `{one_line(sheet.title)}`"
                advice = "open the workbook in a spreadsheet program and save it"
                yield InputRow(number, value, f"the formula {place} has no saved result; {advice}")
            elif number > start and count_filled(list(value.values())) and row.cells != header:
                yield InputRow(number, value)


def _tables(
    sheets: list[_Sheet], required: Sequence[str], name: str, likely: Sequence[str]
) -> list[tuple[_Sheet, int]]:
    """Return each sheet that holds a table, with the number of its header row."""
    tops = [row.cells for sheet in sheets for row in islice(sheet.rows.values(), MAX_HEADER_ROW)]
    if not any(map(count_filled, tops)):
        raise RubricError(
            f"`{name}` has no visible sheet with data",
            "if it is in Strict Open XML, save it as an ordinary .xlsx",
        )
    if not any(is_header(cells, required, likely) for cells in tops):
        wide = [cells for cells in tops if count_filled(cells) > 1] + [c for c in tops if count_filled(c)]
        if required:
            raise missing_column(wide + tops, required, name)
        required = [cell for cell in wide[0] if cell.strip()]
    found = [(sheet, start) for sheet in sheets if (start := _header_row(sheet, required, likely))]
    # A sheet that describes the columns has their names too, in rows under a header of its own.
    headers = [sheet.rows[start].cells for sheet, start in found if _is_widest_so_far(sheet, start)]
    return [(sheet, start) for sheet, start in found if not headers or sheet.rows[start].cells in headers]


def _header_row(sheet: _Sheet, required: Sequence[str], likely: Sequence[str]) -> int | None:
    top = islice(sheet.rows.items(), MAX_HEADER_ROW)
    start = next((number for number, row in top if is_header(row.cells, required, likely)), None)
    # A header of two rows has the columns' own names in the lower one.
    return max(
        (last for _, first, last in sheet.merges if first == start and last in sheet.rows), default=start
    )


def _is_widest_so_far(sheet: _Sheet, start: int) -> bool:
    width = count_filled(sheet.rows[start].cells)
    return all(count_filled(row.cells) < width for number, row in sheet.rows.items() if number < start)


def _load(stream: BinaryIO, name: str) -> list[_Sheet]:
    from openpyxl.reader.excel import ExcelReader

    size = stream.seek(0, 2)
    try:
        with warnings.catch_warnings():
            # They warn of features that would be lost if openpyxl saved the workbook.
            warnings.simplefilter("ignore")
            reader = ExcelReader(stream, read_only=True, data_only=True, keep_links=False)
            limits.check_decompressed_size(
                size, sum(part.file_size for part in reader.archive.infolist()), name
            )
            reader.read()
            parts = {sheet.name: relation.target for sheet, relation in reader.parser.find_sheets()}
            is_calculated = not _NOT_CALCULATED.search(reader.archive.read(_WORKBOOK_PART))
            return [
                _read_sheet(sheet, reader.archive.read(parts[sheet.title]), is_calculated)
                for sheet in reader.wb.worksheets
                if sheet.sheet_state == "visible"
            ]
    except RubricError:
        raise
    except Exception as error:  # openpyxl passes on whatever its parsers raise
        raise RubricError(f"`{name}` cannot be read as a workbook: {one_line(str(error), 100)}") from None


def _read_sheet(worksheet: Any, xml: bytes, is_calculated: bool) -> _Sheet:
    # Some programs state a wrong size, at which openpyxl would stop reading.
    worksheet.reset_dimensions()
    sheet = _Sheet(worksheet.title, {}, [])
    uncalculated = _scan(xml, is_calculated, sheet.merges) if _MERGE_OR_FORMULA.search(xml) else {}
    for number, cells in enumerate(worksheet.iter_rows(), 1):
        if number > _MAX_ROWS:
            raise ValueError(f"a sheet has more than {_MAX_ROWS:,} rows")
        row = _read_row(cells)
        row.uncalculated = uncalculated.get(number, [])
        if row.cells or row.uncalculated:
            sheet.rows[number] = row
    _fill_merged_cells(sheet)
    return sheet


def _read_row(cells: Sequence[Any]) -> _Row:
    from openpyxl.utils.escape import unescape

    row = _Row([])
    for index, cell in enumerate(cells):
        if (value := cell.value) is not None and value != "":
            text = unescape(value) if isinstance(value, str) else cell_text(value, cell.number_format or "")
            row.cells += [""] * (index - len(row.cells)) + [text]
            if type(value) in (int, float) and type(parse_scalar(text)) is str:
                row.numbers[text] = shown_number(value)
    return row


def _scan(xml: bytes, is_calculated: bool, merges: list[tuple[int, int, int]]) -> dict[int, list[int]]:
    """Find what openpyxl's streaming reader leaves out: merged cells, and formulas with no saved result.

    Adds the former to `merges`, and returns the columns of the latter by row.
    """
    from openpyxl.utils.cell import coordinate_to_tuple
    from openpyxl.worksheet.cell_range import CellRange

    uncalculated: dict[int, list[int]] = {}
    for _, element in ElementTree.iterparse(io.BytesIO(xml)):
        tag = element.tag.rpartition("}")[2]
        if tag == "mergeCell":
            cells = CellRange(element.attrib["ref"])
            merges.append((cells.min_col - 1, cells.min_row, cells.max_row))
        elif tag == "c" and element.find("{*}f") is not None and "r" in element.attrib:
            saved = element.findtext("{*}v")
            if (not saved and element.get("t") not in ("str", "inlineStr")) or (
                saved == "0" and not is_calculated
            ):
                row, column = coordinate_to_tuple(element.attrib["r"])
                uncalculated.setdefault(row, []).append(column - 1)
        elif tag == "row":
            element.clear()
    return uncalculated


def _fill_merged_cells(sheet: _Sheet) -> None:
    """Repeat a merged cell in each row that it spans. Across columns, only the first has it."""
    end = max(sheet.rows, default=0)
    for column, first, last in sheet.merges:
        if (top := sheet.rows.get(first)) is None:
            continue
        text = top.cells[column] if column < len(top.cells) else ""
        for row in filter(None, map(sheet.rows.get, range(first + 1, min(last, end) + 1))):
            row.cells += [""] * (column + 1 - len(row.cells))
            row.cells[column] = text
            row.numbers |= {text: top.numbers[text]} if text in top.numbers else {}
            row.uncalculated += [column] * (column in top.uncalculated)
