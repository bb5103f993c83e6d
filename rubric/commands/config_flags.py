"""Fills a command's missing flags from rubric.toml."""

import inspect
import os
from collections.abc import Collection
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from rubric.commands.console import print_stderr, print_warnings
from rubric.commands.flag_groups import Command, set_parameters
from rubric.config.keys import KEYS, READING_KEYS
from rubric.config.search import FILE_NAME, find_config
from rubric.support.errors import RubricError

if TYPE_CHECKING:
    from rubric.config.file import ConfigFile

# `calibrate` and `rejudge` ask other questions than the project's, so they leave its votes file alone.
KEYS_OF_COMMAND = {
    **dict.fromkeys(("score", "audit"), KEYS),
    **dict.fromkeys(("inspect", "convert", "init", "lsp"), READING_KEYS),
    **dict.fromkeys(("check", "fmt"), ("rubrics",)),
    "test": tuple(key for key in KEYS if key not in ("format", "map")),
    "brief": ("rubrics", *READING_KEYS),
    "rejudge": ("rubrics", *READING_KEYS, "judge"),
    "calibrate": ("judge",),
}

_DEFAULT = f"Default: `rubrics` in {FILE_NAME}."
# RUBRICS is text here, because it may turn out to be the first dump, and `Path` would change a URL.
_OPTIONAL_ARGUMENTS = {
    "rubrics": Annotated[
        str | None, Argument(metavar="[RUBRICS]", help=f"A `.rubric` file, or a folder of them. {_DEFAULT}")
    ],
}
_FLAGS = {
    "config": Annotated[
        Path | None,
        Option(
            "--config", metavar="FILE", help=f"Take defaults from this file, not the nearest {FILE_NAME}."
        ),
    ],
    "no_config": Annotated[bool, Option("--no-config", help=f"Ignore {FILE_NAME}.")],
}


def with_config(command: Command, keys: Collection[str]) -> Command:
    """Add `--config` and `--no-config`, and make the arguments that the file can supply optional."""
    declared = inspect.signature(command).parameters
    needs_dumps = "dumps" in declared and declared["dumps"].default is inspect.Parameter.empty
    optional = {"rubrics", "dumps", "paths"} if "rubrics" in keys else set()

    @wraps(command)
    def run(*, config: Path | None, no_config: bool, **arguments: Any) -> None:
        if file := _read(config, no_config, is_needed=not arguments.get("paths")):
            _fill(arguments, file, keys)
        if "rubrics" in keys and not (arguments.get("rubrics") or arguments.get("paths")):
            raise RubricError(
                "missing RUBRICS", f"name a `.rubric` file or a folder, or set `rubrics` in {FILE_NAME}"
            )
        if needs_dumps and not arguments["dumps"]:
            raise RubricError(
                f"missing DUMP; `{arguments['rubrics']}` was taken as RUBRICS",
                f"name the rubrics and then the files of episodes, or set `rubrics` in {FILE_NAME}",
            )
        if "rubrics" in arguments:
            arguments["rubrics"] = Path(arguments["rubrics"])
        command(**arguments)

    keyword = inspect.Parameter.KEYWORD_ONLY
    parameters = [
        old.replace(kind=keyword, default=None, annotation=_OPTIONAL_ARGUMENTS.get(name, old.annotation))
        if name in optional
        else old.replace(kind=keyword)
        for name, old in declared.items()
    ]
    parameters += [
        inspect.Parameter("config", keyword, default=None, annotation=_FLAGS["config"]),
        inspect.Parameter("no_config", keyword, default=False, annotation=_FLAGS["no_config"]),
    ]
    return set_parameters(run, parameters)


def _read(named: Path | None, no_config: bool, is_needed: bool) -> "ConfigFile | None":
    if named and no_config:
        raise RubricError("`--config` and `--no-config` cannot be used together")
    if no_config or not is_needed or not (path := named or find_config(Path())):
        return None
    from rubric.config.file import read_config

    return read_config(named or Path(os.path.relpath(path)), lambda warning: print_warnings([warning]))


def _fill(arguments: dict[str, Any], file: "ConfigFile", keys: Collection[str]) -> None:
    from rubric.config.precedence import settings_to_use

    first = arguments.get("rubrics")
    if first and "dumps" in arguments and "rubrics" in file.settings and not _names_rubrics(first):
        arguments |= {"rubrics": None, "dumps": [first, *(arguments["dumps"] or ())]}
    if arguments.get("fit"):
        # Only the embedded judge can be fitted, and the project's judge may be the profile to be written.
        return
    used = settings_to_use(file, arguments | {"map": arguments.get("mapping")}, keys)
    if used:
        print_stderr(file.note(used))
    if "map" in used:
        arguments["mapping"] = [*used.pop("map"), *(arguments["mapping"] or ())]
    if "rubrics" in used and "paths" in arguments:
        arguments["paths"] = [used.pop("rubrics")]
    arguments |= used


def _names_rubrics(argument: str) -> bool:
    """Whether the first argument is RUBRICS and not a dump."""
    from rubric.language.loader import rubric_files

    try:
        return rubric_files(Path(argument))[0].suffix.lower() == ".rubric"
    except RubricError:
        return False
