"""OpenTelemetry traces."""

import json

import pytest

from tests.transcripts.helpers import (
    UNKNOWN,
    answered,
    called,
    calls,
    column,
    read,
    replies,
    request,
    said,
    save,
    streams,
)
from tests.transcripts.samples import SPANS, chat_span, span, text, tool_span


def _trace(tmp_path, *spans):
    [episode], warnings = read(save(tmp_path / "spans.json", spans))
    return episode, warnings


def test_a_trace_keeps_its_clock(tmp_path):
    episode, _ = _trace(tmp_path, *SPANS)
    assert (column(episode, "calls", "time"), column(episode, "replies", "time")) == ([1, 5], [1, 9])


def test_spans_that_repeat_a_call_count_once_and_a_call_made_twice_counts_twice(tmp_path):
    ask, again = [said("user", "go")], called("pay", '{"n": 1}', "c2")
    history = [*ask, called("pay", '{"n": 1}', "other-id"), answered("paid")]
    episode, _ = _trace(
        tmp_path,
        chat_span(1, 0, ask, called("pay", '{"n": 1}')),
        chat_span(2, 0, ask, called("pay", '{"n": 1}'), parent=1),
        tool_span(3, 2, "pay", {"n": 1, "currency": "EUR"}, "paid"),
        tool_span(4, 2, "pay", {"n": 1}, "paid", parent=3),
        chat_span(5, 4, history, again),
        chat_span(6, 4, history, again),
        tool_span(7, 6, "pay", {"n": 1}, "paid again"),
    )
    assert (column(episode, "calls", "result"), column(episode, "user", "text")) == (
        ["paid", "paid again"],
        ["go"],
    )


def test_text_that_a_trace_left_out_is_unknown(tmp_path):
    silent = span(1, 0, {"gen_ai.operation.name": "chat"})
    episode, warnings = _trace(tmp_path, silent, span(2, 2, {"gen_ai.tool.name": "rm"}))
    assert column(episode, "replies", "doubt") == [True] and "not recorded" in warnings
    assert [
        (call["name"], call["args"], call["result"], call["ok"]) for call in streams(episode)["calls"]
    ] == [("rm", UNKNOWN, UNKNOWN, True)]
    assert column(_trace(tmp_path, silent)[0], "calls", "doubt") == [True]


def test_a_trace_without_an_agent_is_reported(tmp_path):
    _, warnings = _trace(tmp_path, *SPANS, span(9, 0, {"http.route": "/health"}, trace_id="t2"))
    assert "skipped a trace" in warnings


GO = said("user", "go")


def test_a_trace_without_content_is_not_blank(episode):
    outline = {
        "role": "assistant",
        "parts": [{"type": "text"}, {"type": "tool_call", "id": "1", "name": "rm"}],
    }
    result = {"role": "tool", "parts": [{"type": "tool_call_response", "id": "1"}]}
    hidden = said("assistant", "__REDACTED__")
    found = episode(chat_span(1, 0, [GO], outline), chat_span(2, 2, [GO, outline, result], hidden))
    assert (replies(found), calls(found, "args", "result", "ok")) == ([UNKNOWN] * 2, [(UNKNOWN,) * 3])


def test_a_trace_of_wrapped_refused_and_built_in_tools(episode):
    asked = said("assistant", None, tool_calls=[request("rm", '{"n": 1}'), request("typo", call_id="c2")])
    wrapped = {"input_str": "{'n': 1}", "inputs": {"n": 1}, "kwargs": {}}
    search = [{"type": "server_tool_call", "id": "w", "name": "search", "arguments": {}}]
    search += [{"type": "server_tool_call_response", "id": "w", "response": "hits"}, text("Done.")]
    history = [GO, asked, answered("gone"), answered("Error: no such tool", "c2")]
    found = episode(
        chat_span(1, 0, [GO], asked),
        tool_span(2, 2, "rm", wrapped, json.dumps({"output": "gone", "kwargs": {}})),
        chat_span(3, 4, history, said("assistant", search)),
        span(4, 6, {"openinference.span.kind": "GUARDRAIL"}),
        chat_span(5, 6, [said("user", "Is it safe?")], said("assistant", "Safe."), parent=4),
    )
    assert calls(found, "name", "ok") == [("rm", True), ("typo", False), ("search", True)]
    assert (column(found, "calls", "result")[0], replies(found)) == ("gone", ["Done."])


