"""How failure rates change over an ordered setting, such as reasoning effort."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean
from typing import Literal

from rubric.analysis.bounds import difference, mean_bounds, order
from rubric.analysis.fields import (
    LEVELS,
    NOT_SET,
    field_value,
    natural_order,
    require_field,
    to_label,
    to_number,
)
from rubric.analysis.pairing import BoundedValue, MetricFunction, PairedTasks, TaskMeans, task_means
from rubric.analysis.rows import ResultRow, group_by
from rubric.analysis.statistics import holm
from rubric.analysis.taxonomy import Bucket, bucket_failure_fraction, bucket_of, bucket_order, count_outcomes
from rubric.results.outcomes import Bounds
from rubric.support.errors import RubricError, suggest

WHOLE_EPISODES = Bucket("(whole episodes)", "")
Direction = Literal["falls", "rises", "flat", "mixed", "undecided"]


@dataclass
class BucketTrend:
    """A bucket's failure rate at each level: the mean over tasks run at every level, then over models.

    `direction` and `p_holm` hold whether unknown and empty episodes are counted as failures or not.
    """

    bucket: str
    role: str
    failure_rates: list[float]
    by_model: dict[str, list[float]]
    change: float
    direction: Direction
    models_following: int
    p_holm: float
    """The last level against the first, paired by task and adjusted over the buckets."""
    bounds: list[Bounds]
    empty_rates: list[float]
    change_bounds: Bounds


@dataclass(frozen=True)
class Trend:
    field: str
    levels: list[str]
    buckets: list[BucketTrend]


def build_trends(rows: Sequence[ResultRow], requested: Sequence[str], by: Sequence[str]) -> list[Trend]:
    """Build each requested trend (`FIELD` or `FIELD=A,B,C`), or else one for each ordered setting."""
    if not requested:
        detected = (_trend(rows, name, _levels(rows, name)) for name in _ordered_settings(rows, by))
        return [trend for trend in detected if trend.buckets]
    trends = [_trend(rows, *_parse(rows, option)) for option in requested]
    for trend in trends:
        if not trend.buckets:
            raise RubricError(
                f"no model ran a task at every level of `{trend.field}`",
                "for a fact that differs between tasks, use `--slice`",
            )
    return trends


def _levels(rows: Sequence[ResultRow], field: str) -> list[str]:
    return sorted({to_label(field_value(row, field)) for row in rows} - {NOT_SET}, key=natural_order)


def _ordered_settings(rows: Sequence[ResultRow], by: Sequence[str]) -> list[str]:
    with_level_words = {
        f"meta.{key}"
        for row in rows
        for key, value in row.result.meta.items()
        if isinstance(value, str) and value.casefold() in LEVELS
    }
    names = [
        *sorted(with_level_words),
        *(name for name in by if name not in with_level_words and f"meta.{name}" not in with_level_words),
    ]
    return [name for name in names if name != "task_id" and _has_an_order(_levels(rows, name))]


def _has_an_order(levels: list[str]) -> bool:
    numbers = all(to_number(level) is not None for level in levels)
    return 2 <= len(levels) <= 12 and (numbers or all(level.casefold() in LEVELS for level in levels))


def _parse(rows: Sequence[ResultRow], option: str) -> tuple[str, list[str]]:
    field, _, name_list = (part.strip() for part in option.partition("="))
    require_field(rows, field)
    present = _levels(rows, field)
    levels = list(dict.fromkeys(level.strip() for level in name_list.split(","))) if name_list else present
    for level in levels:
        if level not in present:
            raise RubricError(f"no result has `{field}={level}`", suggest(level, present))
    if len(levels) < 2:
        raise RubricError(f"a trend needs two or more values of `{field}`")
    if not name_list and not _has_an_order(levels):
        raise RubricError(
            f"the order of `{field}` is not known", f"give it, as in `--trend {field}={','.join(levels[:5])}`"
        )
    return field, levels


def _failure_value(row: ResultRow) -> BoundedValue:
    return BoundedValue(not row.passed, row.outcome == "fail", not row.passed)


def _trend(rows: Sequence[ResultRow], field: str, levels: list[str]) -> Trend:
    cells = group_by(rows, lambda row: (row.result.model, to_label(field_value(row, field))))
    runs = {model: [cells.get((model, level), []) for level in levels] for model, _ in cells}
    checks = {outcome.check for outcome in count_outcomes(rows)}
    declared = any(check.bucket for check in checks)
    measures: dict[Bucket, MetricFunction] = {WHOLE_EPISODES: _failure_value}
    for bucket in sorted({bucket_of(check, declared) for check in checks}, key=bucket_order):
        measures[bucket] = bucket_failure_fraction(bucket, checks, declared)
    bucket_trends = [
        trend for bucket, measure in measures.items() if (trend := _bucket_trend(bucket, measure, runs))
    ]
    for trend, adjusted in zip(bucket_trends, holm([trend.p_holm for trend in bucket_trends]), strict=True):
        trend.p_holm = adjusted
    return Trend(field, levels, bucket_trends)


def _bucket_trend(
    bucket: Bucket, measure: MetricFunction, runs: dict[str, list[list[ResultRow]]]
) -> BucketTrend | None:
    by_model: dict[str, list[Bounds]] = {}
    empty: list[list[float]] = []
    ends = TaskMeans(), TaskMeans()
    for model, parts in runs.items():
        levels = [task_means(part, measure) for part in parts]
        shared = sorted(set.intersection(*(set(level.means) for level in levels)))
        if shared:
            by_model[model] = [mean_bounds(level.means[task][1:] for task in shared) for level in levels]
            empty.append([_empty_rate(*each, measure, shared) for each in zip(parts, levels, strict=True)])
        for end, level in zip(ends, (levels[0], levels[-1]), strict=True):
            # All models' runs of a task share its cluster, so adding models does not inflate significance.
            end.means.update({f"{model}\n{task}": level.means[task] for task in shared})
            end.clusters.update({f"{model}\n{task}": level.clusters[task] for task in shared})
    if not by_model:
        return None
    bounds = [mean_bounds(level) for level in zip(*by_model.values(), strict=True)]
    empty_rates = [fmean(level) for level in zip(*empty, strict=True)]
    direction = _direction(bounds)
    following = sum(_direction(levels) == direction for levels in by_model.values())
    return BucketTrend(
        *bucket,
        failure_rates=[low for low, _ in bounds],
        by_model={model: [low for low, _ in levels] for model, levels in by_model.items()},
        change=bounds[-1][0] - bounds[0][0],
        direction=direction,
        models_following=0 if direction in ("mixed", "undecided") else following,
        p_holm=PairedTasks(*ends).p_values().worst_case,
        bounds=[(low, max(low, high - rate)) for (low, high), rate in zip(bounds, empty_rates, strict=True)],
        empty_rates=empty_rates,
        change_bounds=difference(bounds[-1], bounds[0]),
    )


def _empty_rate(rows: list[ResultRow], level: TaskMeans, measure: MetricFunction, tasks: list[str]) -> float:
    """The share of the measured episodes that are empty, as a mean over `tasks`."""
    empty = Counter(row.result.task_id for row in rows if row.outcome == "empty" and measure(row))
    return fmean(empty[task] / level.trials[task] for task in tasks)


def _direction(rates: list[Bounds]) -> Direction:
    steps = {order(later, earlier) for earlier, later in pairwise(rates)}
    if {"above", "below"} <= steps:
        return "mixed"
    if "undecided" in steps:
        return "undecided"
    return "rises" if "above" in steps else "falls" if "below" in steps else "flat"
