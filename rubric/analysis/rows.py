"""A compact form of a result, with only what the statistics need."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

from rubric.model.result import CheckRecord, ResultRecord, Role, Status
from rubric.results.credit import NO_EVIDENCE_CODES, counted, credit_of, score_bounds
from rubric.results.model import Result
from rubric.results.outcomes import (
    IN_DOUBT,
    Bounds,
    Outcome,
    OutcomeCounts,
    check_status,
    is_unreadable,
    outcome_of,
    run_died,
    tally_outcomes,
)
from rubric.results.thresholds import decide
from rubric.support.jsontext import JsonObject

LOOP_CALLS = 5
_WORST_FIRST: tuple[Status | Literal["skipped"], ...] = ("fail", "error", "skipped")

Flag = Literal[
    "unreadable",  # the dump's row could not be read
    "died",  # the agent's run crashed
    "partial",  # `--only` left some checks out
    "skipped",  # `--skip-failed` left some checks undecided
    "doubt",  # did not pass, possibly because of the grader or the harness
    "failed",  # the outcome is `fail`: not an error, a run that died or an empty episode
    "near_miss",  # failed exactly one required check, and nothing else
    "below_threshold",  # failed a `pass if`, and no required check
    "zero_score",
    "step_cap",
    "loop",  # failed, and made `LOOP_CALLS` or more calls, all to one tool
    "empty",
    "unjudged",  # a semantic check failed because there was nothing to judge
    "split",  # the judge's votes disagreed
    "check_error",
    "has_hidden",
    "hidden_pass",
    "visible_pass",
    "hidden_only",  # passed every visible check and failed a hidden one
]
Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


class CheckDefinition(NamedTuple):
    """A check as written in the rubric.

    The checks that one `for` loop generates share a definition, unless facts give them different buckets,
    or make some of them penalties.
    """

    rubric: str
    name: str
    role: Role
    hidden: bool
    bucket: str | None
    condition: str
    penalty: bool


class CheckOutcome(NamedTuple):
    """One check's outcome in one episode. Unlike in a result, an uncharged penalty has the status `pass`."""

    check: CheckDefinition
    filled_name: str
    status: Status | Literal["skipped"]
    outcome: Outcome
    """What it is counted as."""
    semantic: bool
    judged: bool
    """Whether the judge was asked, with or without an answer."""
    unjudged: bool
    split: bool
    decides: bool
    """Whether the episode's status depends on it: it is required, or scored under a `pass if`."""
    partial_credit: float | None
    """For a numeric check, the share of its weight that it earned or, as a penalty, did not cost."""

    @property
    def credit(self) -> float:
        return float(self.status == "pass") if self.partial_credit is None else self.partial_credit


@dataclass(slots=True, eq=False)
class ResultRow:
    """One episode's result. To save memory, `result.checks` is empty and `outcomes` replaces it."""

    result: ResultRecord
    file: Path
    outcomes: tuple[CheckOutcome, ...]
    skipped: tuple[CheckOutcome, ...]
    """The checks that `--skip-failed` left undecided. They are not in `outcomes`, and so in no rate."""
    task: JsonObject
    flags: frozenset[Flag]
    passed: bool
    outcome: Outcome
    score_bounds: Bounds
    visible_and_hidden: tuple[Outcome, Outcome] | None
    """The outcome of its visible checks together, and of its hidden ones. None if it has no hidden one."""
    total_calls: int | None
    """None if the result does not record tool calls."""
    group: str = ""
    cluster: str = ""
    known_task: bool = True
    """False for an unreadable row whose task id is a generated placeholder."""

    @property
    def dump(self) -> str:
        """The path of the dump that the episode was read from."""
        path, colon, position = self.result.source.rpartition(":")
        return path if colon and position.isdigit() else self.result.source

    @property
    def in_doubt(self) -> bool:
        """Whether it did not pass, possibly because of the grader or the harness."""
        return self.outcome in IN_DOUBT


class RowBuilder:
    """Builds rows that share their equal outcomes and flag sets, to save memory."""

    def __init__(self) -> None:
        self._outcomes: dict[CheckOutcome, CheckOutcome] = {}
        self._flag_sets: dict[frozenset[Flag], frozenset[Flag]] = {}

    def build(self, result: Result, file: Path) -> ResultRow:
        intern = self._outcomes.setdefault
        outcomes = tuple(intern(new, new) for new in (_outcome(check, result) for check in result.checks))
        outcome, sides = outcome_of(result.status, result), _visible_and_hidden(result, outcomes)
        scores = _score_bounds(result, outcomes)
        flags = frozenset(_flags(result, outcome, outcomes, scores) + _visibility_flags(sides))
        skipped = tuple(o for o in outcomes if o.status == "skipped") if "skipped" in flags else ()
        return ResultRow(
            result=result.model_copy(update={"checks": []}),
            file=file,
            outcomes=tuple(o for o in outcomes if o.status != "skipped") if skipped else outcomes,
            skipped=skipped,
            task=result.task,
            flags=self._flag_sets.setdefault(flags, flags),
            passed=result.passed,
            outcome=outcome,
            score_bounds=scores,
            visible_and_hidden=sides,
            total_calls=sum(result.tool_calls.values()) if "tool_calls" in result.model_fields_set else None,
        )


