"""Closures that return true, false or unknown.

Each leaves in the frame's witnesses only the members that a true result depends on. One that is false
leaves in the frame's notes what decided that.
"""

from rubric.evaluation.frame import Bind, Frame, MembersClosure, TruthClosure, ValueClosure
from rubric.evaluation.logic import any_member, any_true, negate
from rubric.evaluation.operands import Operand, with_number_hint
from rubric.evaluation.operators import Comparison, comparison, contains, equal
from rubric.evaluation.values import ABSENT, ABSENT_MEMBERS, Truth, merge_unknowns
from rubric.model.episode import Event
from rubric.model.unknown import Unknown, merge


def conjunction(operands: list[TruthClosure]) -> TruthClosure:
    def evaluate(frame: Frame) -> Truth:
        doubts: tuple[Unknown, ...] = ()
        for operand in operands:
            truth = operand(frame)
            if truth is False:
                frame.notes[evaluate] = operand
                return False
            if truth is not True:
                doubts += (truth,)
        return merge(doubts) if doubts else True

    return evaluate


def disjunction(operands: list[TruthClosure]) -> TruthClosure:
    def evaluate(frame: Frame) -> Truth:
        doubts: tuple[Unknown, ...] = ()
        mark = len(frame.witnesses)
        for operand in operands:
            truth = operand(frame)
            if truth is True:
                return True
            del frame.witnesses[mark:]
            if truth is not False:
                doubts += (truth,)
        return merge(doubts) if doubts else False

    return evaluate


def negation(operand: TruthClosure) -> TruthClosure:
    def evaluate(frame: Frame) -> Truth:
        mark = len(frame.witnesses)
        truth = operand(frame)
        if truth is True:
            frame.notes[evaluate] = frame.witnesses[mark:]
        del frame.witnesses[mark:]
        return negate(truth)

    return evaluate


def quantifier(for_all: bool, base: MembersClosure, bind: Bind, body: TruthClosure) -> TruthClosure:
    """`all(…)` or `any(…)`. An uncertain member cannot decide the result.

    If false, `all` notes its counterexample, and `any` its members.
    """
    decisive = not for_all

    def evaluate(frame: Frame) -> Truth:
        members = base(frame)
        if isinstance(members, Unknown):
            return members
        if members is ABSENT_MEMBERS:
            return False
        doubts: list[Unknown] = []
        witnesses = frame.witnesses
        for member in members:
            mark = len(witnesses)
            bind(frame, member)
            truth = body(frame)
            if truth is True:
                witnesses.append(member)
            else:
                del witnesses[mark:]
            if truth is decisive and member.doubt is None:
                frame.notes[evaluate] = member
                return decisive
            if truth is not for_all:
                doubts += [cause for cause in (member.doubt, truth) if isinstance(cause, Unknown)]
        frame.notes[evaluate] = members
        return merge(doubts) if doubts else for_all

    return evaluate


def ordered(
    left: ValueClosure, right: ValueClosure, compare: Comparison, sides: list[Operand]
) -> TruthClosure:
    """`<`, `<=`, `>` or `>=`."""

    def evaluate(frame: Frame) -> Truth:
        one, other = left(frame), right(frame)
        truth = compare(one, other)
        return with_number_hint(truth, sides, (one, other)) if type(truth) is Unknown else truth

    return evaluate


def compared(left: ValueClosure, operator: str, right: ValueClosure, compare: Comparison) -> TruthClosure:
    if operator not in ("==", "!="):
        return lambda frame: compare(left(frame), right(frame))
    is_equal = operator == "=="

    def equals(frame: Frame) -> Truth:
        one, other = left(frame), right(frame)
        kind = type(one)
        is_plain = kind is type(other) and (kind is str or kind is int)
        return (one == other) is is_equal if is_plain else compare(one, other)

    return equals


def in_constants(
    left: ValueClosure, operator: str, constants: list[object], compare: Comparison
) -> TruthClosure:
    """`x in ["a", "b"]`, or `not in`, with a set lookup for text."""
    texts = frozenset(constant for constant in constants if type(constant) is str)
    is_in = operator == "in"

    def evaluate(frame: Frame) -> Truth:
        value = left(frame)
        return (value in texts) is is_in if type(value) is str else compare(value, constants)

    return evaluate


def literal_in(literal: object, operator: str, right: ValueClosure) -> TruthClosure:
    """`"text" in x`. Looking for a blank fact is an error, but `"\\n" in final.text` is deliberate."""
    compare, is_in = comparison(operator), operator == "in"

    def evaluate(frame: Frame) -> Truth:
        whole = right(frame)
        if type(whole) is str and type(literal) is str:
            return (literal in whole) is is_in
        return compare(literal, whole)

    return evaluate


def in_members(left: ValueClosure, operator: str, right: MembersClosure) -> TruthClosure:
    """`x in XS.field`. If a field holds a list, as recipients often do, its items are searched too."""
    is_in = operator == "in"

    def evaluate(frame: Frame) -> Truth:
        wanted, members = left(frame), right(frame)
        if type(wanted) is Unknown or type(members) is Unknown:
            return merge_unknowns(wanted, members)
        if wanted is ABSENT or members is ABSENT_MEMBERS:
            return False

        def has_wanted(value: object) -> Truth:
            same = equal(wanted, value.fields if type(value) is Event else value)
            return any_true((same, contains(value, wanted))) if type(value) is list else same

        truth = any_member(members, has_wanted, frame.witnesses)
        return truth if is_in else negate(truth)

    return evaluate
