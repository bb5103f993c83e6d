"""Reads ADK's eval cases, in the current and the legacy shape, and the results of running them."""

from collections import Counter
from collections.abc import Iterator
from typing import cast

from rubric.model.message import NOT_RECORDED, Message
from rubric.model.native_row import NativeRow
from rubric.support.jsontext import Json, JsonObject
from rubric.transcripts.fields import BadRowError, as_map, as_text, decode_if_json, dig, non_null
from rubric.transcripts.formats.adk.events import CONTENT, adk_fields, event_messages, field, session_fields
from rubric.transcripts.formats.base import FileContext
from rubric.transcripts.layout import HARMLESS
from rubric.transcripts.messages.constructors import native_result
from rubric.transcripts.messages.normaliser import read_message
from rubric.transcripts.messages.token_usage import total_token_counts
from rubric.transcripts.read_warnings import ReadWarnings
from rubric.transcripts.usage import usage_meta

LEGACY_TURN_KEYS = {"query", "expected_tool_use", "expected_intermediate_agent_responses", "reference"}

_INVOCATION = adk_fields(
    harmless="invocation_id creation_timestamp duration model_duration tool_duration rubrics app_details",
    user_content=CONTENT,
    final_response=CONTENT,
    intermediate_data=adk_fields(
        read="tool_uses tool_responses invocation_events", intermediate_responses=HARMLESS
    ),
)
_CASE = adk_fields(
    read="eval_id final_session_state",
    harmless="eval_set_id creation_timestamp rubrics session_input conversation_scenario",
    conversation=_INVOCATION,
)
_LEGACY_CASE = adk_fields(
    read="name",
    harmless="initial_session initial_state",
    data=adk_fields(
        read="query reference",
        expected_tool_use=adk_fields(read="tool_name tool_input", harmless="mock_tool_output"),
        expected_intermediate_agent_responses=adk_fields(read="text", harmless="author"),
    ),
)
_RESULT = adk_fields(
    read="eval_id final_eval_status repetition_index",
    harmless="eval_set_file eval_set_id eval_metric_results overall_eval_metric_results session_id user_id",
    eval_metric_result_per_invocation=adk_fields(
        read="actual_invocation", harmless="expected_invocation eval_metric_results"
    ),
    session_details=adk_fields(read="events state", harmless="id app_name user_id last_update_time"),
)
_REWARD_BY_STATUS = {1: 1.0, "PASSED": 1.0, 2: 0.0, "FAILED": 0.0}


def convert_case(case: JsonObject, context: FileContext) -> NativeRow:
    context.account(_CASE, case)
    if not case.get("conversation"):
        raise BadRowError("the eval case has no `conversation`; grade the results of `adk eval` instead")
    row = _from_invocations(case["conversation"], context)
    return row | cast(NativeRow, non_null(state=field(case, "final_session_state") or None))


def convert_legacy_case(case: JsonObject, context: FileContext) -> NativeRow:
    context.account(_LEGACY_CASE, case)
    return _from_invocations([_as_invocation(turn) for turn in case["data"]], context)


def _as_invocation(turn: JsonObject) -> JsonObject:
    if "actual_tool_use" in turn or "response" in turn:
        raise BadRowError(
            "the turn has both an expected and an actual run; use `--map` to choose which to grade"
        )
    uses = turn.get("expected_tool_use") or ()
    responses = turn.get("expected_intermediate_agent_responses") or ()
    return {
        "user_content": {"parts": [{"text": turn["query"]}]},
        "final_response": {"parts": [{"text": turn.get("reference") or ""}]},
        "intermediate_data": {
            "tool_uses": [{"name": use["tool_name"], "args": use.get("tool_input")} for use in uses],
            "intermediate_responses": [[each.get("author"), [{"text": each["text"]}]] for each in responses],
        },
    }


