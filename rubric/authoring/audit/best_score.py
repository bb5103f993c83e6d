"""Decides a `pass if` on the best values that its rubric's checks can have."""

from collections.abc import Iterable

from rubric.evaluation.rulebook import AppliedCheck, AppliedThreshold
from rubric.model.result import CheckRecord, ThresholdRecord
from rubric.scoring.verdict import threshold_record


def best_value(applied: AppliedCheck) -> float:
    """The value that earns a check's whole weight, or avoids a penalty."""
    return float(applied.weight >= 0)


def decide_with(threshold: AppliedThreshold, values: Iterable[tuple[AppliedCheck, float]]) -> ThresholdRecord:
    """The outcome if the checks had these values. Those of other rubrics are ignored."""
    records = [
        CheckRecord(
            rubric=applied.check.rubric.name,
            name=applied.name,
            role=applied.check.node.role,
            status="pass" if value == 1 else "fail",
            weight=applied.weight,
            weight_unknown=applied.weight_unknown,
            value=value,
        )
        for applied, value in values
        if applied.check.rubric is threshold.threshold.rubric
    ]
    return threshold_record(threshold, records, empty=False)