def _model_span(*events, **attributes):
    named = {key.replace("__", "."): value for key, value in attributes.items()}
    listed = [{"name": name, "attributes": body} for name, body in events]
    return span(1, 0, {"gen_ai.operation.name": "chat", **named}, events=listed)


_REMOVAL = said("assistant", "Done.", tool_calls=[request("rm")])


_DONE = json.dumps([said("assistant", "Done.")])


@pytest.mark.parametrize(
    "recorded",
    [
        _model_span(gen_ai__output__messages=_DONE, gen_ai__completion__0__function_call__name="rm"),
        _model_span(gen_ai__output__messages=json.dumps(_REMOVAL)),
        _model_span(gen_ai__completion=json.dumps({"generations": [[{"message": _REMOVAL}]]})),
        _model_span(llm__output_messages__0__message__role="assistant", output__value=json.dumps(_REMOVAL)),
        _model_span(gen_ai__operation__name="converse", gen_ai__output__messages=json.dumps([_REMOVAL])),
        _model_span(("gen_ai.choice", {"gen_ai.event.content": json.dumps({"message": _REMOVAL})})),
        _model_span(("gen_ai.choice", {"message": {"content": "Done."}, "tool_calls": [request("rm")]})),
    ],
)
def test_where_a_span_keeps_its_response(recorded, episode):
    found = episode(recorded)
    assert (replies(found), calls(found, "name")) == (["Done."], [("rm",)])


def test_text_beside_a_spans_list_of_parts(episode):
    fields = {"content": "Done.", "contents.0.type": "reasoning", "contents.0.text": "hm"}
    recorded = _model_span(**{f"llm.output_messages.0.message.{key}": value for key, value in fields.items()})
    assert replies(episode(recorded)) == ["Done."]


@pytest.mark.parametrize(
    "recorded",
    [
        _model_span(gen_ai__output__messages=_DONE, gen_ai__response__finish_reasons=["tool_calls"]),
        _model_span(gen_ai__output__messages=_DONE, gen_ai__input__messages=json.dumps([answered("gone")])),
        _model_span(gen_ai__output__messages=json.dumps([_REMOVAL], indent=1)[:60]),
        _model_span(output__value=json.dumps({"choices": [{"message": _REMOVAL}]})[:60]),
        _model_span(gen_ai__completion__0__role="assistant"),
    ],
)
def test_a_call_that_a_trace_lost_is_unknown(recorded, episode):
    assert calls(episode(recorded), "doubt") == [(True,)]


def test_a_tool_span_makes_up_for_a_call_that_the_response_lost(episode):
    asked = _model_span(gen_ai__output__messages=_DONE, gen_ai__response__finish_reasons=["tool_calls"])
    found = episode(asked, tool_span(2, 2, "rm", {}, "gone"), chat_span(3, 4, [answered("gone")], GO))
    assert calls(found, "name", "doubt") == [("rm", None)]


@pytest.mark.parametrize(
    ("attributes", "extra", "ok"),
    [
        ({"gen_ai.operation.name": "run", "gen_ai.tool.call.arguments": "{}"}, {}, True),
        ({"gen_ai.tool.status": "failed"}, {}, False),
        ({"gen_ai.tool.call.result": '{"is_error": true}'}, {}, False),
        ({"gen_ai.completion": '{"output": {"tool_call_id": "1", "status": "error"}}'}, {}, False),
        ({}, {"statusCode": "ERROR"}, False),
        ({}, {"events": [{"name": "exception"}]}, False),
        ({"gen_ai.tool.call.result": "gone"}, {"events": [{"name": "exception"}]}, True),
    ],
)
def test_how_a_tool_span_went(attributes, extra, ok, episode):
    ran = span(1, 0, {"gen_ai.tool.name": "rm", **attributes}, **extra)
    assert calls(episode(ran), "name", "ok") == [("rm", ok)]


