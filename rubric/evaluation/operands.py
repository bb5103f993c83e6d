"""What a message can say about an operand or an argument. Nothing is computed until a message needs it."""

from collections.abc import Sequence
from functools import cached_property

from rubric.evaluation.descriptions import show, written
from rubric.evaluation.redaction import unless_secret
from rubric.evaluation.values import TYPE_MISMATCH, NumberRange, is_number
from rubric.language import syntax as ast
from rubric.language.meanings import Pairs
from rubric.language.program import Program
from rubric.language.reads import ReadAnalysis, reach
from rubric.model.unknown import Unknown


class Operand:
    """An expression that an operator or a function is applied to."""

    def __init__(self, node: ast.Expression, program: Program, reads: ReadAnalysis) -> None:
        self._node, self._program, self._reads = node, program, reads

    @cached_property
    def source(self) -> str:
        return written(self._node)

    @property
    def is_quoted(self) -> bool:
        """Whether it is a string or an f-string, which the author meant to be text."""
        return isinstance(self._node, ast.Literal | ast.Template)

    @cached_property
    def is_task_fact(self) -> bool:
        """Whether it reads the task's facts and nothing else, so that the agent cannot affect it."""
        return self._roots(self._node) == {"task"}

    def show(self, value: object) -> str:
        """Its value, or a placeholder if it was read from a field whose name is that of a secret."""
        return unless_secret(self._keys, show(value, 60))

    @cached_property
    def _keys(self) -> str:
        origins = (key for path in self._reads.origins(self._node) for key in path)
        return ".".join([*self._reads.of(self._node).keys, *origins])

    def _roots(self, node: ast.Expression) -> set[str]:
        """The built-in names and keys of `episode` that it reads, also through the variables of loops."""
        program, reads = self._program, self._reads.of(node)
        roots = {*(reads.names - {"episode"}), *reads.episode_keys}
        if node in program.semantic:
            roots.add("the judge")
        for name in reach(program, node):
            if isinstance(name, ast.Name | ast.Current):
                binder = program.binders.get(name)
                if binder and (collection := self._reads.collection(binder)):
                    roots.update(*map(self._roots, self._lists_of(name, collection)))
        return roots

    def _lists_of(self, variable: ast.Expression, collection: ast.Expression) -> list[ast.Expression]:
        """The collection, or for `b` in `for a, b in zip(XS, YS)`, only `YS`."""
        pairs, origins = self._program.resolve(collection), self._reads.origins
        if isinstance(pairs, ast.Call) and isinstance(self._program.meaning(pairs), Pairs):
            lists = [each for each in pairs.arguments if origins(each) and origins(each) == origins(variable)]
            return lists or [collection]
        return [collection]


def with_number_hint(fault: Unknown, operands: Sequence[Operand], values: Sequence[object]) -> Unknown:
    """If `fault` is that one of the values is text where a number is needed, say which, and how to fix it."""
    if fault.code == TYPE_MISMATCH and all(map(_is_text_or_number, values)):
        for operand, value in zip(operands, values, strict=True):
            if type(value) is str and not operand.is_quoted:
                found = f"`{operand.source}` is {operand.show(value)}"
                return Unknown(fault.code, f"{fault.reason}: {found}; write `number({operand.source})`")
    return fault


def _is_text_or_number(value: object) -> bool:
    return isinstance(value, str) or is_number(value) or type(value) is NumberRange
