"""How a question is written into the cells of a label sheet, and read back.

The cells that people read do not survive a spreadsheet: it changes line breaks, numbers and characters
outside its code page. So since format 2, the column `origin` has the question again, as JSON in ASCII.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import count, product, takewhile

import msgspec

from rubric.judging.judgement import question_key
from rubric.judging.storage.votes_file import VotesRecord
from rubric.model.judgement import JudgementRecord, StoredPassage
from rubric.model.question import Passage, Question
from rubric.support.display import spreadsheet_cell
from rubric.support.redaction import redact_strings

# Excel truncates a cell at 32,767 UTF-16 units.
_MAX_CELL_LENGTH = 32_000
_FIELDS = re.compile(r"\(([^\n:]+: .*?)\)\n(.*)", re.DOTALL)
_NEXT_FIELD = re.compile(r", (?=[^\n,:]+: )")


class OriginCheck(msgspec.Struct, frozen=True, omit_defaults=True):
    """A check that asked the question. `drawn` gives the key of the episode for each key of a drawn check.

    `criteria` is empty if the results came from a release that did not write them.
    """

    rubric: str
    name: str
    template: str
    drawn: dict[str, str]
    criteria: list[str] = []


class RowOrigin(msgspec.Struct, frozen=True, omit_defaults=True):
    """The content of the column `origin`."""

    question: str
    checks: list[OriginCheck]
    criterion: str
    evidence: list[StoredPassage]
    context: list[StoredPassage] = []
    levels: list[str] = []
    template: str = ""


def origin_of(judgement: JudgementRecord, checks: list[OriginCheck]) -> RowOrigin:
    evidence, context = (
        [StoredPassage(passage.text, passage.fields) for passage in passages]
        for passages in (judgement.evidence, judgement.context)
    )
    key, levels = judgement.question or "", judgement.levels
    return RowOrigin(key, checks, judgement.criterion, evidence, context, levels, judgement.template)


def as_question(stored: RowOrigin | JudgementRecord | VotesRecord) -> Question:
    evidence, context = (
        tuple(Passage(passage.text, tuple(sorted(passage.fields.items()))) for passage in passages)
        for passages in (stored.evidence, stored.context)
    )
    return Question(
        stored.criterion, evidence, context, levels=tuple(stored.levels), template=stored.template
    )


def passages_text(passages: Sequence[Passage]) -> str:
    parts = []
    for number, passage in enumerate(passages, 1):
        fields = ", ".join(f"{name}: {value}" for name, value in passage.fields)
        heading = (f"[{number}] " if len(passages) > 1 else "") + (f"({fields})\n" if fields else "")
        parts.append(heading + passage.text)
    return "\n\n".join(parts)


def write_cells(origin: RowOrigin) -> dict[str, str]:
    """By column. What is too long for a cell continues in `text 2` and so on."""
    question = as_question(origin)
    data = json.dumps(redact_strings(msgspec.to_builtins(origin)), separators=(",", ":"))
    columns = {
        "criterion": _text_cells(question.criterion),
        "text": _text_cells(passages_text(question.evidence)),
        "context": _text_cells(passages_text(question.context)),
        # The brackets keep a spreadsheet from trimming a piece, or taking it for a number or a formula.
        "origin": [f"<{piece}>" for piece in _pieces(data, _MAX_CELL_LENGTH)],
    }
    return {
        name: cell
        for column, cells in columns.items()
        for name, cell in zip(_column_names(column), cells, strict=False)
    }


def _column_names(column: str) -> Iterator[str]:
    yield column
    yield from (f"{column} {number}" for number in count(2))


def _pieces(text: str, length: int) -> list[str]:
    return [text[start : start + length] for start in range(0, len(text), length)]


def _text_cells(text: str) -> list[str]:
    escaped = spreadsheet_cell(text.replace("\r\n", "\n"))
    fits = len(escaped.encode("utf-16-le")) <= 2 * _MAX_CELL_LENGTH
    length = _MAX_CELL_LENGTH if fits or escaped.isascii() else _MAX_CELL_LENGTH // 2
    return [spreadsheet_cell(piece) for piece in _pieces(escaped, length)]


def read_cells(
    cells: Mapping[str, str], key: str, levels: tuple[str, ...]
) -> tuple[Question, list[OriginCheck]]:
    """The row's question and checks. Without a valid `origin`, only the question is known, from its text."""
    data = "".join(cell.strip()[1:-1] for cell in _cells_of(cells, "origin"))
    try:
        origin = msgspec.convert(json.loads(data), RowOrigin)
    except (ValueError, RecursionError, msgspec.ValidationError):
        origin = None
    if origin and origin.question == key:
        return as_question(origin), origin.checks
    criterion, text, context = (_read_text(cells, column) for column in ("criterion", "text", "context"))
    readings = [
        Question(criterion, evidence, shown, levels=levels)
        for evidence, shown in product(_readings(text), _readings(context))
    ]
    return next((each for each in readings if question_key(each) == key), readings[0]), []


def _cells_of(cells: Mapping[str, str], column: str) -> list[str]:
    return [cells[name] for name in takewhile(cells.__contains__, _column_names(column))]


def _read_text(cells: Mapping[str, str], column: str) -> str:
    pieces = (cell.replace("\r\n", "\n") for cell in _cells_of(cells, column))
    return "".join(cell[1:] if cell and spreadsheet_cell(cell[1:]) == cell else cell for cell in pieces)


def _readings(text: str) -> list[tuple[Passage, ...]]:
    """The passages that `passages_text` may have been given, the likeliest first."""
    if not text.strip():
        return [()]
    parts = [text]
    if text.startswith("[1] ") and "\n\n[2] " in text:
        parts = [text.removeprefix("[1] ")]
        while (mark := f"\n\n[{len(parts) + 1}] ") in parts[-1]:
            parts[-1:] = parts[-1].split(mark, 1)
    return [tuple(map(_with_fields, parts)), tuple(map(Passage, parts)), (Passage(text),)]


def _with_fields(text: str) -> Passage:
    if not (found := _FIELDS.fullmatch(text)) or not found[2].strip():
        return Passage(text)
    fields = (field.partition(": ") for field in _NEXT_FIELD.split(found[1]))
    return Passage(found[2], tuple((name, value) for name, _, value in fields))
