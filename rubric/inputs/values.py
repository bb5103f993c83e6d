"""Reads a stream of JSON values: one per line, pretty-printed, concatenated, or the items of an array.

Comment lines and Markdown fences between values are skipped.
"""

import codecs
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import BinaryIO

import msgspec

from rubric.inputs import limits
from rubric.inputs.streams import INVALID_BYTE, TruncatedError, as_stream, as_utf8, chunks_of, decompressed
from rubric.support.jsontext import Json, JsonObject, loads

LONG_LINE_BYTES = 4 * limits.MB
WINDOW_BYTES = limits.MB
_UNCLOSED = "the array is cut short: its `]` is missing"
_COMMENT_PREFIXES = ("#", "//", "```")
_raw_decode = json.JSONDecoder(strict=False).raw_decode
_SEPARATORS = re.compile("[ \t\r\n,\ufeff\x1a\x1e]*")
_MEMBER = re.compile(r'\s*[{,]\s*"([^"\\]*)"\s*:\s*')
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[][{}]', re.DOTALL)


@dataclass(slots=True)
class InputRow:
    """One value of a file.

    Attributes:
        line: The line on which it starts.
        value: The value or, if there is a `problem`, the members that came before the damage.
        problem: Why the value could not be read in full.
        array: The number of the top-level array that holds it, from 1, or 0 if there is none.
        text: Its source text, where that is known.
    """

    line: int
    value: Json
    problem: str | None = None
    array: int = 0
    text: bytes | str = ""


class LocatedMap(JsonObject):
    """A map inside a document, with the line on which it starts."""

    line = 1


def read_values(stream: BinaryIO, line: int = 1) -> Iterator[InputRow]:
    """Yield the values of a UTF-8 stream whose first line has the number `line`.

    Lines go to the fast decoder. From the first line that is not a complete object, a slower scanner takes
    over.
    """
    blanks = 0
    while True:
        try:
            text = stream.readline(LONG_LINE_BYTES)
        except TruncatedError as error:
            yield InputRow(line, {}, error.message)
            return
        if not text:
            return
        if text.startswith(b"{") and len(text) < LONG_LINE_BYTES:
            try:
                value = loads(text)
            except ValueError:
                break
            yield InputRow(line, value, None, 0, text)
            blanks = 0
        elif text not in (b"\n", b"\r\n") or (blanks := blanks + 1) > 100:
            break
        line += 1
    yield from _JsonScanner(text, stream, line).rows()


def read_file_values(stream: BinaryIO, name: str) -> Iterator[InputRow]:
    """Like `read_values`, for a stream that may be compressed or in another encoding."""
    return read_values(as_stream(as_utf8(decompressed(chunks_of(stream), name), name)))


def items_of(row: InputRow, key: str) -> Iterator[InputRow]:
    """Yield the items of the list under one key of a row, each with its own line if that can be found."""
    items = row.value[key]
    lines = [row.line] * len(items)
    with suppress(ValueError, KeyError, RecursionError, msgspec.DecodeError):
        text = row.text.encode() if isinstance(row.text, str) else row.text
        member = bytes(msgspec.json.decode(text, type=dict[str, msgspec.Raw])[key])
        line, at = row.line + text.count(b"\n", 0, text.index(member)), 0
        for index, item in enumerate(msgspec.json.decode(member, type=list[msgspec.Raw])):
            start = member.index(bytes(item)[:100], at)
            line += member.count(b"\n", at, start)
            lines[index] = line
            at = start + len(item)
            line += member.count(b"\n", start, at)
    return map(InputRow, lines, items)


