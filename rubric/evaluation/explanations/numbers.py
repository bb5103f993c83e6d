"""Explains a check whose value is a number below 1."""

from collections.abc import Callable

from rubric.evaluation.descriptions import show, written
from rubric.evaluation.explanations.context import Context
from rubric.evaluation.frame import Frame
from rubric.evaluation.function import Explanation
from rubric.language import syntax as ast

_MAX_PARTS = 4


def why_below_one(context: Context, node: ast.Expression) -> Callable[[Frame, float], Explanation]:
    compiler, resolved = context.compiler, context.resolve(node)
    source, levels = written(node), judged_levels(context, node)
    whole = context.value(node, compiler.operand(node))
    operands = resolved.operands if isinstance(resolved, ast.Sum | ast.Product) else []
    computed = [part for part in operands if not isinstance(part, ast.Literal)][:_MAX_PARTS]
    parts = [(written(part), compiler.data(part)) for part in computed]

    def explain(frame: Frame, value: float) -> Explanation:
        _, involved = whole(frame)
        reason = f"`{source}` is {value:.4g}"
        if parts:
            reason += ", since " + " and ".join(f"`{text}` is {show(part(frame))}" for text, part in parts)
        return Explanation(
            "partial_credit" if value else "not_met", reason + levels(frame), involved=involved
        )

    return explain


def judged_levels(context: Context, node: ast.Expression) -> Callable[[Frame], str]:
    """The judge's reasons for the levels that it chose, formatted to end the message."""
    return _levels if node in context.compiler.program.semantic else lambda _: ""


def _levels(frame: Frame) -> str:
    reasons = [answer.reason for answer in frame.answers.values() if answer.record.level is not None]
    return f": {'; '.join(reasons[-_MAX_PARTS:])}" if reasons else ""
