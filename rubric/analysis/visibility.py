"""Compares pass rates on visible checks with those on checks hidden from the agent."""

from dataclasses import dataclass

from rubric.analysis.dataset import Dataset
from rubric.analysis.rows import ResultRow, count_flagged


@dataclass(frozen=True)
class HiddenOnlyFailure:
    """An episode that passed every visible check and failed a hidden one."""

    id: str
    task_id: str
    source: str
    failed: list[str]


@dataclass(frozen=True)
class Visibility:
    """One group's rates of passing all visible and all hidden checks, on tasks that have a hidden check.

    Diagnostic checks are ignored. A rate leaves out the episodes in which skipped checks would decide it.
    Under a `pass if`, the scored checks of each kind pass if their own score meets it.
    """

    model: str
    episodes: int
    visible_pass_rate: float | None
    hidden_pass_rate: float | None
    hidden_only: list[HiddenOnlyFailure]


def build_visibility(dataset: Dataset) -> list[Visibility]:
    tasks = {row.result.task_id for row in dataset.rows if "has_hidden" in row.flags}
    summaries = []
    for group, group_rows in dataset.groups.items():
        rows = [
            row
            for row in group_rows
            if "has_hidden" in row.flags
            or (not row.outcomes and (row.result.task_id in tasks or (tasks and not row.known_task)))
        ]
        hidden_only = [
            HiddenOnlyFailure(
                row.result.id,
                row.result.task_id,
                row.result.source,
                [
                    o.filled_name
                    for o in row.outcomes
                    if o.status == "fail" and o.check.hidden and o.check.role != "diagnostic"
                ],
            )
            for row in rows
            if "hidden_only" in row.flags
        ]
        if rows:
            visible, hidden = _pass_rate(rows, hidden=False), _pass_rate(rows, hidden=True)
            summaries.append(Visibility(group, len(rows), visible, hidden, hidden_only))
    return summaries


def _pass_rate(rows: list[ResultRow], hidden: bool) -> float | None:
    decided = [row for row in rows if ("hidden_skipped" if hidden else "visible_skipped") not in row.flags]
    return (
        count_flagged(decided, "hidden_pass" if hidden else "visible_pass") / len(decided)
        if decided
        else None
    )
