"""`first` and `last`: the member at one end."""

from collections.abc import Callable, Iterable, Sequence

from rubric.evaluation.frame import Frame
from rubric.evaluation.function import Function
from rubric.evaluation.operands import Operand
from rubric.evaluation.values import Member
from rubric.language.meanings import SelectsMember
from rubric.language.signatures import Parameter, Signature, Takes
from rubric.model.unknown import NO_EVIDENCE, Unknown, merge

_NO_ITEMS = Unknown(NO_EVIDENCE, "there are no items")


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
    return merge(doubts) if doubts else _NO_ITEMS


def last(frame: Frame, members: list[Member]) -> Member | Unknown:
    return first(frame, reversed(members))


def _function(name: str, evaluate: Callable[..., Member | Unknown]) -> Function:
    def name_the_list(unknown: Unknown, operands: Sequence[Operand], _: Sequence[object]) -> Unknown:
        if unknown is not _NO_ITEMS:
            return unknown
        return Unknown(NO_EVIDENCE, f"`{operands[0].source}` is empty, so it has no {name} item")

    signature = Signature(
        name,
        f"Returns the {name} event or item. If there is none, the check fails, even under `not`.",
        (Parameter("items", Takes.COLLECTION),),
        returns=lambda shapes: shapes[0].one(),
        meaning=SelectsMember(),
    )
    return Function(signature, evaluate, refine_unknown=name_the_list)


FIRST = _function("first", first)
LAST = _function("last", last)
