"""Reads the parts of a message's content, and the items of OpenAI's Responses API.

Each type is read, declared harmless, or marked unread. The lists follow the providers' own SDKs.
"""

from collections.abc import Callable

from rubric.model.message import HIDDEN_REASONING
from rubric.support.jsontext import JsonObject
from rubric.transcripts.fields import as_map, as_text, decode_if_json, first_of, is_null, word_set
from rubric.transcripts.messages import ai_sdk, built_in_tools
from rubric.transcripts.messages.calls import folded_fields, read_call, read_result, result_text
from rubric.transcripts.messages.message_builder import MessageBuilder

PartReader = Callable[[JsonObject, MessageBuilder], None]

_PATH = "message.content[*]"
_TEXT_KEYS = ("text", "content", "refusal", "value")
_REASONING_KEYS = ("thinking", "reasoning", "text", "content", "summary", "value")
# What providers attach to a part: ids, settings, signatures, and the sources that a text cites.
_METADATA_KEYS = word_set(
    """type id index status state thought signature thoughtsignature encryptedcontent cachecontrol citations
    annotations logprobs promptcachebreakpoint provideroptions providermetadata providername providerdetails
    mediaresolution mediaprocessing partmetadata videometadata audiometadata imagemetadata speechmetadata
    documentmetadata spreadsheetmetadata"""
)
_RESULT_SUFFIXES = ("tool_result", "_call_output", "tool_call_response", "function_response")
_MEDIA_TYPES = word_set(
    """image image_url input_image audio input_audio output_audio audio_url video video_url file input_file
    document document_url blob uri media binary text_plain search_result container_upload uploaded_file
    inlinedata filedata searchresult"""
)
# Settings, lists of tools, markers and summaries of earlier turns. An approval's outcome shows in its call.
HARMLESS_TYPES = word_set(
    """cachepoint cache_point step_start compaction compaction_trigger configuration_update fallback
    reasoning_deadline current_time_reminder additional_tools mcp_list_tools mcp_tool_listing tool_addition
    tool_removal tooladdition toolremoval mcp_approval_response tool_approval_request
    tool_approval_response"""
)
_ITEM_TYPES = ("reasoning", "mcp_list_tools", "mcp_approval_request", "configuration_update")


def is_responses_item(kind: object) -> bool:
    """Return whether a `type` is that of a Responses item, which appears among messages but has no role."""
    return isinstance(kind, str) and (kind in _ITEM_TYPES or kind.endswith(("_call", "_call_output")))


def read_content(content: object, builder: MessageBuilder) -> None:
    """Add text, one part or a list of parts to the message. A part of an unknown type is marked unread."""
    for part in content if isinstance(content, list) else [content]:
        if isinstance(part, dict):
            _read_part(part, builder)
        elif isinstance(part, list):
            builder.add_unread("list", part)
        elif not is_null(part):
            builder.add_text(as_text(part))


def _read_part(part: JsonObject, builder: MessageBuilder) -> None:
    fields = folded_fields(part)
    if "type" not in fields:
        _read_keyed_part(part, fields, builder)
        return
    kind = as_text(fields["type"]).lower().replace("-", "_")
    if ai_sdk.is_tool_part(fields):
        ai_sdk.read_tool_part(part, builder)
    elif fields.get("thought") is True or kind.endswith("reasoningcontent"):
        _read_reasoning(part, builder)
    elif reader := _READERS.get(kind):
        reader(part, builder)
    elif kind in HARMLESS_TYPES:
        builder.read_warnings.add_harmless(part)
        if kind == "step_start":
            builder.start_response()
    elif kind in _MEDIA_TYPES:
        builder.add_media(kind, part)
        builder.add_text(as_text(fields.get("transcript")))
    elif kind.startswith("data_"):
        ai_sdk.read_data_part(part, builder)
    elif kind.endswith(_RESULT_SUFFIXES):
        built_in_tools.read_output(part, builder)
    elif kind.endswith("_call"):
        built_in_tools.read_call_item(kind.removesuffix("_call"), part, builder)
    else:
        builder.add_unread(kind, part)


def _read_text(part: JsonObject, builder: MessageBuilder) -> None:
    fields = folded_fields(part)
    key = next((key for key in _TEXT_KEYS if fields.get(key, "") != ""), "text")
    text = as_map(text := fields.get(key, "")).get("value", text)
    if isinstance(text, str | None):
        builder.add_text(text or "", cited=bool(fields.get("citations")))
        builder.set_aside(_PATH, part, read=(key,), harmless=_METADATA_KEYS, may_be_text=True)
    else:
        builder.add_unread(fields["type"], part)


