"""Reads OpenHands: an evaluation's `output.jsonl`, with a run in each row, and lists or logs of events."""

from collections.abc import Iterator
from typing import cast

from rubric.inputs.values import InputRow
from rubric.model.native_row import NativeRow
from rubric.support.jsontext import Json, JsonObject
from rubric.transcripts.builder import further_fields
from rubric.transcripts.clock import Clock
from rubric.transcripts.credentials import holds_credential
from rubric.transcripts.fields import (
    BadRowError,
    as_id,
    as_map,
    decode_if_json,
    dig,
    first_of,
    non_null,
    signals_error,
)
from rubric.transcripts.formats.base import FileContext, Format, as_sub_agent_message
from rubric.transcripts.formats.openhands.actions import ActionReader
from rubric.transcripts.formats.openhands.attempts import is_replaced
from rubric.transcripts.formats.openhands.logs import Log, conversation_folder, gather_logs, is_event
from rubric.transcripts.formats.openhands.run import OpenHandsRun
from rubric.transcripts.formats.openhands.sdk import SdkReader, is_base_state, read_state
from rubric.transcripts.layout import HARMLESS, READ, Fields
from rubric.transcripts.messages.constructors import missing_calls_placeholder
from rubric.transcripts.messages.normaliser import read_message
from rubric.transcripts.messages.token_usage import total_token_counts
from rubric.transcripts.usage import usage_meta

_EVENT_LIST_KEYS = ("history", "events", "trajectory")
_FACT_KEYS = ("instance", "swe_instance", "issue")
_CONVERTED_KEYS = (*_FACT_KEYS, "test_result", "git_patch", "report", "metrics", "metadata", "error")
_FURTHER_FIELDS = Fields(
    read="instance_id instance swe_instance issue test_result git_patch report success",
    # The instruction is the first message. The rest is settings, usage, and the resolver's review of the run.
    harmless="instruction metadata metrics attempt runtime_runs issue_type base_commit comment_success"
    " result_explanation success_explanation",
)
# A row of a run that died has no events to recognise it by.
_ROW_KEYS = ({"history", "instruction", "metrics", "error"}, {"history", "instance_id", "test_result"})
_RETRIES_EXCEEDED_KEYS = {"instance_id", "error", "timestamp"}


def _recognises(row: JsonObject) -> bool:
    if "history" in row and any(row.keys() >= keys for keys in _ROW_KEYS):
        return True
    return row.keys() == _RETRIES_EXCEEDED_KEYS or _events_key(row) is not None


def _events_key(row: JsonObject) -> str | None:
    """Return the key of a whole run's events. A page of them from the server's API is only a part."""
    if "messages" in row or "next_page_id" in row:
        return None
    for key, value in row.items():
        events = decode_if_json(value) if key in _EVENT_LIST_KEYS else value
        if type(events) is list and any(is_event(as_map(event)) for event in _flatten(events[:5])):
            return key
    return None


def _flatten(history: list[Json]) -> list[Json]:
    """Earlier versions save pairs of an action and its observation."""
    return [event for item in history for event in (item if isinstance(item, list) and item else [item])]


def _split(row: InputRow, context: FileContext) -> Iterator[InputRow]:
    if is_replaced(as_id(as_map(row.value).get("instance_id")), context):
        context.read_warnings.add(
            f"skipped a row of `{context.name}`, since another file has the result for the same instance"
        )
    else:
        yield row


def _identify(row: JsonObject, context: FileContext) -> NativeRow:
    task_id = as_id(first_of(row, "task_id", "instance_id") or dig(row, "issue", "number"))
    metadata = as_map(decode_if_json(row.get("metadata")))
    settings = as_map(first_of(metadata, "llm_config", "llm"))
    return {
        "id": row.get("id") or (task_id and f"{context.id_stem}/{task_id}"),
        "task_id": task_id,
        "model": row.get("model") or settings.get("model") or metadata.get("model_name"),
        "trial": row.get("trial"),
    }


