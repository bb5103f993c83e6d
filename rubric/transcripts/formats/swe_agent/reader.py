"""Reads SWE-agent's `.traj` files, and the rows of training sets that hold only a run's messages."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import cast

from rubric.inputs.values import InputRow
from rubric.model.native_row import NativeRow
from rubric.support.jsontext import Json, JsonObject
from rubric.transcripts.builder import further_fields
from rubric.transcripts.fields import BadRowError, as_map, as_text, decode_if_json, dig, first_of, non_null
from rubric.transcripts.formats.base import FileContext, Format, as_sub_agent_message
from rubric.transcripts.formats.companions import companion_file_error, companion_rows, once_per_folder
from rubric.transcripts.formats.swe_agent.steps import AGENT_ROLES, run_messages
from rubric.transcripts.layout import READ, Fields
from rubric.transcripts.messages.plain_text import text_of
from rubric.transcripts.usage import usage_meta

_STEP_KEYS = {"action", "observation", "response", "thought"}
_STOP_REASONS = {"submitted": "finished", "exit_command": "finished", "exit_cost": "step_cap"}
_ERROR_STATUSES = ("exit_error", "exit_api", "exit_environment_error", "exit_command_timeout", "early_exit")
_ATTEMPT_FOLDER = re.compile(r"(?:^|/)attempt_(\d+)/$")
# A system prompt, a demonstration and the task come before the first turn and its output.
_OPENING_MESSAGES = 6
# How the built-in templates start a command's output. Other harnesses use the first two as well.
_OUTPUT_PREFIXES = ("OBSERVATION:\n", "Observation: ", "Your command ran successfully and did not produce")
_CONVERTED_KEYS = ("trajectory", "history", "attempts", "replay_config")

_HISTORY = Fields(
    read="role tool_calls is_demo text system_prompt thinking_blocks reasoning_content",
    # Where a step has them too, the text, the action and the output are read from the step.
    harmless="content thought action agent message_type tool_call_ids tags cache_control mask cutoff_date",
)
_ATTEMPT = Fields(
    harmless="environment replay_config",
    nested={
        "history": _HISTORY,
        "trajectory": _HISTORY
        | Fields(
            read="thought observation",
            # The action repeats a structured call, and the response is the thought with the action.
            harmless="action response state execution_time query messages extra_info",
        ),
        "info": Fields(
            read="exit_status submission model_stats swe_agent_version",
            harmless="swe_agent_hash swe_rex_version swe_rex_hash edited_files30 edited_files50"
            " edited_files70 summarizer review best_attempt_idx rloop_model_stats chooser",
            place="environment",
        ),
    },
)
_LAYOUT = _ATTEMPT | Fields(
    read="instance_id traj_id model_name exit_status generated_patch patch resolved target",
    harmless="eval_logs",
    nested={"attempts": _ATTEMPT | Fields(harmless="info")},
)


def _recognises(row: JsonObject) -> bool:
    if "attempts" in row and isinstance(attempts := row["attempts"], list):
        return any(_has_steps(as_map(each)) for each in attempts) or (len(row) == 1 and not attempts)
    return _has_steps(row) or _is_history(_history(row), "instance_id" in row)


def _has_steps(row: JsonObject) -> bool:
    steps = row.get("trajectory")
    if not isinstance(steps, list):
        return False
    if not steps:
        return "history" in row and "info" in row
    keys = as_map(steps[0]).keys()
    return keys >= _STEP_KEYS or ("action" in keys and "exit_status" in as_map(row.get("info")))


def _history(row: JsonObject) -> Json:
    """Return the messages. Training sets keep them under another key, and some as JSON text."""
    return decode_if_json(
        row.get("history") or row.get("messages") or (None if _has_steps(row) else row.get("trajectory"))
    )


def _is_history(messages: Json, names_an_instance: bool) -> bool:
    """Detect the harness's own keys or, without them, a written action and the template of its output."""
    if not isinstance(messages, list):
        return False
    for turn, answer in pairwise(messages[:_OPENING_MESSAGES]):
        if type(turn) is not dict or turn.get("role") not in AGENT_ROLES:
            continue
        if "action" in turn and "thought" in turn and "agent" in turn:
            return True
        if text_of(first_of(turn, "content", "text")).rstrip().endswith(("```", "</function>")):
            output = text_of(first_of(as_map(answer), "content", "text"))
            if output.rstrip().endswith("\nbash-$") or (
                names_an_instance and output.startswith(_OUTPUT_PREFIXES)
            ):
                return True
    return False


