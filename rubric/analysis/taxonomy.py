"""Failure rates by check and by bucket, and whether they distinguish the groups."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeVar

from rubric.analysis.dataset import Dataset
from rubric.analysis.ladder import GroupSummary
from rubric.analysis.pairing import BoundedValue, MetricFunction, PairedTasks, task_means
from rubric.analysis.rows import CheckDefinition, CheckOutcome, ResultRow
from rubric.analysis.statistics import ALPHA, spearman

NO_BUCKET = "(no bucket)"
ROLES = ("required", "scored", "diagnostic")
WIDE_SPREAD = 0.10
STRONG_RHO = -0.7

Key = TypeVar("Key", bound=Hashable)
BucketClassification = Literal[
    "separates_models", "measures_corpus", "apart_from_pass_rate", "could_be_noise", "never_fails"
]


class Bucket(NamedTuple):
    name: str
    role: str


@dataclass(frozen=True)
class FailureCounts:
    """Counts of check records. `failure_rate` includes errors, since an error never counts as a pass."""

    checks: int
    failed: int
    errors: int
    failure_rate: float

    @classmethod
    def of(cls, statuses: Counter[str]) -> "FailureCounts":
        total = statuses.total()
        return cls(total, statuses["fail"], statuses["error"], (total - statuses["pass"]) / total)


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


@dataclass(frozen=True)
class BucketSummary:
    bucket: str
    role: str
    overall: FailureCounts
    by_model: dict[str, FailureCounts]
    spread: float | None
    spearman: float | None
    reading: BucketClassification | None


@dataclass(frozen=True)
class Taxonomy:
    """Failures by bucket, or by condition if no check has a bucket."""

    by: Literal["bucket", "condition"]
    buckets: list[BucketSummary]
    unbucketed: list[str]
    """Required checks with no bucket, where other checks have one."""


def count_outcomes(rows: Iterable[ResultRow]) -> Counter[CheckOutcome]:
    return Counter(outcome for row in rows for outcome in row.outcomes)


def declares_buckets(outcomes: Iterable[CheckOutcome]) -> bool:
    return any(outcome.check.bucket for outcome in outcomes)


def bucket_of(check: CheckDefinition, declared: bool) -> Bucket:
    """Return the check's bucket. If `declared` is false, no check has one, and its condition is used."""
    return Bucket((check.bucket or NO_BUCKET) if declared else check.condition, check.role)


def bucket_order(bucket: Bucket) -> tuple[int, str]:
    return ROLES.index(bucket.role), bucket.name


def failure_fraction(chosen: set[CheckDefinition]) -> MetricFunction:
    """A metric: the fraction of an episode's `chosen` checks that did not pass."""

    def measure(row: ResultRow) -> BoundedValue | None:
        statuses = [outcome.status for outcome in row.outcomes if outcome.check in chosen]
        if not statuses:
            return None
        not_passed = 1 - statuses.count("pass") / len(statuses)
        return BoundedValue(
            not_passed, 0 if "died" in row.flags else statuses.count("fail") / len(statuses), not_passed
        )

    return measure


def bucket_failure_fraction(
    bucket: Bucket, checks: Iterable[CheckDefinition], declared: bool
) -> MetricFunction:
    """A metric: the fraction of an episode's checks in `bucket` that did not pass."""
    return failure_fraction({check for check in checks if bucket_of(check, declared) == bucket})


