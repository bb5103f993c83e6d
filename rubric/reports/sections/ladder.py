"""The leaderboard, and the other tables that have a row for each group."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from rubric.analysis.bounds import is_exact
from rubric.analysis.ladder import GroupSummary, PairwiseTest
from rubric.analysis.report import Report
from rubric.analysis.statistics import MIN_TASKS
from rubric.reports.cells import (
    BLANK,
    bounded_rate_cell,
    count_cell,
    group_column,
    outcome_cells,
    outcome_column,
    p_cell,
    range_note,
    score_cell,
    text_cell,
)
from rubric.reports.document import Column, Link, Plot, ReportCell, Table, TableRow
from rubric.reports.formatting import group_noun, percent_range, quoted, score_bounds_text
from rubric.results.outcomes import Outcome

_NOT_PASSED: tuple[Outcome, ...] = ("fail", "error", "died", "empty")
_MAIN_RELIABILITY_TRIALS = 3
"""With only two trials, the finding on repeated trials says about as much as the table."""


class _FailureMode(NamedTuple):
    key: str
    flag: str
    title: str
    hint: str


_FAILURE_MODES = [
    _FailureMode("near_misses", "near_miss", "near misses", "failed by exactly one required check"),
    _FailureMode(
        "below_threshold", "below_threshold", "below threshold", "failed a `pass if`, and no required check"
    ),
    _FailureMode("zero_scores", "zero_score", "zero scores", "scored 0"),
    _FailureMode("step_caps", "step_cap", "step caps", "stopped by the step limit"),
    _FailureMode(
        "loops", "loop", "single-tool loops", "failed, and made five or more calls, all to one tool"
    ),
]


def ranked(report: Report) -> list[GroupSummary]:
    """The leaderboard's groups, without the entry for unreadable rows."""
    return [summary for summary in report.ladder if summary.band is not None]


def _beats_column(detail: bool) -> Column:
    hint = "the number of others that it is significantly better than"
    return Column("beats", "beats", hint=hint, optional=True, detail=detail, note=f"“beats” is {hint}.")


def _tiers_show_every_win(tiers: Sequence[int | None], wins: int) -> bool:
    """Whether all `wins` significant differences are between tiers, so that listing them adds nothing."""
    return wins <= sum(upper != lower for upper, lower in combinations(tiers, 2))


def _tiers_summarize_head_to_head(report: Report) -> bool:
    wins = sum(test.separated for test in report.head_to_head)
    return _tiers_show_every_win([summary.band for summary in ranked(report)], wins)


def _estimate_columns(report: Report, measure: Column) -> list[Column]:
    return [
        Column("band", "tier", hint="significantly better than every lower tier", optional=True),
        group_column(report.by),
        measure,
        Column("ci", "95% interval", hint="clustered by task"),
        Column("plot", "", "plot"),
    ]


def ladder_table(report: Report) -> Table:
    several = len(ranked(report)) > 1
    has_raw = any(summary.mean_raw_score != summary.mean_score for summary in report.ladder)
    columns = [
        *_estimate_columns(report, Column("pass_rate", "pass rate")),
        Column("bounds", "given errors", shown=False),
        outcome_column("pass", optional=False, csv_last=False),
        Column("episodes", "out of", hint="episodes"),
        outcome_column("fail", optional=False),
        outcome_column("error", csv_last=False),
        outcome_column("died"),
        outcome_column("empty"),
        Column("mean_score", "mean score"),
        Column(
            "mean_raw_score",
            "mean raw score",
            hint="before scores are clamped to the range 0 to 1",
            optional=not has_raw,
            detail=True,
        ),
        Column(
            "check_rate",
            "checks passed",
            hint="the share of required checks passed",
            optional=True,
            detail=True,
        ),
        _beats_column(detail=True),
        Column("withdrawn", "withdrawn because", "text", optional=True),
    ]
    wins = Counter(test.model for test in report.head_to_head if test.separated)
    rows: list[tuple[GroupSummary, TableRow]] = []
    for summary in report.ladder:
        band = ReportCell(str(summary.band), summary.band) if several and summary.band else BLANK
        beats = count_cell(wins[summary.model]) if len(ranked(report)) > 2 and summary.band else BLANK
        starts_band = bool(rows) and summary.band != rows[-1][0].band
        rows.append(
            (
                summary,
                TableRow(
                    [band, *_summary_cells(summary, {}, has_raw), beats, BLANK], starts_band=starts_band
                ),
            )
        )
    # A group with only some tasks or episodes retracted shows them in the task table instead.
    remaining = {summary.model for summary in report.ladder}
    for number, retraction in enumerate(report.retractions):
        for summary in retraction.ladder:
            if (retraction.task or retraction.id) and summary.model in remaining:
                continue
            cells = [
                BLANK,
                *_summary_cells(summary, {"withdrawn": str(number)}, has_raw),
                BLANK,
                text_cell(retraction.reason),
            ]
            above = sum(other.pass_rate >= summary.pass_rate for other, _ in rows)
            rows.insert(above, (summary, TableRow(cells, struck_through=True)))
    title = "By pass rate" if report.score_ladder else ""
    return Table("ladder", title, columns, [row for _, row in rows], _ladder_note(report), max_rows=40)


