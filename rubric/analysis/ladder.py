"""Builds the leaderboards: the groups ranked by pass rate or by score, with tests of which ones differ."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rubric.analysis.bounds import order, widened
from rubric.analysis.dataset import UNPLACED, Dataset
from rubric.analysis.fields import field_value, to_label
from rubric.analysis.pairing import BoundedValue, PairedTasks, pass_value, task_means
from rubric.analysis.ranking import Ranking
from rubric.analysis.rows import ResultRow, count_episodes, count_flagged, group_by
from rubric.analysis.statistics import clustered_mean_interval, clustered_rate, pass_at_k, pass_hat_k
from rubric.results.outcomes import Bounds, OutcomeCounts, tally_outcomes


@dataclass
class GroupSummary:
    """One row of the leaderboard. Groups in the same `band` (tier) cannot be ranked with confidence.

    Rates and means count an unknown result as not passed, so they are lower bounds.
    """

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
    outcomes: OutcomeCounts
    ci_given_errors: tuple[float, float]
    """`ci`, widened to hold however the errors are resolved."""
    score_bounds: Bounds
    score_ci: tuple[float, float]
    """The interval of `mean_score`, which holds however the errors are resolved."""
    check_bounds: Bounds | None
    pass_at_k_high: list[float]
    pass_hat_k_high: list[float]
    band: int | None = None


@dataclass(frozen=True)
class ScoreStanding:
    """One row of the leaderboard by score."""

    model: str
    mean_score: float
    ci: tuple[float, float]
    bounds: Bounds
    band: int
    beats: list[str]


@dataclass
class PairwiseTest:
    """The tasks that `model` wins, loses and ties with `against`, which is below it in the ranking."""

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
    undecided: int
    score_undecided: int
    """The tasks whose winner depends on errors. They are not among the wins, losses and ties."""


def summarize_group(
    name: str, rows: Sequence[ResultRow], by: Sequence[str], unplaced: int = 0
) -> GroupSummary:
    """Summarize one group. `unplaced` counts unreadable rows that may belong to it, which widen `bounds`."""
    counts, episodes = count_episodes(rows), len(rows)
    clusters = list(group_by(rows, lambda row: row.cluster).values())
    by_cluster = [count_episodes(cluster) for cluster in clusters]
    by_task = group_by((row for row in rows if row.known_task), lambda row: row.result.task_id)
    tasks = [count_episodes(trials) for trials in by_task.values()]
    trials = [task.total for task in tasks] or [1]
    rate = clustered_rate((each.passed, each.total) for each in by_cluster)
    best_rate = clustered_rate((each.passed + each.undecided, each.total) for each in by_cluster)
    scores = [[(math.fsum(row.score_bounds[end] for row in c), len(c)) for c in clusters] for end in (0, 1)]
    low_score, high_score = (math.fsum(total for total, _ in end) / episodes for end in scores)
    required = tally_outcomes(
        Counter(o.outcome for row in rows for o in row.outcomes if o.check.role == "required")
    )
    known_share = episodes / (episodes + unplaced)
    sample = next((row for row in rows if "unreadable" not in row.flags), None)
    return GroupSummary(
        model=name,
        group={field: to_label(field_value(sample, field)) for field in by} if sample else {},
        episodes=episodes,
        tasks=len(tasks),
        passed=counts.passed,
        errors=counts.errors,
        in_doubt=counts.undecided,
        unplaced=unplaced,
        pass_rate=rate.value,
        ci=rate.ci,
        bounds=widened(counts.pass_bounds, known_share),
        se_naive=rate.se_naive,
        se_clustered=rate.se_clustered,
        mean_score=math.fsum(row.result.score for row in rows) / len(rows),
        mean_raw_score=math.fsum(row.result.raw_score for row in rows) / len(rows),
        check_rate=required.pass_bounds[0] if required.total else None,
        near_misses=count_flagged(rows, "near_miss"),
        below_threshold=count_flagged(rows, "below_threshold"),
        zero_scores=count_flagged(rows, "zero_score"),
        step_caps=count_flagged(rows, "step_cap"),
        loops=count_flagged(rows, "loop"),
        empty=counts.empty,
        trials=(min(trials), max(trials)),
        pass_at_k=_curve(pass_at_k, tasks, episodes, errors_pass=False),
        pass_hat_k=_curve(pass_hat_k, tasks, episodes, errors_pass=False),
        outcomes=counts,
        ci_given_errors=widened(_hull(rate.ci, best_rate.ci), known_share),
        score_bounds=widened((low_score, high_score), known_share),
        score_ci=widened(_hull(*map(clustered_mean_interval, scores)), known_share),
        check_bounds=required.pass_bounds if required.total else None,
        pass_at_k_high=_curve(pass_at_k, tasks, episodes, errors_pass=True),
        pass_hat_k_high=_curve(pass_hat_k, tasks, episodes, errors_pass=True),
    )


def _hull(*intervals: Bounds) -> Bounds:
    return min(low for low, _ in intervals), max(high for _, high in intervals)


def _curve(
    estimate: Callable[[int, int, int], float], tasks: list[OutcomeCounts], episodes: int, errors_pass: bool
) -> list[float]:
    """The mean estimate over tasks for each k, up to the smallest number of trials of any task.

    Rows whose task is unknown count like errors at every k.
    """
    if not tasks:
        return [float(errors_pass)]
    known_share = sum(task.total for task in tasks) / episodes
    distinct = Counter((task.passed + errors_pass * task.undecided, task.total) for task in tasks)
    means = (
        math.fsum(times * estimate(*counts, k) for counts, times in distinct.items()) / len(tasks)
        for k in range(1, min(task.total for task in tasks) + 1)
    )
    return [widened((mean, mean), known_share)[errors_pass] for mean in means]


def _bounded_score(row: ResultRow) -> BoundedValue:
    return BoundedValue(row.result.score, *row.score_bounds)


def build_ladder(dataset: Dataset) -> tuple[list[GroupSummary], list[PairwiseTest]]:
    """Return the groups, best first, and a test of each pair."""
    by = dataset.selection.by
    summaries = [
        summarize_group(name, rows, by, dataset.count_unplaced(name)) for name, rows in dataset.groups.items()
    ]
    ranking = Ranking(dataset, {summary.model: summary.bounds for summary in summaries}, pass_value)
    for summary, band in zip(summaries, ranking.bands().values(), strict=True):
        summary.band = band
    if dataset.unplaced:
        summaries.append(summarize_group(UNPLACED, list(dataset.unplaced), by))
    return summaries, _pairwise_tests(dataset, ranking)


def _pairwise_tests(dataset: Dataset, ranking: Ranking) -> list[PairwiseTest]:
    scores = {name: task_means(rows, _bounded_score) for name, rows in dataset.groups.items()}
    tests = []
    for (upper, lower), pairing in ranking.pairings.items():
        wins, losses, ties, undecided = _task_record(pairing)
        score_record = _task_record(PairedTasks(scores[lower], scores[upper]))
        p, separated = ranking.p_holm.get((upper, lower)), ranking.is_separated(upper, lower)
        tests.append(
            PairwiseTest(
                upper, lower, wins, losses, ties, *score_record[:3], p, separated, undecided, score_record[3]
            )
        )
    return tests


def _task_record(pairing: PairedTasks) -> tuple[int, int, int, int]:
    """Count the tasks on which B is certainly higher, lower and equal, and the rest."""
    orders = Counter(order(pairing.b.means[task][1:], pairing.a.means[task][1:]) for task in pairing.tasks)
    return orders["above"], orders["below"], orders["equal"], orders["undecided"]


def build_score_ladder(dataset: Dataset, ladder: Sequence[GroupSummary]) -> list[ScoreStanding]:
    """Return the groups by mean score, best first. It is empty unless a rubric has a `pass if`."""
    if not any(row.result.thresholds for row in dataset.rows):
        return []
    summaries = sorted((s for s in ladder if s.band is not None), key=lambda s: -round(s.mean_score, 9))
    ranking = Ranking(dataset, {s.model: s.score_bounds for s in summaries}, _bounded_score)
    bands = ranking.bands()
    beaten = group_by(
        (pair for pair in ranking.pairings if ranking.is_separated(*pair)), lambda pair: pair[0]
    )
    return [
        ScoreStanding(
            s.model,
            s.mean_score,
            s.score_ci,
            s.score_bounds,
            bands[s.model],
            [lower for _, lower in beaten.get(s.model, [])],
        )
        for s in summaries
    ]
