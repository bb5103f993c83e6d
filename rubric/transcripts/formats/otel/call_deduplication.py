"""Merges the records of each tool call: in a response, in later requests, and in a tool span."""

import heapq
import json
import re
from bisect import bisect_left, bisect_right, insort
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from operator import attrgetter

from rubric.inputs.keys import fold_key
from rubric.model.message import NOT_RECORDED, Message, ToolCall
from rubric.support.jsontext import Json
from rubric.transcripts.fields import decode_if_json
from rubric.transcripts.formats.otel.arguments import arguments_conflict, holds_arguments
from rubric.transcripts.formats.otel.spans import TraceSpan
from rubric.transcripts.formats.otel.tool_runs import ToolRun
from rubric.transcripts.messages.constructors import native_call

# What is known of a call: `("id", ID)`, `("content", NAME, ARGUMENTS)` or `("history", NAME)`.
_Key = tuple[str | None, ...]
_NUMBER, _START, _START_AND_NUMBER = (
    attrgetter("number"),
    attrgetter("span.start"),
    attrgetter("span.start", "number"),
)


@dataclass(slots=True, eq=False)
class TracedCall:
    """One tool call and what is known of it.

    Attributes:
        span: The first model span or tool span that records it.
        number: Counts the calls in the order in which they were found.
        keys: Those under which it is indexed.
    """

    request: ToolCall
    span: TraceSpan
    from_history: bool
    number: int
    keys: set[_Key] = field(default_factory=set)
    run: ToolRun | None = None
    answer: Message | None = None

    @property
    def name(self) -> str:
        return self.request["function"]["name"]

    @property
    def arguments(self) -> str:
        return self.request["function"]["arguments"]

    def could_match(self, run: ToolRun) -> bool:
        in_time = (
            self.span.start >= run.span.start if self.from_history else self.span.start <= run.span.start
        )
        return self.run is None and in_time


def call_key(request: ToolCall) -> tuple[str, str]:
    """Return the tool's name and its arguments in a canonical form, for comparing calls."""
    return request["function"]["name"], json.dumps(
        decode_if_json(request["function"]["arguments"]), sort_keys=True
    )


class History:
    """The calls in one prompt.

    Attributes:
        ids: The ids that it gives them.
        matched: The known calls that it has repeated so far.
    """

    def __init__(self, prompt: list[Message]) -> None:
        self.ids = {request.get("id") for message in prompt for request in message.get("tool_calls", [])}
        self.matched: set[TracedCall] = set()
        self._skipped: Counter[_Key] = Counter()

    def unmatched(self, key: _Key, calls: list[TracedCall]) -> Iterator[TracedCall]:
        """Yield those of a key's calls that are not matched, without passing the first ones each time."""
        while self._skipped[key] < len(calls) and calls[self._skipped[key]] in self.matched:
            self._skipped[key] += 1
        return (calls[at] for at in range(self._skipped[key], len(calls)) if calls[at] not in self.matched)


