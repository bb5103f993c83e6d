"""The text of `rubric explain`: each check with its rubric line, its evidence and its votes."""

import sys

from rubric import __version__
from rubric.model.judgement import JudgementRecord, StoredPassage
from rubric.model.result import CheckRecord, ResultRecord, ThresholdRecord
from rubric.model.vote import describe_answer
from rubric.results.credit import credit_of, is_charged
from rubric.results.outcomes import OUTCOME_MEANINGS, outcome_of
from rubric.results.thresholds import lost_credit, points_lost
from rubric.support.display import one_line, plural, printable

_MAX_NOTE_LENGTH = 600
# These may name a whole call, and the functions that write them already limit their length.
_WHOLE_NOTES = ("reason", "expected", "closest")


def explain(result: ResultRecord) -> str:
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
    if result.raw_score < 0:
        head.append(f"   = penalties take the raw score to {result.raw_score:.2f}")
    if result.error:
        head.append(f"   = error: {one_line(result.error, 600)}")
    thresholds = (explain_threshold(threshold, result) for threshold in result.thresholds)
    checks = (explain_check(check, result.id) for check in result.checks)
    return "\n\n".join(["\n".join(head), *thresholds, *checks])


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
    doubt = " (skipped)" if check.skipped else " (in error)" if check.status == "error" else ""
    if check.weight < 0:
        return f"{points_lost(check):g} to the penalty {name}{doubt}"
    return f"{points_lost(check):g} of {check.weight:g} on {name}{doubt}"


def explain_check(check: CheckRecord, episode_id: str) -> str:
    role = f"hidden {check.role}" if check.hidden else check.role
    kind = role.replace("scored", "penalty") if check.weight < 0 else role
    status = _status_label(check)
    lines = [
        f'{status}: {kind} "{one_line(check.name, 200)}" in episode `{one_line(episode_id, 200)}`',
        f"  --> {one_line(check.at, 300)}",
    ]
    if check.expression:
        number = one_line(check.at.rpartition(":")[2], 9).rjust(2)
        heading = f'{number} | {role} "{one_line(check.template or check.name, 200)}":'
        lines += [
            "   |",
            heading,
            *(f"   |   {line}" for line in printable(check.expression).split("\n")),
            "   |",
        ]
    notes = [("reason", bare_reason(check)), ("expected", None if check.judgements else check.expected)]
    notes += [("closest", None if check.judgements else check.closest)]
    notes += [("found", excerpt) for excerpt in check.found if not check.judgements]
    notes += [("steps", ", ".join(map(str, check.steps)))]
    notes.append(_credit_note(check))
    for judgement in check.judgements:
        notes += _judgement_notes(judgement)
    return "\n".join(lines + _note_lines(notes))


def _status_label(check: CheckRecord) -> str:
    """A penalty's stored status follows its expression, so one that was avoided is stored as `fail`."""
    if check.skipped:
        return "skipped"
    if check.weight >= 0 or check.status == "error":
        return check.status
    if not is_charged(check):
        return "avoided"
    return "partly charged" if credit_of(check) else "charged"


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
