"""The summary of a run, as text for the terminal."""

import re
from collections.abc import Sequence

from rubric.evaluation.values import MISSING_FACT
from rubric.judging.counting import VOTE_MISSING
from rubric.results.outcomes import OUTCOME_MEANINGS, PENALTY_LABELS, Outcome, OutcomeCounts
from rubric.scoring.run_summary import CheckCounts, FaultCount, RunSummary, StatusCounts
from rubric.support.display import plural
from rubric.support.tables import table

_ALWAYS_SHOWN: tuple[Outcome, ...] = ("pass", "fail", "error")
_SHOWN_IF_ANY: tuple[Outcome, ...] = ("died", "empty")
_PENALTY_TITLES = {"check": "penalty", **PENALTY_LABELS, "pass rate": "rate avoided"}
_MAX_ROWS = 40
_MAX_FAULTS = 8
_MISSING_TASK_FACT = re.compile(r"`task[.\[][^`]*` is missing")


def summary_tables(summary: RunSummary) -> str:
    """One table of the models, one of the checks, and one of the penalties."""
    checks = summary["checks"] + summary["thresholds"]
    several_rubrics = len({row["rubric"] for row in checks}) > 1
    tables = [_models_table(summary)]
    for is_penalty, titles in ((False, {}), (True, _PENALTY_TITLES)):
        if rows := [row for row in checks if (row["role"] == "penalty") == is_penalty]:
            tables.append(_checks_table(rows, titles, several_rubrics))
    return "\n".join(["\n\n".join(tables), *(f"({note})" for note in _notes(summary, checks))])


def _models_table(summary: RunSummary) -> str:
    shown = _shown_outcomes(summary["models"])
    has_raw = any(row["mean_raw_score"] != row["mean_score"] for row in summary["models"])
    rows = [
        [row["model"], str(row["episodes"]), *_count_cells(row, shown), f"{row['mean_score']:.3f}"]
        + [f"{row['mean_raw_score']:.3f}"] * has_raw
        for row in summary["models"]
    ]
    header = ["model", "episodes", *shown, "pass rate", "mean score"] + ["mean raw score"] * has_raw
    return _truncated_table(header, rows)


def _checks_table(checks: Sequence[CheckCounts], titles: dict[str, str], several_rubrics: bool) -> str:
    shown = _shown_outcomes(checks)
    has_skipped = any(row["skipped"] for row in checks)
    has_credit = any(row["mean_credit"] is not None for row in checks)
    rows = [
        [f"{row['rubric']}: " * several_rubrics + row["name"], row["role"], *_count_cells(row, shown)]
        + ["" if row["mean_credit"] is None else f"{row['mean_credit']:.3f}"] * has_credit
        + [str(row["skipped"])] * has_skipped
        for row in checks
    ]
    header = ["check", "role", *shown, "pass rate"] + ["mean credit"] * has_credit + ["skipped"] * has_skipped
    return _truncated_table([titles.get(title, title) for title in header], rows)


def _notes(summary: RunSummary, checks: Sequence[CheckCounts]) -> list[str]:
    rows: list[StatusCounts] = [summary, *checks]
    notes = [f"{each}: {OUTCOME_MEANINGS[each]}" for each in _shown_outcomes(rows) if each in _SHOWN_IF_ANY]
    if any(_counts(row).undecided for row in rows):
        notes.append("a range means that errors or crashed runs could go either way; scores are lower bounds")
    if any(
        row["role"] == "penalty" and row["applied"] > row["outcomes"]["passed"] + row["outcomes"]["failed"]
        for row in checks
    ):
        notes.append("a penalty that cannot be decided is still subtracted from the score")
    if any(row["mean_credit"] is not None for row in checks):
        notes.append("a numeric check passes only at 1; credit is the share of its weight earned or avoided")
    if any(row["skipped"] for row in checks):
        notes.append(
            "skipped checks are left out of pass rates and earn no credit, so scores are lower bounds"
        )
    return notes


def total_line(summary: RunSummary) -> str:
    counts, skipped = _counts(summary), sum(row["skipped"] for row in summary["checks"])
    parts = [f"{counts.count(outcome):,} {outcome}" for outcome in _shown_outcomes([summary])]
    parts[0] += f" ({summary['pass_rate']:.1%})"
    line = f"{plural(summary['episodes'], 'episode')}: {', '.join(parts)}"
    return line + (f"; {plural(skipped, 'check')} skipped" if skipped else "")


def fault_lines(summary: RunSummary) -> list[str]:
    """One message for each of the most common kinds of error."""
    return [
        f"{plural(fault['count'], 'error')} of kind `{fault['code']}`, such as {fault['example']}"
        + (f"\n  = help: {advice}" if (advice := _advice(fault)) else "")
        for fault in summary["faults"][:_MAX_FAULTS]
    ]


def _advice(fault: FaultCount) -> str | None:
    if fault["code"] == VOTE_MISSING:
        return "to top up the votes file, pass it to both `--replay` and `--record`, with its `--judge`"
    if fault["code"] == MISSING_FACT and _MISSING_TASK_FACT.search(fault["example"]):
        return "task facts that are not in the dump must be in a `--tasks` file, under the same `task_id`"
    return None


def _counts(row: StatusCounts) -> OutcomeCounts:
    return OutcomeCounts(**row["outcomes"])


def _shown_outcomes(rows: Sequence[StatusCounts]) -> list[Outcome]:
    return [
        *_ALWAYS_SHOWN,
        *(each for each in _SHOWN_IF_ANY if any(_counts(row).count(each) for row in rows)),
    ]


def _count_cells(row: StatusCounts, shown: Sequence[Outcome]) -> list[str]:
    counts = _counts(row)
    low, high = counts.pass_bounds
    rate = f"{low * 100:.1f}–{high:.1%}" if counts.undecided else f"{low:.1%}"
    return [*(str(counts.count(outcome)) for outcome in shown), rate if counts.total else ""]


def _truncated_table(header: list[str], rows: list[list[str]]) -> str:
    rest = len(rows) - _MAX_ROWS
    return table(header, rows[:_MAX_ROWS]) + (
        f"\n… and {rest:,} more; use `--json` to see them all" if rest > 0 else ""
    )
