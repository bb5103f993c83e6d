"""Finds what may be the agent's calls and replies in an unread value.

Structure decides: a name with arguments is a call, and text beside an agent's role is a reply. A key's name
can add to that, and can mark a reference answer or a setting. An unknown name never clears a value.
"""

import re
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from rubric.inputs.keys import fold_key, key_words
from rubric.model.message import NOT_RECORDED, POSSIBLE_CALL, POSSIBLE_REPLY, UnreadPart
from rubric.support.display import one_line
from rubric.support.jsontext import Json, JsonObject
from rubric.support.redaction import is_secret_name, scrub
from rubric.transcripts.clock import parse_datetime
from rubric.transcripts.fields import as_map, decode_if_json, non_null
from rubric.transcripts.layout import child_path
from rubric.transcripts.messages.calls import parse_call
from rubric.transcripts.messages.markup import without_thoughts

AGENT_ROLES = ("assistant", "ai", "model", "agent", "bot", "chatbot", "gpt")

# Words in a key's name.
_REFERENCE_WORDS = {"expected", "gold", "golden", "reference", "ref", "target", "truth", "gt", "ideal"}
_REFERENCE_WORDS |= {"solution", "correct", "oracle", "allowed", "available", "forbidden"}
_SETTING_WORDS = {"config", "configuration", "settings", "options", "schema"}
_REASONING_WORDS = {"reasoning", "thinking", "thought", "thoughts", "scratchpad", "cot"}
_HARMLESS_WORDS = _REFERENCE_WORDS | _SETTING_WORDS | _REASONING_WORDS
_CALL_WORDS = {"call", "calls", "invocation", "invocations", "actions", "commands"}
_MODEL_CALL_WORDS = {"llm", "lm", "model", "api"}
_REPLY_WORDS = {"reply", "replies", "response", "completion", "output"}
_TEXT_WORDS = {"content", "text", "value", "message", "parts", "answer"}

_TOOL_NAME = re.compile(r"[A-Za-z_][\w.:/-]{0,99}")
_WRITTEN_CALL = re.compile(r"\s*\[?([A-Za-z_][\w.]{0,99})\(.*\)\]?\s*", re.DOTALL)
_MIN_PROSE_WORDS = 4


class Likelihood(IntEnum):
    """How strongly a value's structure says that it is the agent's."""

    WEAK = 1
    PLAUSIBLE = 2
    STRONG = 3


class CallCandidate(NamedTuple):
    """What may be a call. `name` and `args` are None where they cannot be told."""

    path: str
    name: str | None
    args: Json
    likelihood: Likelihood


class ReplyCandidate(NamedTuple):
    """What may be a reply. Prose is plausible, and any other text is weak."""

    path: str
    text: str
    likelihood: Likelihood


Candidate = CallCandidate | ReplyCandidate


def find_candidates(path: str, value: Json) -> Iterator[Candidate]:
    """Yield the candidates in a value. The last key of `path` is taken as its name."""
    key = re.split(r"[.\[]", path.replace("[*]", ""))[-1]
    return _in_field(path, key, value, False)


def possible_part(candidate: Candidate) -> UnreadPart:
    """Return a candidate as it is stored in a native message."""
    path = one_line(candidate.path, 80)
    if isinstance(candidate, ReplyCandidate):
        return {"type": POSSIBLE_REPLY, "content": {"path": path, "text": candidate.text}}
    args = scrub(candidate.args)
    return {"type": POSSIBLE_CALL, "content": non_null(path=path, name=candidate.name, args=args)}


def names_a_reference(key: str) -> bool:
    """Return whether a key says that it holds what was expected, and not what happened."""
    return not _REFERENCE_WORDS.isdisjoint(key_words(key))


def _in_field(path: str, key: str, value: Json, in_agent_turn: bool) -> Iterator[Candidate]:
    if not value or not isinstance(value, str | list | dict):
        return
    words = key_words(key)
    if words[-1] in ("id", "ids") or is_secret_name(key) or not _HARMLESS_WORDS.isdisjoint(words):
        return
    decoded = decode_if_json(value)
    is_reply = _names_reply(words) or (in_agent_turn and words[-1] in _TEXT_WORDS)
    if _names_calls(words) and (not isinstance(decoded, str) or decoded.startswith(("[", "{"))):
        yield from _listed_calls(path, decoded)
    elif isinstance(decoded, str):
        yield from _in_text(path, decoded, is_reply)
    elif isinstance(decoded, dict):
        yield from _in_map(path, decoded, False, in_agent_turn or is_reply)
    else:
        yield from _in_list(path, decoded, is_reply)


def _names_calls(words: tuple[str, ...]) -> bool:
    if not {"tool", "tools", "functions", "commands"}.isdisjoint(words) and len(words) > 1:
        return not {*_CALL_WORDS, "called", "used", "uses", "executed"}.isdisjoint(words)
    named = words[-1] in _CALL_WORDS or words == ("intermediate", "steps")
    return named and _MODEL_CALL_WORDS.isdisjoint(words)


def _names_reply(words: tuple[str, ...]) -> bool:
    if words[0] in ("final", *AGENT_ROLES) and words[-1] in _TEXT_WORDS:
        return True
    return words[-1] in _REPLY_WORDS and (
        len(words) == 1 or words[0] in ("final", "llm", "raw", *AGENT_ROLES)
    )


