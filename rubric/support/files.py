"""Writing files so that a crash never leaves half of one."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from rubric.support.errors import RubricError


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write `path` atomically. An existing file is replaced only if the block ends without an error."""
    if path.is_dir():
        raise RubricError(f"cannot write `{path}`: it is a folder")
    if path.exists() and not path.is_file():
        with path.open("ab") as device:
            yield device
        return
    target = path.resolve()
    temporary = target.with_name(f".{target.name}.{os.getpid()}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        stream = temporary.open("wb")
    except OSError as error:
        raise RubricError(f"cannot write `{path}`: {error.strerror}") from None
    try:
        with stream:
            yield stream
        if target.exists():
            temporary.chmod(target.stat().st_mode)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def check_writable(path: Path) -> None:
    """Raise `RubricError` now, if `replacing` would fail after the work has been paid for."""
    if path.is_dir():
        raise RubricError(f"cannot write `{path}`: it is a folder")
    if path.exists() and not path.is_file():
        return
    folder = next(parent for parent in path.resolve().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise RubricError(f"cannot write `{path}`: `{folder}` is not a folder that can be written to")


@contextmanager
def folder_lock(path: Path) -> Iterator[None]:
    """Wait for other processes that update `path`, where the system has `flock`.

    The folder is locked, since the file itself is replaced, and a lock file would be left behind.
    """
    with ExitStack() as stack:
        with suppress(ImportError, OSError):
            import fcntl

            folder = path.resolve().parent
            folder.mkdir(parents=True, exist_ok=True)
            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            # A child that is forked meanwhile shares the descriptor, so closing it may not be enough.
            stack.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)
        yield


def refuse_to_overwrite(output: Path | None, inputs: list[Path | None]) -> None:
    """Raise `RubricError` if `output` is a file that the same command also reads or writes."""
    if output is None or (output.exists() and not output.is_file()):
        return
    for other in inputs:
        if other is not None and output.resolve() == other.resolve():
            raise RubricError(
                f"`{output}` is named twice in this command, so writing it would lose data",
                "choose another name",
            )


def refuse_to_overwrite_any(outputs: list[Path | None], inputs: list[Path | None]) -> None:
    for number, output in enumerate(outputs):
        refuse_to_overwrite(output, [*inputs, *outputs[:number]])
