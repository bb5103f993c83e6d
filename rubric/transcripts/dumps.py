"""The entry points for reading dumps."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from rubric.inputs.locations import STDIN, files_under
from rubric.inputs.values import InputRow
from rubric.model.episode import Episode, UnreadableRow
from rubric.support.errors import RubricError
from rubric.support.jsontext import JsonObject
from rubric.transcripts.builder import unreadable_row
from rubric.transcripts.dump_files import DumpFile, FileFinder
from rubric.transcripts.duplicates import DuplicateIdDetector
from rubric.transcripts.formats import message_log, native, registry
from rubric.transcripts.formats.base import SHAPE_ERRORS, FileContext
from rubric.transcripts.joined_files import file_groups, may_be_joined
from rubric.transcripts.options import ReadOptions
from rubric.transcripts.read_warnings import ReadWarnings
from rubric.transcripts.reader import FileReader
from rubric.transcripts.shards import new_pass_id, plan_shards, read_shard, shards_of

_MAX_LISTED_ROWS = 5


def read_dumps(
    dumps: Sequence[str], options: ReadOptions, read_warnings: ReadWarnings
) -> Iterator[Episode | UnreadableRow]:
    """Yield the episodes of files, folders or `-`, in order. Warnings go to `read_warnings`."""
    for shard in plan_shards(dumps, options, read_warnings):
        yield from read_shard(shard, options, read_warnings)


class FolderRereader:
    """Reads single files of folder dumps again, and gives the episodes that the whole folder gave.

    Each folder is listed once, and files that are read together are read once for all of them.
    """

    def __init__(self, options: ReadOptions, read_warnings: ReadWarnings) -> None:
        self._options, self._read_warnings = replace(options, pass_id=new_pass_id()), read_warnings
        self._finder = FileFinder(options, ReadWarnings())
        self._groups: dict[str, dict[str, list[DumpFile]]] = {}
        self._joined: dict[str, list[Episode | UnreadableRow]] = {}

    def episodes(self, location: str, folder: str) -> Iterator[Episode | UnreadableRow]:
        """Yield the episodes whose `source` is this file. `folder` is as in `Shard.folder`."""
        if location not in self._joined:
            group = self._group_of(self._finder.single_file(location, folder or None))
            if len(group) == 1:
                yield from self._read(group)
                return
            joined: dict[str, list[Episode | UnreadableRow]] = {file.location: [] for file in group}
            for episode in self._read(group):
                joined[episode.source.rpartition(":")[0]].append(episode)
            self._joined |= joined
        yield from self._joined[location]

    def _read(self, group: list[DumpFile]) -> Iterator[Episode | UnreadableRow]:
        for shard in shards_of(group, self._options):
            yield from read_shard(shard, self._options, self._read_warnings)

    def _group_of(self, file: DumpFile) -> list[DumpFile]:
        parent = file.location[: file.location.rfind("/") + 1]
        dump = parent.removesuffix(file.folder or "")
        if file.trial or not dump or not may_be_joined(file, self._options):
            return [file]
        if dump not in self._groups:
            files = self._finder.in_folder(dump, files_under(dump) or [])
            groups = file_groups(files, self._options)
            self._groups[dump] = {each.location: group for group in groups for each in group}
        return self._groups[dump].get(file.location, [file])


def read_folder_file(
    location: str, folder: str, options: ReadOptions, read_warnings: ReadWarnings
) -> Iterator[Episode | UnreadableRow]:
    """Read one file of a folder dump with the same ids as before. For many, use a `FolderRereader`."""
    return FolderRereader(options, read_warnings).episodes(location, folder)


def read_with_warnings(
    dumps: Sequence[str], options: ReadOptions, read_warnings: ReadWarnings
) -> Iterator[Episode | UnreadableRow]:
    """Like `read_dumps`, but also warn of duplicate ids and unreadable rows, as no result will."""
    duplicates, unreadable_count = DuplicateIdDetector(read_warnings), 0
    for episode in read_dumps(dumps, options, read_warnings):
        if isinstance(episode, Episode):
            duplicates.add(episode.record["id"], episode.source)
        else:
            unreadable_count += 1
            warning = f"{episode.source}: {episode.reason}"
            read_warnings.add(
                warning if unreadable_count <= _MAX_LISTED_ROWS else "another row cannot be read"
            )
        yield episode


def local_files(dumps: Sequence[str]) -> list[Path]:
    """Return the local files that reading the dumps may open, which no output may overwrite."""
    local = [dump for dump in dumps if dump != STDIN and "://" not in dump]
    return [Path(location) for dump in local for location in files_under(dump) or [dump]]


def episode_from_dict(
    row: JsonObject, source: str = "<python>", options: ReadOptions | None = None
) -> Episode | UnreadableRow:
    """Read a native row, or a row of any format that holds one whole episode. The row is not changed."""
    return read_dict(FileReader(None, options or ReadOptions(), ReadWarnings()), row, source, "episode")


def read_dict(reader: FileReader, row: JsonObject, source: str, default_id: str) -> Episode | UnreadableRow:
    """The same as `episode_from_dict`, with a reader that many rows can share."""
    if own := reader.plugins.read_one(row):
        if own.problem:
            return unreadable_row(row, source, default_id, "episode", own.problem)
        return reader.read_row(own.value, own.value.format, source, default_id)
    row_format = registry.detect_format(row) or native.FORMAT
    if row_format.gather:
        # A single message is not an episode, although a log with one row is.
        if row_format is not message_log.FORMAT:
            with suppress(RubricError, *SHAPE_ERRORS):
                [whole] = row_format.gather(iter([InputRow(1, row)]), FileContext(None, ReadWarnings()))
                if not whole.problem:
                    return reader.read_row(whole.value, row_format, source, default_id)
        row_format = native.FORMAT
    return reader.read_row(row, row_format, source, default_id)
