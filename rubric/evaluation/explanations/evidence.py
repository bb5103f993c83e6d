"""For an unknown check: what came closest to the missing evidence, or what the judge left undecided."""

from collections.abc import Callable

from rubric.evaluation.descriptions import describe
from rubric.evaluation.explanations.context import Context
from rubric.evaluation.explanations.empty_lists import why_empty
from rubric.evaluation.frame import Frame, ValueClosure
from rubric.evaluation.function import Explanation
from rubric.language import syntax as ast
from rubric.model.unknown import Unknown

# The caller fills in the code and the reason.
FindEvidence = Callable[[Frame], Explanation | None]


def closest_evidence(
    context: Context, node: ast.Expression, evidence_of: Callable[[ast.Expression], FindEvidence]
) -> FindEvidence:
    """The evidence of the node's first part that has any. `evidence_of` compiles that of a part."""
    compiler, node = context.compiler, context.resolve(node)
    if compiler.shapes[node].is_many:
        return _among_members(context, node)
    # A part that comes with a closure counts only if that is unknown.
    parts: list[tuple[ast.Expression, ValueClosure | None]] = []
    match node:
        case ast.And(operands=operands) | ast.Or(operands=operands):
            parts = [(operand, compiler.truth(operand)) for operand in operands]
        case ast.Sum(operands=operands) | ast.Product(operands=operands):
            parts = [(operand, compiler.data(operand)) for operand in operands]
        case ast.Not(operand=only) | ast.Access(base=only) | ast.Call(arguments=[only, *_]):
            parts = [(only, None)]
        case ast.Compare(left=left, right=right):
            parts = [(left, None), (right, None)]

    def find(frame: Frame) -> Explanation | None:
        for part, value in parts:
            if (value is None or isinstance(value(frame), Unknown)) and (found := evidence_of(part)(frame)):
                return found
        return None

    return find


def _among_members(context: Context, node: ast.Expression) -> FindEvidence:
    collection, if_empty = context.compiler.members(node), why_empty(context, node)

    def find(frame: Frame) -> Explanation | None:
        members = collection(frame)
        if isinstance(members, Unknown):
            return None
        if not members:
            return if_empty(frame)
        return Explanation("", "", None, describe(members[-1]), members[-1], members)

    return find
