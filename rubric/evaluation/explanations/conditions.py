"""Explains `and`, `or`, `not`, and a plain value that is used as a condition."""

from msgspec.structs import replace

from rubric.evaluation.closures.single_values import with_witnesses
from rubric.evaluation.descriptions import describe, written
from rubric.evaluation.explanations.context import Context, Explain
from rubric.evaluation.explanations.inputs import computed_from
from rubric.evaluation.explanations.outcomes import call_outcome
from rubric.evaluation.explanations.quantifiers import for_member
from rubric.evaluation.frame import Frame
from rubric.evaluation.function import Explanation
from rubric.language import syntax as ast

_MAX_REASONS = 5


def why_not_both(context: Context, node: ast.And) -> Explain:
    operands = {context.compiler.truth(operand): operand for operand in node.operands}
    false_operand = context.note(node)

    def explain(frame: Frame) -> Explanation:
        truth = false_operand(frame) or next(truth for truth in operands if truth(frame) is False)
        return context.why_false(operands[truth])(frame)

    return explain


def why_neither(context: Context, node: ast.Or) -> Explain:
    operands = list(map(context.why_false, node.operands))

    def explain(frame: Frame) -> Explanation:
        whys = [operand(frame) for operand in operands]
        best = next((why for why in whys if why.nearest), whys[0])
        return replace(best, reason="; and ".join(dict.fromkeys(why.reason for why in whys[:_MAX_REASONS])))

    return explain


def why_forbidden(context: Context, node: ast.Not) -> Explain:
    source, inner = written(node.operand), context.resolve(node.operand)
    operand, noted = context.compiler.truth(node.operand), context.note(node)
    targets = inner.targets if isinstance(inner, ast.Quantifier) and inner.function.text == "any" else None
    outcome, computed = call_outcome(context, inner), computed_from(context, inner)

    def explain(frame: Frame) -> Explanation:
        if (witnesses := noted(frame)) is None:
            _, witnesses = with_witnesses(operand, frame)
        witness = next((member for member in witnesses if member.event), None)
        reason, closest = f"`{source}` is true, but must be false", describe(witness) if witness else None
        if targets and not witnesses[-1].event:
            reason += for_member(targets, witnesses[-1])
        closest, inputs = outcome(frame) or closest, computed(frame)
        return Explanation("forbidden", reason + inputs, f"not {source}", closest, witness, witnesses, inputs)

    return explain


def why_not_true(context: Context, node: ast.Expression) -> Explain:
    located, reason = context.compiler.located(node), f"`{written(node)}` is not true"
    outcome = call_outcome(context, node)

    def explain(frame: Frame) -> Explanation:
        member = located(frame)
        if call := outcome(frame):
            return Explanation("not_met", reason, "a call that succeeded", call, member)
        return Explanation("not_met", reason, "true", describe(member), member)

    return explain
