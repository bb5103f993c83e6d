"""An episode's status and score, from the records of its checks and its rubrics' thresholds."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from rubric.evaluation.rulebook import AppliedThreshold
from rubric.model.result import CheckRecord, Status, ThresholdRecord
from rubric.model.unknown import Unknown
from rubric.results.credit import counted, raw_score
from rubric.results.thresholds import NOTHING_TO_SCORE, UNDECIDED, decide

THRESHOLD_ERROR = "threshold_error"


class EpisodeVerdict(NamedTuple):
    """`message` says why the episode could not be graded, where no check's record does."""

    status: Status
    raw_score: float = 0.0
    code: str | None = None
    message: str | None = None


def threshold_record(applied: AppliedThreshold, checks: list[CheckRecord], empty: bool) -> ThresholdRecord:
    """The outcome of one `pass if`. `checks` are those of its own rubric."""
    threshold, minimum = applied
    blank = ThresholdRecord(
        rubric=threshold.rubric.name,
        at=threshold.node.span.at,
        rule=threshold.rule,
        operator=threshold.node.operator,
        status="error",
    )
    if not any(check.role == "scored" or not threshold.needs_scored for check in counted(checks)):
        reason = (
            f"no scored check of rubric `{blank.rubric}` applies, or all have weight 0, so there is no score"
        )
        return replace(blank, code=NOTHING_TO_SCORE, reason=reason)
    if isinstance(minimum, Unknown):
        record = replace(blank, code=minimum.code, reason=minimum.reason)
    else:
        record = replace(blank, minimum=minimum)
    record.score, record.status, record.code, record.reason = decide(record, checks)
    if empty:
        return replace(record, status="fail", code="empty_episode", reason="the episode is empty")
    return record


def episode_verdict(
    checks: list[CheckRecord],
    deciding: list[CheckRecord],
    thresholds: Sequence[ThresholdRecord],
    run_error: str | None,
) -> EpisodeVerdict:
    """The episode passes if all the `deciding` checks and all the thresholds do."""
    statuses = {check.status for check in deciding}
    broken = None
    if thresholds:
        statuses.update(threshold.status for threshold in thresholds)
        broken = next(filter(is_broken, thresholds), None)
    status: Status = "error"
    code = message = None
    if "fail" in statuses:
        status = "fail"
    elif run_error is not None:
        code = "run_error"
    elif broken:
        code, message = THRESHOLD_ERROR, f"`pass if {broken.rule}` cannot be decided: {broken.reason}"
    elif "error" in statuses:
        code = "check_error"
    else:
        status = "pass"
    raw = raw_score(checks, status == "pass", is_exact=bool(thresholds))
    if broken and any(threshold.code == NOTHING_TO_SCORE for threshold in thresholds):
        raw = min(raw, 0.0)
    return EpisodeVerdict(status, raw, code, message)


def is_broken(threshold: ThresholdRecord) -> bool:
    """Whether it is in error for a cause of its own, and not because checks are."""
    return threshold.status == "error" and threshold.code != UNDECIDED
