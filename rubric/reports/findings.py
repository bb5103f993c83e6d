"""Summarizes a report in sentences.

A finding of level `result` must hold however the errors are resolved. Each reads only certain counts and
bounds, so that losing a verdict can withdraw a finding, and can never create one.
"""

from collections.abc import Iterator

from rubric.analysis.bounds import certainly_highest, is_exact
from rubric.analysis.dataset import Dataset
from rubric.analysis.ladder import GroupSummary
from rubric.analysis.report import Report
from rubric.analysis.statistics import ALPHA, MIN_TASKS
from rubric.analysis.trends import WHOLE_EPISODES, BucketTrend
from rubric.reports import data_warnings
from rubric.reports.document import ReportFinding
from rubric.reports.formatting import (
    group_noun,
    inflect,
    join_with_and,
    name_list,
    percent,
    percent_bounds,
    quoted,
)
from rubric.reports.headlines import headlines
from rubric.reports.sections.failures import can_correlate
from rubric.reports.sections.ladder import ranked
from rubric.support.display import plural


def build_findings(report: Report, dataset: Dataset) -> list[ReportFinding]:
    """Return the leaderboard's headline, then the warnings, then the other findings."""
    summaries = ranked(report)
    if not summaries:
        return [*data_warnings.retraction_warnings([dataset]), *data_warnings.input_warnings([dataset])]
    return [
        *headlines(report),
        *_errors(report),
        *_check_errors(report),
        *data_warnings.retraction_warnings([dataset]),
        *data_warnings.input_warnings([dataset]),
        *_uneven_tasks(report, summaries),
        *data_warnings.setting_warnings(report.validity.drift, report.validity.mixed_rubrics),
        *_unbucketed(report),
        *_split_votes(report),
        *_empty(report),
        *_unjudged(report),
        *_reliability(report, summaries),
        *_buckets(report),
        *_most_common_failure(report, summaries),
        *_below_threshold(report),
        *_trends(report),
        *_unsolved(report),
        *_slices(report),
        *_hidden(report),
    ]


def _errors(report: Report) -> Iterator[ReportFinding]:
    errors, died, episodes = report.outcomes.errors, report.outcomes.died, plural(report.episodes, "episode")
    if not errors and not died:
        return
    in_error = f"{errors:,} of {episodes} could not be graded"
    if errors and died:
        message = f"{in_error}, and {died:,} more died (the run crashed)"
    else:
        message = in_error if errors else f"{died:,} of {episodes} died (the run crashed)"
    widest = max(ranked(report), key=lambda summary: summary.bounds[1] - summary.bounds[0])
    message += (
        f". {inflect(errors + died, 'It counts', 'They count')} as neither a pass nor a failure. "
        f"The pass rate of {quoted(widest.model)} "
        f"could be anywhere from {percent(widest.bounds[0])} to {percent(widest.bounds[1])}."
    )
    if unplaced := sum(summary.episodes for summary in report.ladder if summary.band is None):
        message += (
            f" The {group_noun(report.by)} of {plural(unplaced, 'unreadable row')} is unknown, which "
            f"widens the range of every {group_noun(report.by)} "
            f"that {inflect(unplaced, 'it', 'they')} may belong to."
        )
    yield ReportFinding("errors", "warning", message, {"flag": "doubt"})


def _check_errors(report: Report) -> Iterator[ReportFinding]:
    """A check can be an error when its episode is not, if it is optional or another check failed."""
    checks = sorted((c for c in report.checks if c.overall.errors), key=lambda c: -c.overall.errors)
    if not checks:
        return
    parts = [
        f"{quoted(c.name)} ({c.overall.errors:,} of {plural(c.overall.checks, 'time')})" for c in checks[:3]
    ]
    parts += [f"{len(checks) - 3:,} more"] * (len(checks) > 3)
    message = (
        f"{plural(len(checks), 'check')} could not always be graded: {join_with_and(parts)}. "
        "These errors are not counted as failures."
    )
    yield ReportFinding("check_errors", "warning", message, {"flag": "check_error"})


def _uneven_tasks(report: Report, summaries: list[GroupSummary]) -> Iterator[ReportFinding]:
    tasks = len(report.tasks.table)
    shared = sum(len(task.by_model) == len(summaries) for task in report.tasks.table)
    noun = group_noun(report.by)
    if shared < tasks and (
        noun == "model" or report.incomparable or any(len(task.by_model) > 1 for task in report.tasks.table)
    ):
        message = (
            f"The {noun}s ran different tasks: {shared:,} of {tasks:,} {inflect(shared, 'is', 'are')} "
            f"common to all. Each pass rate covers that {noun}'s own tasks, but two {noun}s are tested "
            "against each other only on the tasks that both ran."
        )
        yield ReportFinding("uneven_tasks", "warning", message)
    elif len(summaries) > 1 and 0 < tasks == shared < MIN_TASKS:
        message = (
            f"With only {plural(tasks, 'task')}, no difference between {noun}s can be statistically "
            f"significant. That needs at least {MIN_TASKS} tasks."
        )
        yield ReportFinding("few_tasks", "warning", message)


