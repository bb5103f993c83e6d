import json
from collections import Counter

import pytest

from rubric.transcripts.builder import native_row
from rubric.transcripts.dumps import episode_from_dict
from rubric.transcripts.reasoning import reasoning_events
from tests.helpers import DATA, cli, needs_shared, read_jsonl, write_jsonl
from tests.transcripts.helpers import answered, called, episode_of, read, request, said, save

HIDDEN = None


def turns(episode):
    return [call.turn if type(call.turn) is int else None for call in episode.conversation["calls"]]


def thoughts(episode):
    return [each.fields["text"] if each.doubt is None else HIDDEN for each in reasoning_events(episode) or ()]


def converted(episode):
    return episode_from_dict(json.loads(json.dumps(native_row(episode))))


def item(call_id):
    return {"type": "function_call", "call_id": call_id, "name": "f", "arguments": "{}"}


def ui_call(call_id):
    return {"type": "tool-f", "toolCallId": call_id, "state": "output-available", "input": {}, "output": "ok"}


A, B = called("f", call_id="a"), called("f", call_id="b")
RESULT_A, RESULT_B = answered("ok", "a"), answered("ok", "b")


@pytest.mark.parametrize(
    ("messages", "expected"),
    [
        ([said("assistant", "Hm.", tool_calls=[request("f"), request("g")])], [2, 2]),
        ([A, RESULT_A, B, RESULT_B], [2, 3]),
        ([A, B, RESULT_A, RESULT_B], [2, 2]),
        ([A, said("assistant", "And"), said("system", "Note"), B, RESULT_A, RESULT_B], [2, 2]),
        ([A, B], [2, 3]),
        ([item("a"), item("b")], [2, 2]),
        ([item("a"), {"type": "function_call_output", "call_id": "a", "output": "ok"}, item("b")], [2, 3]),
        ([said("assistant", [ui_call("a"), ui_call("b"), {"type": "step-start"}, ui_call("c")])], [2, 2, 3]),
        ([A, RESULT_A, {**B, "same_turn": True}, RESULT_B], [2, 2]),
        ([A, B | {"same_turn": False}, RESULT_A, RESULT_B], [2, 3]),
    ],
)
def test_turns(messages, expected):
    episode = episode_of(said("system", "Help."), said("user", "Go."), *messages)
    assert turns(episode) == turns(converted(episode)) == expected


def test_a_mapped_list_of_calls_has_no_turns(tmp_path):
    row = {"answer": "Done.", "used": [{"name": "f", "args": {}, "result": "ok"}] * 2}
    [episode], _ = read(save(tmp_path / "own.json", row), "reply=answer", "calls=used")
    assert turns(episode) == turns(converted(episode)) == [None, None]


def claude_entries():
    for name, response in (("a", "m1"), ("b", "m1"), ("c", "m2")):
        use = {"type": "tool_use", "id": name, "name": "Read", "input": {}}
        result = {"type": "tool_result", "tool_use_id": name, "content": "ok"}
        yield {"type": "assistant", "sessionId": "s", "message": {"id": response, "content": [use]}}
        yield {"type": "user", "sessionId": "s", "message": {"content": [result]}}


def codex_entries():
    def entry(payload, kind="response_item"):
        return {"timestamp": "2025-01-01T00:00:00Z", "type": kind, "payload": payload}

    def output(call_id):
        return entry({"type": "function_call_output", "call_id": call_id, "output": "ok"})

    yield entry({"id": "s"}, "session_meta")
    yield from (entry(item("a")), entry(item("b")), entry({"type": "token_count"}, "event_msg"))
    yield from (output("a"), output("b"), entry(item("c")), output("c"), entry(item("d")), output("d"))


def openhands_entries():
    for name, response in (("a", "m1"), ("b", "m1"), ("c", "m2")):
        event = {"id": name, "tool_name": "f", "tool_call_id": name, "timestamp": "2025-01-01T00:00:00"}
        yield {**event, "kind": "ActionEvent", "source": "agent", "llm_response_id": response}
        yield {
            **event,
            "id": f"{name}2",
            "kind": "ObservationEvent",
            "source": "environment",
            "observation": {"content": "ok"},
        }


def gemini_entries():
    def message(*names):
        calls = [{"id": name, "name": "f", "args": {}, "status": "success"} for name in names]
        return {"id": names[0], "type": "gemini", "content": "", "toolCalls": calls}

    yield {"sessionId": "s", "projectHash": "p", "messages": [message("a", "b"), message("c")]}


