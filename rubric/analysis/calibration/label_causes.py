"""Why a label does not apply to a run, and the message for each cause."""

from collections.abc import Mapping
from typing import Literal

import msgspec

from rubric.judging.storage.labels import Labels

Cause = Literal[
    "reworded",
    "ambiguous",
    "facts_changed",
    "levels_changed",
    "old_results",
    "evidence_changed",
    "not_asked",
    "check_missing",
    "episode_missing",
    "not_in_run",
    "not_selected",
]

# A label that has several causes, in several episodes, is counted under the first.
REASONS: dict[Cause, str] = {
    "reworded": "the criterion was reworded",
    "ambiguous": "the criterion changed, and it is not certain which of the check's questions replaced it",
    "facts_changed": "the criterion is now filled in with another fact, id or number",
    "levels_changed": "the levels changed",
    "old_results": "the criterion changed, and these results are too old to show how: score again",
    "evidence_changed": "the evidence or the context changed",
    "not_asked": "the check did not ask the judge this question",
    "check_missing": "the check was renamed or removed",
    "episode_missing": "the episode is not in this run",
    "not_in_run": "the episode is not in this run, or the check was renamed or removed",
    "not_selected": "`--only` or `--limit` left the episode or the check out",
}
_MAX_ROWS_SHOWN = 3


class UnusedLabels(msgspec.Struct, frozen=True):
    """The labels that one cause kept from applying. `rows` has the file and line of each."""

    cause: Cause
    reason: str
    rows: list[str]


def by_cause(causes: Mapping[str, Cause], labels: Labels) -> list[UnusedLabels]:
    """`causes` is by question key."""
    return [
        UnusedLabels(cause, reason, rows)
        for cause, reason in REASONS.items()
        if (rows := [row.where for key, row in labels.rows.items() if causes.get(key) == cause])
    ]


def describe_unused(unused: list[UnusedLabels]) -> str:
    """For example, `for 2, the levels changed (sheet.csv:2, 7)`."""
    return "; ".join(f"for {len(each.rows):,}, {each.reason} ({_lines(each.rows)})" for each in unused)


def _lines(rows: list[str]) -> str:
    further = [row.rpartition(":")[2] for row in rows[1:_MAX_ROWS_SHOWN]]
    return ", ".join([rows[0], *further, *["…"] * (len(rows) > _MAX_ROWS_SHOWN)])
