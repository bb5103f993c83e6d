"""Users' own readers, from plugin files. They turn rows or files into native rows, ahead of every format."""

import inspect
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath
from typing import TypeVar, overload

from rubric.inputs import limits
from rubric.inputs.locations import file_name, open_bytes
from rubric.inputs.streams import as_stream, chunks_of, decompressed
from rubric.inputs.text import decode_text
from rubric.inputs.values import InputRow
from rubric.model.native_row import NativeRow
from rubric.support import jsontext
from rubric.support.display import one_line
from rubric.support.errors import RubricError
from rubric.support.jsontext import Json, JsonObject
from rubric.support.plugin_files import Plugin, mark
from rubric.transcripts.fields import BadRowError
from rubric.transcripts.formats import native
from rubric.transcripts.formats.base import FileContext, Format
from rubric.transcripts.read_warnings import ReadWarnings

_Function = TypeVar("_Function", bound=Callable[..., object])
_GLOB_ATTRIBUTE = "__rubric_files__"


@overload
def reader(function: _Function, /) -> _Function: ...
@overload
def reader(*, files: str) -> Callable[[_Function], _Function]: ...
def reader(function: Callable[..., object] | None = None, /, *, files: str | None = None) -> object:
    """Mark a function in a plugin file as a reader, which is tried before the built-in formats.

    Args:
        function: Takes one row of a dump, as a dict. It returns an episode in the native format, a list of
            them, or None if the row is not its own. An exception makes the row an `error`.
        files: A glob such as `*.log`. The function then takes the text and the path of each matching file.
    """
    if function is None and isinstance(files, str) and files:
        return partial(reader, files=files)
    if not callable(function):
        raise TypeError('write `@rubric.reader`, or `@rubric.reader(files="*.log")`')
    mark(function, "reader")
    setattr(function, _GLOB_ATTRIBUTE, files)
    return function


class ReaderRow(JsonObject):
    """What a reader returned, or the row that it failed on."""

    def __init__(self, fields: JsonObject, format: Format) -> None:
        super().__init__(fields)
        self.format = format


class _Reader:
    def __init__(self, name: str, function: Callable[..., object], plugin: Plugin) -> None:
        self.name, self._function, self._plugin = name, function, plugin
        self.glob: str | None = getattr(function, _GLOB_ATTRIBUTE, None)
        # As a format that gathers rows, a whole file is never divided among workers.
        gather = (lambda rows, _: rows) if self.glob else None
        self.format = replace(native.FORMAT, name=_spelling(name), convert=self._convert, gather=gather)

    def check_signature(self) -> None:
        parameters = ("text", "path") if self.glob else ("row",)
        try:
            inspect.signature(self._function).bind(*parameters)
        except TypeError:
            raise RubricError(f"the reader `{self.name}` must take `({', '.join(parameters)})`") from None
        if inspect.iscoroutinefunction(self._function):
            raise RubricError(f"the reader `{self.name}` must be a plain function")

    def matches(self, location: str) -> bool:
        paths = PurePosixPath(location), PurePosixPath(location).parent / file_name(location)
        return any(self.glob and path.match(self.glob) for path in paths)

    def read(self, source: InputRow, *arguments: Json) -> list[InputRow] | None:
        """Return a row for each episode, or one with a `problem`. None if the input is not this reader's."""
        try:
            # A copy, so that a reader that changes a row and then declines it does no harm.
            returned = self._function(*jsontext.plain(arguments))
            if isinstance(returned, Iterator):
                returned = list(returned) or None
        except (Exception, SystemExit) as error:
            return self._failure(source, f"raised {type(error).__name__}{self._place_of(error)}: {error}")
        if returned is None:
            return None
        episodes = returned if isinstance(returned, list | tuple) else [returned]
        return [row for episode in episodes for row in self._row(source, episode)]

    def _row(self, source: InputRow, episode: object) -> list[InputRow]:
        if not isinstance(episode, dict):
            return self._failure(
                source, f"returned `{type(episode).__name__}`, but an episode must be a dict"
            )
        try:
            fields = jsontext.plain(episode)
        except RubricError as error:
            return self._failure(source, f"returned a bad value: {error.message}")
        if not native.FORMAT.recognises(fields):
            return self._failure(source, "returned an episode with no `messages`, `effects` or `error`")
        return [InputRow(source.line, ReaderRow(fields, self.format))]

    def _failure(self, source: InputRow, what: str) -> list[InputRow]:
        problem = one_line(f"the reader `{self.name}` {what}", 400)
        return [InputRow(source.line, ReaderRow(source.value, self.format), problem)]

    def _place_of(self, error: BaseException) -> str:
        frames = traceback.walk_tb(error.__traceback__)
        lines = [line for frame, line in frames if frame.f_code.co_filename == self._plugin.path]
        return f" at {file_name(self._plugin.path)}:{lines[-1]}" if lines else ""

    def _convert(self, row: JsonObject, context: FileContext) -> NativeRow:
        if not isinstance(row, ReaderRow):
            raise BadRowError(f"the reader `{self.name}` returned None for this row")
        return native.FORMAT.convert(row, context)


