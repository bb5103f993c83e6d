"""Reads what Gemini CLI prints with `--output-format stream-json` or `--output-format json`."""

import re
from collections.abc import Iterator
from itertools import groupby

from rubric.model.message import NOT_RECORDED, Message
from rubric.model.native_row import NativeRow
from rubric.support.jsontext import JsonObject
from rubric.transcripts.fields import as_map, as_text, as_whole_number, dig, first_of, non_null
from rubric.transcripts.formats.base import FileContext
from rubric.transcripts.formats.cli_logs import unread_entry
from rubric.transcripts.formats.gemini_cli.sessions import SUB_AGENT_TOOLS
from rubric.transcripts.layout import Fields, Variants
from rubric.transcripts.messages.constructors import missing_calls_placeholder, native_call, native_result
from rubric.transcripts.turns import adjacent_keys, join_responses
from rubric.transcripts.usage import usage_meta

_ERROR = Fields(read="message", harmless="type code")
_STREAM = Variants(
    "type",
    {
        "init": Fields(read="session_id model"),
        "message": Fields(read="role content delta", place="agent"),
        "tool_use": Fields(read="tool_name tool_id parameters", place="agent"),
        "tool_result": Fields(read="tool_id status output", nested={"error": _ERROR}, place="environment"),
        "error": Fields(harmless="severity message"),
        "result": Fields(read="status", harmless="stats", nested={"error": _ERROR}),
    },
    common=Fields(read="timestamp"),
)
_OUTPUT = Fields(read="session_id response", harmless="stats warnings", nested={"error": _ERROR})
STREAM_TYPES = tuple(_STREAM.layouts)
# The stream has a command's exit code only if the command printed nothing.
_SILENT_FAILURE = re.compile(r"Command (exited with code: -?[1-9]\d*|terminated by signal: \w+)\Z")


def read_stream(events: list[JsonObject], context: FileContext) -> NativeRow:
    context.account(_STREAM, [event for event in events if event.get("type") in STREAM_TYPES])
    start = next((event for event in events if event.get("type") == "init"), {})
    results = [event for event in events if event.get("type") == "result"]
    messages = join_responses(adjacent_keys(_stream_messages(events)))

    def total(key: str) -> int | None:
        counts = [as_whole_number(dig(result, "stats", key)) for result in results]
        return sum(filter(None, counts)) if any(count is not None for count in counts) else None

    # A sub-agent's calls are counted, and not printed.
    names = [event.get("tool_name") for event in events if event.get("type") == "tool_use"]
    if (total("tool_calls") or 0) > len(names) or any(name in SUB_AGENT_TOOLS for name in names):
        messages.append(missing_calls_placeholder("the calls of a sub-agent"))
    milliseconds = total("duration_ms")
    return {
        "id": start.get("session_id"),
        "model": start.get("model"),
        "meta": usage_meta(
            total("input_tokens"), total("output_tokens"), duration=milliseconds and milliseconds / 1000
        ),
        **_stop_fields(events),
        "messages": messages,
        "unrecorded": ["system"],
    }


def _stream_messages(events: list[JsonObject]) -> Iterator[Message]:
    for is_text, group in groupby(events, lambda event: event.get("delta") and event.get("role")):
        run = list(group)
        if is_text:
            run = [{**run[0], "content": "".join(as_text(event.get("content")) for event in run)}]
        for event in run:
            if message := _stream_message(event):
                yield {**message, "time": event.get("timestamp")}


def _stream_message(event: JsonObject) -> Message | None:
    match event:
        case {"type": "message", "role": role, "content": content}:
            return {"role": role, "content": content}
        case {"type": "tool_use", "tool_name": str(name)} if name:
            call = native_call(event.get("tool_id"), name, event.get("parameters"))
            return {"role": "assistant", "content": None, "tool_calls": [call]}
        case {"type": "tool_result"}:
            texts = [as_text(event.get("output")), as_text(dig(event, "error", "message"))]
            text = "\n".join(dict.fromkeys(filter(None, texts)))
            failed = event.get("status") != "success" or _SILENT_FAILURE.match(text) is not None
            return native_result(event.get("tool_id"), None, text or NOT_RECORDED, failed)
        case {"type": "init" | "error" | "result"}:
            return None
    return unread_entry(event.get("type"), event)


def _stop_fields(events: list[JsonObject]) -> NativeRow:
    last_start = max((at for at, event in enumerate(events) if event.get("type") == "init"), default=0)
    run = events[last_start:]
    result = next((event for event in run if event.get("type") == "result"), {})
    fatal = next((event for event in run if event.get("severity") == "error"), {})
    if result.get("status") == "success":
        return {"stop_reason": "finished"}
    if not (result or fatal):
        return {"stop_reason": "interrupted"}
    return _failure(as_map(result.get("error")) or fatal)


def _failure(error: JsonObject) -> NativeRow:
    if error.get("type") == "FatalTurnLimitedError":
        return {"stop_reason": "step_cap"}
    return {"stop_reason": "error", "error": first_of(error, "message", "type")}


def read_json_output(output: JsonObject, other_rows: list[JsonObject], context: FileContext) -> NativeRow:
    """Read the one object that has the last reply, and only a count of the calls."""
    context.account(_OUTPUT, output)
    models = {
        name: as_map(dig(each, "tokens")) for name, each in as_map(dig(output, "stats", "models")).items()
    }

    def total(*keys: str) -> int | None:
        counts = (as_whole_number(tokens.get(key)) or 0 for tokens in models.values() for key in keys)
        return sum(counts) if models else None

    calls = dig(output, "stats", "tools", "totalCalls")
    messages = [unread_entry(row.get("type"), row) for row in other_rows]
    return {
        "id": output.get("session_id"),
        # A small model may route or summarise beside the agent's own.
        "model": max(models, key=lambda name: as_whole_number(models[name].get("total")) or 0, default=None),
        "meta": non_null(tool_calls=calls)
        | usage_meta(total("prompt", "tool"), total("candidates", "thoughts")),
        **(_failure(as_map(output["error"])) if output.get("error") else {"stop_reason": "finished"}),
        "messages": [*messages, {"role": "assistant", "content": output.get("response")}],
        "unrecorded": ["user", "system"] if calls == 0 else ["calls", "user", "system"],
    }
