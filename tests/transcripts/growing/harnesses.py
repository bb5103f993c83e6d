"""Runs as harnesses and providers save them. Each function returns the rows of one episode."""

from tests.transcripts.growing.runs import ASK, DONE, START, chat, date, exchange, said

INSPECT_RUN = {"task": "orders", "model": "m"}


def native(name, turns):
    return [{"id": name, "task_id": "orders", "model": "m", "messages": chat(turns)}]


def native_with_a_copy(name, turns):
    """A key that no reader knows repeats the calls, so each is looked up among those that were read."""
    copies = [{"tool": "bash", "arguments": call.args} for turn in turns for call in turn.calls]
    return [{"id": name, "messages": chat(turns), "tool_log": copies}]


def provider(name, turns):
    *prompt, reply = chat(turns)
    response = {"choices": [{"message": reply, "finish_reason": "stop"}]}
    return [{"id": name, "request": {"model": "m", "messages": prompt}, "response": response}]


def message_log(name, turns):
    return [{"conversation_id": name, **message} for message in chat(turns)]


def table(name, turns):
    calls = [
        {"name": "bash", "args": call.args, "result": call.result} for turn in turns for call in turn.calls
    ]
    return [{"id": name, "user": ASK, "reply": DONE, "calls": calls}]


def tau_bench(name, turns):
    info = {"task": {"actions": []}, "reward_info": {"reward": 1}}
    return [{"task_id": name, "trial": 0, "reward": 1, "info": info, "traj": chat(turns)}]


def _named_call(call):
    return {"id": call.id, "name": "bash", "arguments": call.args}


def tau2(name, turns):
    """The user has tools too, and calls one before each turn."""
    messages = [said("user", ASK)]
    for turn in turns:
        own = {"id": f"u{turn.number}", "name": "check_phone", "arguments": {}, "requestor": "user"}
        messages += [
            said("user", None, tool_calls=[own]),
            said("tool", "On.", id=own["id"], requestor="user"),
        ]
        messages += exchange(turn, _named_call, "id")
    ending = {"termination_reason": "user_stop", "reward_info": {"reward": 1}}
    return [{"id": name, "task_id": "1", **ending, "messages": [*messages, said("assistant", DONE)]}]


def tau2_document(simulations):
    return {"tasks": [{"id": "1", "evaluation_criteria": {"actions": []}}], "simulations": list(simulations)}


def agentdojo(name, turns):
    messages = chat(turns, lambda call: {"id": call.id, "function": "bash", "args": call.args})
    return [{"suite_name": "orders", "user_task_id": name, "utility": True, "messages": messages}]


def _inspect_call(call):
    return {"id": call.id, "function": "bash", "arguments": call.args}


def _inspect_turn(turn):
    """Return a turn's messages and its events."""
    request, *results = exchange(turn, _inspect_call)
    request["id"], time = f"m-{turn.calls[0].id}", date(turn.number)
    model = {"event": "model", "timestamp": time, "output": {"choices": [{"message": request}]}}
    tools = ({"event": "tool", "timestamp": time, **_inspect_call(c), "result": c.result} for c in turn.calls)
    return [request, *results], [model, *tools]


def inspect(name, turns, sub_agent=lambda turn: None):
    messages, events = [said("user", ASK)], []
    for turn in turns:
        own_messages, own_events = _inspect_turn(turn)
        if inner := sub_agent(turn):
            own_events[-1]["events"] = _inspect_turn(inner)[1]
        messages += own_messages
        events += own_events
    sample = {"id": name, "epoch": 1, "input": ASK, "messages": [*messages, said("assistant", DONE)]}
    return [sample | {"events": events}]


def inspect_document(samples):
    return {"eval": INSPECT_RUN, "samples": list(samples)}


def verifiers(name, turns):
    ask, *completion = chat(turns)
    steps = [{"completion": exchange(turn)[:1], "trajectory_id": "t"} for turn in turns]
    return [
        {"example_id": name, "prompt": [ask], "completion": completion, "trajectory": steps, "reward": 1.0}
    ]


def bfcl(name, turns):
    steps = {
        f"step_{turn.number}": [
            said("assistant", [{"bash": call.args} for call in turn.calls]),
            *(said("tool", call.result) for call in turn.calls),
        ]
        for turn in turns
    }
    log = [{"begin_of_turn_query": [said("user", ASK)], **steps, "step_last": [said("assistant", DONE)]}]
    return [{"id": f"multi_turn_base_0{name}", "result": [], "inference_log": log}]


def adk(name, turns):
    def event(author, role, parts):
        content = {"role": role, "parts": parts}
        return {"author": author, "invocation_id": "i", "timestamp": START, "content": content}

    events = [event("user", "user", [{"text": ASK}])]
    for turn in turns:
        calls = [{"function_call": {"id": c.id, "name": "bash", "args": c.args}} for c in turn.calls]
        results = [
            {"function_response": {"id": c.id, "name": "bash", "response": {"result": c.result}}}
            for c in turn.calls
        ]
        events += [event("agent", "model", [{"text": turn.text}, *calls]), event("agent", "user", results)]
    return [
        {"id": name, "app_name": "orders", "events": [*events, event("agent", "model", [{"text": DONE}])]}
    ]
