"""Pass rates on the subsets of episodes that share a field's value, such as a tag."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean

from rubric.analysis.bounds import TOLERANCE, mean_bounds
from rubric.analysis.dataset import Dataset
from rubric.analysis.fields import field_labels, natural_order, require_field
from rubric.analysis.rows import ResultRow, count_episodes, group_by
from rubric.results.outcomes import Bounds, OutcomeCounts


@dataclass(frozen=True)
class SliceChange:
    """One group's pass rate on a slice. `baseline` is its pass rate on all episodes."""

    episodes: int
    passed: int
    pass_rate: float
    baseline: float
    change: float
    outcomes: OutcomeCounts
    change_bounds: Bounds
    baseline_bounds: Bounds


@dataclass(frozen=True)
class Slice:
    """The episodes whose `field` has this `value`."""

    field: str
    value: str
    episodes: int
    tasks: int
    clusters: int
    pass_rate: float
    mean_change: float
    models_below: int
    """The groups that are below their baseline however errors are resolved."""
    by_model: dict[str, SliceChange]
    single: bool
    """The slice has only one task or cluster, so the value is confounded with that task."""
    same_tasks_as: list[str]
    outcomes: OutcomeCounts
    change_bounds: Bounds

    @property
    def name(self) -> str:
        return f"{self.field}={self.value}"


def build_slices(dataset: Dataset, fields: list[str]) -> list[Slice]:
    baselines = {group: count_episodes(rows) for group, rows in dataset.groups.items()}
    all_rows = dataset.rows
    slices: list[Slice] = []
    by_members: dict[frozenset[ResultRow], list[Slice]] = defaultdict(list)
    for name in fields if all_rows else []:
        require_field(all_rows, name)
        field_slices = []
        for value, rows in rows_by_value(all_rows, name).items():
            field_slices.append(_slice(name, value, rows, baselines))
            by_members[frozenset(rows)].append(field_slices[-1])
        slices += sorted(
            field_slices, key=lambda part: (round(part.change_bounds[1], 9), natural_order(part.value))
        )
    for identical in by_members.values():
        for part in identical:
            part.same_tasks_as.extend(other.name for other in identical if other is not part)
    return slices


def rows_by_value(rows: list[ResultRow], name: str) -> dict[str, list[ResultRow]]:
    """Group rows by each of the field's values.

    An unreadable row has no fields, so it gets the values that all readable rows of its task share.
    """
    tags = {row: field_labels(row, name) for row in rows}
    readable = group_by(
        (row for row in rows if "unreadable" not in row.flags), lambda row: row.result.task_id
    )
    by_value: dict[str, list[ResultRow]] = defaultdict(list)
    for row, values in tags.items():
        if not values and "unreadable" in row.flags and (others := readable.get(row.result.task_id)):
            values = [value for value in tags[others[0]] if all(value in tags[other] for other in others)]
        for value in values:
            by_value[value].append(row)
    return by_value


def _slice_change(inside: OutcomeCounts, whole: OutcomeCounts) -> SliceChange:
    rate, baseline = inside.pass_bounds[0], whole.pass_bounds[0]
    change = rate - baseline
    # A pass inside the slice raises its rate and the baseline. One outside raises only the baseline.
    bounds = (
        change - (whole.undecided - inside.undecided) / whole.total,
        change + inside.undecided * (1 / inside.total - 1 / whole.total),
    )
    return SliceChange(inside.total, inside.passed, rate, baseline, change, inside, bounds, whole.pass_bounds)


def _slice(name: str, value: str, rows: list[ResultRow], baselines: dict[str, OutcomeCounts]) -> Slice:
    by_model = {
        group: _slice_change(count_episodes(group_rows), baselines[group])
        for group, group_rows in group_by(rows, lambda row: row.group).items()
    }
    clusters = len({row.cluster for row in rows})
    return Slice(
        field=name,
        value=value,
        episodes=len(rows),
        tasks=len({row.result.task_id for row in rows}),
        clusters=clusters,
        pass_rate=fmean(row.passed for row in rows),
        mean_change=fmean(part.change for part in by_model.values()),
        models_below=sum(part.change_bounds[1] < -TOLERANCE for part in by_model.values()),
        by_model=by_model,
        single=clusters == 1,
        same_tasks_as=[],
        outcomes=count_episodes(rows),
        change_bounds=mean_bounds(part.change_bounds for part in by_model.values()),
    )
