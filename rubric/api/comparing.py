"""`rubric.compare` and `rubric.diff`."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, count
from os import PathLike
from string import ascii_uppercase

from rubric.analysis.comparison import compare as compare_variants
from rubric.analysis.diff import diff_files
from rubric.analysis.fields import to_label
from rubric.analysis.metrics import choose_metric
from rubric.analysis.selection import parse_selection
from rubric.analysis.variants import between_files, between_values
from rubric.api.arguments import AnyPath, Names, as_list, as_pairs, as_path, optional_path
from rubric.api.results import Results
from rubric.api.views import ReportView
from rubric.reports.comparison import comparison_document
from rubric.reports.diff import diff_document
from rubric.results.model import Result
from rubric.results.reading import ResultsSource
from rubric.support.errors import RubricError
from rubric.support.garbage_collection import gc_paused

ResultsChoice = Results | Sequence[Result] | AnyPath


def compare(
    *sides: ResultsChoice | float,
    within: ResultsChoice | None = None,
    by: Names | None = None,
    check: str | None = None,
    metric: str | None = None,
    higher_is_better: bool | None = None,
    where: Names | Mapping[str, str] | None = None,
    tasks: AnyPath | None = None,
    cluster: str | None = None,
    retractions: AnyPath | None = None,
    table: str | None = None,
    all: bool = False,
) -> ReportView:
    """Say whether B is better or worse than A, pairing their results by task, as `rubric compare` does.

    Args:
        sides: A and B, as `Results` or paths; any others are also compared with A. One alone is split by
            `by`. With `within`, they are values of `by`.
        within: The results that contain the values A and B; the flag `--in`.
        by: The field that A and B are values of. Default: `model`.
        check: Compare one check.
        metric: Compare a number, such as `meta.cost` or `score`.
        higher_is_better: For `metric`. Default: false for costs, tokens, times and steps.
        where: This and the keywords after it are those of `Results.report`.
    """
    selection = parse_selection(
        as_list(by), as_pairs(where), cluster, optional_path(tasks), optional_path(retractions)
    )
    with gc_paused():
        if within is not None:
            found = between_values([_source(within, "results")], list(map(to_label, sides)), selection)
        elif len(sides) > 1:
            found = between_files(_sources(sides, chain(ascii_uppercase, map(str, count(27)))), selection)
        elif sides:
            found = between_values([_source(sides[0], "results")], [], selection)
        else:
            raise RubricError("there is nothing to compare", "give two `Results` or paths")
        chosen = choose_metric(found.rows, check, metric, higher_is_better)
        comparisons = compare_variants(found.pairs, chosen, selection.by)
    return ReportView(comparison_document(comparisons, found), comparisons, table, all)


def diff(
    old: ResultsChoice, new: ResultsChoice, *, table: str | None = None, all: bool = False
) -> ReportView:
    """Explain a changed score, as `rubric diff` does: what changed, which episodes flipped, and why.

    Args:
        old: The earlier results, as `Results` or a path.
        new: The later results.
        table: Show only this table, whole.
        all: Do not cut long tables.
    """
    with gc_paused():
        found = diff_files(*_sources([old, new], ["old", "new"]))
    return ReportView(diff_document(found), found, table, all)


def _sources(sides: Sequence[object], names: Iterable[str]) -> list[ResultsSource]:
    """Results that were read from a file are named after it, unless another side came from it too."""
    files = [side._only_file() if isinstance(side, Results) else None for side in sides]
    return [
        _source(side, str(file) if file and files.count(file) == 1 else name)
        for side, file, name in zip(sides, files, names, strict=False)
    ]


def _source(side: object, name: str) -> ResultsSource:
    if isinstance(side, str | PathLike):
        return as_path(side)
    if not isinstance(side, Sequence):
        raise RubricError(f"expected `Results` or a path, not `{type(side).__name__}`")
    return (side if isinstance(side, Results) else Results(side))._as_source(name)
