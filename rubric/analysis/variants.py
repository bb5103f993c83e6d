"""Resolves the arguments of `rubric compare` into the variants to compare, as in an A/B test."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rubric.analysis.dataset import Dataset, Selection, build_dataset
from rubric.analysis.fields import NOT_SET, natural_order, to_label, to_number
from rubric.analysis.loading import load_rows
from rubric.analysis.rows import ResultRow
from rubric.results.reading import ResultsSource
from rubric.support.errors import RubricError, suggest

_USAGE = "give two results files, or two values as in `low high --in results.jsonl --by meta.effort`"


@dataclass(frozen=True)
class Variant:
    """The results on one side of a comparison. `unplaced` counts unreadable rows that may belong to it."""

    label: str
    rows: list[ResultRow]
    unplaced: int


@dataclass(frozen=True)
class ComparisonSet:
    """The pairs (A, B) to compare, and the datasets that they come from."""

    pairs: list[tuple[Variant, Variant]]
    datasets: list[Dataset]
    unmatched: list[str]
    """The groups that are not in every file."""

    @property
    def rows(self) -> list[ResultRow]:
        return list(dict.fromkeys(row for pair in self.pairs for variant in pair for row in variant.rows))


def resolve_comparisons(
    arguments: Sequence[str], within: Sequence[Path], selection: Selection
) -> ComparisonSet:
    """Find the variants to compare.

    Args:
        arguments: Results files, values of the `--by` field, or both.
        within: The files given with `--in`. If there are any, every argument is a value.
        selection: How to filter and group the results.
    """
    are_files = [argument == "-" or Path(argument).exists() for argument in arguments]
    if within:
        return between_values(list(within), list(arguments), selection)
    if len(arguments) >= 3 and are_files[0] and not _is_results_path(arguments[-1]):
        # A model may have the same name as a folder of dumps, so only regular files count here.
        are_files = [index == 0 or Path(argument).is_file() for index, argument in enumerate(arguments)]
    files = [Path(argument) for argument, is_file in zip(arguments, are_files, strict=True) if is_file]
    values = [argument for argument, is_file in zip(arguments, are_files, strict=True) if not is_file]
    missing = [value for value in values if not files or len(values) == 1 or _is_results_path(value)]
    if missing:
        raise RubricError(f"cannot read `{missing[0]}`: no such file", _USAGE)
    if values or len(files) == 1:
        return between_values(files, values, selection)
    return between_files(files, selection)


def _is_results_path(argument: str) -> bool:
    return argument.endswith((".jsonl", ".json"))


def between_values(files: Sequence[ResultsSource], values: list[str], selection: Selection) -> ComparisonSet:
    dataset = build_dataset(load_rows(files), replace(selection, by=selection.by or ["model"]))
    field = " / ".join(dataset.selection.by)
    names = [_group_for_value(dataset, field, value) for value in values]
    names = names or sorted(dataset.groups.keys() - {NOT_SET}, key=natural_order)
    if len(names) < 2:
        raise RubricError(
            f"there is only one `{field}` to compare" if names else "there is nothing to compare", _USAGE
        )
    if len(set(names)) < len(names):
        raise RubricError(f"the same `{field}` is given twice", _USAGE)
    base, *others = (Variant(name, dataset.groups[name], dataset.count_unplaced(name)) for name in names)
    return ComparisonSet([(base, other) for other in others], [dataset], [])


def _group_for_value(dataset: Dataset, field: str, value: str) -> str:
    for candidate in (value, to_label(to_number(value)) if to_number(value) is not None else value):
        if candidate in dataset.groups:
            return candidate
    if any(row.group == value for row in dataset.retracted):
        raise RubricError(f"every result with `{field}={value}` is withdrawn")
    raise RubricError(f"no result has `{field}={value}`", suggest(value, dataset.groups))


def between_files(files: Sequence[ResultsSource], selection: Selection) -> ComparisonSet:
    loaded = [load_rows([file]) for file in files]
    datasets = [build_dataset(rows, replace(selection, by=selection.by or ["model"])) for rows in loaded]
    tasks = {row.result.task_id for rows in loaded for row in rows if row.known_task}
    for row in (row for rows in loaded for row in rows):
        row.known_task = row.result.task_id in tasks
    shared = set.intersection(*(set(dataset.groups) for dataset in datasets))
    unmatched = sorted({group for dataset in datasets for group in dataset.groups} - shared)
    if not selection.by or (not shared and all(len(dataset.groups) == 1 for dataset in datasets)):
        # Adding or removing a model would change the pooled rate although no model has changed.
        left_out = unmatched if shared and any(set(dataset.groups) == shared for dataset in datasets) else []
        base, *others = (
            Variant(str(file), _rows_excluding(dataset, left_out), 0)
            for file, dataset in zip(files, datasets, strict=True)
        )
        return ComparisonSet([(base, other) for other in others], datasets, left_out)
    if not shared:
        raise RubricError(
            f"the files have no `{' / '.join(selection.by)}` in common",
            "to compare the files as a whole, leave out `--by`",
        )
    pairs = []
    for group in sorted(shared, key=natural_order):
        base, *others = (
            Variant(f"{group} in {file}", dataset.groups[group], dataset.count_unplaced(group))
            for file, dataset in zip(files, datasets, strict=True)
        )
        pairs += [(base, other) for other in others]
    return ComparisonSet(pairs, datasets, unmatched)


def _rows_excluding(dataset: Dataset, groups: list[str]) -> list[ResultRow]:
    """The rows outside `groups`. Unreadable rows are kept, since their group is only a guess."""
    rows = [*dataset.rows, *dataset.unplaced]
    return [row for row in rows if row.group not in groups or "unreadable" in row.flags]
