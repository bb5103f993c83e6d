"""How episodes and checks are counted, by `score` and by `report` alike.

A stored status of `fail` covers three things: the agent's failure, a run that died, and an empty episode.
An outcome tells them apart.
"""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

from rubric.model.result import CheckRecord, ResultRecord, Status
from rubric.results.credit import is_charged

Outcome = Literal["pass", "fail", "error", "died", "empty", "skipped"]
Bounds = tuple[float, float]
"""The lowest and highest that a figure could be if its errors were resolved."""

IN_DOUBT: frozenset[Outcome] = frozenset({"error", "died"})
"""The outcomes that the grader or the harness caused. Each could have been a pass or a failure."""
COUNT_FIELDS: dict[Outcome, str] = {
    "pass": "passed",
    "fail": "failed",
    "error": "errors",
    "died": "died",
    "empty": "empty",
    "skipped": "skipped",
}
OUTCOME_MEANINGS: dict[Outcome, str] = {
    "error": "could not be graded",
    "died": "the agent's run crashed, and the result is not a pass",
    "empty": "the episode has no tool call, reply or effect",
    "skipped": "not sent to the judge, because of `--skip-failed`",
}
PENALTY_LABELS: dict[str, str] = {"pass": "avoided", "fail": "charged"}
"""What the outcomes of `check_status` are called for a penalty."""


@dataclass(frozen=True)
class OutcomeCounts:
    """Episodes or checks by outcome. Each is counted once."""

    passed: int
    failed: int
    errors: int
    died: int
    empty: int
    skipped: int

    @property
    def total(self) -> int:
        """The denominator of every rate. Only skipped checks are left out."""
        return self.passed + self.failed + self.undecided + self.empty

    @property
    def undecided(self) -> int:
        return self.errors + self.died

    @property
    def pass_bounds(self) -> Bounds:
        return self._bounds(self.passed)

    @property
    def failure_bounds(self) -> Bounds:
        return self._bounds(self.failed)

    def _bounds(self, certain: int) -> Bounds:
        return (certain / self.total, (certain + self.undecided) / self.total) if self.total else (0.0, 1.0)

    def count(self, outcome: Outcome) -> int:
        number: int = getattr(self, COUNT_FIELDS[outcome])
        return number


def tally_outcomes(outcomes: Counter[Outcome]) -> OutcomeCounts:
    return OutcomeCounts(*(outcomes[outcome] for outcome in COUNT_FIELDS))


def outcome_of(status: Status | Literal["skipped"], result: ResultRecord) -> Outcome:
    """The outcome of the episode, or of a part of it, that has this status."""
    if status != "fail":
        return status
    return "died" if run_died(result) else "empty" if result.empty else "fail"


def check_status(check: CheckRecord, result: ResultRecord) -> Status | Literal["skipped"]:
    """The status from the agent's side: a penalty passes when it is avoided, and fails when it is charged.

    `result` is needed only for a record from the first release, which may lack `charged`.
    """
    if check.skipped:
        return "skipped"
    if check.weight >= 0 or check.status == "error":
        return check.status
    return "fail" if is_charged(check) or (check.charged is None and result.empty) else "pass"


def qualified_names(rubric: str, name: str) -> tuple[str, str]:
    """The ways in which a flag can name a check of one rubric only."""
    return f"{rubric}: {name}", f"{rubric}/{name}"


def run_died(result: ResultRecord) -> bool:
    """Whether the agent's run crashed. `error` is also set when grading failed, which is not a crash."""
    if result.code == "run_error" or result.stop_reason == "error":
        return True
    return bool(result.error) and result.code is None and not is_unreadable(result)


def is_unreadable(result: ResultRecord) -> bool:
    if result.code is not None:
        return result.code == "unreadable_row"
    return result.status == "error" and not result.checks and has_default_model(result)


def has_default_model(result: ResultRecord) -> bool:
    """Whether `model` is the default, taken from the file's name, for a row that names no model."""
    name = result.source.replace("\\", "/").rpartition("/")[2]
    return result.model in ("", "unknown", "stdin") or name.startswith(
        (f"{result.model}.", f"{result.model}:")
    )
