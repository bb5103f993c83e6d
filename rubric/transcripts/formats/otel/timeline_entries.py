"""Turns the entries of a timeline, with what is known of their calls, into native messages."""

from collections.abc import Hashable
from dataclasses import dataclass, field

from rubric.model.message import NOT_RECORDED, ErrorFlag, Message, ToolCall
from rubric.transcripts.fields import is_null
from rubric.transcripts.formats.otel.call_deduplication import TracedCall
from rubric.transcripts.formats.otel.tool_runs import combined_flag
from rubric.transcripts.messages.constructors import native_call, native_result


@dataclass(slots=True, eq=False)
class TimelineEntry:
    """`response` is equal for the entries that the model sent together."""

    message: Message
    time: float
    calls: list[TracedCall] = field(default_factory=list)
    response: Hashable = None


def adjust_times(turn: list[TimelineEntry]) -> list[TimelineEntry]:
    """Move entries to before their tools started. A span may end after the tools that it called."""
    latest = float("inf")
    for entry in reversed(turn):
        entry.time = latest = min(
            latest, entry.time, *(call.run.span.start for call in entry.calls if call.run)
        )
    return turn


def entry_messages(entry: TimelineEntry, number: int) -> list[Message]:
    """Return an entry's message, followed by the results of its calls. Each call gets a unique id."""
    requests: list[ToolCall] = []
    results: list[Message] = []
    for index, call in enumerate(entry.calls):
        call_id, run = f"{number}.{index}", call.run
        if run and run.arguments is not None and call.arguments == NOT_RECORDED:
            requests.append(native_call(call_id, call.request["function"]["name"], run.arguments))
        else:
            requests.append({**call.request, "id": call_id})
        if call.answer or (run and not run.span.is_unfinished):
            results.append(_result_of(call, call_id))
    message = entry.message.copy()
    message.pop("tool_calls", None)
    message.pop("time", None)
    if requests:
        message["tool_calls"] = requests
    if entry.time and not is_null(entry.time):
        message["time"] = entry.time
    return [message, *results]


def _result_of(call: TracedCall, call_id: str) -> Message:
    answer: Message = call.answer or {"role": "tool"}
    run = call.run
    text = run.result if run and run.result is not None else answer.get("content", NOT_RECORDED)
    failed: ErrorFlag | None = combined_flag(answer.get("is_error"), run and run.failed)
    if failed is None and not run and NOT_RECORDED in (text, answer.get("is_error")):
        failed = NOT_RECORDED
    return native_result(call_id, None, text, failed)
