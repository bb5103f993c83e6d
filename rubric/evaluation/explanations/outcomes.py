"""Describes the call whose `.ok` made a condition false."""

from collections.abc import Callable

from rubric.evaluation.descriptions import describe_outcome
from rubric.evaluation.explanations.context import Context
from rubric.evaluation.frame import Frame
from rubric.language import syntax as ast
from rubric.language.shapes import Kind


def call_outcome(context: Context, node: ast.Expression) -> Callable[[Frame], str | None]:
    """If the node is a call's `.ok`, that call and how it ended. "false" alone would not identify it."""
    compiler, node = context.compiler, context.resolve(node)
    if not (isinstance(node, ast.Access) and ast.constant_key(node) == "ok"):
        return lambda _: None
    owner = compiler.shapes[node.base]
    if owner.kind is not Kind.EVENT or owner.stream not in ("calls", "transcript"):
        return lambda _: None
    located = compiler.located(node)

    def describe(frame: Frame) -> str | None:
        member = located(frame)
        return describe_outcome(member.event) if member.event and type(member.value) is bool else None

    return describe