def _unbucketed(report: Report) -> Iterator[ReportFinding]:
    if unbucketed := report.taxonomy.unbucketed:
        message = (
            f"{plural(len(unbucketed), 'required check')} {inflect(len(unbucketed), 'has', 'have')} "
            f"no bucket, so the named buckets do not explain every failure: {name_list(unbucketed)}."
        )
        yield ReportFinding("unbucketed", "warning", message, {"bucket": "(no bucket) (required)"})


def _split_votes(report: Report) -> Iterator[ReportFinding]:
    groups = report.validity.by_model
    asked, split = sum(g.judged + g.judge_errors for g in groups), sum(g.split_votes for g in groups)
    if split and split >= 0.1 * asked:
        message = (
            f"The judge's votes disagreed on {split:,} of {plural(asked, 'check')}. "
            "The criteria may be unclear."
        )
        yield ReportFinding("split_votes", "warning", message, {"flag": "split"})


def _empty(report: Report) -> Iterator[ReportFinding]:
    if empty := report.outcomes.empty:
        message = (
            f"{empty:,} of {plural(report.episodes, 'episode')} {inflect(empty, 'is', 'are')} empty, with no "
            "call, reply or effect. An empty episode does not pass, but is not counted against any check."
        )
        yield ReportFinding("empty", "warning", message, {"flag": "empty"})


def _unjudged(report: Report) -> Iterator[ReportFinding]:
    counts = {group: group.unjudged_failed for group in report.validity.by_model}
    groups = [group for group, count in counts.items() if count and count >= 0.1 * group.semantic]
    if not groups:
        return
    worst = max(groups, key=lambda group: counts[group] / group.semantic)
    message = (
        f"{counts[worst]:,} of {quoted(worst.model)}'s {plural(worst.semantic, 'semantic check')} "
        "failed without a judge call, since there was no text to judge."
    )
    if others_unjudged := worst.unjudged - worst.unjudged_failed:
        message += f" That does not count {others_unjudged:,} more in empty episodes or runs that died."
    if others := [group.model for group in groups if group is not worst]:
        message += f" The same happened to at least 10% of the semantic checks of {name_list(others)}."
    yield ReportFinding("unjudged", "result", message, {"group": worst.model, "flag": "unjudged"})


def _reliability(report: Report, summaries: list[GroupSummary]) -> Iterator[ReportFinding]:
    highest = certainly_highest({summary.model: summary.bounds for summary in summaries})
    if not highest or report.incomparable:
        return
    best = next(summary for summary in summaries if summary.model == min(highest))
    once = best.pass_at_k[-1], best.pass_at_k_high[-1]
    always = best.pass_hat_k[-1], best.pass_hat_k_high[-1]
    if once[0] - always[1] >= 0.1:
        message = (
            f"Given {len(best.pass_hat_k)} trials, {quoted(best.model)} passes {percent_bounds(once)} "
            f"of tasks at least once, and {percent_bounds(always)} every time."
        )
        yield ReportFinding("reliability", "result", message)


def _buckets(report: Report) -> Iterator[ReportFinding]:
    required = [bucket for bucket in report.taxonomy.buckets if bucket.role == "required"]
    noun = group_noun(report.by)
    separating = [b.bucket for b in required if b.reading == "separates_models" and can_correlate(b)]
    differing = [
        b.bucket
        for b in required
        if b.reading in ("separates_models", "apart_from_pass_rate") and not can_correlate(b)
    ]
    flat = [b for b in required if b.reading == "measures_corpus" and b.overall.failure_rate >= 0.2]
    parts = []
    if separating:
        parts.append(
            f"Failures in {_bucket_names(report, separating)} separate the {noun}s: "
            f"those with higher pass rates tend to fail {inflect(len(separating), 'it', 'them')} less often."
        )
    if differing:
        parts.append(
            f"The {noun}s differ significantly in how often they fail {_bucket_names(report, differing)}."
        )
    if flat:
        names = join_with_and([f"{quoted(b.bucket)} ({percent_bounds(b.overall.bounds)})" for b in flat])
        parts.append(
            f"All {noun}s fail {names} about equally often, "
            f"so {inflect(len(flat), 'it does', 'these do')} not tell them apart."
        )
    if parts and len(required) > 1:
        yield ReportFinding("buckets", "result", " ".join(parts))


def _bucket_names(report: Report, names: list[str]) -> str:
    return f"the {report.taxonomy.by}{inflect(len(names), '', 's')} {name_list(names)}"


