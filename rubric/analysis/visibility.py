"""Compares pass rates on visible checks with those on checks hidden from the agent."""

from collections import Counter
from dataclasses import dataclass

from rubric.analysis.dataset import Dataset
from rubric.analysis.rows import ResultRow
from rubric.results.outcomes import Outcome, OutcomeCounts, tally_outcomes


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
    visible: OutcomeCounts
    hidden: OutcomeCounts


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
            visible, hidden = (
                tally_outcomes(Counter(side)) for side in zip(*map(_visible_and_hidden, rows), strict=True)
            )
            summaries.append(
                Visibility(
                    group, len(rows), _pass_rate(visible), _pass_rate(hidden), hidden_only, visible, hidden
                )
            )
    return summaries


def _visible_and_hidden(row: ResultRow) -> tuple[Outcome, Outcome]:
    """A row with no checks could not be graded."""
    return row.visible_and_hidden or ("error", "error")


def _pass_rate(counts: OutcomeCounts) -> float | None:
    return counts.pass_bounds[0] if counts.total else None
