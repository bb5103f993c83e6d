"""Turns values and events into the passages that the judge is shown.

Recorded votes are found by a hash of these passages, so the form of an existing one cannot change.
"""

from collections.abc import Iterator, Sequence

from rubric.evaluation.redaction import non_secret_items
from rubric.evaluation.speakers import MixedEvidence
from rubric.evaluation.text import as_text, is_blank
from rubric.evaluation.transcript import is_transcript_call
from rubric.evaluation.values import Member, payload, scalars
from rubric.model.episode import PRIVATE_REASONING, SPEAKER_FIELD, SPEAKERS, Event
from rubric.model.message import NOT_RECORDED
from rubric.model.question import Passage
from rubric.model.unknown import Unknown, merge
from rubric.support.jsontext import JsonObject

_Fields = tuple[tuple[str, str], ...]

_MAX_FIELD_LENGTH = 200
# Positions differ between formats, and a tool's result is not the agent's work.
_NOT_SHOWN = frozenset({"step", "time", "result", "raw_args"})
_MESSAGE_STREAMS = ("user", "system", "replies", "reasoning")


def evidence_passages(members: Sequence[Member]) -> tuple[Passage, ...] | Unknown:
    """Each passage names its speaker if the rubric, or else this episode, mixes speakers."""
    is_mixed = isinstance(members, MixedEvidence) or (
        len({_speaker(member.event) for member in members if member.event}) > 1
    )
    return _passages(members, name_speakers=is_mixed, is_context=False)


def context_passages(members: Sequence[Member]) -> tuple[Passage, ...] | Unknown:
    in_transcript = any(_is_from_transcript(member) for member in members)
    return _passages(members, name_speakers=in_transcript, is_context=True)


def _is_from_transcript(member: Member) -> bool:
    return (
        type(member.value) is Event and member.value is not member.event and "speaker" in member.value.fields
    )


def _passages(
    members: Sequence[Member], name_speakers: bool, is_context: bool
) -> tuple[Passage, ...] | Unknown:
    passages: list[Passage] = []
    doubts: list[Unknown] = []
    previous_turn: object = None
    for member in members:
        value, event = member.value, member.event
        shown = _call_with_result(value) if type(value) is Event and is_transcript_call(value) else None
        content = shown or payload(value)
        parts = [content] if type(content) is str else list(scalars(content))
        doubts += [cause for cause in (member.doubt, *parts) if type(cause) is Unknown]
        if doubts:
            continue
        # A call is evidence even if it has no arguments.
        is_call = type(value) is Event and value.stream == "calls"
        if shown and event:
            passages += _call_passages(event, shown, type(event.turn) is int and event.turn == previous_turn)
            previous_turn = event.turn
        elif is_call or any(part is not None and not is_blank(as_text(part)) for part in parts):
            passages.append(Passage(as_text(content), _fields(member, content, name_speakers, is_context)))
    return merge(doubts) if doubts else tuple(passages)


def _call_with_result(call: Event) -> list[object]:
    """The arguments, as the agent wrote them if they are broken, and the result or None."""
    written = call.fields.get("raw_args", NOT_RECORDED)
    return [payload(call) if written == NOT_RECORDED else written, call.fields.get("result")]


def _call_passages(call: Event, shown: list[object], follows_in_turn: bool) -> Iterator[Passage]:
    arguments, result = shown
    name, ok = as_text(call.fields["name"]), call.fields["ok"]
    fields = [(SPEAKER_FIELD, "agent"), ("call to tool", name)]
    if follows_in_turn:
        fields.append(("sent", "together with the previous call, before its result"))
    if type(ok) is bool:
        fields.append(("outcome", "no result" if result is None else "succeeded" if ok else "failed"))
    yield Passage("{}" if is_blank(text := as_text(arguments)) else text, tuple(sorted(fields)))
    if result is not None and not is_blank(text := as_text(result)):
        yield Passage(text, (("result of", name), (SPEAKER_FIELD, "tool")))


def _speaker(event: Event) -> str:
    return PRIVATE_REASONING if event.stream == "reasoning" else SPEAKERS.get(event.stream, "agent")


def _fields(member: Member, content: object, name_speakers: bool, is_context: bool) -> _Fields:
    value, event = member.value, member.event
    if event is None:
        return ()
    if event.stream in _MESSAGE_STREAMS and (name_speakers or is_context):
        return ((SPEAKER_FIELD if name_speakers else "from", _speaker(event)),)
    has_fields = event.stream == "calls" or (value is not event and event.stream != "reasoning")
    fields = _other_fields(event, content) if has_fields else ()
    if not name_speakers:
        return fields
    speaker = _speaker_in_call(event, value) if event.stream == "calls" else "agent"
    return tuple(sorted((*fields, (SPEAKER_FIELD, speaker))))


def _speaker_in_call(call: Event, value: object) -> str:
    """A value that a rubric computed from a call may come from either side of it."""
    if value is call.fields.get("result"):
        return "tool"
    own = [call.fields.get(name) for name in ("name", "args", "raw_args", "command")]
    is_own = type(value) is Event or set(map(id, scalars(value))) <= set(map(id, scalars(own)))
    return "agent" if is_own else "agent or tool"


def _other_fields(event: Event, shown: object) -> _Fields:
    """The event's short fields other than the value `shown`, as sorted pairs of name and text."""
    fields = {name: value for name, value in event.fields.items() if name not in _NOT_SHOWN}
    if event.stream == "calls":
        fields.pop("command", None)  # It repeats an argument.
        arguments = fields.pop("args", None)
        if type(arguments) is dict and arguments is not shown:
            fields = {
                f"args.{name}" if name in fields else name: value for name, value in arguments.items()
            } | fields
    # The agent chooses its arguments' names, and must not be able to pose as another speaker.
    pairs = _short_fields(fields, shown)
    return tuple(sorted((f"args.{name}" if name == SPEAKER_FIELD else name, text) for name, text in pairs))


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
