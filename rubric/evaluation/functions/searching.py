"""Helpers for the functions that search values."""

from collections.abc import Callable, Iterator

from rubric.evaluation.frame import Frame
from rubric.evaluation.json_escapes import unescaped
from rubric.evaluation.logic import any_member
from rubric.evaluation.text import is_blank
from rubric.evaluation.transcript import is_transcript_call
from rubric.evaluation.values import ABSENT, BLANK_TEXT, Member, Truth, payload, scalars
from rubric.language.mistakes import Mistake
from rubric.language.syntax import Call, Literal
from rubric.model.episode import Event
from rubric.model.unknown import Unknown, merge

BLANK = Unknown(BLANK_TEXT, "the text to look for is blank")


def searched_content(value: object) -> object:
    """The payload. For a call in `transcript`, also its tool's name and its result."""
    if type(value) is Event and is_transcript_call(value):
        return [value.fields.get("name", ABSENT), payload(value), value.fields.get("result", ABSENT)]
    return payload(value)


def any_scalar(frame: Frame, members: list[Member], test: Callable[[object], bool]) -> Truth:
    """Whether the test is true of a scalar at any depth of some value, or of some event's payload.

    Text that contains JSON is tested both as it is and with its escapes decoded.
    """

    def has_match(value: object) -> Truth:
        if type(value) is str:
            return test(value) or ("\\" in value and has_decoded_match(value))
        doubts = []
        for inner in scalars(searched_content(value)):
            if type(inner) is Unknown:
                doubts.append(inner)
            elif test(inner) or (type(inner) is str and "\\" in inner and has_decoded_match(inner)):
                return True
        return merge(doubts) if doubts else False

    def has_decoded_match(text: str) -> bool:
        decoded = unescaped(text)
        return len(decoded) < len(text) and test(decoded)

    return any_member(members, has_match, frame.witnesses)


def all_scalars(members: list[Member]) -> Iterator[Member]:
    """Every readable scalar that `any_scalar` would test, each with its event."""
    for member in members:
        for value in scalars(searched_content(member.value)):
            if type(value) is not Unknown:
                yield Member(value, member.event)


def blank_text_mistakes(call: Call) -> list[Mistake]:
    """A warning if the second argument is blank text. It is valid, but the check is always in error."""
    text = call.arguments[1]
    if isinstance(text, Literal) and isinstance(text.value, str) and is_blank(text.value):
        return [Mistake("this text is blank", text.span, "the check will always be an `error`", "warning")]
    return []