def _most_common_failure(report: Report, summaries: list[GroupSummary]) -> Iterator[ReportFinding]:
    checks = [check for check in report.checks if check.fails_most]
    if not checks:
        return
    check, counts = checks[0], checks[0].overall
    if len(checks) == 1:
        message = f"The required check that fails most is {quoted(check.name)}: "
        message += (
            f"{'at least ' * bool(counts.undecided)}{counts.failed:,} of {plural(counts.checks, 'time')}."
        )
    else:
        message = f"The required checks that fail most are {name_list(each.name for each in checks)}: "
        message += f"{plural(counts.failed, 'time')} each."
    near_misses = sum(summary.near_misses for summary in summaries)
    if near_misses and sum(c.role == "required" and c.overall.failed > 0 for c in report.checks) > 1:
        message += f" Of {plural(report.outcomes.failed, 'failed episode')}, "
        message += f"{near_misses:,} failed only one required check."
    yield ReportFinding("commonest_failure", "result", message, {"check": f"{check.rubric}: {check.name}"})


def _below_threshold(report: Report) -> Iterator[ReportFinding]:
    if below := sum(summary.below_threshold for summary in report.ladder):
        message = (
            f"Of {plural(report.outcomes.failed, 'failed episode')}, {below:,} failed no required "
            "check, but scored too low for `pass if`."
        )
        yield ReportFinding("below_threshold", "result", message, {"flag": "below_threshold"})


def _trends(report: Report) -> Iterator[ReportFinding]:
    for trend in report.trends:
        moving = [b for b in trend.buckets if b.p_holm < ALPHA and b.direction in ("falls", "rises")]
        if not moving:
            continue
        moving.sort(key=lambda bucket: -min(map(abs, bucket.change_bounds)))
        message = (
            f"As {quoted(trend.field)} goes from {quoted(trend.levels[0])} to {quoted(trend.levels[-1])}, "
            f"{join_with_and([_trend_clause(bucket) for bucket in moving[:2]])}."
        )
        if others := dict.fromkeys(bucket.bucket for bucket in moving[2:]):
            message += f" Failures also change in {name_list(others)}."
        yield ReportFinding("trend", "result", message)


def _trend_clause(trend: BucketTrend) -> str:
    subject = "episode" if trend.bucket == WHOLE_EPISODES.name else quoted(trend.bucket)
    return (
        f"{subject} failures {trend.direction[:-1]} from {percent_bounds(trend.bounds[0])} to "
        f"{percent_bounds(trend.bounds[-1])} "
        f"({trend.models_following} of {plural(len(trend.by_model), 'model')})"
    )


def _unsolved(report: Report) -> Iterator[ReportFinding]:
    unsolved, unknown = report.tasks.unsolved, report.tasks.rows_without_task
    if len(unsolved) <= unknown:
        return
    message = (
        f"No episode passed on {len(unsolved):,} of {plural(len(report.tasks.table), 'task')}: "
        f"{name_list(unsolved, 3)}."
    )
    if unknown:
        message += (
            f" {plural(unknown, 'unreadable row')} could contain a pass "
            f"for {inflect(unknown, 'one', 'some')} of them."
        )
    if report.tasks.table[0].overall.episodes >= 4:
        message += " Read some of their episodes, since the cause may be a bug in the rubric."
    yield ReportFinding("unsolved", "result", message, {"solved": "nobody"})


def _slices(report: Report) -> Iterator[ReportFinding]:
    hard = [part for part in report.slices if part.change_bounds[1] <= -0.05]
    if not hard:
        return
    part, *others = sorted(hard, key=lambda part: (part.single, part.change_bounds[1]))
    drop = f"{'' if is_exact(part.change_bounds) else 'at least '}{-part.change_bounds[1] * 100:.1f}"
    message = (
        f"On {quoted(part.name)}, pass rates are {drop} points lower than overall, and "
        f"{part.models_below} of {plural(len(part.by_model), group_noun(report.by))} "
        f"{inflect(part.models_below, 'does', 'do')} worse there. This is based on "
        f"{plural(part.clusters, 'cluster' if report.cluster else 'task')}."
    )
    if others:
        message += (
            f" Pass rates are also 5 or more points lower on {name_list(each.name for each in others)}."
        )
    yield ReportFinding("slice", "result", message, {"tag": part.name})


def _hidden(report: Report) -> Iterator[ReportFinding]:
    if hidden_only := sum(len(group.hidden_only) for group in report.visibility):
        message = (
            f"{plural(hidden_only, 'episode')} {inflect(hidden_only, 'passes', 'pass')} every visible check "
            f"and {inflect(hidden_only, 'fails', 'fail')} a hidden one."
        )
        yield ReportFinding("hidden_only", "result", message, {"flag": "hidden_only"})
