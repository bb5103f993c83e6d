"""Builds the document for `rubric diff`."""

from collections import Counter
from collections.abc import Iterator

from rubric.analysis.bounds import is_exact
from rubric.analysis.diff import Diff, UnpairedEpisode
from rubric.analysis.diff_edits import CheckDiff
from rubric.reports.document import ReportDocument, ReportFinding, sections
from rubric.reports.formatting import inflect, join_with_and, name_list, percent_bounds, points, quoted
from rubric.reports.sections import diff as tables
from rubric.reports.sections.validity import setting_differences_table
from rubric.support.display import plural

_MAX_CHECKS = 5


def diff_document(diff: Diff) -> ReportDocument:
    """Build the document: how the figures changed, what caused that, and in which episodes."""
    old, new = quoted(diff.old.label), quoted(diff.new.label)
    summary = f"From {old} to {new}, over {plural(diff.paired, 'paired episode')}."
    results = [*_movement(diff), *_rubric_changes(diff), *_other_changes(diff)]
    findings = [
        *(ReportFinding(code, "result", message) for code, message in results),
        *(ReportFinding(code, "warning", message) for code, message in _warnings(diff)),
    ]
    parts = sections(
        ("Figures", [tables.sides_table(diff), tables.causes_table(diff)]),
        (
            "What changed",
            [
                tables.edits_table(diff),
                tables.checks_table(diff),
                tables.facts_table(diff),
                setting_differences_table(diff.drift, []),
            ],
        ),
        ("Episodes", [tables.flipped_table(diff), tables.scores_table(diff), tables.unpaired_table(diff)]),
    )
    return ReportDocument("Rubric diff", summary, findings, parts)


def _movement(diff: Diff) -> Iterator[tuple[str, str]]:
    old, new = diff.old.outcomes.pass_bounds, diff.new.outcomes.pass_bounds
    change = f" ({points(new[0] - old[0])} points)" if is_exact(old) and is_exact(new) else ""
    rate = (
        f"The pass rate is {percent_bounds(old)} on both sides."
        if old == new
        else f"The pass rate went from {percent_bounds(old)} to {percent_bounds(new)}{change}."
    )
    moves = Counter((episode.old_outcome, episode.new_outcome) for episode in diff.flipped)
    counts = join_with_and([f"{count:,} from {a} to {b}" for (a, b), count in moves.most_common()])
    flips = (
        f"{plural(len(diff.flipped), 'episode')} changed status: {counts}."
        if moves
        else "No episode changed status."
    )
    yield "flipped", f"{rate} {flips}"
    if diff.score_changes:
        rose = sum(episode.new_score > episode.old_score for episode in diff.score_changes)
        message = (
            f"The score changed in {plural(len(diff.score_changes), 'episode')} whose status did not: "
            f"up in {rose:,} and down in {len(diff.score_changes) - rose:,}."
        )
        yield "score_changes", message


def _rubric_changes(diff: Diff) -> Iterator[tuple[str, str]]:
    edited = [check for check in diff.checks if check.edits]
    for check in edited[:_MAX_CHECKS]:
        yield "check_edited", f"The check {quoted(check.name)} {_edit_text(check)}. {_effect_text(check)}"
    if more := edited[_MAX_CHECKS:]:
        yield "check_edited", f"Also edited: {name_list(check.name for check in more)}."
    for threshold in diff.thresholds:
        old, new = (quoted(rule) if rule else "none" for rule in (threshold.old, threshold.new))
        yield "threshold", f"The `pass if` of {quoted(threshold.rubric)} went from {old} to {new}."
    moved = [check for episode in (*diff.flipped, *diff.score_changes) for check in episode.checks]
    unedited = dict.fromkeys(check.name for check in moved if "rubric" in check.causes)
    is_edited = diff.paired and _differ(diff.old.rubric_hashes, diff.new.rubric_hashes)
    if unedited or (is_edited and not edited and not diff.thresholds):
        where = f"the text of {name_list(unedited)}" if unedited else "any check's text"
        message = (
            f"The rubric changed, but the results show no change in {where}. They do not record a `let`, a "
            "function, a plugin, an `if`, a `for` or the end of a long check."
        )
        yield "rubric", message


