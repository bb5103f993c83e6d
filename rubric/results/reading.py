"""Reading results files."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from rubric.inputs.values import InputRow, read_file_values
from rubric.results.model import Result
from rubric.support import jsontext
from rubric.support.errors import RubricError
from rubric.support.versions import check_format_version


@dataclass(frozen=True)
class ResultsInMemory:
    """Lines of results that stand in for a file. `files` has the file of each line, if it came from one."""

    name: str
    lines: Sequence[bytes]
    files: Sequence[Path | None]

    def __str__(self) -> str:
        return self.name


ResultsSource = Path | ResultsInMemory


def decode_result(line: bytes) -> Result:
    return Result.model_validate(jsontext.loads(line))


def read_results(source: ResultsSource) -> Iterator[Result]:
    """Yield the validated results of a file, which may be pretty-printed, compressed or in UTF-16."""
    if isinstance(source, ResultsInMemory):
        return map(decode_result, source.lines)
    return (result for _, result in _read_file(source))


def read_result_lines(path: Path) -> Iterator[bytes]:
    """Yield each result of a file as a line of JSON, once it has been validated."""
    return (jsontext.dumps(row.value) + b"\n" for row, _ in _read_file(path))


def _read_file(path: Path) -> Iterator[tuple[InputRow, Result]]:
    try:
        with path.open("rb") as stream:
            for row in read_file_values(stream, str(path)):
                yield row, _parse(row, f"{path}:{row.line}")
    except OSError as error:
        raise RubricError(f"cannot read `{path}`: {error.strerror}") from None


def _parse(row: InputRow, location: str) -> Result:
    advice = "a results file is what `rubric score --out` writes"
    if row.problem:
        raise RubricError(f"{location}: {row.problem}", advice)
    if isinstance(row.value, dict):
        check_format_version("results", row.value.get("format"), location)
    try:
        return Result.model_validate(row.value)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"])) or "the row"
        raise RubricError(f"{location} is not a result: `{key}`: {first['msg'].lower()}", advice) from None
