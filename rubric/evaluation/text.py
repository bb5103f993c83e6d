"""Converts values to text, and normalises text for comparison."""

import json
import re
import unicodedata
from functools import lru_cache

from rubric.support.cell import Cell, replace_cells
from rubric.support.lookalikes import lookalike_replacer

_MIN_CACHED_LENGTH = 20_000
_replace_lookalikes = lookalike_replacer("minus")
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2064\u2066-\u2069\ufe00-\ufe0f\ufeff]")


def normalised(text: str, keep_case: bool = False) -> str:
    """Case-folded NFKC text, without invisible characters and with look-alike characters replaced."""
    if text.isascii():
        return text if keep_case else text.lower()
    return (_normalised_cached if len(text) > _MIN_CACHED_LENGTH else _normalised)(text, keep_case)


def _normalised(text: str, keep_case: bool) -> str:
    text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))
    if not keep_case:
        text = unicodedata.normalize("NFKC", text.casefold())
    return _replace_lookalikes(text)


# Many checks search the same long reply or file.
_normalised_cached = lru_cache(maxsize=4)(_normalised)


def is_blank(text: str) -> bool:
    return not (text if text.isascii() else _INVISIBLE.sub("", text)).strip()


def as_text(value: object) -> str:
    """Text unchanged, a cell as it was typed, and any other value as JSON with sorted keys."""
    if type(value) is str:
        return value
    if type(value) is Cell or type(value) is int:
        return str(value)
    if type(value) is float and value.is_integer() and abs(value) < 1e15:
        value = int(value)
    return json.dumps(replace_cells(value), ensure_ascii=False, sort_keys=True, default=lambda _: None)


def key_in(owner: object, key: object) -> str:
    """The text under which a map would hold `key`. A cell such as `7.0` finds `"7.0"`, or else `"7"`."""
    if type(key) is Cell and type(owner) is dict and key not in owner:
        return as_text(key.value)
    return as_text(key)
