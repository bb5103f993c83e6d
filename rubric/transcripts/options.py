"""Options for reading dumps."""

from dataclasses import dataclass, field
from pathlib import Path

from rubric.support.plugin_files import Plugin


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """The values of `--format`, `--map`, `--tasks`, `--failed-when`, `--join-sessions` and `--plugin`.

    `pass_id` is not a flag. It is set while shards are read, and is the same for all shards of one plan.
    """

    format: str | None = None
    mapping: tuple[str, ...] = ()
    tasks: Path | None = None
    failed_when: str | None = None
    join_sessions: bool = False
    plugins: tuple[Plugin, ...] = ()
    pass_id: bytes | None = field(default=None, compare=False, repr=False)
