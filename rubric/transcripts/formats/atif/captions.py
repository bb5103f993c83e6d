"""Undoes what Harbor's converters put in a step in place of the agent's own text and arguments."""

import re
from collections.abc import Iterator

from rubric.model.message import NOT_RECORDED
from rubric.support.jsontext import JsonObject
from rubric.transcripts.fields import as_text, dig

# What the converters write for a step in which the agent only called a tool.
_PLACEHOLDER = re.compile(r"[\[(]tool (?:use|calls?)(?:: [\w, .-]+)?[\])]|Tool call")
_SPLIT_BY_CALL = ("openhands", "claude-code", "codex")
# The captions that OpenHands makes of an action's arguments, and the argument that each gives whole.
_OPENHANDS_CAPTIONS = {
    "Running command: ": "command",
    "Running Python code interactively: ": "code",
    "I am thinking...: ": None,
    "Reading file: ": None,
    "I am interacting with the browser": None,
}


def without_captions(steps: list[JsonObject], agent: str) -> Iterator[JsonObject]:
    """Yield the steps, with each message that the agent did not write moved to `aside`."""
    previous: JsonObject = {}
    for step in steps:
        calls, text = step.get("tool_calls") or [], step.get("message")
        if not (calls and isinstance(text, str)):
            yield step
            continue
        opening = next((each for each in _OPENHANDS_CAPTIONS if text.startswith(each)), "")
        is_caption = _is_placeholder(text, calls[0]) or (agent == "openhands" and opening)
        changed = {"message": "", "aside": [text]} if is_caption else {}
        if agent == "openhands" and len(calls) == 1:
            yield {**step, **changed, "tool_calls": [_openhands_call(step, opening, previous)]}
        else:
            yield {**step, **changed}
        previous = step


def with_split_responses_marked(steps: list[JsonObject], agent: str) -> Iterator[JsonObject]:
    """Yield the steps, marking those that may be a further call of the response in the step before.

    A step should be one response, but converters write one for each call. Only the first has its own usage.
    """
    may_be_split = agent in _SPLIT_BY_CALL or any(step.get("metrics") for step in steps)
    latest: dict[bool, JsonObject] = {}
    for step in steps:
        is_sub_agent = bool(dig(step, "extra", "is_sidechain"))
        previous, latest[is_sub_agent] = latest.get(is_sub_agent, {}), step
        has_own_usage = step.get("metrics") and step["metrics"] != previous.get("metrics")
        has_own_text = step.get("message") and step["message"] != previous.get("message")
        is_own_response = has_own_usage or has_own_text or step.get("llm_call_count") == 1
        follows_a_call = step.get("tool_calls") and previous.get("tool_calls")
        is_unknown = (may_be_split and follows_a_call and not is_own_response) or (
            step.get("tool_calls") and step.get("llm_call_count") not in (None, 1)
        )
        yield {**step, "same_turn": NOT_RECORDED} if is_unknown else step


def _is_placeholder(text: str, call: JsonObject) -> bool:
    caption = f"Executed {call.get('function_name')}"
    return bool(_PLACEHOLDER.fullmatch(text)) or text in (
        caption,
        f"{caption} {call.get('tool_call_id')}",
        f"{caption} (no result)",
    )


def _openhands_call(step: JsonObject, opening: str, previous: JsonObject) -> JsonObject:
    """Harbor gives every call of a response the arguments of its first. A caption may have the true ones."""
    call: JsonObject = step["tool_calls"][0]
    arguments, earlier = call.get("arguments"), previous.get("tool_calls", [{}])[0]
    is_copy = arguments == earlier.get("arguments") and (
        (call.get("function_name"), step["message"]) != (earlier.get("function_name"), previous["message"])
    )
    if key := _OPENHANDS_CAPTIONS.get(opening):
        kept = arguments if isinstance(arguments, dict) and key in arguments else {}
        return {**call, "arguments": kept | {key: as_text(step["message"]).removeprefix(opening)}}
    return {**call, "arguments": NOT_RECORDED} if arguments and is_copy else call
