"""The criteria of a check's judged conditions. They match a label to its condition after an edit."""

from itertools import islice

from rubric.evaluation.criterion_templates import MAX_PARTS, criterion_parts
from rubric.evaluation.descriptions import written
from rubric.evaluation.rulebook import CompiledCheck
from rubric.language import syntax as ast
from rubric.language.meanings import JudgedCriterion, JudgedLevel
from rubric.language.program import Program
from rubric.language.reads import reach
from rubric.model.templates import fixed_text, placeholder


class Criteria(dict[CompiledCheck, list[str]]):
    """Each check's criteria, as templates in which all that is computed is a placeholder."""

    def __init__(self, program: Program) -> None:
        self._program = program

    def __missing__(self, check: CompiledCheck) -> list[str]:
        nodes = reach(self._program, check.node.expression)
        calls = dict.fromkeys(node for node in nodes if isinstance(node, ast.Call) and self._asks_judge(node))
        self[check] = [self._template(call.arguments[1]) for call in calls]
        return self[check]

    def _asks_judge(self, call: ast.Call) -> bool:
        return isinstance(self._program.meaning(call), JudgedCriterion | JudgedLevel)

    def _template(self, criterion: ast.Expression) -> str:
        parts = list(islice(criterion_parts(criterion, self._program), MAX_PARTS + 1))
        return "".join(
            fixed_text(part) if isinstance(part, str) else placeholder(written(part))
            for part in (parts if len(parts) <= MAX_PARTS else [criterion])
        )
