"""The summary of a run, as text for the terminal."""

from rubric.scoring.run_summary import RunSummary, StatusCounts
from rubric.support.display import plural
from rubric.support.tables import table

_COUNT_COLUMNS = ("pass", "fail", "error", "pass rate")
_MAX_ROWS = 40
_MAX_FAULTS = 8


def summary_tables(summary: RunSummary) -> str:
    """One table of the models, and one of the checks."""
    has_raw = any(row["mean_raw_score"] != row["mean_score"] for row in summary["models"])
    models = [
        [row["model"], str(row["episodes"]), *_count_cells(row), f"{row['mean_score']:.3f}"]
        + [f"{row['mean_raw_score']:.3f}"] * has_raw
        for row in summary["models"]
    ]
    checks = summary["checks"] + summary["thresholds"]
    several_rubrics = len({row["rubric"] for row in checks}) > 1
    has_skipped = any(row["skipped"] for row in checks)
    has_credit = any(row["mean_credit"] is not None for row in checks)
    rows = [
        [f"{row['rubric']}: " * several_rubrics + row["name"], row["role"], *_count_cells(row)]
        + ["" if row["mean_credit"] is None else f"{row['mean_credit']:.3f}"] * has_credit
        + [str(row["skipped"])] * has_skipped
        for row in checks
    ]
    header = ["model", "episodes", *_COUNT_COLUMNS, "mean score"] + ["mean raw score"] * has_raw
    tables = [_truncated_table(header, models)]
    if rows:
        header = ["check", "role", *_COUNT_COLUMNS] + ["mean credit"] * has_credit + ["skipped"] * has_skipped
        tables.append(_truncated_table(header, rows))
    if has_credit:
        tables[-1] += "\n(a numeric check passes only at 1; its credit is the share earned, or not charged)"
    if any(row["role"] == "penalty" for row in checks):
        tables[-1] += "\n(a penalty is charged unless its check fails)"
    if has_skipped:
        tables[-1] += "\n(a skipped check is in no pass rate and earns nothing, so scores are lower bounds)"
    return "\n\n".join(tables)


def total_line(summary: RunSummary) -> str:
    skipped = sum(row["skipped"] for row in summary["checks"])
    return (
        f"{plural(summary['episodes'], 'episode')}: {summary['passed']:,} pass ({summary['pass_rate']:.1%}), "
        f"{summary['failed']:,} fail, {summary['errors']:,} error"
    ) + (f"; {plural(skipped, 'check')} skipped" if skipped else "")


def fault_lines(summary: RunSummary) -> list[str]:
    """One line for each of the most common kinds of error."""
    return [
        f"{plural(fault['count'], 'error')} of kind `{fault['code']}`, such as {fault['example']}"
        for fault in summary["faults"][:_MAX_FAULTS]
    ]


def _count_cells(row: StatusCounts) -> list[str]:
    counts = row["passed"], row["failed"], row["errors"]
    return [*map(str, counts), f"{row['pass_rate']:.1%}" if any(counts) else ""]


def _truncated_table(header: list[str], rows: list[list[str]]) -> str:
    rest = len(rows) - _MAX_ROWS
    return table(header, rows[:_MAX_ROWS]) + (
        f"\n… and {rest:,} more; `--json` has them all" if rest > 0 else ""
    )
