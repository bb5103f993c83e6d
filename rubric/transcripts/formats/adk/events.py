"""Reads the events of Google's Agent Development Kit, whose keys are in snake case or camel case."""

from collections.abc import Iterator

from rubric.inputs.keys import camel_case
from rubric.model.message import UNRECORDED_CALLS
from rubric.model.native_row import NativeRow
from rubric.support.jsontext import Json, JsonObject
from rubric.transcripts.durations import seconds_spanned
from rubric.transcripts.fields import as_list, as_map, as_text, dig, first_of, non_null
from rubric.transcripts.formats.base import FileContext
from rubric.transcripts.formats.cli_logs import unread_entry
from rubric.transcripts.layout import HARMLESS, READ, Fields, Layout
from rubric.transcripts.messages.token_usage import total_token_counts
from rubric.transcripts.usage import usage_meta

_REFUSED_CALL_CODES = ("MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL")


def field(source: Json, key: str) -> Json:
    """Return the value of a snake-case key in either spelling."""
    return first_of(as_map(source), key, camel_case(key))


def adk_fields(read: str = "", harmless: str = "", **nested: Layout) -> Fields:
    """Declare snake-case keys in both spellings."""
    layouts = dict.fromkeys(harmless.split(), HARMLESS) | dict.fromkeys(read.split(), READ) | nested
    return Fields(nested=layouts | {camel_case(key): layout for key, layout in layouts.items()})


CONTENT = Fields(read="parts", harmless="role")
EVENT = adk_fields(
    read="timestamp partial error_code error_message usage_metadata model_version output grounding_metadata",
    harmless="id invocation_id session_id author branch actions node_info isolation_scope"
    " long_running_tool_ids turn_complete turn_complete_reason finish_reason interrupted interaction_status"
    " interaction_id environment_id avg_logprobs logprobs_result cache_metadata cache_creation_token_count"
    " citation_metadata live_session_id live_session_resumption_update go_away"
    " voice_activity",
    content=CONTENT,
    custom_metadata=Fields(harmless="__llm_request_key__"),
    input_transcription=Fields(read="text", rest=HARMLESS),
    output_transcription=Fields(read="text", rest=HARMLESS),
)


def is_event(value: Json) -> bool:
    return "author" in as_map(value) and field(value, "invocation_id") is not None


def session_fields(events: list[Json], context: FileContext) -> NativeRow:
    """Return what a session's events record: the messages, the model, the usage and how it ended."""
    whole = [event for event in events if isinstance(event, dict) and not event.get("partial")]
    tokens = total_token_counts(field(event, "usage_metadata") for event in whole)
    duration = seconds_spanned(event.get("timestamp") for event in whole)
    return {
        "model": next(filter(None, (field(event, "model_version") for event in whole)), None),
        "meta": usage_meta(*tokens, duration=duration),
        **_stop_fields(whole),
        "messages": list(event_messages(events, context)),
        "unrecorded": ["user", "system"],
    }


def _stop_fields(events: list[JsonObject]) -> NativeRow:
    """An error ends the run only if the agent says and does nothing after it."""
    for event in reversed(events):
        code, text, parts = field(event, "error_code"), field(event, "error_message"), _parts(event)
        if code == "MAX_TOKENS":
            return {"stop_reason": "length"}
        if (code or text) and code != "STOP":
            return {"stop_reason": "error", "error": ": ".join(map(as_text, filter(None, (code, text))))}
        if parts and event.get("author") != "user":
            return {"stop_reason": "finished" if dig(parts[-1], "text") else None}
    return {}


def event_messages(events: list[Json], context: FileContext) -> Iterator[Json]:
    """Yield the messages of all agents. After a transfer, it is the sub-agent that speaks to the user."""
    for event in _without_repeated_chunks(events, context):
        if not isinstance(event, dict) or "author" not in event:
            yield unread_entry(dig(event, "type") or "event", event)
            continue
        context.account(EVENT, event, "events[*]")
        time = non_null(time=event.get("timestamp"))
        if heard := dig(field(event, "input_transcription"), "text"):
            yield {"role": "user", "content": heard, **time}
        grounding = non_null(grounding_metadata=field(event, "grounding_metadata") or None)
        if (parts := _parts(event)) or grounding:
            is_from_user = event["author"] == "user" or dig(event, "content", "role") == "user"
            yield {"role": "user" if is_from_user else "model", "parts": parts, **grounding, **time}
        if spoken := dig(field(event, "output_transcription"), "text"):
            yield {"role": "assistant", "content": spoken, **time}
        if event.get("output") is not None:  # what one node of a workflow hands to the next
            yield {"role": "assistant", "content": None, "aside": [event["output"]]}
        if field(event, "error_code") in _REFUSED_CALL_CODES:
            yield {"role": "assistant", "content": None, "unread": [{"type": UNRECORDED_CALLS}]}


def _without_repeated_chunks(events: list[Json], context: FileContext) -> Iterator[Json]:
    """Drop the partial events that a whole one repeats. Those of a stream that was cut are joined."""
    chunks: dict[str, list[JsonObject]] = {}
    for event in events:
        author = as_text(dig(event, "author"))
        if dig(event, "partial"):
            chunks.setdefault(author, []).append(event)
            continue
        if author == "user":
            yield from (_joined(pending) for pending in chunks.values())
            chunks.clear()
        elif _parts(event) or field(event, "output_transcription"):
            pending = chunks.pop(author, [])
            context.account(HARMLESS, pending)
            if (text := _reply_text(pending)) and not _reply_text([event]):
                yield {**pending[0], "content": {"parts": [{"text": text}]}}
        yield event
    yield from (_joined(pending) for pending in chunks.values())


def _joined(chunks: list[JsonObject]) -> JsonObject:
    others = [part for chunk in chunks for part in _parts(chunk) if not _is_reply(part)]
    return {**chunks[0], "content": {"parts": [{"text": _reply_text(chunks)}, *others]}}


def _reply_text(events: list[Json]) -> str:
    return "".join(part["text"] for event in events for part in _parts(event) if _is_reply(part))


def _is_reply(part: Json) -> bool:
    return isinstance(dig(part, "text"), str) and not part.get("thought")


def _parts(event: Json) -> list[Json]:
    return as_list(dig(event, "content", "parts"))
