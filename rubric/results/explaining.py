"""The text of `rubric explain`: each check with its rubric line, its evidence and its votes."""

import sys
from collections import Counter

from rubric import __version__
from rubric.model.judgement import JudgementRecord, StoredPassage
from rubric.model.result import CheckRecord, ResultRecord, ThresholdRecord
from rubric.model.vote import describe_answer
from rubric.results.outcomes import OUTCOME_MEANINGS, PENALTY_LABELS, check_status, outcome_of
from rubric.results.thresholds import lost_credit, points_lost
from rubric.support.display import one_line, plural, printable

_MAX_NOTE_LENGTH = 600
# These may name a whole call, and the functions that write them already limit their length.
_WHOLE_NOTES = ("reason", "expected", "closest")


def explain(result: ResultRecord, in_full: bool = False, narrowed: ResultRecord | None = None) -> str:
    """Failures, errors and charged penalties in full, and then the other checks in a line each.

    `narrowed` is a copy of the result that has only the checks and thresholds to show.
    """
    blocks, lines = _blocks_and_lines(result, narrowed or result, in_full)
    return "\n\n".join([_heading(result), *blocks, *filter(None, ["\n".join(line for _, line in lines)])])


def explain_briefly(result: ResultRecord, narrowed: ResultRecord) -> str:
    """Like `explain`, but only counts the other checks, and those of an empty episode, which all fail."""
    if result.empty and narrowed.checks:
        failed = plural(len(narrowed.checks), "check")
        return f"{_heading(result)}\n   = {failed} did not pass, because the episode is empty"
    blocks, lines = _blocks_and_lines(result, narrowed, in_full=False)
    counts = ", ".join(f"{n:,} {label}" for label, n in Counter(label for label, _ in lines).items())
    return "\n\n".join([_heading(result) + f"\n   = checks not shown: {counts}" * bool(counts), *blocks])


def _blocks_and_lines(
    result: ResultRecord, narrowed: ResultRecord, in_full: bool
) -> tuple[list[str], list[tuple[str, str]]]:
    """The text of each part that is shown in full, and the status label and the line of each other part."""
    blocks: list[str] = []
    lines: list[tuple[str, str]] = []
    for threshold in narrowed.thresholds:
        if in_full or threshold.status != "pass":
            blocks.append(explain_threshold(threshold, result))
        else:
            lines.append(
                ("pass", f"pass: `pass if {one_line(threshold.rule, 200)}` at {one_line(threshold.at, 300)}")
            )
    for check in narrowed.checks:
        if in_full or check_status(check, result) in ("fail", "error"):
            blocks.append(explain_check(check, result))
        else:
            label = _status_label(check, result)
            lines.append((label, f"{label}: {_title(check)} at {one_line(check.at, 300)}"))
    return blocks, lines


def _heading(result: ResultRecord) -> str:
    facts = [f"task `{result.task_id}`", f"model `{result.model}`", f"trial {result.trial}"]
    facts += [f"stopped: {result.stop_reason}"] if result.stop_reason else []
    facts += [f"graded by rubric {result.engine}"] if result.engine != __version__ else []
    head = [
        f"{result.status}: episode `{one_line(result.id, 200)}`, score {result.score:.2f}",
        f"  --> {one_line(result.source, 300)}",
        f"   = {one_line(', '.join(facts), 400)}",
    ]
    if (outcome := outcome_of(result.status, result)) != result.status:
        head.append(f"   = counted as `{outcome}` in summaries: {OUTCOME_MEANINGS[outcome]}")
    if skipped := sum(check.skipped for check in result.checks):
        head.append(f"   = {plural(skipped, 'check')} skipped, so the score is a lower bound")
    if result.partial:
        head.append("   = graded with `--only`, so the status and the score cover only some of the checks")
    if result.raw_score < 0:
        head.append(f"   = with penalties, the raw score is {result.raw_score:.2f}")
    if result.error:
        head.append(f"   = error: {one_line(result.error, 600)}")
    return "\n".join(head)


def explain_threshold(threshold: ThresholdRecord, result: ResultRecord) -> str:
    """The outcome of a `pass if` and, unless it passed, the checks that lost credit."""
    losses = [] if threshold.status == "pass" else describe_losses(result, threshold)
    notes: list[tuple[str, str | None]] = [("reason", threshold.reason)]
    notes += [("lost", loss) for loss in losses]
    rule, episode_id = one_line(threshold.rule, 200), one_line(result.id, 200)
    lines = [
        f"{threshold.status}: `pass if {rule}` in episode `{episode_id}`",
        f"  --> {one_line(threshold.at, 300)}",
    ]
    return "\n".join(lines + _note_lines(notes))


