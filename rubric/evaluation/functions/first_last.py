"""`first` and `last`: the member at one end."""

from collections.abc import Iterable

from rubric.evaluation.frame import Frame
from rubric.evaluation.function import Function
from rubric.evaluation.values import Member
from rubric.language.meanings import SelectsMember
from rubric.language.signatures import Parameter, Signature, Takes
from rubric.model.unknown import NO_EVIDENCE, Unknown, merge


def first(frame: Frame, members: Iterable[Member]) -> Member | Unknown:
    doubts = []
    for member in members:
        if member.doubt is not None:
            doubts.append(member.doubt)
        elif doubts:
            break
        else:
            frame.witnesses.append(member)
            return member
    return merge(doubts) if doubts else Unknown(NO_EVIDENCE, "`first` or `last` was given no items")


def last(frame: Frame, members: list[Member]) -> Member | Unknown:
    return first(frame, reversed(members))


def _signature(name: str) -> Signature:
    return Signature(
        name,
        f"Returns the {name} event or item. If there is none, the check fails, even under `not`.",
        (Parameter("items", Takes.COLLECTION),),
        returns=lambda shapes: shapes[0].one(),
        meaning=SelectsMember(),
    )


FIRST = Function(_signature("first"), first)
LAST = Function(_signature("last"), last)
