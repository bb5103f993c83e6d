"""What the judged functions share: their options, the question for the judge, and the lookup of its answer.

Evaluation never waits for the judge. An unanswered question comes back inside an unknown; if that unknown
reaches the top of the check, scoring asks the question and evaluates again.
"""

from collections.abc import Iterator, Sequence
from typing import TypedDict

from rubric.evaluation.frame import Frame
from rubric.evaluation.functions.searching import blank_text_mistakes
from rubric.evaluation.redaction import non_secret_items
from rubric.evaluation.text import as_text, is_blank
from rubric.evaluation.values import BLANK_TEXT, TYPE_MISMATCH, Member, payload, scalars
from rubric.language.mistakes import Mistake
from rubric.language.signatures import Parameter, Takes
from rubric.language.syntax import Call, Literal
from rubric.model.episode import Event
from rubric.model.judgement import Judgement
from rubric.model.question import Passage, Question
from rubric.model.unknown import NO_EVIDENCE, Unknown, merge
from rubric.support.jsontext import JsonObject

_MAX_FIELD_LENGTH = 200
_MAX_VOTES = 99
# Positions differ between formats, and a tool's result is not the agent's work.
_NOT_SHOWN = frozenset({"step", "time", "result", "raw_args"})
_ODD_VOTES = f"`votes` must be an odd number from 1 to {_MAX_VOTES}"

JUDGE_PARAMETERS = (Parameter("values", Takes.VALUES), Parameter("criterion", Takes.TEXT))
JUDGE_OPTIONS = (
    Parameter("votes", Takes.NUMBER, "How many votes to ask for; an odd number."),
    Parameter("quote", Takes.FLAG, "A passing vote must quote the evidence."),
    Parameter("context", Takes.VALUES, "Text or events that are shown to the judge but not graded."),
)


class JudgeCallOptions(TypedDict, total=False):
    votes: float
    quote: bool
    context: list[Member]


def judge_option_mistakes(call: Call, _: object) -> list[Mistake]:
    mistakes = blank_text_mistakes(call)
    for option in call.options:
        match option.name.text, option.value:
            case "votes", Literal(value=int(votes) | float(votes)) if not _is_valid_count(votes):
                mistakes.append(Mistake(_ODD_VOTES, option.value.span, "an even number can tie"))
    return mistakes


def find_judgement(frame: Frame, question: Question | Unknown) -> Judgement | Unknown:
    """The judge's decision on the question, or why there is none."""
    if isinstance(question, Unknown):
        return question
    judgement = frame.answers.get(question)
    if judgement is None:
        return Unknown("not_judged", "the judge was not asked", (question,))
    if judgement.verdict == "error":
        return Unknown(judgement.code or "judge_error", judgement.reason)
    if judgement.verdict == "no_evidence":
        return Unknown(NO_EVIDENCE, judgement.reason)
    return judgement


def build_question(
    values: list[Member],
    criterion: str,
    votes: float | None = None,
    quote: bool = False,
    context: Sequence[Member] = (),
) -> Question | Unknown:
    if is_blank(criterion):
        return Unknown(BLANK_TEXT, "the criterion is blank")
    if votes is not None and not _is_valid_count(votes):
        return Unknown(TYPE_MISMATCH, _ODD_VOTES)
    evidence = _passages(values, name_speaker=False)
    if isinstance(evidence, Unknown):
        return evidence
    if not evidence:
        return Unknown(NO_EVIDENCE, "there is no text to judge")
    shown = _passages(context, name_speaker=True)
    if isinstance(shown, Unknown):
        return shown
    return Question(criterion, evidence, shown, quote, None if votes is None else int(votes))


def _is_valid_count(votes: float) -> bool:
    return 1 <= votes <= _MAX_VOTES and votes % 2 == 1


def _passages(members: Sequence[Member], name_speaker: bool) -> tuple[Passage, ...] | Unknown:
    passages, doubts = [], []
    for member in members:
        value, event = member.value, member.event
        content = payload(value)
        parts = [content] if type(content) is str else list(scalars(content))
        doubts += [cause for cause in (member.doubt, *parts) if type(cause) is Unknown]
        # A call is evidence even if it has no arguments.
        is_call = type(value) is Event and value.stream == "calls"
        if not doubts and (
            is_call or any(part is not None and not is_blank(as_text(part)) for part in parts)
        ):
            fields = _other_fields(event, content) if event and (is_call or value is not event) else ()
            if name_speaker and event and event.stream in ("user", "system", "replies"):
                fields = (("from", "agent" if event.stream == "replies" else event.stream),)
            passages.append(Passage(as_text(content), fields))
    return merge(doubts) if doubts else tuple(passages)


def _other_fields(event: Event, shown: object) -> tuple[tuple[str, str], ...]:
    """The event's short fields other than the value `shown`, as sorted pairs of name and text."""
    fields = {name: value for name, value in event.fields.items() if name not in _NOT_SHOWN}
    if event.stream == "calls":
        fields.pop("command", None)  # It repeats an argument.
        arguments = fields.pop("args", None)
        if type(arguments) is dict and arguments is not shown:
            fields = {
                f"args.{name}" if name in fields else name: value for name, value in arguments.items()
            } | fields
    return tuple(sorted(_short_fields(fields, shown)))


def _short_fields(fields: JsonObject, shown: object, prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in non_secret_items(fields):
        if value is None or type(value) is Unknown:
            continue
        if type(value) is type(shown) and value == shown:
            continue
        if type(value) is dict:
            if not prefix:
                yield from _short_fields(value, shown, f"{name}.")
        elif 0 < len(text := _field_text(value)) <= _MAX_FIELD_LENGTH:
            yield prefix + name, text


def _field_text(value: object) -> str:
    if type(value) is not list:
        return as_text(value)
    # A list of maps is content rather than a label, and may contain the value that is being graded.
    return "" if any(type(member) in (dict, list) for member in value) else ", ".join(map(as_text, value))
