"""Reads what is particular to Vercel's AI SDK: the parts of its UI messages, and `generateText`'s steps."""

from rubric.model.message import NOT_RECORDED
from rubric.support.jsontext import Json, JsonObject
from rubric.transcripts.fields import as_list, as_map, as_text, first_of
from rubric.transcripts.messages.calls import folded_fields, read_call, read_result
from rubric.transcripts.messages.message_builder import MessageBuilder

_PATH = "message.parts[*]"
_OUTCOME_KEYS = ("output", "result", "errortext")


def is_tool_part(fields: JsonObject) -> bool:
    """Return whether a part holds a call and its state. Its type is `tool-NAME`, whatever the name."""
    kind = as_text(fields["type"])
    return kind == "dynamic-tool" or (kind.startswith("tool-") and "state" in fields)


def read_tool_part(part: JsonObject, builder: MessageBuilder) -> None:
    """Read a call with its state, in the form of version 4 or of later ones."""
    fields = folded_fields(part)
    kind, state = as_text(fields.pop("type", None)), fields.get("state")
    fields.setdefault("toolname", kind.removeprefix("tool-") if kind != "dynamic-tool" else None)
    if "input" not in fields and "args" not in fields:
        # Input that was invalid, or has not arrived yet.
        fields["input"] = fields.pop("rawinput", NOT_RECORDED if kind else None)
    elif isinstance(fields.get("input"), str):
        fields["type"] = "custom"
    result = first_of(fields, *_OUTCOME_KEYS)
    call = {key: value for key, value in fields.items() if key not in _OUTCOME_KEYS}
    if state in ("output-error", "output-denied"):
        call |= {"result": result or as_map(fields.get("approval")).get("reason") or "", "iserror": True}
    elif result is not None or state in ("result", "output-available"):
        call["result"] = "" if result is None else result
        if fields.get("preliminary"):
            call["iserror"] = NOT_RECORDED
    read_call(call, builder)


def read_invocation_part(part: JsonObject, builder: MessageBuilder) -> None:
    if isinstance(invocation := folded_fields(part).get("toolinvocation"), dict):
        read_tool_part(invocation, builder)
        builder.set_aside(_PATH, part, read=("type", "toolinvocation"))
    else:
        builder.add_unread(part.get("type"), part)


def read_error_part(part: JsonObject, builder: MessageBuilder) -> None:
    read_result({**part, "is_error": True}, builder)


def read_source_part(part: JsonObject, builder: MessageBuilder) -> None:
    """Keep a source that the text cites. A page on the web shows that a search was made."""
    source = as_map(part.get("source")) or part
    if source.get("url"):
        builder.cited_pages.append(source)
    builder.read_warnings.add_harmless(part)


def read_data_part(part: JsonObject, builder: MessageBuilder) -> None:
    """Keep data that the application sent to its interface. It may hold a sub-agent's calls."""
    builder.add_ungraded("aside", part)
    builder.set_aside(_PATH, part, read=("type",), harmless=("id",))


def read_custom_part(part: JsonObject, builder: MessageBuilder) -> None:
    """Read a provider's marker, which has only a kind and metadata. OpenAI's `custom` is a call."""
    if "kind" in part:
        builder.set_aside(_PATH, part, read=("type",), harmless=("kind",), may_be_text=True)
    else:
        read_call(part, builder)


def is_step(value: Json) -> bool:
    return (
        isinstance(value, dict) and "finishReason" in value and ("content" in value or "toolCalls" in value)
    )


def steps_message(steps: list[Json]) -> JsonObject:
    """Return one message with the parts of all the steps. Its results divide it into turns again."""
    parts = [part for step in steps for part in ({"type": "step-start"}, *_step_parts(step))]
    return {"role": "assistant", "content": parts}


def _step_parts(step: Json) -> list[Json]:
    if not is_step(step):
        return [{"type": "step", "content": step}]
    if "content" in step:
        return as_list(step["content"])
    return [
        *[{"type": "reasoning", "text": step.get("reasoning")}] * bool(step.get("reasoning")),
        {"type": "text", "text": step.get("text")},
        *({"type": "file", **as_map(file)} for file in as_list(step.get("files"))),
        *({"type": "source", **as_map(source)} for source in as_list(step.get("sources"))),
        *({"type": "tool-call", **as_map(call)} for call in as_list(step.get("toolCalls"))),
        *({"type": "tool-result", **as_map(result)} for result in as_list(step.get("toolResults"))),
    ]
