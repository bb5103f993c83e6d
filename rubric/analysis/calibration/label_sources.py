"""Reads labelled cases from a cases file, a label sheet or a votes file, detected from the content."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from rubric.analysis.calibration.cases import LabelledCase, read_cases
from rubric.inputs.records import read_records
from rubric.inputs.text import read_bytes
from rubric.judging.storage.label_cells import as_question
from rubric.judging.storage.labels import KEY_PREFIX, read_labelled_questions
from rubric.judging.storage.votes_file import VotesRecord, is_votes_file, read_header, read_rows
from rubric.model.question import Passage
from rubric.support.errors import RubricError

_KEY = re.compile(rf"{KEY_PREFIX}[0-9a-f]{{32}}")
_VERDICTS_WITHOUT_LABEL = {"error": "in error", "no_evidence": "with no evidence", "level": "with levels"}


class LabelSource(NamedTuple):
    """`left_out` counts a votes file's questions that give no label: `error`, `no_evidence` and `level`."""

    cases: list[LabelledCase]
    left_out: Counter[str]


def read_label_source(path: Path, notify: Callable[[str], None]) -> LabelSource:
    """A pipe can be read only once, so it is always read as cases."""
    if not (path.is_file() and is_votes_file(path)):
        is_sheet = path.is_file() and _is_sheet(path)
        return LabelSource(_read_sheet(path) if is_sheet else read_cases(path), Counter())
    source = _read_votes(path)
    counts = ", ".join(
        f"{source.left_out[kind]:,} {words}"
        for kind, words in _VERDICTS_WITHOUT_LABEL.items()
        if kind in source.left_out
    )
    if not source.cases:
        raise RubricError(
            f"the votes file `{path}` has no `pass` or `fail` to use as a label",
            f"its questions are {counts}" if counts else "it has no questions",
        )
    if counts:
        notify(f"note: left out the questions in `{path}` that have no `pass` or `fail`: {counts}")
    return source


def _read_votes(path: Path) -> LabelSource:
    read_header(path)
    source = LabelSource([], Counter())
    for line, record in read_rows(path, VotesRecord):
        if record.levels or record.verdict in _VERDICTS_WITHOUT_LABEL:
            source.left_out["level" if record.levels else record.verdict] += 1
            continue
        asked = as_question(record)
        case = LabelledCase(
            f"{path}:{line}", asked.criterion, (), record.verdict == "pass", template=asked.template
        )
        source.cases.append(_with_passages(case, asked.evidence, asked.context))
    return source


def _is_sheet(path: Path) -> bool:
    """A cases file may have a `question` column too, but not with a key in it."""
    try:
        _, row = next(read_records(path, ("label",)), (0, {}))
    except RubricError as error:
        # Only a sheet may be in a spreadsheet's local code page.
        return "is not valid UTF-8" in error.message and bool(_KEY.search(read_bytes(path).decode("latin-1")))
    cells = {name.strip().lower(): str(cell) for name, cell in row.items()}
    return "question" in cells and ("drawn" in cells or bool(_KEY.search(cells["question"])))


def _read_sheet(path: Path) -> list[LabelledCase]:
    cases = []
    for row in read_labelled_questions(path):
        if not (row.evidence and row.criterion.strip()):
            raise RubricError(
                f"{row.where}: the row has no `criterion` or no `text`",
                "leave those columns as `rubric label` wrote them",
            )
        level = int(row.label) if row.levels else None
        label = bool(row.label) if level is None else level > 1
        case = LabelledCase(row.where, row.criterion, (), label, (), row.levels, level, row.template or "")
        cases.append(_with_passages(case, row.evidence, row.context))
    return cases


def _with_passages(
    case: LabelledCase, evidence: Sequence[Passage], context: Sequence[Passage]
) -> LabelledCase:
    return case._replace(
        texts=tuple(each.text for each in evidence),
        text_fields=tuple(tuple(sorted(each.fields)) for each in evidence),
        context=tuple(each.text for each in context),
        context_fields=tuple(tuple(sorted(each.fields)) for each in context),
    )
