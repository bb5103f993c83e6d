"""Completes an Inspect sample's messages from its events, which add times and missing calls."""

from collections import deque
from itertools import takewhile
from typing import NamedTuple

from rubric.model.message import NOT_RECORDED
from rubric.support.jsontext import Json, JsonObject
from rubric.transcripts.clock import parse_datetime
from rubric.transcripts.fields import as_list, as_map, as_text, dig, first_of, non_null
from rubric.transcripts.formats.inspect_ai.model_text import text_of, unlisted_texts

_NON_AGENT_ORIGINS = ("scorer", "approval", "review", "sentinel", "setup", "environment", "compaction")
_TOOL_SPANS = ("tool", "handoff")


class _ModelOutput(NamedTuple):
    message: JsonObject
    time: Json


class _OutputTimes:
    """The times of the model's outputs. Each is given to the first message that matches it."""

    def __init__(self, outputs: list[_ModelOutput]) -> None:
        self._outputs = dict(enumerate(outputs))
        self._alike: dict[str, deque[int]] = {}
        for index, (output, _) in self._outputs.items():
            for key in {as_text(dig(output, "id")), self._outline(output)}:
                self._alike.setdefault(key, deque()).append(index)

    def take(self, message: JsonObject) -> Json:
        """Older logs have no message ids, and are matched by content."""
        keys = ("id",) if message.get("id") else ("content", "tool_calls")
        alike = self._alike.get(as_text(message.get("id") or self._outline(message)), deque())
        while alike and alike[0] not in self._outputs:
            alike.popleft()
        for index in alike:
            output = self._outputs.get(index)
            if output and all(output.message.get(key) == message.get(key) for key in keys):
                return self._outputs.pop(index).time
        return None

    @staticmethod
    def _outline(message: JsonObject) -> str:
        return text_of(message) + "".join(
            as_text(dig(call, "id")) for call in as_list(message.get("tool_calls"))
        )


def events_of(sample: JsonObject) -> list[JsonObject]:
    """Return a start event, then the agent's model and tool events. Those of scorers are left out.

    An event that a tool caused, and so is a sub-agent's, gets the key `in_tool`.
    """
    events = sample.get("events") or dig(sample, "transcript", "events") or []
    found = [{"event": "start", "timestamp": events[0].get("timestamp")}] if events else []
    scoring: set[str] = set()
    tool_spans: set[str] = set()
    in_scorer_step = False
    pending = events[::-1]
    while pending:
        event = pending.pop()
        kind = event.get("event")
        if kind == "span_begin" and (
            event.get("type") in _TOOL_SPANS or event.get("parent_id") in tool_spans
        ):
            tool_spans.add(event["id"])
        in_tool = bool(event.get("in_tool")) or event.get("span_id") in tool_spans
        if kind == "span_begin" and (
            event.get("type") in ("scorer", "scorers") or event.get("parent_id") in scoring
        ):
            scoring.add(event["id"])
        elif kind == "step" and event.get("type") == "scorer":
            in_scorer_step = event.get("action") == "begin"
        elif not in_scorer_step and event.get("span_id") not in scoring:
            if kind in ("model", "tool") and event.get("origin") not in _NON_AGENT_ORIGINS:
                kept = event.keys() - {"input", "call", "tools", "events"}
                found.append({key: event[key] for key in kept} | {"in_tool": in_tool})
            inner = reversed(event.get("events") or [])
            pending += [{**each, "in_tool": in_tool or kind == "tool"} for each in inner]
    return found


def conversation(sample: JsonObject, events: list[JsonObject], start: Json) -> list[Json]:
    """Return the sample's messages with their times, and with what only events record."""
    outputs = [
        _ModelOutput(dig(choices[0], "message"), first_of(event, "completed", "timestamp"))
        for event in events
        if event["event"] == "model" and (choices := dig(event, "output", "choices"))
    ]
    tools: dict[Json, list[JsonObject]] = {}
    for event in events:
        if event["event"] == "tool":
            # A bridge runs a tool under an id of its own.
            tools.setdefault(dig(event, "metadata", "bridge", "proposal_id") or event.get("id"), []).append(
                event
            )
    history = _agent_history(sample)
    listed = {message.get("id") for message in history}
    edited = [output for output in outputs if output.message.get("id") not in listed]
    times = _OutputTimes(outputs)
    messages, before_first_reply = [], True
    for index, message in enumerate(history):
        time, executed = start if before_first_reply else None, []
        if message["role"] == "assistant":
            executed = [
                (call, run)
                for call in message.get("tool_calls") or []
                if (run := _take_tool_event(call, tools))
            ]
            time = times.take(message) or (
                executed[0][1].get("timestamp") if executed else _time_before_edit(message, edited)
            )
            before_first_reply = False
        messages.append({**message, **non_null(time=time)})
        if executed:
            answered = _answered_after(history, index)
            messages += [
                _result(call["id"], run)
                for call, run in executed
                if call["id"] not in answered and _has_ended(run)
            ]
    if before_first_reply and (choices := dig(sample, "output", "choices")):
        answer = choices[0]["message"]
        messages.append(answer | non_null(time=times.take(answer)))
    if sample["messages"] is None and not messages and not sample.get("error"):
        raise KeyError("messages")
    unlisted = {id(event) for same_id in tools.values() for event in same_id}
    without_tool_event = _calls_without_tool_events(events, messages)
    texts = unlisted_texts(events, messages)
    additions: list[list[JsonObject]] = []
    for event in events:
        if id(event) in texts:
            additions.append([texts[id(event)]])
        calls = [event] if id(event) in unlisted else without_tool_event.get(id(event), [])
        additions += map(_call_and_result, calls)
    return _insert(messages, additions)


