"""Runs as tracing tools record them. Each function returns the rows of one trace."""

import json
from typing import NamedTuple

from tests.transcripts.growing.runs import ASK, DONE, START, chat, date, exchange, said


class Span(NamedTuple):
    id: str
    kind: str
    name: str
    start: int
    end: int
    inputs: object
    outputs: object

    @property
    def parent(self):
        return None if self.id == "root" else "root"


def spans(turns, whole_history=False, defaults=None, start=0, returns=DONE):
    """A prompt has the last turn or, with `whole_history`, all. A tool logs `defaults` as arguments too."""
    found, history = [], []

    def add(kind, name, inputs, outputs):
        at = start + 2 * len(found) + 1
        found.append(Span(f"s{at}", kind, name, at, at + 1, inputs, outputs))

    def ask_model(response):
        add("LLM", "chat", {"messages": [said("user", ASK), *history]}, {"choices": [{"message": response}]})

    for turn in turns:
        messages = exchange(turn)
        ask_model(messages[0])
        history = history + messages if whole_history else messages
        for call in turn.calls:
            add("TOOL", "bash", call.args | (defaults or {}), call.result)
    ask_model(said("assistant", DONE))
    return [Span("root", "CHAIN", "agent", start, found[-1].end + 1, {"question": ASK}, returns), *found]


def _otlp_span(span, attributes):
    return {
        "span_id": span.id,
        "parent_span_id": span.parent,
        "name": span.name,
        "start_time_unix_nano": (START + span.start) * 10**9,
        "end_time_unix_nano": (START + span.end) * 10**9,
        "attributes": attributes,
    }


def otel(name, turns, session=None, **ways):
    def row(span):
        output = span.outputs if isinstance(span.outputs, str) else json.dumps(span.outputs)
        content = {"input.value": json.dumps(span.inputs), "output.value": output}
        attributes = {"openinference.span.kind": span.kind, "session.id": session, **content}
        return {"trace_id": name, **_otlp_span(span, attributes)}

    return list(map(row, spans(turns, **ways)))


def otel_returning_messages(name, turns):
    """A graph returns its whole state."""
    return otel(name, turns, returns={"messages": chat(turns)})


def mlflow(name, turns, **ways):
    def listed(span):
        content = {"spanType": span.kind, "spanInputs": span.inputs, "spanOutputs": span.outputs}
        return _otlp_span(span, {f"mlflow.{key}": json.dumps(value) for key, value in content.items()})

    info = {"trace_id": name, "state": "OK", "trace_metadata": {}}
    return [{"info": info, "data": {"spans": list(map(listed, spans(turns, **ways)))}}]


def langfuse(name, turns, **ways):
    return [
        {
            "id": f"{name}-{span.id}",
            "traceId": name,
            "parentObservationId": span.parent and f"{name}-{span.parent}",
            "type": "GENERATION" if span.kind == "LLM" else span.kind,
            "name": span.name,
            "startTime": date(span.start),
            "endTime": date(span.end),
            "input": span.inputs,
            "output": span.outputs,
        }
        for span in spans(turns, **ways)
    ]


def langsmith(name, turns, **ways):
    return [
        {
            "id": f"{name}-{span.id}",
            "trace_id": name,
            "parent_run_id": span.parent and f"{name}-{span.parent}",
            "run_type": span.kind.lower(),
            "name": span.name,
            "start_time": date(span.start),
            "end_time": date(span.end),
            "inputs": span.inputs,
            "outputs": {"output": span.outputs} if isinstance(span.outputs, str) else span.outputs,
        }
        for span in spans(turns, **ways)
    ]