def _read_reasoning(part: JsonObject, builder: MessageBuilder) -> None:
    fields = folded_fields(part)
    # Inspect AI keeps the ciphertext where the text would be.
    is_redacted = fields.get("redacted") is True
    found = [fields[key] for key in (("summary",) if is_redacted else _REASONING_KEYS) if fields.get(key)]
    for value in found:
        builder.add_ungraded("reasoning", value)
    if is_redacted or not found or fields.get("encryptedcontent") or fields.get("data"):
        builder.add_ungraded("reasoning", HIDDEN_REASONING)
    private = {"data", "details", "url", "mediatype", "file", "redacted"}
    builder.set_aside(_PATH, part, read=_REASONING_KEYS, harmless=_METADATA_KEYS | private)


def _read_call(part: JsonObject, builder: MessageBuilder) -> None:
    # LLaMA-Factory keeps the whole call as JSON text.
    read_call(part["value"] if part.keys() == {"type", "value"} else part, builder)


def _read_wrapped(part: JsonObject, builder: MessageBuilder) -> None:
    """Read a provider's own part, which LangChain wraps if it has no equivalent."""
    read_content(as_map(part.get("value")) or {**part, "type": "unknown"}, builder)
    builder.set_aside(_PATH, part, read=("value",), harmless=_METADATA_KEYS)


def _read_steering_message(part: JsonObject, builder: MessageBuilder) -> None:
    """Read what the user said while the agent was working, which the AI SDK keeps among the agent's parts."""
    with builder.interruption("user") as user:
        read_content(part.get("parts"), user)
    builder.set_aside(_PATH, part, read=("parts",), harmless=_METADATA_KEYS)


def _read_keyed_part(part: JsonObject, fields: JsonObject, builder: MessageBuilder) -> None:
    """Read a part of Gemini or Bedrock, which is identified by its key and not by a `type`."""
    if fields.get("thought") is True and "text" in fields:
        builder.add_ungraded("reasoning", fields.pop("text"))
    for key, value in fields.items():
        if key == "text" and isinstance(value, str):
            builder.add_text(value)
        elif key in _KEYED_READERS and isinstance(value := decode_if_json(value), dict):
            _KEYED_READERS[key](value, builder)
        elif key == "reasoningcontent":
            builder.add_ungraded("reasoning", value)
        elif key in _MEDIA_TYPES:
            builder.add_media(key, part)
        elif key in _METADATA_KEYS or key in HARMLESS_TYPES:
            builder.read_warnings.add_harmless(value)
        else:
            builder.add_unread(key, part)
            return


def _read_cited_text(block: JsonObject, builder: MessageBuilder) -> None:
    builder.add_text(result_text(block.get("content"), builder), cited=True)
    builder.set_aside(_PATH, block, read=("content",), harmless=_METADATA_KEYS)


def _read_guarded(block: JsonObject, builder: MessageBuilder) -> None:
    guarded = as_map(block.get("text"))
    read_content({**block, "text": first_of(guarded, "text") or block.get("text")}, builder)
    builder.set_aside(_PATH, guarded, read=("text",), harmless=("qualifiers",))


def _read_transcription(block: JsonObject, builder: MessageBuilder) -> None:
    builder.add_text(as_text(block.get("text")))
    timing = ("words", "languagecode", "speakerlabel", "startoffset", "endoffset")
    builder.set_aside(_PATH, block, read=("text",), harmless=timing)


def _by_type(readers: dict[str, PartReader]) -> dict[str, PartReader]:
    return {kind: reader for kinds, reader in readers.items() for kind in kinds.split()}


_READERS = _by_type(
    {
        "text input_text output_text refusal": _read_text,
        "thinking redacted_thinking thought reasoning reasoning_content reasoning_text": _read_reasoning,
        "redacted_reasoning reasoning_file": _read_reasoning,
        "tool_use server_tool_use mcp_tool_use function function_call custom_tool_call": _read_call,
        "tool_call tool_call_chunk invalid_tool_call server_tool_call_chunk": _read_call,
        "server_tool_call": built_in_tools.read_server_call,
        "server_tool_call_response": built_in_tools.read_server_response,
        "mcp_call mcp_approval_request": built_in_tools.read_mcp_item,
        "program": built_in_tools.read_program,
        "program_output": built_in_tools.read_output,
        "tool_search_output": built_in_tools.read_tool_search_output,
        "non_standard": _read_wrapped,
        "tool_invocation": ai_sdk.read_invocation_part,
        "tool_error": ai_sdk.read_error_part,
        "source source_url source_document": ai_sdk.read_source_part,
        "custom": ai_sdk.read_custom_part,
        "steering_message": _read_steering_message,
    }
)
_KEYED_READERS = _by_type(
    {
        "functioncall tooluse": read_call,
        "functionresponse toolresult": read_result,
        "toolcall": built_in_tools.read_gemini_call,
        "toolresponse": built_in_tools.read_gemini_response,
        "executablecode": built_in_tools.read_executable_code,
        "codeexecutionresult": built_in_tools.read_code_result,
        "citationscontent": _read_cited_text,
        "guardcontent": _read_guarded,
        "audiotranscription": _read_transcription,
    }
)
