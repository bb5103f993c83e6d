"""The tables of conditions, judge usage, errors and differing settings."""

from collections.abc import Sequence

from rubric.analysis.report import Report
from rubric.analysis.rows import group_by
from rubric.analysis.setting_differences import MixedRubric, SettingDifference
from rubric.reports.cells import count_cell, group_column, text_cell
from rubric.reports.document import Column, Table, TableRow
from rubric.reports.formatting import percent

# Each column's key, its title, and the flag of the episodes that it links to.
_DIAGNOSTIC_COLUMNS = [
    ("semantic", "semantic checks", None),
    ("judged", "judged", "judged"),
    ("judge_errors", "no verdict", None),
    ("unjudged", "no text to judge", "unjudged"),
    ("skipped", "skipped", "skipped"),
    ("split_votes", "split votes", "split"),
    ("check_errors", "checks in error", "check_error"),
    ("died", "runs that died", "died"),
    ("unreadable", "unreadable rows", "unreadable"),
]
_CAUSE_DESCRIPTIONS = {
    "unreadable_row": "the row could not be read",
    "run_error": "the run died",
    "check_error": "a check was in error",
    "no_required_check": "no required check applied",
    "threshold_error": "a `pass if` could not be decided",
    "too_many_checks": "too many checks applied",
}


def conditions_table(report: Report) -> Table:
    columns = [
        Column("condition", "condition", "label"),
        Column("role", "role", "label"),
        Column("checks", "checks", hint="as written"),
        Column("records", "times applied"),
    ]
    rows = [
        TableRow(
            [
                text_cell(kind.condition),
                text_cell(kind.role),
                count_cell(kind.checks),
                count_cell(kind.records),
            ]
        )
        for kind in report.validity.kinds
    ]
    judged, semantic = report.validity.judge_share, report.validity.semantic_share
    kind = "required or scored" if report.validity.scored_checks_decide else "required"
    note = f"No {kind} check needs a judge."
    if judged is not None and semantic:
        note = (
            f"Of the {kind} checks, {percent(semantic)} can use the judge, and it decided {percent(judged)}."
        )
    if no_verdict := report.validity.judge_error_share:
        note += f" It was asked but returned no verdict on {percent(no_verdict)}."
    if report.validity.scored_checks_decide:
        note += " Scored checks are counted only in a rubric that has a `pass if`."
    return Table("conditions", "Checks by condition and role", columns, rows, note, detail=True)


def diagnostics_table(report: Report) -> Table | None:
    groups = report.validity.by_model
    if not any(getattr(group, key) for group in groups for key, *_ in _DIAGNOSTIC_COLUMNS):
        return None
    columns = [
        group_column(report.by),
        *(
            Column(key, title, optional=True, csv_last=key == "judge_errors")
            for key, title, _ in _DIAGNOSTIC_COLUMNS
        ),
    ]
    rows = [
        TableRow(
            [
                text_cell(group.model),
                *(
                    count_cell(getattr(group, key), {"group": group.model} | ({"flag": flag} if flag else {}))
                    for key, _, flag in _DIAGNOSTIC_COLUMNS
                ),
            ]
        )
        for group in groups
    ]
    note = "A semantic check is one that can use the judge." * any(group.semantic for group in groups)
    if any(group.unjudged for group in groups):
        note += " If there is no text to judge, it fails without a judge call."
    if any(group.judge_errors for group in groups):
        note += " If the judge returns no verdict, the check is an error."
    return Table("health", "Judge use and errors", columns, rows, note, max_rows=40, detail=True)


def causes_table(report: Report) -> Table:
    columns = [
        Column("code", "cause", "label"),
        Column("episodes", "episodes"),
        Column("example", "most common case", "text", optional=True),
    ]
    rows = [
        TableRow(
            [
                text_cell(_CAUSE_DESCRIPTIONS.get(cause.code, cause.code)),
                count_cell(cause.episodes, {"cause": cause.code}),
                text_cell(cause.example),
            ]
        )
        for cause in report.validity.causes
    ]
    # If runs died and nothing else went wrong, the warning has already named the cause.
    return Table(
        "errors", "Episodes with an unknown result", columns, rows, detail=not report.outcomes.errors
    )


def setting_differences_table(
    differences: Sequence[SettingDifference], mixed: Sequence[MixedRubric]
) -> Table:
    columns = [
        Column("field", "setting", "label"),
        Column("value", "value", "label"),
        Column("runs", "used by", "text"),
    ]
    entries = [
        (difference.field, value, [group for group, _ in groups])
        for difference in differences
        for value, groups in group_by(difference.values.items(), lambda item: ", ".join(item[1])).items()
    ]
    entries += [
        (f"rubric {r.rubric}", version, groups) for r in mixed for version, groups in r.versions.items()
    ]
    rows = [
        TableRow([text_cell(name), text_cell(value), text_cell(", ".join(groups))])
        for name, value, groups in entries
    ]
    return Table("drift", "Settings that differ between runs", columns, rows)
