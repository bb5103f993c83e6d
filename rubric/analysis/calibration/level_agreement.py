"""Compares the levels that a judge gave with labelled ones."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from rubric.analysis.calibration.statistics import Interval, proportion


class LevelPair(NamedTuple):
    """Levels are numbered from 1 to `top`. `judged` is None after an error or with no evidence."""

    label: int
    judged: int | None
    top: int


class LevelAgreement(msgspec.Struct, frozen=True):
    """The means are on the scale from 0 to 1, where a question that got no level counts as 0."""

    n: int
    same: int
    too_high: int
    too_low: int
    no_level: int
    accuracy: float | None
    accuracy_ci: Interval | None
    judge_mean: float
    label_mean: float
    mean_absolute_error: float


def level_agreement(pairs: Sequence[LevelPair]) -> LevelAgreement:
    """There must be at least one pair."""
    differences = [judged - label for label, judged, _ in pairs if judged is not None]
    scores = [((label - 1) / (top - 1), ((judged or 1) - 1) / (top - 1)) for label, judged, top in pairs]
    accuracy = proportion(differences.count(0), len(pairs))
    return LevelAgreement(
        n=len(pairs),
        same=differences.count(0),
        too_high=sum(difference > 0 for difference in differences),
        too_low=sum(difference < 0 for difference in differences),
        no_level=len(pairs) - len(differences),
        accuracy=accuracy.value,
        accuracy_ci=accuracy.interval,
        judge_mean=sum(judged for _, judged in scores) / len(pairs),
        label_mean=sum(label for label, _ in scores) / len(pairs),
        mean_absolute_error=sum(abs(judged - label) for label, judged in scores) / len(pairs),
    )
