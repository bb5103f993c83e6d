"""Pass rates by task and group, unsolved tasks, and each group's largest gaps from the others."""

import math
from collections import Counter
from dataclasses import dataclass

from rubric.analysis.dataset import Dataset
from rubric.analysis.fields import natural_order
from rubric.analysis.rows import ResultRow, count_flagged, group_by

MAX_GAPS_PER_SIGN = 3


@dataclass(frozen=True)
class PassCounts:
    episodes: int
    passed: int
    in_doubt: int
    pass_rate: float
    mean_score: float

    @classmethod
    def of(cls, rows: list[ResultRow]) -> "PassCounts":
        passed, score = sum(row.passed for row in rows), math.fsum(row.result.score for row in rows)
        return cls(len(rows), passed, count_flagged(rows, "doubt"), passed / len(rows), score / len(rows))


@dataclass(frozen=True)
class TaskSummary:
    task_id: str
    overall: PassCounts
    by_model: dict[str, PassCounts]
    fails_most: str | None
    """The check that is failed most often, of the required ones and those behind a missed threshold."""

    @classmethod
    def of(cls, task_id: str, rows: list[ResultRow]) -> "TaskSummary":
        by_model = {
            group: PassCounts.of(group_rows)
            for group, group_rows in group_by(rows, lambda row: row.group).items()
        }
        failures = Counter(
            o.check.name if o.check.role == "required" else o.filled_name
            for row in rows
            for o in row.outcomes
            if o.status == "fail"
            and o.decides
            and (o.check.role == "required" or _missed_threshold(row, o.check.rubric))
        )
        return cls(
            task_id, PassCounts.of(rows), by_model, max(failures, key=failures.__getitem__, default=None)
        )


def _missed_threshold(row: ResultRow, rubric: str) -> bool:
    return any(each.rubric == rubric and each.status == "fail" for each in row.result.thresholds)


@dataclass(frozen=True)
class TaskGap:
    """One group's pass rate on a task, against `field_rate`: the mean of the other groups that ran it."""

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
    unsolved_by_model: dict[str, int]
    gaps: list[TaskGap]


def build_tasks(dataset: Dataset) -> TaskBreakdown:
    by_task = group_by((row for row in dataset.rows if row.known_task), lambda row: row.result.task_id)
    table = [TaskSummary.of(task, rows) for task, rows in by_task.items()]
    table.sort(key=lambda t: (t.overall.pass_rate, round(t.overall.mean_score, 9), natural_order(t.task_id)))
    unsolved = dict.fromkeys(dataset.groups, 0)
    for task in table:
        for group, counts in task.by_model.items():
            unsolved[group] += not counts.passed
    never_passed = [task.task_id for task in table if not task.overall.passed]
    return TaskBreakdown(table, never_passed, unsolved, _gaps(table, list(dataset.groups)))


def _gaps(table: list[TaskSummary], groups: list[str]) -> list[TaskGap]:
    """Each group's largest positive and negative gaps."""
    by_group: dict[str, list[TaskGap]] = {group: [] for group in groups}
    for task in (task for task in table if len(task.by_model) > 1):
        total = math.fsum(counts.pass_rate for counts in task.by_model.values())
        for group, counts in task.by_model.items():
            others = (total - counts.pass_rate) / (len(task.by_model) - 1)
            by_group[group].append(
                TaskGap(group, task.task_id, counts.pass_rate, others, counts.pass_rate - others)
            )
    largest: list[TaskGap] = []
    for gaps in by_group.values():
        gaps.sort(key=lambda gap: -round(gap.gap, 9))
        largest += [gap for gap in gaps[:MAX_GAPS_PER_SIGN] if gap.gap > 1e-9]
        largest += [gap for gap in gaps[::-1][:MAX_GAPS_PER_SIGN] if gap.gap < -1e-9]
    return largest
