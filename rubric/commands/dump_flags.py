"""The flags of every command that reads dumps."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rubric.commands.flag_groups import Command, flag_group
from rubric.commands.rubric_flags import Plugins
from rubric.support.plugin_files import read_plugins
from rubric.transcripts.options import ReadOptions

Dumps = Annotated[
    list[str], Argument(metavar="DUMP...", help="Files or folders of episodes; `-` is standard input.")
]

# One for each field of `ReadOptions`.
_FLAGS = {
    "format": Annotated[
        str | None,
        Option("--format", metavar="NAME", help="The dump's format. Default: detected from its content."),
    ],
    "mapping": Annotated[
        list[str] | None,
        Option(
            "--map",
            metavar="FIELD=PATH",
            help="Read a field from this column or path, as in reply=answer. Can be repeated.",
        ),
    ],
    "tasks": Annotated[
        Path | None,
        Option(
            "--tasks",
            metavar="FILE",
            help="Task facts, such as expected answers, by task_id: JSON, YAML, CSV or Excel.",
        ),
    ],
    "failed_when": Annotated[
        str | None,
        Option(
            "--failed-when",
            metavar="REGEX",
            help="Treat a tool call as failed if its result matches this, unless the dump says otherwise.",
        ),
    ],
    "join_sessions": Annotated[
        bool, Option("--join-sessions", help="Combine all the traces of a session into one episode.")
    ],
    "plugins": Plugins,
}


def with_dump_flags(*, without: tuple[str, ...] = ()) -> Callable[[Command], Command]:
    """Turn a command's parameter `reading` into these flags, and pass them to it as `ReadOptions`."""
    return flag_group("reading", "Reading dumps", _FLAGS, _read_options, without)


def reading_inputs(reading: ReadOptions) -> list[Path]:
    """The files that these flags name, which no output may overwrite."""
    return [*filter(None, [reading.tasks]), *(Path(plugin.path) for plugin in reading.plugins)]


def _read_options(
    mapping: list[str] | None = None, plugins: list[Path] | None = None, **rest: object
) -> ReadOptions:
    return ReadOptions(mapping=tuple(mapping or ()), plugins=read_plugins(plugins), **rest)  # type: ignore[arg-type]
