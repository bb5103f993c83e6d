"""Implements `--map FIELD=PATH`, which reads rows of the user's own shape."""

import re
from collections.abc import Collection, Sequence
from copy import copy
from typing import cast

from rubric.inputs.cells import CsvRow, is_blank
from rubric.inputs.keys import fold_key
from rubric.model.message import NOT_RECORDED
from rubric.model.native_row import NativeRow
from rubric.support.display import one_line
from rubric.support.errors import RubricError, suggest
from rubric.support.jsontext import Json, JsonObject
from rubric.transcripts.fields import BadRowError, as_map, as_text, decode_if_json, is_null
from rubric.transcripts.formats.base import NotADumpError
from rubric.transcripts.layout import LeftOver, is_empty
from rubric.transcripts.messages.constructors import missing_calls_placeholder
from rubric.transcripts.messages.normaliser import is_message
from rubric.transcripts.messages.responses import agent_messages_in, outline
from rubric.transcripts.paths import MISSING, lookup, path_steps, without
from rubric.transcripts.read_warnings import ReadWarnings

_TEXT_FIELDS = ("system", "user", "reply")
_CONTENT_FIELDS = (*_TEXT_FIELDS, "calls", "messages", "effects")
_SCALAR_FIELDS = ("id", "task_id", "model", "trial", "stop_reason", "error", "start_time")
_MAP_FIELDS = ("task", "meta", "state", "effects")
_ITEM_KEYS = {
    "calls": ("name", "args", "result", "ok", "error", "time"),
    "messages": ("role", "content", "tool_calls", "time"),
}
_FIELDS = (*_SCALAR_FIELDS, *_CONTENT_FIELDS, "task", "meta", "state", "reward", "rows", "ignore")
_ENVELOPE_KEYS = {"choices", "candidates", "generations", "usage"}


