"""Stops the generic formats from reading a file that another producer wrote in its own format."""

import re
from collections.abc import Callable
from functools import lru_cache

from rubric.inputs.keys import key_words
from rubric.model.message import Message
from rubric.support.display import one_line
from rubric.support.errors import RubricError
from rubric.support.jsontext import Json, JsonObject
from rubric.transcripts.fields import as_id

SAMPLE_ROWS = 200
_TAG_KEYS = ("type", "event", "kind", "event_type")
_NAME_AND_VERSION = re.compile(r"[A-Za-z][\w .-]*[-_ /.@]v?\d+(\.\d+)*")
_FORMAT_OWNERS = {"format", "schema", "trajectory", "transcript", "trace", "log", "file", "export"}


def may_be_part_of_a_trace(row: JsonObject) -> bool:
    """Return whether the rows after this one have to be seen before it is taken as an episode."""
    if type(row.get("format")) is int:
        return False
    return any(key in _TAG_KEYS or _is_link(key) for key in row)


def check_rows_are_episodes(
    rows: list[JsonObject], is_recognised: Callable[[JsonObject], object], location: str, format_name: str
) -> None:
    """Raise `RubricError` if the rows are the steps of a trace or the events of a log."""
    why = _how_rows_are_linked(rows) or _how_rows_are_mixed(rows, is_recognised)
    if why:
        raise RubricError(
            f"the rows of `{location}` look like parts of a trace in an unknown format: {why}",
            f"write a reader for it in a `--plugin` file, or pass `--format {format_name}` if each row is a"
            " whole episode",
        )


def named_format(row: JsonObject) -> str | None:
    """Return the versioned format that a row says it is in, such as `acme-agent-2`."""
    if type(row.get("format")) is int and "trial" in row:  # `convert` has already said what is recorded
        return None
    names = (row[key] for key in row if _is_format_key(key))
    return next(
        (name for name in names if type(name) is str and _NAME_AND_VERSION.fullmatch(name[:80])), None
    )


def continues(earlier: list[Message], later: list[Message]) -> bool:
    """Return whether a conversation repeats another and goes on, as in a log of successive requests."""
    return 1 < len(earlier) < len(later) and all(
        (one["role"], one.get("content") or "") == (other["role"], other.get("content") or "")
        for one, other in zip(reversed(earlier), reversed(later[: len(earlier)]), strict=True)
    )


@lru_cache(maxsize=1024)
def _is_format_key(key: object) -> bool:
    words = key_words(str(key))
    return words[0] in _FORMAT_OWNERS and words[-1] in ("format", "schema", "version")


def _is_link(key: object) -> bool:
    words = key_words(str(key))
    return words[0].startswith("parent") or words[-2:] == ("trace", "id")


def _ids(value: Json) -> list[str]:
    items = value if isinstance(value, list) else [value]
    return [found for item in items if isinstance(item, str | int) and (found := as_id(item))]


def _how_rows_are_linked(rows: list[JsonObject]) -> str | None:
    owners: dict[tuple[bool, str], set[int]] = {}
    for index, row in enumerate(rows):
        for key, value in row.items():
            words = key_words(str(key))
            is_own_id = words in (("id",), ("uuid",), ("span", "id"), ("run", "id"), ("call", "id"))
            if is_own_id or words[-2:] == ("trace", "id"):
                for found in _ids(value):
                    owners.setdefault((is_own_id, found), set()).add(index)
    for index, row in enumerate(rows):
        for key in filter(_is_link, row):
            is_parent = key_words(str(key))[0].startswith("parent")
            if any(owners.get((is_parent, found), set()) - {index} for found in _ids(row[key])):
                return f"`{one_line(key, 40)}` " + ("points to other rows" if is_parent else "is shared")
    return None


def _how_rows_are_mixed(rows: list[JsonObject], is_recognised: Callable[[JsonObject], object]) -> str | None:
    tag = next((key for key in _TAG_KEYS if all(type(row.get(key)) is str for row in rows)), None)
    if tag is None:
        return None
    recognised = {row[tag] for row in rows if is_recognised(row)}
    others = [row[tag] for row in rows if row[tag] not in recognised]
    # One such row may be a header or a summary.
    return f"rows whose `{tag}` is `{one_line(others[-1], 40)}` are not episodes" if len(others) > 1 else None