def _summary_cells(summary: GroupSummary, scope: Link, has_raw: bool) -> list[ReportCell]:
    link = {"group": summary.model, **scope}
    ci, is_score_exact = summary.ci_given_errors, is_exact(summary.score_bounds)
    raw_score = f"{'' if is_score_exact else '>='}{summary.mean_raw_score:.3f}"
    return [
        text_cell(summary.model, link),
        bounded_rate_cell(summary.bounds, link)._replace(value=summary.pass_rate, details=None),
        ReportCell(
            percent_range(ci), summary.ci, details={"given_errors_low": ci[0], "given_errors_high": ci[1]}
        ),
        ReportCell("", link=link, plot=Plot(ci[0], summary.pass_rate, ci[1], summary.bounds)),
        BLANK if is_exact(summary.bounds) else ReportCell(percent_range(summary.bounds), summary.bounds),
        *outcome_cells(summary.outcomes, ["pass"], link),
        count_cell(summary.episodes, link),
        *outcome_cells(summary.outcomes, _NOT_PASSED, link),
        score_cell(summary.mean_score, summary.score_bounds, link),
        ReportCell(raw_score, summary.mean_raw_score, link) if has_raw else BLANK,
        bounded_rate_cell(summary.check_bounds, link) if summary.check_bounds else BLANK,
    ]


def _method_note(report: Report, tiers: int) -> str:
    note = f"Intervals are clustered by {quoted(report.cluster) if report.cluster else 'task'}."
    noun = group_noun(report.by)
    if tiers > 1:
        note += f" Each {noun} is significantly better than every {noun} in a lower tier."
    elif len(ranked(report)) > 1:
        note += f" There is one tier, since no set of {noun}s is significantly better than all the rest."
    return note


def _ladder_note(report: Report) -> str:
    # The warnings above the table say what an error, a run that died and an empty episode are.
    note = _method_note(report, len({summary.band for summary in ranked(report)}))
    return note + range_note(b for s in report.ladder for b in (s.bounds, s.score_bounds))


def score_ladder_table(report: Report) -> Table:
    standings = report.score_ladder
    wins = sum(len(standing.beats) for standing in standings)
    summaries = {summary.model: summary for summary in report.ladder}
    columns = [
        *_estimate_columns(report, Column("mean_score", "mean score")),
        Column("episodes", "episodes"),
        *(outcome_column(each, csv_last=False) for each in _NOT_PASSED[1:]),
        _beats_column(detail=_tiers_show_every_win([each.band for each in standings], wins)),
    ]
    rows = []
    for index, standing in enumerate(standings):
        link, summary = {"group": standing.model}, summaries[standing.model]
        cells = [
            ReportCell(str(standing.band), standing.band) if len(standings) > 1 else BLANK,
            text_cell(standing.model, link),
            score_cell(standing.mean_score, standing.bounds, link),
            ReportCell(score_bounds_text(standing.ci), standing.ci),
            ReportCell(
                "", link=link, plot=Plot(standing.ci[0], standing.mean_score, standing.ci[1], standing.bounds)
            ),
            count_cell(summary.episodes, link),
            *outcome_cells(summary.outcomes, _NOT_PASSED[1:], link),
            count_cell(len(standing.beats)) if len(standings) > 2 else BLANK,
        ]
        rows.append(TableRow(cells, starts_band=bool(index) and standing.band != standings[index - 1].band))
    note = _method_note(report, len({standing.band for standing in standings}))
    note += range_note(standing.bounds for standing in standings)
    return Table("score_ladder", "By score", columns, rows, note, max_rows=40)


def reliability_table(report: Report) -> Table | None:
    summaries = ranked(report)
    max_k = max((len(summary.pass_hat_k) for summary in summaries), default=0)
    if max_k < 2:
        return None
    ks = list(range(1, max_k + 1)) if max_k <= 5 else sorted({1, 2, 3, min(5, max_k - 1), max_k})
    columns = [
        group_column(report.by),
        Column("trials", "trials per task"),
        *(Column(f"pass_hat_{k}", f"pass^{k}") for k in ks),
        *(Column(f"pass_at_{k}", f"pass@{k}") for k in ks[1:]),
    ]
    rows = [
        TableRow(
            [
                text_cell(summary.model, {"group": summary.model}),
                text_cell("–".join(map(str, sorted(set(summary.trials))))),
                *_curve_cells(summary.model, summary.pass_hat_k, summary.pass_hat_k_high, ks),
                *_curve_cells(summary.model, summary.pass_at_k, summary.pass_at_k_high, ks[1:]),
            ]
        )
        for summary in summaries
    ]
    note = "pass^k is the chance that all of k trials of a task pass, and pass@k that at least one does."
    if any(summary.trials[0] != summary.trials[1] for summary in summaries):
        note += " k goes up to the smallest number of trials of any task."
    note += range_note(summary.bounds for summary in summaries)
    detail = max_k < _MAIN_RELIABILITY_TRIALS
    return Table("reliability", "Over repeated trials", columns, rows, note, max_rows=40, detail=detail)


