"""Finds the checks and `pass if` rules that no example shows passing, or no example shows failing."""

from collections.abc import Iterable
from typing import NamedTuple

from rubric.authoring.selftest.examples import ExampleOutcome
from rubric.evaluation.rulebook import Rulebook
from rubric.language import syntax as ast


class CoverageGap(NamedTuple):
    """`never` lists the statuses, of `pass` and `fail`, that no example gave the check or the `pass if`."""

    rubric: str
    name: str
    at: str
    never: list[str]


def find_gaps(rulebook: Rulebook, outcomes: Iterable[ExampleOutcome]) -> list[CoverageGap]:
    seen: set[tuple[ast.Node, str]] = set()
    # An empty episode fails every check without evaluating any.
    for graded in (graded for outcome in outcomes for graded in outcome.graded if not graded.result.empty):
        seen |= {(check.applied.check.node, check.status) for check in graded.grading.checks}
        thresholds = zip(graded.grading.thresholds, graded.result.thresholds, strict=True)
        seen |= {(applied.threshold.node, record.status) for applied, record in thresholds}
    rules: list[tuple[ast.RubricBlock, ast.Node, str]] = [
        *((check.rubric, check.node, check.node.template) for check in rulebook.checks),
        *((each.rubric, each.node, f"pass if {each.rule}") for each in rulebook.thresholds),
    ]
    return [
        CoverageGap(rubric.name, name, node.span.at, never)
        for rubric, node, name in rules
        if (never := [status for status in ("pass", "fail") if (node, status) not in seen])
    ]
