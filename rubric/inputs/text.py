"""Reads whole text files, in any Unicode encoding and with any line ends."""

from pathlib import Path

from rubric.inputs.limits import size_in_words
from rubric.inputs.locations import open_bytes
from rubric.inputs.streams import as_stream, chunks_of, decompressed, wide_encoding
from rubric.support.errors import RubricError

# How a zip archive starts, and an office document of the older kind.
OFFICE_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ENCODING_HELP = "save it as UTF-8 text"


def read_text(path: Path, limit: int | None = None) -> str:
    """Return a file's text with LF line ends and no byte order mark. `limit` is its largest size in bytes."""
    return decode_text(read_bytes(path, limit), str(path))


def read_bytes(path: Path, limit: int | None = None) -> bytes:
    """Return a file's content, decompressed."""
    with open_bytes(str(path)) as stream:
        data = as_stream(decompressed(chunks_of(stream), str(path))).read(-1 if limit is None else limit + 1)
    if limit is not None and len(data) > limit:
        raise RubricError(f"`{path}` is larger than the limit of {size_in_words(limit)}")
    return data


def decode_text(data: bytes, name: str) -> str:
    """Like `read_text`, for bytes. `name` is used in messages."""
    if data.startswith(OFFICE_SIGNATURES):
        raise RubricError(f"`{name}` is an archive or an office document, not text", _ENCODING_HELP)
    encoding = wide_encoding(data) or "utf-8"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise RubricError(
            f"`{name}` is not valid {encoding.upper()}: byte 0x{data[error.start]:02x} on line {line}",
            _ENCODING_HELP,
        ) from None
    if "\0" in text:
        raise RubricError(f"`{name}` contains null bytes, so it is not text", _ENCODING_HELP)
    return text.lstrip("\ufeff").removesuffix("\x1a").replace("\r\n", "\n").replace("\r", "\n")
