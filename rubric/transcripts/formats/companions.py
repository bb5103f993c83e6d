"""Reads files that hold part of another file's episode, such as a sub-agent's log."""

from bisect import bisect_left
from collections.abc import Callable, Generator, Hashable
from contextlib import closing
from functools import lru_cache
from pathlib import PurePosixPath
from typing import TypeVar, cast

from rubric.inputs.locations import STDIN, files_under, names_in, open_bytes, size_of
from rubric.inputs.values import InputRow, read_file_values
from rubric.support.errors import RubricError
from rubric.transcripts.formats.base import FileContext, NotADumpError

_Found = TypeVar("_Found")


def once_per_folder(
    context: FileContext, find: Callable[..., _Found], *arguments: Hashable, up: int = 0
) -> _Found:
    """Return `find(context, *arguments)`, which depends only on the file's folder, or that `up` above it.

    Each of a folder's files may ask the same of its neighbours, so the answer is kept for the rest of this
    pass over the dumps, and should be small.
    """
    pass_id = context.options.pass_id
    answers = _answers(pass_id) if pass_id else {}
    key = find, _location(context, ".", up), arguments
    if key not in answers:
        answers[key] = find(context, *arguments)
    return cast(_Found, answers[key])


@lru_cache(maxsize=2)
def _answers(pass_id: bytes) -> dict[Hashable, object]:
    return {}


def companion_rows(context: FileContext, path: object, up: int = 0) -> list[InputRow]:
    """Return the rows of a file next to the current one, or `up` folders above. Empty if it is missing."""
    try:
        return list(_rows(_location(context, path, up)))
    except RubricError:
        return []


def first_companion_row(
    context: FileContext, path: object, matches: Callable[[InputRow], bool], up: int = 0
) -> InputRow | None:
    """Like `companion_rows`, but read only as far as the first row that matches."""
    try:
        with closing(_rows(_location(context, path, up))) as rows:
            return next(filter(matches, rows), None)
    except RubricError:
        return None


def companion_paths(context: FileContext, folder: str) -> list[str]:
    """Return the files at any depth of a folder next to the current file, as paths for `companion_rows`."""
    location = _location(context, folder)
    try:
        found = files_under(location) if location else None
    except RubricError:
        return []
    return [folder + each.removeprefix(location or "") for each in found or []]


def sibling_names(context: FileContext, up: int = 0) -> list[str]:
    """Return the names in the current file's folder, or in that `up` folders above."""
    return names_in(location) if (location := _location(context, ".", up)) else []


def siblings_ending_in(context: FileContext, ending: str, up: int = 0) -> list[str]:
    """Like `sibling_names`, for the names with one ending."""
    backwards, start = once_per_folder(context, _names_backwards, up, up=up), ending[::-1]
    first = end = bisect_left(backwards, start)
    while end < len(backwards) and backwards[end].startswith(start):
        end += 1
    return sorted(name[::-1] for name in backwards[first:end])


def _names_backwards(context: FileContext, up: int) -> list[str]:
    return sorted(name[::-1] for name in sibling_names(context, up))


def _location(context: FileContext, path: object, up: int = 0) -> str | None:
    """The path comes from a dump, so it must not lead out of the folder."""
    if context.location in (None, STDIN) or not isinstance(path, str):
        return None
    if not path or path.startswith("/") or ".." in PurePosixPath(path).parts or set(path) & set(":\\*?\0"):
        return None
    folders = str(context.location).split("/")[: -1 - up]
    return "/".join(folders if path == "." and folders else [*folders, path])


def _rows(location: str | None) -> Generator[InputRow, None, None]:
    if location and size_of(location) is not None:
        with open_bytes(location) as stream:
            yield from read_file_values(stream, location)


class CompanionFileError(NotADumpError):
    """Skips a file of a folder dump that is graded with another. Nothing is lost, so there is no warning."""


def companion_file_error() -> NotADumpError:
    return CompanionFileError("it is part of an episode in another file, and is graded there")
