"""`exists`: there is at least one member."""

from rubric.evaluation.frame import Frame
from rubric.evaluation.function import Function
from rubric.evaluation.values import Member, Truth, doubts_of
from rubric.language.meanings import NonEmpty
from rubric.language.signatures import Parameter, Signature, Takes
from rubric.model.unknown import merge


def exists(frame: Frame, members: list[Member]) -> Truth:
    if certain := [member for member in members if member.doubt is None]:
        frame.witnesses += certain
        return True
    return merge(doubts_of(members)) if members else False


EXISTS = Function(
    Signature(
        "exists",
        "True if there is at least one event or item.",
        (Parameter("items", Takes.VALUES),),
        meaning=NonEmpty(),
    ),
    exists,
)
