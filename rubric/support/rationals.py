"""Recovers the fraction that a float approximates, so that rounding cannot decide a comparison."""

from fractions import Fraction
from functools import lru_cache

_MAX_DENOMINATOR = 10**6
# Some hundreds of roundings. Two fractions from 0 to 1 with such denominators are ten times further apart.
_RELATIVE_TOLERANCE = 1e-13


@lru_cache(maxsize=4096)
def exact(number: float) -> Fraction:
    """7/10 for `0.1 * 7`, and 2/3 for `2 / 3`. A number that is near no simple fraction is as it prints."""
    printed = Fraction(repr(number))
    simple = printed.limit_denominator(_MAX_DENOMINATOR)
    return simple if abs(simple - printed) <= abs(number) * _RELATIVE_TOLERANCE else printed
