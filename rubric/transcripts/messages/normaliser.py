"""Converts any provider's messages to native ones. Normalising twice changes nothing that is graded.

What a message holds under unknown keys may be request settings, so credentials are redacted from it.
"""

from rubric.inputs.keys import fold_key
from rubric.model.message import NOT_RECORDED, POSSIBLE_REPLY, Message, MessageRole
from rubric.support.jsontext import Json, JsonObject
from rubric.support.redaction import scrub
from rubric.transcripts.fields import (
    BadRowError,
    as_list,
    as_map,
    as_text,
    decode_if_json,
    first_of,
    word_set,
)
from rubric.transcripts.messages.calls import CALL_ID_KEYS, RESULT_KEYS, folded_fields, read_call, read_result
from rubric.transcripts.messages.candidates import AGENT_ROLES
from rubric.transcripts.messages.chat_messages import CALL_KEYS, CHAT_KEYS, has_content, read_chat_message
from rubric.transcripts.messages.inline_calls import parse_inline_calls
from rubric.transcripts.messages.message_builder import CONTENT_KEYS, MessageBuilder
from rubric.transcripts.messages.pairing import pair_calls
from rubric.transcripts.messages.parts import HARMLESS_TYPES, is_responses_item, read_content
from rubric.transcripts.messages.pydantic_ai import is_pydantic_ai_message, with_roles
from rubric.transcripts.messages.searches import GROUNDING_KEYS, search_messages
from rubric.transcripts.messages.unknown_fields import add_unknown_fields
from rubric.transcripts.read_warnings import ReadWarnings

_ROLE_SPELLINGS: dict[MessageRole, tuple[str, ...]] = {
    "assistant": AGENT_ROLES,
    "user": ("user", "human", "customer"),
    "system": ("system", "developer"),
    "tool": ("tool", "function", "toolresult", "ipython", "observation"),
}
_ROLES = {spelling: role for role, spellings in _ROLE_SPELLINGS.items() for spelling in spellings}
_ROLE_KEYS = ("role", "from", "speaker", "sender", "author", "type")
_TIME_KEYS = ("virtualtime", "time", "timestamp", "createdat")
_LABEL_KEYS = frozenset(
    [*_ROLE_KEYS, *_TIME_KEYS, *CALL_ID_KEYS, "name", "iserror", "error", "status", "sameturn"]
)
_KNOWN_KEYS = _LABEL_KEYS | CHAT_KEYS | {*GROUNDING_KEYS}
_RESULT_KEYS = RESULT_KEYS | CHAT_KEYS
# Kept on the native message: a response's own records, and copies of its content.
_HARMLESS_KEYS = word_set(
    """model usage usagemetadata stopreason stopsequence stopdetails finishreason phase channel cachecontrol
    container contextmanagement diagnostics inputtransformations parsed audio reasoningsignature"""
)


def normalise(messages: list[Json], read_warnings: ReadWarnings) -> list[Message]:
    """Convert a conversation. Raises `BadRowError` if nothing in it is a message."""
    if messages and not any(map(is_message, messages)):
        raise BadRowError("no item of `messages` has a known `role`")
    native: list[Message] = []
    after_agent = after_item = False
    open_tag = None
    unclosed: list[tuple[Message, str]] = []
    for source in messages:
        converted, builder = _read_message(source, read_warnings, open_tag)
        open_tag = builder.open_tag
        if builder.unclosed:
            unclosed.append((converted[0], builder.unclosed))
        by_agent = bool(converted) and converted[0]["role"] == "assistant"
        # The Responses API lists each call of a response as an item of its own.
        is_item = by_agent and is_responses_item(_unwrap(source).get("type"))
        if by_agent and after_agent and (is_item or after_item):
            converted[0].setdefault("same_turn", True)
        after_agent, after_item = by_agent, is_item
        native += converted
    if unclosed:
        _report_unclosed(unclosed, native, read_warnings)
    return parse_inline_calls(pair_calls(native), read_warnings)


def _report_unclosed(
    unclosed: list[tuple[Message, str]], messages: list[Message], read_warnings: ReadWarnings
) -> None:
    """A lone completion that never closes the prompt's tag is empty, and so fails every check.

    In a longer chat, the tag may be only the user's last word, and dropping the reply could pass a
    negative check.
    """
    if any(each["role"] == "assistant" and (each["content"] or "tool_calls" in each) for each in messages):
        for message, text in unclosed:
            content = {"path": "message.content", "text": text}
            message.setdefault("unread", []).append({"type": POSSIBLE_REPLY, "content": content})
    else:
        read_warnings.add("a completion never closes the `<think>` that its prompt opens, so it has no reply")


def is_message(value: object) -> bool:
    fields = folded_fields(_unwrap(value))
    has_body = any(key in fields for key in (*CONTENT_KEYS, *CALL_KEYS))
    return bool(_role(fields) and (has_body or "role" in fields)) or is_responses_item(fields.get("type"))


def read_message(source: Json, read_warnings: ReadWarnings) -> list[Message]:
    """Convert one message. It gives several if, for example, it holds tool results."""
    return _read_message(source, read_warnings, None)[0]


