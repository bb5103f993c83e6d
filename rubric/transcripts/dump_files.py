"""Finds the files of a dump, and reads one whole file."""

import re
from collections.abc import Callable, Iterator
from pathlib import PurePath
from typing import NamedTuple

from rubric.inputs.locations import file_name, files_under, open_bytes, size_of
from rubric.inputs.streams import as_utf8, chunks_of, decompressed
from rubric.inputs.values import InputRow
from rubric.model.episode import Episode, UnreadableRow
from rubric.support.errors import RubricError
from rubric.transcripts.builder import unreadable_row
from rubric.transcripts.containers import open_rows
from rubric.transcripts.formats import harbor
from rubric.transcripts.formats.base import Format, NotADumpError
from rubric.transcripts.formats.companions import CompanionFileError
from rubric.transcripts.harbor_jobs import Trial, TrialFinder
from rubric.transcripts.options import ReadOptions
from rubric.transcripts.read_warnings import ReadWarnings
from rubric.transcripts.reader import FileReader

EMPTY_FILE = "the file is empty"
_DUMP_SUFFIXES = {".json", ".jsonl", ".ndjson", ".traj", ".eval", ".parquet", ".csv", ".tsv", ".xlsx"}
# Only these are skipped without a warning. `~$` starts the lock file of an open workbook.
_NEVER_A_DUMP = re.compile(
    r"(?i).*\.(rubric|py|toml|png|jpe?g|svg)|(licen[cs]e|readme|notice|source)(\.(md|rst|txt))?|~\$.*"
)
# OpenHands keeps a copy of each model request here, beside the runs.
_REQUEST_LOGS = "llm_completions"


class DumpFile(NamedTuple):
    """A file to read.

    Attributes:
        location: The file.
        folder: In a folder dump, its folder relative to the dump, as in `run-1/`.
        trial: The Harbor trial whose whole folder the file represents.
    """

    location: str
    folder: str | None
    trial: Trial | None = None


class FileFinder:
    """Lists the files of dumps, and warns of those that it leaves out."""

    def __init__(self, options: ReadOptions, read_warnings: ReadWarnings) -> None:
        self._options, self._read_warnings = options, read_warnings
        reader = FileReader(None, options, read_warnings)
        self._plugins = reader.plugins
        is_forced = options.format and reader.format_by_name(options.format) is not harbor.FORMAT
        self._trials = None if is_forced or reader.mapping.maps_conversation else TrialFinder(read_warnings)

    def find(self, dump: str) -> list[DumpFile]:
        """Return the files of a dump in name order. Raises `RubricError` if none is in a known format."""
        locations = files_under(dump)
        if locations is None:
            file = self.single_file(dump, None)
            if not file.trial and size_of(dump) is not None:
                format_of(dump, self._options)
            return [file]
        files, failure = self.in_folder(dump, locations), None
        if any(file.trial for file in files):
            return files
        for file in files:
            try:
                format_of(file.location, self._options)
            except RubricError as error:
                failure = failure or error
            else:
                return files
        if failure:
            raise RubricError(f"the folder `{dump}` contains no dump: {failure.message}", failure.help)
        raise RubricError(
            f"the folder `{dump}` contains no dump",
            "a dump's file name must end in one of " + ", ".join(sorted(_DUMP_SUFFIXES)),
        )

    def single_file(self, location: str, folder: str | None) -> DumpFile:
        return DumpFile(location, folder, self._trials.at(location) if self._trials else None)

    def in_folder(self, dump: str, locations: list[str]) -> list[DumpFile]:
        """Return a folder's trials, and those of its other files whose name or content is a dump's."""
        start = len(dump.rstrip("/")) + 1
        found = self._trials.in_folder(dump, locations) if self._trials else dict.fromkeys(locations)
        files = (
            DumpFile(location, location[start : location.rindex("/") + 1], found[location])
            for location in locations
            if location in found
        )
        return [file for file in files if file.trial or self._is_wanted(file, dump)]

    def _is_wanted(self, file: DumpFile, dump: str) -> bool:
        name = file_name(file.location)
        suffix = PurePath(name).suffix.lower()
        if self._options.tasks and PurePath(file.location) == self._options.tasks:
            return False
        if self._plugins.wants_file(file.location):
            return True
        if _NEVER_A_DUMP.fullmatch(name):
            return False
        if f"/{_REQUEST_LOGS}/" in f"/{file.folder}":
            self._read_warnings.add(
                f"skipped a file below `{_REQUEST_LOGS}/` in `{dump}`, since it logs a single model request"
            )
            return False
        if suffix in _DUMP_SUFFIXES:
            return True
        is_copy = not _DUMP_SUFFIXES.isdisjoint(PurePath(name.lower().rstrip("~")).suffixes)
        if not is_copy and self._has_known_format(file.location):
            return True
        kind = f"`{suffix}` file" if suffix else "file"
        why = "is named like a backup or temporary copy" if is_copy else "is in no known format"
        self._read_warnings.add(f"skipped a {kind} in `{dump}`, which {why}")
        return False

    def _has_known_format(self, location: str) -> bool:
        """Whether its content is a dump's, as when an agent's output was redirected to `run.log`."""
        try:
            found = format_of(location, ReadOptions())
        except RubricError:
            return False
        return self._options.format in (None, found.name)


def format_of(location: str, options: ReadOptions) -> Format:
    """Return the format of a file's first recognised row. Raises `RubricError` if there is none."""
    reader = FileReader(location, options, ReadWarnings())
    with open_rows(location, reader.mapping, reader.plugins) as rows:
        return reader.detect(rows)[0]


def read_file(
    file: DumpFile,
    options: ReadOptions,
    read_warnings: ReadWarnings,
    divert: Callable[[Format, Iterator[InputRow]], bool] | None = None,
) -> Iterator[Episode | UnreadableRow]:
    """Yield a file's episodes. In a folder, a damaged or empty file is an unreadable row.

    `divert` is offered the file's format and rows first, and returns whether it took them.
    """
    location, folder = file.location, file.folder
    reader = FileReader(location, options, read_warnings, folder=folder)
    file_format = episode = None
    try:
        with open_rows(location, reader.mapping, reader.plugins) as rows:
            file_format, rows = reader.detect(rows)
            if divert and divert(file_format, rows):
                return
            for episode in reader.episodes(rows, file_format):
                yield episode
        if episode is None:
            raise NotADumpError(f"`{location}` contains no episodes")
    except CompanionFileError:
        return
    except RubricError as error:
        if folder is None:
            raise
        is_empty = episode is None and is_blank(location)
        if isinstance(error, NotADumpError) and not is_empty:
            read_warnings.add(f"skipped a file: {error.message}")
        elif file_format is None or is_empty:
            name, reason = file_name(location), EMPTY_FILE if is_empty else error.message
            yield unreadable_row({}, f"{location}:1", f"{folder}{name}:1", PurePath(name).stem, reason)
        else:
            raise


def is_blank(location: str) -> bool:
    """Return whether a file holds only white space, as when a run died before it wrote anything."""
    try:
        if size_of(location) is None:
            return False
        with open_bytes(location) as stream:
            chunks = as_utf8(decompressed(chunks_of(stream), location), location)
            return not any(chunk.strip(b" \t\r\n\0") for chunk in chunks)
    except RubricError:
        return False