def _split(row: InputRow, context: FileContext) -> Iterator[InputRow]:
    """Skip `attempt_0/NAME.traj` if `NAME.traj` in the same dump holds that attempt."""
    attempt = _ATTEMPT_FOLDER.search(context.folder or "")
    if attempt and once_per_folder(context, _attempts_above, context.name, up=1) > int(attempt[1]):
        raise companion_file_error()
    yield row


def _attempts_above(context: FileContext, name: str) -> int:
    intact = (whole.value for whole in companion_rows(context, name, up=1) if not whole.problem)
    return max((len(dig(whole, "attempts") or []) for whole in intact), default=0)


def _identify(row: JsonObject, context: FileContext) -> NativeRow:
    config = decode_if_json(row.get("replay_config"))
    is_own_file = context.name.endswith(".traj")
    model = first_of(row, "model", "model_name") or dig(config, "agent", "model", "name")
    return {
        "id": first_of(row, "id", "traj_id"),
        "task_id": first_of(row, "task_id", "instance_id")
        or dig(config, "problem_statement", "id")
        or (context.stem if is_own_file else None),
        # The name of such a file is the task's, so it cannot be used as the model's.
        "model": model or ("swe-agent" if is_own_file else None),
        "trial": row.get("trial"),
    }


def _convert(row: JsonObject, context: FileContext) -> NativeRow:
    attempts = row.get("attempts") or []
    chosen = attempts[-1] if attempts and "trajectory" not in row else row
    if not ("attempts" in row or _has_steps(row) or isinstance(_history(row), list)):
        raise BadRowError("not valid swe-agent: the row has no `trajectory` and no `history`")
    context.account(_LAYOUT, further_fields(row))
    context.account(_HISTORY, row.get("messages"), "messages")
    messages = [
        as_sub_agent_message(message)
        for attempt in attempts
        if attempt.get("trajectory") != chosen.get("trajectory")
        for message in _messages(attempt)
        if message["role"] in ("assistant", "tool")
    ]
    messages += _messages(chosen)
    info = as_map(chosen.get("info"))
    stats = as_map(info.get("model_stats"))
    status = first_of(info, "exit_status") or row.get("exit_status")
    # The file is saved after each step, and gets its status and its chosen attempt at the end.
    was_killed = ("attempts" in row and "trajectory" not in row) or (bool(stats) and not status)
    submission = first_of(info, "submission") or first_of(row, "generated_patch", "patch")
    native = {
        **({"state": {"submission": submission}} if info or submission is not None else {}),
        **_stop_fields(as_text(status), was_killed),
        **{key: value for key, value in row.items() if value is not None and key not in _CONVERTED_KEYS},
        **_identify(row, context),
        "meta": non_null(reward=_reward(row), exit_status=status, version=info.get("swe_agent_version"))
        | usage_meta(stats.get("tokens_sent"), stats.get("tokens_received"), stats.get("instance_cost"))
        | as_map(row.get("meta")),
    }
    return cast(NativeRow, native | {"messages": messages if messages or not native.get("error") else None})


def _messages(attempt: JsonObject) -> list[Json]:
    return run_messages(attempt["trajectory"] if _has_steps(attempt) else [], _history(attempt) or [])


def _reward(row: JsonObject) -> Json:
    verdict = first_of(row, "reward", "resolved", "target")
    return float(verdict) if isinstance(verdict, int | float) else None


def _stop_fields(status: str, was_killed: bool) -> NativeRow:
    """A status such as `submitted (exit_cost)` says that the harness submitted what there was."""
    cause = status.removeprefix("submitted (").removesuffix(")")
    if was_killed:
        return {"stop_reason": "error", "error": "the run stopped before it had an exit status"}
    if cause in _ERROR_STATUSES:
        return {"stop_reason": "error", "error": status}
    return {"stop_reason": _STOP_REASONS.get(cause, cause or None)}


FORMAT = Format("swe-agent", _recognises, _convert, _identify, _split, aliases=("sweagent",), layout=READ)
