"""The tables of failure rates: by bucket, by check and over a setting."""

from collections.abc import Callable, Sequence

from rubric.analysis.report import Report
from rubric.analysis.statistics import MIN_CORRELATED
from rubric.analysis.taxonomy import BucketSummary, CheckSummary, FailureCounts
from rubric.analysis.trends import WHOLE_EPISODES, Trend
from rubric.reports.cells import (
    BLANK,
    bounded_change_cell,
    bounded_rate_cell,
    count_cell,
    group_columns,
    outcome_cells,
    outcome_column,
    p_cell,
    range_details,
    range_note,
    score_cell,
    text_cell,
    with_counts,
)
from rubric.reports.document import Column, Link, ReportCell, Table, TableRow
from rubric.reports.formatting import bounds_text, group_noun, percent, quoted
from rubric.reports.sections.ladder import ranked
from rubric.results.outcomes import Bounds, Outcome

MAX_COLUMNS = 40
_COUNTED: tuple[Outcome, ...] = ("pass", "fail", "error", "died", "empty", "skipped")


def compared_groups(report: Report) -> list[str]:
    """The groups that get their own column: none if there is only one, or too many to read."""
    groups = [summary.model for summary in ranked(report)]
    return groups if 1 < len(groups) <= MAX_COLUMNS else []


def can_correlate(bucket: BucketSummary) -> bool:
    """Whether enough groups have the bucket for its correlation with pass rate to mean anything."""
    return len(bucket.by_model) >= MIN_CORRELATED


def _failure_cell(failures: FailureCounts, link: Link | None) -> ReportCell:
    """Only the failures give it a colour."""
    return bounded_rate_cell(
        failures.bounds, link if failures.passed < failures.checks else None, -failures.failure_rate
    )


def _failure_columns(groups: Sequence[str]) -> list[Column]:
    """The groups' columns leave little room, and their ranges already allow for errors and runs that died."""
    counts = [outcome_column(each, optional=each not in ("pass", "fail")) for each in _COUNTED]
    if groups:
        counts = [column._replace(shown=n >= 2, detail=True) for n, column in enumerate(counts)]
    return [Column("failure_rate", "all" if groups else "failure rate"), *counts, *group_columns(groups)]


def _failure_cells(
    overall: FailureCounts, by_model: dict[str, FailureCounts], groups: Sequence[str], link: Link | None
) -> list[ReportCell]:
    return [
        _failure_cell(overall, link),
        *outcome_cells(overall, _COUNTED),
        *(
            with_counts(_failure_cell(by_model[group], link and {**link, "group": group}), by_model[group])
            if group in by_model
            else BLANK
            for group in groups
        ),
    ]


def _failure_note(counts: Sequence[FailureCounts]) -> str:
    note = range_note(each.bounds for each in counts)
    return note + " A check in an empty episode is not counted as a failure." * any(c.empty for c in counts)


def buckets_table(report: Report) -> Table:
    groups, by, noun = compared_groups(report), report.taxonomy.by, group_noun(report.by)
    buckets = report.taxonomy.buckets
    correlated = any(map(can_correlate, buckets))
    columns = [
        Column("bucket", by, "label"),
        Column("role", "role", "label"),
        *_failure_columns(groups),
    ]
    several = len(ranked(report)) > 1
    if several:
        rho_note = "rho is Spearman's correlation with pass rate."
        rho_note += f" It cannot be significant with fewer than {MIN_CORRELATED} {noun}s." * (not correlated)
        columns += [
            Column(
                "spread",
                "spread",
                hint="the highest rate minus the lowest, in points",
                detail=True,
                note="The spread is the highest rate minus the lowest.",
            ),
            Column(
                "spearman",
                "rho",
                hint="Spearman's correlation with pass rate",
                optional=True,
                detail=not correlated,
                note=rho_note,
            ),
            Column("reading", "", "text"),
        ]
    rows = []
    for bucket in buckets:
        link = {"bucket": f"{bucket.bucket} ({bucket.role})"}
        cells = [text_cell(bucket.bucket), text_cell(bucket.role)]
        cells += _failure_cells(bucket.overall, bucket.by_model, groups, link)
        if several:
            cells += [*_spread_and_rho(bucket), _reading_cell(bucket, noun)]
        rows.append(TableRow(cells))
    note = "The share of checks that failed." + _failure_note([bucket.overall for bucket in buckets])
    if several and any(bucket.overall.empty or bucket.overall.undecided for bucket in buckets):
        note += f" In comparing {noun}s, each error or empty episode may count as a pass or as a failure."
    # Otherwise it mostly repeats the table of checks.
    adds_something = correlated or (by == "bucket" and 2 * len(buckets) <= len(report.checks))
    detail = not (adds_something and _has_failures(report))
    return Table("buckets", f"By {by}", columns, rows, note, max_rows=20, detail=detail)


def _has_failures(report: Report) -> bool:
    return any(check.overall.passed < check.overall.checks for check in report.checks)


def _reading_cell(bucket: BucketSummary, noun: str) -> ReportCell:
    """With too few groups for a correlation, the text says only what the paired test shows.

    Scripts match on the CSV values, so those do not follow changes to the text.
    """
    if bucket.reading is None:
        return BLANK
    differs = f"differs by {noun}"
    text, csv_value = {
        "separates_models": (
            f"separates {noun}s" if can_correlate(bucket) else differs,
            f"separates {noun}s",
        ),
        "apart_from_pass_rate": (differs, "not tied to pass rate"),
        "measures_corpus": (f"same for all {noun}s", "measures the corpus"),
        "could_be_noise": ("could be noise", "could be noise"),
        "never_fails": ("never fails", "never fails"),
        "undecided": ("cannot tell", "cannot tell"),
    }[bucket.reading]
    return ReportCell(text, csv_value)


