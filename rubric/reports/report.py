"""Builds the document for `rubric report`."""

from rubric.analysis.dataset import Dataset
from rubric.analysis.report import Report
from rubric.reports.document import ReportDocument, sections
from rubric.reports.findings import build_findings
from rubric.reports.formatting import group_noun, name_list
from rubric.reports.sections import failures, ladder, tasks, validity
from rubric.support.display import plural


def report_document(report: Report, dataset: Dataset, title: str | None = None) -> ReportDocument:
    parts = sections(
        (
            "Leaderboard",
            [
                ladder.score_ladder_table(report),
                ladder.ladder_table(report),
                ladder.reliability_table(report),
                ladder.failure_modes_table(report),
            ],
        ),
        ("Retractions", [ladder.retractions_table(report)]),
        (
            "Failures",
            [
                failures.buckets_table(report),
                *map(failures.trend_table, report.trends),
                failures.checks_table(report),
                failures.filled_names_table(report),
            ],
        ),
        (
            "Tasks",
            [
                tasks.tasks_table(report, dataset),
                ladder.head_to_head_table(report),
                tasks.gaps_table(report),
            ],
        ),
        ("Slices", [tasks.slices_table(report)]),
        ("Hidden checks", [tasks.visibility_table(report), tasks.hidden_only_table(report)]),
        (
            "Grading and settings",
            [
                validity.conditions_table(report),
                validity.diagnostics_table(report),
                validity.causes_table(report),
                validity.setting_differences_table(report.validity.drift, report.validity.mixed_rubrics),
            ],
        ),
    )
    return ReportDocument(
        title or "Rubric report", _summary(report, dataset), build_findings(report, dataset), parts
    )


def _summary(report: Report, dataset: Dataset) -> str:
    files = dict.fromkeys(row.file.name for row in [*dataset.rows, *dataset.retracted])
    summary = (
        f"{plural(report.episodes, 'episode')}, {plural(len(dataset.groups), group_noun(report.by))} and "
        f"{plural(len(report.tasks.table), 'task')}, from {name_list(files, 3)}."
    )
    if where := list(map(str, dataset.selection.where)):
        summary += f" Filtering by {name_list(where)} left out {plural(report.filtered_out, 'episode')}."
    return summary
