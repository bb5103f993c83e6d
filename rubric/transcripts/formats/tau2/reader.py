"""Reads tau2-bench results: one document with a run's settings, its tasks and its simulations."""

from collections.abc import Iterator

from rubric.inputs.values import InputRow, items_of
from rubric.model.message import FunctionCall, Message, ToolCall
from rubric.model.native_row import NativeRow
from rubric.support.jsontext import Json, JsonObject
from rubric.transcripts.clock import parse_datetime
from rubric.transcripts.fields import (
    BadRowError,
    as_id,
    as_list,
    as_map,
    as_text,
    dig,
    is_null,
    non_null,
    short_fields,
    signals_error,
)
from rubric.transcripts.formats.base import FileContext, Format
from rubric.transcripts.formats.tau2.layout import SIMULATION
from rubric.transcripts.messages.token_usage import total_token_counts
from rubric.transcripts.usage import usage_meta

_STOP_REASONS = {"user_stop": "finished", "agent_stop": "finished", "max_steps": "step_cap"}
_RUN_FAILURES = ("infrastructure_error", "unexpected_error")


def _recognises(row: JsonObject) -> bool:
    return isinstance(row.get("simulations"), list) or ("termination_reason" in row and "reward_info" in row)


def _split(document: InputRow, context: FileContext) -> Iterator[InputRow]:
    if "simulations" not in document.value:
        context.read_warnings.add("a tau2 simulation does not include its task, so it has no task facts")
        yield document
        return
    run = {key: value for key, value in document.value.items() if key != "simulations"}
    tasks = {as_id(as_map(task).get("id")): task for task in run.get("tasks") or []}
    rows = list(items_of(document, "simulations"))
    listed = [tasks.get(as_id(dig(row.value, "task_id"))) for row in rows]
    agreement = [task and _graded_against(task, row.value) for task, row in zip(listed, rows, strict=True)]
    # If some task ids are wrong, the others are trusted only where the grading confirms them.
    has_wrong_ids = False in agreement
    model = dig(run, "info", "agent_info", "llm") or run.get("model")
    for row, task, agrees in zip(rows, listed, agreement, strict=True):
        if task is None:
            context.read_warnings.add(
                f"`{context.name}` does not list a simulation's task, so it has no task facts"
            )
        elif has_wrong_ids and not agrees:
            context.read_warnings.add(
                f"in `{context.name}`, `task_id`s do not match `tasks` (`reward_info` shows other tasks),"
                " so a simulation has no task facts"
            )
            task = None
        yield InputRow(row.line, {"model": model, **as_map(row.value), "run": run, "listed_task": task})


def _graded_against(task: object, simulation: object) -> bool | None:
    """Return whether the simulation's own grading shows that this is its task. None if inconclusive."""
    reward, criteria = as_map(dig(simulation, "reward_info")), as_map(dig(task, "evaluation_criteria"))

    def checked(key: str, field: str) -> list[Json]:
        checks = reward.get(key)
        return [dig(check, field) for check in checks] if isinstance(checks, list) else []

    def calls(actions: Json) -> list[Json]:
        return [(dig(action, "name"), dig(action, "arguments")) for action in actions or []]

    actions, outputs = calls(checked("action_checks", "action")), checked("communicate_checks", "info")
    shows_actions = actions or dig(reward, "info", "action", "note") == "No actions to evaluate"
    shows_outputs = outputs or dig(reward, "info", "communicate", "note") == "No communicate_info to evaluate"
    if shows_actions and actions != calls(criteria.get("actions")):
        return False
    if shows_outputs and outputs != (criteria.get("communicate_info") or []):
        return False
    # A model copies out the assertions and sometimes rewords them, so they can only confirm.
    assertions = checked("nl_assertions", "nl_assertion")
    return True if actions or (assertions and assertions == criteria.get("nl_assertions")) else None


def _domain(simulation: JsonObject) -> Json:
    return dig(simulation, "run", "info", "environment_info", "domain_name") or dig(
        simulation, "run", "domain"
    )


def _identify(simulation: JsonObject, context: FileContext) -> NativeRow:
    task_id, domain = as_id(simulation["task_id"]), _domain(simulation)
    return {
        "id": simulation.get("id"),
        "task_id": f"{domain}/{task_id}" if domain else task_id,
        "model": simulation.get("model"),
        "trial": simulation.get("trial"),
    }