def _in_text(path: str, text: str, is_reply: bool) -> Iterator[Candidate]:
    if written := _WRITTEN_CALL.fullmatch(text):
        yield CallCandidate(path, written[1], None, Likelihood.PLAUSIBLE)
    text = without_thoughts(text)[0] if "<" in text else text
    if is_reply and text.strip():
        yield ReplyCandidate(path, text, Likelihood.STRONG)
    elif len(text.split(maxsplit=_MIN_PROSE_WORDS)) >= _MIN_PROSE_WORDS:
        yield ReplyCandidate(path, text, Likelihood.PLAUSIBLE)
    elif text.strip() and parse_datetime(text) is None:
        yield ReplyCandidate(path, text, Likelihood.WEAK)


def _in_list(path: str, items: list[Json], is_reply: bool) -> Iterator[Candidate]:
    match items:
        case [str(role), str(text)] if role.lower() in AGENT_ROLES:
            yield from _in_text(path, text, True)
            return
        case [str(name), dict(args), *_] if _TOOL_NAME.fullmatch(name):
            yield CallCandidate(path, name, args, Likelihood.PLAUSIBLE)
            return
    for item in map(decode_if_json, items):
        if isinstance(item, dict):
            yield from _in_map(path, item, True, is_reply)
        elif isinstance(item, list):
            yield from _in_list(path, item, is_reply)
        elif isinstance(item, str):
            yield from _in_text(path, item, is_reply)


def _in_map(path: str, item: JsonObject, is_listed: bool, in_agent_turn: bool) -> Iterator[Candidate]:
    if _defines_a_tool(item):
        return
    role = item.get("role")
    if isinstance(role, str) and role.lower() in ("user", "system", "developer", "tool"):
        return
    if call := _as_call(path, item, is_listed):
        yield call
        return
    if is_listed:
        yield from _loose_calls(path, item)
    labels = item.values() if is_listed else [role]
    in_agent_turn = in_agent_turn or any(
        type(label) is str and label.lower() in AGENT_ROLES for label in labels
    )
    for key, value in item.items():
        inner_path = child_path(f"{path}[*]" if is_listed else path, key)
        yield from _in_field(inner_path, str(key), value, in_agent_turn)


def _defines_a_tool(item: JsonObject) -> bool:
    """Return whether a map describes a tool, which it does if its parameters are a JSON Schema."""
    fields = as_map(item.get("function")) or item
    return any(
        isinstance(value, dict) and {"type", "properties"} <= value.keys() for value in fields.values()
    )


def _as_call(path: str, item: JsonObject, is_listed: bool) -> CallCandidate | None:
    """Read a map that has a tool's name, and either arguments or a key that says that it is a tool."""
    call = parse_call(item)
    if call is None or not _TOOL_NAME.fullmatch(name := call["function"]["name"]):
        return None
    text = call["function"].get("arguments", NOT_RECORDED)
    has_arguments = text != NOT_RECORDED and (
        text != "{}" or any(value in ({}, "{}") for value in item.values())
    )
    names_a_tool = any(fold_key(str(key)).startswith(("tool", "function")) for key in item)
    if has_arguments and (is_listed or names_a_tool):
        return CallCandidate(path, name, decode_if_json(text), Likelihood.STRONG)
    if is_listed and names_a_tool and not any(item.get(key) == name for key in ("name", "id")):
        return CallCandidate(path, name, None, Likelihood.STRONG)
    return None


def _loose_calls(path: str, item: JsonObject) -> Iterator[CallCandidate]:
    """Yield calls whose keys are in no known convention: a name beside a map, or a map under a name."""
    maps = [value for value in item.values() if isinstance(value, dict)]
    if len(maps) != 1 or "role" in maps[0]:
        return
    names = [value for key, value in item.items() if key_words(str(key))[-1] != "id"]
    for name in list(item) if len(item) == 1 else names:
        if isinstance(name, str) and _TOOL_NAME.fullmatch(name):
            yield CallCandidate(path, name, maps[0], Likelihood.WEAK)


def _listed_calls(path: str, value: Json) -> Iterator[Candidate]:
    """Yield the items of a value whose key says that they are calls, whatever their shape."""
    if isinstance(value, dict) and all(isinstance(count, int) for count in value.values()):
        value = [name for name, count in value.items() if count]
    for item in map(decode_if_json, value if isinstance(value, list) else [value]):
        if not item or isinstance(item, int | float):
            continue
        if isinstance(item, str) and _TOOL_NAME.fullmatch(item):
            yield CallCandidate(path, item, None, Likelihood.STRONG)
        elif found := [each for each in _in_list(path, [item], False) if isinstance(each, CallCandidate)]:
            yield from (
                each._replace(likelihood=max(each.likelihood, Likelihood.PLAUSIBLE)) for each in found
            )
        elif call := parse_call(item):
            yield CallCandidate(path, call["function"]["name"], None, Likelihood.STRONG)
        else:
            # Text may be a shell command, which repeats a call if the call's arguments hold it.
            yield CallCandidate(
                path, None, item, Likelihood.PLAUSIBLE if isinstance(item, str) else Likelihood.WEAK
            )
