"""What explanations are compiled from, and their access to what evaluation has already found."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

from rubric.evaluation.closures.single_values import NotedValue, with_witnesses
from rubric.evaluation.compiler import Compiler
from rubric.evaluation.frame import Frame, ValueClosure
from rubric.evaluation.function import Explanation
from rubric.language import syntax as ast

# Explains a node that is false with the frame's current variables.
Explain = Callable[[Frame], Explanation]


class Context:
    """The compiler, and `why_false`, which compiles a node's explanation on first use."""

    def __init__(self, compiler: Compiler, why_false: Callable[[ast.Expression], Explain]) -> None:
        self.compiler = compiler
        self.resolve = compiler.program.resolve
        self.why_false = why_false

    def note(self, node: ast.Expression) -> Callable[[Frame], Any]:
        """Reads what the node's closure left in `Frame.notes`. It gives None if the caller must evaluate.

        A note is of the closure's latest run. So it is not used if the node can have several values in one
        frame: one for each member of a `where` or a quantifier, or for each check's answers from the judge.
        """
        return self._reader(node, self.compiler.raw(node))

    def value(self, node: ast.Expression, closure: ValueClosure) -> Callable[[Frame], NotedValue]:
        """The value and the witnesses of one of the node's closures, as `single_values.noted` left them."""
        noted = self._reader(node, (with_witnesses, closure))
        return lambda frame: noted(frame) or with_witnesses(closure, frame)

    def _reader(self, node: ast.Expression, key: object) -> Callable[[Frame], Any]:
        compiler = self.compiler
        if (
            node in compiler.program.semantic
            or not compiler.reads.of(node).variables <= self._frame_variables
        ):
            return lambda _: None
        return lambda frame: frame.notes.get(key)

    @cached_property
    def _frame_variables(self) -> frozenset[ast.Word]:
        """The variables of rubrics' `for` loops, each iteration of which has a frame of its own."""
        rubrics = self.compiler.program.rubrics
        return frozenset(target for rubric in rubrics for target in _loop_targets(rubric.body))


def _loop_targets(statements: list[ast.Statement]) -> Iterator[ast.Word]:
    for statement in statements:
        if isinstance(statement, ast.Loop):
            yield from statement.targets
            yield from _loop_targets(statement.body)
        elif isinstance(statement, ast.Branch):
            yield from _loop_targets(statement.body + statement.otherwise)
