"""Reads a label sheet: a reviewer's verdict or level for each question."""

import csv
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from rubric.inputs.cells import CsvRow
from rubric.inputs.records import parse_records
from rubric.inputs.tables import lines_of
from rubric.inputs.text import OFFICE_SIGNATURES, decode_text, read_bytes
from rubric.judging.storage.label_cells import OriginCheck, read_cells
from rubric.model.levels import fold_level, levels_problem
from rubric.model.question import Passage, Question
from rubric.support import jsontext
from rubric.support.display import one_line
from rubric.support.errors import RubricError
from rubric.support.jsontext import Json, JsonObject
from rubric.support.versions import FORMAT_VERSIONS, check_format_version

FORMAT = FORMAT_VERSIONS["labels"]
# A spreadsheet would turn a bare key such as `12e45…` into a number.
KEY_PREFIX = "q-"

_KEY = re.compile(rf"(?:{KEY_PREFIX})?([0-9a-f]{{32}})")
_LABEL_WORDS = dict.fromkeys(("pass", "passed", "true", "yes", "y", "1", "1.0"), True) | dict.fromkeys(
    ("fail", "failed", "false", "no", "n", "0", "0.0"), False
)


class LevelLabel(NamedTuple):
    """A level's number from 1, and the number of levels."""

    level: int
    top: int


class RowLocation(NamedTuple):
    """`row` is the number that a spreadsheet shows, or None for JSON. A row can take several lines."""

    path: Path
    line: int
    row: int | None

    def __str__(self) -> str:
        """`FILE:LINE`, as `--json` prints it."""
        return f"{self.path}:{self.line}"

    @property
    def unit(self) -> str:
        return "row" if self.row else "line"

    @property
    def number(self) -> int:
        return self.row or self.line

    @property
    def shown(self) -> str:
        """For example, `sheet.csv row 40`."""
        return f"{self.path} {self.unit} {self.number}"


class SheetRow(NamedTuple):
    """A question of a sheet, with the keys of the checks that it was drawn for.

    `checks` is empty in format 1. The question lacks whatever was in a column that the user deleted.
    """

    where: RowLocation
    key: str
    question: Question
    drawn: set[str]
    checks: list[OriginCheck]


class LabelledQuestion(NamedTuple):
    """`label` says whether the criterion is met or, with `levels`, is a level's number from 1."""

    where: str
    key: str
    criterion: str
    template: str | None
    evidence: tuple[Passage, ...]
    context: tuple[Passage, ...]
    levels: tuple[str, ...]
    label: bool | int


@dataclass(frozen=True, slots=True)
class Labels:
    """A sheet from `rubric label`. `drawn` has all sampled checks, and the rest go by question key."""

    met: dict[str, bool]
    blank: set[str]
    drawn: set[str]
    levels: dict[str, LevelLabel] = field(default_factory=dict)
    rows: dict[str, SheetRow] = field(default_factory=dict)

    @property
    def is_blank(self) -> bool:
        return not (self.met or self.levels)

    def label_of(self, key: str, top: int) -> bool | int | None:
        """The label on a question with `top` levels, or with none if that is 0."""
        return self.level_of(key, top) if top else self.met.get(key)

    def level_of(self, key: str, top: int) -> int | None:
        """The label on a question with `top` levels. Raises RubricError if its row had other levels."""
        label = self.levels.get(key)
        if key in self.met or (label and label.top != top):
            raise RubricError(
                f"the label of `{KEY_PREFIX}{key}` is not for its {top} levels",
                "leave the `levels` column as `rubric label` wrote it",
            )
        return label.level if label else None


def read_label(value: object, where: str) -> bool | None:
    """Whether the criterion is met; None for a blank."""
    word = "" if value is None else str(value).strip().lower()
    if word and word not in _LABEL_WORDS:
        raise RubricError(
            f"{where}: `{one_line(str(value), 40)}` is not a label",
            "write `pass` or `fail`; `true`, `false`, `yes`, `no`, `1` and `0` are accepted too",
        )
    return _LABEL_WORDS.get(word)


def read_levels(row: JsonObject, where: str) -> tuple[str, ...]:
    """The row's `levels`, if it has any: a list, or in a table's cell a list in JSON."""
    levels: Json = next((cell for name, cell in row.items() if name.strip().lower() == "levels"), None)
    if levels is None or (isinstance(levels, str) and not levels.strip()):
        return ()
    if isinstance(levels, str):
        with suppress(ValueError):
            levels = jsontext.loads(str(levels))
    if problem := levels_problem(levels):
        raise RubricError(f"{where}: {problem}", 'write them lowest first, as in `["no", "partly", "yes"]`')
    return tuple(levels)


