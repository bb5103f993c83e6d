"""Splits a group's cases for cross-validation, so that no text is on both sides of a split."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from hashlib import sha256

from rubric.analysis.calibration.cases import LabelledCase
from rubric.analysis.fitting.grouping import text_key

FOLDS = 10


def split_into_folds(cases: Sequence[LabelledCase]) -> list[list[int]]:
    """The indices in each fold. Each has about its share of both labels.

    A template is used on new facts, so where it has many criteria, each of them stays in one fold.
    """
    units = _linked(cases, (text_key, lambda case: case.criterion))
    if len(units) < FOLDS or max(map(len, units)) > len(cases) / 5:
        units = _linked(cases, (text_key,))
    units.sort(key=lambda unit: (-len(unit), sha256(ascii(text_key(cases[unit[0]])).encode()).digest()))
    folds: list[list[int]] = [[] for _ in range(FOLDS)]
    held: Counter[tuple[int, bool]] = Counter()
    for unit in units:
        labels = [cases[index].label for index in unit]
        _, _, number = min(
            (sum(held[number, label] for label in labels), len(fold), number)
            for number, fold in enumerate(folds)
        )
        folds[number] += unit
        held.update((number, label) for label in labels)
    return list(filter(None, folds))


def _linked(
    cases: Sequence[LabelledCase], keys: Sequence[Callable[[LabelledCase], Hashable]]
) -> list[list[int]]:
    """The sets of cases that share any of the keys, directly or through other cases."""
    parents = list(range(len(cases)))

    def root(index: int) -> int:
        while parents[index] != index:
            parents[index] = parents[parents[index]]
            index = parents[index]
        return index

    for key in keys:
        first: dict[Hashable, int] = {}
        for index, case in enumerate(cases):
            parents[root(index)] = root(first.setdefault(key(case), index))
    units: dict[int, list[int]] = defaultdict(list)
    for index in range(len(cases)):
        units[root(index)].append(index)
    return list(units.values())
