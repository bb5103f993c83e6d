"""Reads and validates a rubric.toml."""

import os
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rubric.config.keys import KEYS
from rubric.inputs.text import read_text
from rubric.support.errors import RubricError, nearest
from rubric.support.jsontext import JsonObject
from rubric.support.secrets.names import names_a_secret
from rubric.support.versions import FORMAT_VERSIONS, check_format_version
from rubric.transcripts.mapping import FieldMapping

Settings = dict[str, Any]
"""Values by key, in the types of the flags: a `Path` for a file, and `FIELD=PATH` texts for `map`."""

_PATH_KEYS = ("rubrics", "tasks", "replay", "record")
_NO_CODE = "a project's file cannot run code; pass `--plugin FILE.py` yourself"
_VOTES_FILE = "name the votes file in `replay`, `record` or both; set the number of votes with `--votes`"
_REFUSED = {
    "plugin": _NO_CODE,
    "plugins": _NO_CODE,
    "api_base": "a project's file cannot choose where your key is sent; pass `--api-base URL` yourself",
    "votes": _VOTES_FILE,
    "votes_file": _VOTES_FILE,
}


@dataclass(frozen=True)
class ConfigFile:
    path: Path
    settings: Settings = field(default_factory=dict)

    def note(self, used: Settings) -> str:
        """The line that tells the user which settings a run took from this file."""
        shown = (
            key if value is True else f"{key} = {' '.join(value) if key == 'map' else value}"
            for key, value in used.items()
        )
        return f"note: using {self.path}: {', '.join(shown)}"


def read_config(path: Path, warn: Callable[[str], None]) -> ConfigFile:
    """Paths in the file start from its folder.

    Other tools have files of this name too. One with a `[[list]]` and none of our keys only gets a warning.
    """
    try:
        table = tomllib.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        hint = 'write each line as `key = "value"`, with plain spaces and quotes; a regex takes single quotes'
        raise RubricError(f"`{path}` is not TOML: {str(error)[:1].lower()}{str(error)[1:]}", hint) from None
    if _is_another_tools(table):
        warn(f"`{path}` is ignored, since it seems to be another tool's file")
        return ConfigFile(path)
    version = table.pop("version", FORMAT_VERSIONS["config"])
    check_format_version("config", version, f"`{path}`")
    try:
        if type(version) is not int or version < 1:
            raise RubricError("`version` must be a whole number", "write `version = 1`, or leave it out")
        return ConfigFile(path, _settings(table, path.parent))
    except RubricError as error:
        raise RubricError(f"in `{path}`: {error.message}", error.help) from None


def _key(name: str) -> str:
    """A key may be spelt as its flag is."""
    return name.lower().replace("-", "_")


def _is_another_tools(table: JsonObject) -> bool:
    """Anything less certain is an error, since ignoring a misplaced `fail_under` would turn a gate off."""
    return any(
        isinstance(value, list) and value and isinstance(value[0], dict) for value in table.values()
    ) and (set(map(_key, table)).isdisjoint(KEYS))


def _settings(table: JsonObject, folder: Path) -> Settings:
    settings: Settings = {}
    for name, value in table.items():
        key = _key(name)
        if key not in KEYS:
            raise _unknown_key(name, value)
        if key in settings:
            raise RubricError(f"`{key}` is set twice")
        settings[key] = _value(key, value, folder)
    if (record := settings.get("record")) and not (
        record.resolve().is_relative_to(folder.resolve()) and record.resolve().suffix == ".jsonl"
    ):
        hint = "to write votes anywhere else, pass `--record FILE` yourself"
        raise RubricError("`record` must be a `.jsonl` file inside the project's folder", hint)
    if record and "replay" in settings and settings["replay"].resolve() != record.resolve():
        raise RubricError("`replay` and `record` name different files", "name one file in both to top it up")
    return settings


def _unknown_key(name: str, value: object) -> RubricError:
    if hint := _REFUSED.get(_key(name)):
        return RubricError(f"`{name}` cannot be set here", hint)
    if names_a_secret(name):
        return RubricError(f"`{name}` is a credential", "keep it in the provider's environment variable")
    if isinstance(value, dict) and not nearest(name, ["map"]):
        return RubricError(
            f"unknown table `[{name}]`", "write the keys at the top of the file, with no heading"
        )
    close = nearest(name, KEYS, 0.7)
    others = (
        f"pass other flags, such as gates and `--out`, on the command line; the keys are {', '.join(KEYS)}"
    )
    return RubricError(f"unknown key `{name}`", f"did you mean `{close}`?" if close else others)


def _value(key: str, value: object, folder: Path) -> object:
    if key == "map":
        return _pairs(value)
    if key == "join_sessions":
        if not isinstance(value, bool):
            raise RubricError("`join_sessions` must be `true` or `false`, without quotes")
        return value
    if not isinstance(value, str) or not value.strip() or "\0" in value:
        hint = "for several rubric files, name their folder" if key == "rubrics" else None
        raise RubricError(f"`{key}` must be one text in quotes, and not blank", hint)
    path = folder / os.path.expanduser(value)  # noqa: PTH111 (Path's method raises for an unknown user)
    if key == "judge" and value.lower().endswith(".toml"):
        return str(path)
    return path if key in _PATH_KEYS else value


def _pairs(value: object) -> list[str]:
    """`map` is a table, or the flags' own `FIELD=PATH` texts."""
    pairs = list(_flatten(value, ""))
    try:
        FieldMapping(pairs)
    except RubricError as error:
        # In TOML, a key below `[map]` belongs to it.
        if misplaced := [key for key in KEYS if isinstance(value, dict) and key in value]:
            raise RubricError(f"`{misplaced[0]}` is inside `[map]`", "move it above that line") from None
        hint = error.help and error.help.replace("--map reply=answer", 'map.reply = "answer"')
        raise RubricError(error.message.replace("--map", "map"), hint) from None
    return pairs


def _flatten(value: object, name: str) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _flatten(item, f"{name}.{key}" if name else key)
    elif isinstance(value, list):
        for item in value:
            yield from _flatten(item, name)
    elif isinstance(value, str):
        yield f"{name}={value}" if name else value
    elif name in KEYS:
        yield f"{name}={value}"
    else:
        raise RubricError(
            f"`{name or 'map'}` must be text in quotes", 'write it as in `map.reply = "answer"`'
        )
