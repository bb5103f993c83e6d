"""Runs as coding agents log them. `agent_of` names the sub-agent that a call starts, if it starts one."""

import json

from tests.transcripts.growing.runs import ASK, DONE, chat, date, exchange, in_turns, said, write_rows


def _no_agent(call):
    return None


def claude_code(name, turns, agent_of=_no_agent, **extra):
    def entry(role, content, response=None, **more):
        message = said(role, content, id=response)
        return {"type": role, "sessionId": name, "timestamp": date(0), "message": message, **extra, **more}

    rows = [entry("user", ASK)]
    for turn in turns:
        response = f"r-{turn.calls[0].id}"
        rows.append(entry("assistant", [{"type": "text", "text": turn.text}], response))
        for call in turn.calls:
            use = {"type": "tool_use", "id": call.id, "name": "Bash", "input": call.args}
            rows.append(entry("assistant", [use], response))
        for call in turn.calls:
            result = {"type": "tool_result", "tool_use_id": call.id, "content": call.result}
            rows.append(entry("user", [result], toolUseResult={"agentId": agent_of(call)}))
    return [*rows, entry("assistant", [{"type": "text", "text": DONE}], "last")]


def codex(name, turns, agent_of=_no_agent, **header):
    def item(**payload):
        return {"type": "response_item", "timestamp": date(0), "payload": payload}

    def message(role, text):
        return item(type="message", role=role, content=[{"type": "output_text", "text": text}])

    rows = [{"type": "session_meta", "payload": {"id": name, **header}}, message("user", ASK)]
    for turn in turns:
        rows.append(message("assistant", turn.text))
        for call in turn.calls:
            tool = "spawn_agent" if agent_of(call) else "shell"
            rows.append(
                item(type="function_call", call_id=call.id, name=tool, arguments=json.dumps(call.args))
            )
        for call in turn.calls:
            output = json.dumps({"agent_id": agent_of(call)}) if agent_of(call) else call.result
            rows.append(item(type="function_call_output", call_id=call.id, output=output))
    return [*rows, message("assistant", DONE)]


def gemini_cli(name, turns, agent_of=_no_agent, **header):
    def call_record(call):
        response = {"id": call.id, "name": "run_shell_command", "response": {"output": call.result}}
        request = {"id": call.id, "name": "run_shell_command", "args": call.args, "agentId": agent_of(call)}
        return request | {"status": "success", "result": [{"functionResponse": response}]}

    steps = (
        {
            "id": f"m{t.number}",
            "type": "gemini",
            "content": t.text,
            "toolCalls": list(map(call_record, t.calls)),
        }
        for t in turns
    )
    return [
        {"sessionId": name, "projectHash": "p", **header},
        {"id": "ask", "type": "user", "content": ASK},
        *steps,
        {"id": "done", "type": "gemini", "content": DONE},
    ]


def atif(name, turns, agent_of=_no_agent):
    def result(call):
        references = [{"trajectory_path": f"trajectory.{agent_of(call)}.json"}] if agent_of(call) else None
        return {"source_call_id": call.id, "content": call.result, "subagent_trajectory_ref": references}

    def step(turn):
        calls = [{"tool_call_id": c.id, "function_name": "bash", "arguments": c.args} for c in turn.calls]
        observation = {"results": list(map(result, turn.calls))}
        return {"source": "agent", "message": turn.text, "tool_calls": calls, "observation": observation}

    steps = [{"source": "user", "message": ASK}, *map(step, turns), {"source": "agent", "message": DONE}]
    return [{"schema_version": "ATIF-v1.6", "session_id": name, "agent": {"name": "a"}, "steps": steps}]


def swe_agent(name, turns):
    steps, history = [], [said("user", ASK)]
    for turn in turns:
        action = turn.calls[0].args["command"]
        steps.append({"action": action, "observation": "Found.", "response": turn.text, "thought": turn.text})
        request, *results = exchange(turn)
        history += [request | {"action": action, "thought": turn.text, "agent": "main"}, *results]
    return [
        {"instance_id": name, "trajectory": steps, "history": history, "info": {"exit_status": "submitted"}}
    ]


def mini_swe_agent(name, turns):
    identity = {"instance_id": name, "trajectory_format": "mini-swe-agent-1.1"}
    return [identity | {"info": {"exit_status": "Submitted"}, "messages": chat(turns)}]