def describe_losses(result: ResultRecord, threshold: ThresholdRecord, limit: int = 20) -> list[str]:
    """The largest losses of credit, such as `3 of 5 on "is clear"`, and then the sum of the others."""
    losses = lost_credit(result, threshold)
    texts = [_describe_loss(check) for check in losses[:limit]]
    if rest := losses[limit:]:
        texts.append(f"{sum(map(points_lost, rest)):g} on {plural(len(rest), 'more check')}")
    return texts


def _describe_loss(check: CheckRecord) -> str:
    name = f'"{one_line(check.name, 200)}"'
    if check.weight_unknown:
        return f"an unknown weight on {name}"
    note = " (skipped)" if check.skipped else " (in error)" if check.status == "error" else ""
    if check.weight < 0:
        return f"{points_lost(check):g} to the penalty {name}{note}"
    return f"{points_lost(check):g} of {check.weight:g} on {name}{note}"


def explain_check(check: CheckRecord, result: ResultRecord) -> str:
    lines = [
        f"{_status_label(check, result)}: {_title(check)} in episode `{one_line(result.id, 200)}`",
        f"  --> {one_line(check.at, 300)}",
    ]
    if check.expression:
        number = one_line(check.at.rpartition(":")[2], 9).rjust(2)
        heading = f'{number} | {_role(check)} "{one_line(check.template or check.name, 200)}":'
        lines += [
            "   |",
            heading,
            *(f"   |   {line}" for line in printable(check.expression).split("\n")),
            "   |",
        ]
    notes = [("reason", bare_reason(check)), ("expected", None if check.judgements else check.expected)]
    # For a negative check, this is the event that it forbids, not a near miss.
    notes += [
        ("found" if check.code == "forbidden" else "closest", None if check.judgements else check.closest)
    ]
    notes += [("found", excerpt) for excerpt in check.found if not check.judgements]
    notes += [("steps", ", ".join(map(str, check.steps)))]
    notes.append(_credit_note(check))
    for judgement in check.judgements:
        notes += _judgement_notes(judgement)
    return "\n".join(lines + _note_lines(notes))


def _role(check: CheckRecord) -> str:
    return f"hidden {check.role}" if check.hidden else check.role


def _title(check: CheckRecord) -> str:
    kind = _role(check).replace("scored", "penalty") if check.weight < 0 else _role(check)
    return f'{kind} "{one_line(check.name, 200)}"'


def _status_label(check: CheckRecord, result: ResultRecord) -> str:
    status = check_status(check, result)
    if check.weight >= 0:
        return status
    is_partial = status == "fail" and check.value is not None and check.value < 1
    return "partly " * is_partial + PENALTY_LABELS.get(status, status)


def _note_lines(notes: list[tuple[str, str | None]]) -> list[str]:
    return [
        f"   = {name + ':':<9} {one_line(text, sys.maxsize if name in _WHOLE_NOTES else _MAX_NOTE_LENGTH)}"
        for name, text in notes
        if text
    ]


def _credit_note(check: CheckRecord) -> tuple[str, str | None]:
    if check.value is None:
        charge = f"{check.weight} was {'' if check.charged else 'not '}charged"
        return "penalty", None if check.charged is None else charge
    value = " to ".join(f"{number:g}" for number in check.value_range or [check.value])
    if check.role == "diagnostic":
        return "value", value
    outcome = "was charged" if check.weight < 0 else "was earned"
    return "value", f"{value}, so {check.weight * check.value + 0:g} of {check.weight:g} {outcome}"


def bare_reason(check: CheckRecord) -> str:
    """The reason without its ending, for layouts that show `expected` and `closest` by themselves."""
    reason = check.reason.removesuffix(f"; closest {check.closest}")
    return reason.removesuffix(f"; expected {check.expected}")


def _judgement_notes(judgement: JudgementRecord) -> list[tuple[str, str | None]]:
    notes: list[tuple[str, str | None]] = [("asked", judgement.criterion)]
    notes += [("context", _passage(passage)) for passage in judgement.context]
    notes += [("evidence", _passage(passage)) for passage in judgement.evidence]
    for number, vote in enumerate(judgement.votes, 1):
        answer = describe_answer(vote.verdict, vote.level, judgement.levels)
        quote = f' (quoting "{vote.quote}")' if vote.quote else ""
        notes.append((f"vote {number}", f"{answer}: {vote.reason}{quote}"))
    if judgement.overridden:
        label = describe_answer(judgement.verdict or "error", judgement.level, judgement.levels)
        notes.append(("label", f"{label}, which overrides the votes"))
    return notes


def _passage(passage: StoredPassage) -> str:
    fields = ", ".join(f"{name}: {value}" for name, value in passage.fields.items())
    return (f"({fields}) " if fields else "") + f'"{passage.text}"'
