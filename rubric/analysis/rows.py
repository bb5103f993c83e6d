"""A compact form of a result, with only what the statistics need."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

from rubric.model.result import CheckRecord, ResultRecord, Role, Status
from rubric.results.credit import NO_EVIDENCE_CODES, counted, credit_of, is_charged
from rubric.results.model import Result
from rubric.results.thresholds import decide
from rubric.support.jsontext import JsonObject

LOOP_CALLS = 5

Flag = Literal[
    "unreadable",  # the dump's row could not be read
    "died",  # the agent's run crashed
    "partial",  # `--only` left some checks out
    "skipped",  # `--skip-failed` left some checks undecided
    "doubt",  # did not pass, possibly because of the grader or the harness
    "near_miss",  # failed exactly one required check, and nothing else
    "below_threshold",  # failed a `pass if`, and no required check
    "zero_score",
    "step_cap",
    "loop",  # did not pass, and made `LOOP_CALLS` or more calls, all to one tool
    "empty",
    "unjudged",  # a semantic check failed because there was nothing to judge
    "split",  # the judge's votes disagreed
    "check_error",
    "has_hidden",
    "hidden_pass",
    "visible_pass",
    "hidden_only",  # passed every visible check and failed a hidden one
    "hidden_skipped",  # skipped checks would decide whether the hidden ones pass
    "visible_skipped",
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
    semantic: bool
    judged: bool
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
        return "doubt" in self.flags


class RowBuilder:
    """Builds rows that share their equal outcomes and flag sets, to save memory."""

    def __init__(self) -> None:
        self._outcomes: dict[CheckOutcome, CheckOutcome] = {}
        self._flag_sets: dict[frozenset[Flag], frozenset[Flag]] = {}

    def build(self, result: Result, file: Path) -> ResultRow:
        intern = self._outcomes.setdefault
        outcomes = tuple(intern(new, new) for new in (_outcome(check, result) for check in result.checks))
        flags = frozenset(_flags(result, outcomes))
        skipped = tuple(o for o in outcomes if o.status == "skipped") if "skipped" in flags else ()
        return ResultRow(
            result=result.model_copy(update={"checks": []}),
            file=file,
            outcomes=tuple(o for o in outcomes if o.status != "skipped") if skipped else outcomes,
            skipped=skipped,
            task=result.task,
            flags=self._flag_sets.setdefault(flags, flags),
            passed=result.passed,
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
    status = _penalty_status(record, result) if penalty else record.status
    return CheckOutcome(
        check,
        record.name,
        "skipped" if record.skipped else status,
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


def _penalty_status(record: CheckRecord, result: ResultRecord) -> Status:
    if record.status == "error":
        return "error"
    return "fail" if is_charged(record) or (record.charged is None and result.empty) else "pass"


def _flags(result: ResultRecord, outcomes: tuple[CheckOutcome, ...]) -> list[Flag]:
    crashed, passed = _run_crashed(result), result.status == "pass"
    missed = [o.status for o in outcomes if o.check.role == "required" and o.status != "pass"]
    unmet = [threshold.status for threshold in result.thresholds if threshold.status != "pass"]
    calls = [count for count in result.tool_calls.values() if count]
    skipped = [o.check for o in outcomes if o.status == "skipped"]
    flags: dict[Flag, bool] = {
        "unreadable": _is_unreadable(result),
        "died": crashed,
        "partial": result.partial,
        "skipped": bool(skipped),
        "doubt": result.status == "error" or (crashed and not passed),
        "near_miss": missed == ["fail"] and not unmet and not crashed,
        "below_threshold": "fail" in unmet and "fail" not in missed,
        "zero_score": result.score == 0 and all(check.role == "diagnostic" for check in skipped),
        "step_cap": result.stop_reason == "step_cap",
        "loop": not passed and len(calls) == 1 and calls[0] >= LOOP_CALLS,
        "empty": result.empty,
        "unjudged": any(o.unjudged for o in outcomes),
        "split": any(o.split for o in outcomes),
        "check_error": any(o.status == "error" for o in outcomes),
    }
    return [flag for flag, is_set in flags.items() if is_set] + _visibility_flags(result, outcomes)


def _visibility_flags(result: ResultRecord, outcomes: tuple[CheckOutcome, ...]) -> list[Flag]:
    if not any(o.check.hidden and o.check.role != "diagnostic" for o in outcomes):
        return []
    visible, hidden = (_statuses_of_side(result, outcomes, is_hidden) for is_hidden in (False, True))
    flags: dict[Flag, bool] = {
        "has_hidden": True,
        "hidden_pass": hidden <= {"pass"},
        "visible_pass": visible <= {"pass"},
        "hidden_only": visible <= {"pass"} and "fail" in hidden,
        "hidden_skipped": hidden - {"pass"} == {"skipped"},
        "visible_skipped": visible - {"pass"} == {"skipped"},
    }
    return [flag for flag, is_set in flags.items() if is_set]


def _statuses_of_side(result: ResultRecord, outcomes: tuple[CheckOutcome, ...], hidden: bool) -> set[str]:
    """The statuses of the hidden or the visible checks. Under a `pass if`, it speaks for the scored ones."""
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


def _run_crashed(result: ResultRecord) -> bool:
    """Whether the agent's run crashed. `error` is also set when grading failed, which is not a crash."""
    if result.code == "run_error" or result.stop_reason == "error":
        return True
    return bool(result.error) and result.code is None and not _is_unreadable(result)


def _is_unreadable(result: ResultRecord) -> bool:
    if result.code is not None:
        return result.code == "unreadable_row"
    return result.status == "error" and not result.checks and has_default_model(result)


def has_default_model(result: ResultRecord) -> bool:
    """Whether `model` is the default, taken from the file's name, for a row that names no model."""
    name = result.source.replace("\\", "/").rpartition("/")[2]
    return result.model in ("", "unknown", "stdin") or name.startswith(
        (f"{result.model}.", f"{result.model}:")
    )


def group_by(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def count_flagged(rows: Iterable[ResultRow], flag: Flag) -> int:
    return sum(flag in row.flags for row in rows)
