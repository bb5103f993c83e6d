"""The tables of tasks, slices and hidden checks."""

from rubric.analysis.dataset import Dataset
from rubric.analysis.report import Report
from rubric.analysis.rows import ResultRow, group_by
from rubric.analysis.slices import Slice, SliceChange
from rubric.analysis.tasks import PassCounts, TaskSummary
from rubric.reports.cells import (
    BLANK,
    bounded_change_cell,
    bounded_rate_cell,
    change_cell,
    count_cell,
    group_column,
    group_columns,
    range_note,
    rate_cell,
    score_cell,
    text_cell,
    with_counts,
)
from rubric.reports.document import Column, Link, ReportCell, Table, TableRow
from rubric.reports.formatting import group_noun, percent_bounds, quoted, score_bounds_text
from rubric.reports.sections.failures import compared_groups
from rubric.reports.sections.ladder import ranked
from rubric.results.outcomes import OutcomeCounts

_MIN_GAP_TRIALS = 4
"""With fewer trials a side, even all passes against all failures is not significant in Fisher's test."""


def _counts_cell(counts: PassCounts | None, link: Link) -> ReportCell:
    if counts is None:
        return BLANK
    passed = f"{counts.passed}" + f"–{counts.passed + counts.in_doubt}" * bool(counts.in_doubt)
    cell = bounded_rate_cell(counts.bounds, link, 0.15 * bool(counts.passed) + 0.85 * counts.pass_rate)
    hint = f"mean score {score_bounds_text(counts.score_bounds, 2)}"
    return with_counts(cell._replace(text=f"{passed}/{counts.episodes}", hint=hint), counts)


def _pass_rate_cell(counts: OutcomeCounts, link: Link) -> ReportCell:
    return with_counts(bounded_rate_cell(counts.pass_bounds, link), counts) if counts.total else BLANK


def _task_row(task: TaskSummary, groups: list[str], reasons: str = "") -> TableRow:
    link = {"task": task.task_id} | ({"withdrawn": "any"} if reasons else {})
    cells = [
        text_cell(task.task_id, link),
        _counts_cell(task.overall, link),
        *(_counts_cell(task.by_model.get(group), {**link, "group": group}) for group in groups),
        score_cell(task.overall.mean_score, task.overall.score_bounds, link, digits=2),
        text_cell(None if groups or reasons else task.fails_most),
        text_cell(reasons or None),
    ]
    return TableRow(cells, struck_through=bool(reasons))


def tasks_table(report: Report, dataset: Dataset) -> Table:
    groups = compared_groups(report)
    columns = [
        Column("task_id", "task", "label"),
        Column("pass_rate", "all" if groups else "passed"),
        *group_columns(groups),
        Column("mean_score", "mean score"),
        Column("fails_most", "fails most", "text", optional=True),
        Column("withdrawn", "withdrawn because", "text", optional=True),
    ]
    rows = [(task.overall.bounds[1], _task_row(task, groups)) for task in report.tasks.table]
    for task, retracted_rows in group_by(_retracted_by_task(dataset), lambda row: row.result.task_id).items():
        reasons = "; ".join(dict.fromkeys(dataset.retracted[row].reason for row in retracted_rows))
        summary = TaskSummary.of(task, retracted_rows)
        rows.append((summary.overall.bounds[1], _task_row(summary, groups, reasons)))
    rows.sort(key=lambda item: item[0])
    note = "Episodes passed, hardest task first."
    note += range_note(task.overall.score_bounds for task in report.tasks.table)
    return Table(
        "tasks",
        f"By task and {group_noun(report.by)}" if groups else "",
        columns,
        [row for _, row in rows],
        note,
        max_rows=10,
        detail=not any(row.struck_through for _, row in rows),
    )


def _retracted_by_task(dataset: Dataset) -> list[ResultRow]:
    """Rows retracted by task or id. A retracted model is shown on the leaderboard instead."""
    return [row for row, cause in dataset.retracted.items() if (cause.task or cause.id) and row.known_task]


def gaps_table(report: Report) -> Table | None:
    if len(compared_groups(report)) < 2:
        return None
    columns = [
        group_column(report.by),
        Column("task_id", "task", "label"),
        Column("pass_rate", "pass rate"),
        Column("field_rate", "the others"),
        Column("gap", "gap", hint="in points"),
    ]
    # List every group's largest gaps before any second largest, so that a truncated table is fair.
    by_sign = group_by(report.tasks.gaps, lambda gap: (gap.model, gap.gap > 0)).values()
    ordered = sorted(
        ((rank, gap) for gaps in by_sign for rank, gap in enumerate(gaps)), key=lambda item: item[0]
    )
    rows = []
    for _, gap in ordered:
        task = {"task": gap.task_id}
        cells = [
            text_cell(gap.model),
            text_cell(gap.task_id, task),
            rate_cell(gap.pass_rate, {**task, "group": gap.model}),
            rate_cell(gap.field_rate, task),
            change_cell(gap.gap, task)._replace(heat=gap.gap / 2),
        ]
        rows.append(TableRow(cells))
    note = "These gaps are the largest of many, so some are chance. Use them to choose episodes to read."
    note += " Where there are errors, the smallest possible gap is shown." * bool(report.outcomes.undecided)
    trials = max(summary.trials[1] for summary in ranked(report))
    return Table(
        "gaps",
        f"Tasks on which one {group_noun(report.by)} differs most from the others",
        columns,
        rows,
        note,
        max_rows=min(len(by_sign), 18),
        detail=True,
        unsupported=f"fewer than {_MIN_GAP_TRIALS} trials per task" * (trials < _MIN_GAP_TRIALS),
    )