class FieldMapping:
    """The parsed `--map` flags. It is false if they map no field.

    Attributes:
        rows: The path to the list of rows inside a document.
        maps_content: Some path gives messages, calls or effects.
        maps_conversation: Some path gives the conversation, so the flags do not just add to a known format.
    """

    def __init__(self, pairs: Sequence[str]) -> None:
        self._paths: dict[str, str] = {}
        self._ignored: list[str] = []
        for pair in pairs:
            field, path = _parse(pair)
            if field == "ignore":
                self._ignored.append(path)
            elif self._paths.setdefault(field, path) != path:
                raise RubricError(f"`--map` sets `{field}` to two different paths")
        self.rows = self._paths.pop("rows", None)
        self._item_paths = {
            field: self._paths.pop(field)
            for field in list(self._paths)
            if field.partition(".")[0] in _ITEM_KEYS and "." in field
        }
        names = {field.partition(".")[0] for field in [*self._paths, *self._item_paths]}
        self.maps_content = not names.isdisjoint(_CONTENT_FIELDS)
        self.maps_conversation = not names.isdisjoint((*_TEXT_FIELDS, "messages"))

    def __bool__(self) -> bool:
        return bool(self._paths or self._item_paths)

    def columns(self) -> list[str]:
        """Return the headers that a table must have."""
        return [path for path in self._paths.values() if not re.search(r"[.\[]", path)]

    def rows_in(self, value: JsonObject) -> tuple[str, list[Json]] | None:
        """Return the key and the rows inside a document: at `rows=`, or in the one list the paths fit."""
        if self.rows:
            found = lookup(value, self.rows)
            return (
                (self.rows, found if isinstance(found, list) else list(found.values()))
                if isinstance(found, list | dict)
                else None
            )
        if not self.maps_content or self._matches(value):
            return None
        lists = [
            (key, items)
            for key, items in value.items()
            if isinstance(items, list) and any(map(self._matches, items[:5]))
        ]
        return lists[0] if len(lists) == 1 else None

    def _matches(self, value: Json) -> bool:
        content = (path for field, path in self._paths.items() if field.partition(".")[0] in _CONTENT_FIELDS)
        return any(lookup(value, path) is not MISSING for path in content)

    def paths(self) -> list[str]:
        return list(self._paths.values())

    def fields(self) -> Collection[str]:
        return self._paths.keys()

    def without_mapped(self, left_over: list[LeftOver]) -> list[LeftOver]:
        """Return what is still unread once the mapped and ignored paths are taken out."""
        for path in (*self._paths.values(), *self._ignored):
            left_over = [
                rest for item in left_over if not is_empty((rest := _without_path(item, path)).value)
            ]
        return left_over

    def missing_from(self, value: Json, paths: list[str]) -> list[str]:
        return [path for path in paths if lookup(value, path) is MISSING]

    def unmatched_path_error(self, path: str, sample: list[Json], location: str) -> RubricError:
        """Return the error for a path that matches no row, which must not look like a silent agent."""
        keys = {one_line(key, 40) for value in sample for key in as_map(value)}
        return NotADumpError(
            f"the `--map` path `{path}` finds nothing in the first rows of `{location}`", suggest(path, keys)
        )

    def identity(self, value: JsonObject) -> JsonObject:
        """Return the identifying fields that can still be read from a damaged row."""
        found = {field: lookup(value, self._paths[field]) for field in _SCALAR_FIELDS if field in self._paths}
        return {field: item for field, item in found.items() if item is not MISSING}

    def with_defaults(self, pairs: list[str]) -> "FieldMapping":
        """Return a mapping that also has those of the pairs whose field and path are both unused."""
        unused = [(field, path) for field, path in map(_parse, pairs) if path not in self._paths.values()]
        if not unused or "messages" in self._paths:
            return self
        extended = copy(self)
        extended._paths, extended.maps_content = dict(unused) | self._paths, True
        return extended

    def apply(self, source: JsonObject, native: NativeRow, read_warnings: ReadWarnings) -> NativeRow:
        """Return a copy of `native` with the mapped fields of `source` added."""
        row: JsonObject = dict(native)
        conversation: JsonObject = {}
        for field, path in sorted(self._paths.items()):
            value = lookup(source, path)
            name, _, key = ("meta.reward" if field == "reward" else field).partition(".")
            if value is MISSING and name in _CONTENT_FIELDS:
                read_warnings.add(f"a row has no value at `{path}`, so it has no `{field}`")
            if isinstance(source, CsvRow) and isinstance(value, str):
                value = (
                    _cell_value(source, value, field, read_warnings)
                    if name in _MAP_FIELDS
                    else value
                    if value.strip()
                    else MISSING
                )
            if value is MISSING:
                row.pop(field, None)
                conversation |= {field: None} if field in (*_TEXT_FIELDS, "calls") else {}
            elif key:
                row[name] = {**as_map(decode_if_json(row.get(name))), key: value}
            elif field in (*_TEXT_FIELDS, "calls"):
                conversation[field] = value
            else:
                row[field] = value
        if self.maps_content and not is_null(row.get("messages")):
            row["messages"] = self._items("messages", row["messages"], read_warnings)
        if conversation:
            if is_null(row.get("messages")):
                row["unrecorded"] = _unrecorded_streams(conversation)
            elif "calls" in conversation:
                row.pop("unrecorded", None)
            row["messages"] = self._messages(conversation, row.get("messages") or [], read_warnings)
        return cast(NativeRow, row)

    def _items(self, field: str, value: Json, read_warnings: ReadWarnings) -> list[Json]:
        items = decode_if_json(value)
        if isinstance(items, dict):
            items = [items]
        if not isinstance(items, list):
            raise BadRowError(f"`{field}` is not a list")
        items = [item for each in items for item in _flatten(each)]
        paths = {
            name.partition(".")[2]: path
            for name, path in self._item_paths.items()
            if name.startswith(f"{field}.")
        }
        for key, path in paths.items() if items else ():
            # Many items lack a key such as `error`, so only the whole dump shows that a path is misspelt.
            warning = f"the `--map` path `{path}` finds no `{field}.{key}` in any row"
            found = any(lookup(item, path) is not MISSING for item in items)
            (read_warnings.withdraw if found else read_warnings.add_unless_withdrawn)(warning)
        return [_map_item(item, paths) for item in items] if paths else items

    def _messages(
        self, conversation: JsonObject, middle: list[Json], read_warnings: ReadWarnings
    ) -> list[Json]:
        messages = [
            *_to_messages("system", conversation.get("system")),
            *_to_messages("user", conversation.get("user")),
            *middle,
        ]
        if not is_null(calls := conversation.get("calls")):
            for call in self._items("calls", calls, read_warnings):
                # A list of calls does not show which were sent together.
                request = {"role": "assistant", "tool_calls": [call], "same_turn": NOT_RECORDED}
                messages.append({**request, "time": as_map(call).get("time")})
        return messages + _to_messages("assistant", conversation.get("reply"))


