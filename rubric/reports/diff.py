"""Builds the document for `rubric diff`."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain

from rubric.analysis.bounds import is_exact
from rubric.analysis.diff import ChangedEpisode, Diff, UnpairedEpisode
from rubric.analysis.diff_causes import ChangeCause, in_order
from rubric.analysis.diff_edits import CheckDiff
from rubric.reports.document import ReportDocument, ReportFinding, sections
from rubric.reports.formatting import inflect, join_with_and, name_list, percent_bounds, points, quoted
from rubric.reports.sections import diff as tables
from rubric.reports.sections.validity import setting_differences_table
from rubric.support.display import plural

_MAX_CHECKS = 5
_CHECK_EDITS: set[ChangeCause] = {"check_edited", "check_added", "check_removed"}
_OTHER_CHANGES: dict[ChangeCause, str] = {
    "check_edited": "another check",
    "check_added": "another check",
    "check_removed": "another check",
    "threshold": "a `pass if`",
    "rubric": "possibly another part of the rubric",
    "judge": "the judge",
    "votes": "the judge's votes",
    "judge_error": "whether the judge returned a verdict",
    "label": "a label",
    "checks_left_out": "which checks were left out",
    "engine": "the version of rubric",
    "transcript": "the transcript",
    "unreadable_row": "whether the row could be read",
    "task_facts": "the task facts",
    "meta": "`meta`",
    "not_recorded": "possibly something that the results do not record",
}
_UNRECORDED_PARTS = "a `let`, a function, a plugin, an `if`, a `for` or the end of a long check"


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
        effect = _effect_text(check, diff.flipped)
        yield "check_edited", f"The check {quoted(check.name)} {_edit_text(check)}. {effect}"
    if more := edited[_MAX_CHECKS:]:
        yield "check_edited", f"Also edited: {name_list(check.name for check in more)}."
    for threshold in diff.thresholds:
        old, new = (quoted(rule) if rule else "none" for rule in (threshold.old, threshold.new))
        yield "threshold", f"The `pass if` of {quoted(threshold.rubric)} went from {old} to {new}."
    if message := _hash_text(diff, shows_edit=bool(edited or diff.thresholds)):
        yield "rubric", message


def _hash_text(diff: Diff, shows_edit: bool) -> str:
    """Any edit changes the rubric's hash, so after a visible edit the hash is no evidence of a second."""
    moved = [check for episode in (*diff.flipped, *diff.score_changes) for check in episode.checks]
    marked = dict.fromkeys(check.name for check in moved if "rubric" in check.causes)
    if not shows_edit:
        if not marked and not (diff.paired and _differ(diff.old.rubric_hashes, diff.new.rubric_hashes)):
            return ""
        return (
            "The rubric's hash changed, but the results do not show what was edited. Compare the two rubric "
            f"files: the edit may be in {_UNRECORDED_PARTS}."
        )
    if unexplained := dict.fromkeys(check.name for check in moved if check.causes == ["rubric"]):
        return (
            f"No edit that the results show explains the change in {name_list(unexplained)}. Compare the two "
            f"rubric files: there may be another edit, in {_UNRECORDED_PARTS}."
        )
    if not marked:
        return ""
    return (
        f"“rubric hash” is listed for {name_list(marked)} only because any edit changes the hash. To rule "
        "out an edit that the results do not show, such as to a `let`, compare the two rubric files."
    )


def _edit_text(check: CheckDiff) -> str:
    if not check.old or not check.new:
        return "was added" if check.new else "was removed"
    named = [edit for edit in check.edits if edit not in ("renamed", "hidden")]
    parts = [f"has a new {join_with_and(named)}"] * bool(named)
    parts += ["was renamed"] * ("renamed" in check.edits)
    parts += [f"is {'now' if check.new.hidden else 'no longer'} hidden"] * ("hidden" in check.edits)
    return join_with_and(parts)


def _effect_text(check: CheckDiff, flipped: list[ChangedEpisode]) -> str:
    """An edit is called the cause only of the episodes in which nothing else could have been."""
    rivals = [found for episode in flipped if (found := _rival_changes(check, episode)) is not None]
    if not rivals:
        return "No change of status is traced to this edit."
    sentences, mixed = [], list(filter(None, rivals))
    if alone := len(rivals) - len(mixed):
        sentences.append(
            f"This edit is the only recorded reason why {plural(alone, 'episode')} changed status."
        )
    if mixed:
        texts = [{_OTHER_CHANGES[cause] for cause in causes} for causes in mixed]
        names = dict.fromkeys(_OTHER_CHANGES[cause] for cause in in_order(chain(*mixed)))
        counts = {name: sum(name in each for each in texts) for name in names}
        others = [name + f" (in {count:,})" * (count < len(mixed)) for name, count in counts.items()]
        sentences.append(
            f"It may or may not be why {plural(len(mixed), 'other episode' if alone else 'episode')} changed "
            f"status, because {join_with_and(others)} changed too."
        )
    return " ".join(sentences)


def _rival_changes(check: CheckDiff, episode: ChangedEpisode) -> set[ChangeCause] | None:
    """What else may have changed the episode's status. None if the edit of this check cannot have."""
    own: set[ChangeCause] = set()
    others: set[ChangeCause] = set()
    for key, moved in zip(episode.for_display.checks, episode.checks, strict=True):
        (own if key == (check.rubric, check.name) else others).update(moved.causes)
    if not (own & _CHECK_EDITS if check.old and check.new else own):
        return None
    rivals = (set(episode.for_display.changes) - _CHECK_EDITS) | (others & _CHECK_EDITS)
    # The hash differs because of this very edit, so it counts only where nothing else explains a change.
    return rivals - {"rubric"} or rivals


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
