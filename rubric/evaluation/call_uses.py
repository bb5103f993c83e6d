"""Finds how a rubric uses the result of a call, for plugins that do not declare what they return."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

from rubric.evaluation.operators import Comparison
from rubric.evaluation.plugin_results import PLUGIN_ERROR
from rubric.evaluation.values import ABSENT, Truth
from rubric.language import syntax as ast
from rubric.language.meanings import PresenceTest
from rubric.language.program import Program
from rubric.language.shapes import Kind
from rubric.model.unknown import Unknown
from rubric.support.cell import value_of

Use = Literal["truth", "value", "compared", "listed"]
"""Any result fits where it is `compared` with a value of unknown type, or is `listed`."""


def uses_of(program: Program, call: ast.Call) -> set[Use]:
    """Where the call is used, directly or through `let`s. Most arguments and literal lists do not count."""
    return _all_uses(program).get(call, set())


def result_if_absent(call: ast.Call, uses: set[Use]) -> object:
    """The result to use when an argument is absent, so that the plugin is not called."""
    if uses & {"value", "compared"}:
        return ABSENT
    if "listed" in uses and "truth" not in uses:
        reason = f"an argument of `{call.function.text}` is missing; annotate what the function returns"
        return Unknown(PLUGIN_ERROR, reason)
    return False


def false_beside_truth(compare: Comparison, plugin_sides: tuple[bool, bool]) -> Comparison:
    """`compare`, in which a plugin's absent result is false if the other side shows that it is a boolean."""

    def evaluate(left: object, right: object) -> Truth:
        if plugin_sides[0] and left is ABSENT and _has_truths(right):
            left = False
        if plugin_sides[1] and right is ABSENT and _has_truths(left):
            right = False
        return compare(left, right)

    return evaluate


def _has_truths(value: object) -> bool:
    return any(type(value_of(item)) is bool for item in (value if type(value) is list else [value]))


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
        case ast.Access(base=part):
            yield part, "value"
        case ast.Call(arguments=[part]) if isinstance(program.meaning(node), PresenceTest):
            yield part, "value"
        case ast.Comprehension(over=over, body=part):
            yield from ((part, "listed"), (over, "value"))
        case ast.Compare(left=left, operator="==" | "!=", right=right):
            for part, other in ((left, right), (right, left)):
                if (kind := program.shapes[other].alone().kind) not in (Kind.ANY, Kind.NULL):
                    yield part, "truth" if kind is Kind.TRUTH else "value"
                else:
                    yield part, "compared"
        case ast.Compare(left=left, operator=operator, right=right):
            yield right, "value"
            is_open = operator.endswith("in") and _may_hold_truths(program.resolve(right))
            yield left, "compared" if is_open else "value"


def _may_hold_truths(node: ast.Expression) -> bool:
    return not isinstance(node, ast.ListOf) or any(
        not isinstance(item, ast.Literal) or type(item.value) is bool for item in node.items
    )
