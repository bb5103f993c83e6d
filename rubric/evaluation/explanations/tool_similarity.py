"""How near a call's tool is to the one that a condition asks for. A call of another tool is no near miss."""

from collections.abc import Callable

from rubric.evaluation.compiler import Compiler
from rubric.evaluation.frame import Frame, TruthClosure, ValueClosure
from rubric.evaluation.similarity import name_similarity
from rubric.language import syntax as ast
from rubric.language.meanings import SubsetMatch

SAME_TOOL = 100
# Takes the tool of the call that the condition's variable is bound to, and gives from 0 to `SAME_TOOL`.
ToolScore = Callable[[Frame, str | None], float]


def tool_score(compiler: Compiler, condition: ast.Expression) -> ToolScore | None:
    """For the body of a `where` or an `any` over calls. None if it does not ask for a tool."""

    def reads(node: ast.Expression, *field: str) -> bool:
        origins = compiler.reads.origins(node)
        return bool(origins) and all(path[0] == "calls" and path[2:] == field for path in origins)

    match node := compiler.program.resolve(condition):
        case ast.And(operands=parts):
            scores = [score for part in parts if (score := tool_score(compiler, part))]
            return (lambda frame, tool: min(score(frame, tool) for score in scores)) if scores else None
        case ast.Or(operands=parts):
            scores = [score for part in parts if (score := tool_score(compiler, part))]
            is_bounded = len(scores) == len(parts)
            return (lambda frame, tool: max(score(frame, tool) for score in scores)) if is_bounded else None
        case ast.Compare(left=left, right=right) if reads(left, "name") or reads(right, "name"):
            if node.operator not in ("==", "in"):
                return _by_name(compiler.truth(node), lambda _: None)
            return _by_name(compiler.truth(node), compiler.data(right if reads(left, "name") else left))
        case ast.Call(arguments=[subject, *_]) if reads(subject, "name"):
            return _by_name(compiler.truth(node), lambda _: None)
        case ast.Call(arguments=[subject, _]) if reads(subject) and isinstance(
            compiler.program.meaning(node), SubsetMatch
        ):
            return _by_pattern(compiler.truth(node), compiler.arguments(node).positional[1])
    return None


def _by_name(truth: TruthClosure, wanted: ValueClosure) -> ToolScore:
    return lambda frame, tool: _similarity(tool, wanted(frame)) if truth(frame) is False else SAME_TOOL


def _by_pattern(truth: TruthClosure, pattern: ValueClosure) -> ToolScore:
    def score(frame: Frame, tool: str | None) -> float:
        call = pattern(frame)
        if type(call) is not dict or "name" not in call or truth(frame) is not False:
            return SAME_TOOL
        return _similarity(tool, call["name"])

    return score


def _similarity(tool: str | None, wanted: object) -> float:
    if type(wanted) is not list:
        return name_similarity(tool, wanted)
    return max([name_similarity(tool, name) for name in wanted], default=0)