class CallDeduplicator:
    """The calls seen so far in a trace, indexed by id and by content."""

    def __init__(self) -> None:
        self._count = 0
        self._calls: defaultdict[_Key, list[TracedCall]] = defaultdict(list)
        # These two hold only the calls that have no tool span yet. The second has responses' calls, by tool.
        self._waiting: defaultdict[_Key, OrderedDict[TracedCall, None]] = defaultdict(OrderedDict)
        self._in_time_order: dict[str, list[TracedCall]] = {}

    def add(self, request: ToolCall, span: TraceSpan, from_history: bool) -> TracedCall:
        self._count += 1
        call = TracedCall(request, span, from_history, self._count)
        if request.get("id"):
            self._index(call, ("id", request["id"]))
        self._index(call, ("content", *call_key(request)))
        in_time_order = self._in_time_order.setdefault(call.name, [])
        if from_history:
            self._index(call, ("history", call.name))
        else:
            insort(in_time_order, call, key=_START_AND_NUMBER)
        return call

    def _index(self, call: TracedCall, key: _Key) -> None:
        call.keys.add(key)
        self._calls[key].append(call)
        self._waiting[key][call] = None

    def find_repeated(self, request: ToolCall, history: History) -> TracedCall | None:
        """Return the known call that a history repeats, other than those that it has matched."""

        def unmatched(*key: str | None) -> Iterator[TracedCall]:
            return history.unmatched(key, self._calls.get(key, []))

        function, call_id = request["function"], request.get("id")
        if same_id := _best_of_one_id(unmatched("id", call_id), function["name"], function["arguments"]):
            return same_id
        for call in unmatched("content", *call_key(request)):
            own_id = call.request.get("id")
            # The Responses API gives a call two ids, and a history may use the other one.
            if not (own_id and call_id and (call.from_history or own_id in history.ids)):
                if call_id:
                    self._index(call, ("id", call_id))
                return call
        return None

    def attach_result(self, result: Message, unanswered: list[TracedCall]) -> bool:
        """Attach a result to its call, and return whether that call is known.

        `unanswered` holds the calls of the same history that have no result in it yet.
        """
        key = "id", result.get("tool_call_id")
        if with_id := self._calls.get(key):
            call = next((call for call in unanswered if key in call.keys), None)
            call = call or next((call for call in with_id if not call.answer), None)
        else:
            call = next((call for call in unanswered if result.get("name") in (None, call.name)), None)
        if call:
            call.answer = call.answer or result
            if call in unanswered:
                unanswered.remove(call)
        return bool(call or with_id)

    def attach_run(self, run: ToolRun) -> TracedCall | None:
        """Attach a tool span to its call. Return the call if nothing else recorded it."""
        request = native_call(run.call_id, run.name, NOT_RECORDED if run.arguments is None else run.arguments)
        same_content = self._waiting.get(("content", *call_key(request)), ())
        known = (
            _best_of_one_id(self._waiting.get(("id", run.call_id), ()), run.name, run.arguments)
            or next((call for call in same_content if call.could_match(run)), None)
            or self._find_similar(run, run.name)
            or self._find_by_span_name(run)
        )
        call = known or self.add(request, run.span, False)
        call.run = run
        for key in call.keys:
            del self._waiting[key][call]
        if not call.from_history:
            calls = self._in_time_order[call.name]
            del calls[bisect_left(calls, _START_AND_NUMBER(call), key=_START_AND_NUMBER)]
        return None if known else call

    def _candidates(self, run: ToolRun, name: str) -> Iterator[tuple[TracedCall, bool]]:
        """Yield the calls that a tool span could be of, and whether each is recent. Those come first.

        A call is recent if it is in the last response before the span, or only in a history after it.
        """
        calls = self._in_time_order.get(name, [])
        end = bisect_right(calls, run.span.start, key=_START)
        start = bisect_left(calls, calls[end - 1].span.start, key=_START) if end else 0
        later = (call for call in self._waiting.get(("history", name), ()) if call.could_match(run))
        for call in heapq.merge(map(calls.__getitem__, range(start, end)), later, key=_NUMBER):
            yield call, True
        for call in sorted(calls[:start], key=_NUMBER):
            yield call, False

    def _find_similar(self, run: ToolRun, name: str) -> TracedCall | None:
        """Find a call with similar arguments. A tool may log them with defaults added, or not at all."""
        logged = decode_if_json(run.arguments)
        for call, is_recent in self._candidates(run, name):
            if run.call_id and call.request.get("id") not in (None, run.call_id):
                continue
            requested = decode_if_json(call.arguments)
            if isinstance(logged, dict) and isinstance(requested, dict):
                if (is_recent or requested) and holds_arguments(logged, requested):
                    return call
            elif is_recent:
                return call
        return None

    def _find_by_span_name(self, run: ToolRun) -> TracedCall | None:
        """Find the call of a span with a name such as `Tool.web_search` or `WebSearchTool.__call__`."""
        if run.is_named or run.arguments is None:
            return None
        parts = {_bare_name(part) for part in re.split(r"[.: ]+", run.name)}
        names = [name for name in self._in_time_order if name != run.name and _bare_name(name) in parts]
        return next(filter(None, (self._find_similar(run, name) for name in names)), None)


def _best_of_one_id(calls: Iterable[TracedCall], name: str, arguments: Json) -> TracedCall | None:
    """Some servers number the calls of each response anew, so an id alone may be ambiguous."""
    first = None
    for call in calls:
        if call.name == name:
            if not arguments_conflict(call.arguments, arguments):
                return call
            first = first or call
    return first


def _bare_name(name: str) -> str:
    return fold_key(name).removeprefix("tool").removesuffix("tool") or name
