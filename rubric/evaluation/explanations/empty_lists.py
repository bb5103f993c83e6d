"""Explains why a stream, a filter or a projection has no members."""

from collections.abc import Sequence

from msgspec.structs import replace

from rubric.evaluation.closures.lists import bind_one
from rubric.evaluation.descriptions import describe, show, written
from rubric.evaluation.explanations.context import Context, Explain
from rubric.evaluation.explanations.near_miss import MemberTest, NearMiss, member_tests
from rubric.evaluation.frame import Frame
from rubric.evaluation.function import Explanation
from rubric.language import syntax as ast
from rubric.model.unknown import Unknown

AT_LEAST_ONE = "at least one"


def why_empty(context: Context, node: ast.Expression, wanted: Sequence[MemberTest] = ()) -> Explain:
    """`wanted` is what the caller would have asked of the members, had there been any."""
    nothing = Explanation("no_events", f"there is nothing in `{written(node)}`", AT_LEAST_ONE, "nothing")
    return _why_empty(context, node, nothing, wanted)


def _why_empty(
    context: Context, node: ast.Expression, nothing: Explanation, wanted: Sequence[MemberTest] = ()
) -> Explain:
    compiler, node = context.compiler, context.resolve(node)
    if isinstance(node, ast.Comprehension):
        over, if_none = compiler.members(node.over), _why_empty(context, node.over, nothing)
        return lambda frame: if_none(frame) if over(frame) == [] else nothing
    if not isinstance(node, ast.Filter | ast.Access):
        return lambda _: nothing
    if compiler.program.is_built_in(node.base, "effects"):
        return lambda frame: _with_recorded_effects(frame, nothing)
    if isinstance(node, ast.Access) and not compiler.shapes[node.base].is_many:
        return lambda _: nothing

    # Chained filters are one list of tests, so that the near miss is near to all of them.
    base, tests = node.base, list(wanted)
    link: ast.Expression = node
    while isinstance(link, ast.Filter):
        tests[:0] = member_tests(context, bind_one(compiler.slot(link)), link.condition)
        base, link = link.base, context.resolve(link.base)
    collection, if_none = compiler.members(base), _why_empty(context, base, nothing)
    near_miss = NearMiss(context, tests)
    field = f"a field `{written(node.key)}`" if isinstance(node, ast.Access) else None

    def explain(frame: Frame) -> Explanation:
        members = collection(frame)
        if isinstance(members, Unknown):
            return nothing
        if not members:
            return if_none(frame)
        if field:
            return replace(nothing, expected=field, closest=describe(members[0]), nearest=members[0])
        why = near_miss.explain(frame, members)
        return Explanation(nothing.code, nothing.reason, why.expected, why.closest, why.nearest)

    return explain


def _with_recorded_effects(frame: Frame, nothing: Explanation) -> Explanation:
    recorded = [name for name, events in (frame.episode.effects or {}).items() if events]
    return replace(nothing, closest=f"only the effects {show(recorded)}") if recorded else nothing
