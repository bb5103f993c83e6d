"""Reads the events of Codex: those in a rollout, and both generations of `codex exec --json`."""

from typing import NamedTuple

from rubric.inputs.keys import fold_key
from rubric.model.message import NOT_RECORDED, ErrorFlag, Message
from rubric.support.jsontext import Json, JsonObject
from rubric.transcripts.fields import as_id, as_map, as_text, as_whole_number, dig, first_of, non_null
from rubric.transcripts.formats.codex.layout import ACTIVITY, EVENT, QUIET_EVENTS, QUIET_ITEMS, THREAD_EVENT
from rubric.transcripts.formats.codex.thread import Thread, texts_of
from rubric.transcripts.messages.calls import result_text
from rubric.transcripts.messages.constructors import missing_calls_placeholder
from rubric.transcripts.messages.message_builder import MessageBuilder

THREAD_STARTS = ("thread.started", "session.created")

# The kind of call that each event or item describes. Keys are folded, and lack the ending `begin` or `end`.
_CALL_KINDS = {
    **dict.fromkeys(("execcommand", "commandexecution"), "command_execution"),
    **dict.fromkeys(("patchapply", "filechange"), "file_change"),
    **dict.fromkeys(("viewimagetoolcall", "imageview"), "view_image"),
    **dict.fromkeys(("mcptoolcall", "dynamictoolcall", "dynamictoolcallresponse"), "tool"),
    **dict.fromkeys(("collabtoolcall", "collabagenttoolcall"), "collaboration"),
    "collabagentspawn": "spawn_agent",
    "websearch": "web_search",
    "imagegeneration": "image_generation",
    "extension": "extension",
}
_ARGUMENT_KEYS = ("command", "changes", "path", "query", "action", "prompt", "revised_prompt")
_FAILED_STATUSES = ("failed", "declined", "interrupted")


class _Activity(NamedTuple):
    """What one event says about a call. `result` is None while the call runs."""

    name: str
    arguments: Json
    result: str | None
    failed: ErrorFlag | None


def read_thread_event(event: JsonObject, thread: Thread) -> None:
    """Read a line of the current `codex exec --json`."""
    kind = event["type"]
    thread.account(THREAD_EVENT, event, "")
    if kind.startswith("item."):
        _read_item(as_map(event.get("item")), kind == "item.completed", thread)
    elif kind in THREAD_STARTS:
        thread.calls.clear()  # each run of `codex exec resume` numbers its items from the start
    elif kind == "turn.started":
        thread.stop_reason, thread.error = "interrupted", None
    elif kind == "turn.completed":
        # The stream also reports errors that were overcome, such as a lost connection.
        thread.stop_reason, thread.error = "finished", None
        _set_usage(as_map(event.get("usage")), thread)
    elif kind in ("turn.failed", "error"):
        thread.error = dig(event, "error", "message") or first_of(event, "message", "error") or kind


def read_event(event: JsonObject, thread: Thread) -> None:
    """Read an `event_msg` of a rollout, or a `msg` of the first `codex exec --json`."""
    kind = as_text(event.get("type"))
    if kind in EVENT.layouts:
        thread.account(EVENT, event)
    if kind in ("item_started", "item_completed"):
        _read_item(as_map(event.get("item")), kind == "item_completed", thread)
    elif kind in ("task_started", "turn_started"):
        # The first `codex exec --json` does not print the end of a turn.
        thread.stop_reason, thread.error = "interrupted" if thread.is_rollout else None, None
        thread.has_turn_events = True
    elif kind in ("task_complete", "turn_complete"):
        thread.stop_reason = "finished"
        thread.error = dig(event, "error", "message") or event.get("error") or thread.error
    elif kind == "turn_aborted":
        thread.stop_reason = as_text(event.get("reason")) or "interrupted"
    elif kind == "error":
        thread.error = event.get("message") or kind
    elif kind == "token_count":
        _read_token_count(event, thread)
    elif kind == "session_configured":
        thread.settings = non_null(id=event.get("session_id"), model=event.get("model")) | thread.settings
    elif kind in QUIET_EVENTS:
        thread.skip(event)
    else:
        _read_item(event, not kind.endswith("_begin"), thread)


def _read_token_count(event: JsonObject, thread: Thread) -> None:
    thread.response_has_ended = True
    if "input_tokens" in event:  # the first versions count each response by itself
        thread.token_totals.append(event)
    else:
        _set_usage(as_map(dig(event, "info", "total_token_usage")), thread)


def _set_usage(total: JsonObject, thread: Thread) -> None:
    """Keep the latest running total. One that falls has started again, as it may when a thread is resumed."""
    if count := as_whole_number(total.get("input_tokens")):
        totals = thread.token_totals
        if totals and count >= (as_whole_number(totals[-1].get("input_tokens")) or 0):
            totals.pop()
        totals.append(total)


