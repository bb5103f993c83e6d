"""The values that expressions evaluate to, besides plain JSON data."""

from collections.abc import Iterator
from enum import Enum
from typing import Final, Literal, NamedTuple, TypeGuard, final

import msgspec

from rubric.model.episode import Event
from rubric.model.unknown import Unknown, merge
from rubric.support.cell import value_of
from rubric.support.jsontext import Json


# A Struct is as quick to create as a tuple, and five times as quick as a NamedTuple. It needs no garbage
# collection, because nothing that a member refers to refers back to a member.
@final
class Member(msgspec.Struct, frozen=True, gc=False):
    """One element of a stream, a filter or a projection.

    Attributes:
        value: An event, JSON data, or an `Unknown`.
        event: The event that the value came from, if any.
        doubt: Why it may not be a member at all. In a stream or a projection, an unknown value has one.
    """

    value: object
    event: Event | None = None
    doubt: Unknown | None = None


Members = list[Member] | Unknown
Truth = bool | Unknown
Axis = Literal["step", "time"]

MISSING_FACT = "missing_fact"
TYPE_MISMATCH = "type_mismatch"
BLANK_TEXT = "blank_text"
NOT_RECORDED = "not_recorded"
NO_POSITION = {
    "time": Unknown("no_clock", "the dump does not record the time of these events"),
    "step": Unknown("no_step", "the dump does not record the step of these events"),
}


class Absent(Enum):
    ABSENT = "absent"


# The value of a field that an event does not have. Comparing it is false, and a projection skips it.
ABSENT: Final = Absent.ABSENT
# What a function such as `words` gives for an absent field; test for it with `is`. A search finds nothing in
# it, but its size is absent, so that an upper bound cannot pass on a text that is not there.
ABSENT_MEMBERS: Final[list[Member]] = []


@final
class NumberRange(NamedTuple):
    """A number that is known only between inclusive bounds, such as a count of uncertain members."""

    low: float
    high: float
    doubt: Unknown


class WindowBound(NamedTuple):
    """One end of a window, in seconds or in steps."""

    amount: float
    axis: Axis


def is_number(value: object) -> TypeGuard[float]:
    """Whether it is an int or a float. A bool is neither."""
    return type(value) is int or type(value) is float


def is_finite(value: object) -> TypeGuard[float]:
    """Whether it is a number that float arithmetic can take without overflow."""
    return is_number(value) and abs(value) < 1e300


def kind_of(value: object) -> str:
    """The value's type, as messages name it."""
    value = value_of(value)
    names = {str: "text", bool: "true or false", list: "a list", dict: "a map", Event: "an event"}
    return "a number" if is_number(value) else names.get(type(value), "null" if value is None else "nothing")


def type_mismatch(source: str, value: object, needed: str) -> Unknown:
    """The error for an expression, written as `source`, whose value has the wrong type."""
    return Unknown(TYPE_MISMATCH, f"`{source}` is {kind_of(value)}, but {needed} is needed")


def is_null(value: object) -> bool:
    """Whether it is null, or the NaN that data frames write in its place."""
    return value is None or (type(value) is float and value != value)


def null_fault(source: str, value: object) -> Unknown:
    """The error for an expression, written as `source`, that is null or NaN where a value is needed."""
    return Unknown(MISSING_FACT, f"`{source}` is {'null' if value is None else 'NaN'}")


def merge_unknowns(*values: object) -> Unknown:
    """Merge those of the values that are unknown. At least one must be."""
    return merge(value for value in values if type(value) is Unknown)


def doubts_of(members: list[Member]) -> list[Unknown]:
    return [member.doubt for member in members if member.doubt is not None]


def payload(value: object) -> object:
    """An event's content: a call's arguments, a message's text, or an effect's fields except its position.

    Any other value is its own payload.
    """
    if type(value) is not Event:
        return value
    if value.stream == "calls":
        return value.fields.get("args", value.doubt)
    if value.stream.startswith("effects"):
        return {key: field for key, field in value.fields.items() if key not in NO_POSITION}
    return value.fields.get("text", value.doubt)


def scalars(value: Json) -> Iterator[Json]:
    """Every scalar and unknown at any depth, in order."""
    stack = [value]
    while stack:
        value = stack.pop()
        if type(value) is dict:
            stack.extend(reversed(value.values()))
        elif type(value) is list:
            stack.extend(reversed(value))
        elif value is not ABSENT:
            yield value


def is_position(value: object) -> TypeGuard[float]:
    """Whether it can be a step or a time: any number except NaN."""
    return is_number(value) and value == value


def position(event: Event | None, axis: Axis) -> float | Unknown:
    """An event's `step` or `time`, or why it has none."""
    found: object = event.fields.get(axis) if event else None
    if is_position(found):
        return found
    return found if type(found) is Unknown else NO_POSITION[axis]


def step_of(event: Event | None) -> float | None:
    """An event's step, if it has a usable one."""
    step = event.fields.get("step") if event else None
    return step if type(step) is int or (type(step) is float and abs(step) < 1e300) else None


def as_data(members: Members) -> list[object] | Unknown | Absent:
    """The members as the operand of a comparison or the argument of a function."""
    return ABSENT if members is ABSENT_MEMBERS else as_list(members)


def as_list(members: Members) -> list[object] | Unknown:
    """The members as JSON data. Unknown if any of them is uncertain."""
    if isinstance(members, Unknown):
        return members
    values = []
    for member in members:
        if member.doubt is not None:
            return merge(doubts_of(members))
        value = member.value
        values.append(value.fields if type(value) is Event else value)
    return values
