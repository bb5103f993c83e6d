"""Writes a batch's input files, within OpenAI's limits: one model, 50,000 requests and 200 MB a file."""

import re
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from rubric.judging.batch.request_ids import RequestId
from rubric.judging.storage.merging import has_content
from rubric.support import jsontext
from rubric.support.errors import RubricError
from rubric.support.files import check_writable, replacing
from rubric.support.jsontext import JsonObject

MAX_REQUESTS = 50_000
MAX_BYTES = 200_000_000
_REQUEST_START = re.compile(rb'\{\s*"custom_id":\s*"rb[^"]*",\s*"method":')


class BatchRequest(NamedTuple):
    """`model` is as the profile names it. Requests with different `destination`s never share a file."""

    id: RequestId
    model: str
    destination: int
    body: JsonObject


@dataclass(slots=True)
class RequestsFile:
    path: Path
    model: str
    destination: int
    requests: int = 0
    size: int = 0

    def has_room_for(self, request: BatchRequest, size: int) -> bool:
        is_full = self.requests >= MAX_REQUESTS or self.size + size > MAX_BYTES
        return request.destination == self.destination and not is_full


def check_replaceable(path: Path) -> None:
    """Raise RubricError if writing the batch would replace anything but requests, such as paid replies."""
    check_writable(path)
    for part in filter(has_content, [path, *_later_parts(path)]):
        with part.open("rb") as stream:
            if not _REQUEST_START.match(stream.read(200)):
                raise RubricError(
                    f"`{part}` is not a file of batch requests, so `--batch-out` will not overwrite it",
                    "move it, or choose another name",
                )


def write_requests(path: Path, requests: Iterable[BatchRequest]) -> list[RequestsFile]:
    """Replace `path` and its further parts, so that no request of an earlier round can be sent twice."""
    check_replaceable(path)
    files: list[RequestsFile] = []
    with ExitStack() as stack:
        stream = stack.enter_context(replacing(path))
        for request in requests:
            fields = {"custom_id": str(request.id), "method": "POST", "url": "/v1/chat/completions"}
            line = jsontext.dumps({**fields, "body": request.body}) + b"\n"
            if not files:
                files.append(RequestsFile(path, request.model, request.destination))
            elif not files[-1].has_room_for(request, len(line)):
                files.append(RequestsFile(_part(path, len(files) + 1), request.model, request.destination))
                stream = stack.enter_context(replacing(files[-1].path))
            stream.write(line)
            files[-1].requests += 1
            files[-1].size += len(line)
    for stale in set(_later_parts(path)) - {file.path for file in files}:
        stale.unlink()
    return files


def _part(path: Path, number: int) -> Path:
    if path.exists() and not path.is_file():
        raise RubricError(f"the batch needs several files, and `{path}` is not a file", "name a file")
    return path.with_name(f"{path.stem}.part{number}{path.suffix}")


def _later_parts(path: Path) -> list[Path]:
    name = re.compile(rf"{re.escape(path.stem)}\.part[0-9]+{re.escape(path.suffix)}")
    return [each for each in path.parent.glob("*.part*") if name.fullmatch(each.name)]
