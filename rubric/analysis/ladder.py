"""Builds the ladder: the groups ranked by pass rate, with tests of which differ significantly."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations

from rubric.analysis.dataset import UNPLACED, Dataset
from rubric.analysis.fields import field_value, to_label
from rubric.analysis.pairing import PairedTasks, score_value, task_means
from rubric.analysis.rows import ResultRow, count_flagged, group_by
from rubric.analysis.statistics import ALPHA, clustered_rate, holm, pass_at_k, pass_hat_k

MAX_PAIRWISE_GROUPS = 40
"""With more groups than this, pairwise tests are skipped: there would be too many to run or read."""


@dataclass
class GroupSummary:
    """One row of the ladder. Groups in the same `band` cannot be ranked with confidence."""

    model: str
    """The group's label, even when results are not grouped by model."""
    group: dict[str, str]
    episodes: int
    tasks: int
    passed: int
    errors: int
    in_doubt: int
    unplaced: int
    pass_rate: float
    ci: tuple[float, float]
    bounds: tuple[float, float]
    se_naive: float | None
    se_clustered: float | None
    mean_score: float
    mean_raw_score: float
    check_rate: float | None
    near_misses: int
    below_threshold: int
    zero_scores: int
    step_caps: int
    loops: int
    empty: int
    trials: tuple[int, int]
    pass_at_k: list[float]
    pass_hat_k: list[float]
    band: int | None = None


@dataclass
class PairwiseTest:
    """The tasks that `model` wins, loses and ties with `against`, which is below it on the ladder."""

    model: str
    against: str
    wins: int
    losses: int
    ties: int
    score_wins: int
    score_losses: int
    score_ties: int
    """The same three counts on mean score, which breaks many ties in pass rate."""
    p_holm: float | None
    separated: bool


def summarize_group(
    name: str, rows: Sequence[ResultRow], by: Sequence[str], unplaced: int = 0
) -> GroupSummary:
    """Summarize one group. `unplaced` counts unreadable rows that may belong to it, which widen `bounds`."""
    passed, in_doubt = sum(row.passed for row in rows), count_flagged(rows, "doubt")
    rate = clustered_rate(_pass_counts(group_by(rows, lambda row: row.cluster)))
    tasks = _pass_counts(group_by((row for row in rows if row.known_task), lambda row: row.result.task_id))
    trials = [size for _, size in tasks] or [1]
    required = Counter(o.status for row in rows for o in row.outcomes if o.check.role == "required")
    sample = next((row for row in rows if "unreadable" not in row.flags), None)
    return GroupSummary(
        model=name,
        group={field: to_label(field_value(sample, field)) for field in by} if sample else {},
        episodes=len(rows),
        tasks=len(tasks),
        passed=passed,
        errors=sum(row.result.status == "error" for row in rows),
        in_doubt=in_doubt,
        unplaced=unplaced,
        pass_rate=rate.value,
        ci=rate.ci,
        bounds=(passed / (len(rows) + unplaced), (passed + in_doubt + unplaced) / (len(rows) + unplaced)),
        se_naive=rate.se_naive,
        se_clustered=rate.se_clustered,
        mean_score=math.fsum(row.result.score for row in rows) / len(rows),
        mean_raw_score=math.fsum(row.result.raw_score for row in rows) / len(rows),
        check_rate=required["pass"] / required.total() if required else None,
        near_misses=count_flagged(rows, "near_miss"),
        below_threshold=count_flagged(rows, "below_threshold"),
        zero_scores=count_flagged(rows, "zero_score"),
        step_caps=count_flagged(rows, "step_cap"),
        loops=count_flagged(rows, "loop"),
        empty=count_flagged(rows, "empty"),
        trials=(min(trials), max(trials)),
        pass_at_k=_curve(pass_at_k, tasks, len(rows)),
        pass_hat_k=_curve(pass_hat_k, tasks, len(rows)),
    )


def _pass_counts(parts: dict[str, list[ResultRow]]) -> list[tuple[int, int]]:
    """The number of passes and of episodes in each part."""
    return [(sum(row.passed for row in rows), len(rows)) for rows in parts.values()]


def _curve(
    estimate: Callable[[int, int, int], float], tasks: list[tuple[int, int]], episodes: int
) -> list[float]:
    """The mean estimate over tasks for each k, up to the smallest number of trials of any task.

    Rows whose task is unknown count as failures at every k.
    """
    if not tasks:
        return [0.0]
    known_share = sum(trials for _, trials in tasks) / episodes
    distinct = Counter(tasks)
    return [
        known_share
        * math.fsum(times * estimate(*counts, k) for counts, times in distinct.items())
        / len(tasks)
        for k in range(1, min(trials for _, trials in tasks) + 1)
    ]


def build_ladder(dataset: Dataset) -> tuple[list[GroupSummary], list[PairwiseTest]]:
    """Return the groups, best first, and a test of each pair."""
    by = dataset.selection.by
    summaries = [
        summarize_group(name, rows, by, dataset.count_unplaced(name)) for name, rows in dataset.groups.items()
    ]
    tests = _pairwise_tests(dataset, summaries) if len(summaries) <= MAX_PAIRWISE_GROUPS else []
    _assign_bands(summaries, tests)
    if dataset.unplaced:
        summaries.append(summarize_group(UNPLACED, list(dataset.unplaced), by))
    return summaries, tests


def _pairwise_tests(dataset: Dataset, summaries: list[GroupSummary]) -> list[PairwiseTest]:
    """Test each pair of groups: paired by task, Holm-adjusted, and assuming the worst of errors."""
    means = {
        summary.model: task_means(dataset.groups[summary.model], unplaced=summary.unplaced)
        for summary in summaries
    }
    pairs = [
        (up, down, PairedTasks(means[down.model], means[up.model])) for up, down in combinations(summaries, 2)
    ]
    adjusted = iter(holm([pairing.p_values().worst_case for _, _, pairing in pairs if pairing.tasks]))
    scores = {name: task_means(rows, score_value) for name, rows in dataset.groups.items()}
    tests = []
    for upper, lower, pairing in pairs:
        on_score = PairedTasks(scores[lower.model], scores[upper.model])
        p = next(adjusted) if pairing.tasks else None
        separated = (
            _intervals_disjoint(upper, lower) if p is None else p < ALPHA and sum(pairing.observed()) > 0
        )
        tests.append(
            PairwiseTest(
                upper.model, lower.model, *pairing.win_loss_tie(), *on_score.win_loss_tie(), p, separated
            )
        )
    return tests


def _intervals_disjoint(upper: GroupSummary, lower: GroupSummary) -> bool:
    """Whether the confidence intervals are disjoint, even when widened by errors. For unpaired groups."""
    floor = upper.ci[0] - (upper.pass_rate - upper.bounds[0])
    return floor > lower.ci[1] + (lower.bounds[1] - lower.pass_rate)


def _assign_bands(summaries: list[GroupSummary], tests: list[PairwiseTest]) -> None:
    """Number the bands. A band ends only where every group above significantly beats every group below."""
    separated = {(test.model, test.against) for test in tests if test.separated}
    band, band_end = 0, -1
    for index, upper in enumerate(summaries):
        band += index > band_end
        upper.band = band
        for below in range(len(summaries) - 1, max(index, band_end), -1):
            lower = summaries[below]
            if not ((upper.model, lower.model) in separated if tests else _intervals_disjoint(upper, lower)):
                band_end = below
                break