class _JsonScanner:
    """Reads values from a sliding window of text, and recovers at the next row after a damaged one."""

    def __init__(self, first: bytes, stream: BinaryIO, line: int) -> None:
        self._stream = stream
        self._decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
        self._text = self._decoder.decode(first)
        self._at = 0
        self._line = line
        self._indent: str | None = ""  # the line up to the position, or None if that is not all white space
        self._ended = False
        self._truncation: str | None = None

    def rows(self) -> Iterator[InputRow]:
        arrays = array = 0
        row = None
        while opener := self._next_character():
            # In a file with one list per line, a truncated list must not absorb the next one.
            restarts = array and self._indent == "" and row and isinstance(row.value, dict)
            if opener == "[" and (not array or restarts):
                if array and row and not row.problem:
                    yield InputRow(row.line, {}, _UNCLOSED, array)
                array = arrays = arrays + 1
                row = None
                self._advance(self._at + 1)
            elif self._indent is not None and self._text.startswith(_COMMENT_PREFIXES, self._at):
                self._skip_to(r"(?=\n)")
            elif opener == "]" and array:
                array = 0
                self._advance(self._at + 1)
            else:
                row = self._row(array)
                yield row
        if (self._truncation or array) and not (row and row.problem):
            yield InputRow(self._line, {}, self._truncation or _UNCLOSED, array)

    def _next_character(self) -> str:
        while True:
            gap = _SEPARATORS.match(self._text, self._at)
            self._advance(gap.end() if gap else self._at)
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def _advance(self, to: int) -> None:
        if breaks := self._text.count("\n", self._at, to):
            self._line += breaks
            self._at, self._indent = self._text.rindex("\n", self._at, to) + 1, ""
        if self._indent is not None and to > self._at:
            passed = self._text[self._at : min(to, self._at + 200)]
            self._indent = self._indent + passed if passed.isspace() and len(self._indent) < 200 else None
        self._at = to

    def _read_more(self) -> bool:
        """Double the buffered part of the current row, so that a long row is parsed only a few times."""
        buffered = len(self._text) - self._at
        wanted = max(WINDOW_BYTES, min(buffered, limits.ROW_BYTES + 1 - buffered))
        pieces: list[str] = []
        while (wanted > 0 or not any(pieces)) and not self._ended:
            try:
                data = self._stream.read1(max(wanted, 1))  # type: ignore[attr-defined]
            except TruncatedError as error:
                data, self._truncation = b"", error.message
            self._ended = not data
            wanted -= len(data)
            pieces.append(self._decoder.decode(data, self._ended))
        if any(pieces):
            self._text, self._at = "".join([self._text[self._at :], *pieces]), 0
        return any(pieces)

    def _row(self, array: int) -> InputRow:
        line = self._line
        try:
            value, end = self._parse_indented() or self._parse()
        except ValueError as error:
            text, start = self._text, self._at
            self._skip_damaged_row(array)
            row_text = text[start : min(start + WINDOW_BYTES, self._at if text is self._text else len(text))]
            row_text = "\n".join(row_text.split("\n")[: max(self._line - line, 1)])
            row = InputRow(line, _leading_members(row_text), str(error), array, row_text)
            if self._line > line + 1:
                row.problem = f"{row.problem}; reading continued at line {self._line}"
            return row
        text = self._text[self._at : end]
        self._advance(end)
        if not text.isascii() and (byte := INVALID_BYTE.search(text)):
            problem = f"not valid UTF-8 (byte 0x{ord(byte[0]) - 0xDC00:02x}); save the file as UTF-8"
            return InputRow(line, _leading_members(text[: byte.start()]), problem, array)
        return InputRow(line, value, None, array, text)

    def _parse_indented(self) -> tuple[Json, int] | None:
        """Give a pretty-printed object to the fast decoder. It ends on the first line that is no deeper."""
        if self._indent is None or not self._text.startswith(("{\n", "{\r\n"), self._at):
            return None
        last_line = re.compile(rf"\n(?!{re.escape(self._indent)}[ \t])[ \t]*+\S").search
        while not (found := last_line(self._text, self._at)):
            if len(self._text) - self._at > limits.ROW_BYTES or not self._read_more():
                return None
        if found.end() - self._at <= limits.ROW_BYTES:
            with suppress(ValueError):
                return loads(self._text[self._at : found.end()]), found.end()
        return None

    def _parse(self) -> tuple[Json, int]:
        too_large = ValueError(limits.too_large())
        while True:
            try:
                value, end = _raw_decode(self._text, self._at)
            except RecursionError:
                raise ValueError(limits.TOO_DEEP) from None
            except json.JSONDecodeError as error:
                if not (error.msg.startswith("Unterminated") or error.pos > len(self._text) - 12):
                    raise ValueError(self._describe(error)) from None
                if len(self._text) - self._at > limits.ROW_BYTES:
                    raise too_large from None
                if not self._read_more():
                    raise ValueError(self._truncation or self._describe(error)) from None
            except ValueError:
                raise ValueError("contains a number with too many digits") from None
            else:
                if end - self._at > limits.ROW_BYTES:
                    raise too_large
                if isinstance(value, dict | list) or self._ends_here(end):
                    return value, end
                if end < len(self._text):
                    raise ValueError("not valid JSON: expected an object")
                self._read_more()

    def _ends_here(self, end: int) -> bool:
        """Return whether a scalar stands alone, unlike the 2025 in a log line that starts `2025-01-01`."""
        return self._text[end] in ",]\r\n" if end < len(self._text) else self._ended

    def _describe(self, error: json.JSONDecodeError) -> str:
        if error.msg.startswith("Unterminated") or not self._text[error.pos : error.pos + 20].strip():
            return "not valid JSON: it is cut short"
        line = self._line + self._text.count("\n", self._at, error.pos)
        return f"not valid JSON: {error.msg.lower().removesuffix(' at')} at line {line}, column {error.colno}"

    def _skip_damaged_row(self, array: int) -> None:
        """Skip to the next line that is indented like this row or, in mid-line, to its closing bracket."""
        if self._indent is not None:
            indent = re.escape(self._indent)
            self._skip_to(rf"\n(?={indent}[{{\[]|\])" if array else rf"\n(?={indent}[^\s}}\]]|[{{\[])")
        elif self._text[self._at] in "{[" and (end := self._closing_bracket()):
            self._advance(end)
        else:
            self._skip_to(r"\n(?=\s?[{\[])|(?<=,)\s*(?=\{)" if array else r"\n")

    def _skip_to(self, pattern: str) -> None:
        search = re.compile(pattern).search
        while not (found := search(self._text, self._at + 1)):
            self._advance(max(self._at, len(self._text) - 500))
            if not self._read_more():
                self._advance(len(self._text))
                return
        self._advance(found.end())

    def _closing_bracket(self) -> int | None:
        while True:
            depth, checked = 0, self._at
            for token in _STRING_OR_BRACKET.finditer(self._text, self._at):
                mark = self._text[token.start()]
                depth += (mark in "{[") - (mark in "}]")
                if (next_list := self._text.find("\n[", checked, token.end())) >= 0:
                    return next_list
                if not depth:
                    return token.end()
                checked = token.end() - 1
            if len(self._text) - self._at > 16 * WINDOW_BYTES or not self._read_more():
                return None


def _leading_members(text: str) -> JsonObject:
    """Return the complete members at the start of a damaged object."""
    members, at = {}, 0
    with suppress(ValueError, RecursionError):
        while member := _MEMBER.match(text, at):
            value, at = _raw_decode(text, member.end())
            if at < len(text):
                members[member[1]] = value
    return members
