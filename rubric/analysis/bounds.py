"""Orders and correlates figures that are known only to lie between two bounds, because of errors.

Each conclusion is true wherever the figures lie within their bounds. Wider bounds can therefore only
remove a conclusion, and never create one.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Hashable, Iterable, Mapping, Sequence
from statistics import fmean
from typing import Literal, TypeVar

from rubric.results.outcomes import Bounds

TOLERANCE = 1e-9
Key = TypeVar("Key", bound=Hashable)
Order = Literal["above", "below", "equal", "undecided"]


def is_exact(bounds: Bounds) -> bool:
    return bounds[1] - bounds[0] <= TOLERANCE


def difference(first: Bounds, second: Bounds) -> Bounds:
    """The bounds of `first` minus `second`."""
    return first[0] - second[1], first[1] - second[0]


def mean_bounds(figures: Iterable[Bounds]) -> Bounds:
    lows, highs = zip(*figures, strict=True)
    return fmean(lows), fmean(highs)


def widened(bounds: Bounds, known_share: float) -> Bounds:
    """The bounds of a mean of which only this share is known, and the rest could be 0 or 1."""
    return bounds[0] * known_share, bounds[1] * known_share + (1 - known_share)


def order(first: Bounds, second: Bounds) -> Order:
    """How `first` compares with `second`."""
    low, high = difference(first, second)
    if low > TOLERANCE:
        return "above"
    if high < -TOLERANCE:
        return "below"
    return "equal" if is_exact((low, high)) else "undecided"


def possibly_highest(figures: Mapping[Key, Bounds]) -> list[Key]:
    """The keys that no other is certainly above."""
    floor = max((low for low, _ in figures.values()), default=0)
    return [key for key, (_, high) in figures.items() if high >= floor - TOLERANCE]


def certainly_highest(figures: Mapping[Key, Bounds]) -> list[Key]:
    """The key with the highest figure, or those that tie for it exactly. Empty if that depends on errors."""
    keys = possibly_highest(figures)
    return keys if len(keys) == 1 or all(is_exact(figures[key]) for key in keys) else []


def spread_bounds(figures: Sequence[Bounds]) -> Bounds:
    """The bounds of the highest figure minus the lowest."""
    lows, highs = zip(*figures, strict=True)
    return max(0.0, max(lows) - min(highs)), max(highs) - min(lows)


def spearman_bounds(first: Sequence[Bounds], second: Sequence[Bounds]) -> Bounds:
    """Bounds on Spearman's rho, by interval arithmetic on ranks. A constant input gives 0.

    They meet where every rank is certain. Otherwise they may be wider than the values that rho can take.
    """
    ranks = _centred_ranks(first), _centred_ranks(second)
    products = [[x * y for x in xs for y in ys] for xs, ys in zip(*ranks, strict=True)]
    least, most = (math.sqrt(x * y) for x, y in zip(*map(_sum_of_squares, ranks), strict=True))

    def highest_rho(covariance: float) -> float:
        scale = least if covariance > 0 else most
        return max(-1.0, min(1.0, covariance / scale)) if scale else float(covariance > 0)

    return -highest_rho(-sum(map(min, products))), highest_rho(sum(map(max, products)))


def _centred_ranks(figures: Sequence[Bounds]) -> list[Bounds]:
    """Each figure's rank minus the mean rank, with ties averaged."""
    lows, highs = (sorted(end) for end in zip(*figures, strict=True))
    exact = sorted(figure[0] for figure in figures if is_exact(figure))
    ranks = []
    for low, high in figures:
        beneath = bisect_left(highs, low - TOLERANCE)
        above = len(lows) - bisect_right(lows, high + TOLERANCE)
        ties = bisect_right(exact, low + TOLERANCE) - bisect_left(exact, low - TOLERANCE)
        undecided = len(figures) - beneath - above - (ties if is_exact((low, high)) else 1)
        ranks.append(((beneath - above - undecided) / 2, (beneath - above + undecided) / 2))
    return ranks


def _sum_of_squares(ranks: Sequence[Bounds]) -> Bounds:
    without_ties = len(ranks) * (len(ranks) ** 2 - 1) / 12
    least = sum(0 if low <= 0 <= high else min(low**2, high**2) for low, high in ranks)
    return least, min(without_ties, sum(max(low**2, high**2) for low, high in ranks))