def slices_table(report: Report) -> Table:
    groups, noun = compared_groups(report), group_noun(report.by)
    columns = [
        Column("slice", "slice", "label"),
        Column("tasks", "tasks"),
        Column("clusters", "clusters", optional=True),
        Column("pass_rate", "pass rate"),
        Column("mean_change", "mean change" if groups else "change"),
        *group_columns(groups),
        Column("models_below", f"{noun}s below", optional=True),
        Column("caution", "", "text", optional=True),
    ]
    rows = [TableRow(_slice_cells(part, groups, report.cluster)) for part in report.slices]
    note = f"A change is the {noun}'s pass rate on the slice minus its pass rate on all tasks, in points."
    note += f" Clusters are by {quoted(report.cluster)}." if report.cluster else ""
    note += range_note(part.change_bounds for part in report.slices)
    return Table("slices", "", columns, rows, note, max_rows=20)


def _slice_cells(part: Slice, groups: list[str], cluster: str | None) -> list[ReportCell]:
    link = {"tag": part.name}
    caveats = [f"only one {'cluster' if cluster else 'task'}"] if part.single else []
    caveats += [f"same tasks as {', '.join(part.same_tasks_as[:3])}"] if part.same_tasks_as else []
    return [
        text_cell(part.name, link),
        count_cell(part.tasks, link),
        count_cell(part.clusters, link) if cluster else BLANK,
        _pass_rate_cell(part.outcomes, link),
        bounded_change_cell(part.mean_change, part.change_bounds, link),
        *(_slice_change_cell(part.by_model.get(group), {**link, "group": group}) for group in groups),
        ReportCell(f"{part.models_below} of {len(part.by_model)}", part.models_below) if groups else BLANK,
        text_cell("; ".join(caveats) or None),
    ]


def _slice_change_cell(change: SliceChange | None, link: Link) -> ReportCell:
    if change is None:
        return BLANK
    here, overall = percent_bounds(change.outcomes.pass_bounds), percent_bounds(change.baseline_bounds)
    cell = bounded_change_cell(change.change, change.change_bounds, link)
    return with_counts(cell._replace(hint=f"{here} here, {overall} overall"), change.outcomes)


def visibility_table(report: Report) -> Table:
    columns = [
        group_column(report.by),
        Column("episodes", "episodes"),
        Column("visible_pass_rate", "pass visible"),
        Column("hidden_pass_rate", "pass hidden"),
        Column("hidden_only", "fail only hidden"),
    ]
    rows = []
    for visibility in report.visibility:
        link = {"group": visibility.model}
        cells = [
            text_cell(visibility.model),
            count_cell(visibility.episodes, {**link, "flag": "has_hidden"}),
            _pass_rate_cell(visibility.visible, {**link, "flag": "visible_pass"}),
            _pass_rate_cell(visibility.hidden, {**link, "flag": "hidden_pass"}),
            count_cell(len(visibility.hidden_only), {**link, "flag": "hidden_only"}),
        ]
        rows.append(TableRow(cells))
    note = "Pass rates on the tasks that have a hidden check. Diagnostic checks are left out."
    note += range_note(
        side.pass_bounds for v in report.visibility for side in (v.visible, v.hidden) if side.total
    )
    return Table("visibility", "", columns, rows, note, max_rows=40, detail=True)


def hidden_only_table(report: Report) -> Table:
    columns = [
        Column("id", "episode", "label"),
        group_column(report.by),
        Column("task_id", "task", "label"),
        Column("failed", "hidden check failed", "text"),
    ]
    rows = [
        TableRow(
            [
                text_cell(episode.id, {"group": visibility.model, "id": episode.id, "task": episode.task_id}),
                text_cell(visibility.model),
                text_cell(episode.task_id),
                text_cell("; ".join(episode.failed)),
            ]
        )
        for visibility in report.visibility
        for episode in visibility.hidden_only
    ]
    return Table(
        "hidden_only",
        "Passed every visible check, and failed a hidden one",
        columns,
        rows,
        max_rows=8,
        detail=True,
    )
