"""Splits dumps into shards that separate processes can read, with the same results as one process."""

import codecs
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from io import BytesIO
from itertools import chain

from rubric.inputs.limits import MB
from rubric.inputs.locations import STDIN, file_name, is_url, open_bytes, size_of
from rubric.inputs.streams import CHUNK_BYTES, as_stream, chunks_of, is_plain_utf8
from rubric.inputs.values import read_values
from rubric.model.episode import Episode, UnreadableRow
from rubric.support.errors import RubricError
from rubric.transcripts.byte_ranges import byte_ranges
from rubric.transcripts.containers import episode_rows
from rubric.transcripts.dump_files import DumpFile, FileFinder, format_of, read_file
from rubric.transcripts.harbor_trials import read_trial
from rubric.transcripts.joined_files import file_groups, read_group
from rubric.transcripts.options import ReadOptions
from rubric.transcripts.read_warnings import ReadWarnings
from rubric.transcripts.reader import FileReader
from rubric.transcripts.tasks import TaskJoin

SHARD_BYTES = 4 * MB
# A worker holds all of a shard's results at once.
_MAX_PORTABLE_BYTES = 16 * MB
# Opening a file costs about as much as grading this many bytes.
_BYTES_PER_FILE = 4096
# Enough to repay sending a shard to a worker, and little enough to share a small folder among several.
_BUNDLE_BYTES = MB


@dataclass(frozen=True, slots=True)
class Shard:
    """A whole file, a range of its bytes with whole rows, files that are read together, or a bundle.

    Attributes:
        location: The file, or the first of them.
        size: The shard's size in bytes, or 0 for a pipe.
        portable: A worker process may read it. Otherwise the main process has to stream it.
        folder: In a folder dump, the file's folder relative to the dump, as in `run-1/`.
        format: The name of the file's format. It is set only for a range of bytes.
        start: The offset of the first byte.
        line: The line on which the first row starts.
        position: The number of the first row in the file, from 1.
        files: All the files that are read together, unless the shard is one ordinary file or a part of one.
        parts: In a bundle, the small shards that it is made of.
        pass_id: The same for all shards of one plan, which share what they learn of each other's files.
    """

    location: str
    size: int
    portable: bool
    folder: str | None = None
    format: str | None = None
    start: int = 0
    line: int = 1
    position: int = 1
    files: tuple[DumpFile, ...] = ()
    parts: tuple["Shard", ...] = ()
    pass_id: bytes | None = None

    @property
    def other_locations(self) -> list[str]:
        """The files besides `location` that are read together with it."""
        return [each for each in _locations(self.files) if each != self.location]

    @property
    def work(self) -> int:
        """The size, with an allowance for each file."""
        return self.size + _BYTES_PER_FILE * (len(self.parts or self.files) or 1)


def plan_shards(dumps: Sequence[str], options: ReadOptions, read_warnings: ReadWarnings) -> Iterator[Shard]:
    """Yield the shards of the dumps in order. All dumps are found and recognised before the first."""
    finder = FileFinder(options, read_warnings)  # validates the options
    if options.tasks:
        TaskJoin(options.tasks, read_warnings)
    if list(dumps).count(STDIN) > 1:
        raise RubricError("`-` is named twice, and standard input can be read only once")
    files = [found for dump in dumps for found in finder.find(dump)]
    shards = (shard for group in file_groups(files, options) for shard in shards_of(group, options))
    pass_id = new_pass_id()
    for shard in _bundled(shards):
        yield replace(shard, pass_id=pass_id)


def new_pass_id() -> bytes:
    return os.urandom(16)


def _bundled(shards: Iterable[Shard]) -> Iterator[Shard]:
    """Join consecutive small files. A URL stays apart: it is slow to open, and may hold a credential."""
    parts: list[Shard] = []
    work = 0
    for shard in shards:
        is_small = (
            shard.portable and shard.work < _BUNDLE_BYTES and not (shard.format or is_url(shard.location))
        )
        if parts and (work >= _BUNDLE_BYTES or not is_small):
            yield _bundle(parts)
            parts, work = [], 0
        if is_small:
            parts.append(shard)
            work += shard.work
        else:
            yield shard
    if parts:
        yield _bundle(parts)


