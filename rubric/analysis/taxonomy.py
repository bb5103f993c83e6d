"""Failure rates by check and by bucket, and whether they distinguish the groups."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple, TypeVar

from rubric.analysis.bounds import certainly_highest, spearman_bounds, spread_bounds
from rubric.analysis.bucket_readings import BucketClassification, classify_bucket
from rubric.analysis.dataset import Dataset
from rubric.analysis.ladder import GroupSummary
from rubric.analysis.pairing import BoundedValue, MetricFunction, TaskMeans, task_means
from rubric.analysis.rows import CheckDefinition, CheckOutcome, ResultRow
from rubric.analysis.statistics import spearman
from rubric.results.outcomes import IN_DOUBT, Bounds, Outcome, OutcomeCounts, tally_outcomes

NO_BUCKET = "(no bucket)"
ROLES = ("required", "scored", "diagnostic")

Key = TypeVar("Key", bound=Hashable)


class Bucket(NamedTuple):
    name: str
    role: str


@dataclass(frozen=True)
class FailureCounts(OutcomeCounts):
    """Counts of check records. `failure_rate` is the share that failed, and `bounds` adds the unknown."""

    checks: int
    failure_rate: float
    bounds: Bounds

    @classmethod
    def of(cls, outcomes: Counter[Outcome]) -> "FailureCounts":
        counts = tally_outcomes(outcomes)
        bounds = counts.failure_bounds
        return cls(**vars(counts), checks=counts.total, failure_rate=bounds[0], bounds=bounds)

    @property
    def bounds_with_empty(self) -> Bounds:
        """For comparing groups. An empty episode fails no check, but must not flatter its group."""
        return self.failure_rate, (self.checks - self.passed) / self.checks


@dataclass(frozen=True)
class FilledName:
    """The records of a check that have one name, once its f-string is filled."""

    name: str
    overall: FailureCounts
    by_model: dict[str, FailureCounts]


@dataclass(frozen=True)
class CheckSummary:
    """A check as written. `bucket` is None if it has several, and its penalties are summarized apart."""

    rubric: str
    name: str
    role: str
    hidden: bool
    bucket: str | None
    condition: str
    penalty: bool
    overall: FailureCounts
    by_model: dict[str, FailureCounts]
    mean_credit: float | None
    """For a numeric check, the mean share of its weight that it earned or, as a penalty, did not cost."""
    mean_credit_by_model: dict[str, float]
    mean_credit_high: float | None
    """`mean_credit` if every unknown record earned full credit."""
    filled_names: list[FilledName]
    """If the name comes from data, those that failed or are unknown, the most failures first."""
    fails_most: bool
    """No required check fails more often, however errors are resolved."""


@dataclass(frozen=True)
class BucketSummary:
    bucket: str
    role: str
    overall: FailureCounts
    by_model: dict[str, FailureCounts]
    spread: float | None
    spearman: float | None
    reading: BucketClassification | None
    spread_bounds: Bounds | None
    spearman_bounds: Bounds | None


@dataclass(frozen=True)
class Taxonomy:
    """Failures by bucket, or by condition if no check has a bucket."""

    by: Literal["bucket", "condition"]
    buckets: list[BucketSummary]
    unbucketed: list[str]
    """Required checks with no bucket, where other checks have one."""


def count_outcomes(rows: Iterable[ResultRow]) -> Counter[CheckOutcome]:
    return Counter(outcome for row in rows for outcome in row.outcomes)


def count_with_skipped(rows: Iterable[ResultRow]) -> Counter[CheckOutcome]:
    return Counter(outcome for row in rows for outcome in row.outcomes + row.skipped)


def declares_buckets(outcomes: Iterable[CheckOutcome]) -> bool:
    return any(outcome.check.bucket for outcome in outcomes)


def bucket_of(check: CheckDefinition, declared: bool) -> Bucket:
    """Return the check's bucket. If `declared` is false, no check has one, and its condition is used."""
    return Bucket((check.bucket or NO_BUCKET) if declared else check.condition, check.role)


def bucket_order(bucket: Bucket) -> tuple[int, str]:
    return ROLES.index(bucket.role), bucket.name


def failure_fraction(chosen: set[CheckDefinition]) -> MetricFunction:
    """A metric: the fraction of an episode's `chosen` checks that did not pass. At `low`, that failed."""

    def measure(row: ResultRow) -> BoundedValue | None:
        outcomes = [each.outcome for each in row.outcomes if each.check in chosen]
        if not outcomes:
            return None
        not_passed = (len(outcomes) - outcomes.count("pass")) / len(outcomes)
        return BoundedValue(not_passed, outcomes.count("fail") / len(outcomes), not_passed)

    return measure


def bucket_failure_fraction(
    bucket: Bucket, checks: Iterable[CheckDefinition], declared: bool
) -> MetricFunction:
    """A metric: the fraction of an episode's checks in `bucket` that did not pass."""
    return failure_fraction({check for check in checks if bucket_of(check, declared) == bucket})


def _count_failures(
    outcomes: dict[str, Counter[CheckOutcome]], key: Callable[[CheckOutcome], Key]
) -> dict[Key, tuple[FailureCounts, dict[str, FailureCounts]]]:
    """For each key, the failures overall and by group. What was always skipped has no rate, and no entry."""
    counts: dict[Key, dict[str, Counter[Outcome]]] = defaultdict(lambda: defaultdict(Counter))
    for group, counted in outcomes.items():
        for each, times in counted.items():
            counts[key(each)][group][each.outcome] += times
    return {
        name: (FailureCounts.of(sum(groups.values(), Counter())), by_model)
        for name, groups in counts.items()
        if (by_model := {g: FailureCounts.of(c) for g, c in groups.items() if c.total() > c["skipped"]})
    }


