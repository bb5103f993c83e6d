"""Detects the format of one file's rows and converts them to episodes."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import cast

from rubric.inputs import limits
from rubric.inputs.cells import CsvRow
from rubric.inputs.values import InputRow
from rubric.model.episode import Episode, UnreadableRow
from rubric.model.message import Message
from rubric.model.native_row import NativeRow
from rubric.support.display import one_line
from rubric.support.errors import RubricError
from rubric.support.jsontext import JsonObject
from rubric.transcripts.accounting.doubt import add_doubt
from rubric.transcripts.builder import build_episode, further_fields, unreadable_row
from rubric.transcripts.failures import FailureRule
from rubric.transcripts.fields import BadRowError, as_map
from rubric.transcripts.formats import foreign_files, native, registry, table
from rubric.transcripts.formats.base import SHAPE_ERRORS, FileContext, Format, NotADumpError
from rubric.transcripts.formats.providers import reader as providers
from rubric.transcripts.layout import Fields
from rubric.transcripts.mapping import FieldMapping
from rubric.transcripts.options import ReadOptions
from rubric.transcripts.plugin_readers import PluginReaders, ReaderRow
from rubric.transcripts.read_warnings import ReadWarnings

_GENERIC_FORMATS = (native.FORMAT.name, providers.FORMAT.name, table.FORMAT.name)
_NOTHING_DECLARED = Fields()
_SAMPLE_ROWS = 1000
_SAMPLE_BYTES = 16 * limits.MB


class FileReader:
    """Reads one file. Without `--format`, each row's format is detected anew: files get concatenated."""

    def __init__(
        self,
        location: str | None,
        options: ReadOptions,
        read_warnings: ReadWarnings,
        position: int = 1,
        folder: str | None = None,
    ) -> None:
        """`location` is None for rows from no file. `position` and `folder` are as in `Shard`."""
        self.mapping = FieldMapping(options.mapping)
        self.plugins = PluginReaders(options.plugins, options.format, read_warnings)
        self._forced_format = self.format_by_name(options.format) if options.format else None
        if self._forced_format is None and self.mapping.maps_conversation:
            self._forced_format = table.FORMAT
        self._location, self._position = location or "", position - 1
        self._context = FileContext(location, read_warnings, folder, options)
        self._failures = FailureRule(options.failed_when)
        self._last_messages: list[Message] = []

    def format_by_name(self, name: str) -> Format:
        """Return a plugin's reader or a built-in format. Raises `RubricError` for an unknown name."""
        return registry.format_by_name(name, self.plugins.formats)

    def detect(self, rows: Iterator[InputRow]) -> tuple[Format, Iterator[InputRow]]:
        """Return the format of the first recognised row, and an iterator over all rows from the start."""
        sample: list[InputRow] = []
        found, size, unmatched_paths = None, 0, self.mapping.paths()
        for row in rows:
            sample.append(row)
            found = found or self._format_of(row.value)
            unmatched_paths = self.mapping.missing_from(row.value, unmatched_paths)
            size += len(row.text)
            decided = found and (found.split or found.gather or not unmatched_paths)
            if decided or len(sample) >= _SAMPLE_ROWS or size >= _SAMPLE_BYTES:
                break
        found = found or (self._forced_format if sample else None)
        if found is None:
            raise _unrecognised_error(sample, self._location)
        if unmatched_paths and not (found.split or found.gather):
            if all(row.problem for row in sample):
                raise _unrecognised_error(sample, self._location)
            raise self.mapping.unmatched_path_error(
                unmatched_paths[0], [row.value for row in sample], self._location
            )
        if self._is_guess(found):
            self._check_rows_are_episodes(sample, rows, found)
        return found, chain(sample, rows)

    def _is_guess(self, row_format: Format) -> bool:
        """Return whether a format that belongs to no one producer was chosen by the row's shape."""
        return self._forced_format is None and row_format.name in _GENERIC_FORMATS

    def _check_rows_are_episodes(
        self, sample: list[InputRow], rows: Iterator[InputRow], found: Format
    ) -> None:
        """Extend the sample only if its rows look like parts of something, so that a pipe is not held up."""
        if foreign_files.may_be_part_of_a_trace(as_map(sample[-1].value)):
            size = 0
            for row in islice(rows, foreign_files.SAMPLE_ROWS):
                sample.append(row)
                if (size := size + len(row.text)) >= _SAMPLE_BYTES:
                    break
            intact = [row.value for row in sample if isinstance(row.value, dict) and not row.problem]
            foreign_files.check_rows_are_episodes(intact, self._format_of, self._location, found.name)

    def episodes(self, rows: Iterator[InputRow], file_format: Format) -> Iterator[Episode | UnreadableRow]:
        """Yield an episode for each row. `file_format` is used for rows that are not recognised."""
        if file_format.gather:
            for row in file_format.gather(rows, self._context):
                yield self._episode(row, file_format)
            return
        for row in rows:
            row_format = self._format_of(row.value) or file_format
            if row_format.gather and not row.problem and row_format.needs_other_rows(row.value):
                row.problem = f"a row of the {row_format.name} format is only part of an episode"
            for part in self._split(row, row_format) if row_format.split and not row.problem else (row,):
                yield self._episode(part, row_format)

    def _format_of(self, value: object) -> Format | None:
        if isinstance(value, ReaderRow):
            return value.format
        if self._forced_format:
            return registry.forced_format(self._forced_format, value)
        found = registry.detect_format(value)
        if self.mapping.maps_content and (
            found is None or found is native.FORMAT or found.needs_other_rows(value)
        ):
            return table.FORMAT
        return found

    def _split(self, row: InputRow, row_format: Format) -> Iterator[InputRow]:
        assert row_format.split
        try:
            yield from row_format.split(row, self._context)
        except SHAPE_ERRORS as error:
            yield InputRow(row.line, row.value, _reason(error, row_format))

    def _episode(self, row: InputRow, row_format: Format) -> Episode | UnreadableRow:
        self._position += 1
        self._context.read_warnings.formats[row_format.name] += 1
        source, default_id = f"{self._location}:{row.line}", f"{self._context.id_name}:{self._position}"
        if row.problem:
            return unreadable_row(
                self._identity(row.value, row_format), source, default_id, self._context.stem, row.problem
            )
        episode = self.read_row(row.value, row_format, source, default_id)
        if row_format is providers.FORMAT and isinstance(episode, Episode):
            earlier, self._last_messages = self._last_messages, episode.record.get("messages", [])
            if foreign_files.continues(earlier, self._last_messages):
                self._context.read_warnings.add(
                    "a row continues the conversation of the row before it, and both are graded as episodes;"
                    " keep only the last request of each conversation to grade it once"
                )
        return episode

    def read_row(
        self, value: object, row_format: Format, source: str, default_id: str
    ) -> Episode | UnreadableRow:
        """Convert one episode's data. Data of the wrong shape gives an `UnreadableRow`."""
        context, row = self._context, None
        try:
            if not isinstance(value, dict):
                raise BadRowError("the row is not a JSON object")
            context.left_over = []
            row, mapping = self._to_native(value, row_format)
            episode = build_episode(
                row, source, default_id, context.stem, context.read_warnings, self._failures
            )
            if context.left_over:
                left_over = mapping.without_mapped(context.left_over)
                add_doubt(
                    episode,
                    left_over,
                    context.read_warnings,
                    mapping.fields(),
                    row_format.name in _GENERIC_FORMATS,
                )
            return episode
        except SHAPE_ERRORS as error:
            return unreadable_row(
                row or self._identity(value, row_format),
                source,
                default_id,
                context.stem,
                _reason(error, row_format),
            )

    def _to_native(self, value: JsonObject, row_format: Format) -> tuple[NativeRow, FieldMapping]:
        """Convert and account for a row. Return it with the mapping that was applied."""
        context, mapping = self._context, self.mapping
        data = table.parse_cells(value) if isinstance(value, CsvRow) else value
        row = row_format.convert(data, context)
        if row_format.layout is not None:
            context.account(row_format.layout, data)
        elif further := further_fields(row):
            context.account(_NOTHING_DECLARED, further)
        if self._is_guess(row_format) and (name := foreign_files.named_format(data)):
            context.read_warnings.add(
                f"a row is in the unknown format `{name}`, so it may have calls that were not read; pass"
                f" `--format {row_format.name}` if all its calls are in its messages"
            )
            row = {**row, "unrecorded": ["calls"]}
        if row_format is table.FORMAT:
            mapping = mapping.with_defaults(table.implied_pairs(value))
        return mapping.apply(value, row, context.read_warnings) if mapping else row, mapping

    def _identity(self, value: object, row_format: Format) -> NativeRow:
        if not isinstance(value, dict):
            return {}
        identity = cast(NativeRow, native.with_native_keys(value))
        if row_format.identify:
            with suppress(*SHAPE_ERRORS):
                identity = row_format.identify(value, self._context)
        return identity | cast(NativeRow, self.mapping.identity(value))


def _unrecognised_error(sample: list[InputRow], location: str) -> RubricError:
    if not sample:
        return NotADumpError(f"`{location}` is empty: it has no rows")
    intact = next((row.value for row in sample if isinstance(row.value, dict) and not row.problem), None)
    if intact is None and (damaged := next((row for row in sample if row.problem), None)):
        return RubricError(f"{location}:{damaged.line}: {damaged.problem}")
    if intact and native.is_result(intact):
        return NotADumpError(f"`{location}` contains results, not episodes", "pass the dump that was scored")
    keys = ", ".join(f"`{one_line(key, 30)}`" for key in list(intact or ())[:12])
    return NotADumpError(
        f"`{location}` is in no known format" + (f"; its rows have {keys}" if keys else ""),
        "use `--map` to say where each field is, as in `--map reply=answer --map task_id=qid`",
    )


def _reason(error: Exception, row_format: Format) -> str:
    if isinstance(error, BadRowError):
        return str(error)
    if isinstance(error, RecursionError):
        return limits.TOO_DEEP
    if isinstance(error, KeyError):
        return f"not valid {row_format.name}: `{one_line(str(error.args[0]), 40)}` is missing"
    return f"not valid {row_format.name}: a field has the wrong type of value"