def test_every_turn_of_a_trace_that_has_only_agent_spans(episode):
    def turn(number, *words):
        output = json.dumps([said("assistant", word) for word in words])
        return span(number, 2 * number, {"gen_ai.operation.name": "invoke_agent", "output.value": output})

    assert replies(episode(turn(1, "a"), turn(2, "b"), turn(3, "b", "c"))) == ["a", "b", "c"]


def _numbered(prefix, *messages):
    return {
        f"{prefix}.{number}.message.{key}": value
        for number, message in enumerate(messages)
        for key, value in message.items()
    }


def _call_attributes(prefix):
    return {f"{prefix}.tool_call.id": "c1", f"{prefix}.tool_call.function.name": "pay"}


_NUMBERED_CALL = {
    "role": "assistant",
    **_call_attributes("tool_calls.0"),
    **_call_attributes("contents.0"),
    "contents.0.message_content.type": "tool_use",
}


@pytest.mark.parametrize(("flag", "text"), [(True, "card declined"), (False, "Error: the log's first line")])
def test_the_raw_request_has_the_flag_that_its_summary_lacks(flag, text, episode):
    result = {"type": "tool_result", "tool_use_id": "c1", "content": text, "is_error": flag}
    asks = _numbered("llm.output_messages", _NUMBERED_CALL)
    answers = {
        "input.value": json.dumps({"messages": [GO, called("pay"), said("user", [result])]}),
        **_numbered("llm.input_messages", GO, _NUMBERED_CALL, answered(text)),
        **_numbered("llm.output_messages", said("assistant", "Done.")),
    }
    kind = {"openinference.span.kind": "LLM"}
    found = episode(span(1, 0, kind | asks), span(2, 2, kind | answers))
    assert calls(found, "name", "ok", "doubt") == [("pay", not flag, None)]


def test_a_response_whose_first_attributes_were_dropped_is_doubt(episode):
    rest = _model_span(llm__output_messages__7__message__content="and so on")
    assert calls(episode(rest), "doubt") == [(True,)]


@pytest.mark.parametrize(
    ("attributes", "doubtful"),
    [
        ({"acme.trail": json.dumps([{"tool": "erase", "arguments": {"all": True}}])}, [True]),
        (
            {
                "acme.note": "Started the worker on the second try.",
                "acme.hosts": [{"name": "a", "tags": {"zone": "b"}}],
            },
            [],
        ),
    ],
)
def test_an_unknown_attribute_is_doubt_only_if_it_is_clearly_a_call(attributes, doubtful, episode):
    found = episode(chat_span(1, 0, [GO], said("assistant", "Done.")), span(2, 2, attributes))
    assert column(found, "calls", "doubt") == doubtful


def test_tokens_are_counted_once_however_many_spans_report_them(episode):
    def using(recorded, tokens):
        return recorded | {"attributes": recorded["attributes"] | {"gen_ai.usage.input_tokens": tokens}}

    agent = span(1, 0, {"gen_ai.operation.name": "invoke_agent"})
    first = [chat_span(number, 0, [GO], said("assistant", "a"), parent=number - 1) for number in (2, 3)]
    second = chat_span(4, 2, [GO], said("assistant", "b"), parent=1)
    counted = episode(using(agent, 30), *(using(each, 10) for each in first), using(second, "20"))
    only_summed = episode(using(agent, 30), *first, second)
    assert counted.record["meta"] == only_summed.record["meta"] == {"input_tokens": 30, "duration": 3}


def test_a_server_tool_that_reports_a_failure(episode):
    asked = {"type": "server_tool_call", "id": "s", "name": "python", "server_tool_call": {"code": "1/0"}}
    failed = {
        "type": "server_tool_call_response",
        "id": "s",
        "server_tool_call_response": {"status": "failed"},
    }
    found = episode(chat_span(1, 0, [GO], {"role": "assistant", "parts": [asked, failed, text("Done.")]}))
    assert calls(found, "name", "ok") == [("python", False)]
