"""Reads the rollout files of Codex CLI, and the output of `codex exec --json`. A thread is an episode."""

import re
from collections.abc import Iterator
from typing import TypedDict

from rubric.inputs.values import InputRow
from rubric.model.message import Message
from rubric.model.native_row import NativeRow
from rubric.support.jsontext import JsonObject
from rubric.transcripts.durations import seconds_spanned
from rubric.transcripts.fields import as_id, as_map, dig, first_of, non_null
from rubric.transcripts.formats.base import SHAPE_ERRORS, FileContext, Format, as_sub_agent_message
from rubric.transcripts.formats.cli_logs import log_entry, without_start_up_text
from rubric.transcripts.formats.codex.events import THREAD_STARTS, read_event, read_thread_event
from rubric.transcripts.formats.codex.items import read_response_item
from rubric.transcripts.formats.codex.layout import ENTRY, SESSION, SETTINGS_ENTRIES
from rubric.transcripts.formats.codex.scripts import script_messages
from rubric.transcripts.formats.codex.thread import CodexCall, Thread
from rubric.transcripts.formats.companions import (
    companion_file_error,
    companion_rows,
    once_per_folder,
    siblings_ending_in,
)
from rubric.transcripts.layout import READ
from rubric.transcripts.messages.constructors import missing_calls_placeholder
from rubric.transcripts.messages.token_usage import total_token_counts
from rubric.transcripts.read_warnings import ReadWarnings
from rubric.transcripts.turns import join_responses
from rubric.transcripts.usage import usage_meta

_ROLLOUT_TYPES = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")
_ITEM_EVENTS = ("item.started", "item.updated", "item.completed")
_THREAD_EVENTS = (*_ITEM_EVENTS, *THREAD_STARTS, "turn.started", "turn.completed", "turn.failed", "error")
_UUID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}")


class _Log(TypedDict):
    entries: list[JsonObject]


def _recognises(row: JsonObject) -> bool:
    kind = row.get("type")
    if kind in _ROLLOUT_TYPES or kind in _ITEM_EVENTS:
        return isinstance(first_of(row, "payload", "item"), dict)
    if kind in THREAD_STARTS:
        return "thread_id" in row or "session_id" in row
    return bool(
        _is_early_header(row)
        or _is_settings_line(row)
        or _is_document(row)
        or row.get("record_type") == "state"
        or (row.keys() == {"id", "msg"} and dig(row, "msg", "type"))
    )


def _is_early_header(row: JsonObject) -> bool:
    is_header = {"id", "timestamp"} <= row.keys() <= {"id", "timestamp", "instructions", "git", "cwd"}
    return is_header and ("instructions" in row or _UUID.fullmatch(str(row["id"])) is not None)


def _is_settings_line(row: JsonObject) -> bool:
    return row.keys() >= {"workdir", "provider", "model", "approval", "sandbox"}


def _is_document(row: JsonObject) -> bool:
    """Return whether the row is a whole rollout, as the first releases saved it."""
    return row.keys() == {"session", "items"} and "instructions" in as_map(row["session"])


def _header(entry: JsonObject) -> JsonObject | None:
    """Return what an entry that starts a thread says about it, or None for any other entry."""
    if entry.get("type") == "session_meta":
        return as_map(entry.get("payload"))
    if entry.get("type") in THREAD_STARTS:
        return {"id": first_of(entry, "thread_id", "session_id")}
    return entry if _is_early_header(entry) or _is_settings_line(entry) else None


def _entries(row: InputRow) -> list[JsonObject]:
    entry = log_entry(row)
    if not (_is_document(entry) and isinstance(entry["items"], list)):
        return [entry]
    items = (log_entry(InputRow(row.line, item)) for item in entry["items"])
    return [{"type": "session_meta", "payload": entry["session"]}, *items]


def _gather(rows: Iterator[InputRow], context: FileContext) -> Iterator[InputRow]:
    """Start an episode at each header, unless it resumes the thread or is inherited by a fork."""
    log: InputRow | None = None
    lineage: set[str | None] = set()
    for row in without_start_up_text(rows, context.read_warnings):
        for entry in _entries(row):
            if (header := _header(entry)) is not None:
                thread_id = as_id(header.get("id"))
                if log and lineage and (thread_id is None or thread_id not in lineage):
                    yield log
                    log, lineage = None, set()
                if not lineage and row.line == 1 and _is_read_with_its_parent(header, context):
                    raise companion_file_error()
                lineage |= {thread_id, as_id(header.get("forked_from_id"))}
            log = log or InputRow(row.line, _Log(entries=[]))
            log.value["entries"].append(entry)
    if log:
        yield log


def _is_read_with_its_parent(header: JsonObject, context: FileContext) -> bool:
    parent = as_id(dig(header, "source", "subagent", "thread_spawn", "parent_thread_id"))
    if not parent or context.folder is None or not context.name.endswith(f"{header.get('id')}.jsonl"):
        return False
    return isinstance(own := header.get("id"), str) and own in once_per_folder(
        context, _sub_agents_of, parent
    )


