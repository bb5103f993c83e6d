import re
import zipfile
from datetime import date, datetime, time, timedelta

import pytest
from openpyxl import Workbook

from rubric.analysis.calibration.cases import read_cases
from rubric.judging.storage.labels import read_labels
from rubric.model.episode import UnreadableRow
from rubric.support.cell import value_of
from rubric.support.errors import RubricError
from rubric.transcripts.tasks import read_tasks
from tests.transcripts.helpers import read

SHEET = "xl/worksheets/sheet1.xml"


def _workbook(tmp_path, edit=lambda book: None, **sheets):
    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    edit(book)
    book.save(tmp_path / "book.xlsx")
    return tmp_path / "book.xlsx"


def _rewrite(path, part, pattern, replacement):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    parts[part], count = re.subn(pattern, replacement, parts[part])
    assert count
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in parts.items():
            archive.writestr(name, text)


@pytest.mark.parametrize(
    ("stored", "number_format", "text", "value"),
    [
        (42, "General", "42", 42),
        (0.1 + 0.2, "General", "0.3", 0.3),
        (1e-7, "0.00E+00", "0.0000001", 1e-7),
        (19.9, "0.00", "19.90", 19.9),
        (3.14159, "0.00", "3.14159", 3.14159),
        (-1250.5, '"$"#,##0.00_);[Red]("$"#,##0.00)', "-1250.50", -1250.5),
        (123, "00000", "00123", 123),
        (0.15, "0%", "15%", 0.15),
        (15, '0"%"', "15", 15),
        ("3.10", "@", "3.10", 3.1),
        (True, "General", "TRUE", True),
        (date(2025, 3, 14), "dd/mm/yyyy", "2025-03-14", "2025-03-14"),
        (datetime(2025, 3, 14, 9), "m/d/yy h:mm", "2025-03-14 09:00:00", "2025-03-14 09:00:00"),
        (time(1, 30), "h:mm", "1:30", "1:30"),
        (timedelta(hours=26, seconds=5), "[h]:mm:ss", "26:00:05", "26:00:05"),
        ("a_x000D_\nb", "General", "a\r\nb", "a\r\nb"),
    ],
)
def test_a_cell_has_its_text_and_its_value(stored, number_format, text, value, tmp_path):
    def edit(book):
        book["Tasks"]["B2"].number_format = number_format

    fact = read_tasks(_workbook(tmp_path, edit, Tasks=[["task_id", "fact"], [7, stored]]))["7"]["fact"]
    assert (str(fact), value_of(fact)) == (text, value)


def test_titles_notes_and_several_sheets(tmp_path):
    def edit(book):
        book["Old"].sheet_state = "hidden"
        book["Air"].merge_cells("B1:D1")

    path = _workbook(
        tmp_path,
        edit,
        Notes=[["Column", "Meaning"], ["task_id", "the task"], ["city", "where to go"]],
        Air=[
            [None, "Tasks for May"],
            [],
            [None, "Task ID", "city"],
            [None, "a", "Oslo", "a note"],
            [],
            [None, "b", "#N/A"],
        ],
        Limits=[["task_id", "limit"], ["a", 5], ["c", 6]],
        Old=[["task_id", "city"], ["a", "Bergen"]],
    )
    _rewrite(path, "xl/worksheets/sheet2.xml", r'<dimension ref="[^"]*"', '<dimension ref="A1"')
    assert read_tasks(path) == {"a": {"city": "Oslo", "limit": 5}, "b": {}, "c": {"limit": 6}}


def test_sheets_that_disagree_are_named(tmp_path):
    path = _workbook(tmp_path, A=[["id", "n"], ["t", 1]], B=[["id", "n"], ["t", 2]])
    with pytest.raises(RubricError, match="in the sheet `B` has different facts on line 2 in the sheet `A`"):
        read_tasks(path)


def test_merged_cells(tmp_path):
    def edit(book):
        for cells in ("A1:A2", "B1:C1", "B3:B4"):
            book["Tasks"].merge_cells(cells)

    rows = [["task_id", "Expected"], [None, "city", "n"], ["a", "Oslo", 1], ["b", None, 2], ["c", None, 3]]
    assert read_tasks(_workbook(tmp_path, edit, Tasks=rows)) == {
        "a": {"city": "Oslo", "n": 1},
        "b": {"city": "Oslo", "n": 2},
        "c": {"n": 3},
    }


@pytest.mark.parametrize(
    ("saved", "facts"),
    [
        ("><f>1+1</f><v>2</v>", {"n": 2}),
        (' t="str"><f>""</f><v/>', {}),
        ("><f>1+1</f><v/>", None),
        ("><f>1+1</f><v>0</v>", None),
    ],
)
def test_a_formula_needs_its_saved_result(saved, facts, tmp_path):
    path = _workbook(tmp_path, Tasks=[["task_id", "n"], ["a", "=1+1"]])
    _rewrite(path, SHEET, r'<c r="B2".*?</c>', f'<c r="B2"{saved}</c>')
    if facts is None:
        with pytest.raises(RubricError, match=r"book.xlsx:2: the formula under `n` .* no saved result"):
            read_tasks(path)
    else:
        assert read_tasks(path) == {"a": facts}


def test_a_dump_keeps_the_rows_of_every_sheet(tmp_path):
    path = _workbook(
        tmp_path, A=[["Run 1"], ["qid", "answer"], [1, 42], [2, "=B3"]], B=[["qid", "answer"], [3, "no"]]
    )
    (first, damaged, last), _ = read(path, "id=qid", "reply=answer")
    assert [episode.conversation["replies"][0].fields["text"] for episode in (first, last)] == ["42", "no"]
    assert isinstance(damaged, UnreadableRow) and damaged.id == "2"


def test_labels_and_calibration_cases(tmp_path):
    key = "ab" * 16
    rows = [
        ["label", "criterion", "text", "question", "format"],
        [True, "is polite", "Thanks", f"q-{key}", 1],
    ]
    path = _workbook(tmp_path, Labels=rows)
    assert read_labels(path).met == {key: True}
    assert [(case.texts, case.label) for case in read_cases(path)] == [(("Thanks",), True)]


def test_what_cannot_be_read(tmp_path):
    path = _workbook(tmp_path, Tasks=[["task", "n"], ["a", 1]])
    with pytest.raises(RubricError, match=r"no column `task_id`\n.*did you mean `task`"):
        read_tasks(path)
    _rewrite(path, SHEET, "</sheetData>", "")
    with pytest.raises(RubricError, match="cannot be read as a workbook"):
        read_tasks(path)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(RubricError, match=r"save it as \.xlsx"):
        read_tasks(path)
