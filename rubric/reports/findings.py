"""Summarizes a report in sentences."""

from collections.abc import Iterator

from rubric.analysis.dataset import Dataset
from rubric.analysis.ladder import GroupSummary
from rubric.analysis.report import Report
from rubric.analysis.rows import group_by
from rubric.analysis.statistics import ALPHA, MIN_TASKS
from rubric.analysis.trends import WHOLE_EPISODES
from rubric.reports import data_warnings
from rubric.reports.document import ReportFinding
from rubric.reports.formatting import (
    group_noun,
    inflect,
    join_with_and,
    name_list,
    percent,
    percent_range,
    quoted,
)
from rubric.reports.sections.ladder import ranked
from rubric.support.display import plural


def build_findings(report: Report, dataset: Dataset) -> list[ReportFinding]:
    """Return the ladder's headline, then the warnings, then the other findings."""
    summaries = ranked(report)
    if not summaries:
        return [*data_warnings.retraction_warnings([dataset]), *data_warnings.input_warnings([dataset])]
    return [
        _headline(report, summaries),
        *_errors(report),
        *data_warnings.retraction_warnings([dataset]),
        *data_warnings.input_warnings([dataset]),
        *_uneven_tasks(report, summaries),
        *data_warnings.setting_warnings(report.validity.drift, report.validity.mixed_rubrics),
        *_unbucketed(report),
        *_unjudged(report),
        *_reliability(summaries),
        *_buckets(report),
        *_most_common_failure(report, summaries),
        *_below_threshold(summaries),
        *_trends(report),
        *_unsolved(report),
        *_slices(report),
        *_hidden(report),
    ]


def _rate_text(summary: GroupSummary) -> str:
    return f"{percent(summary.pass_rate)} (95% interval {percent_range(summary.ci)})"


def _headline(report: Report, summaries: list[GroupSummary]) -> ReportFinding:
    best, noun = summaries[0], group_noun(report.by)
    bands = list(group_by(summaries, lambda summary: summary.band).values())
    if len(summaries) == 1:
        message = f"{quoted(best.model)} passes {best.passed:,} of {plural(best.episodes, 'episode')}"
        message += f": {_rate_text(best)}."
    elif len(bands[0]) == 1:
        message = f"{quoted(best.model)} leads at {_rate_text(best)}, clear of every other {noun}."
    elif best.pass_rate == summaries[1].pass_rate:
        tied = [summary.model for summary in summaries if summary.pass_rate == best.pass_rate]
        message = f"{name_list(tied)} share the highest pass rate, {percent(best.pass_rate)}."
    else:
        not_separated = _not_separated_from_best(report, bands[0])
        message = f"{quoted(best.model)} is highest at {_rate_text(best)}"
        message += (
            f", but the data cannot separate it from {name_list(not_separated)}." if not_separated else "."
        )
    if len(bands) > 1 and len(summaries) > 2 and len(bands[-1]) < len(summaries) - 1:
        last = [summary.model for summary in bands[-1]]
        message += f" {name_list(last)} {inflect(len(last), 'is', 'are')} clearly last."
    return ReportFinding("ladder", "result", message)


def _not_separated_from_best(report: Report, band: list[GroupSummary]) -> list[str]:
    beaten = {test.against for test in report.head_to_head if test.separated and test.model == band[0].model}
    return [summary.model for summary in band[1:] if summary.model not in beaten]


def _errors(report: Report) -> Iterator[ReportFinding]:
    in_doubt = sum(summary.in_doubt for summary in report.ladder)
    if not in_doubt:
        return
    widest = max(ranked(report), key=lambda summary: summary.bounds[1] - summary.bounds[0])
    message = (
        f"{in_doubt:,} of {plural(report.episodes, 'episode')} ended in an error, and "
        f"{inflect(in_doubt, 'counts', 'count')} as not passed. The pass rate of {quoted(widest.model)} "
        f"could be anywhere from {percent(widest.bounds[0])} to {percent(widest.bounds[1])}."
    )
    if unplaced := sum(summary.episodes for summary in report.ladder if summary.band is None):
        message += (
            f" {plural(unplaced, 'unreadable row')} cannot be placed, and "
            f"{inflect(unplaced, 'widens', 'widen')} the range of every {group_noun(report.by)} "
            f"that {inflect(unplaced, 'it', 'they')} may belong to."
        )
    yield ReportFinding("errors", "warning", message, {"flag": "doubt"})


