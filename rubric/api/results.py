"""`rubric.Results` and `rubric.read_results`."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self, overload

from rubric.analysis.loading import results_files
from rubric.api.arguments import (
    AnyPath,
    Names,
    PluginChoices,
    as_list,
    as_locations,
    as_pairs,
    as_path,
    log,
    optional_path,
    read_options,
)
from rubric.results.model import Result
from rubric.results.outcomes import COUNT_FIELDS, outcome_of
from rubric.results.reading import ResultsInMemory, decode_result, read_result_lines
from rubric.support import jsontext
from rubric.support.display import plural
from rubric.support.errors import RubricError
from rubric.support.files import refuse_to_overwrite, replacing

if TYPE_CHECKING:
    from pandas import DataFrame

    from rubric.api.views import ReportView


class Results(Sequence[Result]):
    """The results of many episodes, in order. Slices, and sums such as `a + b`, are `Results` too.

    Args:
        results: Any results, as in `Results(each for each in results if each.model == "m1")`.
    """

    def __init__(self, results: Iterable[Result] = ()) -> None:
        # Kept as the lines of a results file, since building a `Result` takes longer than grading.
        self._lines: list[bytes] = (
            list(results._lines) if isinstance(results, Results) else list(map(_encode, results))
        )
        self._files: list[Path | None] = [None] * len(self._lines)

    @classmethod
    def _from_lines(cls, lines: list[bytes], files: list[Path | None] | None = None) -> Self:
        results = cls()
        results._lines, results._files = lines, files or [None] * len(lines)
        return results

    def __len__(self) -> int:
        return len(self._lines)

    @overload
    def __getitem__(self, index: int) -> Result: ...
    @overload
    def __getitem__(self, index: slice) -> Self: ...
    def __getitem__(self, index: int | slice) -> Result | Self:
        if isinstance(index, slice):
            return self._from_lines(self._lines[index], self._files[index])
        return decode_result(self._lines[index])

    def __iter__(self) -> Iterator[Result]:
        return map(decode_result, self._lines)

    def __add__(self, other: object) -> Self:
        if not isinstance(other, Results):
            return NotImplemented
        return self._from_lines(self._lines + other._lines, self._files + other._files)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Results):
            return NotImplemented
        return self._lines == other._lines or list(self) == list(other)

    def __repr__(self) -> str:
        counts = Counter(outcome_of(result.status, result) for result in self)
        shown = (each for each in COUNT_FIELDS if counts[each] or each in ("pass", "fail", "error"))
        statuses = ", ".join(f"{counts[outcome]:,} {outcome}" for outcome in shown)
        return f"<Results of {plural(len(self), 'episode')}: {statuses}>"

    def save(self, path: AnyPath) -> None:
        """Write the file that `rubric score --out` writes. An existing file is replaced atomically."""
        target = as_path(path)
        if target.exists():
            dumps = {jsontext.loads(line).get("source", "").rpartition(":")[0] for line in self._lines}
            refuse_to_overwrite(target, [Path(dump) for dump in dumps if dump and "\0" not in dump])
        with replacing(target) as stream:
            stream.writelines(self._lines)

    def to_pandas(self, by: Literal["episode", "check"] = "episode") -> "DataFrame":
        """Return a data frame with a row for each episode, or for each check in each episode.

        Count by its column `outcome`, which separates a failure from an error, a run that died, an empty
        episode, a skipped check and a penalty that was avoided.
        """
        from rubric.api.frames import to_frame

        return to_frame(self, by)

    def report(
        self,
        *,
        by: Names = "model",
        where: Names | Mapping[str, str] | None = None,
        tasks: AnyPath | None = None,
        slice: Names | None = None,
        cluster: str | None = None,
        trend: Names | None = None,
        retractions: AnyPath | None = None,
        title: str | None = None,
        table: str | None = None,
        all: bool = False,
        html: AnyPath | None = None,
        transcripts: bool = True,
        format: str | None = None,
        map: Names | Mapping[str, str] | None = None,
        failed_when: str | None = None,
        join_sessions: bool = False,
        plugins: PluginChoices = (),
    ) -> "ReportView":
        """Return what `rubric report` prints. Each keyword is a flag; a repeatable one takes a list.

        Args:
            by: The fields to group by, such as `["model", "meta.effort"]`.
            where: Filters such as `"task_id!=demo_*"`, or a dict of fields and values.
            tasks: A file of more task facts, such as tags.
            slice: Fields to show pass rates for each value of.
            cluster: Treat tasks that share this field as one piece of evidence.
            trend: Ordered settings to follow failures over.
            retractions: A file that names results to leave out of the figures.
            title: The report's heading.
            table: Show only this table, whole.
            all: Show every table, column and row.
            html: Also write the HTML report to this file.
            transcripts: Include the transcripts in the HTML report, if their dumps can still be read.
            format: This and the keywords after it say how to read those dumps, as in `rubric.read`.
        """
        from rubric.analysis.selection import parse_selection
        from rubric.api.views import ReportView
        from rubric.reports.preparing import PageOptions, page_notes, prepare_report

        selection = parse_selection(
            as_list(by), as_pairs(where), cluster, optional_path(tasks), optional_path(retractions)
        )
        reading = read_options(format, map, None, failed_when, join_sessions, plugins)
        page = (
            None
            if html is None
            else PageOptions(as_path(html), reading, transcripts, optional_path(retractions))
        )
        prepared = prepare_report(
            [self._as_source("results")], selection, as_list(slice), as_list(trend), title, page
        )
        for note in page_notes(prepared.page) if prepared.page and transcripts else ():
            log.warning(note)
        return ReportView(prepared.document, prepared.report, table, all)

    def _only_file(self) -> Path | None:
        return self._files[0] if len(set(self._files)) == 1 else None

    def _as_source(self, name: str) -> ResultsInMemory:
        """`name` is shown in place of a file name."""
        if not self._lines:
            raise RubricError(f"`{name}` contains no results")
        return ResultsInMemory(name, self._lines, self._files)


def _encode(result: object) -> bytes:
    if not isinstance(result, Result):
        hint = "`rubric.read_results(path)` reads a file"
        raise RubricError(f"`Results` takes `Result` objects, not `{type(result).__name__}`", hint)
    return jsontext.dumps(result.to_dict()) + b"\n"


def read_results(path: AnyPath | Sequence[AnyPath], *more: AnyPath) -> Results:
    """Read what `rubric score --out` or `Results.save` wrote, in this release or an earlier one.

    Args:
        path: A results file, a folder of them, or a list of either.
        more: Further files or folders.

    Raises:
        RubricError: A file cannot be read, or is not a results file.
    """
    lines: list[bytes] = []
    files: list[Path | None] = []
    for given in as_locations(path) + as_locations(more):
        for file in results_files(Path(given)):
            lines += read_result_lines(file)
            files += [file] * (len(lines) - len(files))
    return Results._from_lines(lines, files)