def convert_result(result: JsonObject, context: FileContext) -> NativeRow:
    """Grade the session, which has everything that happened, or else the actual invocations."""
    context.account(_RESULT, result)
    turns, session = (
        field(result, "eval_metric_result_per_invocation") or [],
        field(result, "session_details"),
    )
    actual = [field(turn, "actual_invocation") for turn in turns]
    if events := dig(session, "events"):
        start = _start_of_run(events, actual)
        context.account(HARMLESS, [actual, events[:start]])
        row = session_fields(events[start:], context)
    else:
        context.account(_INVOCATION, actual, "eval_metric_result_per_invocation[*].actual_invocation")
        row = _from_invocations(actual, context)
    if not turns and not row.get("error"):
        row |= {"stop_reason": "error", "error": "the eval case has no actual invocation, so its run failed"}
    metrics = field(result, "overall_eval_metric_results") or ()
    scores = {as_text(field(metric, "metric_name")): dig(metric, "score") for metric in metrics}
    reward = _REWARD_BY_STATUS.get(field(result, "final_eval_status"))
    row["meta"] = (row.get("meta") or {}) | non_null(reward=reward, scores=scores or None)
    row["task"] = _expected_facts(list(filter(None, (field(turn, "expected_invocation") for turn in turns))))
    return row | cast(NativeRow, non_null(state=dig(session, "state") or None))


def _start_of_run(events: list[Json], actual: list[Json]) -> int:
    """Return how many events the case gave the session to start with. A rewind hides which those are."""
    if any(field(field(event, "actions"), "rewind_before_invocation_id") for event in events):
        return 0
    first = field(actual[0], "invocation_id") if actual else None
    return next(
        (at for at, event in enumerate(events) if first and field(event, "invocation_id") == first), 0
    )


def _expected_facts(expected: list[Json]) -> JsonObject:
    if not expected:
        return {}
    context = FileContext(None, ReadWarnings())
    messages = [message for each in expected for message in _invocation_messages(each, context)]
    actions = [
        {"name": call["function"]["name"], "args": decode_if_json(call["function"].get("arguments"))}
        for message in messages
        for call in message.get("tool_calls", ())
    ]
    replies = [message["content"] for message in messages if message["role"] == "assistant"]
    answer = next(filter(None, reversed(replies)), None)
    return non_null(actions=actions, answer=answer, expected_invocations=expected)


def _from_invocations(invocations: list[Json], context: FileContext) -> NativeRow:
    events = [event for each in invocations for event in _events(each)]
    durations = [seconds for each in invocations if (seconds := each.get("duration")) is not None]
    tokens = total_token_counts(field(event, "usage_metadata") for event in events)
    row: NativeRow = {
        "model": next(filter(None, (field(event, "model_version") for event in events)), None),
        "meta": usage_meta(*tokens, duration=sum(durations) if durations else None),
        "messages": [message for each in invocations for message in _invocation_messages(each, context)],
        "unrecorded": ["system"],
    }
    if all(field(each, "intermediate_data") is None for each in invocations):
        row["unrecorded"] = ["calls", "system"]
    return row


def _events(invocation: Json) -> list[Json]:
    return field(field(invocation, "intermediate_data"), "invocation_events") or []


def _invocation_messages(invocation: Json, context: FileContext) -> Iterator[Message]:
    data, final = as_map(field(invocation, "intermediate_data")), field(invocation, "final_response")
    events = _events(invocation)
    # An event that has calls stays in the list, even if it is the final response.
    is_listed = any(dig(event, "content") == final for event in events)
    uses = [{"function_call": use} for use in field(data, "tool_uses") or ()]
    sources = [
        {"role": "user", "parts": dig(field(invocation, "user_content"), "parts")},
        # The list runs over the whole invocation, and does not show which calls were sent together.
        *[{"role": "model", "parts": uses, "same_turn": NOT_RECORDED}] * bool(uses),
        {
            "role": "user",
            "parts": [{"function_response": each} for each in field(data, "tool_responses") or ()],
        },
        *({"role": "model", "parts": parts} for _, parts in field(data, "intermediate_responses") or ()),
        *event_messages(events, context),
        {"role": "model", "parts": None if is_listed else dig(final, "parts")},
    ]
    sources = [source for source in sources if source.keys() != {"role", "parts"} or source["parts"]]
    messages = [message for source in sources for message in read_message(source, context.read_warnings)]
    yield from messages
    yield from _unrecorded_results(messages)


def _unrecorded_results(messages: list[Message]) -> Iterator[Message]:
    """Yield an unknown result for each call that has none, since an invocation need not keep them."""
    answered = Counter(message.get("name") for message in messages if message["role"] == "tool")
    answered_ids = {message.get("tool_call_id") for message in messages if message["role"] == "tool"} - {None}
    calls = [call for message in messages for call in message.get("tool_calls", ())]
    for call in sorted(calls, key=lambda call: call.get("id") not in answered_ids):
        name = call["function"]["name"]
        answered[name] -= 1
        if answered[name] < 0 and call.get("id") not in answered_ids:
            yield native_result(call.get("id"), name, NOT_RECORDED, NOT_RECORDED)
