"""Compares variant B with variant A, paired by task.

`--json` prints `dataclasses.asdict` of a `Comparison`, so the field names are public.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from rubric.analysis.bounds import widened
from rubric.analysis.failure_changes import BucketChange, CheckChange, changes_by_bucket, flipped_checks
from rubric.analysis.fields import natural_order
from rubric.analysis.metrics import Metric
from rubric.analysis.pairing import PairedTasks, TaskMeans, directional_p_value, task_means
from rubric.analysis.regrading import SharedTranscripts, find_shared_transcripts
from rubric.analysis.setting_differences import (
    MixedRubric,
    SettingDifference,
    find_mixed_rubrics,
    find_setting_differences,
)
from rubric.analysis.statistics import ALPHA, MIN_TASKS, holm, paired_precision
from rubric.analysis.variants import Variant
from rubric.support.errors import RubricError

SATURATION_RATE = 0.9
ComparisonVerdict = Literal["better", "worse", "indistinguishable_from_noise", "not_comparable"]


@dataclass(frozen=True)
class VariantSummary:
    """One variant's statistics over the paired tasks, with every task weighted equally.

    `lost` counts the unreadable rows whose task is unknown.
    """

    label: str
    models: list[str]
    episodes: int
    in_doubt: int
    lost: int
    mean: float
    bounds: tuple[float, float]


@dataclass(frozen=True)
class TaskChange:
    """The metric's mean on one task, in variants A and B."""

    task_id: str
    a: float
    b: float
    difference: float


@dataclass(frozen=True)
class Comparison:
    """The result of comparing two variants on one metric."""

    verdict: ComparisonVerdict
    ceiling: bool
    saturated_at: Literal["top", "bottom"] | None
    measure: str
    is_rate: bool
    higher_is_better: bool
    a: VariantSummary
    b: VariantSummary
    paired_tasks: int
    clusters: int
    difference: float
    ci: tuple[float, float] | None
    difference_bounds: tuple[float, float]
    test: Literal["mcnemar_exact", "permutation"]
    p_value: float
    p_holm: float
    p_worst_case: float
    """Holm-adjusted, with errors resolved so as to shrink the difference. It decides the verdict."""
    could_be_worse: bool
    """B is significantly worse if every error is resolved against it, or the two cannot be compared."""
    detectable_effect: float | None
    unpaired: dict[str, list[str]]
    tasks: list[TaskChange]
    """The tasks whose mean changed, largest change first."""
    buckets: list[BucketChange]
    flipped_checks: list[CheckChange]
    drift: list[SettingDifference]
    mixed_rubrics: list[MixedRubric]
    shared_transcripts: SharedTranscripts | None


def compare(
    pairs: Sequence[tuple[Variant, Variant]], metric: Metric, by: Sequence[str] = ()
) -> list[Comparison]:
    """Compare each pair of variants, adjusting the p-values over all pairs.

    Args:
        pairs: Each baseline (A) with the variant (B) to compare with it.
        metric: The quantity to compare.
        by: The fields that define the variants, which are not reported as differing settings.
    """
    pairings = [_pair(a, b, metric) for a, b in pairs]
    raw, worst_case = zip(*(pairing.p_values() for pairing in pairings), strict=True)
    against_b = [
        directional_p_value(pairing.lowest(), -1)
        if metric.higher_is_better
        else directional_p_value(pairing.highest(), +1)
        for pairing in pairings
    ]
    p_values = zip(raw, holm(raw), holm(worst_case), holm(against_b), strict=True)
    return [
        _comparison(a, b, pairing, metric, p, by)
        for (a, b), pairing, p in zip(pairs, pairings, p_values, strict=True)
    ]


def _pair(a: Variant, b: Variant, metric: Metric) -> PairedTasks:
    means = [task_means(variant.rows, metric.measure, variant.unplaced) for variant in (a, b)]
    pairing = PairedTasks(means[0], means[1], metric.value_range)
    if pairing.tasks:
        return pairing
    for variant, by_task in zip((a, b), means, strict=True):
        if not by_task.means:
            raise RubricError(f"`{variant.label}` has no result to compare on `{metric.name}`")
    raise RubricError(
        f"`{a.label}` and `{b.label}` have no task in common",
        f"tasks are paired by `task_id`: one has `{min(means[0].means)}`, the other `{min(means[1].means)}`",
    )


