"""Recomputes whether a check would have passed if the judge had given other verdicts.

A result has the check's expression and the questions that were asked, but not the episode. That is enough
where the judged conditions are joined only by `and` and `all`, or only by `or` and `any`, with any `not`s:
the rest of the expression did not decide it, or the judge would not have been asked.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Literal

from rubric.evaluation.functions import FUNCTIONS
from rubric.language import syntax
from rubric.language.meanings import JudgedCriterion, Meaning, NonEmpty
from rubric.language.mistakes import Mistake
from rubric.language.parser import parse
from rubric.language.source import Source
from rubric.model.result import CheckRecord


@dataclass(slots=True)
class _JudgedStructure:
    """How an expression combines its judged conditions.

    Attributes:
        conditions: For each, a pattern of the criteria that it can have, and whether it is negated.
        joins: How they are joined, with negations pushed inwards.
        repeats: Whether a loop may ask one of them several times.
        opaque: Whether one is used in any other way, so that nothing can be concluded.
    """

    conditions: list[tuple[re.Pattern[str], bool]] = field(default_factory=list)
    joins: set[Literal["all", "any"]] = field(default_factory=set)
    repeats: bool = False
    opaque: bool = False


def would_pass(check: CheckRecord, verdicts: Sequence[str]) -> bool | None:
    """Whether it passes with `verdicts` in place of those in `check.judgements`. None if not known."""
    recorded = [judgement.verdict for judgement in check.judgements]
    if list(verdicts) == recorded:
        return check.status == "pass"
    # The expression may be only the name of a `let`, and `condition` names the function behind it.
    is_one_call = isinstance(_meaning(check.condition), JudgedCriterion)
    structure = _structure_of(f"{check.condition}(x, y)" if is_one_call else check.expression)
    if structure.opaque or len(structure.joins) > 1:
        return None
    favourable = []
    for judgement in check.judgements:
        negations = {
            negated for pattern, negated in structure.conditions if pattern.fullmatch(judgement.criterion)
        }
        if len(negations) != 1:
            return None
        favourable.append("fail" if negations.pop() else "pass")
    combine = any if structure.joins == {"any"} else all
    before, after = (
        combine(a == b for a, b in zip(row, favourable, strict=True)) for row in (recorded, verdicts)
    )
    if before == after:
        return check.status == "pass"
    if not structure.repeats and len(structure.conditions) < len(verdicts):
        return None
    all_were_asked = not structure.repeats and len(structure.conditions) == len(verdicts)
    return after if all_were_asked or after == (combine is any) else None


@cache
def _structure_of(expression: str) -> _JudgedStructure:
    mistakes: list[Mistake] = []
    file = parse(Source("results", f'rubric "r" {{ required "c": {expression}\n}}'), mistakes)
    checks = [node for top in file.statements for node in syntax.walk(top) if isinstance(node, syntax.Check)]
    structure = _JudgedStructure(opaque=bool(mistakes) or len(checks) != 1)
    if not structure.opaque:
        _collect(checks[0].expression, False, structure)
    return structure


def _collect(node: syntax.Expression, negated: bool, structure: _JudgedStructure) -> None:
    match node:
        case syntax.Not():
            _collect(node.operand, not negated, structure)
        case syntax.And() | syntax.Or():
            judged = [operand for operand in node.operands if _is_judged(operand)]
            if len(judged) > 1:
                structure.joins.add("all" if isinstance(node, syntax.And) != negated else "any")
            for operand in judged:
                _collect(operand, negated, structure)
        case syntax.Quantifier() if not _is_judged(node.over):
            structure.joins.add("all" if (node.function.text == "all") != negated else "any")
            structure.repeats = True
            _collect(node.body, negated, structure)
        case syntax.Call(arguments=[syntax.Filter() as kept]) if isinstance(
            _meaning(node.function.text), NonEmpty
        ):
            structure.joins.add("all" if negated else "any")
            structure.repeats = True
            structure.opaque |= _is_judged(kept.base)
            _collect(kept.condition, negated, structure)
        case syntax.Call(arguments=[values, criterion]) if isinstance(
            _meaning(node.function.text), JudgedCriterion
        ):
            structure.opaque |= _is_judged(values)
            structure.conditions.append((_criterion_pattern(criterion), negated))
        case _:
            structure.opaque = True


def _meaning(name: str) -> Meaning | None:
    """A result does not say which plugins were loaded, so a name is taken to be the built-in function's."""
    return FUNCTIONS[name].signature.meaning if name in FUNCTIONS else None


def _is_judged(node: syntax.Expression) -> bool:
    names = (part.function.text for part in syntax.walk(node) if isinstance(part, syntax.Call))
    return any(name in FUNCTIONS and FUNCTIONS[name].signature.asks_judge for name in names)


def _criterion_pattern(criterion: syntax.Expression) -> re.Pattern[str]:
    parts: Sequence[object] = criterion.parts if isinstance(criterion, syntax.Template) else [criterion]
    texts = [part.value if isinstance(part, syntax.Literal) else part for part in parts]
    body = ".*".join(re.escape(text.strip()) for text in texts if isinstance(text, str))
    is_plain = isinstance(criterion, syntax.Literal)
    return re.compile(rf"\s*{body}\s*" if is_plain else f".*{body}.*", re.DOTALL)
