"""Builds the conversation of a verifiers rollout from its prompt, its completion and its trajectory."""

import re
from collections import Counter
from collections.abc import Iterator

from rubric.model.message import Message, MessageRole
from rubric.model.native_row import NativeRow
from rubric.support.jsontext import Json, JsonObject
from rubric.transcripts.fields import as_list, as_map, as_text, decode_if_json, dig, first_of
from rubric.transcripts.formats.base import FileContext, as_sub_agent_message
from rubric.transcripts.formats.python_calls import python_object
from rubric.transcripts.layout import HARMLESS, Fields
from rubric.transcripts.messages.markup import open_think_tag
from rubric.transcripts.messages.normaliser import read_message
from rubric.transcripts.messages.plain_text import text_of
from rubric.transcripts.messages.responses import is_conversation
from rubric.transcripts.read_warnings import ReadWarnings

_STEP = Fields(
    read="completion",
    harmless="prompt response tokens reward advantage is_truncated trajectory_id extras",
)
_TURN_LIMITS = ("max_turns_reached", "max_turns")
# An environment names its own conditions for success. These are the library's other limits.
_LIMIT = re.compile(r"max_\w+|prompt_too_long|context_length|\w*time(d_)?out\w*")


def stop_fields(error: Json, condition: Json, is_truncated: bool) -> NativeRow:
    if error or condition in ("has_error", "error"):
        described = first_of(as_map(error), "error_chain_repr", "message", "error", "type")
        return {"stop_reason": "error", "error": described or error or None}
    if condition in _TURN_LIMITS:
        return {"stop_reason": "step_cap"}
    if _LIMIT.fullmatch(as_text(condition)):
        return {"stop_reason": condition}
    return {"stop_reason": "length" if is_truncated else "finished" if condition else None}


def rollout_messages(row: JsonObject, context: FileContext) -> list[Json]:
    given = _messages(row.get("prompt"), "user")
    prompt = [native for each in given for native in as_given(each, context)]
    if given and dig(given[-1], "role") == "assistant":
        # A prefill is not graded, but the completion continues the reasoning that it opens.
        tag = open_think_tag(text_of(dig(given[-1], "content")), is_prefill=True)
        prompt[-1]["content"] = tag and f"<{tag}>"
    completion = _messages(row["completion"], "assistant")
    steps = decode_if_json(row.get("trajectory")) or []
    context.account(_STEP, steps, "trajectory")
    return [*prompt, *_only_in_trajectory(steps, completion, context), *completion]


def as_given(message: Json, context: FileContext) -> Iterator[Message]:
    """Convert a message of the prompt. The assistant's turns and their results are ungraded examples."""
    for native in read_message(message, context.read_warnings):
        if native["role"] in ("assistant", "tool"):
            yield {"role": "assistant", "content": None, "aside": [native]}
        else:
            yield native


def _messages(value: Json, role: MessageRole) -> list[Json]:
    """Return a prompt or a completion as messages. For a model with no chat template, it is text."""
    if isinstance(value, str):
        if not is_conversation(value):
            return [{"role": role, "content": value}]
        value = decode_if_json(value)  # a table's cell
    return [_with_decoded_calls(message, role) for message in as_list(value)]


def _with_decoded_calls(message: Json, role: MessageRole) -> Json:
    if dig(message, "role") == "text":
        return {**message, "role": role}
    calls = dig(message, "tool_calls")
    if not isinstance(calls, list):
        return message
    return {**message, "tool_calls": [_decoded_call(call) for call in calls]}


def _decoded_call(call: Json) -> Json:
    """Decode a call that was saved as its JSON, or as its `repr`."""
    decoded = decode_if_json(call)
    return python_object(decoded) or decoded if isinstance(decoded, str) else decoded


def _only_in_trajectory(steps: list[Json], completion: list[Json], context: FileContext) -> Iterator[Message]:
    """Yield the turns that the completion lacks, since it is built from the last step's prompt alone.

    They are a sub-agent's, or come before the environment cut the history short.
    """
    unseen = Counter(map(_outline, completion)) if steps else Counter()
    results = {
        as_text(message.get("tool_call_id")): message
        for step in steps
        for message in _messages(dig(step, "prompt"), "user")
        if dig(message, "role") == "tool"
    }
    for step in steps:
        is_main = dig(step, "trajectory_id") == dig(steps[-1], "trajectory_id")
        for message in _messages(dig(step, "completion"), "assistant"):
            if unseen[outline := _outline(message)] > 0:
                unseen[outline] -= 1
                context.account(HARMLESS, message)
                continue
            for native in read_message(message, context.read_warnings):
                yield native if is_main else as_sub_agent_message(native)
                for call in native.get("tool_calls", ()):
                    if result := results.get(as_text(call.get("id"))):
                        yield from read_message(result, context.read_warnings)


def _outline(message: Json) -> str:
    """Return what two copies of a turn share: its calls' ids and names or, without calls, its text."""
    natives = read_message(message, ReadWarnings())
    calls = [
        (call.get("id"), call["function"]["name"]) for each in natives for call in each.get("tool_calls", ())
    ]
    return as_text(calls or [(each["role"], as_text(each["content"]).strip()) for each in natives])