def _sub_agents_of(context: FileContext, thread_id: str) -> set[str]:
    try:
        thread = _read_thread(_rollout_of(thread_id, context), FileContext(None, ReadWarnings()))
    except SHAPE_ERRORS:
        return set()
    return set(thread.sub_agents.values())


def _rollout_of(thread_id: str, context: FileContext) -> list[JsonObject]:
    path = next(iter(siblings_ending_in(context, f"{thread_id}.jsonl")), None)
    return [log_entry(row) for row in companion_rows(context, path)]


def _read_thread(entries: list[JsonObject], context: FileContext) -> Thread:
    # A sub-agent's file starts with a copy of its parent's history.
    start = dig(entries[0], "payload", "subagent_history_start_ordinal") if entries else None
    if type(start) is int:
        entries = entries[:1] + [entry for entry in entries[1:] if entry.get("ordinal", start) >= start]
    thread = Thread(entries, context)
    for index, entry in enumerate(entries):
        thread.index, thread.time = index, entry.get("timestamp")
        _read_entry(entry, thread)
    return thread


def _read_entry(entry: JsonObject, thread: Thread) -> None:
    kind, payload = entry.get("type"), as_map(entry.get("payload"))
    if payload:
        thread.account(ENTRY, entry, "")
    if kind in _THREAD_EVENTS:
        thread.settings = (_header(entry) or {}) | thread.settings
        read_thread_event(entry, thread)
    elif (header := _header(entry)) is not None:
        thread.account(SESSION, header)
        if not thread.settings:
            instructions = first_of(header, "base_instructions", "instructions")
            thread.say("system", as_map(instructions).get("text", instructions))
        thread.settings = header | thread.settings
    elif kind == "response_item":
        read_response_item(payload, thread)
    elif kind == "event_msg" or isinstance(entry.get("msg"), dict):
        read_event(payload or entry["msg"], thread)
    elif kind in SETTINGS_ENTRIES or entry.get("record_type") == "state":
        thread.skip(entry)
        if kind == "turn_context":
            thread.settings = (
                non_null(model=payload.get("model"), effort=payload.get("effort")) | thread.settings
            )
        elif kind == "compacted":
            thread.say("system", payload.get("message"))
    elif entry.keys() == {"prompt"}:
        thread.say("user", entry["prompt"])
    else:
        read_response_item(entry, thread)


def _messages(thread: Thread, seen: set[str], ancestors: list[Thread]) -> list[Message]:
    """Return a thread's messages, with the calls of each sub-agent after the call that started it."""
    keyed: list[tuple[int | None, Message]] = []
    for response, item in zip(thread.responses, thread.timeline, strict=True):
        if not isinstance(item, CodexCall):
            keyed.append((response, item))
        elif not any(item.id in each.model_call_ids for each in ancestors):
            keyed += ((response, each) for each in (*item.messages(), *script_messages(item, thread)))
            sub_agent = thread.sub_agents.get(item.id)
            if sub_agent or (item.name.endswith("spawn_agent") and item.failed is not True):
                keyed += ((None, each) for each in _sub_agent_messages(sub_agent, thread, seen, ancestors))
    return join_responses(keyed)


def _sub_agent_messages(
    thread_id: str | None, parent: Thread, seen: set[str], ancestors: list[Thread]
) -> Iterator[Message]:
    if thread_id in seen:
        return
    if not thread_id or not (entries := _rollout_of(thread_id, parent.context)):
        yield missing_calls_placeholder(f"the rollout of the sub-agent {thread_id or ''}".strip())
        return
    seen.add(thread_id)
    for message in _messages(_read_thread(entries, parent.context), seen, [*ancestors, parent]):
        if message["role"] in ("assistant", "tool"):
            yield as_sub_agent_message(message)


def _convert(log: _Log, context: FileContext) -> NativeRow:
    thread = _read_thread(log["entries"], context)
    settings, times = thread.settings, [entry.get("timestamp") for entry in log["entries"]]
    usage = usage_meta(*total_token_counts(thread.token_totals), duration=seconds_spanned(times))
    stop_reason = thread.stop_reason or ("finished" if thread.ends_with_reply() else None)
    row: NativeRow = {
        "id": settings.get("id"),
        "model": settings.get("model"),
        "meta": non_null(version=settings.get("cli_version"), effort=settings.get("effort")) | usage,
        "stop_reason": "error" if thread.error else stop_reason,
        "error": thread.error,
        "messages": list(_messages(thread, {str(settings.get("id"))}, [])),
    }
    if not thread.is_rollout:
        row["unrecorded"] = ["user", "system"]
    return row


FORMAT = Format("codex", _recognises, _convert, gather=_gather, aliases=("codex-cli",), layout=READ)
