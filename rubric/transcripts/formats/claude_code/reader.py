"""Reads Claude Code session logs and `--output-format stream-json` output. A session is an episode."""

from collections.abc import Iterator
from typing import TypedDict

from rubric.inputs.values import InputRow
from rubric.model.message import UNRECORDED_CALLS, UNRECORDED_TEXT, Message
from rubric.model.native_row import NativeRow
from rubric.support.jsontext import Json, JsonObject
from rubric.transcripts.durations import seconds_spanned
from rubric.transcripts.fields import as_id, as_map, as_text, dig, first_of, non_null
from rubric.transcripts.formats.base import FileContext, Format, as_sub_agent_message
from rubric.transcripts.formats.claude_code.layout import account_for
from rubric.transcripts.formats.claude_code.sub_agents import (
    MESSAGE_TYPES,
    SubAgents,
    entry_of,
    is_read_with_its_session,
    is_sub_agent_entry,
    tool_report,
)
from rubric.transcripts.formats.cli_logs import without_start_up_text
from rubric.transcripts.formats.companions import companion_file_error
from rubric.transcripts.formats.providers.reader import stop_reason
from rubric.transcripts.layout import READ
from rubric.transcripts.messages.normaliser import read_message
from rubric.transcripts.messages.token_usage import total_token_counts
from rubric.transcripts.turns import join_responses
from rubric.transcripts.usage import usage_meta

_STOP_REASONS = {"success": "finished", "error_max_turns": "step_cap"}


class _Session(TypedDict):
    id: str | None
    entries: list[JsonObject]


def _recognises(row: JsonObject) -> bool:
    if "parentUuid" in row:
        return "type" in row
    is_notice = row.get("type") == "system" and "subtype" in row and "content" in row
    is_message = row.get("type") in MESSAGE_TYPES and isinstance(row.get("message"), dict)
    return (is_message or is_notice or _starts_or_ends_a_run(row)) and (
        "sessionId" in row or "session_id" in row
    )


def _starts_or_ends_a_run(entry: JsonObject) -> bool:
    if entry.get("type") == "result":
        return "subtype" in entry and "is_error" in entry
    return entry.get("type") == "system" and entry.get("subtype") == "init"


def _gather(rows: Iterator[InputRow], context: FileContext) -> Iterator[InputRow]:
    sessions: dict[str | None, InputRow] = {}
    session = None
    for row in without_start_up_text(rows, context.read_warnings):
        session = as_id(first_of(as_map(row.value), "sessionId", "session_id")) or session
        entries = sessions.setdefault(session, InputRow(row.line, _Session(id=session, entries=[]))).value[
            "entries"
        ]
        entries.append(entry_of(row))
    if None in sessions and len(sessions) > 1:
        early = sessions.pop(None).value["entries"]
        next(iter(sessions.values())).value["entries"][:0] = early
    for row in sessions.values():
        message_entries = [entry for entry in row.value["entries"] if entry.get("type") in MESSAGE_TYPES]
        agent = (
            as_id(message_entries[0].get("agentId"))
            if message_entries and is_sub_agent_entry(message_entries[0])
            else None
        )
        if agent and is_read_with_its_session(agent, row.value["id"], context):
            raise companion_file_error()
        if message_entries or any(map(_starts_or_ends_a_run, row.value["entries"])):
            yield row


def _convert(session: _Session, context: FileContext) -> NativeRow:
    sub_agents = SubAgents(session["id"], context)
    entries = sub_agents.joined(session["entries"])
    for log in (session["entries"], *sub_agents.logs.values()):
        account_for(log, context)
    entries = list(
        {entry.get("uuid") or id(entry): _queued_user_entry(entry) or entry for entry in entries}.values()
    )
    message_entries = [entry for entry in session["entries"] if entry.get("type") in MESSAGE_TYPES]
    # A sub-agent's own log file holds only the sub-agent's entries.
    is_sub_agent_log = all(map(is_sub_agent_entry, message_entries))
    main_agent = [entry for entry in message_entries if is_sub_agent_log or not is_sub_agent_entry(entry)]
    results = [entry for entry in session["entries"] if entry.get("type") == "result"]
    result_entry = results[-1] if results else {}
    if not message_entries:
        return _without_messages(session["id"], result_entry)
    models = (dig(entry, "message", "model") for entry in main_agent)
    agent_id = message_entries[0].get("agentId") if is_sub_agent_log else None
    return {
        "id": f"{session['id']}/{agent_id}" if agent_id else session["id"],
        "model": next((model for model in models if model and model != "<synthetic>"), None),
        "meta": non_null(version=message_entries[0].get("version")) | _usage(entries, results),
        **_stop_fields(main_agent[-1], result_entry),
        "messages": [
            *join_responses(_messages(entries, set(map(id, main_agent)), context)),
            *_cut_response(entries),
        ],
    }


def _without_messages(session: str | None, result_entry: JsonObject) -> NativeRow:
    """Convert `--output-format json`, which has only the last reply, or a run that died at its start."""
    if not result_entry:
        return {"id": session, "error": "the log ends before its first message"}
    reply = None if result_entry.get("is_error") else first_of(result_entry, "structured_output", "result")
    return {
        "id": session,
        "meta": _usage([], [result_entry]),
        **_stop_fields({"type": "result", "message": {}}, result_entry),
        "messages": [
            # The earlier replies and the calls.
            {"role": "assistant", "unread": [{"type": UNRECORDED_CALLS}, {"type": UNRECORDED_TEXT}]},
            {"role": "assistant", "content": as_text(reply)},
        ],
        "unrecorded": ["calls", "user", "system"],
    }


