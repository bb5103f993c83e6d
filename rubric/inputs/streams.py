"""Decompresses byte streams and converts them to UTF-8 as they are read."""

import codecs
import io
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import BinaryIO, Protocol

from rubric.inputs import limits
from rubric.support.errors import RubricError

CHUNK_BYTES = 1 << 18
# What the `surrogateescape` error handler puts in place of a byte that is not valid UTF-8.
INVALID_BYTE = re.compile("[\udc80-\udcff]")
_BYTE_ORDER_MARKS = [
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
]


class TruncatedError(RubricError):
    """A stream ended early or is damaged. The data read before that point is valid."""


class _Decompressor(Protocol):
    """What zlib's and zstandard's decompression objects have in common."""

    @property
    def eof(self) -> bool: ...

    @property
    def unused_data(self) -> bytes: ...

    def decompress(self, data: bytes, /) -> bytes: ...


class _ChunkReader(io.RawIOBase):
    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = filter(None, chunks)
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        if not self._rest:
            self._rest = memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(self._rest))
        buffer[:size] = self._rest[:size]
        self._rest = self._rest[size:]
        return size


def as_stream(chunks: Iterable[bytes]) -> BinaryIO:
    return io.BufferedReader(_ChunkReader(chunks), CHUNK_BYTES)


def chunks_of(stream: BinaryIO, size: int | None = None) -> Iterator[bytes]:
    """Yield the rest of a stream, or its next `size` bytes, in chunks."""
    if size is None:
        yield from iter(partial(stream.read, CHUNK_BYTES), b"")
        return
    while size > 0 and (chunk := stream.read(min(size, CHUNK_BYTES))):
        size -= len(chunk)
        yield chunk


def peek(chunks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """Return the first chunk, and an iterator over all chunks including it."""
    head = next(filter(None, chunks), b"")
    return head, chain([head], chunks)


def decompressed(chunks: Iterator[bytes], name: str) -> Iterator[bytes]:
    """Decompress gzip or zstd, detected by magic bytes and not by name. Other data passes through."""
    head, chunks = peek(chunks)
    new_decompressor = decompressor_for(head)
    return _decompress(chunks, new_decompressor, name) if new_decompressor else chunks


def decompressor_for(head: bytes) -> Callable[[], _Decompressor] | None:
    if head.startswith(b"\x1f\x8b"):
        return partial(zlib.decompressobj, zlib.MAX_WBITS | 16)
    if head.startswith(b"\x28\xb5\x2f\xfd") or head[1:4] == b"\x2a\x4d\x18":
        import zstandard

        return zstandard.ZstdDecompressor(max_window_size=1 << 31).decompressobj
    return None


def _decompress(
    chunks: Iterator[bytes], new_decompressor: Callable[[], _Decompressor], name: str
) -> Iterator[bytes]:
    """Decompress in small slices, which bounds each step's output: zstd can expand 30,000-fold."""
    slices = (chunk[at : at + 1024] for chunk in chunks for at in range(0, len(chunk), 1024))
    decompressor, bytes_in, bytes_out = new_decompressor(), 0, 0
    for piece in slices:
        bytes_in += len(piece)
        while piece:
            if decompressor.eof:
                if not piece.strip(b"\0"):
                    break
                decompressor = new_decompressor()
            try:
                data = decompressor.decompress(piece)
            except Exception as error:  # each library has an error class of its own
                raise TruncatedError(f"the compressed data of `{name}` is damaged: {error}") from None
            bytes_out += len(data)
            limits.check_decompressed_size(bytes_in, bytes_out, name)
            yield data
            piece = decompressor.unused_data if decompressor.eof else b""
    if not decompressor.eof:
        raise TruncatedError(f"the compressed data of `{name}` is cut short")


def wide_encoding(head: bytes) -> str | None:
    """Detect UTF-16 or UTF-32, by a byte order mark or by the positions of zero bytes."""
    for mark, encoding in _BYTE_ORDER_MARKS:
        if head.startswith(mark):
            return encoding
    zeros = "".join("x" if byte else "0" for byte in head[:4])
    return {"x000": "utf-32-le", "000x": "utf-32-be", "x0x0": "utf-16-le", "0x0x": "utf-16-be"}.get(zeros)


def is_plain_utf8(head: bytes) -> bool:
    """Return whether these first bytes are uncompressed UTF-8, with lines that end in LF or CRLF."""
    return not (decompressor_for(head) or wide_encoding(head) or _has_cr_line_ends(head))


def as_utf8(chunks: Iterator[bytes], name: str) -> Iterator[bytes]:
    """Convert to UTF-8 with no byte order mark. Line ends that are a bare CR become LF."""
    head, chunks = peek(chunks)
    if encoding := wide_encoding(head):
        head, chunks = peek(_transcode(chunks, encoding, name))
    chunks = chain([next(chunks).removeprefix(codecs.BOM_UTF8)], chunks)
    return (chunk.replace(b"\r", b"\n") for chunk in chunks) if _has_cr_line_ends(head) else chunks


def _has_cr_line_ends(head: bytes) -> bool:
    return b"\n" not in head and b"\r" in head[:-1]


def _transcode(chunks: Iterator[bytes], encoding: str, name: str) -> Iterator[bytes]:
    decoder = codecs.getincrementaldecoder(encoding)("surrogatepass")
    try:
        for chunk in chunks:
            yield decoder.decode(chunk).encode("utf-8", "surrogatepass")
    except UnicodeError:
        raise RubricError(
            f"`{name}` starts as {encoding.upper()}, but the rest is not valid {encoding.upper()}"
        ) from None
    if decoder.getstate()[0]:
        raise TruncatedError(f"`{name}` is cut short in the middle of a character")