def _uneven_tasks(report: Report, summaries: list[GroupSummary]) -> Iterator[ReportFinding]:
    tasks = len(report.tasks.table)
    shared = sum(len(task.by_model) == len(summaries) for task in report.tasks.table)
    noun = group_noun(report.by)
    if shared < tasks and (noun == "model" or any(len(task.by_model) > 1 for task in report.tasks.table)):
        message = (
            f"The {noun}s ran different tasks: {shared:,} of {tasks:,} {inflect(shared, 'is', 'are')} "
            "common to all. The ladder ranks them on different work; head to head uses only shared tasks."
        )
        yield ReportFinding("uneven_tasks", "warning", message)
    elif len(summaries) > 1 and 0 < tasks == shared < MIN_TASKS:
        message = (
            f"With {plural(tasks, 'task')}, no gap can be told from noise: that takes {MIN_TASKS} or more."
        )
        yield ReportFinding("few_tasks", "warning", message)


def _unbucketed(report: Report) -> Iterator[ReportFinding]:
    if unbucketed := report.taxonomy.unbucketed:
        message = (
            f"{plural(len(unbucketed), 'required check')} {inflect(len(unbucketed), 'has', 'have')} "
            f"no bucket, so the named buckets do not explain every failure: {name_list(unbucketed)}."
        )
        yield ReportFinding("unbucketed", "warning", message, {"bucket": "(no bucket) (required)"})


def _unjudged(report: Report) -> Iterator[ReportFinding]:
    semantic = [group for group in report.validity.by_model if group.semantic]
    worst = max(semantic, key=lambda group: group.unjudged / group.semantic, default=None)
    if worst and worst.unjudged >= 0.1 * worst.semantic:
        message = (
            f"{worst.unjudged:,} of {quoted(worst.model)}'s {plural(worst.semantic, 'semantic check')} "
            "failed unjudged: the agent left nothing for the judge to read."
        )
        yield ReportFinding("unjudged", "result", message, {"group": worst.model, "flag": "unjudged"})
    judged, split = (sum(getattr(group, key) for group in semantic) for key in ("judged", "split_votes"))
    if split and split >= 0.1 * judged:
        message = (
            f"The judge's votes split on {split:,} of {plural(judged, 'check')}; its criteria may be unclear."
        )
        yield ReportFinding("split_votes", "warning", message, {"flag": "split"})


def _reliability(summaries: list[GroupSummary]) -> Iterator[ReportFinding]:
    best, k = summaries[0], len(summaries[0].pass_hat_k)
    if k > 1 and best.pass_at_k[-1] - best.pass_hat_k[-1] >= 0.1:
        message = (
            f"Given {k} trials, {quoted(best.model)} passes {percent(best.pass_at_k[-1])} of tasks "
            f"at least once, and {percent(best.pass_hat_k[-1])} every time."
        )
        yield ReportFinding("reliability", "result", message)


def _buckets(report: Report) -> Iterator[ReportFinding]:
    required = [bucket for bucket in report.taxonomy.buckets if bucket.role == "required"]
    noun = group_noun(report.by)
    separating = [bucket.bucket for bucket in required if bucket.reading == "separates_models"]
    flat = [b for b in required if b.reading == "measures_corpus" and b.overall.failure_rate >= 0.2]
    parts = [f"Failures in {name_list(separating)} are what separate the {noun}s."] if separating else []
    if flat:
        names = join_with_and([f"{quoted(b.bucket)} ({percent(b.overall.failure_rate)})" for b in flat[:3]])
        parts.append(f"Every {noun} fails {names} about as often: that measures the corpus.")
    if parts and len(required) > 1:
        yield ReportFinding("buckets", "result", " ".join(parts))


