"""The metrics that `rubric compare` can compare: the pass rate, one check, or a numeric field."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from rubric.analysis.fields import field_value, require_field, to_number
from rubric.analysis.pairing import BoundedValue, MetricFunction, pass_value, score_value
from rubric.analysis.rows import CheckOutcome, ResultRow
from rubric.analysis.taxonomy import count_outcomes
from rubric.support.errors import RubricError, suggest

_LOWER_IS_BETTER = re.compile(
    r"(^|[._])(costs?|price|usd|spend|tokens|latency|duration|elapsed|seconds|ms|time|steps|turns|calls"
    r"|errors|retries|loss)($|[._])"
)


@dataclass(frozen=True)
class Metric:
    """A quantity measured on each episode.

    If `is_rate`, it lies between 0 and 1. `value_range` is the largest possible difference between two
    episodes.
    """

    name: str
    measure: MetricFunction
    is_rate: bool = True
    higher_is_better: bool = True
    value_range: float = 1.0
    is_graded: bool = True
    """False for a number that comes with the dump, such as a cost."""


PASS_RATE = Metric("pass_rate", pass_value)


def choose_metric(
    rows: Sequence[ResultRow], check: str | None, metric: str | None, higher_is_better: bool | None
) -> Metric:
    """Return the metric that `--check`, `--metric` and `--higher-is-better` select."""
    if check is not None and metric is not None:
        raise RubricError("`--check` and `--metric` cannot be used together", "choose one thing to compare")
    if metric is not None:
        return _field_metric(rows, metric, higher_is_better)
    if higher_is_better is False:
        raise RubricError("`--lower-is-better` needs `--metric`")
    return PASS_RATE if check is None else _check_metric(rows, check)


def _check_metric(rows: Sequence[ResultRow], name: str) -> Metric:
    """An episode passes if all its records of the check pass. One with no checks at all is unknown.

    For a numeric check, an episode's value is the mean credit of its records.
    One in which the check was skipped does not move its task's mean, but could have gone either way.
    """
    outcomes = {*count_outcomes(rows), *(outcome for row in rows for outcome in row.skipped)}
    chosen = {outcome for outcome in outcomes if name in _accepted_names(outcome)}
    if not chosen:
        raise RubricError(f"no result has a check `{name}`", suggest(name, {o.check.name for o in outcomes}))
    tasks = {row.result.task_id for row in rows if not chosen.isdisjoint(row.outcomes)}
    if any(outcome.partial_credit is not None for outcome in chosen):
        return Metric(f"credit of {name}", _mean_credit(rows, chosen, tasks))
    by_row = {row: {o.status for o in (*row.outcomes, *row.skipped) if o in chosen} for row in rows}
    undecided = {row for row, statuses in by_row.items() if "skipped" in statuses and "fail" not in statuses}
    means = _imputed_values(
        {row: statuses == {"pass"} for row, statuses in by_row.items() if statuses and row not in undecided}
    )

    def measure(row: ResultRow) -> BoundedValue | None:
        if row in undecided:
            mean = means.get((row.file, row.group, row.result.task_id))
            return None if mean is None else BoundedValue(mean, 0, 1)
        statuses = by_row[row]
        if not statuses:
            return BoundedValue(0, 0, 1) if row.result.task_id in tasks and not row.outcomes else None
        passed = statuses == {"pass"}
        return BoundedValue(passed, passed, "fail" not in statuses or "died" in row.flags)

    return Metric(f"check {name}", measure)


def _mean_credit(rows: Sequence[ResultRow], chosen: set[CheckOutcome], tasks: set[str]) -> MetricFunction:
    graded = {row: [o for o in row.outcomes if o in chosen] for row in rows if chosen.isdisjoint(row.skipped)}
    values = {row: fmean(o.credit for o in outcomes) for row, outcomes in graded.items() if outcomes}
    means = _imputed_values(values)

    def measure(row: ResultRow) -> BoundedValue | None:
        if row not in graded:
            mean = means.get((row.file, row.group, row.result.task_id))
            return None if mean is None else BoundedValue(mean, 0, 1)
        if row not in values:
            return BoundedValue(0, 0, 1) if row.result.task_id in tasks and not row.outcomes else None
        highest = fmean(1 if o.status == "error" or "died" in row.flags else o.credit for o in graded[row])
        return BoundedValue(values[row], values[row], highest)

    return measure


def _accepted_names(outcome: CheckOutcome) -> tuple[str, ...]:
    check = outcome.check
    return check.name, outcome.filled_name, f"{check.rubric}/{check.name}", f"{check.rubric}: {check.name}"


def _field_metric(rows: Sequence[ResultRow], field: str, higher_is_better: bool | None) -> Metric:
    """An episode that lacks the number, or whose run crashed, could have had any observed value."""
    if field == "score":
        return Metric(field, score_value, higher_is_better=higher_is_better is not False)
    if field == "raw_score" and not any(field in row.result.meta or field in row.task for row in rows):
        return _raw_score_metric(rows, higher_is_better is not False)
    require_field(rows, field)
    values = {row: value for row in rows if (value := to_number(field_value(row, field))) is not None}
    if not values:
        raise RubricError(
            f"`{field}` contains no numbers", "`--metric` takes a field such as `meta.cost` or `score`"
        )
    lowest, highest = min(values.values()), max(values.values())
    if highest - lowest > 1e100:
        raise RubricError(f"`{field}` contains numbers too large to compare")
    means = _imputed_values(values)

    def measure(row: ResultRow) -> BoundedValue | None:
        if row in values and "died" not in row.flags:
            return BoundedValue(values[row], values[row], values[row])
        value = values.get(row, means.get((row.file, row.group, row.result.task_id)))
        return None if value is None else BoundedValue(value, lowest, highest)

    better = not _LOWER_IS_BETTER.search(field.lower()) if higher_is_better is None else higher_is_better
    return Metric(
        field, measure, is_rate=False, higher_is_better=better, value_range=highest - lowest, is_graded=False
    )


def _raw_score_metric(rows: Sequence[ResultRow], higher_is_better: bool) -> Metric:
    """An episode with an unknown result could have had any raw score from the lowest observed one to 1."""
    lowest = min(0.0, *(row.result.raw_score for row in rows))

    def measure(row: ResultRow) -> BoundedValue:
        raw, score = row.result.raw_score, score_value(row)
        return BoundedValue(raw, raw, raw) if score.low == score.high else BoundedValue(raw, lowest, 1.0)

    return Metric("raw_score", measure, False, higher_is_better, value_range=1 - lowest)


def _imputed_values(values: dict[ResultRow, float]) -> dict[tuple[Path, str, str], float]:
    """Each task's mean, which replaces a missing value without changing that mean."""
    trials: dict[tuple[Path, str, str], list[float]] = {}
    for row, value in values.items():
        trials.setdefault((row.file, row.group, row.result.task_id), []).append(value)
    return {key: sum(task_values) / len(task_values) for key, task_values in trials.items()}
