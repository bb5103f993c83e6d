"""Ranks groups on one measure: which pairs differ significantly, and the tiers (`band`)."""

from collections.abc import Mapping
from itertools import combinations
from typing import NamedTuple

from rubric.analysis.bounds import order
from rubric.analysis.dataset import Dataset
from rubric.analysis.pairing import MetricFunction, PairedTasks, task_means
from rubric.analysis.rows import group_by
from rubric.analysis.statistics import ALPHA, effective_clusters, holm
from rubric.analysis.wilson import score_interval
from rubric.results.outcomes import Bounds

MAX_PAIRWISE_GROUPS = 40
"""With more groups than this, pairwise tests are skipped: there would be too many to run or read."""


class _Coverage(NamedTuple):
    """What a group ran, and with which models."""

    tasks: frozenset[str]
    models: frozenset[str]

    def is_comparable(self, other: "_Coverage") -> bool:
        """Groups with no shared task can be compared only if the same models ran both."""
        if self.models == other.models or not (self.tasks and other.tasks):
            return True
        return not self.tasks.isdisjoint(other.tasks)


def _coverage(dataset: Dataset) -> dict[str, _Coverage]:
    return {
        group: _Coverage(
            frozenset(row.result.task_id for row in rows if row.known_task),
            frozenset(row.result.model for row in rows if "unreadable" not in row.flags),
        )
        for group, rows in dataset.groups.items()
    }


def incomparable_groups(dataset: Dataset) -> list[str]:
    """The groups that have no task in common with some group of other models."""
    coverage = _coverage(dataset)
    by_models = group_by(set(coverage.values()), lambda each: each.models)
    return [
        group
        for group, own in coverage.items()
        if not all(all(map(own.is_comparable, others)) for m, others in by_models.items() if m != own.models)
    ]


class Ranking:
    """Tests each pair of groups: paired by task, Holm-adjusted, and assuming the worst case for errors.

    `bounds` has each group's mean of `measure`, best group first. A pair is the upper group and the lower.
    """

    def __init__(self, dataset: Dataset, bounds: Mapping[str, Bounds], measure: MetricFunction) -> None:
        self._bounds = bounds
        self._coverage = _coverage(dataset)
        self._sizes = {
            group: effective_clusters(map(len, group_by(rows, lambda row: row.cluster).values()))
            for group, rows in dataset.groups.items()
        }
        self.pairings: dict[tuple[str, str], PairedTasks] = {}
        if len(bounds) <= MAX_PAIRWISE_GROUPS:
            means = {g: task_means(dataset.groups[g], measure, dataset.count_unplaced(g)) for g in bounds}
            self.pairings = {
                (up, down): PairedTasks(means[down], means[up]) for up, down in combinations(bounds, 2)
            }
        paired = {pair: pairing for pair, pairing in self.pairings.items() if pairing.tasks}
        adjusted = holm([pairing.p_values().worst_case for pairing in paired.values()])
        self.p_holm = dict(zip(paired, adjusted, strict=True))

    def is_separated(self, upper: str, lower: str) -> bool:
        if order(self._bounds[upper], self._bounds[lower]) != "above":
            return False
        if (upper, lower) in self.p_holm:
            return self.p_holm[upper, lower] < ALPHA and sum(self.pairings[upper, lower].lowest()) > 0
        return self._coverage[upper].is_comparable(self._coverage[lower]) and (
            self._widest_interval(upper)[0] > self._widest_interval(lower)[1]
        )

    def _widest_interval(self, group: str) -> Bounds:
        """Counts each cluster once. A size that depended on the verdicts could grow when they are lost."""
        (low, high), size = self._bounds[group], self._sizes[group]
        return score_interval(low * size, size)[0], score_interval(high * size, size)[1]

    def bands(self) -> dict[str, int]:
        """Number the tiers. Each group is significantly better than every group in a lower tier."""
        groups = list(self._bounds)
        bands, band, band_end = {}, 0, -1
        for index, upper in enumerate(groups):
            band += index > band_end
            bands[upper] = band
            below = range(len(groups) - 1, max(index, band_end), -1)
            band_end = next((n for n in below if not self.is_separated(upper, groups[n])), band_end)
        return bands
