"""The tables of a comparison."""

from collections.abc import Sequence

from rubric.analysis.comparison import Comparison
from rubric.reports.cells import BLANK, change_cell, count_cell, p_cell, rate_cell, text_cell
from rubric.reports.document import Column, ReportCell, Table, TableRow
from rubric.reports.formatting import percent, points

_VARIANT_COLUMNS = [Column("a", "A"), Column("b", "B")]
_P_COLUMN = Column("p_holm", "p")
_VERDICT_TEXTS = {"indistinguishable_from_noise": "not significant", "not_comparable": "not comparable"}


def value_text(comparison: Comparison, value: float) -> str:
    if comparison.is_rate:
        return percent(value)
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def change_text(comparison: Comparison, change: float) -> str:
    return points(change) if comparison.is_rate else "+" * (change > 0) + value_text(comparison, change)


def _value_cell(comparison: Comparison, value: float) -> ReportCell:
    return ReportCell(value_text(comparison, value), value)


def variants_table(comparison: Comparison) -> Table:
    columns = [
        Column("side", "", "label"),
        Column("label", "results", "label"),
        Column("mean", "pass rate" if comparison.measure == "pass_rate" else comparison.measure),
        Column("bounds", "depending on errors", optional=True),
        Column("episodes", "episodes"),
        Column("in_doubt", "unknown", optional=True),
        Column("lost", "unreadable, task unknown", optional=True),
    ]
    rows = []
    for name, variant in [("A", comparison.a), ("B", comparison.b)]:
        bounds = ReportCell(
            " to ".join(value_text(comparison, end) for end in variant.bounds), variant.bounds
        )
        cells = [text_cell(name), text_cell(variant.label), _value_cell(comparison, variant.mean)]
        cells.append(bounds if variant.bounds[0] != variant.bounds[1] else BLANK)
        rows.append(TableRow([*cells, *map(count_cell, (variant.episodes, variant.in_doubt, variant.lost))]))
    return Table(
        "sides", "", columns, rows, "Only tasks that both sides ran are counted, each with the same weight."
    )


def overview_table(comparisons: Sequence[Comparison]) -> Table:
    columns = [
        Column("a_label", "A", "label"),
        Column("b_label", "B", "label"),
        Column("paired_tasks", "tasks"),
        *_VARIANT_COLUMNS,
        Column("difference", "change"),
        Column("ci", "95% interval"),
        Column("p_worst_case", "p"),
        Column("detectable_effect", "detectable"),
        Column("verdict", "verdict", "text"),
    ]
    rows = []
    for comparison in comparisons:
        detectable = comparison.detectable_effect
        cells = [
            text_cell(comparison.a.label),
            text_cell(comparison.b.label),
            count_cell(comparison.paired_tasks),
            _value_cell(comparison, comparison.a.mean),
            _value_cell(comparison, comparison.b.mean),
            ReportCell(change_text(comparison, comparison.difference), comparison.difference),
            ReportCell(" to ".join(change_text(comparison, end) for end in comparison.ci), comparison.ci)
            if comparison.ci
            else BLANK,
            p_cell(comparison.p_worst_case),
            BLANK
            if detectable is None
            else ReportCell(change_text(comparison, detectable).lstrip("+"), detectable),
            ReportCell(
                _VERDICT_TEXTS.get(comparison.verdict, comparison.verdict)
                + " (ceiling)" * comparison.ceiling,
                comparison.verdict,
            ),
        ]
        rows.append(TableRow(cells))
    note = (
        "p is adjusted for the number of rows, and assumes the worst case for errors. The intervals are not "
        "adjusted. “detectable” is the smallest change that could be detected with 80% power."
    )
    return Table("comparisons", "", columns, rows, note, max_rows=len(rows))


def buckets_table(comparison: Comparison, by: str) -> Table | None:
    if not any(abs(change.difference) > 1e-12 for change in comparison.buckets):
        return None
    columns = [Column("bucket", by, "label"), Column("role", "role", "label"), *_VARIANT_COLUMNS]
    rows = [
        TableRow(
            [
                *map(text_cell, (change.bucket, change.role)),
                *map(rate_cell, (change.a, change.b)),
                change_cell(change.difference, good=-1),
                p_cell(change.p_holm),
            ]
        )
        for change in comparison.buckets
    ]
    note = f"Failure rates, so a negative change favours B. p is adjusted for the number of {by}s."
    return Table("buckets", f"By {by}", [*columns, Column("difference", "change"), _P_COLUMN], rows, note)


def flipped_checks_table(comparison: Comparison) -> Table:
    several_rubrics = len({change.rubric for change in comparison.flipped_checks}) > 1
    columns = [
        Column("rubric", "rubric", "label", optional=True),
        Column("check", "check", "label"),
        *_VARIANT_COLUMNS,
        Column("fixed", "tasks fixed"),
        Column("broken", "tasks broken"),
        _P_COLUMN,
    ]
    rows = [
        TableRow(
            [
                text_cell(change.rubric if several_rubrics else None),
                text_cell(change.name),
                *map(rate_cell, (change.a, change.b)),
                *map(count_cell, (change.fixed, change.broken)),
                p_cell(change.p_holm),
            ]
        )
        for change in comparison.flipped_checks
    ]
    note = "Failure rates, and the tasks on which B fails the check less (fixed) or more (broken) than A."
    return Table("checks", "Checks that changed", columns, rows, note)


def tasks_table(comparison: Comparison) -> Table:
    columns = [Column("task_id", "task", "label"), *_VARIANT_COLUMNS, Column("difference", "change")]
    rows = [
        TableRow(
            [
                text_cell(task.task_id),
                _value_cell(comparison, task.a),
                _value_cell(comparison, task.b),
                ReportCell(change_text(comparison, task.difference), task.difference),
            ]
        )
        for task in comparison.tasks
    ]
    up = sum(task.difference > 0 for task in comparison.tasks)
    down, unchanged = len(rows) - up, comparison.paired_tasks - len(rows)
    note = f"B is higher on {up:,}, lower on {down:,} and equal on {unchanged:,}."
    return Table("tasks", "Tasks that changed", columns, rows, note, max_rows=10)


def unpaired_table(comparison: Comparison) -> Table:
    rows = [
        TableRow([text_cell(task), text_cell(variant.label)])
        for key, variant in [("a", comparison.a), ("b", comparison.b)]
        for task in comparison.unpaired[key]
    ]
    columns = [Column("task_id", "task", "label"), Column("only_in", "only in", "text")]
    return Table("unpaired", "Unpaired tasks", columns, rows, max_rows=10)
