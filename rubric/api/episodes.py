"""`rubric.read`, and the conversion of a caller's dicts to the engine's episodes."""

import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from os import PathLike
from typing import cast

from rubric.api.arguments import (
    AnyPath,
    Names,
    PluginChoices,
    as_locations,
    log_warnings,
    read_options,
)
from rubric.model.episode import Episode, UnreadableRow
from rubric.model.native_row import NativeRow
from rubric.support import jsontext
from rubric.support.display import plural
from rubric.support.errors import RubricError
from rubric.support.garbage_collection import gc_paused
from rubric.support.jsontext import Json, JsonObject
from rubric.transcripts.builder import native_row, unreadable_row
from rubric.transcripts.dumps import episode_from_dict, read_dict, read_dumps
from rubric.transcripts.options import ReadOptions
from rubric.transcripts.read_warnings import ReadWarnings
from rubric.transcripts.reader import FileReader

_SOURCE = "<python>"
_ATTRIBUTES = ("id", "task_id", "model", "trial", "task", "meta")


class EpisodeDict(JsonObject):
    """An episode in the native format, as `rubric convert` writes it, that remembers how it was read.

    `id`, `task_id`, `model`, `trial`, `task` and `meta` are attributes too.
    """

    __slots__ = ("_checksum", "_episode", "_failed_when")

    def __init__(self, episode: Episode | UnreadableRow, failed_when: str | None) -> None:
        super().__init__(native_row(episode))
        if isinstance(episode, UnreadableRow):
            self.update(task={}, meta={})
        self._episode, self._failed_when = episode, failed_when
        self._checksum = zlib.crc32(jsontext.dumps(self))

    def __getattr__(self, name: str) -> Json:
        if name not in _ATTRIBUTES:
            raise AttributeError(
                f"an episode has no attribute {name!r}; to read a key, write episode[{name!r}]"
            )
        return self[name]

    @property
    def source(self) -> str:
        """The dump and the line that it came from."""
        return self._episode.source

    def _for_scoring(self, failed_when: str | None) -> Episode | UnreadableRow:
        """The episode as it was read, unless the dict was edited or the rubric has its own `failed_when`."""
        if failed_when in (None, self._failed_when) and self._is_unchanged():
            return self._episode
        options = ReadOptions(format="native", failed_when=failed_when or self._failed_when)
        episode = episode_from_dict(jsontext.plain(self), self.source, options)
        if isinstance(episode, Episode) and isinstance(self._episode, Episode):
            episode.removed_secrets |= self._episode.removed_secrets
        return episode

    def _is_unchanged(self) -> bool:
        try:
            return zlib.crc32(jsontext.dumps(self)) == self._checksum
        except (TypeError, RecursionError):
            return False


def read(
    path: AnyPath | Sequence[AnyPath],
    *more: AnyPath,
    format: str | None = None,
    map: Names | Mapping[str, str] | None = None,
    tasks: AnyPath | None = None,
    failed_when: str | None = None,
    join_sessions: bool = False,
    plugins: PluginChoices = (),
) -> list[EpisodeDict]:
    """Read dumps of any format into a list of episodes, as dicts in the native format.

    A row that cannot be read is in the list too, with the reason under `unreadable`, and scores as an error.

    Args:
        path: A file or a folder, or a list of them.
        more: Further files or folders.
        format: The dump's format. By default it is detected from the content.
        map: Where fields are in rows of your own shape, as `{"reply": "answer"}` or `["reply=answer"]`.
        tasks: A file of task facts to join on by `task_id`.
        failed_when: A regular expression. If the dump does not say whether a call failed, the call counts
            as failed when this is found in its result.
        join_sessions: Make one episode of all the traces of a session.
        plugins: Your own readers: functions, or Python files that define them.

    Raises:
        RubricError: A file cannot be opened, or is in no known format.
    """
    options, read_warnings = (
        read_options(format, map, tasks, failed_when, join_sessions, plugins),
        ReadWarnings(),
    )
    dumps = as_locations(path) + as_locations(more)
    if not dumps:
        raise RubricError("there is no dump to read", "the list of paths is empty")
    with gc_paused():
        episodes = [EpisodeDict(each, failed_when) for each in read_dumps(dumps, options, read_warnings)]
    log_warnings(read_warnings.lines())
    if unreadable := [each._episode for each in episodes if isinstance(each._episode, UnreadableRow)]:
        count, first = plural(len(unreadable), "row"), unreadable[0]
        advice = "keep them when you filter, so that they count as errors"
        log_warnings([f"{count} cannot be read, such as {first.source}: {first.reason}\n  = help: {advice}"])
    return episodes


class RowConverter:
    """Turns a caller's dicts into episodes. It is not thread-safe."""

    def __init__(self, options: ReadOptions, read_warnings: ReadWarnings | None = None) -> None:
        self._failed_when = options.failed_when
        self._reader = FileReader(None, options, read_warnings or ReadWarnings())

    def convert(self, row: object, position: int | None = None) -> Episode | UnreadableRow:
        """Raises `RubricError` unless the row is a dict of JSON data. `position` is its place in a list."""
        if isinstance(row, EpisodeDict):
            return row._for_scoring(self._failed_when)
        if not isinstance(row, dict):
            hint = 'a list of messages goes in `{"messages": […]}`; `score_many` takes a list of episodes'
            raise RubricError(f"an episode must be a dict, not `{type(row).__name__}`", hint)
        suffix = f":{position}" if position else ""
        return read_dict(self._reader, jsontext.plain(row), _SOURCE + suffix, f"episode{suffix}")

    def convert_all(self, rows: Iterable[object]) -> Iterator[Episode | UnreadableRow]:
        """One episode for each row. As in a dump, a bad row does not stop the others."""
        for position, row in enumerate(rows, 1):
            try:
                yield self.convert(row, position)
            except RubricError as error:
                identity = cast(NativeRow, row if isinstance(row, dict) else {})
                yield unreadable_row(
                    identity, f"{_SOURCE}:{position}", f"episode:{position}", "episode", error.message
                )


def require_episodes(rows: object) -> None:
    """Refuse what can be iterated over but does not contain episodes, such as a path or a data frame."""
    if isinstance(rows, str | bytes | PathLike):
        hint = "`rubric.read(path)` reads a dump"
    elif isinstance(rows, Mapping):
        hint = "`score` takes one episode"
    elif hasattr(rows, "columns"):
        hint = 'convert a data frame with `to_dict("records")`'
    elif not isinstance(rows, Iterable):
        hint = None
    else:
        return
    raise RubricError(f"`episodes` must be a list or an iterable of dicts, not `{type(rows).__name__}`", hint)