def _as_written(outcome: CheckOutcome) -> CheckDefinition:
    return outcome.check._replace(bucket=None)


def build_checks(outcomes: dict[str, Counter[CheckOutcome]], unreadable: int) -> list[CheckSummary]:
    """Summarize each check, ordered by role and then by failure rate. `unreadable` counts such rows."""
    buckets: dict[CheckDefinition, set[str | None]] = defaultdict(set)
    credit: dict[CheckDefinition, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    credit_in_doubt: dict[CheckDefinition, float] = defaultdict(float)
    numeric = set()
    for group, counted in outcomes.items():
        for outcome, times in counted.items():
            if outcome.outcome == "skipped":
                continue
            check = _as_written(outcome)
            buckets[check].add(outcome.check.bucket)
            credit[check][group].append(outcome.credit * times)
            credit_in_doubt[check] += (1 - outcome.credit) * times * (outcome.outcome in IN_DOUBT)
            if outcome.partial_credit is not None:
                numeric.add(check)
    filled_names, most_failed = _filled_names(outcomes), _most_failed(outcomes, unreadable)
    summaries = []
    for check, (overall, by_model) in _count_failures(outcomes, _as_written).items():
        totals = {group: math.fsum(parts) for group, parts in credit[check].items() if check in numeric}
        earned = math.fsum(totals.values())
        bucket = next(iter(buckets[check])) if len(buckets[check]) == 1 else None
        summaries.append(
            CheckSummary(
                *check._replace(bucket=bucket),
                overall,
                by_model,
                earned / overall.checks if totals else None,
                {group: total / by_model[group].checks for group, total in totals.items()},
                (earned + credit_in_doubt[check]) / overall.checks if totals else None,
                filled_names.get(check, []),
                check in most_failed,
            )
        )
    return sorted(summaries, key=lambda c: (ROLES.index(c.role), -c.overall.failure_rate, c.rubric, c.name))


def _filled_names(outcomes: dict[str, Counter[CheckOutcome]]) -> dict[CheckDefinition, list[FilledName]]:
    filled = {
        group: Counter({o: times for o, times in counted.items() if o.filled_name != o.check.name})
        for group, counted in outcomes.items()
    }
    counts = _count_failures(filled, lambda outcome: (_as_written(outcome), outcome.filled_name))
    names: dict[CheckDefinition, list[FilledName]] = defaultdict(list)
    for check, name in sorted(counts, key=lambda key: (-counts[key][0].failed, key[1])):
        overall, by_model = counts[check, name]
        if overall.failed or overall.undecided:
            names[check].append(FilledName(name, overall, by_model))
    return names


def _most_failed(outcomes: dict[str, Counter[CheckOutcome]], unreadable: int) -> list[CheckDefinition]:
    """Any check may have failed where it is unknown or skipped, or in a row that could not be read."""
    counts: dict[CheckDefinition, Counter[Outcome]] = defaultdict(Counter)
    for counted in outcomes.values():
        for outcome, times in counted.items():
            if outcome.check.role == "required":
                counts[_as_written(outcome)][outcome.outcome] += times
    tallies = {check: tally_outcomes(each) for check, each in counts.items()}
    failures = {c: (n.failed, n.failed + n.undecided + n.skipped + unreadable) for c, n in tallies.items()}
    return [check for check in certainly_highest(failures) if tallies[check].failed]


def build_taxonomy(
    dataset: Dataset, outcomes: dict[str, Counter[CheckOutcome]], ladder: Sequence[GroupSummary]
) -> Taxonomy:
    checks = {outcome.check for counted in outcomes.values() for outcome in counted}
    declared = any(check.bucket for check in checks)
    summaries = {summary.model: summary for summary in ladder}
    tasks = [{row.result.task_id for row in rows} for rows in dataset.groups.values()]
    share_a_task = sum(map(len, tasks)) > len(set[str]().union(*tasks))
    buckets = []
    for bucket, (overall, by_model) in _count_failures(
        outcomes, lambda outcome: bucket_of(outcome.check, declared)
    ).items():
        if len(by_model) < 2:
            buckets.append(BucketSummary(*bucket, overall, by_model, None, None, None, None, None))
            continue
        rates = [counts.failure_rate for counts in by_model.values()]
        bounds = {group: counts.bounds_with_empty for group, counts in by_model.items()}
        rho = spearman(rates, [summaries[group].pass_rate for group in by_model])
        rho_bounds = spearman_bounds(list(bounds.values()), [summaries[group].bounds for group in by_model])
        reading: BucketClassification | None = None
        if not overall.failed:
            reading = "undecided" if overall.undecided or not overall.passed else "never_fails"
        elif share_a_task:
            measure = bucket_failure_fraction(bucket, checks, declared)
            reading = classify_bucket(bounds, rho_bounds, partial(_group_means, dataset, measure))
        buckets.append(
            BucketSummary(
                *bucket,
                overall,
                by_model,
                max(rates) - min(rates),
                rho,
                reading,
                spread_bounds(list(bounds.values())),
                None if rho is None else rho_bounds,
            )
        )
    buckets.sort(key=lambda b: (ROLES.index(b.role), -b.overall.failure_rate, b.bucket))
    unbucketed = {
        f"{c.rubric}: {c.name}" for c in checks if declared and c.role == "required" and not c.bucket
    }
    return Taxonomy("bucket" if declared else "condition", buckets, sorted(unbucketed))


def _group_means(dataset: Dataset, measure: MetricFunction, group: str) -> TaskMeans:
    return task_means(dataset.groups[group], measure, dataset.count_unplaced(group))
