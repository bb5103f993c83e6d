"""Turns native messages into the streams `calls`, `replies`, `user` and `system`."""

import re
from collections.abc import Mapping

from rubric.inputs import limits
from rubric.model.episode import Conversation, ConversationStream, Event, PlacedMessage
from rubric.model.message import (
    NOT_RECORDED,
    FunctionCall,
    Message,
    MessageRole,
    UnreadPart,
)
from rubric.model.unknown import Unknown
from rubric.support.display import one_line
from rubric.support.jsontext import Json, JsonObject, loads
from rubric.transcripts.accounting.unread_events import (
    UNKNOWN_CALL_FIELDS,
    add_possible_events,
    add_unknown_events,
    drop_repeats,
)
from rubric.transcripts.clock import Clock
from rubric.transcripts.failures import FailureRule
from rubric.transcripts.fields import UNREADABLE_CONTENT, as_text
from rubric.transcripts.messages.markup import has_markup, open_think_tag
from rubric.transcripts.messages.written_calls import has_written_calls
from rubric.transcripts.pending_calls import PendingCalls
from rubric.transcripts.read_warnings import ReadWarnings
from rubric.transcripts.shell_commands import COMMAND_KEYS, is_shell_tool, shell_command

_PLAIN_KEYS = {"role", "content", "tool_calls", "tool_call_id", "name", "time", "is_error", "same_turn"}

_STREAM_BY_ROLE: dict[MessageRole, ConversationStream] = {
    "assistant": "replies",
    "user": "user",
    "system": "system",
}
_ENCODED_OBJECT = re.compile(r'\s*"?\s*\{(\s|\\[nrt])*(\\*"|\})')
_NO_RESULT = Unknown(UNREADABLE_CONTENT, "the result of a call is not in the dump")
_NO_OUTCOME = Unknown(UNREADABLE_CONTENT, "the dump does not say whether a call failed")
_NO_TURN = Unknown("no_turn", "the dump does not say which calls were sent together")


class NeedsNormalisingError(Exception):
    """The messages are not plain OpenAI chat messages, and have to be normalised first."""


def read_conversation(
    messages: list[Message],
    clock: Clock,
    failures: FailureRule,
    read_warnings: ReadWarnings,
    normalised: bool,
) -> tuple[Conversation, list[PlacedMessage]]:
    """Return a conversation's events and `Episode.placed_messages`. This is the hottest loop in reading.

    Most dumps hold plain OpenAI messages, so it is first tried on messages that are not `normalised`. It
    then raises `NeedsNormalisingError`, `KeyError` or `TypeError` at anything else.
    """
    calls: list[Event] = []
    streams: Conversation = {"calls": calls, "replies": [], "user": [], "system": []}
    pending = PendingCalls()
    answered: set[str | None] = set()
    warnings: list[str] = []
    possible: list[tuple[Event, UnreadPart]] = []
    placed: list[PlacedMessage] = []
    step = turns = 0
    turn: int | Unknown = 0
    agent_turn: int | Unknown = 0
    # The agent's latest message has calls, or says nothing, and no result or user message has followed it.
    is_open = False
    has_results: bool | None = None
    for message in messages:
        role, text, time = message["role"], message["content"], None
        if len(message) > 2:
            if not (normalised or _PLAIN_KEYS.issuperset(message) or _extra_keys_are_empty(message)):
                raise NeedsNormalisingError
            if "time" in message:
                time = _message_time(message["time"], clock, warnings)
        if type(text) is not str:
            if text is not None:
                raise NeedsNormalisingError
            text = ""
        if role == "tool":
            is_open = False
            call_id = message.get("tool_call_id")
            if call := pending.take(call_id, message.get("name")):
                failed = message.get("is_error")
                call["result"] = _NO_RESULT if text == NOT_RECORDED else text
                if failed is None:
                    call["ok"] = not failures.says_failed(text)
                elif type(failed) is bool:
                    call["ok"] = not failed
                elif normalised:
                    call["ok"] = _NO_OUTCOME
                else:
                    raise NeedsNormalisingError
                answered.add(call_id)
            elif call_id is not None and call_id in answered:
                warnings.append("a tool call has more than one result, and only the first is used")
            elif not normalised:
                raise NeedsNormalisingError
            else:
                calls.append(_missing_call_event(message, step, warnings))
            continue
        stream = _STREAM_BY_ROLE[role]
        has_text = bool(text) and not text.isspace()
        if stream == "replies":
            if is_open and has_results is None:
                has_results = any(each["role"] == "tool" for each in messages)
            # Where results are recorded, a response that came before the awaited one is the same response.
            same = message.get("same_turn", is_open and (has_results or not pending.by_step))
            if same is not True or agent_turn == 0:
                turns += 1
                agent_turn = _NO_TURN if same == NOT_RECORDED else turns
            turn, is_open = agent_turn, not has_text or (is_open and same is True)
        elif stream == "system":
            turn = 0
        else:
            turn = turns = turns + has_text
            is_open = False
        if normalised or (stream == "system" and step):
            placed.append(PlacedMessage(message, step, turn, time))
        if has_text:
            if (
                "<" in text
                and not normalised
                and (has_markup if stream == "replies" else open_think_tag)(text)
            ):
                raise NeedsNormalisingError
            step += stream != "system"
            fields: JsonObject = {"text": text, "step": 0 if stream == "system" else step}
            if time is not None:
                fields["time"] = time
            streams[stream].append(Event(stream, fields, None, turn))
        if len(message) == 2:
            continue
        if normalised and "unread" in message and stream == "replies":
            step = add_unknown_events(message["unread"], step, streams)
            possible += add_possible_events(message["unread"], streams, has_text)
        if (tool_calls := message.get("tool_calls")) is not None:
            if stream != "replies" or type(tool_calls) is not list:
                raise NeedsNormalisingError
            for tool_call in tool_calls:
                if "result" in tool_call or "output" in tool_call:
                    raise NeedsNormalisingError
                step += 1
                call = _call_fields(tool_call["function"], step, warnings)
                if time is not None:
                    call["time"] = time
                pending.add(tool_call.get("id"), call)
                calls.append(Event("calls", call, None, turn))
                is_open = True
    if not (normalised or calls) and streams["replies"] and has_written_calls(messages):
        raise NeedsNormalisingError
    if possible:
        drop_repeats(possible, streams, read_warnings)
    for warning in warnings:
        read_warnings.add(warning)
    return streams, placed


