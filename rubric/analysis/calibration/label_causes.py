"""Why a label does not apply to a run, and the message for each cause."""

from collections.abc import Mapping
from typing import Literal

import msgspec

from rubric.judging.storage.labels import Labels, RowLocation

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


class UnusedLabels(msgspec.Struct, frozen=True, dict=True):
    """The labels that one cause kept from applying. `rows` has the file and line of each."""

    cause: Cause
    reason: str
    rows: list[str]

    @property
    def shown_rows(self) -> str:
        """The first few rows, for a message. This is not a field, because those are the keys of `--json`."""
        shown: str = self.__dict__["shown_rows"]
        return shown


def by_cause(causes: Mapping[str, Cause], labels: Labels) -> list[UnusedLabels]:
    """`causes` is by question key."""
    return [
        _unused(cause, rows)
        for cause in REASONS
        if (rows := [row.where for key, row in labels.rows.items() if causes.get(key) == cause])
    ]


def _unused(cause: Cause, rows: list[RowLocation]) -> UnusedLabels:
    unused = UnusedLabels(cause, REASONS[cause], list(map(str, rows)))
    unused.__dict__["shown_rows"] = _rows(rows)
    return unused


def describe_unused(unused: list[UnusedLabels]) -> str:
    """For example, `for 2, the levels changed (sheet.csv rows 2, 7)`."""
    return "; ".join(f"for {len(each.rows):,}, {each.reason} ({each.shown_rows})" for each in unused)


def _rows(rows: list[RowLocation]) -> str:
    numbers = [str(row.number) for row in rows[:_MAX_ROWS_SHOWN]] + ["…"] * (len(rows) > _MAX_ROWS_SHOWN)
    return f"{rows[0].path} {rows[0].unit}{'s' * (len(rows) > 1)} {', '.join(numbers)}"