def _count_failures(
    outcomes: dict[str, Counter[CheckOutcome]], key: Callable[[CheckDefinition], Key]
) -> dict[Key, tuple[FailureCounts, dict[str, FailureCounts]]]:
    """For each key, the failures overall and by group."""
    statuses: dict[Key, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for group, counted in outcomes.items():
        for outcome, times in counted.items():
            statuses[key(outcome.check)][group][outcome.status] += times
    return {
        name: (
            FailureCounts.of(sum(groups.values(), Counter())),
            {g: FailureCounts.of(s) for g, s in groups.items()},
        )
        for name, groups in statuses.items()
    }


def _in_any_bucket(check: CheckDefinition) -> CheckDefinition:
    return check._replace(bucket=None)


def build_checks(outcomes: dict[str, Counter[CheckOutcome]]) -> list[CheckSummary]:
    """Summarize each check, ordered by role and then by failure rate."""
    buckets: dict[CheckDefinition, set[str | None]] = defaultdict(set)
    credit: dict[CheckDefinition, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    numeric = set()
    for group, counted in outcomes.items():
        for outcome, times in counted.items():
            check = _in_any_bucket(outcome.check)
            buckets[check].add(outcome.check.bucket)
            credit[check][group].append(outcome.credit * times)
            if outcome.partial_credit is not None:
                numeric.add(check)
    summaries = []
    for check, (overall, by_model) in _count_failures(outcomes, _in_any_bucket).items():
        totals = {group: math.fsum(parts) for group, parts in credit[check].items() if check in numeric}
        bucket = next(iter(buckets[check])) if len(buckets[check]) == 1 else None
        summaries.append(
            CheckSummary(
                *check._replace(bucket=bucket),
                overall,
                by_model,
                math.fsum(totals.values()) / overall.checks if totals else None,
                {group: total / by_model[group].checks for group, total in totals.items()},
            )
        )
    return sorted(summaries, key=lambda c: (ROLES.index(c.role), -c.overall.failure_rate, c.rubric, c.name))


def build_taxonomy(
    dataset: Dataset, outcomes: dict[str, Counter[CheckOutcome]], ladder: Sequence[GroupSummary]
) -> Taxonomy:
    checks = {outcome.check for counted in outcomes.values() for outcome in counted}
    declared = any(check.bucket for check in checks)
    pass_rates = {summary.model: summary.pass_rate for summary in ladder}
    buckets = []
    for bucket, (overall, by_model) in _count_failures(
        outcomes, lambda check: bucket_of(check, declared)
    ).items():
        rates = {group: failures.failure_rate for group, failures in by_model.items()}
        spread = max(rates.values()) - min(rates.values()) if len(rates) > 1 else None
        rho = spearman(list(rates.values()), [pass_rates[group] for group in rates])
        reading = _classify_bucket(
            dataset, bucket_failure_fraction(bucket, checks, declared), rates, pass_rates, rho
        )
        buckets.append(BucketSummary(*bucket, overall, by_model, spread, rho, reading))
    buckets.sort(key=lambda b: (ROLES.index(b.role), -b.overall.failure_rate, b.bucket))
    unbucketed = {
        f"{c.rubric}: {c.name}" for c in checks if declared and c.role == "required" and not c.bucket
    }
    return Taxonomy("bucket" if declared else "condition", buckets, sorted(unbucketed))


def _classify_bucket(
    dataset: Dataset,
    measure: MetricFunction,
    rates: dict[str, float],
    pass_rates: dict[str, float],
    rho: float | None,
) -> BucketClassification | None:
    """Test a bucket's two extreme groups, with a Bonferroni correction for choosing them from all pairs."""
    if len(rates) < 2:
        return None
    lowest, highest = min(rates, key=rates.__getitem__), max(rates, key=rates.__getitem__)
    if not rates[highest]:
        return "never_fails"
    pairing = PairedTasks(
        task_means(dataset.groups[lowest], measure), task_means(dataset.groups[highest], measure)
    )
    significant = pairing.p_values().worst_case * math.comb(len(rates), 2) < ALPHA
    if significant and (pass_rates[lowest] > pass_rates[highest] if rho is None else rho <= STRONG_RHO):
        return "separates_models"
    if rates[highest] - rates[lowest] < WIDE_SPREAD - 1e-9:
        return "measures_corpus"
    return "apart_from_pass_rate" if significant else "could_be_noise"
