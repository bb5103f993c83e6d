"""Explains `all(…)` and `any(…)`."""

from msgspec.structs import replace

from rubric.evaluation.descriptions import FULL_LENGTH, describe, show, written
from rubric.evaluation.explanations.context import Context, Explain
from rubric.evaluation.explanations.empty_lists import why_empty
from rubric.evaluation.explanations.near_miss import NearMiss, member_tests, member_to_report
from rubric.evaluation.frame import Frame
from rubric.evaluation.function import Explanation
from rubric.evaluation.values import Member
from rubric.language import syntax as ast
from rubric.model.unknown import Unknown


def why_not_all(context: Context, node: ast.Quantifier) -> Explain:
    collection, bind = context.compiler.loop(node.targets, node.over)
    body, noted = context.compiler.truth(node.body), context.note(node)
    tests = member_tests(context, bind, node.body) if len(node.targets) == 1 else []
    if_absent = why_empty(context, node.over, tests)

    def counterexample(frame: Frame) -> Member | None:
        members = collection(frame)
        assert not isinstance(members, Unknown)
        for member in members:
            bind(frame, member)
            if member.doubt is None and body(frame) is False:
                return member
        return None

    def explain(frame: Frame) -> Explanation:
        if (member := noted(frame) or counterexample(frame)) is None:
            return if_absent(frame)
        bind(frame, member)
        why = context.why_false(node.body)(frame)
        return replace(
            why,
            reason=why.reason + for_member(node.targets, member),
            nearest=member_to_report(member, why),
            involved=[member, *why.involved],
        )

    return explain


def why_not_any(context: Context, node: ast.Quantifier) -> Explain:
    collection, bind = context.compiler.loop(node.targets, node.over)
    tests, noted = member_tests(context, bind, node.body), context.note(node)
    if_empty = why_empty(context, node.over, tests if len(node.targets) == 1 else [])
    near_miss = NearMiss(context, tests)
    reason = f"nothing in `{written(node.over)}` satisfies `{written(node.body)}`"

    def explain(frame: Frame) -> Explanation:
        members = noted(frame)
        if members is None:
            members = collection(frame)
        assert not isinstance(members, Unknown)
        return replace(near_miss.explain(frame, members), reason=reason) if members else if_empty(frame)

    return explain


def for_member(targets: list[ast.Word], member: Member) -> str:
    """The end of a reason, which says what the loop's variables were."""
    # A map from the task, such as an expected call, is in no transcript, so the message is where it is seen.
    is_fact = member.event is None and type(member.value) is dict
    shown = show(member.value, FULL_LENGTH) if is_fact else describe(member)
    return f", for `{', '.join([target.text for target in targets])}` = {shown}"
