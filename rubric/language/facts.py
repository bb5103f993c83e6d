"""Decides where null is an ordinary value, and where it means that a fact is missing."""

from rubric.language import syntax as ast
from rubric.language.program import Program
from rubric.language.reads import ReadAnalysis
from rubric.language.shapes import Kind, Shape
from rubric.support.memo import Memo


class NullRules:
    """The rules for the expressions of one checked program.

    Attributes:
        tested: The expressions that are tested for null, as in `x == null` or `x in [1, null]`.
    """

    def __init__(self, program: Program, reads: ReadAnalysis) -> None:
        self._program, self._reads = program, reads
        self._roots = Memo(self._find_roots).__getitem__
        self.tested: set[ast.Expression] = set()
        self._compared_with_events: set[ast.Expression] = set()
        for node in program.shapes:
            if isinstance(node, ast.Compare):
                self._add(node.left, node.right, node.operator)
                self._add(node.right, node.left, node.operator)

    def is_fault(self, node: ast.Expression) -> bool:
        """Whether it reads a fact, so that null or NaN is an error.

        `task` and `meta` are facts. The rest of `episode` describes the run, so null is valid there, unless
        an event is compared with it.
        """
        if not isinstance(self._program.resolve(node), ast.Access | ast.Name | ast.Current | ast.Call):
            return False
        roots = self._roots(node)
        return "fact" in roots or ("episode" in roots and node in self._compared_with_events)

    def _add(self, side: ast.Expression, other: ast.Expression, operator: str) -> None:
        written = self._program.resolve(other)
        values = written.items if isinstance(written, ast.ListOf) and operator.endswith("in") else [written]
        if any(isinstance(value, ast.Literal) and value.value is None for value in values):
            self.tested.add(side)
        elif self._program.shapes[other].is_recorded:
            self._compared_with_events.add(side)

    def _find_roots(self, node: ast.Expression) -> tuple[str, ...]:
        """Which of `fact` and `episode` the value is a part of."""
        program = self._program
        node = program.resolve(node)
        parts: list[ast.Expression] = []
        match node:
            case ast.Name() | ast.Current() if binder := program.binders.get(node):
                parts = [collection] if (collection := self._reads.collection(binder)) else []
            case ast.Name(name="task" | "meta"):
                return ("fact",)
            case ast.Access(base=base) if program.is_built_in(base, "episode"):
                return ("fact",) if ast.constant_key(node) in ("task", "meta") else ("episode",)
            case ast.Access(base=part) | ast.Filter(base=part) | ast.Comprehension(body=part):
                parts = [part]
            case ast.Call(arguments=arguments) if _may_hold_null(program.shapes[node]):
                parts = arguments
            case ast.Sum(operands=items) | ast.ListOf(items=items) | ast.MapOf(values=items):
                parts = items
        return tuple({root for part in parts for root in self._roots(part)})


def _may_hold_null(shape: Shape) -> bool:
    """Whether a function's result may be, or may contain, a part of its arguments."""
    return (shape.one() if shape.is_many else shape).kind in (Kind.ANY, Kind.LIST, Kind.MAP)
