"""Extracts reasoning and calls that a model wrote as tags in its text, where no server parsed them."""

import re

from rubric.model.message import ToolCall
from rubric.transcripts.fields import as_map, decode_if_json, first_of
from rubric.transcripts.messages.constructors import native_call

# Code comes first in each pattern, so that a tag which is only quoted is skipped.
_CODE = r"```[^`]*```|`[^`\n]*`"
_THINK_TAG = re.compile(rf"{_CODE}|<(/?)(think|thinking)>")
# The tags of Hermes, Llama, Claude, gpt-oss, Kimi and DeepSeek, whose bars are full-width.
_CALL = r"<(?:tool_call>|function=|\|python_tag\||invoke name=|\|call\||[|\uff5c]tool[_\u2581]call)"
_CALL_TAG = re.compile(rf"{_CODE}|({_CALL}|<\|channel\|>\w+ to=)")
_MARKUP = re.compile(rf"</?think|<\|channel\|>|{_CALL}")
# A chat template writes the tag straight after the token that starts the agent's turn, or after its role.
_TEMPLATE_TAG = re.compile(r"[|\uff5c]>\w*\s*<(think|thinking)>")
_TEMPLATE_TOKEN = re.compile(r"<[|\uff5c]")
_RESULT = re.compile(r"\s*<tool_response>(.*?)</tool_response>\s*", re.DOTALL)


def has_markup(text: str) -> bool:
    return _MARKUP.search(text) is not None


def open_think_tag(prompt: str, is_prefill: bool = False) -> str | None:
    """Return the name of the tag that a prompt leaves open, so that the completion starts as reasoning.

    The tag ends the prompt, or starts the agent's turn and only the first words of the reasoning follow. With
    `is_prefill`, the text is the start of that turn, and not a whole prompt.
    """
    start = prompt.rfind("<think")
    if start < 0 or not (tag := _THINK_TAG.match(prompt, start)):
        return None
    rest = prompt[tag.end() :]
    if not rest.strip():
        return tag[2]
    starts_turn = is_prefill or any(each.end() == tag.end() for each in _TEMPLATE_TAG.finditer(prompt))
    return tag[2] if starts_turn and f"</{tag[2]}>" not in rest and not _TEMPLATE_TOKEN.search(rest) else None


def split_at_template_tags(text: str) -> list[str]:
    """Split decoded tokens wherever a chat template starts a turn with a reasoning tag."""
    return _TEMPLATE_TAG.split(text)[::2]


def without_thoughts(text: str) -> tuple[str, list[str]]:
    """Return the reply and the pieces of reasoning. A chat template may have written the opening tag."""
    reply_parts: list[str] = []
    thoughts: list[str] = []
    start = at = 0
    unclosed = set()
    while tag := _THINK_TAG.search(text, at):
        previous, at, closing = at, tag.end(), f"</{tag[2]}>"
        if not tag[2]:
            continue
        if tag[1]:
            # A template opens only the first block. Servers show the user the text before a later stray tag.
            (reply_parts if start else thoughts).append(text[start : tag.start()])
            start = at
            continue
        end = -1 if closing in unclosed else text.find(closing, at)
        _, line_break, indent = text[previous : tag.start()].rpartition("\n")
        if end < 0 and (indent.strip() or not (line_break or previous == start)):
            unclosed.add(closing)
            continue
        end = len(text) if end < 0 else end
        reply_parts.append(text[start : tag.start()])
        thoughts.append(text[at:end])
        start = at = end + len(closing)
    if not start:
        return text, []
    return _joined([*reply_parts, text[start:]]), thoughts


def extract_calls(text: str) -> tuple[str, list[ToolCall]] | None:
    """Return the text without its `<tool_call>` blocks, and their calls. None if any is unreadable.

    A call in any other markup counts as unreadable.
    """
    reply_parts, calls = [], []
    start = at = 0
    while tag := _CALL_TAG.search(text, at):
        at = tag.end()
        if not tag[1]:
            continue
        if tag[1] != "<tool_call>":
            return None
        end = text.find("</tool_call>", at)
        end = len(text) if end < 0 else end
        call = as_map(decode_if_json(text[at:end]))
        if not isinstance(call.get("name"), str) or not call["name"]:
            return None
        if first_of(call, "arguments", "parameters") is None and len(call) > 1:
            return None
        reply_parts.append(text[start : tag.start()])
        calls.append(native_call(None, call["name"], first_of(call, "arguments", "parameters")))
        start = at = end + len("</tool_call>")
    return (_joined([*reply_parts, text[start:]]) if calls else text), calls


def extract_results(text: str) -> tuple[list[str], str]:
    """Return the `<tool_response>` blocks at the start of a text, and the rest of the text."""
    results, at = [], 0
    while block := _RESULT.match(text, at):
        results.append(block[1].strip())
        at = block.end()
    return results, text[at:]


def _joined(pieces: list[str]) -> str:
    return "\n".join(filter(None, (piece.strip() for piece in pieces)))
