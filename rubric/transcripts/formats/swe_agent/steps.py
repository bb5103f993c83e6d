"""Converts SWE-agent's `trajectory` and `history` to messages.

The trajectory has every step, with its raw output. The history has the prompts and the structured calls, and
lacks the steps after which the model was asked again.
"""

from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

from rubric.model.message import HIDDEN_REASONING, ToolCall
from rubric.support.jsontext import Json, JsonObject
from rubric.transcripts.fields import as_map, as_text, first_of
from rubric.transcripts.formats.swe_agent.actions import (
    SHELL_TOOL,
    WrittenAction,
    fenced_action,
    function_action,
    refusal_flag,
)
from rubric.transcripts.messages.constructors import native_call, native_result
from rubric.transcripts.messages.plain_text import text_of, with_text

AGENT_ROLES = ("assistant", "ai")
# The harness ends a run with a step of its own. Before 1.0, that step had one of these actions.
_EXIT_ACTIONS = ("exit_context", "exit_cost", "exit_error", "exit_format", "exit_api")
_EXIT_THOUGHTS = ("Exit due to ", "Exiting due to ")


class _Turn(NamedTuple):
    """An agent's message in the history, and the messages up to its next one."""

    message: JsonObject
    answers: list[JsonObject]


def run_messages(steps: list[JsonObject], history: list[JsonObject]) -> list[Json]:
    """Return the messages of one attempt. Either list may be empty."""
    prompts, turns = _split_history(history)
    unmatched = dict(enumerate(turns))
    by_action: dict[str, deque[int]] = {}
    for index, turn in unmatched.items():
        by_action.setdefault(_action(turn.message), deque()).append(index)
    tools = {name for turn in turns for name, _ in _structured_calls(turn.message)}
    messages = prompts
    for number, step in enumerate(steps):
        queue = by_action.get(_action(step))
        turn_message = unmatched.pop(queue.popleft()).message if queue else {}
        messages += _step_messages(f"step-{number}", step, turn_message, tools)
    texts = [_text(turn.message) for turn in unmatched.values()]
    parse = max(
        function_action, fenced_action, key=lambda each: sum(each(text) is not None for text in texts)
    )
    for index, turn in unmatched.items():
        messages += _turn_messages(f"turn-{index}", turn, parse)
    return messages


def _split_history(history: list[JsonObject]) -> tuple[list[Json], list[_Turn]]:
    """Return the prompts and the agent's own turns. A demonstration is shown to it, and so is system text."""
    prompts: list[Json] = []
    turns: list[_Turn] = []
    for message in history:
        if message.get("is_demo") or message["role"] == "system":
            prompts.append({"role": "system", "content": _text(message)})
        elif message["role"] in AGENT_ROLES:
            turns.append(_Turn(message, []))
        elif turns and message["role"] in ("user", "tool"):
            turns[-1].answers.append(message)
        else:
            prompts.append({"role": message["role"], "content": first_of(message, "content", "text")})
    return prompts, turns


def _text(message: JsonObject) -> str:
    return text_of(first_of(message, "content", "text", "system_prompt"))


def _action(step: JsonObject) -> str:
    return as_text(step.get("action")).strip()


def _structured_calls(message: JsonObject) -> list[tuple[str, Json]]:
    functions = (call["function"] for call in message.get("tool_calls") or [])
    return [(function["name"], function.get("arguments")) for function in functions]


def _step_messages(call_id: str, step: JsonObject, turn: JsonObject, tools: set[str]) -> Iterator[Json]:
    action, response = _action(step), as_text(step.get("response"))
    thought = as_text(step["thought"]) if "thought" in step else response
    if _is_exit(action, thought):
        # After repeated format errors, the response is the model's last.
        yield {"role": "assistant", "content": response if action == "exit_format" else None}
        return
    calls = _calls(call_id, turn, action, response, tools)
    yield _agent_message(thought if action else thought or response, calls, turn)
    # A blocked command and a syntax error take no time, and leave no output and no history.
    if turn or step.get("observation") or step.get("execution_time") != 0:
        output = as_text(step.get("observation"))
        yield from (native_result(call["id"], None, output, refusal_flag(output)) for call in calls)


def _turn_messages(call_id: str, turn: _Turn, parse: Callable[[str], WrittenAction | None]) -> Iterator[Json]:
    """Convert a turn that only the history has, as in a demonstration or a training set."""
    message, text = turn.message, _text(turn.message)
    thought, action = as_text(message.get("thought", text)), _action(message)
    if _is_exit(action, thought) and "action" in message:
        return
    calls = _calls(call_id, message, action, text, set())
    if not calls and "action" not in message and (written := parse(text)):
        thought, calls = written.thought, [native_call(call_id, written.name, written.arguments)]
    yield _agent_message(thought, calls, message)
    for call, answer in zip(calls, turn.answers, strict=False):
        output = _text(answer).removeprefix("OBSERVATION:\n")
        yield native_result(call["id"], None, output, refusal_flag(output))
    if calls and not turn.answers and _submits(calls[-1]):
        yield native_result(calls[-1]["id"], None, "", False)
    for answer in turn.answers[len(calls) :]:
        yield {"role": "tool" if answer["role"] == "tool" else "user", "content": _text(answer)}


def _is_exit(action: str, thought: str) -> bool:
    return (not action or action in _EXIT_ACTIONS) and thought.startswith(_EXIT_THOUGHTS)


def _submits(call: ToolCall) -> bool:
    """Return whether this is the call that ends a run, whose output the model is never shown."""
    submit = native_call(None, SHELL_TOOL, {"command": "submit"})
    return call["function"]["name"] == "submit" or call["function"] == submit["function"]


def _calls(call_id: str, turn: JsonObject, action: str, response: str, tools: set[str]) -> list[ToolCall]:
    """Return the calls as the model made them. Each was run as `action`, which is a shell command."""
    if structured := _structured_calls(turn):
        return [native_call(f"{call_id}.{index}", *call) for index, call in enumerate(structured)]
    if not action:
        return []
    program = action.split(maxsplit=1)[0]
    if (written := function_action(response)) and written.name == program != SHELL_TOOL:
        return [native_call(call_id, program, written.arguments)]
    name = program if tools and program in (*tools, "submit") else SHELL_TOOL
    return [native_call(call_id, name, {"command": action})]


def _agent_message(text: str, calls: list[ToolCall], turn: JsonObject) -> JsonObject:
    message: JsonObject = {
        "role": "assistant",
        "content": with_text(turn.get("content"), text.strip()),
        "tool_calls": calls or None,
    }
    blocks = [
        as_map(block).get("thinking") or HIDDEN_REASONING for block in turn.get("thinking_blocks") or []
    ]
    reasoning = [each for each in blocks or [turn.get("reasoning_content")] if each]
    return message | {"reasoning": reasoning} if reasoning else message