def _convert(row: JsonObject, context: FileContext) -> NativeRow:
    key = _events_key(row) or "history"
    history = decode_if_json(row.get(key))
    if not isinstance(history, list) and (history is not None or not signals_error(row.get("error"))):
        raise BadRowError("not valid openhands: the row has no list of events and no `error`")
    context.account(
        _FURTHER_FIELDS | Fields(nested={key: READ}),
        further_fields(row) | non_null(messages=row.get("messages")),
    )
    events = _flatten(history or [])
    run = _read_events(events, context, f"{key}[*]")
    if signals_error(row.get("error")):
        run.stop_with_error(row["error"])
    run.metrics = [row["metrics"]] if as_map(row.get("metrics")) else run.metrics
    converted, identity = _native_row(run, events, []), _identify(row, context)
    facts = as_map(first_of(row, *_FACT_KEYS))
    state = as_map(row.get("test_result")) | non_null(
        git_patch=row.get("git_patch"), report=row.get("report")
    )
    native = {
        **converted,
        "task": {name: value for name, value in facts.items() if not holds_credential(name, value)},
        **non_null(state=state or None),
        **{
            name: value
            for name, value in row.items()
            if value is not None and name not in (key, "messages", *_CONVERTED_KEYS)
        },
        **identity,
        "model": identity["model"] or run.model,
        "meta": non_null(reward=_reward(row, state)) | as_map(converted["meta"]) | as_map(row.get("meta")),
    }
    return cast(NativeRow, native)


def _reward(row: JsonObject, state: JsonObject) -> float | None:
    verdicts = (
        dig(state, "report", "resolved"),
        dig(state, "result", "resolved"),
        state.get("score"),
        row.get("success"),
    )
    return next((float(verdict) for verdict in verdicts if isinstance(verdict, int | float)), None)


def _convert_log(log: Log, context: FileContext) -> NativeRow:
    run = _read_events(log["events"], context, "[*]")
    others = [_read_events(events, context, "[*]") for events in log["sub_agents"]]
    for other in others:
        run.sub_agents += other.sub_agents
    natives = (
        native
        for other in others
        for each in other.messages_in_turns()
        for native in read_message(each, context.read_warnings)
    )
    run.messages += map(as_sub_agent_message, natives)
    # The name of a saved event's file cannot be used as the model's.
    model = run.model or (log["id"] and "openhands")
    return _native_row(run, log["events"], others) | {"id": log["id"], "model": model}


def _read_events(events: list[Json], context: FileContext, path: str) -> OpenHandsRun:
    run, states = OpenHandsRun(), []
    sdk, actions = SdkReader(run, context, path), ActionReader(run, context, path)
    for event in events:
        fields = as_map(event)
        if isinstance(fields.get("kind"), str):
            sdk.add(event)
        elif isinstance(first_of(fields, "action", "observation"), str):
            actions.add(event)
        elif is_base_state(fields):
            context.account(HARMLESS, event)
            states.append(event)
        elif fields.get("source") in ("user", "environment"):
            context.account(Fields(), event, path, "environment")
        else:
            run.messages.append({"role": "assistant", "unread": fields.get("unread") or [{"type": "event"}]})
    for state in states:
        read_state(state, run)
    return run


def _native_row(run: OpenHandsRun, events: list[Json], sub_agents: list[OpenHandsRun]) -> NativeRow:
    if run.sub_agents > len(sub_agents):
        run.messages.append(missing_calls_placeholder("a sub-agent's events"))
    tokens = total_token_counts(each.get("accumulated_token_usage") for each in run.metrics)
    costs = [cost for each in run.metrics if isinstance(cost := each.get("accumulated_cost"), int | float)]
    times = [time for event in events if (time := as_map(event).get("timestamp"))]
    duration = Clock(times[0]).seconds(times[-1]) if times else None
    error = run.status if run.stop_reason == "error" else None
    native: NativeRow = {
        "meta": usage_meta(*tokens, sum(costs) if costs else None, duration)
        | non_null(exit_status=None if error else run.status),
        "stop_reason": run.stop_reason,
        "error": error,
    }
    # A run that died without events recorded nothing, but the agent may still have acted.
    messages = run.messages_in_turns() if events or not error else None
    return native | cast(
        NativeRow,
        non_null(messages=messages, tools=run.tools or None, start_time=times[0] if times else None),
    )


FORMAT = Format("openhands", _recognises, _convert, _identify, _split, layout=READ)
EVENTS_FORMAT = Format(
    "openhands-events",
    lambda row: is_event(row) or is_base_state(row),
    _convert_log,
    gather=gather_logs,
    layout=READ,
    joins_files=conversation_folder,
)
