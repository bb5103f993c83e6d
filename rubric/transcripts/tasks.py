"""Reads the `--tasks` file, and joins its facts to episodes by `task_id`."""

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from rubric.inputs.cells import CsvRow, is_blank
from rubric.model.episode import EpisodeRecord
from rubric.support.cell import Cell
from rubric.support.display import one_line
from rubric.support.errors import RubricError
from rubric.support.jsontext import JsonObject
from rubric.transcripts.fields import as_id, is_null
from rubric.transcripts.read_warnings import ReadWarnings
from rubric.transcripts.task_files import task_records

Tasks = dict[str, JsonObject]


def read_tasks(path: Path, read_warnings: ReadWarnings | None = None) -> Tasks:
    """Return each task's facts by id. Raises `RubricError` if the file is bad or contradicts itself."""
    tasks: Tasks = {}
    places: dict[str, tuple[str, int]] = {}
    warnings: dict[str, str] = {}
    records = task_records(path)
    for line, row in records:
        task_id = as_id(row.pop("task_id"))
        sheet = row.sheet if isinstance(row, CsvRow) else ""
        if task_id is None:
            raise RubricError(f"{path}:{line}: `task_id` is blank{_in_sheet(sheet)}")
        if isinstance(row, CsvRow):
            facts = _facts_in(row)
            for name, cell in row.items():
                if number_warning := row.number_warning(cell.strip()):
                    warnings.setdefault(
                        name, f"{path}:{line}: `{one_line(cell)}` under `{one_line(name)}` {number_warning}"
                    )
        else:
            facts = {name: None if is_null(value) else value for name, value in row.items()}
        known = tasks.setdefault(task_id, facts)
        first_sheet, first_line = places.setdefault(task_id, (sheet, line))
        if sheet != first_sheet:
            # Another sheet may add facts.
            known, facts = facts | known, known | facts
            tasks[task_id] = known
        if _differ(known, facts):
            raise RubricError(
                f"{path}:{line}: task `{one_line(task_id)}`{_in_sheet(sheet)} has different facts"
                f" on line {first_line}{_in_sheet(first_sheet)}",
                "keep one row for each task",
            )
    if not tasks:
        raise RubricError(f"`{path}` contains no tasks")
    for name in _widened_columns([row for _, row in records if isinstance(row, CsvRow)]):
        warnings[name] = (
            f"{path}: the numbers under `{one_line(name)}` all end in `.0`, so text searches include the"
            " `.0`; remove it if a data frame added it"
        )
    for number_warning in warnings.values():
        (read_warnings or ReadWarnings()).add_unless_withdrawn(number_warning)
    return tasks


def _widened_columns(rows: list[CsvRow]) -> Iterator[str]:
    """Yield the columns that look like whole numbers which pandas wrote as floats, because of a gap."""
    for name in rows[0] if rows else ():
        filled = [row[name] for row in rows if not is_blank(row.get(name, ""))]
        if 0 < len(filled) < len(rows) and all(re.fullmatch(r"-?\d+\.0", cell) for cell in filled):
            yield name


def _in_sheet(sheet: str) -> str:
    return f" in the sheet `{one_line(sheet)}`" if sheet else ""


def _facts_in(row: CsvRow) -> JsonObject:
    """Parse a row's cells. A column headed `Order ID` is also available as `order_id`."""
    facts = {name: row.parse(cell) for name, cell in row.items() if not is_blank(cell)}
    for name in list(facts):
        snake_case = re.sub(r"[\s-]+", "_", name.lower())
        if (name[0].isupper() or " " in name) and snake_case not in row:
            facts.setdefault(snake_case, facts[name])
    return facts


class TaskJoin:
    """Adds task facts to episodes. If the dump and the file both give a fact, the file's wins."""

    def __init__(self, path: Path, read_warnings: ReadWarnings) -> None:
        self._path, self._read_warnings = path, read_warnings
        self._tasks, file_notes = _read_cached(path, _file_signature(path))
        read_warnings.merge(file_notes)
        self._unused_warning = (
            f"no episode has a `task_id` that is in `{path}`; "
            "if the dump is a table, name the column of task ids with `--map task_id=COLUMN`"
        )
        read_warnings.add_unless_withdrawn(self._unused_warning)

    def join(self, record: EpisodeRecord) -> None:
        """Replace `record["task"]` by a map that also has the file's facts."""
        # Data frames write the id 7 as 7.0.
        facts = self._tasks.get(record["task_id"], self._tasks.get(f"{record['task_id']}.0"))
        if facts is None:
            self._read_warnings.add(f"an episode's `task_id` is not in `{self._path}`")
            return
        self._read_warnings.withdraw(self._unused_warning)
        from_dump = record["task"]
        for name in sorted(from_dump.keys() & facts.keys()):
            if _differ(from_dump[name], facts[name]):
                self._read_warnings.add(
                    f"`task.{one_line(name, 40)}` in `{self._path}` overrides the dump's own value"
                )
        record["task"] = from_dump | facts


def _differ(one: object, other: object) -> bool:
    """Like `!=`, except that true differs from 1."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() != other.keys() or any(_differ(item, other[key]) for key, item in one.items())
    if isinstance(one, list) and isinstance(other, list):
        return len(one) != len(other) or any(map(_differ, one, other))
    if type(one) is Cell or type(other) is Cell:
        return one != other
    return one is not other and (one != other or isinstance(one, bool) or isinstance(other, bool))


def _file_signature(path: Path) -> tuple[int, ...]:
    status = path.stat() if path.is_file() else None
    return (status.st_ino, status.st_mtime_ns, status.st_size) if status else ()


@lru_cache(maxsize=2)
def _read_cached(path: Path, signature: tuple[int, ...]) -> tuple[Tasks, ReadWarnings]:
    """Read the file again only if it has changed. `signature` is there for the cache key."""
    read_warnings = ReadWarnings()
    return read_tasks(path, read_warnings), read_warnings
