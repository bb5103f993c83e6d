"""Constructors for native calls, results and placeholders."""

from rubric.model.message import UNRECORDED_CALLS, ErrorFlag, FunctionCall, Message, ToolCall
from rubric.support.jsontext import dumps
from rubric.transcripts.fields import as_id, is_null

UNREAD_CALLS_WARNING = (
    "some calls could not be read (not recorded, in a missing file, or written as plain text), so checks"
    " that depend on them are errors"
)


def native_call(call_id: object, name: str, arguments: object) -> ToolCall:
    """Build a tool call. Arguments that are text are assumed to be JSON already."""
    text = (
        "{}" if is_null(arguments) else arguments if isinstance(arguments, str) else dumps(arguments).decode()
    )
    function: FunctionCall = {"name": name, "arguments": text}
    if id_text := as_id(call_id):
        return {"id": id_text, "type": "function", "function": function}
    return {"type": "function", "function": function}


def native_result(call_id: object, name: object, text: str | None, failed: ErrorFlag | None) -> Message:
    """Build a tool result.

    `failed` is the source's flag. With None the result's text decides, and with `NOT_RECORDED` it is unknown.
    """
    result: Message = {"role": "tool"}
    if id_text := as_id(call_id):
        result["tool_call_id"] = id_text
    if name_text := as_id(name):
        result["name"] = name_text
    result["content"] = text
    if failed is not None:
        result["is_error"] = failed
    return result


def missing_calls_placeholder(what: str) -> Message:
    """Build a placeholder for calls that were not read, such as those in a file that was not found."""
    return {"role": "assistant", "content": None, "unread": [{"type": UNRECORDED_CALLS, "content": what}]}