def _outcome(record: CheckRecord, result: ResultRecord) -> CheckOutcome:
    name = record.template or record.name
    penalty = record.weight < 0
    check = CheckDefinition(
        record.rubric, name, record.role, record.hidden, record.bucket, record.condition, penalty
    )
    semantic = record.semantic or record.judge_invoked or record.condition == "field_semantic_match"
    unjudged = semantic and not record.judge_invoked and _failed_for_no_evidence(record, result)
    split = bool(record.judgements) and any(
        len({(vote.verdict, vote.level) for vote in judgement.votes if vote.verdict != "error"}) > 1
        for judgement in record.judgements
    )
    status = check_status(record, result)
    return CheckOutcome(
        check,
        record.name,
        status,
        outcome_of(status, result),
        semantic,
        record.judge_invoked,
        unjudged,
        split,
        record.role == "required"
        or (record.role == "scored" and any(each.rubric == record.rubric for each in result.thresholds)),
        None if record.value is None else credit_of(record),
    )


def _failed_for_no_evidence(record: CheckRecord, result: ResultRecord) -> bool:
    if record.code is not None:
        return record.code in NO_EVIDENCE_CODES
    return record.status == "fail" and (result.empty or record.condition == "field_semantic_match")


def _score_bounds(result: ResultRecord, outcomes: tuple[CheckOutcome, ...]) -> Bounds:
    """A score counts every error against the agent, so it is its own lower bound."""
    if result.status != "pass" and (run_died(result) or result.code not in (None, "check_error")):
        return result.score, 1.0
    if any(o.status in ("error", "skipped") and o.check.role != "diagnostic" for o in outcomes):
        return result.score, max(result.score, float(score_bounds(result.checks)[2]))
    return result.score, 1.0 if result.status == "error" else result.score


def _flags(
    result: ResultRecord, outcome: Outcome, outcomes: tuple[CheckOutcome, ...], scores: Bounds
) -> list[Flag]:
    failed = outcome == "fail"
    missed = [o.status for o in outcomes if o.check.role == "required" and o.status != "pass"]
    unmet = [threshold.status for threshold in result.thresholds if threshold.status != "pass"]
    calls = [count for count in result.tool_calls.values() if count]
    flags: dict[Flag, bool] = {
        "unreadable": is_unreadable(result),
        "died": run_died(result),
        "partial": result.partial,
        "skipped": any(o.status == "skipped" for o in outcomes),
        "doubt": outcome in IN_DOUBT,
        "failed": failed,
        "near_miss": failed and missed == ["fail"] and not unmet,
        "below_threshold": failed and "fail" in unmet and not missed,
        "zero_score": scores[1] == 0,
        "step_cap": result.stop_reason == "step_cap",
        "loop": failed and len(calls) == 1 and calls[0] >= LOOP_CALLS,
        "empty": outcome == "empty",
        "unjudged": any(o.unjudged for o in outcomes),
        "split": any(o.split for o in outcomes),
        "check_error": any(o.status == "error" for o in outcomes),
    }
    return [flag for flag, is_set in flags.items() if is_set]


def _visibility_flags(sides: tuple[Outcome, Outcome] | None) -> list[Flag]:
    if sides is None:
        return []
    flags: dict[Flag, bool] = {
        "has_hidden": True,
        "visible_pass": sides[0] == "pass",
        "hidden_pass": sides[1] == "pass",
        "hidden_only": sides == ("pass", "fail"),
    }
    return [flag for flag, is_set in flags.items() if is_set]


def _visible_and_hidden(
    result: ResultRecord, outcomes: tuple[CheckOutcome, ...]
) -> tuple[Outcome, Outcome] | None:
    if not any(o.check.hidden and o.check.role != "diagnostic" for o in outcomes):
        return None
    return _outcome_of_side(result, outcomes, hidden=False), _outcome_of_side(result, outcomes, hidden=True)


def _outcome_of_side(result: ResultRecord, outcomes: tuple[CheckOutcome, ...], hidden: bool) -> Outcome:
    statuses = _statuses_of_side(result, outcomes, hidden)
    return outcome_of(next((each for each in _WORST_FIRST if each in statuses), "pass"), result)


def _statuses_of_side(result: ResultRecord, outcomes: tuple[CheckOutcome, ...], hidden: bool) -> set[str]:
    """The statuses of the hidden or visible checks. Under a `pass if`, that replaces the scored ones."""
    by_score = {threshold.rubric for threshold in result.thresholds}
    statuses: set[str] = {
        o.status
        for o in outcomes
        if o.check.hidden == hidden
        and (o.check.role == "required" or (o.check.role == "scored" and o.check.rubric not in by_score))
    }
    for threshold in result.thresholds:
        own = counted(c for c in result.checks if c.rubric == threshold.rubric and c.hidden == hidden)
        if own:
            status = "fail" if result.empty else decide(threshold, own).status
            is_skipped = status == "error" and {c.skipped for c in own if c.status == "error"} == {True}
            statuses.add("skipped" if is_skipped else status)
    return statuses


def group_by(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def count_flagged(rows: Iterable[ResultRow], flag: Flag) -> int:
    return sum(flag in row.flags for row in rows)


def count_episodes(rows: Iterable[ResultRow]) -> OutcomeCounts:
    return tally_outcomes(Counter(row.outcome for row in rows))