def read_level_label(value: object, levels: Sequence[str], where: str) -> int | None:
    """The number of the level that is given by its name, or else by its number. None for a blank."""
    word = "" if value is None else fold_level(str(value))
    numbered = list(enumerate(levels, 1))
    numbers = {f"{number}{decimals}": number for number, _ in numbered for decimals in ("", ".0")}
    # A spreadsheet may store the name `2` as 2.0.
    numbers |= {f"{fold_level(name)}.0": number for number, name in numbered if name.strip().isdecimal()}
    numbers |= {fold_level(name): number for number, name in numbered}
    if word and word not in numbers:
        raise RubricError(
            f"{where}: `{one_line(str(value), 40)}` is not a level",
            f"write its name, such as `{one_line(levels[0], 40)}`, or its number from 1 to {len(levels)}",
        )
    return numbers.get(word)


def read_labels(path: Path) -> Labels:
    labels = Labels({}, set(), set())
    labelled: dict[str, RowLocation] = {}
    for location, row in _sheet_records(path):
        where = location.shown
        cells = {name.strip().lower(): "" if cell is None else str(cell) for name, cell in row.items()}
        cells["question"] = cells["question"].strip()
        if cells["question"] and (version := re.match(r"\s*(\d{1,9})", cells.get("format", ""))):
            check_format_version("labels", int(version[1]), where)
        levels = read_levels(row, where)
        label = _row_label(row, levels, where)
        if label is None and not cells["question"]:
            continue
        key = _read_key(cells["question"], where)
        drawn = set(re.findall(r"c-[0-9a-f]+", cells.get("drawn", "").lower()))
        question, checks = read_cells(cells, key, levels)
        merged = labels.rows.setdefault(key, SheetRow(location, key, question, set(), []))
        merged.drawn.update(drawn)
        merged.checks.extend(checks)
        labels.drawn.update(drawn)
        if label is None:
            labels.blank.add(key)
            continue
        if labels.levels.get(key, labels.met.get(key, label)) != label:
            other = "the other" if isinstance(label, bool) else "another"
            earlier = f"{labelled[key].unit} {labelled[key].number}"
            raise RubricError(f"{where}: {earlier} gives this question {other} label", "keep one")
        if isinstance(label, bool):
            labels.met[key] = label
        else:
            labels.levels[key] = label
        labelled[key] = location
    labels.blank.difference_update(labelled)
    return labels


def _row_label(row: JsonObject, levels: tuple[str, ...], where: str) -> bool | LevelLabel | None:
    if not levels:
        return read_label(row["label"], where)
    level = read_level_label(row["label"], levels, where)
    return None if level is None else LevelLabel(level, len(levels))


def read_filled_labels(path: Path) -> Labels:
    labels = read_labels(path)
    if labels.is_blank:
        raise RubricError(
            f"`{path}` has no labels yet", "write `pass`, `fail` or a level in its `label` column"
        )
    return labels


def read_labelled_questions(path: Path) -> list[LabelledQuestion]:
    """Each question of a sheet that has a label, as the judge saw it, apart from redactions."""
    labels = read_filled_labels(path)
    return [
        LabelledQuestion(
            str(where),
            key,
            asked.criterion,
            asked.template or None,
            asked.evidence,
            asked.context,
            asked.levels,
            label,
        )
        for where, key, asked, _, _ in labels.rows.values()
        if (label := labels.label_of(key, len(asked.levels))) is not None
    ]


def _sheet_records(path: Path) -> list[tuple[RowLocation, JsonObject]]:
    data = read_bytes(path)
    try:
        return _located_records(data, path)
    except RubricError as error:
        # Excel's plain CSV is in a local code page. Keys and verdicts are ASCII in all of them, and a
        # level's name is only compared with its own row.
        if "is not valid UTF-8" not in error.message:
            raise
    data = data.removeprefix(b"\xef\xbb\xbf")
    try:
        text = data.decode("cp1252")
    except UnicodeDecodeError:
        text = data.decode("latin-1")
    return _located_records(text.encode(), path)


def _located_records(data: bytes, path: Path) -> list[tuple[RowLocation, JsonObject]]:
    records = list(parse_records(data, ("question", "label"), path))
    rows: dict[int, int] = {}
    if data.startswith(OFFICE_SIGNATURES):
        rows = {line: line for line, _ in records}
    elif records and isinstance(first := records[0][1], CsvRow):
        reader = csv.reader(lines_of(decode_text(data, str(path))), delimiter=first.separator)
        with suppress(csv.Error):
            for next_row, _ in enumerate(reader, 2):
                rows[reader.line_num + 1] = next_row
    return [(RowLocation(path, line, rows.get(line)), record) for line, record in records]


def _read_key(cell: str, where: str) -> str:
    if key := _KEY.fullmatch(cell.lower()):
        return key[1]
    raise RubricError(
        f"{where}: `{one_line(cell, 40)}` is not the key of a question",
        "leave the `question` column as `rubric label` wrote it",
    )
