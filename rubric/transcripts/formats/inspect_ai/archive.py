"""Reads Inspect's `.eval` files: zip archives with a header and one member per sample."""

import re
from collections.abc import Iterator
from typing import BinaryIO

from rubric.inputs.archives import JsonArchive
from rubric.inputs.values import InputRow
from rubric.support.errors import RubricError
from rubric.transcripts.fields import as_map
from rubric.transcripts.formats.base import NotADumpError

_SAMPLE = re.compile(r"samples/(.*)_epoch_(\d{1,9})\.json", re.DOTALL)
_HEADERS = ("header.json", "_journal/start.json")


def archive_rows(stream: BinaryIO, location: str) -> Iterator[InputRow]:
    """Yield the header, then each sample with the run's settings. A sample's `line` is its number."""
    archive = JsonArchive(stream, location)
    name = next((name for name in _HEADERS if name in archive.members), None)
    if name is None:
        raise NotADumpError(
            f"`{location}` is a zip archive but not an Inspect log", "unpack it, or save a spreadsheet as CSV"
        )
    try:
        header = as_map(archive.read(name))
    except ValueError as error:
        raise RubricError(f"`{location}`: {error}") from None
    run = {"eval": header.get("eval"), "plan": header.get("plan")}
    if any(
        name.startswith("samples/") and name.endswith(".json") and not _SAMPLE.fullmatch(name)
        for name in archive.members
    ):
        raise RubricError(
            f"`{location}` stores its samples in an unsupported layout",
            "use the log as Inspect first wrote it",
        )
    yield InputRow(1, {**run, "status": header.get("status", "started")})
    samples = sorted(
        filter(None, map(_SAMPLE.fullmatch, archive.members)),
        key=lambda name: (int(name[2]), name[1].zfill(20)),
    )
    for number, sample in enumerate(samples, 1):
        try:
            yield InputRow(number, {"epoch": int(sample[2]), **as_map(archive.read(sample[0])), **run})
        except ValueError as error:
            yield InputRow(number, {"id": sample[1], "epoch": int(sample[2]), **run}, str(error))
