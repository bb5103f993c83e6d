"""Opens a file of any supported container type (JSON, CSV, workbook, Parquet, zip) as a stream of rows."""

import io
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, groupby
from pathlib import PurePath
from typing import BinaryIO

from rubric.inputs.locations import file_name, open_bytes
from rubric.inputs.streams import as_stream, as_utf8, chunks_of, decompressed, decompressor_for, peek
from rubric.inputs.tables import bounded_lines, read_table
from rubric.inputs.values import InputRow, items_of, read_values
from rubric.transcripts.fields import decode_if_json, non_null
from rubric.transcripts.formats import message_log, registry
from rubric.transcripts.formats.base import NotADumpError
from rubric.transcripts.mapping import FieldMapping
from rubric.transcripts.messages.normaliser import is_message
from rubric.transcripts.plugin_readers import PluginReaders, ReaderRow

_ZIP, _PARQUET = b"PK\x03\x04", b"PAR1"
_JSON_LINE = re.compile(rb'^[\s\x1e]*(\{\s*["}]|\[\s*[][{])', re.MULTILINE)
_LIKELY_COLUMNS = ("messages", "reply", "effects", "role")


@contextmanager
def open_rows(location: str, mapping: FieldMapping, plugins: PluginReaders) -> Iterator[Iterator[InputRow]]:
    """Open a file and detect its container type. Raises `RubricError` if it cannot be read."""
    if (own := plugins.read_file(location)) is not None:
        yield own
        return
    with ExitStack() as stack:
        stream = stack.enter_context(open_bytes(location))
        raw_head, chunks = peek(chunks_of(stream))
        head, chunks = peek(decompressed(chunks, location))
        if head.startswith((_ZIP, _PARQUET)):
            if decompressor_for(raw_head) or not stream.seekable():
                import tempfile

                stream = stack.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(as_stream(chunks), stream)
            rows = _binary_rows(head, stream, location, mapping)
        else:
            rows = _text_rows(as_utf8(chunks, location), location, mapping)
        yield episode_rows(rows, mapping, plugins)


def _binary_rows(head: bytes, stream: BinaryIO, location: str, mapping: FieldMapping) -> Iterator[InputRow]:
    from rubric.inputs.parquet import parquet_rows
    from rubric.inputs.workbooks import is_workbook, workbook_rows
    from rubric.transcripts.formats.inspect_ai.archive import archive_rows

    if head.startswith(_ZIP) and is_workbook(stream):
        return workbook_rows(stream, mapping.columns(), location, _LIKELY_COLUMNS)
    stream.seek(0)
    return (archive_rows if head.startswith(_ZIP) else parquet_rows)(stream, location)


def _text_rows(chunks: Iterator[bytes], location: str, mapping: FieldMapping) -> Iterator[InputRow]:
    head, chunks = peek(chunks)
    suffix = PurePath(file_name(location)).suffix.lower()
    found = _JSON_LINE.match(head) if suffix in (".csv", ".tsv") else _JSON_LINE.search(head[:4096].strip())
    if found or suffix in (".json", ".jsonl", ".ndjson") or not head.strip():
        return read_values(as_stream(chunks))
    if b"\0" in head:
        raise NotADumpError(
            f"`{location}` is a binary file of an unsupported type",
            "the supported binary types are gzip, zstd, Parquet, `.xlsx` and `.eval`",
        )
    text = io.TextIOWrapper(as_stream(chunks), "utf-8", "surrogateescape")
    return read_table(bounded_lines(text, location), mapping.columns(), location, _LIKELY_COLUMNS)


def episode_rows(
    rows: Iterator[InputRow], mapping: FieldMapping, plugins: PluginReaders
) -> Iterator[InputRow]:
    """Join a bare list of messages into one row, and split a document that only wraps a list of rows."""
    for array, group in groupby(plugins.read_rows(rows), lambda row: row.array):
        first = next(group)
        if array and not mapping.maps_content and registry.detect_format(first.value) is message_log.FORMAT:
            yield from message_log.episodes_in(chain([first], group))  # noqa: B031
            continue
        for row in chain([first], group):
            if type(row.value) is str and isinstance(encoded := decode_if_json(row.value), dict):
                # Some programs encode a document twice.
                row.value, row.text = encoded, row.value
            if isinstance(row.value, list) and any(map(is_message, row.value)):
                row.value = {"messages": row.value}
            if (inner := _inner_rows(row, mapping)) is None:
                yield row
            else:
                yield from plugins.read_rows(inner)


def _inner_rows(row: InputRow, mapping: FieldMapping) -> Iterator[InputRow] | None:
    if row.problem or not isinstance(row.value, dict) or isinstance(row.value, ReaderRow):
        return None
    found = mapping.rows_in(row.value)
    if found is None and not mapping.maps_content and not registry.is_recognised(row.value):
        lists = [(key, items) for key, items in row.value.items() if _are_episodes(items)]
        found = lists[0] if len(lists) == 1 else None
    if found is None and mapping.rows:
        return iter(
            [InputRow(row.line, {}, f"the `--map` path `{mapping.rows}` does not lead to a list of rows")]
        )
    if found is None:
        return None
    key, items = found
    shared = non_null(model=row.value.get("model"))
    located = (
        items_of(row, key) if row.value.get(key) is items else (InputRow(row.line, item) for item in items)
    )
    return (
        InputRow(item.line, shared | item.value if isinstance(item.value, dict) else item.value)
        for item in located
    )


def _are_episodes(items: object) -> bool:
    return isinstance(items, list) and any(
        registry.detect_format(item) not in (None, message_log.FORMAT) for item in items[:5]
    )
