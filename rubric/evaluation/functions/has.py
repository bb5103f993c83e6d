"""`has`: a fact or field is present and not null."""

from rubric.evaluation.access import IN_NO_ITEM
from rubric.evaluation.frame import Frame
from rubric.evaluation.function import Function
from rubric.evaluation.functions.exists import exists
from rubric.evaluation.redaction import REDACTED_SETTING
from rubric.evaluation.values import ABSENT, MISSING_FACT, NO_POSITION, Member, Truth, is_null
from rubric.language.meanings import PresenceTest
from rubric.language.signatures import Parameter, Signature, Takes
from rubric.model.unknown import Unknown

_MISSING_CODES = {MISSING_FACT, *(unknown.code for unknown in NO_POSITION.values())}


def has(frame: Frame, members: list[Member]) -> Truth:
    present = []
    for member in members:
        value = member.value
        # A redacted setting is present, although its value is unknown.
        if type(value) is Unknown and value is not REDACTED_SETTING:
            if value.code not in _MISSING_CODES:
                present.append(Member(value, member.event, value))
        elif not is_null(value) and value is not ABSENT and value is not IN_NO_ITEM:
            present.append(member)
    return exists(frame, present)


HAS = Function(
    Signature(
        "has",
        "True if the fact or field is present and is not null or NaN.",
        (Parameter("field", Takes.MAYBE),),
        meaning=PresenceTest(),
    ),
    has,
)
