"""Reads the messages of a Gemini CLI session or saved chat."""

import re
from collections.abc import Iterator
from typing import cast

from rubric.model.message import NOT_RECORDED, Message
from rubric.model.native_row import NativeRow
from rubric.support.jsontext import Json, JsonObject
from rubric.transcripts.durations import seconds_spanned
from rubric.transcripts.fields import as_id, as_list, as_map, as_text, as_whole_number, dig, first_of
from rubric.transcripts.formats.base import FileContext, as_sub_agent_message
from rubric.transcripts.formats.cli_logs import log_entry, unread_entry
from rubric.transcripts.formats.companions import companion_rows, once_per_folder, siblings_ending_in
from rubric.transcripts.formats.gemini_cli.records import MESSAGE, merged_messages
from rubric.transcripts.formats.native import with_native_keys
from rubric.transcripts.layout import HARMLESS, Fields
from rubric.transcripts.messages.constructors import missing_calls_placeholder, native_call, native_result
from rubric.transcripts.messages.normaliser import read_message
from rubric.transcripts.turns import join_responses
from rubric.transcripts.usage import usage_meta

CONTEXT_OPENINGS = ("<session_context>", "This is the Gemini CLI.")
SUB_AGENT_TOOLS = ("invoke_agent", "delegate_to_agent", "codebase_investigator", "generalist", "cli_help")

# What the program writes in the name of the user, and of the model.
_INJECTED = (*CONTEXT_OPENINGS, "<hook_context>", "<state_snapshot>", "<scratchpad>", "[Function Response: ")
_INJECTED_ADVICE = ("System: Please continue.", "System: Potential loop detected.", "[System: ")
_ACKNOWLEDGEMENTS = ("Got it. Thanks for the context!", "Got it. Thanks for the additional context!")
# A command that fails is still a call that succeeds. The lines that end its result tell them apart.
_COMMAND_FAILED = re.compile(
    r"\n(?:Exit Code: -?[1-9]\d*|Signal: (?!\(none\)|0\n)\w+)"
    r"(?:\n(?:Signal|Background PIDs|Process Group PGID): [^\n]*){0,3}(?:\n</untrusted_context>)?\s*\Z"
    r"|\A(?:<untrusted_context>\n)?Command was (?:automatically )?cancelled"
)
_SAVED_CHAT = Fields(read="clientHistory", harmless="authType commitHash messageId")


def command_failed(text: str) -> bool:
    """Return whether the result of `run_shell_command` says that the command failed."""
    return _COMMAND_FAILED.search(text) is not None


def read_session(records: list[JsonObject], context: FileContext) -> NativeRow:
    header = next((record for record in records if "sessionId" in record), {})
    messages = merged_messages(records, context)
    turns = [message for message in messages if message.get("type") == "gemini"]
    tokens = [counts for turn in turns if (counts := as_map(turn.get("tokens")))]

    def total(*keys: str) -> int | None:
        return sum(as_whole_number(each.get(key)) or 0 for each in tokens for key in keys) if tokens else None

    session = as_id(header.get("sessionId"))
    native = list(_SessionReader(session, context, set()).messages(messages))
    duration = seconds_spanned(message.get("timestamp") for message in messages)
    row: NativeRow = {
        "id": session,
        "model": next((turn["model"] for turn in turns if turn.get("model")), None),
        "meta": usage_meta(total("input", "tool"), total("output", "thoughts"), duration=duration),
        **_stop_fields(messages, native),
        "messages": native,
        "unrecorded": ["system"],
    }
    kept = with_native_keys({key: value for key, value in header.items() if key != "messages"})
    return cast(NativeRow, {**row, **kept, "meta": as_map(row["meta"]) | as_map(kept.get("meta"))})


def read_saved_chat(turns: list[Json], saved: JsonObject, context: FileContext) -> NativeRow:
    # Beside `clientHistory`, `history` is what the screen showed of it.
    context.account(_SAVED_CHAT | Fields(nested={"history": HARMLESS}), saved)
    messages = [_as_session_message(turn, context) for turn in turns]
    return {
        "messages": list(_SessionReader(None, context, set()).messages(messages)),
        "unrecorded": ["system"],
    }


