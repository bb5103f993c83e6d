"""How near a call's tool is to the one that a condition asks for. A call of another tool is no near miss."""

from rubric.evaluation.compiler import Compiler
from rubric.evaluation.frame import Frame
from rubric.evaluation.similarity import name_similarity
from rubric.language import syntax as ast
from rubric.language.meanings import SubsetMatch

SAME_TOOL = 100


def tool_similarity(compiler: Compiler, condition: ast.Expression, tool: object, frame: Frame) -> float:
    """From 0 to `SAME_TOOL`, which is also the score if the condition does not ask for a tool.

    Args:
        compiler: The compiler of the condition's program.
        condition: The body of a `where` or an `any` over calls.
        tool: The name of the call that the condition's variable is bound to.
        frame: The frame that holds that binding.
    """

    def reads(node: ast.Expression, *field: str) -> bool:
        origins = compiler.reads.origins(node)
        return bool(origins) and all(path[0] == "calls" and path[2:] == field for path in origins)

    def score(node: ast.Expression) -> float:
        wanted: object = None
        match node := compiler.program.resolve(node):
            case ast.And(operands=parts):
                return min(map(score, parts))
            case ast.Or(operands=parts):
                return max(map(score, parts))
            case ast.Compare(left=left, right=right) if reads(left, "name") or reads(right, "name"):
                if node.operator in ("==", "in"):
                    wanted = compiler.data(right if reads(left, "name") else left)(frame)
            case ast.Call(arguments=[subject, *_]) if reads(subject, "name"):
                pass
            case ast.Call(arguments=[subject, pattern]) if reads(subject) and isinstance(
                compiler.program.meaning(node), SubsetMatch
            ):
                call = compiler.data(pattern)(frame)
                if type(call) is not dict or "name" not in call:
                    return SAME_TOOL
                wanted = call["name"]
            case _:
                return SAME_TOOL
        if compiler.truth(node)(frame) is not False:
            return SAME_TOOL
        names = wanted if type(wanted) is list else [wanted]
        return max((name_similarity(tool, name) for name in names), default=0)

    return score(condition)
