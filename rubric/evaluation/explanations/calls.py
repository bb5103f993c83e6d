"""Explains a call that is false."""

from msgspec.structs import replace

from rubric.evaluation.descriptions import location, written
from rubric.evaluation.explanations.context import Context, Explain
from rubric.evaluation.explanations.empty_lists import AT_LEAST_ONE, why_empty
from rubric.evaluation.frame import Frame
from rubric.evaluation.function import Explanation, Refuted
from rubric.evaluation.values import ABSENT
from rubric.language import syntax as ast
from rubric.language.signatures import TAKES_MANY


def why_false(context: Context, node: ast.Call) -> Explain:
    compiler = context.compiler
    function, arguments, noted = compiler.function(node), compiler.arguments(node), context.note(node)
    generic = Explanation("not_met", f"`{written(node)}` is false")
    sources = [written(argument) for argument in (*node.arguments, *node.options)]
    if_empty = [
        (index, why_empty(context, argument))
        for index, argument in enumerate(node.arguments)
        if function.signature.parameter(index).takes in TAKES_MANY and not function.explains_empty
    ]
    has_subject = bool(node.arguments) and not compiler.shapes[node.arguments[0]].is_many
    subject = compiler.located(node.arguments[0]) if has_subject else None

    def explain(frame: Frame) -> Explanation:
        note = noted(frame)
        if type(note) is Refuted:
            return with_location(frame, note.explain())
        values, options = arguments.evaluate(frame, note)
        for source, value in zip(sources, (*values, *options.values()), strict=True):
            if value is ABSENT:
                return replace(generic, closest=f"no `{source}`")
        for index, why_none in if_empty:
            if values[index] == []:
                why = why_none(frame)
                if why.expected == AT_LEAST_ONE and function.expects:
                    return replace(why, expected=function.expects(*values, **options))
                return why
        if function.explain is None:
            return generic
        return with_location(frame, function.explain(frame, *values, **options))

    def with_location(frame: Frame, why: Explanation) -> Explanation:
        if why.nearest is None and subject and why.closest and (member := subject(frame)).event:
            return replace(why, closest=why.closest + location(member.event, member.value), nearest=member)
        return why

    return explain