def _as_session_message(turn: Json, context: FileContext) -> JsonObject:
    match turn:
        case {"role": "user" | "model" as role}:
            context.account(Fields(read="role parts"), turn, "history[*]")
            return {
                "type": "user" if role == "user" else "gemini",
                "content": turn.get("parts"),
                "model": role,
            }
    return as_map(turn) or {"content": turn}


def _stop_fields(messages: list[JsonObject], native: list[Message]) -> NativeRow:
    for message in reversed(messages):
        text = as_text(message.get("content"))
        if message.get("type") == "error" and text.startswith("[API Error"):
            return {"stop_reason": "error", "error": text}
        if message.get("type") == "gemini":
            break
    ends_with_reply = native and native[-1]["role"] == "assistant" and native[-1]["content"]
    return {"stop_reason": "finished" if ends_with_reply else None}


def is_read_with_its_parent(header: JsonObject, context: FileContext) -> bool:
    """Return whether this is a sub-agent's file, `PARENT/ID.jsonl`, that a session of the same dump names."""
    agent = as_id(header.get("sessionId"))
    if header.get("kind") != "subagent" or not context.folder or context.stem != agent:
        return False
    ending = context.folder.split("/")[-2][:8] + ".jsonl"
    return agent in once_per_folder(context, _agents_named_above, ending, up=1)


def _agents_named_above(context: FileContext, ending: str) -> set[str]:
    parents = siblings_ending_in(context, ending, up=1)
    records = (as_map(row.value) for path in parents for row in companion_rows(context, path, up=1))
    agents = (dig(call, "agentId") for record in records for call in as_list(record.get("toolCalls")))
    return {agent for agent in agents if isinstance(agent, str)}


