"""Collects the values that JSON data holds under secret names, at any depth and inside its text."""

import json
import re
from contextlib import suppress
from itertools import pairwise
from urllib.parse import unquote

import msgspec

from rubric.support import jsontext
from rubric.support.jsontext import Json, JsonObject
from rubric.support.secrets.assignments import assignment_search, assignments, may_hold_assignment
from rubric.support.secrets.hiding import NO_SECRETS, Secrets
from rubric.support.secrets.names import (
    is_distinctive,
    is_placeholder,
    is_word,
    names_a_password,
    names_a_secret,
)

_MIN_PART_LENGTH = 12
_MAX_ESCAPE_LEVELS = 4
# A header's scheme, a cookie's name and a key file's other lines are often left out when it is quoted.
_PART = re.compile(r"[^\s;=]+")
_SCHEMA_TYPES = ("string", "integer", "number", "boolean", "array", "object")
_encode = msgspec.json.Encoder(enc_hook=str).encode


def find_secrets(data: Json) -> Secrets:
    """Most data has no secret name, and then costs only one encoding and one search."""
    with suppress(UnicodeEncodeError, RecursionError):
        if not assignment_search()(_encode(data)):
            return NO_SECRETS
    finder = _SecretFinder()
    finder.search(data)
    return Secrets(finder.values) if finder.has_found else NO_SECRETS


class _SecretFinder:
    def __init__(self) -> None:
        self.values: set[str] = set()
        self.has_found = False

    def search(self, data: Json) -> None:
        # Text may hold JSON of any depth, so this does not recurse.
        pending: list[tuple[Json, str | None]] = [(data, None)]
        while pending:
            value, name = pending.pop()
            if isinstance(value, dict):
                pending += _entries(value, inherited=None if name is None else "")
            elif isinstance(value, list | tuple):
                pending += ((item, name) for item in value)
                pending += ((item, flag) for flag, item in pairwise(value) if _is_flag_for(flag, item))
            elif isinstance(value, str):
                if name is not None:
                    self._add(str(value), name)
                if name is not None or may_hold_assignment(value):
                    pending.append((self._search_text(value), name))
            elif type(value) is int and name and names_a_password(name):
                self._add(str(value), name)

    def _search_text(self, text: str) -> Json:
        """Returns the list or map that the text holds, if it is JSON, for the caller to search."""
        if text.lstrip().startswith(("{", "[")):
            with suppress(ValueError):
                return jsontext.loads(text)
        for name, start, end, is_literal in assignments(text):
            self.has_found = True
            value = text[start:end]
            for _ in range(_MAX_ESCAPE_LEVELS if is_literal else 0):
                self._add(value, name)
                self._add(unquote(value), name)
                if "\\" not in value:
                    break
                with suppress(ValueError):
                    value = json.loads(f'"{value}"', strict=False)
        return None

    def _add(self, value: str, name: str) -> None:
        value = value.strip()
        self.has_found |= not is_placeholder(value)
        if is_distinctive(value, name):
            self.values.add(value)
            parts = _PART.findall(value)
            self.values.update(part for part in parts if len(part) >= _MIN_PART_LENGTH and not is_word(part))


def _entries(fields: JsonObject, inherited: str | None) -> list[tuple[Json, str | None]]:
    """Each value with the secret name that it is under: its own, "" for one further up, or None."""
    # A tool's schema describes a `password` without holding one, and a sampled `token` is a piece of a word.
    if (inherited is not None and fields.get("type") in _SCHEMA_TYPES) or "logprob" in fields:
        return []
    entries = [
        (value, key if type(key) is str and names_a_secret(key) else inherited)
        for key, value in fields.items()
    ]
    if "value" in fields:
        # As in a list of variables, headers or form fields: `{"name": "password", "value": "X"}`.
        labels = (label for key, label in fields.items() if key != "value" and type(label) is str)
        entries += ((fields["value"], label) for label in labels if len(label) < 64 and names_a_secret(label))
    return entries


def _is_flag_for(flag: Json, item: Json) -> bool:
    """Whether these are neighbours in a command's arguments, as in `["--password", "X"]`."""
    is_flag = type(flag) is str and flag.startswith("--") and names_a_secret(flag[2:])
    return is_flag and type(item) is str and not item.startswith("-")