def _curve_cells(
    group: str, low: Sequence[float], high: Sequence[float], ks: Sequence[int]
) -> list[ReportCell]:
    return [
        score_cell(low[k - 1], (low[k - 1], high[k - 1]), {"group": group}) if k <= len(low) else BLANK
        for k in ks
    ]


def failure_modes_table(report: Report) -> Table | None:
    summaries = ranked(report)
    if all(summary.passed == summary.episodes for summary in summaries):
        return None
    columns = [
        group_column(report.by),
        Column("not_passed", "not passed", shown=False),
        *(outcome_column(each, optional=each != "fail") for each in _NOT_PASSED[:-1]),
        *(Column(mode.key, mode.title, hint=mode.hint, optional=True) for mode in _FAILURE_MODES),
        outcome_column("empty", csv_last=False),
        Column("unsolved", "tasks never passed", hint="not counting tasks with an error or a run that died"),
    ]
    rows = []
    for summary in summaries:
        link = {"group": summary.model}
        cells = [
            text_cell(summary.model, link),
            count_cell(summary.episodes - summary.passed),
            *outcome_cells(summary.outcomes, _NOT_PASSED[:-1], link),
            *(count_cell(getattr(summary, mode.key), {**link, "flag": mode.flag}) for mode in _FAILURE_MODES),
            *outcome_cells(summary.outcomes, ["empty"], link),
            count_cell(report.tasks.unsolved_by_model[summary.model], {**link, "solved": "never"}),
        ]
        rows.append(TableRow(cells))
    note = "A near miss failed exactly one required check." if any(s.near_misses for s in summaries) else ""
    return Table("endings", "How episodes went wrong", columns, rows, note, max_rows=40, detail=True)


def head_to_head_table(report: Report) -> Table:
    columns = [
        group_column(report.by),
        Column("against", "against", "label"),
        *(Column(key, key) for key in ("wins", "losses", "ties")),
        Column(
            "undecided",
            "unknown",
            hint="tasks whose winner depends on an error",
            optional=True,
            csv_last=True,
        ),
        Column("by_score", "by mean score", hint="wins, losses and ties", detail=True),
        Column(
            "p_holm",
            "p",
            hint="paired by task, adjusted for the number of pairs, and assuming the worst case for errors",
        ),
        Column("separated", "", "text"),
    ]
    rank = {summary.model: n for n, summary in enumerate(report.ladder)}
    tests = sorted(
        (test for test in report.head_to_head if test.p_holm is not None),
        key=lambda test: (rank[test.against] - rank[test.model], rank[test.model]),
    )
    rows = []
    for test in tests:
        pair = {"first": test.model, "second": test.against}
        cells = [
            text_cell(test.model),
            text_cell(test.against),
            count_cell(test.wins, {**pair, "duel": "wins"}),
            count_cell(test.losses, {**pair, "duel": "losses"}),
            count_cell(test.ties, {**pair, "duel": "ties"}),
            count_cell(test.undecided, {**pair, "duel": "undecided"}),
            _score_record_cell(test),
            p_cell(test.p_holm),
            ReportCell("significant", "separated")
            if test.separated
            else ReportCell("not significant", "not separated"),
        ]
        rows.append(TableRow(cells))
    note = (
        "The number of tasks on which the first has a higher, lower or equal pass rate. "
        "p is adjusted for the number of pairs."
    )
    return Table(
        "head_to_head",
        "Head to head",
        columns,
        rows,
        note,
        max_rows=max(8, len(rank) - 1),
        detail=_tiers_summarize_head_to_head(report),
        unsupported=f"fewer than {MIN_TASKS} tasks" * (len(report.tasks.table) < MIN_TASKS),
    )


def _score_record_cell(test: PairwiseTest) -> ReportCell:
    record = f"{test.score_wins}–{test.score_losses}–{test.score_ties}"
    text = record + f" ({test.score_undecided:,} unknown)" * bool(test.score_undecided)
    return ReportCell(text, record, details={"undecided": test.score_undecided})


def retractions_table(report: Report) -> Table:
    columns = [
        Column("selects", "results", "label"),
        Column("episodes", "episodes"),
        Column("reason", "reason", "text"),
        Column("replaced_by", "replaced by", "text", optional=True),
    ]
    rows = []
    for number, retraction in enumerate(report.retractions):
        keys = {
            "model": retraction.model,
            "task": retraction.task,
            "id": retraction.id,
            "where": retraction.where,
        }
        selects = "; ".join(f"{key} {', '.join(names)}" for key, names in keys.items() if names)
        cells = [
            ReportCell(selects, selects, struck_through=bool(retraction.episodes)),
            count_cell(retraction.episodes, {"withdrawn": str(number)}),
            text_cell(retraction.reason),
            text_cell(retraction.replaced_by),
        ]
        rows.append(TableRow(cells))
    note = "These results are left out of every figure. Other tables show them struck through."
    return Table("retractions", "", columns, rows, note, max_rows=len(rows))