class _SessionReader:
    """Converts messages. The history repeats each call and result among a message's parts."""

    def __init__(self, session: str | None, context: FileContext, agents_seen: set[str]) -> None:
        self._session, self._context, self._agents_seen = session, context, agents_seen
        self._called: set[str] = set()
        self._answered: set[str] = set()
        self._said: set[str] = set(_ACKNOWLEDGEMENTS)

    def messages(self, messages: list[JsonObject]) -> Iterator[Message]:
        calls = (call for message in messages for call in as_list(message.get("toolCalls")))
        self._called.update(text for call in calls if (text := as_id(dig(call, "id"))))
        for message in messages:
            kind = as_text(message.get("type"))
            if kind not in MESSAGE.layouts:
                yield unread_entry(kind, message)
                continue
            self._context.account(MESSAGE, message, "messages[*]")
            if kind in ("user", "gemini"):
                natives = self._user_turn(message) if kind == "user" else self._model_turn(message)
                for native in join_responses((kind, each) for each in natives):
                    yield {"time": message["timestamp"], **native} if message.get("timestamp") else native

    def _read(self, role: str, parts: list[Json], **more: Json) -> list[Message]:
        if not (parts or any(more.values())):
            return []
        return read_message({"role": role, "content": parts, **more}, self._context.read_warnings)

    def _user_turn(self, message: JsonObject) -> Iterator[Message]:
        parts: dict[str, list[Json]] = {"system": [], "user": []}
        for part in as_list(message.get("content")):
            if (response := dig(part, "functionResponse")) is None:
                is_injected = _text(part).lstrip().startswith((*_INJECTED, *_INJECTED_ADVICE))
                parts["system" if is_injected else "user"].append(part)
            elif as_text(response.get("id")) in self._answered:
                self._context.account(HARMLESS, part)
            else:
                yield self._result(response.get("id"), response.get("name"), response, None)
        for role, own in parts.items():
            yield from self._read(role, own)

    def _model_turn(self, message: JsonObject) -> Iterator[Message]:
        calls = as_list(message.get("toolCalls"))
        parts = []
        for part in as_list(message.get("content")):
            if self._is_copy(part, message, has_calls=bool(calls)):
                self._context.account(HARMLESS, part)
            else:
                parts.append(part)
        self._said.add("".join(map(_text, parts)))
        self._said.update(map(_text, parts))
        self._called.update(text for part in parts if (text := as_id(dig(part, "functionCall", "id"))))
        yield from self._read("assistant", parts, reasoning=message.get("thoughts"))
        if any(dig(part, "functionCall", "name") in SUB_AGENT_TOOLS for part in parts):
            yield missing_calls_placeholder("the calls of a sub-agent")
        for call in calls:
            yield from self._call(call)

    def _is_copy(self, part: Json, message: JsonObject, has_calls: bool) -> bool:
        if (call := dig(part, "functionCall")) is not None:
            return as_text(call["id"]) in self._called if call.get("id") else has_calls
        # After it compresses the history, the program records the turns that it kept again, with no model.
        is_rewritten = not message.get("model") and isinstance(message.get("content"), list)
        return (text := _text(part)) in _ACKNOWLEDGEMENTS or (
            is_rewritten and bool(text) and text in self._said
        )

    def _call(self, call: Json) -> Iterator[Message]:
        name = dig(call, "name")
        if not isinstance(name, str) or not name:
            yield unread_entry("tool_call", call)
            return
        call_id, status = call.get("id"), call.get("status")
        yield {
            "role": "assistant",
            "content": None,
            "tool_calls": [native_call(call_id, name, call.get("args"))],
        }
        if call.get("agentId") or (name in SUB_AGENT_TOOLS and status != "error"):
            yield from self._sub_agent(as_id(call.get("agentId")))
        if status in ("success", "error", "cancelled") or call.get("result"):
            yield self._result(call_id, name, self._response_in(call), status and status != "success")

    def _response_in(self, call: JsonObject) -> JsonObject:
        """Return a call's own response. Beside it may be media, and the responses to other calls."""
        parts = as_list(call.get("result"))
        responses = [as_map(response) for part in parts if (response := dig(part, "functionResponse"))]
        own = next((each for each in responses if each.get("id") in (call.get("id"), None)), None)
        self._context.account(HARMLESS, [part for part in parts if dig(part, "functionResponse") is not own])
        texts = list(filter(None, map(_text, parts)))
        if texts:
            return {"response": {"output": "\n".join([_response_text(own), *texts] if own else texts)}}
        return own or {}

    def _result(self, call_id: Json, name: Json, response: JsonObject, failed: bool | None) -> Message:
        if call_id:
            self._answered.add(as_text(call_id))
        self._context.account(Fields(read="response", rest=HARMLESS), response)
        if "response" not in response:
            return native_result(call_id, name, NOT_RECORDED, NOT_RECORDED if failed is None else failed)
        text = _response_text(response)
        if dig(response, "response", "error") or (name == "run_shell_command" and command_failed(text)):
            failed = True
        return native_result(call_id, name, text, failed)

    def _sub_agent(self, agent: str | None) -> Iterator[Message]:
        if agent in self._agents_seen:
            return
        rows = companion_rows(self._context, f"{self._session}/{agent}.jsonl") if agent else []
        if not (agent and rows):
            yield missing_calls_placeholder(f"the session of the sub-agent {agent or ''}".strip())
            return
        self._agents_seen.add(agent)
        messages = merged_messages(list(map(log_entry, rows)), self._context)
        for message in _SessionReader(self._session, self._context, self._agents_seen).messages(messages):
            if message["role"] in ("assistant", "tool"):
                yield as_sub_agent_message(message)


def _response_text(response: JsonObject) -> str:
    body = response.get("response")
    only = first_of(body, "output", "error") if isinstance(body, dict) and len(body) == 1 else None
    return as_text(body if only is None else only)


def _text(part: Json) -> str:
    return part if isinstance(part, str) else as_text(dig(part, "text"))