def _extra_keys_are_empty(message: Mapping[str, object]) -> bool:
    """Return whether every unknown key is empty. SDKs write all of their fields, used or not."""
    return all(message[key] in (None, [], {}) for key in message.keys() - _PLAIN_KEYS)


def _message_time(value: object, clock: Clock, warnings: list[str]) -> float | Unknown | None:
    time = clock.seconds(value, may_start=True)
    if isinstance(time, Unknown):
        warnings.append("a message has a time that cannot be read, so checks on its time are errors")
    return time


def _call_fields(function: FunctionCall, step: int, warnings: list[str]) -> JsonObject:
    name, raw = function["name"], function["arguments"]
    if type(name) is not str or type(raw) is not str or not name:
        raise NeedsNormalisingError
    try:
        args = loads(raw)
        if type(args) is not dict:
            args = _non_object_arguments(args)
        if len(raw) > 2 * limits.NESTING and limits.too_deep(args):
            raise ValueError
    except ValueError:
        return {"name": name, **_unreadable_arguments(name, raw, step, warnings), "ok": False, "step": step}
    fields = {"name": name, "args": args, "ok": False, "step": step}
    may_run_a_command = is_shell_tool(name) or (type(args) is dict and not COMMAND_KEYS.isdisjoint(args))
    if may_run_a_command and (command := shell_command(name, args)) is not None:
        fields["command"] = command
    return fields


def _unreadable_arguments(name: str, raw: str, step: int, warnings: list[str]) -> JsonObject:
    if not raw.strip():
        return {"args": {}}
    why = "are not in the dump" if raw == NOT_RECORDED else "are not valid JSON"
    warnings.append(f"a call's arguments {why}, so checks on them are errors")
    reason = f"the arguments of `{one_line(name, 60)}` at step {step} {why}"
    unknown = Unknown(UNREADABLE_CONTENT, reason)
    return {"args": unknown, "raw_args": raw, "command": unknown}


def _non_object_arguments(args: Json) -> Json:
    """Read null as no arguments, and decode an object that was encoded twice. Keep other values."""
    while isinstance(args, str) and _ENCODED_OBJECT.match(args):
        args = loads(args)
    return {} if args is None else args


def _missing_call_event(result: Message, step: int, warnings: list[str]) -> Event:
    """Return an unreadable event for a call that is missing from the dump, though its result is there."""
    warnings.append(
        "a tool result has no matching call, so checks that depend on the missing call are errors"
    )
    unknown = Unknown(
        UNREADABLE_CONTENT, f"a tool result after step {step} answers a call that is not in the dump"
    )
    name = as_text(result.get("name")) or unknown
    return Event(
        "calls", {**dict.fromkeys(UNKNOWN_CALL_FIELDS, unknown), "name": name, "step": step}, unknown
    )
