"""Reads a batch's output and error files."""

from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from rubric.inputs.locations import open_bytes
from rubric.inputs.values import InputRow, read_file_values
from rubric.judging.batch.request_ids import JudgeHashes, RequestId
from rubric.judging.storage.merging import RecordKey
from rubric.support import jsontext
from rubric.support.display import plural
from rubric.support.errors import RubricError
from rubric.support.jsontext import Json

_SAME_FLAGS = "use the same `--judge`, profile and prompt as in the run with `--batch-out`"
_PROVIDER_FILES = "`--batch-in` takes the output and error files that the provider returns"
# Each pair describes an unusable line, and gives the advice for a file that has only such lines.
_DAMAGED = ("damaged JSON", "download it again")
_REQUEST = ("a request, not its reply", _PROVIDER_FILES)
_NO_REPLY = ("not a reply in OpenAI's batch format", _PROVIDER_FILES)
_FOREIGN = ("a reply to a request that `--batch-out` did not write", _PROVIDER_FILES)
_OTHER_JUDGE = ("a reply for another judge, or for other settings", _SAME_FLAGS)
_OTHER_PROMPT = ("a reply for another prompt", _SAME_FLAGS)
_Refusal = tuple[str, str]


class BatchReply(NamedTuple):
    """`body` is kept as JSON text, which takes less memory. A request that never ran was not billed."""

    status: int
    body: bytes
    has_run: bool


# The distinct replies to each request on one question.
QuestionReplies = dict[RequestId, set[BatchReply]]


def read_replies(
    paths: Iterable[Path], judge: JudgeHashes, warn: Callable[[str], None]
) -> dict[RecordKey, QuestionReplies]:
    """Warns of the lines that are left out. Raises RubricError for a file that has only such lines."""
    replies: dict[RecordKey, QuestionReplies] = {}
    for path in paths:
        accepted = 0
        refused: Counter[_Refusal] = Counter()
        first_lines: dict[_Refusal, int] = {}
        with open_bytes(str(path)) as stream:
            for row in read_file_values(stream, str(path)):
                request = _request_id(row, judge, path)
                if isinstance(request, RequestId):
                    replies.setdefault(request.question, {}).setdefault(request, set()).add(_reply(row.value))
                    accepted += 1
                else:
                    refused[request] += 1
                    first_lines.setdefault(request, row.line)
        for refusal, count in refused.most_common():
            (what, advice), line = refusal, first_lines[refusal]
            if not accepted:
                raise RubricError(f"`{path}` has no reply for this run: line {line} is {what}", advice)
            warn(f"left out {plural(count, 'line')} of `{path}`, such as line {line}, which is {what}")
    return replies


def _request_id(row: InputRow, judge: JudgeHashes, path: Path) -> RequestId | _Refusal:
    line = row.value
    if row.problem:
        return _DAMAGED
    if not isinstance(line, dict) or "custom_id" not in line:
        return _NO_REPLY
    if not (isinstance(line.get("response"), dict) or line.get("error")):
        return _REQUEST if "body" in line else _NO_REPLY
    request = RequestId.parse(line["custom_id"], f"`{path}`")
    if request is None:
        return _FOREIGN
    if request.judge.settings != judge.settings:
        return _OTHER_JUDGE
    return request if request.judge == judge else _OTHER_PROMPT


def _reply(line: Json) -> BatchReply:
    """An error outside the response, such as `batch_expired`, has no status of its own."""
    response = line["response"] if isinstance(line.get("response"), dict) else {}
    status, body, error = response.get("status_code"), response.get("body"), line.get("error")
    if error:
        body = error if isinstance(error, dict) and "error" in error else {"error": error}
    code = error.get("code") if isinstance(error, dict) else None
    has_run = code not in ("batch_expired", "batch_cancelled")
    return BatchReply(status if type(status) is int and status else 200, jsontext.dumps(body), has_run)
