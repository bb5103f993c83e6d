"""Decides `pass if score >= …` from check records, and finds the checks behind a missed threshold."""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from rubric.model.result import CheckRecord, ResultRecord, Status, ThresholdRecord
from rubric.results.credit import counted, credit_of, score_bounds
from rubric.support.rationals import exact

UNDECIDED = "undecided"
NOTHING_TO_SCORE = "nothing_to_score"


class ThresholdOutcome(NamedTuple):
    score: float
    status: Status
    code: str | None
    reason: str


def decide(threshold: ThresholdRecord, checks: Sequence[CheckRecord]) -> ThresholdOutcome:
    """The threshold's outcome on these checks. One with no minimum stays in error, for its own reason."""
    score, low, high = score_bounds(checks)
    if threshold.minimum is None:
        return ThresholdOutcome(float(score), "error", threshold.code, threshold.reason)
    minimum = exact(threshold.minimum)
    is_strict = threshold.operator == ">"
    low_passes, high_passes = (each > minimum if is_strict else each >= minimum for each in (low, high))
    shown_low, shown_high, shown_minimum = _distinct_texts(low, high, minimum)
    amount = shown_low if low == high else f"between {shown_low} and {shown_high} because of errors"
    status: Status
    if low_passes:
        status, code, relation = "pass", None, "is above" if is_strict else "reaches"
    elif high_passes:
        status, code, relation = "error", UNDECIDED, "could be on either side of"
    else:
        status, code, relation = "fail", "below_threshold", "is not above" if is_strict else "is under"
    reason = f"the score, {amount}, {relation} {shown_minimum}"
    return ThresholdOutcome(float(score), status, code, reason)


def _distinct_texts(*numbers: Fraction) -> list[str]:
    """The numbers to three digits, or to as many as it takes to tell them apart."""
    for digits in range(3, 18):
        texts = [f"{float(number):.{digits}g}" for number in numbers]
        if len(set(texts)) == len(set(numbers)):
            break
    return texts


def lost_credit(result: ResultRecord, threshold: ThresholdRecord) -> list[CheckRecord]:
    """The checks of the threshold's rubric that did not earn in full, the largest loss first."""
    checks = (c for c in counted(result.checks) if c.rubric == threshold.rubric and credit_of(c) < 1)
    return sorted(checks, key=lambda check: -points_lost(check))


def points_lost(check: CheckRecord) -> float:
    return abs(check.weight) * (1 - credit_of(check))
