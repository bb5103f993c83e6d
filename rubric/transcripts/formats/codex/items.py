"""Reads the items of the model's history in a Codex rollout."""

import re

from rubric.model.message import HIDDEN_REASONING, NOT_RECORDED, ErrorFlag, MessageRole
from rubric.support.jsontext import Json, JsonObject, dumps
from rubric.transcripts.fields import as_id, as_list, as_map, as_text, decode_if_json, dig, first_of
from rubric.transcripts.formats.codex.layout import EXIT_ENVELOPE, ITEM_PASSTHROUGH, RESPONSE_ITEM
from rubric.transcripts.formats.codex.thread import CodexCall, Thread, texts_of
from rubric.transcripts.messages.calls import result_text
from rubric.transcripts.messages.constructors import native_result
from rubric.transcripts.messages.message_builder import MessageBuilder
from rubric.transcripts.messages.normaliser import read_message

SHELL_TOOLS = ("shell", "shell_command", "exec_command", "write_stdin", "local_shell", "container.exec")

# What the program writes in the user's name: an element such as `<environment_context>`, or a known opening.
_INJECTED = re.compile(
    r"\s*(<(skill|[a-z]+(?:_[a-z]+)+)[ >].*</\2>\s*\Z|# AGENTS\.md instructions"
    r"|Another language model started to solve this problem)",
    re.DOTALL,
)
# The lines between the start of a result and its `Output:` line.
_HEADER = re.compile(r"(?:[A-Z][^\n]{0,80}\n){1,6}?Output:(?:\n|\Z)")
_EXIT_CODE = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d{1,12})$", re.MULTILINE)
_RUNNING = re.compile(r"^Process running with session ID (\d+)$", re.MULTILINE)
# A rollout does not keep a result's error flag. These are Codex's messages for a call that did not run.
_NOT_RUN = re.compile(
    r"(?:Wall time: \S+ seconds\n)?aborted(?: by user|\Z)|unsupported (?:custom tool )?call|failed in sandbox"
    r"|failed to parse function arguments|execution error|(?:exec command|patch) rejected"
    r"|apply_patch verification failed|unable to \w+ image|Script (?:failed|terminated)\n"
)


def read_response_item(item: JsonObject, thread: Thread) -> None:
    kind = as_text(item.get("type"))
    if kind not in RESPONSE_ITEM.layouts:
        thread.add_unread(kind, item)
        return
    thread.account(RESPONSE_ITEM, item)
    if kind == "message":
        _read_message(item, thread)
    elif kind == "agent_message":  # from another agent
        thread.say("system", "\n".join(texts_of(item.get("content"))))
    elif kind == "reasoning":
        thoughts = texts_of(item.get("summary")) + texts_of(item.get("content"))
        hidden = [HIDDEN_REASONING] if item.get("encrypted_content") or not thoughts else []
        thread.add({"role": "assistant", "content": None, "reasoning": [*thoughts, *hidden]})
    elif kind.endswith("_call"):
        _read_call(kind, item, thread)
    elif kind.endswith("_output"):
        _read_output(item, thread)


def _read_message(item: JsonObject, thread: Thread) -> None:
    role, content = item.get("role"), item.get("content")
    parts_by_role: dict[str, Json] = {as_text(role): content}
    if role == "user":
        parts = as_list(content)
        kinds = dig(item, ITEM_PASSTHROUGH, "content_item_kinds")
        parts_by_role = {}
        for part, kind in zip(
            parts, kinds if len(kinds or ()) == len(parts) else [None] * len(parts), strict=True
        ):
            parts_by_role.setdefault(_author(part, as_text(kind), thread), []).append(part)
        if "user" in parts_by_role and not thread.has_turn_events:
            thread.stop_reason, thread.error = None, None
    for author, parts in parts_by_role.items():
        for message in read_message({"role": author, "content": parts}, thread.context.read_warnings):
            thread.add(message)


