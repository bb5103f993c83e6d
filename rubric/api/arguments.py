"""Turns the arguments of the public functions into the options that the commands' flags give."""

import logging
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TypeVar

from rubric.support.display import printable
from rubric.support.errors import RubricError
from rubric.support.plugin_files import FunctionPlugin, Kind, Plugin, read_plugins
from rubric.transcripts.options import ReadOptions

_Item = TypeVar("_Item")

AnyPath = str | PathLike[str]
Names = str | Sequence[str]
_PluginChoice = AnyPath | Callable[..., object]
PluginChoices = _PluginChoice | Sequence[_PluginChoice] | Mapping[str, Callable[..., object]]

log = logging.getLogger("rubric")


def log_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        log.warning(printable(warning))


def as_list(given: _Item | Iterable[_Item] | None) -> list[_Item]:
    """A flag that may be repeated takes one value or several."""
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str | bytes) else [given]


def as_path(path: AnyPath) -> Path:
    """Expands `~`, since no shell has done so."""
    return Path(as_location(path))


def optional_path(path: AnyPath | None) -> Path | None:
    return None if path is None else as_path(path)


def as_location(path: AnyPath) -> str:
    """A path or a URL, spelt as it was given, since results name their source."""
    if not isinstance(path, str | PathLike):
        raise RubricError(f"expected a path, not `{type(path).__name__}`")
    return os.path.expanduser(path)  # noqa: PTH111


def as_locations(paths: AnyPath | Iterable[AnyPath] | None) -> list[str]:
    given: list[AnyPath] = as_list(paths)
    return list(map(as_location, given))


def as_pairs(given: Names | Mapping[str, str] | None) -> list[str]:
    """`FIELD=VALUE` texts, which may be given as a dict."""
    if isinstance(given, Mapping):
        return [f"{field}={value}" for field, value in given.items()]
    return as_list(given)


def as_plugins(given: PluginChoices | None, unmarked: Kind) -> tuple[Plugin, ...]:
    """Files first, then functions. `unmarked` is the kind of a function with no decorator."""
    choices: list[_PluginChoice] = [] if isinstance(given, Mapping) else as_list(given)
    files = [as_path(choice) for choice in choices if not callable(choice)]
    named = (
        list(given.items())
        if isinstance(given, Mapping)
        else [(getattr(each, "__name__", type(each).__name__), each) for each in choices if callable(each)]
    )
    for name, function in named:
        if not (callable(function) and isinstance(name, str) and name.isidentifier()):
            raise RubricError(
                f"the plugin `{name}` is not a function with a name",
                'name functions in a dict, as in `plugins={"is_short": lambda text: len(text) < 80}`',
            )
    return (*read_plugins(files), *(FunctionPlugin.of(function, name, unmarked) for name, function in named))


def read_options(
    format: str | None = None,
    map: Names | Mapping[str, str] | None = None,
    tasks: AnyPath | None = None,
    failed_when: str | None = None,
    join_sessions: bool = False,
    plugins: PluginChoices = (),
) -> ReadOptions:
    return ReadOptions(
        format,
        tuple(as_pairs(map)),
        optional_path(tasks),
        failed_when,
        join_sessions,
        as_plugins(plugins, "reader"),
    )
