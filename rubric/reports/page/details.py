"""The details of each check that the HTML shows, kept in a fraction of the memory of a check record."""

import textwrap
from functools import lru_cache
from typing import NamedTuple

from rubric.analysis.rows import ResultRow
from rubric.model.judgement import JudgementRecord, StoredPassage
from rubric.model.result import CheckRecord, ResultRecord, ThresholdRecord
from rubric.model.vote import Vote, describe_answer
from rubric.reports.page.sanitizing import json_text
from rubric.results.explaining import bare_reason, describe_losses


class JudgementDetails(NamedTuple):
    criterion: str
    overridden: bool
    votes: list[tuple[str, str, str]]
    """Each vote's verdict, reason and quote."""
    evidence: list[tuple[str, str]]
    """Each passage's text and fields."""
    context: list[tuple[str, str]]


class CheckDetails(NamedTuple):
    reason: str
    at: str
    expression: str
    expected: str | None
    closest: str | None
    weight: str
    steps: list[int | float]
    found: list[str]
    judgements: list[JudgementDetails]


class ThresholdDetails(NamedTuple):
    status: str
    rule: str
    reason: str
    losses: list[str]


class CheckDetailsStore:
    """The details of each row's checks, with the skipped ones last. Pass `add` to `load_rows`."""

    def __init__(self) -> None:
        self._by_row: dict[ResultRow, tuple[CheckDetails, ...]] = {}
        self.thresholds: dict[ResultRow, list[ThresholdDetails]] = {}

    def add(self, row: ResultRow, result: ResultRecord) -> None:
        self._by_row[row] = tuple(map(_check_details, sorted(result.checks, key=lambda check: check.skipped)))
        if result.thresholds:
            self.thresholds[row] = [_threshold_details(each, result) for each in result.thresholds]

    def __getitem__(self, row: ResultRow) -> tuple[CheckDetails, ...]:
        return self._by_row[row]


def _check_details(check: CheckRecord) -> CheckDetails:
    # What would have incurred a penalty is nothing that the agent missed.
    avoided = check.charged is False
    return CheckDetails(
        bare_reason(check),
        check.at,
        _dedented(check.expression),
        None if avoided else check.expected,
        None if avoided else check.closest,
        _weight_text(check),
        [] if avoided and not check.judgements else check.steps,
        check.found,
        [_judgement_details(judgement) for judgement in check.judgements],
    )


def _weight_text(check: CheckRecord) -> str:
    if check.weight_unknown:
        return "weight unknown"
    parts = [] if check.value is None else [f"value {check.value:.3g}"]
    return " · ".join(parts + [f"weight {check.weight:g}"] * (check.weight != 1))


def _threshold_details(threshold: ThresholdRecord, result: ResultRecord) -> ThresholdDetails:
    losses = [] if threshold.status == "pass" else describe_losses(result, threshold)
    return ThresholdDetails(threshold.status, f"pass if {threshold.rule}", threshold.reason, losses)


@lru_cache(maxsize=1024)
def _dedented(expression: str) -> str:
    """Dedent all lines but the first, which starts in the middle of a line of the rubric."""
    first, newline, rest = expression.partition("\n")
    return first + newline + textwrap.dedent(rest)


def _vote_details(vote: Vote, levels: list[str]) -> tuple[str, str, str]:
    if vote.level is None:
        return vote.verdict, vote.reason, vote.quote
    return vote.verdict, f"{describe_answer(vote.verdict, vote.level, levels)}: {vote.reason}", vote.quote


def _judgement_details(judgement: JudgementRecord) -> JudgementDetails:
    return JudgementDetails(
        judgement.criterion,
        judgement.overridden,
        [_vote_details(vote, judgement.levels) for vote in judgement.votes],
        _passages(judgement.evidence),
        _passages(judgement.context),
    )


def _passages(passages: list[StoredPassage]) -> list[tuple[str, str]]:
    return [(passage.text, json_text(passage.fields, ", ")) for passage in passages]
