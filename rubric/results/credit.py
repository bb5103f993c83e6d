"""The credit that each check earns, and the episode's score. Every score is computed here."""

from collections.abc import Iterable, Sequence
from fractions import Fraction

from rubric.model.result import CheckRecord
from rubric.support.rationals import exact

NO_EVIDENCE_CODES = ("no_evidence", "empty_episode")
# Keeps a huge penalty over a tiny weight from overflowing a mean.
_LOWEST_RAW_SCORE = -(10**15)


def is_charged(penalty: CheckRecord) -> bool:
    """Whether a penalty cost anything. Results of the first release may lack `charged`."""
    if penalty.charged is not None:
        return penalty.charged
    return penalty.status != "fail" or penalty.code in NO_EVIDENCE_CODES


def _counted_value(check: CheckRecord) -> float:
    """What the weight is multiplied by. If that is unknown, it is the worst case for the agent."""
    if check.value is not None:
        return check.value
    return is_charged(check) if check.weight < 0 else check.status == "pass"


def _best_value(check: CheckRecord) -> float:
    """What the weight would be multiplied by if an error were resolved in the agent's favour."""
    if check.status != "error":
        return _counted_value(check)
    return (min if check.weight < 0 else max)(check.value_range or (0, 1))


def credit_of(check: CheckRecord) -> float:
    """The share of its weight that a check earned, or that a penalty did not cost."""
    value = _counted_value(check)
    return 1.0 - value if check.weight < 0 else float(value)


def counted(checks: Iterable[CheckRecord]) -> list[CheckRecord]:
    """The checks that count, or may count, towards the score."""
    return [c for c in checks if c.role != "diagnostic" and (c.weight or c.weight_unknown)]


def raw_score(checks: Iterable[CheckRecord], passed: bool, is_exact: bool = False) -> float:
    """The weight earned, less penalties, over the total positive weight.

    With no positive weight, it is 1 for an episode that `passed` with no penalty, and otherwise 0. Without
    `is_exact` the sums are of floats, so that the last digits match those of stored results.
    """
    return float(_ratio(checks, passed, is_exact))


def score_bounds(checks: Sequence[CheckRecord]) -> tuple[Fraction, Fraction, Fraction]:
    """The exact score, and the lowest and highest that it could be if its errors were resolved."""
    checks = counted(checks)
    score = Fraction(max(0, _ratio(checks, passed=True, is_exact=True)))
    unknown = [check.weight for check in checks if check.weight_unknown]
    if any(weight >= 0 for weight in unknown):
        return score, Fraction(0), Fraction(1)
    best = Fraction(max(0, _ratio(checks, passed=True, is_exact=True, best_case=True)))
    return score, Fraction(0) if unknown else score, best


def _ratio(
    checks: Iterable[CheckRecord], passed: bool, is_exact: bool, best_case: bool = False
) -> Fraction | float:
    value_of = _best_value if best_case else _counted_value
    earned: Fraction | float = 0 if is_exact else 0.0
    possible = charged = earned
    is_unbounded = False
    for check in checks:
        if check.role == "diagnostic":
            continue
        weight: Fraction | float = check.weight
        value: Fraction | float = value_of(check)
        if is_exact:
            weight, value = exact(check.weight), exact(float(value))
        earned += weight * value
        if weight > 0:
            possible += weight
        elif weight < 0:
            charged += weight * value
        elif check.weight_unknown:
            is_unbounded = True
    if not possible:
        return int(passed and not is_unbounded and not earned)
    # A weight that could not be read may outweigh all the others, so no credit is earned.
    return max(_LOWEST_RAW_SCORE, (charged if is_unbounded else earned) / possible)
