"""The tables of failure rates: by bucket, by check and over a setting."""

from collections.abc import Sequence

from rubric.analysis.report import Report
from rubric.analysis.taxonomy import CheckSummary, FailureCounts
from rubric.analysis.trends import WHOLE_EPISODES, Trend
from rubric.reports.cells import BLANK, change_cell, group_columns, p_cell, rate_cell, text_cell
from rubric.reports.document import Column, Link, ReportCell, Table, TableRow
from rubric.reports.formatting import group_noun, quoted
from rubric.reports.sections.ladder import ranked

MAX_COLUMNS = 40


def compared_groups(report: Report) -> list[str]:
    """The groups that get their own column: none if there is only one, or too many to read."""
    groups = [summary.model for summary in ranked(report)]
    return groups if 1 < len(groups) <= MAX_COLUMNS else []


def _failure_cell(failures: FailureCounts | None, link: Link) -> ReportCell:
    if failures is None:
        return BLANK
    hint = f"{failures.failed:,} of {failures.checks:,} failed"
    hint += f", {failures.errors:,} in error" if failures.errors else ""
    return rate_cell(
        failures.failure_rate, link if failures.failure_rate else None, -failures.failure_rate, hint
    )


def _failure_cells(
    overall: FailureCounts, by_model: dict[str, FailureCounts], groups: Sequence[str], link: Link
) -> list[ReportCell]:
    return [
        _failure_cell(overall, link),
        *(_failure_cell(by_model.get(group), {**link, "group": group}) for group in groups),
    ]


def buckets_table(report: Report) -> Table:
    groups, by, noun = compared_groups(report), report.taxonomy.by, group_noun(report.by)
    classifications = {
        "separates_models": f"separates {noun}s",
        "measures_corpus": "measures the corpus",
        "apart_from_pass_rate": "not tied to pass rate",
        "could_be_noise": "could be noise",
        "never_fails": "never fails",
    }
    columns = [
        Column("bucket", by, "label"),
        Column("role", "role", "label"),
        Column("failure_rate", "all" if groups else "failure rate"),
        *group_columns(groups),
    ]
    several = len(ranked(report)) > 1
    if several:
        columns += [
            Column("spread", "spread", hint="highest less lowest, in points"),
            Column("spearman", "rho", hint="Spearman's correlation with pass rate", optional=True),
            Column("reading", "", "text"),
        ]
    rows = []
    for bucket in report.taxonomy.buckets:
        link = {"bucket": f"{bucket.bucket} ({bucket.role})"}
        cells = [text_cell(bucket.bucket), text_cell(bucket.role)]
        cells += _failure_cells(bucket.overall, bucket.by_model, groups, link)
        if several:
            cells += [
                BLANK if bucket.spread is None else ReportCell(f"{bucket.spread * 100:.1f}", bucket.spread),
                BLANK if bucket.spearman is None else ReportCell(f"{bucket.spearman:+.2f}", bucket.spearman),
                text_cell(classifications.get(bucket.reading or "")),
            ]
        rows.append(TableRow(cells))
    note = "The share of checks that did not pass."
    if several:
        note += f" A {by} that every {noun} fails alike measures the corpus, not the {noun}s."
    if any(bucket.spearman is not None for bucket in report.taxonomy.buckets):
        note += " rho is Spearman's correlation with pass rate."
    return Table("buckets", f"By {by}", columns, rows, note, max_rows=20)


def checks_table(report: Report) -> Table:
    groups = compared_groups(report)
    has_credit = any(check.mean_credit is not None for check in report.checks)
    several_rubrics = len({check.rubric for check in report.checks}) > 1
    columns = [
        Column("rubric", "rubric", "label", optional=True),
        Column("check", "check", "label"),
        Column("role", "role", "label"),
        Column("failure_rate", "all" if groups else "failure rate"),
        *group_columns(groups),
        Column(
            "mean_credit", "mean credit", hint="the share earned, or not charged", optional=not has_credit
        ),
    ]
    rows = [
        TableRow(
            [
                text_cell(check.rubric if several_rubrics else None),
                text_cell(check.name),
                text_cell("hidden " * check.hidden + ("penalty" if check.penalty else check.role)),
                *_failure_cells(
                    check.overall, check.by_model, groups, {"check": f"{check.rubric}: {check.name}"}
                ),
                _credit_cell(check),
            ]
        )
        for check in report.checks
    ]
    note = "How often each check did not pass" + ", or a penalty was charged" * any(
        c.penalty for c in report.checks
    )
    if has_credit:
        note += ". A numeric check passes only with full credit"
    return Table("checks", "By check", columns, rows, f"{note}.", max_rows=12)


def _credit_cell(check: CheckSummary) -> ReportCell:
    if check.mean_credit is None:
        return BLANK
    hint = ", ".join(f"{group} {credit:.3f}" for group, credit in check.mean_credit_by_model.items())
    return ReportCell(f"{check.mean_credit:.3f}", check.mean_credit, hint=hint)


def trend_table(trend: Trend) -> Table:
    columns = [
        Column("bucket", "bucket", "label"),
        Column("role", "role", "label"),
        *(Column(f"{trend.field}={level}", level) for level in trend.levels),
        Column("change", "change", hint="last less first, in points"),
        Column("p_holm", "p", hint="last against first, paired by task and adjusted over the rows"),
        Column("direction", "trend", "text"),
        Column("models_following", "models that follow"),
    ]
    rows = []
    for bucket in trend.buckets:
        is_whole_episode = bucket.bucket == WHOLE_EPISODES.name
        link = {"status": "not_pass"} if is_whole_episode else {"bucket": f"{bucket.bucket} ({bucket.role})"}
        following = f"{bucket.models_following} of {len(bucket.by_model)}"
        cells = [
            text_cell(bucket.bucket),
            text_cell(bucket.role),
            *(
                rate_cell(rate, {**link, "tag": f"{trend.field}={level}"}, -rate)
                for level, rate in zip(trend.levels, bucket.failure_rates, strict=True)
            ),
            change_cell(bucket.change, good=-1),
            p_cell(bucket.p_holm),
            text_cell(bucket.direction),
            BLANK if bucket.direction == "mixed" else ReportCell(following, bucket.models_following),
        ]
        rows.append(TableRow(cells))
    note = "Failure rates, on the tasks that a model ran at every level."
    return Table("trend", f"Over {quoted(trend.field)}", columns, rows, note, max_rows=20)