def openhands(name, turns):
    events = [{"id": 0, "source": "user", "action": "message", "args": {"content": ASK}}]
    for call in (call for turn in turns for call in turn.calls):
        at = len(events)
        events.append({"id": at, "source": "agent", "action": "run", "args": call.args})
        outcome = {"observation": "run", "content": call.result, "extras": {"exit_code": 0}}
        events.append({"id": at + 1, "source": "agent", "cause": at, **outcome})
    return [{"instance_id": name, "history": events, "test_result": {}}]


def openhands_events(name, turns):
    events = [
        {"kind": "SystemPromptEvent", "source": "agent", "system_prompt": "Be brief."},
        {"kind": "MessageEvent", "source": "user", "llm_message": said("user", ASK)},
    ]
    for turn in turns:
        for call in turn.calls:
            request = {"tool_call_id": call.id, "tool_name": "terminal", "action": call.args}
            events.append(
                {"kind": "ActionEvent", "source": "agent", "llm_response_id": turn.number, **request}
            )
        for call in turn.calls:
            outcome = {"tool_call_id": call.id, "observation": {"content": call.result}}
            events.append({"kind": "ObservationEvent", "source": "environment", **outcome})
    events.append({"kind": "MessageEvent", "source": "agent", "llm_message": said("assistant", DONE)})
    return [{"id": f"{name}-{number}", **event} for number, event in enumerate(events)]


# The rest write a session in which each call starts a sub-agent, which makes one call and has a file.


def _with_sub_agents(name, count):
    def agent_of(call):
        return f"{name}-{call.id}"

    turns = in_turns(count)
    return turns, agent_of, [agent_of(turn.calls[0]) for turn in turns]


def claude_code_session(folder, name, count, below="{}/subagents"):
    turns, agent_of, agents = _with_sub_agents(name, count)
    write_rows(folder / f"{name}.jsonl", claude_code(name, turns, agent_of))
    for agent in agents:
        rows = claude_code(name, in_turns(1, agent), isSidechain=True, agentId=agent)
        write_rows(folder / below.format(name) / f"agent-{agent}.jsonl", rows)


def early_claude_code_session(folder, name, count):
    """Earlier versions keep the logs of all sub-agents beside the sessions."""
    claude_code_session(folder, name, count, below=".")


def interrupted_claude_code_session(folder, name, count):
    """No result names the sub-agents, so their logs are known only by the prompts that they start with."""
    rows = claude_code(name, [])
    for agent in _with_sub_agents(name, count)[2]:
        use = {"type": "tool_use", "id": agent, "name": "Task", "input": {"prompt": f"Work as {agent}."}}
        rows.append(rows[1] | {"message": said("assistant", [use])})
        log = claude_code(name, in_turns(1, agent), isSidechain=True, agentId=agent)
        log[0]["message"]["content"] = use["input"]["prompt"]
        write_rows(folder / f"agent-{agent}.jsonl", log)
    write_rows(folder / f"{name}.jsonl", rows)


def codex_session(folder, name, count):
    turns, agent_of, agents = _with_sub_agents(name, count)
    write_rows(folder / f"rollout-{name}.jsonl", codex(name, turns, agent_of))
    source = {"subagent": {"thread_spawn": {"parent_thread_id": name}}}
    for agent in agents:
        write_rows(folder / f"rollout-{agent}.jsonl", codex(agent, in_turns(1, agent), source=source))


def gemini_cli_session(folder, name, count):
    turns, agent_of, agents = _with_sub_agents(name, count)
    write_rows(folder / f"session-{name}.jsonl", gemini_cli(name, turns, agent_of))
    for agent in agents:
        write_rows(folder / name / f"{agent}.jsonl", gemini_cli(agent, in_turns(1, agent), kind="subagent"))


def atif_session(folder, name, count):
    turns, agent_of, agents = _with_sub_agents(name, count)
    write_rows(folder / name / "trajectory.json", atif(name, turns, agent_of))
    for agent in agents:
        write_rows(folder / name / f"trajectory.{agent}.json", atif(agent, in_turns(1, agent)))


def harbor_trial(job, number, turns):
    """Each task has two trials."""
    task = f"task-{number // 2}"
    name = f"{task}__{number:07}"
    config = {"trial_name": name, "task": {"path": task}, "agent": {"name": "a"}}
    result = {"trial_name": name, "task_name": task, "config": config, "started_at": date(number)}
    write_rows(job / name / "config.json", [config])
    write_rows(job / name / "result.json", [result | {"verifier_result": {"rewards": {"reward": 1}}}])
    write_rows(job / name / "agent/trajectory.json", atif(name, turns))
