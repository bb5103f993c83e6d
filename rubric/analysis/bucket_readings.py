"""Classifies a bucket by how its failure rate differs between groups, whatever the errors turn out to be."""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Literal

from rubric.analysis.bounds import TOLERANCE, spread_bounds
from rubric.analysis.pairing import PairedTasks, TaskMeans, directional_p_value
from rubric.analysis.statistics import ALPHA
from rubric.results.outcomes import Bounds

WIDE_SPREAD = 0.10
STRONG_RHO = -0.7
_MAX_PAIRS = 200

BucketClassification = Literal[
    "separates_models",
    "measures_corpus",
    "apart_from_pass_rate",
    "could_be_noise",
    "never_fails",
    "undecided",
]


def classify_bucket(
    rates: Mapping[str, Bounds], rho: Bounds, means_of: Callable[[str], TaskMeans]
) -> BucketClassification:
    """Return the reading that the bucket has however its errors are resolved, or else `undecided`.

    Args:
        rates: Each group's failure rate.
        rho: The correlation of those rates with the groups' pass rates.
        means_of: Gives a group's failure rate on each task.
    """
    readings = {
        _reading(significant, correlation <= STRONG_RHO, spread >= WIDE_SPREAD - TOLERANCE)
        for significant in _extremes_differ(rates, cache(means_of))
        for correlation in rho
        for spread in spread_bounds(list(rates.values()))
    }
    return readings.pop() if len(readings) == 1 else "undecided"


def _reading(significant: bool, follows_pass_rate: bool, wide: bool) -> BucketClassification:
    if significant and follows_pass_rate:
        return "separates_models"
    if not wide:
        return "measures_corpus"
    return "apart_from_pass_rate" if significant else "could_be_noise"


def _extremes_differ(rates: Mapping[str, Bounds], means_of: Callable[[str], TaskMeans]) -> set[bool]:
    """The possible answers to whether the two extreme groups differ significantly.

    The test has a Bonferroni correction for choosing them from all pairs.
    """
    answers: set[bool] = set()
    for tested, (lowest, highest) in enumerate(_possible_extremes(rates)):
        if tested == _MAX_PAIRS:
            return {True, False}
        pairing = PairedTasks(means_of(lowest), means_of(highest))
        for differences in {tuple(pairing.lowest()), tuple(pairing.highest())}:
            answers.add(directional_p_value(list(differences), 1) * math.comb(len(rates), 2) < ALPHA)
        if len(answers) == 2:
            break
    return answers


def _possible_extremes(rates: Mapping[str, Bounds]) -> Iterator[tuple[str, str]]:
    """Each pair that may be the lowest group and the highest. Names break ties, as no verdict moves them."""
    lows, highs = ({group: (bounds[end], group) for group, bounds in rates.items()} for end in (0, 1))
    ceiling, floor = min(highs.values()), max(lows.values())
    highest = [group for group in rates if highs[group] >= floor]
    return ((low, high) for low in rates if lows[low] <= ceiling for high in highest if low != high)
