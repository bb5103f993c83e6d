"""Reads results files into rows, and detects duplicate results."""

from collections.abc import Callable, Iterator, Sequence
from itertools import repeat
from pathlib import Path

from rubric.analysis.rows import ResultRow, RowBuilder, group_by
from rubric.model.result import ResultRecord
from rubric.results.reading import ResultsInMemory, ResultsSource, read_results
from rubric.support.cell import replace_cells
from rubric.support.errors import RubricError
from rubric.transcripts.tasks import read_tasks


def load_rows(
    sources: Sequence[ResultsSource], on_result: Callable[[ResultRow, ResultRecord], None] | None = None
) -> list[ResultRow]:
    """Read results into rows.

    Args:
        sources: Results files, folders of them, `-` for stdin, or results in memory.
        on_result: Called with each row and its full result, since a row does not keep the check records.
    """
    builder = RowBuilder()
    rows: list[ResultRow] = []
    for source in [file for given in sources for file in _expand(given)]:
        start = len(rows)
        for result, file in zip(read_results(source), _file_of_each(source), strict=False):
            rows.append(builder.build(result, file))
            if on_result:
                on_result(rows[-1], result)
        if len(rows) == start:
            raise RubricError(
                f"`{source}` contains no results", "a results file is what `rubric score --out` writes"
            )
    return rows


def _expand(source: ResultsSource) -> Sequence[ResultsSource]:
    return [source] if isinstance(source, ResultsInMemory) else results_files(source)


def _file_of_each(source: ResultsSource) -> Iterator[Path]:
    if isinstance(source, ResultsInMemory):
        unsaved = Path(source.name)
        return (file or unsaved for file in source.files)
    return repeat(source)


def results_files(path: Path) -> list[Path]:
    """The file itself, or the results files of a folder."""
    if str(path) == "-":
        return [Path("/dev/stdin")]
    if path.suffix.lower() in (".csv", ".md"):
        raise RubricError(f"`{path}` is not a results file", f"to save a report there, write `> {path}`")
    if not path.is_dir():
        return [path]
    if files := sorted(path.glob("*.jsonl")):
        return files
    raise RubricError(f"the folder `{path}` contains no `.jsonl` file")


def join_tasks(rows: Sequence[ResultRow], path: Path) -> list[str]:
    """Add the file's facts to each row's task, and return the tasks that the file lacks."""
    facts = replace_cells(read_tasks(path))
    tasks = {row.result.task_id for row in rows if "unreadable" not in row.flags}
    if tasks and not tasks & facts.keys():
        raise RubricError(
            f"no `task_id` in `{path}` is in the results", f"the results have ids such as `{min(tasks)}`"
        )
    for row in rows:
        row.task = {**row.task, **facts.get(row.result.task_id, {})}
    return sorted(tasks - facts.keys())


def drop_duplicates(rows: Sequence[ResultRow]) -> list[ResultRow]:
    """Drop the second copy of results that were given twice.

    Two runs written to the same path can agree on some results by chance, and dropping only those would bias
    the rates. So a run's repeats are dropped only if all of them are identical to their originals.
    """
    duplicates: set[ResultRow] = set()
    for run in group_by(rows, lambda row: (row.dump, row.result.model)).values():
        by_identity = group_by(run, lambda row: (row.result.source, *_identity(row)))
        repeats = [(first, other) for first, *others in by_identity.values() for other in others]
        if all(first.result == other.result and first.outcomes == other.outcomes for first, other in repeats):
            duplicates.update(other for _, other in repeats)
    return [row for row in rows if row not in duplicates]


def count_possible_duplicates(rows: Sequence[ResultRow]) -> int:
    """Count the results that have the same model, task, trial, id and `meta` as an earlier one."""
    return sum(
        len(matching) - len({repr(row.result.meta) for row in matching})
        for matching in group_by(rows, lambda row: (row.group, *_identity(row))).values()
        if len(matching) > 1
    )


def _identity(row: ResultRow) -> tuple[str, str, int, str]:
    return row.result.model, row.result.task_id, row.result.trial, row.result.id