def _spread_and_rho(bucket: BucketSummary) -> list[ReportCell]:
    def cell(value: float | None, bounds: Bounds | None, text_of: Callable[[float], str]) -> ReportCell:
        if bounds is None:
            return BLANK
        return ReportCell(bounds_text(bounds, text_of), value, details=range_details(bounds))

    return [
        cell(bucket.spread, bucket.spread_bounds, lambda spread: f"{spread * 100:.1f}"),
        cell(bucket.spearman, bucket.spearman_bounds, lambda rho: f"{rho + 0:+.2f}"),
    ]


def checks_table(report: Report) -> Table:
    groups = compared_groups(report)
    has_credit = any(check.mean_credit is not None for check in report.checks)
    several_rubrics = len({check.rubric for check in report.checks}) > 1
    columns = [
        Column("rubric", "rubric", "label", optional=True),
        Column("check", "check", "label"),
        Column("role", "role", "label"),
        *_failure_columns(groups),
        Column(
            "mean_credit",
            "mean credit",
            hint="the share of its weight that was earned or, for a penalty, not charged",
            optional=not has_credit,
        ),
    ]
    rows = [
        TableRow(
            [
                text_cell(check.rubric if several_rubrics else None),
                text_cell(check.name),
                _role_cell(check),
                *_failure_cells(
                    check.overall, check.by_model, groups, {"check": f"{check.rubric}: {check.name}"}
                ),
                _credit_cell(check),
            ]
        )
        for check in report.checks
    ]
    note = "How often each check failed."
    if any(check.penalty for check in report.checks):
        note += " A penalty fails when it is charged."
    if has_credit:
        note += " A numeric check passes only with full credit."
    note += _failure_note([check.overall for check in report.checks])
    return Table("checks", "By check", columns, rows, note, max_rows=12, detail=not _has_failures(report))


def _role_cell(check: CheckSummary) -> ReportCell:
    return text_cell("hidden " * check.hidden + ("penalty" if check.penalty else check.role))


def _credit_cell(check: CheckSummary) -> ReportCell:
    if check.mean_credit is None or check.mean_credit_high is None:
        return BLANK
    hint = ", ".join(
        f"{group} {'at least ' * bool(check.by_model[group].undecided)}{credit:.3f}"
        for group, credit in check.mean_credit_by_model.items()
    )
    return score_cell(check.mean_credit, (check.mean_credit, check.mean_credit_high))._replace(hint=hint)


def filled_names_table(report: Report) -> Table:
    groups = compared_groups(report)
    names = [(check, filled) for check in report.checks for filled in check.filled_names]
    names.sort(key=lambda item: -item[1].overall.failed)
    several_rubrics = len({check.rubric for check in report.checks}) > 1
    columns = [
        Column("rubric", "rubric", "label", optional=True),
        Column("check", "check", "label"),
        Column("name", "filled in as", "label"),
        Column("role", "role", "label"),
        Column("checks", "times applied"),
        *_failure_columns(groups),
    ]
    rows = [
        TableRow(
            [
                text_cell(check.rubric if several_rubrics else None),
                text_cell(check.name, {"check": f"{check.rubric}: {check.name}"}),
                text_cell(filled.name),
                _role_cell(check),
                count_cell(filled.overall.checks),
                *_failure_cells(filled.overall, filled.by_model, groups, None),
            ]
        )
        for check, filled in names
    ]
    note = "Checks whose names come from data, most failures first. Names that never fail are left out."
    note += _failure_note([filled.overall for _, filled in names])
    return Table("filled_names", "By filled-in name", columns, rows, note, max_rows=10, detail=True)


def trend_table(trend: Trend) -> Table:
    columns = [
        Column("bucket", "bucket", "label"),
        Column("role", "role", "label"),
        *(Column(f"{trend.field}={level}", level) for level in trend.levels),
        Column("change", "change", hint="the last level minus the first, in points"),
        Column(
            "p_holm",
            "p",
            hint="the last level compared with the first, paired by task and adjusted for the number of rows",
        ),
        Column("direction", "trend", "text"),
        Column("models_following", "models that agree"),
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
                _level_cell(bounds, empty, {**link, "tag": f"{trend.field}={level}"})
                for level, bounds, empty in zip(trend.levels, bucket.bounds, bucket.empty_rates, strict=True)
            ),
            bounded_change_cell(bucket.change, bucket.change_bounds, good=-1),
            p_cell(bucket.p_holm),
            text_cell("cannot tell" if bucket.direction == "undecided" else bucket.direction),
            BLANK
            if bucket.direction in ("mixed", "undecided")
            else ReportCell(following, bucket.models_following),
        ]
        rows.append(TableRow(cells))
    note = "Failure rates, on the tasks that a model ran at every level."
    note += range_note(bounds for bucket in trend.buckets for bounds in bucket.bounds)
    return Table("trend", f"Over {quoted(trend.field)}", columns, rows, note, max_rows=20)


def _level_cell(bounds: Bounds, empty: float, link: Link) -> ReportCell:
    cell = bounded_rate_cell(bounds, link, -bounds[0])
    text = cell.text + f" ({percent(empty)} empty)" * bool(empty)
    return cell._replace(text=text, details={"high": bounds[1], "empty": empty})
