"""Estimates the calls, tokens and cost that a run still needs, for `--dry-run`."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import TypedDict

from rubric.judging.usage import add_costs, format_cost, rounded_cost
from rubric.judging.voter import CallUsage
from rubric.model.question import Question
from rubric.support.display import plural
from rubric.support.tables import table


@dataclass(slots=True)
class RequiredCalls:
    """The calls that one question needs in the best and the worst case, by cache key."""

    fewest: dict[str, CallUsage] = field(default_factory=dict)
    most: dict[str, CallUsage] = field(default_factory=dict)


class EstimateTotals(TypedDict):
    """`cost` is in US dollars, and None when a price is unknown."""

    calls: int
    input_tokens: int
    output_tokens: int
    cost: float | None


class EstimateJson(TypedDict):
    questions: int
    fewest: EstimateTotals
    most: EstimateTotals


class Estimator:
    """Sums the calls for the questions that a run may ask. Retries are not included."""

    def __init__(
        self, key_of: Callable[[Question], Hashable], calls_for: Callable[[Question], RequiredCalls]
    ) -> None:
        self._key_of = key_of
        self._calls_for = calls_for
        self._certain: dict[Hashable, bool] = {}
        self._required = RequiredCalls()

    def add(self, question: Question, certain: bool) -> None:
        """A question that is not `certain` to be asked counts only in the worst case."""
        key = self._key_of(question)
        if key in self._certain and (self._certain[key] or not certain):
            return
        self._certain[key] = certain
        required_calls = self._calls_for(question)
        self._required.most |= required_calls.most
        if certain:
            self._required.fewest |= required_calls.fewest

    def to_json(self) -> EstimateJson:
        return {
            "questions": len(self._certain),
            "fewest": _total(self._required.fewest),
            "most": _total(self._required.most),
        }

    def lines(self) -> list[str]:
        totals = self.to_json()
        rows = [
            [
                label,
                *(f"{count:,}" for count in (total["calls"], total["input_tokens"], total["output_tokens"])),
                format_cost(total["cost"]),
            ]
            for label, total in (("fewest", totals["fewest"]), ("most", totals["most"]))
        ]
        return [
            f"{plural(totals['questions'], 'question')} for the judge; estimated usage, without retries:",
            *table(["", "calls", "tokens in", "tokens out", "cost"], rows).split("\n"),
        ]


def _total(calls: dict[str, CallUsage]) -> EstimateTotals:
    cost: float | None = 0.0
    for usage in calls.values():
        cost = add_costs(cost, usage.cost)
    return {
        "calls": len(calls),
        "input_tokens": sum(usage.input_tokens for usage in calls.values()),
        "output_tokens": sum(usage.output_tokens for usage in calls.values()),
        "cost": rounded_cost(cost),
    }
