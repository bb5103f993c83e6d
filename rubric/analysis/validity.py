"""Evidence on how far to trust a report: the conditions used, the judge's share, and errors."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from rubric.analysis.dataset import Dataset
from rubric.analysis.rows import CheckDefinition, CheckOutcome, Flag, ResultRow, count_flagged
from rubric.analysis.setting_differences import (
    MixedRubric,
    SettingDifference,
    find_mixed_rubrics,
    find_setting_differences,
)
from rubric.analysis.taxonomy import ROLES

_ERROR_CODES: dict[Flag, str] = {
    "unreadable": "unreadable_row",
    "died": "run_error",
    "check_error": "check_error",
}


@dataclass(frozen=True)
class ConditionUsage:
    """How many checks have this condition and role, and how many times they were applied."""

    condition: str
    role: str
    checks: int
    records: int


@dataclass(frozen=True)
class GroupDiagnostics:
    """One group's judge usage and errors. `died` and `unreadable` count episodes; the rest, check records."""

    model: str
    semantic: int
    judged: int
    unjudged: int
    split_votes: int
    check_errors: int
    died: int
    unreadable: int
    skipped: int
    judge_errors: int
    """The judge was asked, and the check is in error. These are not among `judged`."""
    unjudged_failed: int
    """Those of `unjudged` that are not in empty episodes or in runs that died."""


@dataclass(frozen=True)
class ErrorCause:
    """One reason why results are unknown, with its most common message or check."""

    code: str
    episodes: int
    example: str


@dataclass(frozen=True)
class Validity:
    kinds: list[ConditionUsage]
    judge_share: float | None
    """The fraction of deciding check records that the judge decided."""
    semantic_share: float | None
    """The fraction of deciding check records that have a semantic condition."""
    scored_checks_decide: bool
    """Whether the deciding checks include scored ones under a `pass if`, besides the required ones."""
    by_model: list[GroupDiagnostics]
    causes: list[ErrorCause]
    drift: list[SettingDifference]
    mixed_rubrics: list[MixedRubric]
    judge_error_share: float | None
    """The fraction of deciding check records for which the judge was asked, and that are in error."""


def build_validity(dataset: Dataset, outcomes: dict[str, Counter[CheckOutcome]]) -> Validity:
    outcomes = {
        group: Counter({o: times for o, times in counted.items() if o.outcome != "skipped"})
        for group, counted in outcomes.items()
    }
    overall = sum(outcomes.values(), Counter[CheckOutcome]())
    deciding = Counter({o: times for o, times in overall.items() if o.decides})

    def share(test: Callable[[CheckOutcome], bool]) -> float | None:
        return _count_records(deciding, test) / deciding.total() if deciding else None

    return Validity(
        kinds=_condition_usage(overall),
        judge_share=share(_judge_decided),
        semantic_share=share(lambda outcome: outcome.semantic),
        scored_checks_decide=any(outcome.check.role == "scored" for outcome in deciding),
        by_model=[_diagnostics(group, rows, outcomes[group]) for group, rows in dataset.groups.items()],
        causes=_causes([*dataset.rows, *dataset.unplaced]),
        drift=find_setting_differences(dataset.groups, dataset.selection.by),
        mixed_rubrics=find_mixed_rubrics(dataset.groups),
        judge_error_share=share(_judge_failed),
    )


def _count_records(outcomes: Counter[CheckOutcome], test: Callable[[CheckOutcome], bool]) -> int:
    return sum(times for outcome, times in outcomes.items() if test(outcome))


def _judge_decided(outcome: CheckOutcome) -> bool:
    return outcome.judged and outcome.status != "error"


def _judge_failed(outcome: CheckOutcome) -> bool:
    return outcome.judged and outcome.status == "error"


def _condition_usage(outcomes: Counter[CheckOutcome]) -> list[ConditionUsage]:
    records: dict[tuple[str, str], Counter[CheckDefinition]] = defaultdict(Counter)
    for outcome, times in outcomes.items():
        as_written = outcome.check._replace(bucket=None, penalty=False)
        records[outcome.check.condition, outcome.check.role][as_written] += times
    kinds = [ConditionUsage(*kind, len(checks), checks.total()) for kind, checks in records.items()]
    return sorted(kinds, key=lambda kind: (ROLES.index(kind.role), -kind.records, kind.condition))


def _diagnostics(group: str, rows: list[ResultRow], outcomes: Counter[CheckOutcome]) -> GroupDiagnostics:
    return GroupDiagnostics(
        model=group,
        semantic=_count_records(outcomes, lambda o: o.semantic),
        judged=_count_records(outcomes, _judge_decided),
        unjudged=_count_records(outcomes, lambda o: o.unjudged),
        split_votes=_count_records(outcomes, lambda o: o.split),
        check_errors=_count_records(outcomes, lambda o: o.status == "error"),
        died=count_flagged(rows, "died"),
        unreadable=count_flagged(rows, "unreadable"),
        skipped=sum(len(row.skipped) for row in rows),
        judge_errors=_count_records(outcomes, _judge_failed),
        unjudged_failed=_count_records(outcomes, lambda o: o.unjudged and o.outcome == "fail"),
    )


def error_cause(row: ResultRow) -> str | None:
    """Return the code for why the episode's result is unknown, or None if it is not."""
    if not row.in_doubt:
        return None
    for flag, code in _ERROR_CODES.items():
        if flag in row.flags:
            return code
    return row.result.code or "no_required_check"


def _causes(rows: list[ResultRow]) -> list[ErrorCause]:
    details: dict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        if code := error_cause(row):
            check_name = next((o.check.name for o in row.outcomes if o.status == "error"), "")
            details[code][check_name if code == "check_error" else row.result.error or ""] += 1
    causes = [
        ErrorCause(code, messages.total(), messages.most_common(1)[0][0])
        for code, messages in details.items()
    ]
    return sorted(causes, key=lambda cause: (-cause.episodes, cause.code))