class PluginReaders:
    """The readers of some plugins. One hides a built-in format of its name, as a later release may add that.

    Attributes:
        formats: The format of each reader. With `--format`, only the reader that it names is tried.
    """

    def __init__(
        self, plugins: Sequence[Plugin], format_name: str | None, read_warnings: ReadWarnings
    ) -> None:
        readers: dict[str, _Reader] = {}
        for plugin in plugins:
            for name, function in plugin.functions("reader").items():
                if _spelling(name) in readers:
                    raise RubricError(f"the reader `{name}` is defined twice", "rename one")
                readers[_spelling(name)] = _Reader(name, function, plugin)
                readers[_spelling(name)].check_signature()
        self.formats = [each.format for each in readers.values()]
        self._is_forced = bool(format_name)
        in_use = [each for name, each in readers.items() if name == _spelling(format_name or name)]
        self._row_readers = [each for each in in_use if not each.glob]
        self._file_readers = [each for each in in_use if each.glob]
        self._read_warnings = read_warnings

    def wants_file(self, location: str) -> bool:
        """Return whether a reader's glob matches the file, so that a folder dump has to include it."""
        return any(each.matches(location) for each in self._file_readers)

    def read_file(self, location: str) -> Iterator[InputRow] | None:
        """Return the episodes of a file, or None if no reader of whole files takes it."""
        readers = [each for each in self._file_readers if self._is_forced or each.matches(location)]
        if not readers:
            return None
        found = self._first(readers, InputRow(1, {}), _read_text(location), location)
        if found is None and self._is_forced:
            return iter([InputRow(1, {}, f"the reader `{readers[0].name}` returned None for this file")])
        return None if found is None else iter(found)

    def read_rows(self, rows: Iterator[InputRow]) -> Iterator[InputRow]:
        """Replace each row that a reader takes by its episodes, and pass on the others."""
        return self._read_rows(rows) if self._row_readers else rows

    def read_one(self, row: JsonObject) -> InputRow | None:
        """Return the one episode that a reader finds in a row, or None if no reader takes it."""
        found = self._first(self._row_readers, InputRow(1, row), row)
        if found is None or len(found) == 1:
            return found[0] if found else None
        return InputRow(1, row, f"a reader found {len(found)} episodes in the row, where one is needed")

    def _read_rows(self, rows: Iterator[InputRow]) -> Iterator[InputRow]:
        for row in rows:
            is_open = not row.problem and isinstance(row.value, dict) and not isinstance(row.value, ReaderRow)
            found = self._first(self._row_readers, row, row.value) if is_open else None
            yield from [row] if found is None else found

    def _first(self, readers: list[_Reader], source: InputRow, *arguments: Json) -> list[InputRow] | None:
        for each in readers:
            if (found := each.read(source, *arguments)) is not None:
                if not found:
                    self._read_warnings.add(f"the reader `{each.name}` returned an empty list of episodes")
                return found
        return None


def _spelling(name: str) -> str:
    return name.lower().replace("_", "-")


def _read_text(location: str) -> str:
    with open_bytes(location) as stream:
        data = as_stream(decompressed(chunks_of(stream), location)).read(limits.ROW_BYTES + 1)
    if len(data) > limits.ROW_BYTES:
        raise RubricError(f"`{location}` is {limits.too_large()}", "a reader gets a whole file at once")
    return decode_text(data, location)
