"""Binary search for a `where` that a loop bounds by step or time, as in `user where .step < w.step`.

Testing every event in every iteration would take quadratic time. Events are normally in order already.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from typing import NamedTuple

from rubric.evaluation.closures.conditions import conjunction
from rubric.evaluation.closures.lists import filtered
from rubric.evaluation.frame import Frame, MembersClosure, TruthClosure, ValueClosure
from rubric.evaluation.operators import mirrored
from rubric.evaluation.values import NO_POSITION, Member, Members, is_position
from rubric.language import syntax as ast
from rubric.language.program import Program
from rubric.language.reads import ReadAnalysis
from rubric.model.episode import Event
from rubric.model.unknown import Unknown
from rubric.support.cell import value_of

_RANGE_OPERATORS = ("<", "<=", ">", ">=", "==")
# With fewer events, a scan is quicker.
_MIN_INDEXED = 16


class RangeCondition(NamedTuple):
    """`.AXIS OPERATOR LIMIT`, where the limit does not depend on the member."""

    axis: str
    operator: str
    limit: ast.Expression


class FilterPlan(NamedTuple):
    """The operands of a filter's `and`. An `invariant` one reads no variable of an outer loop."""

    invariant: list[ast.Expression]
    bounds: list[RangeCondition]
    others: list[ast.Expression]


class _RangeIndex(NamedTuple):
    """The members that meet the invariant conditions, and their sorted positions on each axis."""

    members: list[Member]
    positions: dict[str, list[float]]


def plan_filter(node: ast.Filter, program: Program, reads: ReadAnalysis) -> FilterPlan | None:
    """None if an index would not help."""
    if node in program.semantic or reads.of(node.base).variables:
        return None
    plan = FilterPlan([], [], [])
    for test in node.condition.operands if isinstance(node.condition, ast.And) else [node.condition]:
        if reads.of(test).variables <= {node}:
            plan.invariant.append(test)
        elif bound := _as_range(test, node, program, reads):
            plan.bounds.append(bound)
        else:
            plan.others.append(test)
    return plan if plan.bounds else None


def _as_range(
    test: ast.Expression, node: ast.Filter, program: Program, reads: ReadAnalysis
) -> RangeCondition | None:
    if not isinstance(test, ast.Compare) or test.operator not in _RANGE_OPERATORS:
        return None
    both_ways = [(test.left, test.operator, test.right), (test.right, mirrored(test.operator), test.left)]
    for field, operator, limit in both_ways:
        if isinstance(field, ast.Access) and program.binders.get(field.base) is node:
            axis = ast.constant_key(field) or ""
            if axis in NO_POSITION and node not in reads.of(limit).variables:
                return RangeCondition(axis, operator, limit)
    return None


def indexed_filter(
    scan: MembersClosure,
    base: MembersClosure,
    slot: int,
    invariant: list[TruthClosure],
    bounds: list[tuple[str, str, ValueClosure]],
    others: list[TruthClosure],
) -> MembersClosure:
    """Returns what `scan` would, and falls back on it if members are uncertain or out of order.

    `invariant`, `bounds` and `others` are the compiled parts of a `FilterPlan`.
    """
    candidates, remaining = filtered(base, slot, conjunction(invariant)), conjunction(others)

    def build_index(frame: Frame) -> _RangeIndex | None:
        members = base(frame)
        if isinstance(members, Unknown) or len(members) < _MIN_INDEXED:
            return None
        return _index(candidates(frame), {axis for axis, _, _ in bounds})

    def search(frame: Frame) -> list[Member] | None:
        if scan not in frame.indexes:
            frame.indexes[scan] = build_index(frame)
        index = frame.indexes[scan]
        if not isinstance(index, _RangeIndex):
            return None
        members, positions = index
        start, end = 0, len(members)
        for axis, operator, limit_of in bounds:
            if not is_position(limit := value_of(limit_of(frame))):
                return None
            below, up_to = bisect_left(positions[axis], limit), bisect_right(positions[axis], limit)
            start = max(start, {">": up_to, ">=": below, "==": below}.get(operator, 0))
            end = min(end, {"<": below, "<=": up_to, "==": up_to}.get(operator, end))
        return members[start:end]

    def evaluate(frame: Frame) -> Members:
        mark = len(frame.witnesses)
        members = search(frame)
        del frame.witnesses[mark:]
        if members is None:
            return scan(frame)
        return filtered(lambda _: members, slot, remaining)(frame) if others else members

    return evaluate


def _index(members: Members, axes: Iterable[str]) -> _RangeIndex | None:
    """None unless all the members are certain events, in order on every axis."""
    if isinstance(members, Unknown):
        return None
    index = _RangeIndex(members, {axis: [] for axis in axes})
    for axis, positions in index.positions.items():
        for member in members:
            event = member.value
            position = event.fields.get(axis) if type(event) is Event and member.doubt is None else None
            if not is_position(position) or (positions and position < positions[-1]):
                return None
            positions.append(position)
    return index
