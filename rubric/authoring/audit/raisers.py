"""Finds what a computed number rewards, such as the conditions that a ratio counts."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from rubric.authoring.audit.formulas import Formula, Predicate, negated
from rubric.authoring.audit.match_formulas import compared_with
from rubric.authoring.audit.symbolic_scope import NOT_KNOWN, SymbolicScope
from rubric.language import meanings
from rubric.language import syntax as ast


class Raisers(NamedTuple):
    """`counted` gives the conditions on which a collection has members.

    An opaque function is assumed to grow with its arguments, so nothing may be proved from what is found.
    """

    scope: SymbolicScope
    counted: Callable[[ast.Expression], list[Formula]]

    def of(self, node: ast.Expression, inverted: bool = False) -> Iterator[Formula]:
        """The conditions that raise the number or, if `inverted`, lower it."""
        node = self.scope.program.resolve(node)
        if self.scope.constant(node) is not NOT_KNOWN:
            return
        match node:
            case ast.Sum() | ast.Product():
                for operator, operand in zip(["+", *node.operators], node.operands, strict=True):
                    yield from self.of(operand, inverted != (operator in ("-", "/")))
            case ast.Comprehension(body=body):
                for _ in self.scope.unrolled(node) or ():
                    yield from self.of(body, inverted)
            case ast.Call() if (found := self._of_call(node)) is not None:
                yield from map(negated, found) if inverted else found
            case ast.Call(arguments=parts) | ast.ListOf(items=parts):
                for part in parts:
                    yield from self.of(part, inverted)

    def _of_call(self, call: ast.Call) -> list[Formula] | None:
        match self.scope.program.meaning(call), call.arguments:
            case meanings.MemberCount(), [items]:
                return self.counted(items)
            case meanings.JudgedLevel(), [values, criterion]:
                text = self.scope.constant(criterion)
                return [] if text is NOT_KNOWN else [compared_with(self.scope.path(values), "means", text)]
            case meanings.Magnitude(), [difference]:
                return list(map(negated, self._targets(difference)))
        return None

    def _targets(self, node: ast.Expression) -> Iterator[Predicate]:
        """For the difference between a number of the episode and a known one, that the two are equal."""
        match self.scope.program.resolve(node):
            case ast.Sum(operands=[one, other], operators=["-"]):
                for subject, target in ((one, other), (other, one)):
                    if (value := self.scope.constant(target)) is not NOT_KNOWN:
                        yield compared_with(self.scope.path(subject), "==", value)
