"""Samples judged checks, and renders them as a CSV sheet for people to label."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterable, Sequence
from hashlib import sha256
from itertools import zip_longest
from pathlib import Path

from rubric.analysis.calibration.run_checks import RunCheck
from rubric.judging.storage.labels import FORMAT, KEY_PREFIX, read_labels
from rubric.model.judgement import JudgementRecord, StoredPassage
from rubric.support import jsontext
from rubric.support.display import spreadsheet_cell
from rubric.support.errors import RubricError

# Excel truncates a cell at 32,767 UTF-16 units.
_MAX_CELL_LENGTH = 32_000
_MAX_KEYS_PER_ROW = 2000


def sample_checks(checks: Iterable[RunCheck], size: int, seed: int) -> tuple[list[RunCheck], int]:
    """Return a sample of the judged checks, and their total number.

    The rubric's checks are sampled round-robin, since each gets its own estimate. Within a check, episodes
    are sampled uniformly. A larger sample with the same seed starts with the smaller one.
    """

    def rank(check: RunCheck) -> bytes:
        return sha256(f"{seed}:{check.key}".encode()).digest()

    groups: dict[tuple[str, str], list[RunCheck]] = defaultdict(list)
    total = 0
    for check in checks:
        if check.questions:
            total += 1
            group = groups[check.group]
            group.append(check)
            if len(group) > 2 * size:
                group[:] = sorted(group, key=rank)[:size]
    rounds = zip_longest(*(sorted(group, key=rank) for group in groups.values()))
    return [check for checks_in_round in rounds for check in sorted(filter(None, checks_in_round), key=rank)][
        :size
    ], total


def render_sheet(sample: Sequence[RunCheck]) -> tuple[bytes, int]:
    """Return the CSV and its number of questions. It is blind: it shows neither verdicts nor models."""
    questions: dict[str, tuple[JudgementRecord, list[str]]] = {}
    for check in sample:
        for judgement in check.result.judgements:
            if judgement.question:
                questions.setdefault(judgement.question, (judgement, []))[1].append(check.key)
    rows = [
        _row(key, judgement, drawn[start : start + _MAX_KEYS_PER_ROW])
        for key, (judgement, drawn) in questions.items()
        for start in range(0, len(drawn), _MAX_KEYS_PER_ROW)
    ]
    columns = ["label", "criterion", "text", "context", "question", "drawn", "format"]
    if any("levels" in row for row in rows):
        columns.insert(1, "levels")
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys([*columns, *(name for row in rows for name in row)])))
    writer.writeheader()
    writer.writerows(rows)
    # Without the byte order mark, Excel does not read the file as UTF-8.
    return text.getvalue().encode("utf-8-sig"), len(questions)


def _row(key: str, judgement: JudgementRecord, drawn: list[str]) -> dict[str, str]:
    row = {"question": KEY_PREFIX + key, "drawn": " ".join(dict.fromkeys(drawn)), "format": str(FORMAT)}
    if judgement.levels:
        row["levels"] = jsontext.dumps(judgement.levels).decode()
    texts = {
        "criterion": judgement.criterion,
        "text": _passages_text(judgement.evidence),
        "context": _passages_text(judgement.context),
    }
    for column, text in texts.items():
        for number, cell in enumerate(_cells(text), 1):
            row[column if number == 1 else f"{column} {number}"] = cell
    return row


def _cells(text: str) -> list[str]:
    """Split a text into cells that Excel will not truncate."""
    escaped = spreadsheet_cell(text.replace("\r\n", "\n"))
    fits = len(escaped.encode("utf-16-le")) <= 2 * _MAX_CELL_LENGTH
    step = _MAX_CELL_LENGTH if fits or escaped.isascii() else _MAX_CELL_LENGTH // 2
    return [spreadsheet_cell(escaped[start : start + step]) for start in range(0, len(escaped), step)]


def _passages_text(passages: Sequence[StoredPassage]) -> str:
    parts = []
    for number, passage in enumerate(passages, 1):
        fields = ", ".join(f"{name}: {value}" for name, value in passage.fields.items())
        heading = (f"[{number}] " if len(passages) > 1 else "") + (f"({fields})\n" if fields else "")
        parts.append(heading + passage.text)
    return "\n\n".join(parts)


def refuse_to_overwrite_labels(path: Path) -> None:
    """Raise an error if `path` exists and is anything but empty or an unlabelled sheet."""
    if not path.is_file() or not path.stat().st_size:
        return
    try:
        is_blank_sheet = read_labels(path).is_blank
    except RubricError:
        is_blank_sheet = False
    if not is_blank_sheet:
        raise RubricError(f"`{path}` exists, and may hold labels that would be lost", "choose another name")
