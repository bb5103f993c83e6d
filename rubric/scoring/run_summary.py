"""The summary of a run, as `rubric score --json` prints it. The keys are public."""

from typing import TypedDict


class StatusCounts(TypedDict):
    """Counts by stored status, in which a penalty that was avoided is `failed`, and then by outcome."""

    passed: int
    failed: int
    errors: int
    pass_rate: float
    # The fields of `rubric.results.outcomes.OutcomeCounts`.
    outcomes: dict[str, int]


class MeanScores(TypedDict):
    mean_score: float
    mean_raw_score: float


class ModelCounts(StatusCounts, MeanScores):
    model: str
    episodes: int


class CheckCounts(StatusCounts):
    at: str
    rubric: str
    name: str
    # The check's role, `penalty` if its weight is negative, or `threshold` for a `pass if`.
    role: str
    applied: int
    # These are among `applied`, and not in `pass_rate`.
    skipped: int
    # For a numeric check, the mean share of its weight that it earned or, as a penalty, did not cost.
    mean_credit: float | None


class FaultCount(TypedDict):
    code: str
    count: int
    example: str


class RunSummary(StatusCounts, MeanScores):
    """Models are sorted by pass rate, checks by file and line, and faults by count."""

    episodes: int
    models: list[ModelCounts]
    checks: list[CheckCounts]
    thresholds: list[CheckCounts]
    faults: list[FaultCount]
