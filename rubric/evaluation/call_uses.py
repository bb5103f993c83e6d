"""Finds how a rubric uses the result of a call, for plugins that do not declare what they return."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

from rubric.language import syntax as ast
from rubric.language.program import Program
from rubric.language.shapes import Kind

Use = Literal["truth", "value"]


def uses_of(program: Program, call: ast.Call) -> set[Use]:
    """Where the call stands, itself or through `let`s. Empty if a truth and a value would both fit."""
    return _all_uses(program).get(call, set())


@lru_cache(maxsize=1)
def _all_uses(program: Program) -> dict[ast.Expression, set[Use]]:
    found: dict[ast.Expression, set[Use]] = {}
    for node in program.nodes():
        for part, use in _uses_in(program, node):
            found.setdefault(program.resolve(part), set()).add(use)
    return found


def _uses_in(program: Program, node: ast.Node) -> Iterator[tuple[ast.Expression, Use]]:
    match node:
        case ast.And(operands=parts) | ast.Or(operands=parts):
            yield from ((part, "truth") for part in parts)
        case ast.Not(operand=part) | ast.Branch(condition=part):
            yield part, "truth"
        case ast.Check(expression=part) if node.role != "scored":
            yield part, "truth"
        case ast.Filter(base=over, condition=part) | ast.Quantifier(over=over, body=part):
            yield from ((part, "truth"), (over, "value"))
        case ast.Sum(operands=parts) | ast.Product(operands=parts):
            yield from ((part, "value") for part in parts)
        case ast.Access(base=part) | ast.Comprehension(over=part):
            yield part, "value"
        case ast.Compare(left=left, operator="==" | "!=", right=right):
            for part, other in ((left, right), (right, left)):
                if (kind := program.shapes[other].alone().kind) not in (Kind.ANY, Kind.NULL):
                    yield part, "truth" if kind is Kind.TRUTH else "value"
        case ast.Compare(left=left, operator=operator, right=right):
            yield right, "value"
            if not operator.endswith("in") or not _may_hold_truths(program.resolve(right)):
                yield left, "value"


def _may_hold_truths(node: ast.Expression) -> bool:
    return not isinstance(node, ast.ListOf) or any(
        not isinstance(item, ast.Literal) or type(item.value) is bool for item in node.items
    )
