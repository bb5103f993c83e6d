"""Looks up the result fields that `--by`, `--where`, `--slice` and similar flags name."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence

from rubric.analysis.rows import ResultRow
from rubric.support.errors import RubricError, suggest
from rubric.support.jsontext import Json, JsonObject
from rubric.support.redaction import REDACTED, is_secret_name, scrub

NOT_SET = "(not set)"
_RESULT_FIELDS = (
    "model",
    "task_id",
    "trial",
    "id",
    "status",
    "score",
    "empty",
    "stop_reason",
    "rubric_hash",
    "judge_hash",
)
_DERIVED_FIELDS = ("file", "dump", "calls")
LEVELS = (
    *("off", "none", "minimal", "tiny", "low", "easy", "small", "medium", "mid"),
    *("high", "hard", "large", "xhigh", "max"),
)
"""Words for the levels of an ordered setting, lowest first."""

NaturalKey = tuple[int, float, list[tuple[int, str]]]


def field_value(row: ResultRow, field: str) -> Json:
    """Return a field's value, or None if it is not set. A bare name is looked up in `meta`, then `task`."""
    if field in _RESULT_FIELDS:
        return getattr(row.result, field)
    if field in _DERIVED_FIELDS:
        return {"file": str(row.file), "dump": row.dump, "calls": row.total_calls}[field]
    roots = {"meta": row.result.meta, "task": row.task, "tool_calls": row.result.tool_calls}
    root, _, path = field.partition(".")
    if path and root in roots:
        value = _lookup(roots[root], path)
        return 0 if value is None and root == "tool_calls" and row.total_calls is not None else value
    value = _lookup(row.result.meta, field)
    value = _lookup(row.task, field) if value is None else value
    if value is not None:
        return value
    # These come last, since they are also common names in `meta`.
    return {"task": row.result.task_id, "engine": row.result.engine, "raw_score": row.result.raw_score}.get(
        field
    )


def _lookup(data: Json, path: str) -> Json:
    if not isinstance(data, dict):
        return None
    if path in data:
        return _hide_secrets(path, data[path])
    head, _, rest = path.partition(".")
    return _lookup(data.get(head), rest) if rest else None


def flatten(data: JsonObject, prefix: str) -> Iterator[tuple[str, Json]]:
    """Yield each leaf's dotted name and value, except nulls and keys that name a credential."""
    for key, value in data.items():
        if isinstance(value, dict) and prefix.count(".") < 4:
            yield from flatten(value, f"{prefix}.{key}")
        elif value is not None and not is_secret_name(key):
            yield f"{prefix}.{key}", _hide_secrets(key, value)


def _hide_secrets(key: str, value: Json) -> Json:
    """Hide what a key's name marks as a credential. Once the value is apart from its key, no output can."""
    if isinstance(value, dict | list):
        return scrub({key: value})[key]
    return REDACTED if isinstance(value, str) and is_secret_name(key) else value


def to_label(value: Json) -> str:
    """Return a field's value as the text that names its group."""
    if value is None or value == "":
        return NOT_SET
    if isinstance(value, str):
        return value
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return json.dumps(value, ensure_ascii=False, sort_keys=True)


def field_labels(row: ResultRow, field: str) -> list[str]:
    """Return the field's distinct labels: one for each item of a list, and none if it is not set."""
    value = field_value(row, field)
    labels = dict.fromkeys(map(to_label, value if isinstance(value, list) else [value]))
    return [name for name in labels if name != NOT_SET]


def to_number(value: Json) -> float | None:
    """Return the value as a finite number, or None if it is not one."""
    try:
        parsed = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return parsed if math.isfinite(parsed) else None


def natural_order(name: str) -> NaturalKey:
    """A sort key that orders numbers by value, `low` before `high`, and `task_2` before `task_10`."""
    if (size := to_number(name)) is not None:
        return 0, size, []
    if name.casefold() in LEVELS:
        return 1, LEVELS.index(name.casefold()), []
    return 2, 0, [(len(part) if part.isdigit() else 0, part) for part in re.split(r"(\d+)", name)]


def split_names(options: Iterable[str]) -> list[str]:
    """Return the distinct names in a flag that may be repeated or comma-separated."""
    names = (name.strip() for option in options for name in option.split(","))
    return list(dict.fromkeys(name for name in names if name))


def require_field(rows: Sequence[ResultRow], field: str) -> None:
    """Raise an error, with a suggestion, if no row has the field."""
    if any(field_value(row, field) is not None for row in rows):
        return
    known = {"model", "task_id", "trial"}
    for row in rows:
        known.update(name for name, _ in [*flatten(row.result.meta, "meta"), *flatten(row.task, "task")])
    same_leaf_name = [name for name in sorted(known) if name.partition(".")[2] == field.rpartition(".")[2]]
    raise RubricError(f"no result has a field `{field}`", suggest(field, same_leaf_name[:1] or known))