def atif_entries():
    def step(name, **more):
        call = {"tool_call_id": name, "function_name": name, "arguments": {}}
        observation = {"results": [{"source_call_id": name, "content": "ok"}]}
        return {"source": "agent", "message": "", "tool_calls": [call], "observation": observation, **more}

    steps = [step("a", metrics={"prompt_tokens": 1}), step("b"), step("c", metrics={"prompt_tokens": 2})]
    yield {"schema_version": "ATIF-v1.2", "session_id": "s", "agent": {"name": "x"}, "steps": steps}


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        (claude_entries, [1, 1, 2]),
        (codex_entries, [1, 1, 2, None]),
        (openhands_entries, [1, 1, 2]),
        (gemini_entries, [1, 1, 2]),
        (atif_entries, [1, None, 3]),
    ],
)
def test_a_response_that_a_log_splits(tmp_path, entries, expected):
    [episode], _ = read(write_jsonl(tmp_path / "log.jsonl", entries()))
    assert turns(episode) == turns(converted(episode)) == expected


SUMMARY = [{"type": "summary_text", "text": "Plan."}]


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (said("assistant", "<think>Plan.</think>"), ["Plan."]),
        (said("assistant", None, reasoning_content="Plan.", reasoning="Plan."), ["Plan."]),
        (said("assistant", [{"type": "thinking", "thinking": "Plan.", "signature": "x"}]), ["Plan."]),
        (said("assistant", [{"type": "thinking", "thinking": "", "signature": "x"}]), [HIDDEN]),
        (said("assistant", [{"type": "redacted_thinking", "data": "x"}]), [HIDDEN]),
        (said("assistant", [{"type": "reasoning", "reasoning": "gAAA", "redacted": True}]), [HIDDEN]),
        (said("assistant", [{"reasoningContent": {"reasoningText": {"text": "Plan."}}}]), ["Plan."]),
        (said("assistant", [{"reasoningContent": {"redactedContent": "x"}}]), [HIDDEN]),
        (
            said("assistant", "Hi.", reasoning_details=[{"type": "reasoning.encrypted", "data": "x"}]),
            [HIDDEN],
        ),
        (said("assistant", "Hi.", thinking_blocks=[{"type": "thinking", "thinking": "Plan."}]), ["Plan."]),
        (said("assistant", "Plan.", channel="analysis"), ["Plan."]),
        (said("assistant", "Hi.", reasoning="[REDACTED]"), [HIDDEN]),
        ({"role": "model", "parts": [{"text": "Plan.", "thought": True}]}, ["Plan."]),
        ({"type": "reasoning", "summary": SUMMARY}, ["Plan."]),
        ({"type": "reasoning", "summary": SUMMARY, "encrypted_content": "x"}, ["Plan.", HIDDEN]),
        ({"type": "reasoning", "summary": []}, [HIDDEN]),
        (said("user", "<think>Plan.</think>"), []),
    ],
)
def test_reasoning(message, expected):
    episode = episode_of(message, said("assistant", "Done."))
    assert thoughts(episode) == thoughts(converted(episode)) == expected


def test_inspect_counts_reasoning(tmp_path):
    message = said("assistant", "Done.", reasoning=["Plan.", "[redacted]"])
    summary = json.loads(cli("inspect", save(tmp_path / "a.json", {"messages": [message]}), "--json").stdout)
    assert [summary["streams"]["reasoning"][key] for key in ("events", "doubtful")] == [1, 1]


def calls_per_turn(episodes):
    return sorted(size for episode in episodes for size in Counter(turns(episode)).values())


@needs_shared
def test_turns_agree_with_real_responses():
    for path in (DATA / "claude_code").glob("*.jsonl"):
        messages = [row["message"] for row in read_jsonl(path) if row.get("type") == "assistant"]
        sizes = Counter(
            each["id"] for each in messages for block in each["content"] if block["type"] == "tool_use"
        )
        assert calls_per_turn(read(path)[0]) == sorted(sizes.values())
    path = DATA / "tau2/airline_gpt-4.1.json"
    messages = [each for run in json.loads(path.read_bytes())["simulations"] for each in run["messages"]]
    assert calls_per_turn(read(path)[0]) == sorted(
        len(m["tool_calls"]) for m in messages if m.get("tool_calls")
    )


@needs_shared
def test_reasoning_agrees_with_real_logs():
    [path] = (DATA / "producers/codex").glob("rollout*")
    items = [row["payload"] for row in read_jsonl(path) if row["payload"].get("type") == "reasoning"]
    found = thoughts(read(path)[0][0])
    summaries = ["\n".join(part["text"] for part in each["summary"]) for each in items]
    assert list(filter(None, found)) == list(filter(None, summaries))
    assert found.count(HIDDEN) == len(items)
    path = DATA / "producers/sharegpt/reason_tool_use_demo_50.jsonl"
    assert sum(len(thoughts(each)) for each in read(path)[0]) == path.read_text("utf-8").count('"reasoning"')