def _convert(simulation: JsonObject, context: FileContext) -> NativeRow:
    reason = as_text(simulation.get("termination_reason")).lower()
    failed = reason in _RUN_FAILURES
    if simulation.get("messages") is None and not failed:
        raise BadRowError("the simulation has no `messages`")
    if simulation.get("ticks") and not simulation.get("messages") and not failed:
        raise BadRowError("the simulation has `ticks` and no `messages`")
    messages, user_calls = _messages(simulation.get("messages") or [])
    row: NativeRow = {
        **_identify(simulation, context),
        "task": _facts(as_map(simulation.get("listed_task"))),
        "meta": _meta(simulation),
        "stop_reason": "error" if failed else _STOP_REASONS.get(reason, reason),
        "error": (dig(simulation, "info", "error") or reason) if failed else None,
        "messages": messages,
    }
    if not is_null(start := simulation.get("start_time")):
        row["start_time"] = start
        _move_history_to_start(messages, start)
    if user_calls:
        row["user_calls"] = user_calls
    return row


def _move_history_to_start(messages: list[Message], start: Json) -> None:
    """tau2 dates the messages that a task begins with before the start, one second apart."""
    began = parse_datetime(start)
    for message in messages:
        when = parse_datetime(message.get("time"))
        if not (began and when and when.tzinfo == began.tzinfo):
            return
        if not 0 < (began - when).total_seconds() <= len(messages):
            return
        message["time"] = start


def _meta(simulation: JsonObject) -> JsonObject:
    run = simulation.get("run")
    turns = [message for message in simulation.get("messages") or [] if message["role"] == "assistant"]
    tokens = total_token_counts(message.get("usage") for message in turns)
    return (
        short_fields(dig(run, "info", "agent_info", "llm_args"))
        | non_null(
            reward=dig(simulation, "reward_info", "reward"),
            domain=_domain(simulation),
            agent=dig(run, "info", "agent_info", "implementation"),
            user_model=dig(run, "info", "user_info", "llm"),
            user_cost=simulation.get("user_cost"),
        )
        | usage_meta(*tokens, cost=simulation.get("agent_cost"), duration=simulation.get("duration"))
    )


def _facts(task: JsonObject) -> JsonObject:
    criteria = task.get("evaluation_criteria")
    if not criteria:
        return {}
    actions: dict[bool, list[JsonObject]] = {True: [], False: []}
    for action in criteria.get("actions") or []:
        by_user = action.get("requestor") == "user"
        actions[by_user].append({"name": action["name"], "args": action["arguments"]})
    return non_null(
        actions=actions[False],
        outputs=criteria.get("communicate_info") or [],
        assertions=criteria.get("nl_assertions") or [],
        user_actions=actions[True] or None,
        purpose=dig(task, "description", "purpose"),
        instructions=dig(task, "user_scenario", "instructions"),
    )


def _messages(source: list[JsonObject]) -> tuple[list[Message], list[JsonObject]]:
    """Return the agent's conversation and, separately, the calls that the user made."""
    messages: list[Message] = []
    user_calls: list[JsonObject] = []
    answered = 0
    for message in (inner for outer in source for inner in outer.get("tool_messages") or [outer]):
        role = message["role"].lower()
        native: Message = {"role": role, "content": message.get("content")}
        if not is_null(time := message.get("timestamp")):
            native["time"] = time
        requests = message.get("tool_calls") or []
        if role == "tool":
            failed = signals_error(message.get("error"))
            if message.get("requestor") != "user":
                native["tool_call_id"] = message.get("id")
                if not is_null(message.get("error")):
                    native["is_error"] = failed
                messages.append(native)
            elif answered < len(user_calls):
                user_calls[answered].update(result=message.get("content"), ok=not failed)
                answered += 1
        elif role == "user":
            user_calls += [
                {"name": call["name"], "args": call["arguments"], "ok": False} for call in requests
            ]
            messages.append(native)
        else:
            if requests:
                native["tool_calls"] = [_call(call) for call in requests]
            if reasoning := _reasoning(message):
                native["reasoning"] = reasoning
            messages.append(native)
    return messages, user_calls


def _reasoning(message: JsonObject) -> list[Json]:
    """`raw_data` is litellm's response, or in earlier versions its first choice."""
    raw = as_map(message.get("raw_data"))
    response = as_map(dig((as_list(raw.get("choices")) or [raw])[0], "message"))
    found = message.get("reasoning") or response.get("thinking_blocks") or response.get("reasoning_content")
    return as_list(found) if found else []


def _call(call: JsonObject) -> ToolCall:
    function: FunctionCall = {"name": call["name"], "arguments": as_text(call["arguments"])}
    return {"id": call.get("id"), "type": "function", "function": function}


FORMAT = Format(
    "tau2", _recognises, _convert, _identify, split=_split, aliases=("tau2-bench",), layout=SIMULATION
)
