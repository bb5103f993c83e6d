"""Measures verdicts against labels, and decides whether fitting helps."""

from collections.abc import Sequence
from math import comb

import msgspec

from rubric.analysis.calibration.statistics import Interval, agreement
from rubric.model.vote import Verdict

_MIN_KAPPA_GAIN = 0.03
_MAX_CHANCE = 0.05


class FitAgreement(msgspec.Struct, frozen=True):
    """As in `rubric calibrate`, no evidence is a fail, and an error is wrong whatever the label."""

    accuracy: float | None
    accuracy_ci: Interval | None
    kappa: float | None
    kappa_ci: Interval | None
    false_passes: int
    false_fails: int


def measure_agreement(labels: Sequence[bool], verdicts: Sequence[Verdict]) -> FitAgreement:
    pairs = [
        ("pass" if label else "fail", "fail" if verdict == "no_evidence" else verdict)
        for label, verdict in zip(labels, verdicts, strict=True)
    ]
    accuracy, kappa = agreement(pairs)
    return FitAgreement(
        *accuracy,
        *kappa,
        false_passes=pairs.count(("fail", "pass")),
        false_fails=sum(labels) - pairs.count(("pass", "pass")),
    )


def why_no_help(labels: Sequence[bool], before: FitAgreement, after: FitAgreement) -> str | None:
    """None if the fitted judge is better than the unfitted one, and than chance."""
    if (after.kappa or 0) < (before.kappa or 0) + _MIN_KAPPA_GAIN:
        return f"fitting does not help: it does not raise kappa by {_MIN_KAPPA_GAIN}"
    if _chance_of_luck(labels, after) > _MAX_CHANCE:
        return "fitting does not help: its agreement with the labels could be due to chance"
    return None


def _chance_of_luck(labels: Sequence[bool], measured: FitAgreement) -> float:
    """Fisher's exact test, one-sided: how often as many passes, given at random, would be right as often."""
    positives, total = sum(labels), len(labels)
    right = positives - measured.false_fails
    passed = right + measured.false_passes
    ways = sum(comb(positives, k) * comb(total - positives, passed - k) for k in range(right, passed + 1))
    return ways / comb(total, passed)
