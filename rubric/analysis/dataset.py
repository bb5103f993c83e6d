"""Selects the results to analyse, and sorts them into the groups that are compared."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rubric.analysis.fields import (
    NOT_SET,
    NaturalKey,
    field_labels,
    field_value,
    natural_order,
    require_field,
    to_label,
)
from rubric.analysis.filters import RowFilter
from rubric.analysis.loading import count_possible_duplicates, drop_duplicates, join_tasks
from rubric.analysis.retractions import Retraction
from rubric.analysis.rows import ResultRow, group_by
from rubric.results.outcomes import has_default_model
from rubric.support.errors import RubricError, suggest

UNPLACED = "(unreadable rows)"


@dataclass(frozen=True)
class Selection:
    """The values of `--by`, `--where`, `--cluster`, `--tasks` and `--retractions`."""

    by: Sequence[str] = ("model",)
    where: Sequence[RowFilter] = ()
    cluster: str | None = None
    tasks: Path | None = None
    retractions: Sequence[Retraction] = ()


@dataclass
class Dataset:
    """The selected rows by group, and a record of what was left out."""

    selection: Selection
    groups: dict[str, list[ResultRow]] = field(default_factory=dict)
    """By label, highest pass rate first."""
    unplaced: dict[ResultRow, set[str]] = field(default_factory=dict)
    """Unreadable rows whose group is unknown, each with the groups that it may belong to."""
    retracted: dict[ResultRow, Retraction] = field(default_factory=dict)
    unmatched_retractions: list[Retraction] = field(default_factory=list)
    filtered_out: int = 0
    duplicates: int = 0
    possible_duplicates: int = 0
    tasks_without_facts: list[str] = field(default_factory=list)

    @property
    def rows(self) -> list[ResultRow]:
        return [row for rows in self.groups.values() for row in rows]

    def count_unplaced(self, group: str) -> int:
        return sum(group in candidates for candidates in self.unplaced.values())


def build_dataset(given: Sequence[ResultRow], selection: Selection) -> Dataset:
    """Drop duplicates, apply filters and retractions, and assign each row its group and cluster."""
    rows = drop_duplicates(given)
    dataset = Dataset(selection, duplicates=len(given) - len(rows))
    if selection.tasks:
        dataset.tasks_without_facts = join_tasks(rows, selection.tasks)
    _require_fields(rows, selection)
    _assign_groups(rows, selection)
    retraction_by_row = {row: retraction for row in rows if (retraction := _retraction_of(row, selection))}
    dataset.unmatched_retractions = [
        r for r in selection.retractions if not any(map(r.covers, retraction_by_row))
    ]
    selected = {row for row in rows if all(row_filter.matches(row) for row_filter in selection.where)}
    _place_unreadable(rows, selected, retraction_by_row, dataset)
    dataset.retracted = {
        row: retraction_by_row[row] for row in rows if row in selected and row in retraction_by_row
    }
    dataset.filtered_out = len(rows) - len(selected)
    if not selected:
        raise _no_match_error(rows, selection.where)
    kept = [
        row
        for row in rows
        if row in selected and row not in retraction_by_row and row not in dataset.unplaced
    ]
    dataset.groups = dict(sorted(group_by(kept, lambda row: row.group).items(), key=_ladder_order))
    dataset.possible_duplicates = count_possible_duplicates(kept)
    return dataset


def _require_fields(rows: Sequence[ResultRow], selection: Selection) -> None:
    filters = [*selection.where, *(row_filter for r in selection.retractions for row_filter in r.filters)]
    for name in [
        *selection.by,
        *(row_filter.field for row_filter in filters),
        selection.cluster or "task_id",
    ]:
        require_field(rows, name)


def _assign_groups(rows: Sequence[ResultRow], selection: Selection) -> None:
    tasks = {row.result.task_id for row in rows if "unreadable" not in row.flags}
    clusters: dict[str, str] = {}
    for row in rows:
        task = row.result.task_id
        row.group = " / ".join(to_label(field_value(row, name)) for name in selection.by)
        row.known_task = task in tasks or task != row.result.id
        cluster = to_label(field_value(row, selection.cluster)) if selection.cluster else NOT_SET
        if cluster != NOT_SET and clusters.setdefault(task, cluster) != cluster:
            raise RubricError(
                f"task `{task}` has more than one `{selection.cluster}`",
                "`--cluster` takes a field of the task, such as the template that it was made from",
            )
    for row in rows:
        task = row.result.task_id
        row.cluster = f"cluster {clusters[task]}" if task in clusters else f"task {task}"


def _retraction_of(row: ResultRow, selection: Selection) -> Retraction | None:
    return next((retraction for retraction in selection.retractions if retraction.covers(row)), None)


def _ladder_order(item: tuple[str, list[ResultRow]]) -> tuple[float, float, NaturalKey]:
    name, rows = item
    passed, score = sum(row.passed for row in rows), sum(row.result.score for row in rows)
    return -passed / len(rows), -round(score / len(rows), 9), natural_order(name)


def _place_unreadable(
    rows: Sequence[ResultRow],
    selected: set[ResultRow],
    retraction_by_row: dict[ResultRow, Retraction],
    dataset: Dataset,
) -> None:
    """An unreadable row has no fields, so group, filter and retract it like similar readable rows."""
    readable = [row for row in rows if "unreadable" not in row.flags]
    batches = group_by(
        (row for row in rows if "unreadable" in row.flags),
        lambda row: (row.file, row.dump, row.result.model, row.known_task and row.result.task_id),
    )
    by_dump = group_by(readable, lambda row: (row.file, row.dump)) if batches else {}
    for batch in batches.values():
        similar, certain = _similar_rows(batch[0], by_dump.get((batch[0].file, batch[0].dump), []), readable)
        if not similar:
            continue
        included = [row for row in similar if row in selected and row not in retraction_by_row]
        groups = {row.group for row in included}
        retraction = next(
            (retraction_by_row[row] for row in similar if row in selected and row in retraction_by_row), None
        )
        for row in batch:
            (selected.add if included or retraction else selected.discard)(row)
            if not included and retraction and (retraction.model or retraction.where) and not retraction.id:
                row.group = similar[0].group
                retraction_by_row.setdefault(row, retraction)
            elif certain and len({other.group for other in similar}) == 1 and selected.issuperset(similar):
                row.group = similar[0].group
            elif row in selected and row not in retraction_by_row:
                row.group = UNPLACED
                dataset.unplaced[row] = groups


def _similar_rows(
    row: ResultRow, same_dump: list[ResultRow], readable: list[ResultRow]
) -> tuple[list[ResultRow], bool]:
    """Return the readable rows that this one may resemble, and whether it certainly resembles one of them."""
    if has_default_model(row.result):
        same_model = (
            [] if same_dump else [other for other in readable if other.result.model == row.result.model]
        )
        similar = same_dump or same_model
        if not similar:
            return [other for other in readable if other.file == row.file] or readable, False
    else:
        similar = [other for other in same_dump if other.result.model == row.result.model]
        similar = similar or [other for other in readable if other.result.model == row.result.model]
    same_task = [other for other in similar if other.result.task_id == row.result.task_id]
    if {other.result.model for other in same_task} == {other.result.model for other in similar} and (
        len(similar) > len(same_task) > 0 and len({other.group for other in same_task}) == 1
    ):
        # The task determines the group only when grouping by task facts. Otherwise this row could be from a
        # group that has no other row for the task.
        rows_by_task = group_by(similar, lambda other: other.result.task_id).values()
        if all(len({other.group for other in task}) == 1 for task in rows_by_task):
            return same_task, True
    return similar, True


def _no_match_error(rows: Sequence[ResultRow], where: Sequence[RowFilter]) -> RubricError:
    for row_filter in where:
        if not any(map(row_filter.matches, rows)):
            values = {name for row in rows for name in field_labels(row, row_filter.field)}
            return RubricError(f"no result has `{row_filter}`", suggest(row_filter.operand, values))
    return RubricError(
        "no result matches all of the `--where` filters", "for either of two values, write `FIELD=A,B`"
    )
