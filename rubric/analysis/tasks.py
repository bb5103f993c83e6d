"""Pass rates by task and group, unsolved tasks, and each group's largest gaps from the others."""

import math
from collections import Counter
from dataclasses import dataclass

from rubric.analysis.bounds import TOLERANCE, certainly_highest, difference, mean_bounds
from rubric.analysis.dataset import Dataset
from rubric.analysis.fields import natural_order
from rubric.analysis.rows import CheckOutcome, ResultRow, count_episodes, group_by
from rubric.results.outcomes import Bounds, OutcomeCounts

MAX_GAPS_PER_SIGN = 3


@dataclass(frozen=True)
class PassCounts(OutcomeCounts):
    episodes: int
    in_doubt: int
    pass_rate: float
    mean_score: float
    bounds: Bounds
    score_bounds: Bounds

    @classmethod
    def of(cls, rows: list[ResultRow]) -> "PassCounts":
        counts = count_episodes(rows)
        scores = mean_bounds(row.score_bounds for row in rows)
        return cls(
            **vars(counts),
            episodes=len(rows),
            in_doubt=counts.undecided,
            pass_rate=counts.pass_bounds[0],
            mean_score=scores[0],
            bounds=counts.pass_bounds,
            score_bounds=scores,
        )


@dataclass(frozen=True)
class TaskSummary:
    task_id: str
    overall: PassCounts
    by_model: dict[str, PassCounts]
    fails_most: str | None
    """The check that is failed most often, of the required ones and those behind a missed threshold.

    None if no check failed, or if the answer depends on errors.
    """

    @classmethod
    def of(cls, task_id: str, rows: list[ResultRow]) -> "TaskSummary":
        by_model = {
            group: PassCounts.of(group_rows)
            for group, group_rows in group_by(rows, lambda row: row.group).items()
        }
        return cls(task_id, PassCounts.of(rows), by_model, _fails_most(rows))


def _fails_most(rows: list[ResultRow]) -> str | None:
    """A tie goes to the check that comes first in the rubric."""
    certain, possible = Counter[str](), Counter[str]()
    positions: dict[str, int] = {}
    for row in (row for row in rows if not row.passed):
        for position, each in enumerate(row.outcomes + row.skipped):
            if not each.decides or each.outcome in ("pass", "empty"):
                continue
            if (statuses := _statuses_decided_by(each, row)) != {"pass"}:
                name = each.check.name if each.check.role == "required" else each.filled_name
                certain[name] += each.outcome == "fail" and "fail" in statuses
                possible[name] += 1
                positions[name] = min(position, positions.get(name, position))
    most = certainly_highest({name: (certain[name], possible[name]) for name in possible})
    return min(filter(certain.get, most), key=lambda name: (positions[name], name), default=None)


def _statuses_decided_by(outcome: CheckOutcome, row: ResultRow) -> set[str]:
    """A required check's own status. A scored one counts only through its rubric's thresholds."""
    if outcome.check.role == "required":
        return {outcome.status}
    return {each.status for each in row.result.thresholds if each.rubric == outcome.check.rubric}


@dataclass(frozen=True)
class TaskGap:
    """One group's pass rate on a task, against `field_rate`: the mean of the other groups that ran it.

    If there are errors, both take the values that give the smallest gap.
    """

    model: str
    task_id: str
    pass_rate: float
    field_rate: float
    gap: float


@dataclass(frozen=True)
class TaskBreakdown:
    table: list[TaskSummary]
    """Hardest first."""
    unsolved: list[str]
    """The tasks with no pass, and no unknown result."""
    unsolved_by_model: dict[str, int]
    gaps: list[TaskGap]
    rows_without_task: int
    """Unreadable rows that may belong to any task."""


def build_tasks(dataset: Dataset) -> TaskBreakdown:
    by_task = group_by((row for row in dataset.rows if row.known_task), lambda row: row.result.task_id)
    table = [TaskSummary.of(task, rows) for task, rows in by_task.items()]
    table.sort(
        key=lambda t: (t.overall.bounds[1], round(t.overall.score_bounds[1], 9), natural_order(t.task_id))
    )
    unsolved = dict.fromkeys(dataset.groups, 0)
    for task in table:
        for group, counts in task.by_model.items():
            unsolved[group] += not counts.bounds[1]
    never_passed = [task.task_id for task in table if not task.overall.bounds[1]]
    without_task = sum(not row.known_task for row in dataset.rows) + len(dataset.unplaced)
    return TaskBreakdown(table, never_passed, unsolved, _gaps(table, list(dataset.groups)), without_task)


def _gaps(table: list[TaskSummary], groups: list[str]) -> list[TaskGap]:
    """Each group's largest positive and negative gaps."""
    by_group: dict[str, list[TaskGap]] = {group: [] for group in groups}
    for task in (task for task in table if len(task.by_model) > 1):
        lows, highs = (math.fsum(counts.bounds[end] for counts in task.by_model.values()) for end in (0, 1))
        for group, counts in task.by_model.items():
            (low, high), number = counts.bounds, len(task.by_model) - 1
            others = (lows - low) / number, (highs - high) / number
            least, most = difference(counts.bounds, others)
            if least > TOLERANCE:
                by_group[group].append(TaskGap(group, task.task_id, low, others[1], least))
            elif most < -TOLERANCE:
                by_group[group].append(TaskGap(group, task.task_id, high, others[0], most))
    largest: list[TaskGap] = []
    for gaps in by_group.values():
        gaps.sort(key=lambda gap: -round(gap.gap, 9))
        largest += [gap for gap in gaps[:MAX_GAPS_PER_SIGN] if gap.gap > 0]
        largest += [gap for gap in gaps[::-1][:MAX_GAPS_PER_SIGN] if gap.gap < 0]
    return largest
