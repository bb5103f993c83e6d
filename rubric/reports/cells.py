"""Constructors for the cells and columns that many tables share."""

from collections.abc import Iterable, Mapping, Sequence

from rubric.analysis.bounds import is_exact
from rubric.reports.document import Column, Link, ReportCell
from rubric.reports.formatting import bounds_text, p_text, percent, percent_bounds, points, score_bounds_text
from rubric.results.outcomes import COUNT_FIELDS, OUTCOME_MEANINGS, Bounds, Outcome, OutcomeCounts

BLANK = ReportCell("")
RANGE_NOTE = " A range means that the figure depends on an error or a run that died."
_EPISODE_FILTERS: dict[Outcome, Link] = {
    "pass": {"status": "pass"},
    "fail": {"flag": "failed"},
    "error": {"status": "error"},
    "died": {"status": "fail", "flag": "died"},
    "empty": {"flag": "empty"},
}


def group_column(by: Sequence[str]) -> Column:
    return Column("model", " / ".join(by), "label")


def group_columns(groups: Iterable[str]) -> list[Column]:
    return [Column(group, group, "group") for group in groups]


def text_cell(text: str | None, link: Link | None = None) -> ReportCell:
    return ReportCell(text or "", text, link)


def count_cell(count: int, link: Link | None = None) -> ReportCell:
    return ReportCell(f"{count:,}", count, link if count else None)


def rate_cell(
    rate: float | None, link: Link | None = None, heat: float | None = None, hint: str = ""
) -> ReportCell:
    return BLANK if rate is None else ReportCell(percent(rate), rate, link, heat, hint)


def change_cell(change: float, link: Link | None = None, good: int = 1, hint: str = "") -> ReportCell:
    """A change in percentage points. `good` is the sign of an improvement."""
    return ReportCell(points(change), change, link, max(-1, min(1, 2 * good * change)), hint)


def p_cell(p: float | None) -> ReportCell:
    return BLANK if p is None else ReportCell(p_text(p), p)


def range_note(figures: Iterable[Bounds]) -> str:
    return "" if all(map(is_exact, figures)) else RANGE_NOTE


def outcome_column(outcome: Outcome, optional: bool = True, csv_last: bool = True) -> Column:
    """A count of one outcome, titled as in the summary of `rubric score`."""
    hint = OUTCOME_MEANINGS.get(outcome, "")
    return Column(COUNT_FIELDS[outcome], outcome, hint=hint, optional=optional, csv_last=csv_last)


def outcome_cells(
    counts: OutcomeCounts, outcomes: Iterable[Outcome], link: Link | None = None
) -> list[ReportCell]:
    """A cell for each count. With `link`, they count episodes, and each links to them."""
    return [
        count_cell(counts.count(each), None if link is None else {**link, **_EPISODE_FILTERS[each]})
        for each in outcomes
    ]


def bounded_rate_cell(bounds: Bounds, link: Link | None = None, heat: float | None = None) -> ReportCell:
    """A rate, or its range if it depends on errors. The value is the lowest."""
    return ReportCell(percent_bounds(bounds), bounds[0], link, heat, details={"high": bounds[1]})


def score_cell(score: float, bounds: Bounds, link: Link | None = None, digits: int = 3) -> ReportCell:
    return ReportCell(score_bounds_text(bounds, digits), score, link, details={"high": bounds[1]})


def bounded_change_cell(change: float, bounds: Bounds, link: Link | None = None, good: int = 1) -> ReportCell:
    """A change in percentage points, or its range. Only the part that is certain gives it a colour."""
    certain = max(bounds[0], min(0.0, bounds[1]))
    return change_cell(certain, link, good)._replace(
        text=bounds_text(bounds, points), value=change, details=range_details(bounds)
    )


def range_details(bounds: Bounds) -> Mapping[str, float]:
    return {"low": bounds[0], "high": bounds[1]}


def with_counts(cell: ReportCell, counts: OutcomeCounts) -> ReportCell:
    """Add the counts behind a figure that has no columns for them: all to CSV, and the empty to its text."""
    shown = ", ".join(f"{counts.count(each):,} {each}" for each in COUNT_FIELDS if counts.count(each))
    return cell._replace(
        text=cell.text + f" ({counts.empty:,} empty)" * bool(counts.empty),
        hint="; ".join(filter(None, [cell.hint, shown])),
        details={**(cell.details or {}), **{name: counts.count(each) for each, name in COUNT_FIELDS.items()}},
    )
