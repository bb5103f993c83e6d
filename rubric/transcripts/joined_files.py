"""Reads the rows of several files as one stream, for formats that set `Format.joins_files`."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

from rubric.inputs.locations import file_name
from rubric.inputs.values import InputRow
from rubric.model.episode import Episode, UnreadableRow
from rubric.support.errors import RubricError
from rubric.transcripts.containers import open_rows
from rubric.transcripts.dump_files import EMPTY_FILE, DumpFile, is_blank, read_file
from rubric.transcripts.formats import registry
from rubric.transcripts.formats.base import Format, NotADumpError
from rubric.transcripts.options import ReadOptions
from rubric.transcripts.read_warnings import ReadWarnings
from rubric.transcripts.reader import FileReader


def file_groups(files: Iterable[DumpFile], options: ReadOptions) -> list[list[DumpFile]]:
    """Group the files that one process has to read together. A group has its first file's position.

    No file is opened, so a group may hold files of other formats. `read_group` reads those one by one.
    """
    groups: dict[object, list[DumpFile]] = {}
    by_name = replace(options, join_sessions=False)
    for index, file in enumerate(chain.from_iterable(map(_with_missing_trials, files))):
        if file.trial:
            key: object = index
        elif claim := _claim(file, by_name):
            key = claim[0].name, claim[1]
        else:
            key = "sessions" if options.join_sessions and may_be_joined(file, options) else index
        groups.setdefault(key, []).append(file)
    return [sorted(group, key=lambda file: file.location) for group in groups.values()]


def _with_missing_trials(file: DumpFile) -> list[DumpFile]:
    """A Harbor job's result file is the source of each of its trials that has no folder."""
    return [file, *(file._replace(trial=trial) for trial in (file.trial.others if file.trial else ()))]


def may_be_joined(file: DumpFile, options: ReadOptions) -> bool:
    return _claim(file, options) is not None


def read_group(
    files: Sequence[DumpFile], options: ReadOptions, read_warnings: ReadWarnings
) -> Iterator[Episode | UnreadableRow]:
    """Yield the episodes of the files that stand alone, and then those of the joined ones."""
    streams: dict[tuple[str, str], _JoinedRows] = {}

    def join(file: DumpFile, file_format: Format, rows: Iterable[InputRow]) -> bool:
        key = file_format.joins_files(file.location, options) if file_format.joins_files else None
        if key is not None:
            streams.setdefault((file_format.name, key), _JoinedRows(file_format)).add(file, rows)
        return key is not None

    by_name = replace(options, join_sessions=False)
    for file in files:
        claim = _claim(file, by_name)
        if claim and (rows := _claimed_rows(file, claim[0], options)) is not None:
            join(file, claim[0], rows)
        else:
            yield from read_file(file, options, read_warnings, partial(join, file))
    for stream in streams.values():
        yield from stream.episodes(options, read_warnings)


def _claim(file: DumpFile, options: ReadOptions) -> tuple[Format, str] | None:
    """Return the first format that would join a file of this name to others, and its key."""
    for candidate in registry.FORMATS:
        if candidate.joins_files and (key := candidate.joins_files(file.location, options)) is not None:
            return candidate, key
    return None


def _claimed_rows(file: DumpFile, claimant: Format, options: ReadOptions) -> list[InputRow] | None:
    """Return the rows of a file that is named as part of an episode, or None if it is in another format.

    A part that is damaged, empty or of an unknown kind stays in its episode, as a possible event.
    """
    reader = FileReader(file.location, options, ReadWarnings())
    try:
        with open_rows(file.location, reader.mapping, reader.plugins) as opened:
            rows = list(opened)
    except RubricError as error:
        return [InputRow(1, {}, error.message)]
    if not rows and is_blank(file.location):
        return [InputRow(1, {}, EMPTY_FILE)]
    try:
        return rows if reader.detect(iter(rows))[0] is claimant else None
    except RubricError:
        return rows


class _JoinedRows:
    """The rows of several files, with lines numbered as if the files were concatenated."""

    def __init__(self, file_format: Format) -> None:
        self._format = file_format
        self._rows: list[InputRow] = []
        self._files: list[DumpFile] = []
        self._lines_before: list[int] = []
        self._lines = 0

    def add(self, file: DumpFile, rows: Iterable[InputRow]) -> None:
        offset, row = self._lines, None
        self._files.append(file)
        self._lines_before.append(offset)
        for row in rows:
            row.line += offset
            if row.problem:
                row.problem = f"{row.problem}, in `{file_name(file.location)}`"
            self._rows.append(row)
        if row:
            breaks = row.text.count("\n") if isinstance(row.text, str) else row.text.count(b"\n")
            self._lines = row.line + breaks

    def episodes(
        self, options: ReadOptions, read_warnings: ReadWarnings
    ) -> Iterator[Episode | UnreadableRow]:
        first, episode = self._files[0], None
        reader = FileReader(first.location, options, read_warnings, folder=first.folder)
        try:
            for episode in reader.episodes(iter(self._rows), self._format):
                line = int(episode.source.rpartition(":")[2])
                index = max(bisect_left(self._lines_before, line) - 1, 0)
                episode.source = f"{self._files[index].location}:{line - self._lines_before[index]}"
                yield episode
            if episode is None:
                raise NotADumpError(f"`{first.location}` and the files joined to it contain no episodes")
        except NotADumpError as error:
            if first.folder is None:
                raise
            read_warnings.add(f"skipped a file: {error.message}")