def _bundle(parts: list[Shard]) -> Shard:
    if len(parts) == 1:
        return parts[0]
    return Shard(parts[0].location, sum(part.size for part in parts), True, parts=tuple(parts))


def shards_of(group: Sequence[DumpFile], options: ReadOptions) -> Iterator[Shard]:
    """Yield the shards of one of the groups that `file_groups` returns."""
    first = group[0]
    if len(group) == 1 and not first.trial:
        yield from _shards_of_file(first.location, first.folder, options)
        return
    locations = _locations(group)
    sizes = list(map(size_of, locations))
    size = sum(size or 0 for size in sizes)
    portable = None not in sizes and size <= _MAX_PORTABLE_BYTES and not any(map(_is_compressed, locations))
    yield Shard(first.location, size, portable, first.folder, files=tuple(group))


def read_shard(
    shard: Shard, options: ReadOptions, read_warnings: ReadWarnings
) -> Iterator[Episode | UnreadableRow]:
    """Yield the episodes of a shard, with the facts from `--tasks` joined on."""
    options = replace(options, pass_id=shard.pass_id or options.pass_id)
    tasks = TaskJoin(options.tasks, read_warnings) if options.tasks else None
    for part in shard.parts or [shard]:
        for episode in _episodes(part, options, read_warnings):
            if tasks and isinstance(episode, Episode):
                tasks.join(episode.record)
            yield episode
        for location in (part.location, *part.other_locations):
            read_warnings.end_file(location)


def _episodes(
    shard: Shard, options: ReadOptions, read_warnings: ReadWarnings
) -> Iterator[Episode | UnreadableRow]:
    if shard.format:
        return _read_range(shard, options, read_warnings)
    if not shard.files:
        return read_file(DumpFile(shard.location, shard.folder), options, read_warnings)
    if shard.files[0].trial:
        return iter([read_trial(shard.files[0], options, read_warnings)])
    return read_group(shard.files, options, read_warnings)


def _locations(files: Sequence[DumpFile]) -> list[str]:
    return [each for file in files for each in (file.trial.files if file.trial else [file.location])]


def _is_compressed(location: str) -> bool:
    return file_name(location) != location.rpartition("/")[2]


def _shards_of_file(location: str, folder: str | None, options: ReadOptions) -> Iterator[Shard]:
    size = size_of(location)
    if size is None:
        yield Shard(location, 0, False, folder)
        return
    with open_bytes(location) as stream:
        head = stream.read(CHUNK_BYTES)
        plain = is_plain_utf8(head)
        start = len(codecs.BOM_UTF8) if head.startswith(codecs.BOM_UTF8) else 0
        if size > SHARD_BYTES and plain and head[start:].lstrip().startswith(b"{"):
            stream.seek(start)
            ranges = byte_ranges(as_stream(chunks_of(stream)), start, SHARD_BYTES)
            first = next(ranges)
            if first.size < size - start and (file_format := _splittable_format(location, options)):
                for at, length, line, position in chain([first], ranges):
                    yield Shard(
                        location,
                        length,
                        length <= _MAX_PORTABLE_BYTES,
                        folder,
                        file_format,
                        at,
                        line,
                        position,
                    )
                return
    yield Shard(location, size, plain and size <= _MAX_PORTABLE_BYTES, folder)


def _splittable_format(location: str, options: ReadOptions) -> str | None:
    """Return the name of the file's format, if its rows can be read independently of each other."""
    try:
        file_format = format_of(location, options)
    except RubricError:
        return None
    return None if file_format.gather else file_format.name


def _read_range(
    shard: Shard, options: ReadOptions, read_warnings: ReadWarnings
) -> Iterator[Episode | UnreadableRow]:
    reader = FileReader(shard.location, options, read_warnings, shard.position, shard.folder)
    with open_bytes(shard.location) as stream:
        stream.seek(shard.start)
        content = (
            BytesIO(stream.read(shard.size)) if shard.portable else as_stream(chunks_of(stream, shard.size))
        )
        rows = read_values(content, shard.line)
        yield from reader.episodes(
            episode_rows(rows, reader.mapping, reader.plugins), reader.format_by_name(shard.format or "")
        )