def _usage(entries: list[JsonObject], results: list[JsonObject]) -> JsonObject:
    """Return the running totals of the last `result` entry, or else add up the responses, sub-agents' too."""
    last = results[-1] if results else {}
    # Each entry of a response repeats its usage, and the last has the final count.
    responses = {
        dig(entry, "message", "id") or id(entry): entry
        for entry in entries
        if entry.get("type") == "assistant"
    }.values()
    usages = (
        list(as_map(last.get("modelUsage")).values())
        or [entry["usage"] for entry in results if entry.get("usage")]
        or [dig(entry, "message", "usage") for entry in responses]
    )
    cost = first_of(last, "total_cost_usd", "cost_usd")
    cost = _total([entry.get("costUSD") for entry in responses]) if cost is None else cost
    milliseconds = _total([entry.get("duration_ms") for entry in results])
    times = (entry.get("timestamp") for entry in entries if entry.get("type") in MESSAGE_TYPES)
    duration = seconds_spanned(times) if milliseconds is None else milliseconds / 1000
    return usage_meta(*total_token_counts(usages), cost, duration)


def _total(values: list[Json]) -> float | None:
    numbers = [value for value in values if isinstance(value, int | float)]
    return sum(numbers) if numbers else None


def _cut_response(entries: list[JsonObject]) -> list[Message]:
    """Return a placeholder if the log ends in the pieces of a response that never came whole."""
    for entry in reversed(entries):
        if entry.get("type") == "assistant":
            break
        if entry.get("type") == "stream_event" and dig(entry, "event", "type") == "content_block_start":
            return [{"role": "assistant", "unread": [{"type": "stream_event", "content": entry["event"]}]}]
    return []


def _queued_user_entry(entry: JsonObject) -> JsonObject | None:
    """Return a user entry for what was typed while the agent worked, which is logged as an attachment."""
    attachment = as_map(entry.get("attachment"))
    if attachment.get("type") != "queued_command" or attachment.get("commandMode", "prompt") != "prompt":
        return None
    return {**entry, "type": "user", "message": {"content": attachment.get("prompt")}}


def _messages(
    entries: list[JsonObject], main_agent: set[int], context: FileContext
) -> Iterator[tuple[str | None, Message]]:
    """Yield each message after its response's id. Each block is a separate entry, so texts are joined."""
    joined: list[tuple[JsonObject, list[Json]]] = []
    for entry in entries:
        if entry.get("type") not in MESSAGE_TYPES:
            continue
        content = entry["message"].get("content")
        blocks = content if isinstance(content, list) else [content]
        if tool_report(entry).get("interrupted") is True:
            blocks = [
                each | {"is_error": True} if dig(each, "type") == "tool_result" else each for each in blocks
            ]
        same_response = (
            joined
            and entry["message"].get("id")
            and joined[-1][0]["message"].get("id") == entry["message"]["id"]
        )
        if same_response and _is_text(blocks) and _is_text(joined[-1][1]):
            joined[-1][1].extend(blocks)
        else:
            joined.append((entry, list(blocks)))
    for entry, blocks in joined:
        message = {"role": _role(entry), "content": blocks, "time": entry.get("timestamp")}
        if "content" not in entry["message"]:
            message = {**entry["message"], "role": _role(entry), "time": entry.get("timestamp")}
        messages = read_message({**message, "unread": entry["message"].get("unread")}, context.read_warnings)
        by_harness = entry["message"].get("model") == "<synthetic>" or entry.get("isApiErrorMessage")
        is_aside = by_harness or (is_sub_agent_entry(entry) and id(entry) not in main_agent)
        response = as_id(entry["message"].get("id") or entry.get("requestId"))
        yield from ((response, as_sub_agent_message(each) if is_aside else each) for each in messages)


def _role(entry: JsonObject) -> str:
    """Return an entry's role. Reminders and summaries are logged as the user's, but are system text."""
    by_program = entry.get("isMeta") or entry.get("isCompactSummary") or entry.get("isSynthetic")
    return "system" if by_program and entry["type"] == "user" else str(entry["type"])


def _is_text(blocks: list[Json]) -> bool:
    return all(dig(block, "type") == "text" for block in blocks)


def _stop_fields(last: JsonObject, result_entry: JsonObject) -> NativeRow:
    """Return the stop reason and the error, from the last message and the `result` entry."""
    subtype = result_entry.get("subtype")
    if result_entry.get("is_error") and subtype != "error_max_turns":
        return {"stop_reason": "error", "error": first_of(result_entry, "result", "errors", "subtype")}
    if subtype:
        return {"stop_reason": _STOP_REASONS.get(subtype, subtype)}
    content = last["message"].get("content")
    if last.get("isApiErrorMessage"):
        text = dig(content[0], "text") if isinstance(content, list) and content else content
        return {"stop_reason": "error", "error": text or "API error"}
    # Some versions log a response before its stop reason is known.
    ends_with_reply = (
        last["type"] == "assistant" and isinstance(content, list) and content and _is_text(content[-1:])
    )
    return {
        "stop_reason": stop_reason(last["message"].get("stop_reason"))
        or ("finished" if ends_with_reply else None)
    }


FORMAT = Format("claude-code", _recognises, _convert, gather=_gather, layout=READ)
