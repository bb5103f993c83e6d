"""Samples judged checks, and renders them as a CSV sheet for people to label."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterable, Sequence
from hashlib import sha256
from itertools import zip_longest
from pathlib import Path

from rubric.analysis.calibration.run_checks import RunCheck
from rubric.judging.storage.label_cells import OriginCheck, origin_of, write_cells
from rubric.judging.storage.labels import FORMAT, KEY_PREFIX, read_labels
from rubric.model.judgement import JudgementRecord
from rubric.support import jsontext
from rubric.support.errors import RubricError

# This many keys fit in one of Excel's cells.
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
    questions: dict[str, tuple[JudgementRecord, dict[str, RunCheck]]] = {}
    for check in sample:
        for judgement in check.result.judgements:
            if judgement.question:
                questions.setdefault(judgement.question, (judgement, {}))[1][check.key] = check
    rows = [
        _row(judgement, list(drawn.values())[start : start + _MAX_KEYS_PER_ROW])
        for judgement, drawn in questions.values()
        for start in range(0, len(drawn), _MAX_KEYS_PER_ROW)
    ]
    columns = ["label", "criterion", "text", "context", "question", "drawn", "format", "origin"]
    if any("levels" in row for row in rows):
        columns.insert(1, "levels")
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys([*columns, *(name for row in rows for name in row)])))
    writer.writeheader()
    writer.writerows(rows)
    # Without the byte order mark, Excel does not read the file as UTF-8.
    return text.getvalue().encode("utf-8-sig"), len(questions)


def _row(judgement: JudgementRecord, drawn: list[RunCheck]) -> dict[str, str]:
    checks: dict[tuple[str, ...], OriginCheck] = {}
    for check in drawn:
        (rubric, template), name, criteria = check.group, check.result.name, check.result.criteria
        origin = OriginCheck(rubric, name, template, {}, criteria)
        checks.setdefault((rubric, name, template, *criteria), origin).drawn[check.key] = check.episode.key
    row = write_cells(origin_of(judgement, list(checks.values())))
    row["question"], row["format"] = f"{KEY_PREFIX}{judgement.question}", str(FORMAT)
    row["drawn"] = " ".join(check.key for check in drawn)
    if judgement.levels:
        row["levels"] = jsontext.dumps(judgement.levels).decode()
    return row


def refuse_to_overwrite_labels(path: Path) -> None:
    """Raise an error if `path` exists and is anything but empty or an unlabelled sheet."""
    if not path.is_file() or not path.stat().st_size:
        return
    try:
        is_blank_sheet = read_labels(path).is_blank
    except RubricError:
        is_blank_sheet = False
    if not is_blank_sheet:
        raise RubricError(
            f"`{path}` exists, and may contain labels that would be lost", "choose another name"
        )
