"""Warns of a comparison between two types that are never equal, which always passes under `not`."""

from rubric.evaluation.descriptions import written
from rubric.evaluation.operators import ORDER_OPERATORS, Comparison, comparison
from rubric.evaluation.text import as_text
from rubric.evaluation.values import Truth, kind_of
from rubric.language import syntax as ast
from rubric.support.cell import Cell

_SCALARS = frozenset({str, int, float, bool, Cell})
_COLLECTIONS = frozenset({list, dict})
# The items of a list are nearly always of one kind.
_MAX_ITEMS = 20


def watched_comparison(node: ast.Compare, warnings: dict[ast.Node, str]) -> Comparison:
    """The node's operator, which also notes in `warnings` the first mismatch that it meets."""
    compare, is_membership = comparison(node.operator), node.operator.endswith("in")
    if node.operator in ORDER_OPERATORS:
        return compare
    if_unequal = node.operator in ("!=", "not in")

    def watch(left: object, right: object) -> Truth:
        truth = compare(left, right)
        if truth is if_unequal and node not in warnings:
            others = (right[:_MAX_ITEMS] if type(right) is list else ()) if is_membership else (right,)
            for other in others:
                if type(other) is not type(left) and (hint := _hint(left, other)):
                    kinds = f"{kind_of(left)} with {kind_of(other)}"
                    warnings[node] = (
                        f"{node.span.at}: `{written(node)}` compared {kinds}, which are never equal; {hint}"
                    )
                    break
        return truth

    return watch


def _hint(one: object, other: object) -> str | None:
    """What to write instead, or None if the two may simply differ."""
    kinds = {type(one), type(other)}
    if kinds & _COLLECTIONS and kinds & _SCALARS:
        return "look inside it with `in` or `any_field_equals`"
    if str in kinds and kinds <= _SCALARS and as_text(one).lower() == as_text(other).lower():
        hint = "write the value as the dump has it, with or without quotes"
        return None if Cell in kinds else hint if bool in kinds else f"{hint}, or use `number(…)`"
    return None