def _edit_text(check: CheckDiff) -> str:
    if not check.old or not check.new:
        return "was added" if check.new else "was removed"
    named = [edit for edit in check.edits if edit not in ("renamed", "hidden")]
    parts = [f"has a new {join_with_and(named)}"] * bool(named)
    parts += ["was renamed"] * ("renamed" in check.edits)
    parts += [f"is {'now' if check.new.hidden else 'no longer'} hidden"] * ("hidden" in check.edits)
    return join_with_and(parts)


def _effect_text(check: CheckDiff) -> str:
    return (
        f"{plural(check.flipped, 'episode') if check.flipped else 'No episode'} changed status because of it."
    )


def _other_changes(diff: Diff) -> Iterator[tuple[str, str]]:
    old, new = diff.old, diff.new
    if _differ(old.judge_hashes, new.judge_hashes):
        yield (
            "judge",
            f"The judge changed, from {name_list(old.judge_hashes)} to {name_list(new.judge_hashes)}.",
        )
    if _differ(old.engines, new.engines):
        yield (
            "engine",
            f"The version of rubric changed, from {name_list(old.engines)} to {name_list(new.engines)}.",
        )
    if diff.task_facts:
        yield "task_facts", f"Task facts changed: {name_list(fact.field for fact in diff.task_facts)}."
    for before, after in diff.models.items():
        yield "model", f"The episodes of {quoted(before)} are paired with those of {quoted(after)}."
    same, changed = diff.transcripts.same, diff.transcripts.changed
    if changed:
        message = (
            f"The transcript changed in {changed:,} of {plural(diff.paired, 'paired episode')}. "
            "`rubric compare` tests whether a difference between runs is more than noise."
        )
        yield "transcripts", message
    elif same:
        which = "every paired episode" if same == diff.paired else plural(same, "paired episode")
        yield "transcripts", f"The agent said and did the same in {which}."


def _differ(old: list[str], new: list[str]) -> bool:
    return bool(old and new and old != new)


def _warnings(diff: Diff) -> Iterator[tuple[str, str]]:
    if not diff.paired:
        yield "no_pairs", "No episode is on both sides. Episodes are paired by model, task, trial and id."
    for side, episodes in ((diff.old, diff.only_old), (diff.new, diff.only_new)):
        if episodes:
            yield "unpaired", _unpaired_text(side.label, episodes)
        if side.partial:
            yield (
                "partial",
                f"`--only` left checks out of {plural(side.partial, 'result')} of {quoted(side.label)}.",
            )
    changes = [*diff.flipped, *diff.score_changes]
    if count := sum(episode.paired_by == "position" for episode in changes):
        message = (
            f"{plural(count, 'changed episode')} {inflect(count, 'was', 'were')} paired by position alone, "
            "which is wrong if the rows were reordered. Give each row its own `id`."
        )
        yield "paired_by_position", message
    if count := diff.transcripts.not_recorded:
        yield (
            "transcripts_not_recorded",
            f"Whether the transcript changed is not recorded for {plural(count, 'episode')}.",
        )
    if count := sum("judge_error" in episode.causes for episode in changes):
        yield (
            "judge_error",
            f"In {plural(count, 'changed episode')}, the judge returned a verdict on one side only.",
        )
    if count := sum(episode.causes == ["not_recorded"] for episode in changes):
        message = (
            f"The cause is not recorded for {plural(count, 'changed episode')}. Results do not record "
            "prompts, tool results, `state`, long task facts, or flags such as `--failed-when`."
        )
        yield "not_recorded", message


def _unpaired_text(label: str, episodes: list[UnpairedEpisode]) -> str:
    passed = sum(episode.status == "pass" for episode in episodes)
    return (
        f"{plural(len(episodes), 'episode')} {inflect(len(episodes), 'is', 'are')} only in {quoted(label)}, "
        f"and {inflect(len(episodes), 'counts', 'count')} in its pass rate: {passed:,} passed."
    )