def _comparison(
    a: Variant, b: Variant, pairing: PairedTasks, metric: Metric, p: tuple[float, ...], by: Sequence[str]
) -> Comparison:
    p_value, p_holm, p_worst_case, p_against_b = p
    observed = pairing.observed()
    difference = math.fsum(observed) / len(observed)
    precision = paired_precision(observed, metric.is_rate)
    paired = set(pairing.tasks)
    paired_rows = {
        name: [r for r in variant.rows if r.result.task_id in paired]
        for name, variant in [("A", a), ("B", b)]
    }
    shared = find_shared_transcripts(paired_rows["A"], paired_rows["B"], metric)
    verdict: ComparisonVerdict = "indistinguishable_from_noise"
    is_significant = p_worst_case < ALPHA
    # A grader that moves identical transcripts also moves the others, by an amount that is unknown.
    if shared and (shared.regraded or (is_significant and shared.changed and shared.same_run)):
        verdict = "not_comparable"
    elif is_significant:
        verdict = "better" if (difference > 0) == metric.higher_is_better else "worse"
    saturated = _saturation(pairing) if metric.is_rate and verdict == "indistinguishable_from_noise" else None
    return Comparison(
        verdict=verdict,
        ceiling=saturated is not None,
        saturated_at=saturated,
        measure=metric.name,
        is_rate=metric.is_rate,
        higher_is_better=metric.higher_is_better,
        a=_summarize_variant(a, pairing.a, pairing, metric),
        b=_summarize_variant(b, pairing.b, pairing, metric),
        paired_tasks=len(pairing.tasks),
        clusters=len(observed),
        difference=difference,
        ci=precision.ci,
        difference_bounds=_bounds(pairing, metric.is_rate),
        test="mcnemar_exact" if metric.is_rate and _is_binary(pairing) else "permutation",
        p_value=p_value,
        p_holm=p_holm,
        p_worst_case=p_worst_case,
        could_be_worse=verdict in ("worse", "not_comparable") or p_against_b < ALPHA,
        detectable_effect=precision.detectable,
        unpaired={"a": _unpaired(pairing.a, pairing), "b": _unpaired(pairing.b, pairing)},
        tasks=_task_changes(pairing),
        buckets=changes_by_bucket(a.rows, b.rows),
        flipped_checks=flipped_checks(a.rows, b.rows),
        drift=find_setting_differences(paired_rows, by),
        mixed_rubrics=find_mixed_rubrics(paired_rows),
        shared_transcripts=shared,
    )


def _bounds(pairing: PairedTasks, is_rate: bool) -> tuple[float, float]:
    """The lowest and highest mean difference that resolving the errors could give."""
    low, high = (
        math.fsum(differences) / len(pairing.observed())
        for differences in (pairing.lowest(), pairing.highest())
    )
    return (max(low, -1.0), min(high, 1.0)) if is_rate else (low, high)


def _is_binary(pairing: PairedTasks) -> bool:
    """Whether each task is its own cluster and has one pass-or-fail trial, as McNemar's test assumes."""
    return len(pairing.observed()) == len(pairing.tasks) and all(
        variant.trials[task] == 1 and variant.means[task].value in (0, 1)
        for variant in (pairing.a, pairing.b)
        for task in pairing.tasks
    )


def _saturation(pairing: PairedTasks) -> Literal["top", "bottom"] | None:
    """Detect a ceiling or floor effect: both variants are too near one end for any significant result."""
    variants = [[variant.means[task] for task in pairing.tasks] for variant in (pairing.a, pairing.b)]

    def saturated(headroom: list[float]) -> bool:
        return (
            sum(headroom) <= (1 - SATURATION_RATE + 1e-9) * len(headroom)
            and sum(map(bool, headroom)) < MIN_TASKS
        )

    if all(saturated([1 - mean.low for mean in variant]) for variant in variants):
        return "top"
    return "bottom" if all(saturated([mean.high for mean in variant]) for variant in variants) else None


def _summarize_variant(
    variant: Variant, means: TaskMeans, pairing: PairedTasks, metric: Metric
) -> VariantSummary:
    tasks = set(pairing.tasks)
    values = [metric.measure(row) for row in variant.rows if row.result.task_id in tasks]
    counted = [value for value in values if value is not None]
    mean = pairing.mean(means)
    low, high = mean.low, mean.high
    if metric.is_rate:
        low, high = widened((low, high), len(counted) / (len(counted) + means.lost))
    return VariantSummary(
        label=variant.label,
        models=sorted({row.result.model for row in variant.rows if "unreadable" not in row.flags}),
        episodes=len(counted),
        in_doubt=sum(value.low != value.high for value in counted),
        lost=means.lost,
        mean=mean.value,
        bounds=(low, high),
    )


def _unpaired(variant: TaskMeans, pairing: PairedTasks) -> list[str]:
    return sorted(variant.means.keys() - set(pairing.tasks), key=natural_order)


def _task_changes(pairing: PairedTasks) -> list[TaskChange]:
    means = ((task, pairing.a.means[task].value, pairing.b.means[task].value) for task in pairing.tasks)
    changes = [
        TaskChange(task, a, b, b - a) for task, a, b in means if abs(b - a) > 1e-12 * pairing.value_range
    ]
    return sorted(
        changes, key=lambda c: (-round(abs(c.difference), 9), c.difference, natural_order(c.task_id))
    )
