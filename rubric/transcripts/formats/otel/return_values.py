"""Finds what a traced program returned to its user that no model span holds."""

import re
from collections.abc import Iterator

from rubric.model.message import Message
from rubric.support.jsontext import Json
from rubric.transcripts.fields import as_map, as_text, first_of
from rubric.transcripts.formats.otel.arguments import argument_values, decode_data
from rubric.transcripts.formats.otel.omissions import REDACTED
from rubric.transcripts.formats.otel.span_tree import SpanTree, outermost
from rubric.transcripts.formats.otel.spans import TraceSpan
from rubric.transcripts.formats.otel.timeline_entries import TimelineEntry
from rubric.transcripts.formats.otel.tool_runs import ToolRun
from rubric.transcripts.messages.candidates import Likelihood, ReplyCandidate, find_candidates, possible_part
from rubric.transcripts.messages.normaliser import is_message
from rubric.transcripts.resuming_search import ResumingSearch

_RETURN_VALUE_KEYS = ("output.value", "traceloop.entity.output", "gen_ai.output", "ai.response.text")
_INPUT_KEYS = ("input.value", "traceloop.entity.input")
_LABEL = re.compile(r"[\w.:/-]{1,64}", re.ASCII)
_OPAQUE_OBJECT = re.compile(r"<[\w.<> ]{1,300} at 0x[0-9a-fA-F]+>")
_PRINTED_DATA = re.compile(r"""\s*(?:\{|\[\s*[{\["']|\[?[\w.]+[(=])""")
_NOT_A_LETTER = re.compile(r"(?:\\[nrt]|[\W_])+")


class _GrowingText:
    def __init__(self) -> None:
        self.data = bytearray()
        self.search = ResumingSearch(self.data)


class ConversationLetters:
    """The letters of a timeline's messages. In a session, each trace adds only its own."""

    def __init__(self, turns: list[list[TimelineEntry]]) -> None:
        self.last_reply = ""
        self._turns, self._turns_read = turns, 0
        # A returned text may join several messages, so each kind of text is kept apart and in order.
        self._by_agent = [_GrowingText() for _ in range(3)]
        self._by_anyone = [_GrowingText() for _ in range(3)]

    def update(self) -> None:
        """Take in the turns that have been added."""
        new = [entry.message for turn in self._turns[self._turns_read :] for entry in turn]
        by_agent = [each for each in new if each["role"] == "assistant"]
        self._turns_read = len(self._turns)
        self.last_reply = next(
            filter(None, (each["content"] for each in reversed(by_agent))), self.last_reply
        )
        for texts, messages in ((self._by_agent, by_agent), (self._by_anyone, new)):
            for text, added in zip(texts, _kinds_of_text(messages), strict=True):
                text.data += _letters(*added).encode()

    def agent_wrote(self, letters: str) -> bool:
        return any(letters.encode() in text.search for text in self._by_agent)

    def anyone_wrote(self, letters: str) -> bool:
        return any(letters.encode() in text.search for text in self._by_anyone)


def _kinds_of_text(messages: list[Message]) -> tuple[list[str], ...]:
    """Return the messages' text, their calls' arguments, and their possible replies."""
    return (
        [each["content"] or "" for each in messages],
        [call["function"]["arguments"] for each in messages for call in each.get("tool_calls", ())],
        [as_text(part.get("content")) for each in messages for part in each.get("unread", ())],
    )


def root_spans(tree: SpanTree) -> list[TraceSpan]:
    """Return the spans whose return value is the program's: those without a parent, and a sole agent's.

    One with no model span inside it is only a step, unless it has no id and so represents the whole trace.
    """
    agents = outermost(tree.agents())
    roots = (span for span in tree.spans if not span.parent_id and span.kind in (None, "agent"))
    around_models = {ancestor for span in tree.responses for ancestor in span.ancestors()}
    candidates = dict.fromkeys([*(agents if len(agents) == 1 else ()), *roots])
    return [span for span in candidates if span in around_models or span.id is None]


def new_returned_text(
    span: TraceSpan, conversation: ConversationLetters, runs: list[ToolRun]
) -> Iterator[TimelineEntry]:
    """Yield an entry for the text in a span's return value that the agent's messages lack."""
    returned = first_of(span.attributes, *_RETURN_VALUE_KEYS)
    if returned in (None, REDACTED):
        return
    value = _unwrapped(returned)
    conversation.update()
    if isinstance(value, str):
        yield from _from_text(span, value, conversation)
    elif fields := [
        each
        for key, item in _fields(value)
        for each in _texts(f"output.{key}", item)
        if each.likelihood > Likelihood.WEAK
    ]:
        # A field may be the answer, or the program's own state.
        given = as_text(first_of(span.attributes, *_INPUT_KEYS))
        known = _letters(given, *(run.result or "" for run in runs))
        texts = ((each, _letters(each.text)) for each in fields)
        if new := [each for each, text in texts if not (text in known or conversation.anyone_wrote(text))]:
            yield TimelineEntry(_possible_replies(new), span.end)


def _from_text(span: TraceSpan, text: str, conversation: ConversationLetters) -> Iterator[TimelineEntry]:
    """Text is a reply. A label or a printed object is only a possible reply, and is never `final`."""
    last = _letters(conversation.last_reply)
    for found in _texts("output.value", text):
        letters = _letters(found.text)
        if conversation.agent_wrote(letters) or _OPAQUE_OBJECT.fullmatch(found.text):
            continue
        is_printed = _PRINTED_DATA.match(found.text)
        if not (is_printed or _LABEL.fullmatch(found.text)):
            yield TimelineEntry({"role": "assistant", "content": text}, span.end)
        elif not (is_printed and last and last in letters):
            yield TimelineEntry(_possible_replies([found]), span.start)


def _possible_replies(found: list[ReplyCandidate]) -> Message:
    return {"role": "assistant", "content": None, "unread": list(map(possible_part, found))}


def _unwrapped(value: Json) -> Json:
    """Decode a value, and take it out of the maps and lists that hold nothing else."""
    match value := decode_data(value):
        case dict() if len(value) == 1:
            return _unwrapped(*value.values())
        case [only]:
            return _unwrapped(only)
    return value


def _fields(value: Json) -> Iterator[tuple[str, Json]]:
    for item in value if isinstance(value, list) else [value]:
        if not is_message(item):
            yield from [("value", item)] if isinstance(item, str) else as_map(item).items()


def _texts(path: str, value: Json) -> list[ReplyCandidate]:
    found = find_candidates(path, value) if isinstance(decode_data(value), str) else ()
    return [each for each in found if isinstance(each, ReplyCandidate)]


def _letters(*texts: str) -> str:
    """Keep only letters and digits, since copies of a text differ in white space, escapes and punctuation."""
    decoded = (value for text in texts if "\\u" in text for value in argument_values(text))
    return _NOT_A_LETTER.sub("", "".join([*texts, *decoded]))