def _agent_history(sample: JsonObject) -> list[JsonObject]:
    """Return the messages without a provider's private data. The dataset's few-shot turns are ungraded."""
    history = [_without_data(message) for message in sample["messages"] or []]
    given = sample["input"] if isinstance(sample["input"], list) else []
    if not dig(sample, "output", "choices"):
        return history
    input_messages = [(each.get("role"), each.get("content"), each.get("tool_calls")) for each in given]
    return [
        {"role": "system", "content": None, "aside": [message]}
        if message["role"] in ("assistant", "tool")
        and message.get("source") == "input"
        and (message["role"], message.get("content"), message.get("tool_calls")) in input_messages
        else message
        for message in history
    ]


def _without_data(message: JsonObject) -> JsonObject:
    if not isinstance(message.get("content"), list):
        return message
    return {**message, "content": [part for part in message["content"] if dig(part, "type") != "data"]}


def _take_tool_event(call: JsonObject, tools: dict[Json, list[JsonObject]]) -> JsonObject | None:
    """Remove and return the tool event of a call. A sub-agent may have used the same id for another call."""
    runs = tools.get(call.get("id"))
    if not runs:
        return None
    return runs.pop(next((index for index, run in enumerate(runs) if _call_key(run) == _call_key(call)), 0))


def _call_key(call: JsonObject) -> tuple[Json, str]:
    return call.get("function"), as_text(call.get("arguments"))


def _answered_after(history: list[JsonObject], index: int) -> set[Json]:
    """Return the ids of the calls that are answered before the agent's next message.

    A run that fails keeps none of the last turn's results in its messages.
    """
    following = takewhile(
        lambda message: message["role"] != "assistant", (history[at] for at in range(index + 1, len(history)))
    )
    return {message.get("tool_call_id") for message in following}


def _has_ended(run: JsonObject) -> bool:
    return not run.get("pending")


def _calls_without_tool_events(
    events: list[JsonObject], messages: list[JsonObject]
) -> dict[int, list[JsonObject]]:
    """Return the calls that only a model event records, by the `id()` of that event.

    A solver or a bridged agent ran these itself, so there is no tool event.
    """
    known = [call for message in messages for call in message.get("tool_calls") or []]
    known += [event for event in events if event["event"] == "tool"]
    ids, call_keys = {call.get("id") for call in known}, set(map(_call_key, known))
    ids |= {dig(event, "metadata", "bridge", "proposal_id") for event in events}
    return {
        id(event): [
            {**call, "timestamp": first_of(event, "completed", "timestamp"), "unseen": True}
            for call in dig(choices[0], "message", "tool_calls") or []
            if call.get("id") not in ids and _call_key(call) not in call_keys
        ]
        for event in events
        if event["event"] == "model"
        and not event.get("role")
        and (choices := dig(event, "output", "choices"))
    }


def _time_before_edit(message: JsonObject, edited: list[_ModelOutput]) -> Json:
    """Return the time of a message that was rewritten under a new id, as when an answer is appended."""
    text = text_of(message)
    for index, (output, time) in enumerate(edited):
        arguments = [as_map(call.get("arguments")) for call in output.get("tool_calls") or []]
        pieces = [text_of(output), *(as_text(value) for each in arguments for value in each.values())]
        if any(pieces) and all(piece in text for piece in pieces):
            del edited[: index + 1]
            return time
    return None


def _insert(messages: list[JsonObject], unlisted: list[list[JsonObject]]) -> list[JsonObject]:
    """Insert messages that are not in the history (a sub-agent's, or trimmed ones) in order of time.

    Each group goes before the agent's first later message.
    """
    merged: list[JsonObject] = []
    pending = unlisted[::-1]
    for message in messages:
        while (
            pending
            and message["role"] == "assistant"
            and _is_earlier(pending[-1][0].get("time"), message.get("time"))
        ):
            merged += pending.pop()
        merged.append(message)
    return merged + [message for group in pending[::-1] for message in group]


def _is_earlier(one: object, other: object) -> bool:
    first, second = parse_datetime(one), parse_datetime(other)
    return bool(first and second and first < second)


def _call_and_result(event: JsonObject) -> list[JsonObject]:
    call = {key: event.get(key) for key in ("id", "function", "arguments")}
    request = {
        "role": "assistant",
        "tool_calls": [call],
        "time": event.get("timestamp"),
        "same_turn": NOT_RECORDED,
    }
    return [request, _result(event.get("id"), event)] if _has_ended(event) else [request]


def _result(call_id: Json, run: JsonObject) -> JsonObject:
    result = {"role": "tool", "tool_call_id": call_id}
    if run.get("unseen"):
        return result | {"content": NOT_RECORDED, "is_error": NOT_RECORDED}
    return result | {"content": run.get("result"), "error": run.get("error") or run.get("failed")}
