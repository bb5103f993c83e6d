"""Explains a comparison that is false."""

from rubric.evaluation.descriptions import describe, show, written
from rubric.evaluation.explanations.context import Context, Explain
from rubric.evaluation.explanations.empty_lists import why_empty
from rubric.evaluation.explanations.inputs import computed_from
from rubric.evaluation.explanations.numbers import judged_levels
from rubric.evaluation.explanations.outcomes import call_outcome
from rubric.evaluation.frame import Frame
from rubric.evaluation.function import Explanation
from rubric.evaluation.operators import mirrored
from rubric.evaluation.values import ABSENT, Member
from rubric.language import syntax as ast
from rubric.language.meanings import MemberCount, SelectsMember

_EXPECTED_PREFIXES = {"==": "", "!=": "anything but ", "in": "one of ", "not in": "none of "}


def why_false(context: Context, node: ast.Compare) -> Explain:
    """The side that comes from the transcript is what was found, and the other is what was expected."""
    shapes = context.compiler.shapes
    if shapes[node.left].is_recorded or not shapes[node.right].is_recorded:
        return _why_unexpected(context, node, node.left, node.operator, node.right)
    if node.operator.endswith("in"):
        return _why_not_contained(context, node)
    return _why_unexpected(context, node, node.right, mirrored(node.operator), node.left)


def _why_not_contained(context: Context, node: ast.Compare) -> Explain:
    left, right = (context.value(side, context.compiler.data(side)) for side in (node.left, node.right))
    reason, levels = f"`{written(node)}` is false", judged_levels(context, node)
    prefix = "" if node.operator == "in" else "no "
    computed = computed_from(context, node)

    def explain(frame: Frame) -> Explanation:
        (part, _), (whole, _) = left(frame), right(frame)
        return Explanation(
            "not_met", reason + computed(frame) + levels(frame), prefix + show(part), show(whole)
        )

    return explain


def _why_unexpected(
    context: Context, node: ast.Compare, subject: ast.Expression, operator: str, other: ast.Expression
) -> Explain:
    compiler, resolved = context.compiler, context.resolve(subject)
    found, wanted = (context.value(side, compiler.operand(side)) for side in (subject, other))
    reason, levels = f"`{written(node)}` is false", judged_levels(context, node)
    prefix, missing = _EXPECTED_PREFIXES.get(operator, f"{operator} "), f"no `{written(subject)}`"
    path = written(resolved) if isinstance(resolved, ast.Access) else None
    located = compiler.located(subject) if _may_have_event(context, subject) else None
    outcome, computed = call_outcome(context, subject), computed_from(context, node)
    if_zero = None
    if isinstance(resolved, ast.Call) and isinstance(compiler.program.meaning(resolved), MemberCount):
        if_zero = None if "<" in operator else why_empty(context, resolved.arguments[0])

    def explain(frame: Frame) -> Explanation:
        value, involved = found(frame)
        if if_zero and value == 0:
            return if_zero(frame)
        expected = prefix + show(wanted(frame)[0])
        actual = Member(value, located(frame).event if located else None)
        closest = outcome(frame) or (
            missing if value is ABSENT else describe(actual, read_as=path if type(value) is str else None)
        )
        nearest, inputs = actual if actual.event else None, computed(frame)
        because = reason + inputs + levels(frame)
        return Explanation("not_met", because, expected, closest, nearest, involved, inputs)

    return explain


def _may_have_event(context: Context, node: ast.Expression) -> bool:
    """A value that was computed comes from no event, so it need not be computed again to find one."""
    compiler, resolved = context.compiler, context.resolve(node)
    if compiler.shapes[node].is_many:
        return False
    if isinstance(resolved, ast.Call):
        return isinstance(compiler.function(resolved).signature.meaning, SelectsMember)
    return not isinstance(resolved, ast.Sum | ast.Product)
