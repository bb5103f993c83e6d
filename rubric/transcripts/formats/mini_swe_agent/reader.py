"""Reads mini-swe-agent's `.traj.json` files, and the bare list of messages that early versions saved."""

from typing import cast

from rubric.model.native_row import NativeRow
from rubric.support.jsontext import Json, JsonObject
from rubric.transcripts.builder import further_fields
from rubric.transcripts.fields import as_map, as_text, decode_if_json, dig, first_of, non_null
from rubric.transcripts.formats.base import FileContext, Format
from rubric.transcripts.formats.mini_swe_agent.commands import return_code
from rubric.transcripts.formats.mini_swe_agent.messages import MessageConverter, extra_of, is_agent_message
from rubric.transcripts.layout import READ, Fields
from rubric.transcripts.messages.plain_text import text_of
from rubric.transcripts.messages.token_usage import total_token_counts
from rubric.transcripts.usage import usage_meta

_SUBMIT_MARKERS = ("COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT", "MINI_SWE_AGENT_FINAL_OUTPUT")
# Any other status is the name of an exception that ended the run.
_STOP_REASONS = {
    "Submitted": "finished",
    "LimitsExceeded": "step_cap",
    "TimeExceeded": "TimeExceeded",
    "RepeatedFormatError": "RepeatedFormatError",
}
_OPENING_MESSAGES = 8

_FURTHER_FIELDS = Fields(
    read="instance_id",
    harmless="trajectory_format",
    nested={
        "info": Fields(
            read="exit_status submission model_stats mini_version exception_str",
            harmless="config traceback",
            place="environment",
        )
    },
)
_EXTRA = Fields(
    read="model_response returncode timestamp interrupt_type exit_status",
    # These repeat the message itself. The output is read as the agent was shown it.
    harmless="actions response raw_output submission cost n_actions exception exception_info exception_type"
    " exception_str traceback",
)


def _recognises(row: JsonObject) -> bool:
    if "trajectory_format" in row or "info" in row:
        if as_text(row.get("trajectory_format")).startswith("mini-swe-agent"):
            return True
        if dig(row, "info", "mini_version") and "messages" in row:
            return True
    messages = decode_if_json(row.get("messages"))
    return isinstance(messages, list) and _opens_like_a_run(messages[:_OPENING_MESSAGES])


def _opens_like_a_run(messages: list[Json]) -> bool:
    """Detect the harness's list of actions, or a turn without calls whose prompt or answer is its own.

    Every native row is tested, so the cheapest tests come first.
    """
    role = None
    for index, message in enumerate(messages):
        if type(message) is not dict:
            return False
        if "extra" in message and isinstance(actions := extra_of(message).get("actions"), list):
            return any("command" in as_map(action) for action in actions)
        if message.get("tool_calls"):
            return False
        previous_role, role, text = role, message.get("role"), message.get("content")
        text = text if type(text) is str else text_of(text)
        if role == "user" and previous_role == "assistant":
            if "returncode" in text and return_code(text) is not None:
                return True
        elif role == "assistant" and ("```" in text or "<mswea_" in text):
            prompts = [text_of(each.get("content")) for each in messages[: min(index, 2)]]
            if any(marker in prompt for prompt in prompts for marker in _SUBMIT_MARKERS):
                return True
    return False


def _identify(row: JsonObject, context: FileContext) -> NativeRow:
    is_own_file = ".traj" in context.name
    model = row.get("model") or dig(row, "info", "config", "model", "model_name")
    return {
        "id": row.get("id"),
        "task_id": first_of(row, "task_id", "instance_id")
        or (context.name.partition(".traj")[0] if is_own_file else None),
        # The name of such a file is the task's, so it cannot be used as the model's.
        "model": model or ("mini-swe-agent" if is_own_file else None),
        "trial": row.get("trial"),
    }


def _convert(row: JsonObject, context: FileContext) -> NativeRow:
    messages, info = decode_if_json(row["messages"]), as_map(row.get("info"))
    extras = [extra_of(message) for message in messages]
    outcome = (extras[-1] if messages and messages[-1].get("role") == "exit" else {}) | info
    status = outcome["exit_status"] or "" if "exit_status" in outcome else _implied_status(messages)
    pattern = dig(info, "config", "agent", "action_regex") or dig(info, "config", "model", "action_regex")
    converter = MessageConverter(messages, pattern, status == "Submitted", context.read_warnings)
    context.account(_FURTHER_FIELDS, further_fields(row))
    context.account(_EXTRA, extras, "messages[*].extra")
    native = {
        **_outcome_fields(status, outcome),
        **{key: value for key, value in row.items() if value is not None},
        **_identify(row, context),
        "meta": non_null(exit_status=status or None, version=info.get("mini_version"))
        | _usage(messages, info)
        | as_map(row.get("meta")),
        "messages": list(converter.messages()) if messages or status in (None, *_STOP_REASONS) else None,
    }
    return cast(NativeRow, native)


def _implied_status(messages: list[JsonObject]) -> str | None:
    """A bare list has no status. The output of a command that submits comes without a return code."""
    if len(messages) < 2 or messages[-1].get("role") != "user":
        return None
    command, output = (text_of(message.get("content")) for message in messages[-2:])
    submits = is_agent_message(messages[-2]) and any(marker in command for marker in _SUBMIT_MARKERS)
    return "Submitted" if submits and return_code(output) is None else None


def _outcome_fields(status: str | None, outcome: JsonObject) -> JsonObject:
    if status is None:
        return {}
    if status in _STOP_REASONS:
        return {"stop_reason": _STOP_REASONS[status], "state": {"submission": outcome.get("submission")}}
    # Version 1 puts the exception's message in place of the submission.
    detail = as_text(outcome.get("exception_str") or outcome.get("submission"))
    error = (
        f"{status}: {detail}".removesuffix(": ") if status else "the run stopped before it had an exit status"
    )
    return {"stop_reason": "error", "error": error, "state": {"submission": None}}


def _usage(messages: list[JsonObject], info: JsonObject) -> JsonObject:
    tokens = total_token_counts(
        each.get("usage") or dig(each, "extra", "response", "usage") for each in messages
    )
    stamps = (each.get("timestamp") or extra_of(each).get("timestamp") for each in messages)
    times = [stamp for stamp in stamps if isinstance(stamp, int | float)]
    duration = max(times) - min(times) if len(times) > 1 else None
    return usage_meta(*tokens, dig(info, "model_stats", "instance_cost"), duration)


FORMAT = Format("mini-swe-agent", _recognises, _convert, _identify, layout=READ)