def _author(part: Json, kind: str, thread: Thread) -> MessageRole:
    """Return who wrote a part of a user's message. Recent versions record its kind, such as `user.text`."""
    if "." in kind:
        return "user" if kind.startswith("user.") else "system"
    text = "".join(texts_of(part))
    return "system" if _INJECTED.match(text) and text.strip() not in thread.typed_texts else "user"


def _read_call(kind: str, item: JsonObject, thread: Thread) -> None:
    call_id, name = first_of(item, "call_id", "id"), item.get("name") or kind.removesuffix("_call")
    if not isinstance(name, str) or (kind in ("function_call", "custom_tool_call") and not item.get("name")):
        thread.add_unread(kind, item)
    elif kind == "custom_tool_call":
        # Free text is stored as a JSON string, as for any provider's custom tool.
        call = thread.add_call(call_id, name, dumps(item.get("input")).decode())
        call.script = as_text(item.get("input")) if name == "exec" else None
    elif kind in ("web_search_call", "image_generation_call"):
        prompt = {"prompt": item["revised_prompt"]} if item.get("revised_prompt") else None
        call = thread.add_call(call_id, name, item.get("action") or prompt)
        call.result, call.failed = NOT_RECORDED, item.get("status") in ("failed", "incomplete")
    else:
        arguments = first_of(item, "arguments", "action")
        if not arguments and item.get("encrypted_function_args"):
            arguments = NOT_RECORDED
        thread.add_call(call_id, name, arguments)


def _read_output(item: JsonObject, thread: Thread) -> None:
    output = first_of(item, "output", "tools")
    flag = as_map(output).get("success")
    output = as_map(output).get("content", output)
    text = result_text(output, MessageBuilder("tool", thread.context.read_warnings))
    call = thread.calls.get(as_text(item.get("call_id")))
    if call is None:
        thread.add(native_result(item.get("call_id"), item.get("name"), text, None))
    elif call.result is not None:  # a script may report several times
        call.result = text if call.result == NOT_RECORDED else f"{call.result}\n{text}"
        call.failed = _answer(call, text, thread)[1] or call.failed
    else:
        call.result, failed = _answer(call, text, thread)
        if call.failed is None:
            call.failed = not flag if failed is None and isinstance(flag, bool) else failed
        if agent := call.name.endswith("spawn_agent") and as_id(dig(decode_if_json(text), "agent_id")):
            thread.sub_agents[call.id] = agent


def result_failed(text: str) -> bool | None:
    """Return whether the start of a result says that the call failed, or None if it does not say."""
    if _NOT_RUN.match(text):
        return True
    exit_code = _EXIT_CODE.search(_header(text))
    return int(exit_code[1]) != 0 if exit_code else None


def _header(text: str) -> str:
    return found[0] if (found := _HEADER.match(text)) else ""


def _answer(call: CodexCall, text: str, thread: Thread) -> tuple[str, ErrorFlag | None]:
    """Return a result, and whether its exit code or Codex's own message says that the call failed."""
    envelope = as_map(decode_if_json(text)) if '"exit_code"' in text else {}
    if envelope.keys() == {"output", "metadata"} and "exit_code" in as_map(envelope["metadata"]):
        thread.account(EXIT_ENVELOPE, envelope, "payload.output")
        thread.has_exit_codes = True
        return as_text(envelope["output"]), envelope["metadata"]["exit_code"] != 0
    header, failed = _header(text), result_failed(text)
    if _EXIT_CODE.search(header):
        thread.has_exit_codes = True
        if starter := thread.processes.pop(as_text(dig(decode_if_json(call.arguments), "session_id")), None):
            starter.failed = failed
    if failed is not None:
        return text, failed
    if running := _RUNNING.search(header):
        thread.processes.setdefault(running[1], call)
        return text, False
    if header.startswith("Script "):
        return text, False
    if header.startswith("Wall time"):
        return text[len(header) :], None
    if call.lacks_its_command():
        return text, NOT_RECORDED
    # Where commands report an exit code, one without it was refused or could not start.
    return text, True if thread.has_exit_codes and call.name in SHELL_TOOLS else None
