"""Computes every statistic of a report.

`--json` prints `dataclasses.asdict` of a `Report`, so the field names are public.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from rubric.analysis.dataset import Dataset
from rubric.analysis.ladder import (
    GroupSummary,
    PairwiseTest,
    ScoreStanding,
    build_ladder,
    build_score_ladder,
    summarize_group,
)
from rubric.analysis.ranking import incomparable_groups
from rubric.analysis.rows import count_episodes, count_flagged, group_by
from rubric.analysis.slices import Slice, build_slices
from rubric.analysis.tasks import TaskBreakdown, build_tasks
from rubric.analysis.taxonomy import CheckSummary, Taxonomy, build_checks, build_taxonomy, count_with_skipped
from rubric.analysis.trends import Trend, build_trends
from rubric.analysis.validity import Validity, build_validity
from rubric.analysis.visibility import Visibility, build_visibility
from rubric.results.outcomes import OutcomeCounts


@dataclass(frozen=True)
class RetractionSummary:
    """A retraction, and the results that it matched."""

    model: list[str]
    task: list[str]
    id: list[str]
    where: list[str]
    reason: str
    replaced_by: str | None
    episodes: int
    ladder: list[GroupSummary]
    """The statistics of the retracted results alone."""


@dataclass(frozen=True)
class Report:
    by: list[str]
    cluster: str | None
    episodes: int
    filtered_out: int
    duplicates: int
    ladder: list[GroupSummary]
    head_to_head: list[PairwiseTest]
    validity: Validity
    checks: list[CheckSummary]
    taxonomy: Taxonomy
    trends: list[Trend]
    tasks: TaskBreakdown
    slices: list[Slice]
    visibility: list[Visibility]
    retractions: list[RetractionSummary]
    outcomes: OutcomeCounts
    score_ladder: list[ScoreStanding]
    incomparable: list[str]
    """The groups that have no task in common with some other model."""


def build_report(dataset: Dataset, slices: Sequence[str] = (), trends: Sequence[str] = ()) -> Report:
    """Compute the report. `slices` and `trends` are the values of `--slice` and `--trend`."""
    ladder, tests = build_ladder(dataset)
    outcomes = {group: count_with_skipped(rows) for group, rows in dataset.groups.items()}
    rows = [*dataset.rows, *dataset.unplaced]
    return Report(
        by=list(dataset.selection.by),
        cluster=dataset.selection.cluster,
        episodes=sum(summary.episodes for summary in ladder),
        filtered_out=dataset.filtered_out,
        duplicates=dataset.duplicates,
        ladder=ladder,
        head_to_head=tests,
        validity=build_validity(dataset, outcomes),
        checks=build_checks(outcomes, count_flagged(rows, "unreadable")),
        taxonomy=build_taxonomy(dataset, outcomes, ladder),
        trends=build_trends(dataset.rows, trends, dataset.selection.by) if dataset.groups else [],
        tasks=build_tasks(dataset),
        slices=build_slices(dataset, list(slices)),
        visibility=build_visibility(dataset),
        retractions=_summarize_retractions(dataset),
        outcomes=count_episodes(rows),
        score_ladder=build_score_ladder(dataset, ladder),
        incomparable=incomparable_groups(dataset),
    )


def _summarize_retractions(dataset: Dataset) -> list[RetractionSummary]:
    summaries = []
    for retraction in dataset.selection.retractions:
        rows = [row for row, cause in dataset.retracted.items() if cause is retraction]
        groups = group_by(rows, lambda row: row.group)
        ladder = [
            summarize_group(group, group_rows, dataset.selection.by) for group, group_rows in groups.items()
        ]
        summaries.append(RetractionSummary(**retraction.model_dump(), episodes=len(rows), ladder=ladder))
    return summaries
