"""The definition of a function of the rubric language."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import msgspec

from rubric.evaluation.frame import Frame, MembersClosure, ValueClosure
from rubric.evaluation.operands import Operand
from rubric.evaluation.values import Member, as_data
from rubric.language.signatures import Signature
from rubric.model.unknown import Unknown


class Explanation(msgspec.Struct, frozen=True):
    """Why an expression was not true.

    Attributes:
        code: The `code` of the check's record, such as `no_match`.
        reason: One lower-case clause.
        expected: What would have made it true.
        closest: A description of the closest thing that was found.
        nearest: The member that came closest.
        involved: Other members whose steps the record should list.
        inputs: The part of `reason` that says what `closest` was computed from.
    """

    code: str
    reason: str
    expected: str | None = None
    closest: str | None = None
    nearest: Member | None = None
    involved: Sequence[Member] = ()
    inputs: str = ""


class Refuted(msgspec.Struct, frozen=True):
    """What `evaluate` may return in place of False, so that the explanation can use the work that it did."""

    explain: Callable[[], Explanation]


RefineUnknown = Callable[[Unknown, Sequence[Operand], Sequence[object]], Unknown]


@dataclass(frozen=True)
class Function:
    """A function's signature and implementation.

    Each callable gets the call's arguments by position and its options by name, in the form that their
    parameter `Takes`. An unknown or absent argument decides the call before `evaluate` is reached.

    Attributes:
        signature: The name, the parameters, and the meaning that static analyses may rely on.
        evaluate: Computes the result. It gets the frame before the arguments.
        explain: Says why the result was false. It gets the frame first too, and may be slow. It is not called
            if a `Refuted` for these arguments is at hand.
        expects: Describes what was wanted, for when there were no events to look at.
        closeness: Scores a false call, higher if it was nearer to true, so that the explanation of an empty
            filter can name the closest member. Its arguments may be `ABSENT`.
        fingerprint: The hash of a plugin's code, which decides verdicts as much as the rubric does.
        as_condition: For a plugin that may return a boolean or a value: `evaluate` for use as a condition.
        cites_lists: Whether the members of several values that it takes as data become witnesses.
        explains_empty: Whether `explain` is also used when there were no events to look at.
        refine_unknown: Improves an `Unknown` that `evaluate` returned, given the positional arguments as they
            are written, and their values.
    """

    signature: Signature
    evaluate: Callable[..., object]
    explain: Callable[..., Explanation] | None = None
    expects: Callable[..., str] | None = None
    closeness: Callable[..., float] | None = None
    fingerprint: str = ""
    as_condition: Callable[..., object] | None = None
    cites_lists: bool = False
    explains_empty: bool = False
    refine_unknown: RefineUnknown | None = None


def cited_list(base: MembersClosure) -> ValueClosure:
    """An argument of a function that `cites_lists`."""

    def evaluate(frame: Frame) -> object:
        members = base(frame)
        if not isinstance(members, Unknown):
            frame.witnesses += members
        return as_data(members)

    return evaluate
