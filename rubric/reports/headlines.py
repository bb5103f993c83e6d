"""The first sentences of a report: who leads, by score and by pass rate."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rubric.analysis.bounds import certainly_highest, is_exact, possibly_highest
from rubric.analysis.report import Report
from rubric.analysis.rows import group_by
from rubric.reports.document import ReportFinding
from rubric.reports.formatting import (
    group_noun,
    name_list,
    percent_bounds,
    percent_range,
    quoted,
    score_bounds_text,
)
from rubric.reports.sections.ladder import ranked
from rubric.results.outcomes import Bounds
from rubric.support.display import plural


class _Standing(NamedTuple):
    """A row of either leaderboard, with its figures as text."""

    group: str
    bounds: Bounds
    band: int | None
    beats: Sequence[str]
    value: str
    interval: str

    @property
    def estimate(self) -> str:
        caveat = "" if is_exact(self.bounds) else "depending on errors; "
        return f"{self.value} ({caveat}95% interval {self.interval})"


def headlines(report: Report) -> Iterator[ReportFinding]:
    if report.score_ladder:
        yield ReportFinding("score_ladder", "result", _by_score(report))
    yield ReportFinding("ladder", "result", _by_pass_rate(report))


def _by_score(report: Report) -> str:
    standings = [
        _Standing(s.model, s.bounds, s.band, s.beats, score_bounds_text(s.bounds), score_bounds_text(s.ci))
        for s in report.score_ladder
    ]
    if len(standings) == 1:
        return f"{quoted(standings[0].group)} has a mean score of {standings[0].estimate}."
    return f"By mean score, {_comparison(report, standings, 'score')}"


def _by_pass_rate(report: Report) -> str:
    summaries = ranked(report)
    beaten = group_by((test for test in report.head_to_head if test.separated), lambda test: test.model)
    standings = [
        _Standing(
            s.model,
            s.bounds,
            s.band,
            [test.against for test in beaten.get(s.model, [])],
            percent_bounds(s.bounds),
            percent_range(s.ci_given_errors),
        )
        for s in summaries
    ]
    if len(summaries) > 1:
        message = _comparison(report, standings, "pass rate")
        return f"By pass rate, {message}" if report.score_ladder else message[0].upper() + message[1:]
    [only] = summaries
    passed = f"{only.passed:,}" + f" to {only.passed + only.in_doubt:,}" * bool(only.in_doubt)
    episodes = plural(only.episodes, "episode")
    return f"{quoted(only.model)} passes {passed} of {episodes}: {standings[0].estimate}."


def _comparison(report: Report, standings: list[_Standing], measure: str) -> str:
    bands = list(group_by(standings, lambda standing: standing.band).values())
    message = _leader(report, standings, bands[0], measure)
    if len(standings) > 2 and len(bands[-1]) == 1:
        message += f" {quoted(standings[-1].group)} is significantly worse than all the others."
    return message


def _leader(report: Report, standings: list[_Standing], top_band: list[_Standing], measure: str) -> str:
    best, noun = standings[0], group_noun(report.by)
    bounds = {standing.group: standing.bounds for standing in standings}
    highest = certainly_highest(bounds)
    if len(top_band) == 1:
        shares_a_task = any(len(task.by_model) > 1 for task in report.tasks.table)
        caveat = "" if shares_a_task else f", but each {noun} has different tasks"
        return (
            f"{quoted(best.group)} leads at {best.estimate} "
            f"and is significantly better than every other {noun}{caveat}."
        )
    if len(report.incomparable) == 2:
        return f"{name_list(report.incomparable)} have no task in common, so they cannot be compared."
    if report.incomparable:
        return f"some of {name_list(report.incomparable)} have no task in common, so they cannot be compared."
    if not highest:
        return (
            f"because of errors, any of {name_list(possibly_highest(bounds))} "
            f"could have the highest {measure}."
        )
    if len(highest) > 1:
        return f"{name_list(highest)} share the highest {measure}, {best.value}."
    rivals = [standing.group for standing in top_band[1:] if standing.group not in best.beats]
    caveat = f", but its lead over {name_list(rivals)} is not significant" if rivals else ""
    return f"{quoted(best.group)} is highest at {best.estimate}{caveat}."