def _most_common_failure(report: Report, summaries: list[GroupSummary]) -> Iterator[ReportFinding]:
    required = [check for check in report.checks if check.role == "required" and check.overall.failed]
    if not required:
        return
    check = max(required, key=lambda check: check.overall.failed)
    message = (
        f"The required check that fails most is {quoted(check.name)}: "
        f"{check.overall.failed:,} of {plural(check.overall.checks, 'time')}."
    )
    near_misses, not_passed = (
        sum(summary.near_misses for summary in summaries),
        sum(summary.episodes - summary.passed for summary in summaries),
    )
    if near_misses and len(required) > 1:
        message += f" Of {plural(not_passed, 'episode')} that did not pass, "
        message += f"{near_misses:,} missed by a single check."
    yield ReportFinding("commonest_failure", "result", message, {"check": f"{check.rubric}: {check.name}"})


def _below_threshold(summaries: list[GroupSummary]) -> Iterator[ReportFinding]:
    if below := sum(summary.below_threshold for summary in summaries):
        not_passed = sum(summary.episodes - summary.passed for summary in summaries)
        message = (
            f"Of {plural(not_passed, 'episode')} that did not pass, {below:,} failed no required check, "
            "but scored too low for `pass if`."
        )
        yield ReportFinding("below_threshold", "result", message, {"flag": "below_threshold"})


def _trends(report: Report) -> Iterator[ReportFinding]:
    for trend in report.trends:
        moving = [b for b in trend.buckets if b.p_holm < ALPHA and b.direction in ("falls", "rises")]
        parts = [
            f"{'episode' if b.bucket == WHOLE_EPISODES.name else quoted(b.bucket)} failures "
            f"{b.direction[:-1]} from {percent(b.failure_rates[0])} to {percent(b.failure_rates[-1])} "
            f"({b.models_following} of {plural(len(b.by_model), 'model')})"
            for b in sorted(moving, key=lambda b: -abs(b.change))[:2]
        ]
        if parts:
            span = (
                f"As {quoted(trend.field)} goes from {quoted(trend.levels[0])} to {quoted(trend.levels[-1])}"
            )
            yield ReportFinding("trend", "result", f"{span}, {join_with_and(parts)}.")


def _unsolved(report: Report) -> Iterator[ReportFinding]:
    if unsolved := report.tasks.unsolved:
        message = (
            f"Nobody solved {len(unsolved):,} of {plural(len(report.tasks.table), 'task')}: "
            f"{name_list(unsolved, 3)}."
        )
        if report.tasks.table[0].overall.episodes >= 4:
            message += " Read an episode before calling a task hard: the grading may be at fault."
        yield ReportFinding("unsolved", "result", message, {"solved": "nobody"})


def _slices(report: Report) -> Iterator[ReportFinding]:
    hard = [part for part in report.slices if part.mean_change <= -0.05]
    if hard:
        part = min(hard, key=lambda part: (part.single, part.mean_change))
        message = (
            f"On {quoted(part.name)}, pass rates are {-part.mean_change * 100:.1f} points lower, and "
            f"{part.models_below} of {plural(len(part.by_model), group_noun(report.by))} "
            f"{inflect(part.models_below, 'falls below its', 'fall below their')} own baseline. It rests on "
            f"{plural(part.clusters, 'cluster' if report.cluster else 'task')}."
        )
        yield ReportFinding("slice", "result", message, {"tag": part.name})


def _hidden(report: Report) -> Iterator[ReportFinding]:
    if hidden_only := sum(len(group.hidden_only) for group in report.visibility):
        message = (
            f"{plural(hidden_only, 'episode')} {inflect(hidden_only, 'passes', 'pass')} every visible check "
            f"and {inflect(hidden_only, 'fails', 'fail')} a hidden one."
        )
        yield ReportFinding("hidden_only", "result", message, {"flag": "hidden_only"})
