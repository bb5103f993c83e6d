"""Opens and lists locations. A location is a path, `-` for standard input, or an fsspec URL."""

# These functions run for each file of a folder, and building a `Path` costs more than opening a file.
# ruff: noqa: PTH113, PTH119, PTH123, PTH202

import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from rubric.support.errors import RubricError

STDIN = "-"
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.:_-]+://")
_COMPRESSED = re.compile(r"\.(gz|gzip|zst|zstd)$", re.IGNORECASE)


def is_url(location: str) -> bool:
    return _URL.match(location) is not None


def file_name(location: str) -> str:
    """Return the file's name, without folders or a compression suffix."""
    if location == STDIN:
        return "stdin"
    path = location.partition("?")[0] if _URL.match(location) else location
    name = os.path.basename(path)
    return _COMPRESSED.sub("", Path(path).name if name in ("", ".") else name)


@contextmanager
def open_bytes(location: str) -> Iterator[BinaryIO]:
    """Open a location for reading. Raises `RubricError` if that fails."""
    if location == STDIN:
        yield getattr(sys.stdin, "buffer", None) or io.BytesIO(sys.stdin.read().encode())
        return
    with _as_rubric_error(location):
        if _URL.match(location):
            system, path = _file_system(location)
            stream = system.open(path, "rb")
        else:
            stream = open(location, "rb")  # noqa: SIM115
    with stream:
        yield stream


def size_of(location: str) -> int | None:
    """Return the size in bytes, or None for a pipe or a broken link. Raises `RubricError` if missing."""
    if location == STDIN:
        return None
    with _as_rubric_error(location):
        if _URL.match(location):
            system, path = _file_system(location)
            return int(system.size(path) or 0)
        if os.path.isfile(location):
            return os.path.getsize(location)
        os.lstat(location)  # raises if nothing is there
        return None


def files_under(location: str) -> list[str] | None:
    """Return a folder's files at any depth, sorted and without hidden ones. None if it is not a folder."""
    if location == STDIN:
        return None
    with _as_rubric_error(location):
        if _URL.match(location):
            system, root = _file_system(location)
            if not system.isdir(root):
                return None
            names = [found.removeprefix(root).lstrip("/") for found in system.find(root)]
        elif location and Path(location).is_dir():
            names = list(_walk(location, "", {os.path.realpath(location)}))
        else:
            return None
    visible = [name for name in names if not any(part.startswith(".") for part in name.split("/"))]
    return [f"{location.rstrip('/')}/{name}" for name in sorted(visible)]


def names_in(folder: str) -> list[str]:
    """Return the sorted names of the files and folders directly in a folder. Empty if it cannot be listed."""
    try:
        with _as_rubric_error(folder):
            if _URL.match(folder):
                system, root = _file_system(folder)
                return sorted(found.rstrip("/").rpartition("/")[2] for found in system.ls(root, detail=False))
            return sorted(entry.name for entry in os.scandir(folder))
    except RubricError:
        return []


def _walk(folder: str, prefix: str, seen: set[str]) -> Iterator[str]:
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if not entry.is_dir():
            yield prefix + entry.name
        elif not entry.name.startswith(".") and (real := os.path.realpath(entry)) not in seen:
            seen.add(real)
            yield from _walk(entry.path, f"{prefix}{entry.name}/", seen)


def _file_system(url: str) -> tuple[Any, str]:
    """Return the fsspec file system of a URL, and the path within it."""
    try:
        from fsspec.core import url_to_fs
    except ImportError:
        raise RubricError(
            f"reading `{url}` needs fsspec", 'in a clone of the project, run `pip install ".[ray]"`'
        ) from None
    system, path = url_to_fs(url)
    return system, path


@contextmanager
def _as_rubric_error(location: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise RubricError(f"cannot read `{location}`: no such file or folder") from None
    except OSError as error:
        raise RubricError(f"cannot read `{location}`: {str(error.strerror or error).lower()}") from None
    except (ImportError, ValueError) as error:
        raise RubricError(f"cannot read `{location}`: {error}") from None