def _parse(pair: str) -> tuple[str, str]:
    field, equals, path = (part.strip() for part in pair.partition("="))
    if not (field and equals and path):
        raise RubricError(f"`--map {pair}` is not FIELD=PATH", "write it as in `--map reply=answer`")
    name, dot, key = field.partition(".")
    if dot and name in _ITEM_KEYS and key not in _ITEM_KEYS[name]:
        raise RubricError(
            f"`--map` has no field `{field}`",
            suggest(field, (f"{name}.{known}" for known in _ITEM_KEYS[name])),
        )
    if name not in _FIELDS or (dot and not (key and name in (*_MAP_FIELDS, *_ITEM_KEYS))):
        raise RubricError(f"`--map` has no field `{field}`", suggest(field, _FIELDS))
    return field, path


def _without_path(item: LeftOver, path: str) -> LeftOver:
    if fold_key(item.path) == fold_key(path):
        return item._replace(value=None)
    own, steps = (
        [fold_key(step) for step in path_steps(each) if step[:1] != "["] for each in (item.path, path)
    )
    shared = min(len(own), len(steps))
    return (
        item._replace(value=without(item.value, steps[shared:])) if own[:shared] == steps[:shared] else item
    )


def _unrecorded_streams(conversation: JsonObject) -> list[str]:
    """Return the streams for which no path is given. Whole messages have a place for calls too."""
    recorded = {"replies" if field == "reply" else field for field in conversation}
    reply = conversation.get("reply")
    if _are_messages(reply) or _is_response(reply) or _are_parts(reply):
        recorded.add("calls")
    if _are_messages(conversation.get("user")):
        recorded.add("system")
    return [stream for stream in ("calls", "replies", "user", "system") if stream not in recorded]


def _are_messages(value: Json) -> bool:
    items = value if isinstance(value, list) else [value]
    return bool(items) and all(isinstance(item, dict) and is_message(item) for item in items)


def _are_parts(value: Json) -> bool:
    items = value if isinstance(value, list) else [value]
    return all(isinstance(item, dict) for item in items) and any(map(_is_content_part, items))


def _is_response(value: Json) -> bool:
    """Return whether a value is a provider's response. Text without its envelope may be the agent's own."""
    has_envelope = not isinstance(value, str) or not _ENVELOPE_KEYS.isdisjoint(as_map(decode_if_json(value)))
    return has_envelope and bool(agent_messages_in(value))


def _cell_value(row: CsvRow, cell: str, field: str, read_warnings: ReadWarnings) -> Json:
    if number_warning := row.number_warning(cell.strip()):
        read_warnings.add(f"a cell for `{field}` {number_warning}")
    return MISSING if is_blank(cell) else row.parse(cell)


def _flatten(item: Json) -> list[Json]:
    """Return the items in one entry. A path such as `turns[*].calls` gives a list, or null, for each turn."""
    if isinstance(item, list) and all(isinstance(each, dict) for each in item):
        return item
    return [] if is_null(item) else [item]


def _map_item(item: Json, paths: dict[str, str]) -> Json:
    found = {key: value for key, path in paths.items() if (value := lookup(item, path)) is not MISSING}
    rest = {key: value for key, value in as_map(item).items() if key not in paths.values()}
    return rest | found if isinstance(item, dict) else item


def _to_messages(role: str, value: Json) -> list[Json]:
    """Convert text, several texts, whole messages or a response. Other data is graded as its JSON."""
    if is_null(value):
        return []
    items = value if isinstance(value, list) else [value]
    if _are_messages(value):
        return items
    if role == "assistant" and (answer := agent_messages_in(value)):
        if _is_response(value):
            return answer
        # The agent may have written this JSON itself, so a call in it must not earn credit.
        has_calls = any(turn.calls for turn in outline(answer))
        return [{"role": role, "content": value}, *[missing_calls_placeholder("reply")] * has_calls]
    if _are_parts(value):
        return [{"role": role, "content": items}]
    texts = items if all(isinstance(item, str) for item in items) else [as_text(value)]
    return [{"role": role, "content": text} for text in texts]


def _is_content_part(item: JsonObject) -> bool:
    """Return whether an item is a content part. Gemini and Bedrock mark a call by its key, not by `type`."""
    return item.get("type") in ("text", "tool_use") or any(
        fold_key(key) in ("functioncall", "tooluse") for key in item
    )
