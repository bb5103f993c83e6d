"""Lists the numbers that the sides of a comparison were computed from."""

from collections.abc import Callable, Iterator
from itertools import islice

from rubric.evaluation.descriptions import written
from rubric.evaluation.explanations.context import Context
from rubric.evaluation.frame import Frame
from rubric.evaluation.values import ABSENT, NumberRange, is_number
from rubric.language import syntax as ast
from rubric.language.shapes import Kind
from rubric.language.signatures import Takes
from rubric.support.cell import value_of

_MAX_INPUTS = 6


def computed_from(context: Context, node: ast.Expression) -> Callable[[Frame], str]:
    """The end of a reason: ``, where `answer` is 50 and `task.gold` is 1960``. Empty without arithmetic.

    An input that needs the judge is left out, and a plugin's result comes from `Frame.plugin_results`.
    """
    compiler = context.compiler
    sides = (node.left, node.right) if isinstance(node, ast.Compare) else ()
    seen: set[ast.Expression] = set()
    found = (each for side in sides for each in _inputs(context, side, seen))
    distinct = {written(each): each for each in islice(found, 4 * _MAX_INPUTS)}
    inputs = [(compiler.described(each), compiler.operand(each)) for each in distinct.values()][:_MAX_INPUTS]

    def explain(frame: Frame) -> str:
        clauses = []
        for operand, closure in inputs:
            value = value_of(closure(frame))
            if is_number(value) or type(value) is NumberRange or value is ABSENT:
                clauses.append(
                    f"`{operand.source}` is {'missing' if value is ABSENT else operand.show(value)}"
                )
        return f", where {' and '.join(clauses)}" if clauses else ""

    return explain


def _inputs(context: Context, node: ast.Expression, seen: set[ast.Expression]) -> Iterator[ast.Expression]:
    """The names, fields and calls in the node's arithmetic. A `let` comes before its own inputs."""
    node = context.resolve(node)
    if node in seen:
        return
    seen.add(node)
    for part in _arithmetic_operands(context, node):
        is_anonymous = context.resolve(part) is part and _arithmetic_operands(context, part)
        if not (is_anonymous or isinstance(part, ast.Literal) or part in context.compiler.program.semantic):
            yield part
        yield from _inputs(context, part, seen)


def _arithmetic_operands(context: Context, node: ast.Expression) -> list[ast.Expression]:
    """The operands of an operator, or the arguments of a built-in function from numbers to a number."""
    compiler = context.compiler
    shape = compiler.shapes[node]
    if isinstance(node, ast.Sum | ast.Product) and shape.kind in (Kind.NUMBER, Kind.ANY):
        return node.operands
    if isinstance(node, ast.Call) and shape.kind is Kind.NUMBER and node.arguments:
        signature = compiler.function(node).signature
        if signature.parameter(0).takes is Takes.NUMBER or (signature.repeats and len(node.arguments) > 1):
            return node.arguments
    return []
