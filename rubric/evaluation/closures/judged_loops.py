"""Filters and quantifiers whose condition asks the judge.

A check is evaluated again after each answer, which would take quadratic time on a loop over many replies. So
the outermost loop keeps its state in `Frame.progress`, and repeats only the iterations that got an answer.
"""

from collections.abc import Callable, Iterable
from itertools import islice
from typing import NamedTuple, TypeVar

from rubric.evaluation.closures import conditions, lists
from rubric.evaluation.frame import Bind, Frame, MembersClosure, TruthClosure
from rubric.evaluation.values import Member, Members, Truth, doubts_of
from rubric.model.question import Question
from rubric.model.unknown import Unknown, merge

_Value = TypeVar("_Value")


class _IncrementalFilter:
    """The members that meet a condition, or still may, given the answers so far."""

    def __init__(self, frame: Frame, members: list[Member], bind: Bind, condition: TruthClosure) -> None:
        self._members, self._bind, self._condition = members, bind, condition
        self._kept = dict(enumerate(members))
        self._waiting: dict[Question, set[int]] = {}
        self._answered = len(frame.answers)
        self._test(frame, range(len(members)))

    def update(self, frame: Frame) -> list[Member]:
        for question in islice(frame.answers, self._answered, None):
            self._test(frame, self._waiting.pop(question, ()))
        self._answered = len(frame.answers)
        return list(self._kept.values())

    def _test(self, frame: Frame, indices: Iterable[int]) -> None:
        mark = len(frame.witnesses)
        for index in indices:
            member = self._members[index]
            self._bind(frame, member)
            truth = self._condition(frame)
            if truth is False:
                self._kept.pop(index, None)
            elif truth is True:
                self._kept[index] = member
            else:
                self._kept[index] = lists.with_doubt(member, truth)
                for question in truth.pending:
                    self._waiting.setdefault(question, set()).add(index)
        del frame.witnesses[mark:]


class _FinishedQuantifier(NamedTuple):
    truth: Truth
    witnesses: list[Member]


def without_progress(body: Callable[[Frame], _Value]) -> Callable[[Frame], _Value]:
    """Wraps a loop's body. Loops inside it differ between iterations, so they must keep no state."""

    def evaluate(frame: Frame) -> _Value:
        progress, frame.progress = frame.progress, None
        value = body(frame)
        frame.progress = progress
        return value

    return evaluate


def _incremental(base: MembersClosure, bind: Bind, condition: TruthClosure) -> MembersClosure:
    def evaluate(frame: Frame) -> Members:
        assert frame.progress is not None
        state = frame.progress.get(evaluate)
        if not isinstance(state, _IncrementalFilter):
            mark = len(frame.witnesses)
            members = base(frame)
            del frame.witnesses[mark:]
            if isinstance(members, Unknown) or not members:
                return members
            state = frame.progress[evaluate] = _IncrementalFilter(frame, members, bind, condition)
        return state.update(frame)

    return evaluate


def filtered(base: MembersClosure, slot: int, condition: TruthClosure) -> MembersClosure:
    """`base` must not depend on the judge, and `condition` must come from `without_progress`."""
    scan, resume = lists.filtered(base, slot, condition), _incremental(base, lists.bind_one(slot), condition)
    return lambda frame: scan(frame) if frame.progress is None else resume(frame)


def quantifier(for_all: bool, base: MembersClosure, bind: Bind, body: TruthClosure) -> TruthClosure:
    """`base` must not depend on the judge, and `body` must come from `without_progress`."""
    scan = conditions.quantifier(for_all, base, bind, body)
    # The counterexamples of `all`, or the examples of `any`.
    deciding = _incremental(base, bind, conditions.negation(body) if for_all else body)

    def evaluate(frame: Frame) -> Truth:
        if frame.progress is None:
            return scan(frame)
        state = frame.progress.get(evaluate)
        if not isinstance(state, _FinishedQuantifier):
            members = deciding(frame)
            if isinstance(members, Unknown):
                return members
            doubts = doubts_of(members)
            if doubts and len(doubts) == len(members) and (doubt := merge(doubts)).pending:
                return doubt
            mark = len(frame.witnesses)
            state = frame.progress[evaluate] = _FinishedQuantifier(scan(frame), frame.witnesses[mark:])
            del frame.witnesses[mark:]
        frame.witnesses += state.witnesses
        return state.truth

    return evaluate