def _read_item(item: JsonObject, is_over: bool, thread: Thread) -> None:
    """Read a message or a call. Events and items spell their types in different styles."""
    source_kind = as_text(first_of(item, "type", "item_type"))
    kind = fold_key(source_kind).removesuffix("begin").removesuffix("end")
    if kind in _CALL_KINDS:
        _read_call(_CALL_KINDS[kind], item, is_over, thread)
    elif kind in ("agentmessage", "assistantmessage", "usermessage", "plan"):
        _read_text(kind, item, is_over, thread)
    elif kind in ("reasoning", "agentreasoning", "todolist", "planupdate"):
        thread.skip(item)
        if is_over and not thread.is_rollout and (notes := first_of(item, "text", "items", "plan")):
            message: Message = {"role": "assistant", "content": None}
            message["reasoning" if kind.endswith("reasoning") else "aside"] = [notes]
            thread.add(message)
    elif kind == "subagentactivity":
        thread.skip(item)
        if item.get("kind") == "started" and (agent := as_id(item.get("agent_thread_id"))):
            thread.sub_agents[as_text(first_of(item, "event_id", "id"))] = agent
    elif kind in ("enteredreviewmode", "exitedreviewmode"):
        thread.skip(item)
        _note_review(kind == "enteredreviewmode", thread)
    elif kind in QUIET_ITEMS:
        thread.skip(item)
    else:
        thread.add_unread(source_kind, item)


def _note_review(is_start: bool, thread: Thread) -> None:
    """Most versions run a review in a thread of its own, which this one does not name."""
    if not is_start and thread.calls_before_review == len(thread.calls):
        thread.add(missing_calls_placeholder("the calls of a review"))
    thread.calls_before_review = len(thread.calls) if is_start else None


def _read_text(kind: str, item: JsonObject, is_over: bool, thread: Thread) -> None:
    text = "".join(texts_of(first_of(item, "text", "message", "content")))
    # An event comes before its item, so one after the last item is all that is left of a log that was cut.
    is_copy = thread.index < thread.last_item_index and not item.get("delivery")
    if is_copy or text.strip() in thread.message_texts or as_id(item.get("id")) in thread.message_ids:
        thread.skip(item)
    elif is_over:
        thread.account(ACTIVITY, item)
        thread.say("user" if kind == "usermessage" else "assistant", text)
    else:
        thread.skip(item)


def _read_call(kind: str, item: JsonObject, is_over: bool, thread: Thread) -> None:
    call_id = as_id(item.get("id")) or as_id(item.get("call_id")) or f"call-{thread.index}"
    activity = _activity(kind, item, is_over, thread)
    receivers = first_of(item, "receiver_thread_ids") or [item.get("new_thread_id")]
    if activity.name == "spawn_agent" and (agent := as_id(receivers[0])):
        thread.sub_agents[call_id] = agent
    call = thread.calls.get(call_id)
    if item.get("source") == "user_shell" or (kind == "web_search" and thread.has_searches_without_id):
        thread.skip(item)
    elif call_id in thread.model_call_ids:
        thread.skip(item)
        if call and activity.failed is not None:
            call.failed = activity.failed
    else:
        thread.account(ACTIVITY, item)
        if call is None or (call.result is not None and not thread.is_rollout):
            call = thread.add_call(call_id, activity.name, None)
        if activity.arguments is not None:
            thread.skip(call.arguments)
            call.arguments = activity.arguments
        call.result, call.failed = activity.result, activity.failed
        if activity.result is None:
            thread.skip(item.get("aggregated_output"))
        if "command" in item:
            thread.note_command(item["command"])


def _activity(kind: str, item: JsonObject, is_over: bool, thread: Thread) -> _Activity:
    request = as_map(item.get("invocation")) or item
    name = as_text(first_of(request, "tool", "kind")) or kind
    if kind == "tool":
        arguments = request.get("arguments")
    else:
        arguments = {key: item[key] for key in _ARGUMENT_KEYS if item.get(key)} or None
    if not is_over or item.get("status") in ("in_progress", "inProgress"):
        return _Activity(name, arguments, None, None)
    return _Activity(name, arguments, _result(kind, item, thread), _has_failed(item))


def _outcome(item: JsonObject) -> JsonObject:
    """Return an MCP server's answer, which events wrap in `Ok`."""
    result = as_map(item.get("result"))
    return as_map(result.get("Ok", result))


def _result(kind: str, item: JsonObject, thread: Thread) -> str:
    if "aggregated_output" in item or "stdout" in item:
        return as_text(item.get("aggregated_output")) or as_text(item.get("stdout")) + as_text(
            item.get("stderr")
        )
    outcome = _outcome(item)
    content = outcome.get("content") or first_of(outcome, "structured_content", "structuredContent")
    error = dig(item, "error", "message") or item.get("error") or outcome.get("Err")
    found = content or error or first_of(item, "content_items", "results", "agents_states")
    if found is None:
        return "" if outcome and kind == "tool" else NOT_RECORDED
    return result_text(found, MessageBuilder("tool", thread.context.read_warnings))


def _has_failed(item: JsonObject) -> bool:
    outcome = _outcome(item)
    return bool(
        item.get("exit_code")
        or item.get("status") in _FAILED_STATUSES
        or item.get("success") is False
        or first_of(item, "error", "failure")
        or first_of(outcome, "Err", "isError", "is_error")
    )
