"""Helpers for reading loosely typed values from a source's JSON."""

from rubric.inputs.limits import TOO_DEEP
from rubric.support.jsontext import Json, JsonObject, dumps, loads

# The `Unknown.code` of a value that could not be read.
UNREADABLE_CONTENT = "unreadable_content"


class BadRowError(Exception):
    """A row holds no usable episode. Only that row becomes an error; reading continues."""


def is_null(value: object) -> bool:
    """Return whether a value is null, or the NaN that data frames write in place of null."""
    return value is None or value != value


def as_text(value: object) -> str:
    """Return a string unchanged, null as an empty string, and any other value as JSON."""
    if isinstance(value, str):
        return value
    try:
        return "" if is_null(value) else dumps(value).decode()
    except RecursionError:
        return f"[{TOO_DEEP}]"


def without_whitespace(*texts: str) -> str:
    """Join texts and remove all white space, in which two copies of one text often differ."""
    return "".join("".join(texts).split())


def as_id(value: object) -> str | None:
    """Return an id as text, or None if it is blank. Data frames write the id 7 as 7.0."""
    if value is None or type(value) is str:
        return (value or "").strip() or None
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value) if type(value) is int else as_text(value).strip() or None


def as_whole_number(value: object) -> int | None:
    if type(value) is int:
        return value
    try:
        number = float(value) if isinstance(value, str | float) else 0.5
    except ValueError:
        return None
    return int(number) if number.is_integer() else None


def as_map(value: object) -> JsonObject:
    """Return a map unchanged, and an empty one for any other value."""
    return value if isinstance(value, dict) else {}


def word_set(words: str) -> frozenset[str]:
    """Return the words of a text, which is the compact way to write a long list of keys."""
    return frozenset(words.split())


def as_list(value: Json) -> list[Json]:
    """Return a list unchanged, an empty one for an empty value, and any other value as the only item."""
    return value if isinstance(value, list) else [value] if value else []


def decode_if_json(value: Json) -> Json:
    """Decode a string that holds a JSON list or map. Return any other value unchanged."""
    if isinstance(value, str) and value.lstrip()[:1] in ("[", "{"):
        try:
            return loads(value)
        except ValueError:
            pass
    return value


def dig(value: object, *keys: str) -> Json:
    """Follow keys through nested maps. Return None if any is missing."""
    for key in keys:
        value = as_map(value).get(key)
    return value


def first_of(source: JsonObject, *keys: str) -> Json:
    """Return the value of the first key that has one, or None."""
    for key in keys:
        if not is_null(value := source.get(key)):
            return value
    return None


def non_null(**values: object) -> JsonObject:
    """Return the arguments as a map, without those that are null or NaN."""
    return {key: value for key, value in values.items() if not is_null(value)}


def short_fields(source: object) -> JsonObject:
    """Return the settings worth keeping in `meta`: numbers, booleans and short text."""
    return {
        key: value
        for key, value in as_map(source).items()
        if isinstance(value, int | float) or (isinstance(value, str) and len(value) <= 100)
    }


def signals_error(flag: object) -> bool:
    """Return whether an error flag or message says that something failed."""
    if isinstance(flag, str):
        return flag.strip().lower() not in ("", "false", "none", "null")
    return not is_null(flag) and bool(flag)