def _read_message(
    source: Json, read_warnings: ReadWarnings, open_tag: str | None
) -> tuple[list[Message], MessageBuilder]:
    message = _unwrap(source)
    if is_pydantic_ai_message(message):
        chat = with_roles(message, read_warnings)
        converted = [native for each in chat for native in read_message(each, read_warnings)]
        return converted, MessageBuilder("assistant", read_warnings)
    fields = folded_fields(message)
    role = None if as_text(fields.get("type")) in HARMLESS_TYPES else _role(fields)
    builder = MessageBuilder("user" if role == "tool" else role or "assistant", read_warnings, open_tag)
    if role == "tool":
        _read_tool_message(fields, builder)
    elif role:
        read_chat_message(fields, builder)
    elif first_of(fields, "role", "from") == "function_call":
        for call in as_list(decode_if_json(first_of(fields, "value", "content"))) or [None]:
            read_call(call, builder)
        builder.set_aside("message", message, ("value" if "value" in fields else "content",), _LABEL_KEYS)
    elif "type" in fields and ("role" not in fields or as_text(fields["type"]) in HARMLESS_TYPES):
        read_content(message, builder)
    elif source is not None:
        builder.add_unread(first_of(fields, *_ROLE_KEYS) or "message without a role", scrub(source))
    for path, unknown in builder.unknown_fields:
        add_unknown_fields(unknown, builder, path=path)
    native = _with_further_fields(message, fields, role, builder) if role else builder.messages()
    if (time := first_of(fields, *_TIME_KEYS)) is not None:
        for each in native:
            each["time"] = time
    if role == "assistant" and (same_turn := fields.get("sameturn")) is not None:
        native[0]["same_turn"] = same_turn if isinstance(same_turn, bool) else NOT_RECORDED
    return native, builder


def _with_further_fields(
    message: JsonObject, fields: JsonObject, role: MessageRole, builder: MessageBuilder
) -> list[Message]:
    """Finish a message that has a role. Its further keys are accounted for, and kept."""
    further = {key: value for key, value in message.items() if value and fold_key(key) not in _KNOWN_KEYS}
    if role == "tool":
        further = {key: value for key, value in further.items() if fold_key(key) not in _RESULT_KEYS}
    unknown = {key: value for key, value in further.items() if fold_key(key) not in _HARMLESS_KEYS}
    if builder.read_warnings.harmless is not None:
        builder.read_warnings.add_harmless([fields.get(key) for key in (*_LABEL_KEYS, *_HARMLESS_KEYS)])
    # A message that was normalised before keeps its unknown fields, and already has their possible events.
    if not fields.get("unread"):
        add_unknown_fields(unknown, builder, bool(builder.calls_seen) or has_content(fields))
    native = builder.messages()
    if role == "assistant":
        # LangChain keeps Gemini's grounding in `response_metadata`.
        native = (
            search_messages(folded_fields(as_map(fields.get("responsemetadata"))) | fields, builder) + native
        )
    if further:
        next((each for each in native if "tool_calls" in each), native[0]).update(scrub(further))
    return native


def _unwrap(source: Json) -> JsonObject:
    """Return a message as a plain map. LangChain wraps messages, and callers may pass an SDK's objects."""
    if hasattr(source, "model_dump"):
        return as_map(source.model_dump(mode="json"))
    match source:
        case [str(role), content]:
            return {"role": role, "content": content}
        case {"kwargs": dict(fields), "id": [*_, str(class_name)]}:
            return {**fields, "type": class_name}
        case {"kwargs": {"type": str()} as fields}:
            return dict(fields)
        case {"type": str(kind), "data": {"content": _} as fields}:
            return {**fields, "type": kind}
        case {
            "author": str(),
            "content": {"role": str(), "parts": list()} as fields,
        }:  # an event of Google's ADK
            rest = {key: value for key, value in source.items() if key not in ("author", "content")}
            return {**rest, **fields}
        case {"role": str(), "message": {"content": _} as fields} if "content" not in source:
            return {key: value for key, value in source.items() if key != "message"} | dict(fields)
    return as_map(source)


def _role(fields: JsonObject) -> MessageRole | None:
    role_value = first_of(fields, *_ROLE_KEYS)
    if role_value is None:
        if "parts" not in fields:
            return None
        calls = any("functioncall" in folded_fields(as_map(part)) for part in as_list(fields["parts"]))
        return "assistant" if calls else "user"
    spelling = (
        fold_key(as_text(as_map(role_value).get("role", role_value)))
        .rstrip(".:")
        .removesuffix("chunk")
        .removesuffix("message")
    )
    if fields.get("type") in ("tool_result", "function") and "role" not in fields and "content" not in fields:
        return None
    return _ROLES.get(spelling)


def _read_tool_message(fields: JsonObject, builder: MessageBuilder) -> None:
    content_key = "content" if "content" in fields else "parts"
    content = fields.get(content_key)
    if isinstance(content, list) and content and all(map(_is_result_part, content)):
        read_content(content, builder)
        return
    # A tool message's `id` is the message's own, unless nothing else identifies the call.
    own_id = "requestor" not in fields and any(key in fields for key in ("name", "function", "toolname"))
    result = {key: value for key, value in fields.items() if key in _RESULT_KEYS and key != content_key}
    read_result({**result, "content": content, **({"id": None} if own_id else {})}, builder)


def _is_result_part(part: object) -> bool:
    fields = folded_fields(as_map(part))
    kind = fold_key(as_text(fields.get("type")))
    return (
        kind
        in ("toolresult", "toolerror", "toolapprovalresponse", "toolcallresponse", "servertoolcallresponse")
        or "functionresponse" in fields
        or "toolresult" in fields
    )
