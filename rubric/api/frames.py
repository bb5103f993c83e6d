"""Results as pandas data frames."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from rubric.model.result import CheckRecord, ResultRecord
from rubric.results.credit import credit_of
from rubric.results.outcomes import PENALTY_LABELS, check_status, outcome_of
from rubric.support.errors import RubricError, suggest
from rubric.support.jsontext import JsonObject

if TYPE_CHECKING:
    from pandas import DataFrame

_IDENTITY = ("id", "task_id", "model", "trial")
_OF_EPISODE = ("score", "raw_score", "status", "empty", "code", "error", "stop_reason", "source")
_CHECK_NAMES = ("rubric", "name", "template")
_OF_CHECK = (
    "status",
    "role",
    "hidden",
    "bucket",
    "condition",
    "weight",
    "code",
    "reason",
    "steps",
    "judge_invoked",
    "at",
)
_COLUMNS = {
    "episode": (*_IDENTITY, "outcome", "passed", *_OF_EPISODE, "check_errors"),
    "check": (*_IDENTITY, *_CHECK_NAMES, "outcome", "passed", "credit", *_OF_CHECK, "source"),
}


def to_frame(results: Iterable[ResultRecord], by: str) -> "DataFrame":
    if by not in _COLUMNS:
        raise RubricError(f"`by` cannot be `{by}`", suggest(str(by), _COLUMNS))
    try:
        import pandas
    except ImportError:
        hint = 'in a clone of the project, run `pip install ".[pandas]"`'
        raise RubricError("`to_pandas` needs pandas", hint) from None
    rows_of = _episode_rows if by == "episode" else _check_rows
    rows: list[JsonObject] = []
    facts: dict[str, None] = {}
    for result in results:
        own = {
            f"{part}.{key}": value
            for part in ("meta", "task")
            for key, value in getattr(result, part).items()
        }
        facts |= dict.fromkeys(own)
        shared = _fields(result, (*_IDENTITY, "source")) | own
        rows += (shared | row for row in rows_of(result))
    frame = pandas.DataFrame(rows, columns=[*_COLUMNS[by], *sorted(facts)])
    return frame.astype({"passed": "boolean" if by == "check" else bool})


def _fields(record: object, names: Iterable[str]) -> JsonObject:
    return {name: getattr(record, name) for name in names}


def _episode_rows(result: ResultRecord) -> Iterator[JsonObject]:
    yield _fields(result, _OF_EPISODE) | {
        "outcome": outcome_of(result.status, result),
        "passed": result.status == "pass",
        "check_errors": sum(check.status == "error" and not check.skipped for check in result.checks),
    }


def _check_rows(result: ResultRecord) -> Iterator[JsonObject]:
    """An episode with no check, such as a row that could not be read, has one row, so that it is not lost."""
    if not result.checks:
        why = {"status": result.status, "code": result.code, "reason": result.error}
        yield {"outcome": result.status, "passed": result.status == "pass", "credit": result.score, **why}
    for check in result.checks:
        outcome = _check_outcome(check, result)
        yield _fields(check, (*_CHECK_NAMES, *_OF_CHECK)) | {
            "template": check.template or check.name,
            "outcome": outcome,
            "passed": None if check.skipped else outcome in ("pass", "avoided"),
            "credit": None if check.skipped else credit_of(check),
        }


def _check_outcome(check: CheckRecord, result: ResultRecord) -> str:
    outcome = outcome_of(check_status(check, result), result)
    return PENALTY_LABELS.get(outcome, outcome) if check.weight < 0 else outcome
