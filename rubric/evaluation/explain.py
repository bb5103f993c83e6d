"""Builds the message for a check that did not pass: what was expected, and the closest thing found."""

from collections.abc import Callable
from functools import lru_cache

from msgspec.structs import replace

from rubric.evaluation.closures.single_values import Credit
from rubric.evaluation.compiler import Compiler
from rubric.evaluation.descriptions import show
from rubric.evaluation.explanations import calls, comparisons, conditions, evidence, numbers, quantifiers
from rubric.evaluation.explanations.context import Context, Explain
from rubric.evaluation.frame import Frame
from rubric.evaluation.function import Explanation
from rubric.evaluation.values import NumberRange
from rubric.language import syntax as ast
from rubric.model.unknown import Unknown

# Thousands of per-task rubrics would otherwise each keep theirs to the end of the run.
_MAX_KEPT = 2048


class Explainer:
    """Compiles a node's explanation when the node first fails, and keeps it."""

    def __init__(self, compiler: Compiler) -> None:
        cache = lru_cache(maxsize=_MAX_KEPT)
        self._why_false: Callable[[ast.Expression], Explain] = cache(self._compile)
        context = self._context = Context(compiler, self._why_false)
        self._why_number = cache(lambda node: numbers.why_below_one(context, node))
        self._evidence = cache(lambda node: evidence.closest_evidence(context, node, self._evidence))

    def why_partial(self, node: ast.Expression, value: Credit, frame: Frame) -> Explanation:
        """Why `node`, a check's expression, evaluated to `value` in this frame, and not to true or 1."""
        if isinstance(value, bool):
            return self._why_false(node)(frame)
        if isinstance(value, Unknown):
            return self._why_unknown(node, value, frame)
        if isinstance(value, NumberRange):
            return replace(self._why_unknown(node, value.doubt, frame), expected="1", closest=show(value))
        return self._why_number(node)(frame, value)

    def _why_unknown(self, node: ast.Expression, unknown: Unknown, frame: Frame) -> Explanation:
        found = self._evidence(node)(frame) if frame.answers or not unknown.is_fault else None
        if found is None:
            return Explanation(unknown.code, unknown.reason)
        return replace(found, code=unknown.code, reason=unknown.reason)

    def _compile(self, node: ast.Expression) -> Explain:
        context = self._context
        if (resolved := context.resolve(node)) is not node:
            return self._why_false(resolved)
        match node:
            case ast.And():
                return conditions.why_not_both(context, node)
            case ast.Or():
                return conditions.why_neither(context, node)
            case ast.Not():
                return conditions.why_forbidden(context, node)
            case ast.Quantifier(function=ast.Word(text="all")):
                return quantifiers.why_not_all(context, node)
            case ast.Quantifier():
                return quantifiers.why_not_any(context, node)
            case ast.Compare():
                return comparisons.why_false(context, node)
            case ast.Call():
                return calls.why_false(context, node)
        return conditions.why_not_true(context, node)
