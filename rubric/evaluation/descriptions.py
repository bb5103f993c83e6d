"""Short descriptions of expressions, values and events, for results and findings to quote."""

import re
from collections.abc import Iterable

import msgspec

from rubric.evaluation.redaction import (
    MAX_LENGTH,
    may_hide_a_secret,
    scrubbed_json,
    truncate,
    truncate_name,
    unless_secret,
)
from rubric.evaluation.transcript import is_transcript_call
from rubric.evaluation.values import ABSENT, Member, NumberRange, payload, step_of
from rubric.language.syntax import Node
from rubric.model.episode import Event
from rubric.model.unknown import Unknown
from rubric.support.cell import cell_as_json
from rubric.support.jsontext import Json, JsonObject

FULL_LENGTH = 20_000
"""The limit for what is shown in full. It keeps an argument that holds a file from swamping the results."""
_ESCAPES = str.maketrans({"\n": "\\n", "\r": "\\r", "\t": "\\t"})
_KEYS = re.compile(r'"([^"]*+)": ')
_encode = msgspec.json.Encoder(order="sorted", enc_hook=cell_as_json).encode


def written(node: Node) -> str:
    """The node's source text, on one line and truncated."""
    return truncate(" ".join(node.span.text[:1000].split()), 100)


def show(value: object, limit: int = MAX_LENGTH) -> str:
    """A value as a rubric would write it, redacted and truncated to about `limit` characters."""
    if type(value) is Event:
        result = value.fields.get("result") if is_transcript_call(value) else None
        value = payload(value) if result is None else {"args": payload(value), "result": result}
    if type(value) is str:
        text = truncate(value, limit)
        return f'"{text if text.isprintable() else text.translate(_ESCAPES)}"'
    if type(value) is not dict and type(value) is not list:
        return _format_scalar(value)
    try:
        text = msgspec.json.format(_encode(value), indent=0)[: limit * 5].decode(errors="ignore")
    except (TypeError, ValueError):
        text = ""
    # msgspec is fast, but it would write out a secret, and an `Unknown` as its fields.
    if not text or "code" in (keys := _KEYS.findall(text, 0, limit)) or may_hide_a_secret(text, keys):
        text = scrubbed_json(value, _format_scalar)
    return truncate(text, limit)


def _format_scalar(value: object) -> str:
    if type(value) is NumberRange:
        return f"{value.low} to {value.high}"
    if type(value) is Unknown or value is ABSENT:
        return "nothing" if value is ABSENT else "(unreadable)"
    if value is None or type(value) is bool:
        return "null" if value is None else str(value).lower()
    return truncate(str(value))


def event_label(event: Event) -> str:
    """The tool's name for a call, and otherwise the stream's."""
    name = event.fields.get("name") if event.stream == "calls" else None
    return truncate_name(name if type(name) is str else event.stream)


def location(event: Event | None, value: object = ABSENT) -> str:
    """Where an event, or a value in it, is: ` at step 9, issue_refund.args.order_id`."""
    if event is None:
        return ""
    path = "" if value is ABSENT or type(value) is Event else _path_to(value, event.fields) or ""
    step = step_of(event)
    return (
        f" in {event_label(event)}{path}" if step is None else f" at step {step}, {event_label(event)}{path}"
    )


def describe_outcome(call: Event) -> str:
    """A call's command or arguments, its location, whether it failed, and the start of its result."""
    command, result = call.fields.get("command"), call.fields.get("result")
    made = show(command if type(command) is str else payload(call)) + location(call)
    if result is None:
        return f"{made}, which has no result"
    outcome = "succeeded" if call.fields.get("ok") is True else "failed"
    return f"{made}, which {outcome} with the result {show(result)}"


def _path_to(value: object, owner: JsonObject | list[Json]) -> str | None:
    entries: Iterable[tuple[str | int, Json]] = owner.items() if isinstance(owner, dict) else enumerate(owner)
    for key, inner in entries:
        if inner is value:
            rest: str | None = ""
        elif type(inner) is dict or type(inner) is list:
            rest = _path_to(value, inner)
        else:
            continue
        if rest is not None:
            return (f".{truncate_name(key)}" if isinstance(key, str) else f"[{key}]") + rest
    return None


def describe(member: Member, excerpt: str | None = None, read_as: str | None = None) -> str:
    """A member's value followed by its location. The value is hidden if its path names a secret.

    Args:
        member: The member to describe.
        excerpt: A part of the value, to show instead of all of it.
        read_as: The path by which the rubric read the value. A value outside events has no other.
    """
    value, event = member.value, member.event
    where, text = location(event, value), show(value if excerpt is None else excerpt)
    if "." in where and type(value) is not Event:
        text = unless_secret(where.partition(".")[2], text)
    return (text if read_as is None else unless_secret(read_as, text)) + where
